package provider

import (
	"cmp"
	"encoding/json"
	"net/http"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/compose"
)

func resend() API {
	return API{
		Name: "resend", paths: []string{"/emails", "/emails/batch"}, maxRecipients: 50,
		maxBytes: 40 << 20, asciiOnly: true,
		queries: map[string]query{"GET /emails/{id}": resendShow, "PATCH /emails/{id}": resendMove, "POST /emails/{id}/cancel": resendCancel},
		read:    readResend, success: resendSuccess, failure: resendFailure,
	}
}

// resendAddresses is one address or a list of them.
type resendAddresses list[string]

func (a *resendAddresses) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*a = resendAddresses{""}
		return json.Unmarshal(data, &(*a)[0])
	}
	return json.Unmarshal(data, (*list[string])(a))
}

type resendEmail struct {
	From, Subject, Text, HTML string
	To, Cc, Bcc               resendAddresses
	ReplyTo                   resendAddresses `json:"reply_to"`
	Headers                   object
	Tags                      list[struct{ Name, Value string }]
	ScheduledAt               string `json:"scheduled_at"`
	Attachments               list[resendAttachment]
	Template                  struct {
		ID        string
		Variables json.RawMessage
	}
}

type resendAttachment struct {
	Content        resendContent
	Filename, Path string
	ContentType    string `json:"content_type"`
	ContentID      string `json:"content_id"`
}

// resendContent is looseBinary, or a calendar as plain text.
type resendContent binary

func (c *resendContent) UnmarshalJSON(data []byte) error {
	err := (*looseBinary)(c).UnmarshalJSON(data)
	var text string
	if err != nil && json.Unmarshal(data, &text) == nil && strings.Contains(strings.ToUpper(text), "BEGIN:VCALENDAR") {
		*c = resendContent(text)
		return nil
	}
	return err
}

func readResend(c *Call, r *http.Request, body []byte) *Refusal {
	emails := make(list[resendEmail], 1)
	var refusal *Refusal
	if c.batch = strings.Contains(r.URL.Path, "/batch"); c.batch {
		c.Partial = r.Header.Get("X-Batch-Validation") == "permissive"
		refusal = decode(body, &emails)
	} else {
		refusal = decode(body, &emails[0])
	}
	if refusal = cmp.Or(refusal, batchSize(len(emails), 100)); refusal != nil {
		return refusal
	}
	c.IdempotencyKey = r.Header.Get("Idempotency-Key")
	for _, email := range emails {
		if c.batch {
			email.Attachments = nil // Resend sends the mail without them, and says nothing
		}
		l := email.letter(c.options.Now)
		if !c.batch { // the mails of a batch share its key, and are no copies of each other for that
			l.about.IdempotencyKey = c.IdempotencyKey
		}
		c.add(l)
	}
	if n := utf8.RuneCountInString(c.IdempotencyKey); n > 256 || n == 0 && r.Header["Idempotency-Key"] != nil {
		return &Refusal{Status: http.StatusBadRequest, Reason: BadKey, Text: "An idempotency key has 1 to 256 characters."}
	}
	return nil
}

