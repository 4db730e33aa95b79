package provider

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/compose"
)

func postmark() API {
	return API{
		Name: "postmark", paths: []string{"/email", "/email/batch", "/email/withTemplate", "/email/batchWithTemplates"}, maxRecipients: 50,
		ListsInactive: true,
		read:          readPostmark, success: postmarkSuccess, failure: postmarkFailure,
	}
}

type postmarkEmail struct {
	From, To, Cc, Bcc, ReplyTo  string
	Subject, TextBody, HTMLBody string
	Headers                     list[pair]
	Metadata                    map[string]scalar
	Attachments                 list[struct {
		Content                      binary
		Name, ContentType, ContentID string
	}]
	TemplateID, TemplateAlias scalar
	TemplateModel             json.RawMessage
}

func readPostmark(c *Call, r *http.Request, body []byte) *Refusal {
	batch := struct{ Messages list[postmarkEmail] }{}
	var refusal *Refusal
	c.batch = strings.Contains(r.URL.Path, "/batch")
	c.Partial = c.batch
	templated := strings.Contains(r.URL.Path, "Template")
	switch {
	case c.batch && templated:
		refusal = decode(body, &batch)
	case c.batch:
		refusal = decode(body, &batch.Messages)
	default:
		batch.Messages = make(list[postmarkEmail], 1)
		refusal = decode(body, &batch.Messages[0])
	}
	if refusal = cmp.Or(refusal, batchSize(len(batch.Messages), 500)); refusal != nil {
		return refusal
	}
	for _, email := range batch.Messages {
		c.add(email.letter(templated))
	}
	return nil
}

func (e postmarkEmail) letter(templated bool) letter {
	l := letter{
		from: contact{Email: e.From}, to: contacts(e.To), cc: contacts(e.Cc), bcc: contacts(e.Bcc), replyTo: contacts(e.ReplyTo),
		subject: e.Subject, headers: e.Headers,
		about: inbox.Provider{MessageID: newUUID(), TraceID: string(e.Metadata[traceKey]), TemplateData: e.TemplateModel},
	}
	l.require("From", e.From != "")
	if templated {
		if e.TemplateID == "0" { // what typed SDKs send along with an alias
			e.TemplateID = ""
		}
		l.about.Template = string(cmp.Or(e.TemplateID, e.TemplateAlias))
		l.require("TemplateId or TemplateAlias", l.hosted())
	} else {
		l.addBody("text/plain", e.TextBody)
		l.addBody("text/html", e.HTMLBody)
		l.require("TextBody or HtmlBody", len(l.bodies) > 0)
	}
	for _, file := range e.Attachments {
		l.attachments = append(l.attachments, compose.Part{
			MediaType: file.ContentType, Filename: file.Name, ContentID: file.ContentID, Inline: file.ContentID != "", Content: file.Content,
		})
	}
	return l
}

type postmarkResult struct {
	To          string    `json:",omitempty"`
	SubmittedAt time.Time `json:",omitzero"`
	MessageID   string    `json:",omitempty"`
	ErrorCode   int
	Message     string
}

func postmarkSuccess(c *Call) Response {
	var results []postmarkResult
	for _, mail := range c.Mails {
		result := postmarkResult{To: mail.to, SubmittedAt: c.options.Now, MessageID: mail.Provider.MessageID, Message: "OK"}
		if len(mail.Inactive) > 0 {
			result.Message = "Message OK, but will not deliver to these inactive addresses: " + strings.Join(mail.Inactive, ", ") + "."
		}
		if mail.Refusal != nil {
			result = postmarkError(*mail.Refusal)
		}
		results = append(results, result)
	}
	if c.batch {
		return jsonResponse(http.StatusOK, results)
	}
	return jsonResponse(http.StatusOK, results[0])
}

// postmarkError gives a refusal Postmark's own error code, which is no HTTP status.
func postmarkError(r Refusal) postmarkResult {
	code := 300
	switch {
	case r.Reason == Malformed:
		code = 402
	case r.Reason == Rejected:
		code = 406
	case r.Reason == TooMany:
		code = 410
	case r.Status == http.StatusUnauthorized:
		code = 10
	case r.Status == http.StatusTooManyRequests:
		code = 429
	case r.Status >= http.StatusInternalServerError:
		code = 100
	}
	return postmarkResult{ErrorCode: code, Message: r.Text}
}

func postmarkFailure(r Refusal) Response {
	return jsonResponse(cmp.Or(r.Status, http.StatusUnprocessableEntity), postmarkError(r))
}
