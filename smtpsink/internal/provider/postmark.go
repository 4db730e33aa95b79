package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/compose"
)

func postmark() API {
	return API{
		Name: "postmark", paths: []string{"/email", "/email/batch", "/email/withTemplate", "/email/batchWithTemplates"}, maxRecipients: 50,
		ListsInactive: true, maxBytes: 10 << 20,
		read: readPostmark, success: postmarkSuccess, failure: postmarkFailure,
	}
}

type postmarkEmail struct {
	From, To, Cc, Bcc, ReplyTo  string
	Subject, TextBody, HTMLBody string
	Tag, MessageStream          string
	Headers                     list[pair]
	Metadata                    object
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
		about: inbox.Provider{MessageID: newUUID(), Metadata: metadata(pairs(e.Metadata)), Stream: e.MessageStream, TemplateData: e.TemplateModel},
	}
	if e.Tag != "" {
		l.about.Tags = []string{e.Tag}
	}
	l.about.Unsubscribes = strings.Contains(e.MessageStream, "broadcast")
	l.require("From", e.From != "")
	e.checkLengths(&l)
	for _, field := range [][2]string{{"From", e.From}, {"To", e.To}, {"Cc", e.Cc}, {"Bcc", e.Bcc}, {"Reply-To", e.ReplyTo}} {
		checkPostmarkList(&l, field[0], field[1])
	}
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
		l.require("Attachments.Name", file.Name != "")
		l.forbidFile(file.Name, postmarkForbidden)
		l.attachments = append(l.attachments, compose.Part{
			MediaType: file.ContentType, Filename: file.Name, ContentID: file.ContentID, Inline: file.ContentID != "", Content: file.Content,
		})
	}
	return l
}

// postmarkForbidden lists the file extensions that Postmark does not send.
const postmarkForbidden = "vbs exe bin bat chm com cpl crt hlp hta inf ins isp jse lnk mdb pcd pif reg scr sct shs vbe vba wsf wsh wsl msc msi msp mst"

// checkPostmarkList refuses a name with an unquoted comma, at which Postmark splits the list.
func checkPostmarkList(l *letter, field, text string) {
	name, _, named := strings.Cut(text, "<")
	if piece, _, split := strings.Cut(name, ","); named && split && l.refusal == nil && strings.TrimSpace(piece) != "" && !strings.ContainsAny(piece, `"@`) {
		l.refusal = &Refusal{Text: fmt.Sprintf("Error parsing '%s': Illegal email address '%.200s'. A name with a comma needs quotes.", field, piece)}
	}
}

func (e postmarkEmail) checkLengths(l *letter) {
	limit := func(what, text string, most int) {
		l.forbid(utf16Length(text) > most, "", "%s is longer than %d characters: %.200q.", what, most, text)
	}
	limit("From", e.From, 255)
	limit("Subject", e.Subject, 2000)
	limit("Tag", e.Tag, 1000)
	l.forbid(max(len(e.TextBody), len(e.HTMLBody)) > 5<<20, "", "TextBody and HtmlBody have at most 5 MB each.")
	l.forbid(len(e.Metadata) > 10, "", "Metadata has %d fields: the limit is 10.", len(e.Metadata))
	for _, field := range pairs(e.Metadata) {
		limit("A Metadata name", field.Name, 20)
		limit("A Metadata value", string(field.Value), 80)
	}
}

// postmarkInactive words a list of addresses as the SDKs expect, since they read it back out of the text.
func postmarkInactive(addresses string) string {
	return "inactive addresses: " + strings.ToLower(addresses) + ". Inactive recipients have had a hard bounce or a spam complaint."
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
			result.Message = "Message OK, but will not deliver to these " + postmarkInactive(strings.Join(mail.Inactive, ", "))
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
		code, r.Text = 406, r.Text+". Found "+postmarkInactive(r.Address)
	case r.Reason == Forbidden:
		code = 411
	case r.Reason == Missing && strings.HasPrefix(r.Field, "Template"):
		code = 1101
	case r.Reason == Invalid && r.Field != "" && r.Address != "":
		r.Text = fmt.Sprintf("Invalid '%s' address: '%s'.", http.CanonicalHeaderKey(r.Field), r.Address)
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