func (e resendEmail) letter(now time.Time) letter {
	var tags []pair
	for _, tag := range e.Tags {
		tags = append(tags, pair{tag.Name, scalar(tag.Value)})
	}
	l := letter{
		from: contact{Email: e.From}, to: contacts(e.To...), cc: contacts(e.Cc...), bcc: contacts(e.Bcc...), replyTo: contacts(e.ReplyTo...),
		subject: e.Subject, headers: pairs(e.Headers),
		about: inbox.Provider{
			MessageID: newUUID(), Metadata: metadata(tags), Scheduled: e.ScheduledAt, Template: e.Template.ID, TemplateData: e.Template.Variables,
		},
	}
	l.addBody("text/plain", e.Text)
	l.addBody("text/html", e.HTML)
	l.queue = resendQueue(l.about.MessageID)
	if e.ScheduledAt != "" {
		l.about.Due, l.refusal = resendDue(e.ScheduledAt, now)
	}
	l.require("to", len(e.To) > 0)
	l.forbidList("from", l.from)
	l.forbidList("to", l.to...)
	l.forbidList("cc", l.cc...)
	l.forbidList("bcc", l.bcc...)
	l.forbidList("reply_to", l.replyTo...)
	l.forbid(l.hosted() && len(l.bodies) > 0, "template", `A "template" cannot be sent together with "html" or "text".`)
	l.forbid(strings.Contains(e.Subject, "\n"), "subject", `The "subject" field cannot have a line break.`)
	l.forbid(utf16Length(e.Subject) > 2000, "subject", `The "subject" field has more than 2000 characters.`)
	l.forbid(len(e.Tags) > 75, "tags", "The mail has %d tags: the limit is 75.", len(e.Tags))
	for _, tag := range e.Tags {
		for _, text := range []string{tag.Name, tag.Value} {
			l.forbid(tag.Name == "" || !isTagText(text, "") || len(text) > 256, "tags",
				"A tag's name and value have at most 256 ASCII letters, numbers, underscores or dashes, unlike %.200q.", text)
		}
	}
	l.require("subject", e.Subject != "" || l.hosted())
	l.require("html or text", len(l.bodies) > 0 || l.hosted())
	for _, file := range e.Attachments {
		if file.Content == nil && file.Path == "" {
			l.refusal = invalid("attachments", `An attachment needs "content" or "path".`)
		}
		if file.Filename == "" && file.Path != "" {
			file.Filename = path.Base(file.Path)
		}
		l.forbidFile(file.Filename, resendForbidden)
		l.attachments = append(l.attachments, compose.Part{
			MediaType: file.ContentType, Filename: file.Filename, ContentID: file.ContentID, Inline: file.ContentID != "",
			Content: file.Content, Location: file.Path,
		})
	}
	return l
}

func resendSuccess(c *Call) Response {
	type sent struct {
		ID string `json:"id"`
	}
	type refused struct {
		Index   int    `json:"index"`
		Message string `json:"message"`
	}
	if !c.batch {
		return jsonResponse(http.StatusOK, sent{c.Mails[0].Provider.MessageID})
	}
	result := struct {
		Data   []sent    `json:"data"`
		Errors []refused `json:"errors,omitzero"`
	}{Data: []sent{}}
	if c.Partial {
		result.Errors = []refused{}
	}
	for i, mail := range c.Mails {
		if mail.Refusal != nil {
			result.Errors = append(result.Errors, refused{i, mail.Refusal.Text})
		} else {
			result.Data = append(result.Data, sent{mail.Provider.MessageID})
		}
	}
	return jsonResponse(http.StatusOK, result)
}

func resendFailure(r Refusal) Response {
	name := "validation_error"
	switch {
	case r.Reason == BadKey:
		name = "invalid_idempotency_key"
	case r.Reason == KeyReused:
		name = "invalid_idempotent_request"
	case r.Reason == KeyInProgress:
		name = "concurrent_idempotent_requests"
	case r.Reason == Missing:
		name = "missing_required_field"
	case r.Field == "attachments":
		name = "invalid_attachment"
	case r.Status == http.StatusUnauthorized:
		name = "missing_api_key"
	case r.Status == http.StatusForbidden:
		name = "invalid_api_key"
	case r.Status == http.StatusNotFound:
		name = "not_found"
	case r.Status == http.StatusTooManyRequests:
		name = "rate_limit_exceeded"
	case r.Status >= http.StatusInternalServerError:
		name = "internal_server_error"
	}
	status := cmp.Or(r.Status, http.StatusUnprocessableEntity)
	return jsonResponse(status, struct {
		StatusCode int    `json:"statusCode"`
		Name       string `json:"name"`
		Message    string `json:"message"`
	}{status, name, r.Text})
}
