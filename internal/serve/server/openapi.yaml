openapi: 3.1.0
info:
  title: sentproof serve
  version: "1"
  license: {name: MIT, identifier: MIT}
  description: >-
    Routes tagged "mailpit" have the shapes of Mailpit's API, so that its clients work unchanged.
    In a message, capitalised keys are Mailpit's and lower-case keys are sentproof's.
    The routes that imitate email providers follow those providers' own references.
servers: [{url: /}]
security: [{}, {basic: []}]
tags:
  - {name: mailpit, description: Mailpit's routes.}
  - {name: sentproof, description: "Waiting, traces, evidence and faults."}
  - {name: attach, description: "What the Go harness, inspect and diagnose read."}
paths:
  /api/v1/messages:
    get:
      operationId: listMessages
      tags: [mailpit]
      summary: List messages, newest first.
      parameters: [$ref: "#/components/parameters/start", $ref: "#/components/parameters/limit"]
      responses:
        "200": {$ref: "#/components/responses/List"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: setRead
      tags: [mailpit]
      summary: Mark the messages with these IDs, or those that a search finds, or else all, as read or unread.
      parameters: [$ref: "#/components/parameters/tz"]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties: {IDs: {$ref: "#/components/schemas/Strings"}, Search: {type: string}, Read: {type: boolean}}
      responses:
        "200": {$ref: "#/components/responses/OK"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteMessages
      tags: [mailpit]
      summary: Delete the messages with these IDs or, without any, all.
      requestBody:
        content:
          application/json:
            schema: {type: object, additionalProperties: false, properties: {IDs: {$ref: "#/components/schemas/Strings"}}}
      responses:
        "200": {$ref: "#/components/responses/OK"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/search:
    parameters:
      - {name: query, in: query, required: true, schema: {type: string}, example: 'to:ana@example.test subject:"password reset"'}
      - $ref: "#/components/parameters/tz"
    get:
      operationId: search
      tags: [mailpit]
      summary: List the messages that a search finds, newest first.
      parameters: [$ref: "#/components/parameters/start", $ref: "#/components/parameters/limit"]
      responses:
        "200": {$ref: "#/components/responses/List"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteFound
      tags: [mailpit]
      summary: Delete the messages that a search finds.
      responses:
        "200": {$ref: "#/components/responses/OK"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/message/{id}:
    parameters: [$ref: "#/components/parameters/message", $ref: "#/components/parameters/query"]
    get:
      operationId: getMessage
      tags: [mailpit]
      summary: Get a message, and mark it as read.
      responses:
        "200": {description: The message., content: {application/json: {schema: {$ref: "#/components/schemas/Message"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/message/{id}/headers:
    parameters: [$ref: "#/components/parameters/message", $ref: "#/components/parameters/query"]
    get:
      operationId: getHeaders
      tags: [mailpit]
      summary: Get a message's header fields, unfolded but not decoded. Bcc and Return-Path are completed from the envelope.
      responses:
        "200":
          description: The values under each name, which is spelled like Message-Id.
          content: {application/json: {schema: {type: object, additionalProperties: {$ref: "#/components/schemas/Strings"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/message/{id}/raw:
    parameters: [$ref: "#/components/parameters/message", $ref: "#/components/parameters/query"]
    get:
      operationId: getRaw
      tags: [mailpit]
      summary: Get a message's bytes as they were sent.
      parameters: [{name: dl, in: query, description: 1 makes it a download., schema: {type: string}}]
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/message/{id}/part/{part}:
    parameters:
      - $ref: "#/components/parameters/message"
      - {name: part, in: path, required: true, description: An attachment's PartID., schema: {type: string}}
    get:
      operationId: getPart
      tags: [mailpit]
      summary: Download an attachment or an inline part.
      responses:
        "200": {description: The part's decoded bytes., content: {"*/*": {}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/message/{id}/part/{part}/thumb:
    parameters:
      - $ref: "#/components/parameters/message"
      - {name: part, in: path, required: true, description: An attachment's PartID., schema: {type: string}}
    get:
      operationId: getThumbnail
      tags: [mailpit]
      summary: Get a picture of an attached image, 180 by 120 pixels.
      responses:
        "200": {description: "The picture. For what cannot be drawn it is blank, and the header Warning says why.", content: {image/jpeg: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/message/{id}/html-check:
    parameters: [$ref: "#/components/parameters/message", $ref: "#/components/parameters/query"]
    get:
      operationId: checkHTML
      tags: [mailpit]
      summary: Say which mail clients lack the message's HTML and CSS. It is advice.
      responses:
        "200": {description: The report., content: {application/json: {schema: {$ref: "#/components/schemas/HTMLCheck"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/message/{id}/link-check:
    parameters: [$ref: "#/components/parameters/message", $ref: "#/components/parameters/query"]
    get:
      operationId: checkLinks
      tags: [mailpit]
      summary: Ask for each link and image with HEAD, where the host rules allow it.
      parameters:
        - {name: follow, in: query, description: Follow redirects., schema: {type: boolean}}
        - {name: spare, in: query, description: "Leave out the call to action and unsubscribe links, which a request may spend.", schema: {type: boolean}}
      responses:
        "200": {description: The report., content: {application/json: {schema: {$ref: "#/components/schemas/LinkCheck"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/message/{id}/sa-check:
    parameters: [$ref: "#/components/parameters/message", $ref: "#/components/parameters/query"]
    get:
      operationId: checkSpam
      tags: [mailpit]
      summary: Get a score from the SpamAssassin that --spamd names. Status 501 says that there is none, and 502 that it failed.
      responses:
        "200": {description: The report., content: {application/json: {schema: {$ref: "#/components/schemas/SpamCheck"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/tags:
    get:
      operationId: listTags
      tags: [mailpit]
      summary: List the tags that messages have.
      responses:
        "200": {description: The names., content: {application/json: {schema: {$ref: "#/components/schemas/Strings"}}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: setTags
      tags: [mailpit]
      summary: Replace the tags of the messages with these IDs.
      requestBody:
        content:
          application/json:
            schema: {type: object, additionalProperties: false, properties: {IDs: {$ref: "#/components/schemas/Strings"}, Tags: {$ref: "#/components/schemas/Strings"}}}
      responses:
        "200": {$ref: "#/components/responses/OK"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/tags/{tag}:
    parameters: [{name: tag, in: path, required: true, schema: {type: string}}]
    put:
      operationId: renameTag
      tags: [mailpit]
      summary: Rename a tag on every message.
      requestBody:
        content:
          application/json:
            schema: {type: object, additionalProperties: false, required: [Name], properties: {Name: {type: string}}}
      responses:
        "200": {$ref: "#/components/responses/OK"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteTag
      tags: [mailpit]
      summary: Take a tag off every message.
      responses:
        "200": {$ref: "#/components/responses/OK"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/chaos:
    get:
      operationId: getChaos
      tags: [mailpit]
      summary: Say whether every sender, recipient or login is refused.
      responses:
        "200": {description: The triggers., content: {application/json: {schema: {$ref: "#/components/schemas/Chaos"}}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: setChaos
      tags: [mailpit]
      summary: Set all three triggers. One that is left out is turned off.
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Chaos"}
      responses:
        "200": {description: The triggers., content: {application/json: {schema: {$ref: "#/components/schemas/Chaos"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/webui:
    get:
      operationId: getFeatures
      tags: [mailpit]
      summary: Say which features are on.
      responses:
        "200": {description: The features., content: {application/json: {schema: {$ref: "#/components/schemas/Features"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/events:
    get:
      operationId: events
      tags: [mailpit]
      summary: Open a websocket that tells of changes to the mail.
      responses:
        "101":
          description: >-
            Each frame is a JSON object with Type and Data. "new" has a Summary, "update" has ID, Read and Tags, "delete" has ID,
            and "stats" has Total, Unread and Version. "truncate" says that all mail was deleted, and "prune" that too much changed to name.
        default: {$ref: "#/components/responses/Problem"}
  /view/{id}:
    parameters: [$ref: "#/components/parameters/message", $ref: "#/components/parameters/query"]
    get:
      operationId: openInbox
      tags: [mailpit]
      summary: Open a message in the inbox.
      responses:
        "302": {description: "The message's page or, if nothing is the latest, the list."}
        default: {$ref: "#/components/responses/Problem"}
  /view/{id}.html:
    parameters: [$ref: "#/components/parameters/message", $ref: "#/components/parameters/query"]
    get:
      operationId: viewHTML
      tags: [mailpit]
      summary: Show the HTML body in a sandbox.
      parameters: [{name: remote, in: query, description: Load remote images., schema: {type: boolean}}]
      responses:
        "200": {description: "The body, with paths in place of cid: URLs. For a request that accepts text/html by name, it has nothing active.", content: {text/html: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /view/{id}.txt:
    parameters: [$ref: "#/components/parameters/message", $ref: "#/components/parameters/query"]
    get:
      operationId: viewText
      tags: [mailpit]
      summary: Show the plain body.
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/info:
    get:
      operationId: getInfo
      tags: [mailpit]
      summary: Get the version, the counts and the newest cursor.
      responses:
        "200": {description: The server's state., content: {application/json: {schema: {$ref: "#/components/schemas/Info"}}}}
  /api/v1/send:
    post:
      operationId: send
      tags: [mailpit]
      summary: Compose a message and store it. Nothing is relayed.
      description: >-
        It needs From and at least one recipient in To, Cc or Bcc, and takes 1,000 recipients at most. Keys may be in any case,
        and unknown ones are ignored. The size limit is that of SMTP, and faults apply as they do to a provider's API.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Draft"}}}}
      responses:
        "200":
          description: The stored message's ID.
          content: {application/json: {schema: {type: object, required: [ID], properties: {ID: {type: string}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /livez:
    get: {operationId: live, tags: [mailpit], summary: The process runs., security: [], responses: {"200": {description: It does.}}}
  /readyz:
    get: {operationId: ready, tags: [mailpit], summary: Every port is open and the store takes mail., security: [], responses: {"200": {description: It does.}, "503": {description: The disk is full or the database is away., content: {text/plain: {}}}}}

  /api/v1/wait:
    get:
      operationId: wait
      tags: [sentproof]
      summary: Wait until a search finds a message after a cursor. Status 408 says that none came in time.
      description: >-
        The answer is a list of whole messages, none of which is marked as read. Without "after" it matches mail that is
        already there, such as that of an earlier test. So take the cursor from /api/v1/info before you act, and give each
        answer's cursor to the next wait. Without "query" any message matches.
      parameters:
        - $ref: "#/components/parameters/query"
        - $ref: "#/components/parameters/tz"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/timeout"
      responses:
        "200":
          description: The matches so far, oldest first. The list ends at 50, or once it has passed 32 MiB of mail.
          content:
            application/json:
              schema:
                type: object
                required: [messages, cursor]
                properties:
                  messages: {type: array, minItems: 1, items: {$ref: "#/components/schemas/Message"}}
                  partial: {type: boolean, description: The time ran out before the oldest messages were searched.}
                  cursor: {type: integer, description: "That of the last message here. Give it as after, for the rest and for later mail."}
        "408": {$ref: "#/components/responses/Problem"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/traces/{id}:
    get:
      operationId: getTrace
      tags: [sentproof]
      summary: Judge a trace, together with those that are joined to it.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - {name: drained, in: query, description: "The sender has nothing queued, so do not wait for quiet.", schema: {type: boolean}}
        - {name: require_evidence, in: query, description: Make all four pieces of evidence mandatory., schema: {type: boolean}}
        - {name: waive, in: query, description: Finding rules that do not fail a message., schema: {$ref: "#/components/schemas/Strings"}}
      responses:
        "200": {description: The trace in any state., content: {application/json: {schema: {$ref: "#/components/schemas/Trace"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: metrics
      tags: [sentproof]
      summary: Counts for Prometheus.
      responses:
        "200": {description: The text format., content: {text/plain: {}}}
  /api/v1/runs:
    post:
      operationId: addRun
      tags: [sentproof]
      summary: Keep the record of an attached test, so that its trace is judged as the test was. Tests do this themselves.
      requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
      responses:
        "200": {description: The record was stored., content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/evidence:
    post:
      operationId: addEvidence
      tags: [sentproof]
      summary: Store the evidence in log lines, in one JSON object, or in an array of them.
      requestBody: {required: true, content: {application/x-ndjson: {}, application/json: {}, text/plain: {}}}
      responses:
        "200": {description: Every evidence line was stored., content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}}
        "422": {description: Some lines are malformed. The others were stored., content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/replies:
    get:
      operationId: describeReplies
      tags: [sentproof]
      summary: Say which of reply, bounce, complain and delivered the server's flags allow.
      responses:
        "200":
          description: The actions, and the webhook secret or public key unless a shared secret was given.
          content:
            application/json:
              schema: {type: object, required: [actions], properties: {actions: {$ref: "#/components/schemas/Strings"}, secret: {type: string}}}
  /api/v1/message/{id}/reply:
    parameters: [$ref: "#/components/parameters/message", $ref: "#/components/parameters/query"]
    post:
      operationId: reply
      tags: [sentproof]
      summary: Answer a message as its recipient.
      requestBody: {content: {application/json: {schema: {type: object, properties: {recipient: {type: string}, text: {type: string}, html: {type: string}, all: {type: boolean}, auto: {type: boolean}}}}}}
      responses:
        "200": {$ref: "#/components/responses/Taken"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/message/{id}/bounce:
    parameters: [$ref: "#/components/parameters/message", $ref: "#/components/parameters/query"]
    post:
      operationId: bounce
      tags: [sentproof]
      summary: Tell the application that a message bounced.
      requestBody: {content: {application/json: {schema: {type: object, properties: {recipient: {type: string}, kind: {enum: [hard, soft]}}}}}}
      responses:
        "200": {$ref: "#/components/responses/Taken"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/message/{id}/complain:
    parameters: [$ref: "#/components/parameters/message", $ref: "#/components/parameters/query"]
    post:
      operationId: complain
      tags: [sentproof]
      summary: Tell the application that a message was marked as spam.
      requestBody: {content: {application/json: {schema: {type: object, properties: {recipient: {type: string}}}}}}
      responses:
        "200": {$ref: "#/components/responses/Taken"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/message/{id}/delivered:
    parameters: [$ref: "#/components/parameters/message", $ref: "#/components/parameters/query"]
    post:
      operationId: delivered
      tags: [sentproof]
      summary: Tell the application that a message was delivered.
      requestBody: {content: {application/json: {schema: {type: object, properties: {recipient: {type: string}}}}}}
      responses:
        "200": {$ref: "#/components/responses/Taken"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/faults:
    get:
      operationId: listFaults
      tags: [sentproof]
      summary: List the faults, spent ones too.
      responses:
        "200":
          description: The faults, oldest first.
          content:
            application/json:
              schema: {type: object, required: [faults], properties: {faults: {type: array, items: {$ref: "#/components/schemas/Fault"}}}}
    post:
      operationId: addFault
      tags: [sentproof]
      summary: Arm a fault.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Fault"}}}}
      responses:
        "200": {$ref: "#/components/responses/Fault"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: removeFaults
      tags: [sentproof]
      summary: Remove every fault.
      responses:
        "200": {$ref: "#/components/responses/OK"}
  /api/v1/faults/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getFault
      tags: [sentproof]
      summary: Get a fault and how often it has fired.
      responses:
        "200": {$ref: "#/components/responses/Fault"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: removeFault
      tags: [sentproof]
      summary: Remove a fault. Removing it twice is harmless.
      responses:
        "200": {$ref: "#/components/responses/OK"}
  /api/v1/ca.pem:
    get:
      operationId: getCA
      tags: [sentproof]
      summary: Get the generated certificate that senders must trust.
      responses:
        "200": {description: The certificate., content: {application/x-pem-file: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/openapi.yaml:
    get:
      operationId: getOpenAPI
      tags: [sentproof]
      summary: Get this file.
      responses:
        "200": {description: This file., content: {application/yaml: {}}}

  /api/v1/sink:
    get:
      operationId: getSink
      tags: [attach]
      summary: Get the store's identity, its newest cursor and the other addresses.
      responses:
        "200":
          description: The server.
          content:
            application/json:
              schema:
                type: object
                required: [format, store, end, smtp, imap]
                properties:
                  format: {const: 1}
                  store: {type: string}
                  end: {type: integer}
                  smtp: {type: string}
                  imap: {type: string}
                  ca: {type: string}
  /api/v1/feed:
    get:
      operationId: getFeed
      tags: [attach]
      summary: Read a page of all that the store holds, oldest first.
      parameters:
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/after"
        - {name: trace_id, in: query, schema: {type: string}}
        - {name: recipient, in: query, schema: {type: string}}
        - {name: limit, in: query, description: The most of each kind. It is at most 500., schema: {type: integer, minimum: 0}}
      responses:
        "200":
          description: A page. While more is true, read on after next.
          content:
            application/json:
              schema:
                type: object
                required: [messages, attempts, evidence, lost, next, more]
                properties:
                  messages: {$ref: "#/components/schemas/Objects", description: Each has its raw bytes in base64.}
                  attempts: {$ref: "#/components/schemas/Objects"}
                  evidence: {type: array}
                  lost: {$ref: "#/components/schemas/Objects", description: What was dropped or deleted.}
                  next: {type: integer}
                  more: {type: boolean}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/feed/wait:
    get:
      operationId: waitForChange
      tags: [attach]
      summary: Wait until the store holds anything after a cursor.
      parameters: [$ref: "#/components/parameters/store", $ref: "#/components/parameters/after", $ref: "#/components/parameters/timeout"]
      responses:
        "200":
          description: Whether it does, or the time ran out.
          content: {application/json: {schema: {type: object, required: [changed], properties: {changed: {type: boolean}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/in-flight:
    get:
      operationId: getInFlight
      tags: [attach]
      summary: List the attempts that have begun and are not yet stored.
      parameters: [$ref: "#/components/parameters/store"]
      responses:
        "200":
          description: The attempts, without transcripts.
          content: {application/json: {schema: {type: object, required: [attempts], properties: {attempts: {$ref: "#/components/schemas/Objects"}}}}}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    basic: {type: http, scheme: basic, description: Required if the server has --http-auth.}
  parameters:
    message: {name: id, in: path, required: true, description: A message's ID or "latest"., schema: {type: string}}
    query: {name: query, in: query, description: A search. With "latest" it picks the newest match., schema: {type: string}}
    tz: {name: tz, in: query, description: The time zone of the search's dates., schema: {type: string}, example: Europe/Lisbon}
    start: {name: start, in: query, schema: {type: integer, minimum: 0, default: 0}}
    limit: {name: limit, in: query, description: 0 is no limit., schema: {type: integer, minimum: 0, default: 50}}
    after: {name: after, in: query, description: A cursor. Status 409 says that it is not of this store., schema: {type: integer, minimum: 0, default: 0}}
    store: {name: store, in: query, description: The store's identity. Status 409 says that the server now has another., schema: {type: string}}
    timeout: {name: timeout, in: query, description: "Such as 500ms or 30s, and at most 5m.", schema: {type: string, default: 5s}}
  responses:
    Taken:
      description: The application took it.
      content: {application/json: {schema: {type: object, required: [kind, via, person, answer], additionalProperties: {type: string}}}}
    OK: {description: The word "ok"., content: {text/plain: {schema: {type: string}}}}
    Text: {description: The text., content: {text/plain: {schema: {type: string}}}}
    List: {description: A page of messages., content: {application/json: {schema: {$ref: "#/components/schemas/List"}}}}
    Fault: {description: The fault., content: {application/json: {schema: {$ref: "#/components/schemas/Fault"}}}}
    Problem:
      description: Why the request was refused.
      content: {application/json: {schema: {type: object, required: [Error], properties: {Error: {type: string}}}}}
  schemas:
    Strings: {type: array, items: {type: string}}
    Objects: {type: array, items: {type: object}}
    State: {enum: [complete, partial, unverified, side_effect]}
    Address: {type: object, required: [Name, Address], properties: {Name: {type: string}, Address: {type: string}}}
    Addresses: {type: array, items: {$ref: "#/components/schemas/Address"}}
    Head:
      type: object
      required: [ID, MessageID, From, To, Cc, Bcc, ReplyTo, Subject, Username, Tags, Size, cursor, envelope, trace_id, trace_ids]
      properties:
        ID: {type: string}
        MessageID: {type: string}
        From: {$ref: "#/components/schemas/Address"}
        To: {$ref: "#/components/schemas/Addresses"}
        Cc: {$ref: "#/components/schemas/Addresses"}
        Bcc: {$ref: "#/components/schemas/Addresses", description: It has every recipient whom no other header names.}
        ReplyTo: {$ref: "#/components/schemas/Addresses"}
        Subject: {type: string}
        Username: {type: string, description: The sender's SMTP user.}
        Tags: {$ref: "#/components/schemas/Strings"}
        Size: {type: integer}
        cursor: {type: integer}
        envelope: {type: object, required: [from, to], properties: {from: {type: string}, to: {$ref: "#/components/schemas/Strings"}}}
        trace_id: {type: string, description: "The first of trace_ids, or empty."}
        trace_ids: {$ref: "#/components/schemas/Strings"}
    Summary:
      allOf: [$ref: "#/components/schemas/Head"]
      unevaluatedProperties: false
      required: [Read, Created, Attachments, Snippet]
      properties:
        Read: {type: boolean}
        Created: {type: string, format: date-time}
        Attachments: {type: integer}
        Snippet: {type: string}
    Message:
      allOf: [$ref: "#/components/schemas/Head"]
      unevaluatedProperties: false
      required: [ReturnPath, Date, ListUnsubscribe, Text, HTML, Inline, Attachments, received, links, cta, unsubscribe, codes, findings]
      properties:
        ReturnPath: {type: string}
        Date: {type: string, format: date-time}
        ListUnsubscribe:
          type: object
          properties: {Header: {type: string}, HeaderPost: {type: string}, Links: {$ref: "#/components/schemas/Strings"}, Errors: {type: string}}
        Text: {type: string}
        HTML: {type: string}
        Inline: {type: array, items: {$ref: "#/components/schemas/Attachment"}}
        Attachments: {type: array, items: {$ref: "#/components/schemas/Attachment"}}
        received: {type: string, format: date-time}
        links:
          type: array
          items:
            type: object
            required: [url, text, source, role]
            properties: {url: {type: string}, wrapped: {type: string}, text: {type: string}, source: {enum: [html, outlook, text, header]}, role: {type: string}}
        cta: {type: [string, "null"], description: The URL of the call to action.}
        unsubscribe: {type: [string, "null"]}
        codes: {$ref: "#/components/schemas/Strings"}
        findings:
          type: array
          items:
            type: object
            required: [rule, severity, message]
            properties: {rule: {type: string}, severity: {enum: [error, warning, info]}, message: {type: string}, place: {type: string}, remedy: {type: string}}
        provider: {type: object, description: What a provider's API was told beside the message.}
    Attachment:
      type: object
      required: [PartID, FileName, ContentType, ContentID, Size, Checksums]
      properties:
        PartID: {type: string}
        FileName: {type: string}
        ContentType: {type: string}
        ContentID: {type: string}
        Size: {type: integer}
        Checksums: {type: object, properties: {MD5: {type: string}, SHA1: {type: string}, SHA256: {type: string}}}
    List:
      type: object
      additionalProperties: false
      required: [total, unread, messages_count, messages_unread, start, count, tags, cursor, messages]
      properties:
        total: {type: integer, description: Messages in the store.}
        unread: {type: integer}
        messages_count: {type: integer, description: Messages that the search finds.}
        messages_unread: {type: integer}
        start: {type: integer}
        count: {type: integer, description: Messages on this page.}
        tags: {$ref: "#/components/schemas/Strings", description: The tags of all messages in the store.}
        cursor: {type: integer, description: The store's newest cursor.}
        messages: {type: array, items: {$ref: "#/components/schemas/Summary"}}
    Info:
      type: object
      additionalProperties: false
      properties:
        Version: {type: string}
        LatestVersion: {const: disabled}
        Database: {type: string}
        DatabaseSize: {type: integer}
        Messages: {type: integer}
        Unread: {type: integer}
        Tags: {type: object, description: How many messages have each tag., additionalProperties: {type: integer}}
        RuntimeStats: {type: object, additionalProperties: {type: integer}}
        cursor: {type: integer}
    HTMLCheck:
      type: object
      additionalProperties: false
      required: [Warnings, Platforms, Total, data_date, credit]
      properties:
        Warnings: {$ref: "#/components/schemas/Objects", description: "The features that some client lacks, each with its Slug, Title, Results and Score."}
        Platforms: {type: object, additionalProperties: {$ref: "#/components/schemas/Strings"}}
        Total: {type: object, required: [Tests, Nodes, Supported, Partial, Unsupported], additionalProperties: {type: number}}
        data_date: {type: string, format: date}
        credit: {type: string}
    LinkCheck:
      type: object
      required: [Errors, Links]
      properties:
        Errors: {type: integer, description: "The links that are not known to work, except those that were spared."}
        Links:
          type: array
          items:
            type: object
            required: [URL, StatusCode, Status, outcome, detail]
            properties:
              URL: {type: string}
              StatusCode: {type: integer, description: "0 without an answer, and 451 for a host that is not allowed."}
              Status: {type: string}
              outcome: {enum: [ok, broken, no_answer, not_checked]}
              detail: {type: string}
    SpamCheck:
      type: object
      required: [IsSpam, Score, Rules, Error, threshold]
      properties:
        IsSpam: {type: boolean}
        Score: {type: number}
        Rules: {type: array, items: {type: object, properties: {Score: {type: number}, Name: {type: string}, Description: {type: string}}}}
        Error: {const: ""}
        threshold: {type: number, description: The score from which this spamd calls mail spam.}
    Trigger:
      type: object
      additionalProperties: false
      properties: {ErrorCode: {type: integer, minimum: 400, maximum: 599}, Probability: {enum: [0, 100]}}
    Chaos:
      type: object
      additionalProperties: false
      properties:
        Sender: {$ref: "#/components/schemas/Trigger"}
        Recipient: {$ref: "#/components/schemas/Trigger"}
        Authentication: {$ref: "#/components/schemas/Trigger"}
    Features:
      type: object
      additionalProperties: false
      properties:
        Label: {const: ""}
        MessageRelay: {type: object, properties: {Enabled: {const: false}}}
        SpamAssassin: {type: boolean, description: The server has --spamd.}
        ChaosEnabled: {const: true}
        DuplicatesIgnored: {const: false}
        HideDeleteAllButton: {const: false}
    Person:
      type: object
      required: [Email]
      properties:
        Email: {type: string, description: "An address. It may have a name, as in Ana <ana@example.test>, or be a list of them."}
        Name: {type: string}
    People: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Person"}}
    Draft:
      type: object
      required: [From]
      properties:
        From: {$ref: "#/components/schemas/Person"}
        To: {$ref: "#/components/schemas/People"}
        Cc: {$ref: "#/components/schemas/People"}
        Bcc: {$ref: "#/components/schemas/Strings"}
        ReplyTo: {$ref: "#/components/schemas/People"}
        Subject: {type: string}
        Text: {type: string}
        HTML: {type: string}
        Headers: {type: object, description: "Further fields, such as X-Trace-ID.", additionalProperties: {type: [string, number, boolean]}}
        Tags: {$ref: "#/components/schemas/Strings", description: They become X-Tags.}
        Attachments:
          type: array
          maxItems: 1000
          items:
            type: object
            properties:
              Content:
                type: [string, array, object]
                description: "Base64, a data: URL in base64, an array of bytes, or a Node.js Buffer as JSON.stringify writes it."
              Filename: {type: string}
              ContentType: {type: string, description: "Without it, the type goes by the file's name."}
              ContentID: {type: string, description: "It makes the part inline, for cid: URLs."}
    Trace:
      type: object
      additionalProperties: false
      required: [trace_id, state, joined, verdict, duplicates, chain, evidence, messages, attempts]
      properties:
        trace_id: {type: string}
        state: {$ref: "#/components/schemas/State"}
        joined: {$ref: "#/components/schemas/Strings"}
        verdict:
          type: object
          required: [state, next, end, pieces, checks]
          properties:
            state: {$ref: "#/components/schemas/State"}
            next: {type: string}
            end: {enum: [drained, settled, open]}
            pieces: {type: array, items: {enum: [decision, command, message, effect]}}
            checks:
              type: array
              items:
                type: object
                required: [name, status, want, got]
                properties: {name: {type: string}, status: {enum: [pass, fail, unknown, review]}, want: {type: string}, got: {type: string}}
        duplicates:
          type: array
          items:
            type: object
            required: [trace_id, recipient, copies, cause, candidates]
            properties:
              trace_id: {type: string}
              recipient: {type: string}
              copies: {type: integer}
              cause: {type: string}
              candidates: {$ref: "#/components/schemas/Strings"}
        chain: {type: array, items: {$ref: "#/components/schemas/Node"}}
        evidence: {$ref: "#/components/schemas/Objects"}
        messages: {type: array, items: {$ref: "#/components/schemas/Summary"}}
        attempts: {$ref: "#/components/schemas/Objects"}
    Node:
      type: object
      required: [kind, label]
      properties:
        kind: {type: string}
        label: {type: string}
        time: {type: string, format: date-time}
        fork: {type: boolean, description: Here one chain became several.}
        children: {type: array, items: {$ref: "#/components/schemas/Node"}}
    Receipt:
      type: object
      additionalProperties: false
      required: [stored, ignored, malformed]
      properties:
        Error: {type: string}
        stored: {type: integer}
        ignored: {type: integer}
        malformed: {type: array, maxItems: 100, items: {type: object, properties: {line: {type: integer}, error: {type: string}}}}
    Fault:
      type: object
      additionalProperties: false
      required: [do]
      properties:
        id: {type: string, readOnly: true}
        at: {enum: ["", connect, ehlo, auth, mail, rcpt, data, body, ack, quit]}
        do: {type: [string, integer], description: "drop, stall, greylist, rate_limit or a reply code."}
        to: {type: string}
        times: {type: integer}
        always: {type: boolean, description: "Fire every time, in place of times."}
        after: {type: integer}
        for: {type: [string, integer], description: "Such as 2s, or nanoseconds."}
        fired: {type: integer, readOnly: true}
