package provider

import (
	"bytes"
	"cmp"
	"net/http"
	"strings"

	"github.com/sentproof/sentproof/internal/message/compose"
)

// mailpit is the send route of Mailpit's API, for tests that were written against it.
func mailpit() API {
	return API{
		Name: "mailpit", paths: []string{"/api/v1/send"}, maxRecipients: maxList,
		read: readMailpit, success: mailpitSuccess, failure: mailpitFailure,
	}
}

type mailpitRequest struct {
	From                contact
	To, Cc, ReplyTo     list[contact]
	Bcc                 list[string]
	Subject, Text, HTML string
	Headers             map[string]scalar
	Tags                list[string]
	Attachments         list[struct {
		Content                          mailpitContent
		Filename, ContentType, ContentID string
	}]
}

// mailpitContent may also be a data: URL, as a browser's FileReader writes it.
type mailpitContent binary

func (c *mailpitContent) UnmarshalJSON(data []byte) error {
	if _, encoded, ok := bytes.Cut(data, []byte(";base64,")); ok && bytes.HasPrefix(data, []byte(`"data:`)) {
		data = append([]byte(`"`), encoded...)
	}
	return (*looseBinary)(c).UnmarshalJSON(data)
}

func readMailpit(c *Call, _ *http.Request, body []byte) *Refusal {
	var request mailpitRequest
	if refusal := decode(body, &request); refusal != nil {
		return refusal
	}
	l := letter{
		from: request.From, to: request.To, cc: request.Cc, bcc: contacts(request.Bcc...), replyTo: request.ReplyTo,
		subject: request.Subject, headers: pairs(request.Headers),
	}
	if len(request.Tags) > 0 {
		l.headers = append(l.headers, pair{"X-Tags", scalar(strings.Join(request.Tags, ", "))})
	}
	l.addBody("text/plain", request.Text)
	l.addBody("text/html", request.HTML)
	for i := range l.bodies {
		l.bodies[i].Exact = true // Mailpit gives a body back as it was given
	}
	for _, file := range request.Attachments {
		l.attachments = append(l.attachments, compose.Part{
			MediaType: file.ContentType, Filename: file.Filename, ContentID: file.ContentID, Inline: file.ContentID != "", Content: file.Content,
		})
	}
	c.add(l)
	return nil
}

func mailpitSuccess(c *Call) Response {
	return jsonResponse(http.StatusOK, map[string]string{"ID": c.Mails[0].ID})
}

func mailpitFailure(r Refusal) Response {
	return jsonResponse(cmp.Or(r.Status, http.StatusBadRequest), map[string]string{"Error": r.Text})
}
