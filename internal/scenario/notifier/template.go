package notifier

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"io"
	"mime/multipart"
	"mime/quotedprintable"
	"net/textproto"
	"time"
)

const sender = "shop@example.test"

// mailTemplate is one kind of mail. Its subject and text take the order's number.
type mailTemplate struct {
	name                  string
	revision              int
	subject, text, button string
	// page is the route that the button leads to.
	page string
}

func templateFor(action string) mailTemplate {
	if action == actionRetryNotice {
		return mailTemplate{
			name: "retry_notice", revision: 1, page: "payments", button: "Retry payment",
			subject: "Payment for order %d failed", text: "We could not take the payment for order %d.",
		}
	}
	return mailTemplate{
		name: "review_request", revision: 3, page: "reviews", button: "Write a review",
		subject: "How was order %d?", text: "Order %d has arrived. Please tell us how it went.",
	}
}

func (t mailTemplate) version() string { return fmt.Sprintf("v%d", t.revision) }

func (c command) subject() string { return fmt.Sprintf(c.template.subject, c.order) }

// Both layouts take the name, the text, the button's label and URL, and the URL that unsubscribes.
const (
	textLayout = "Hello %[1]s,\n\n%[2]s\n\n%[3]s:\n%[4]s\n\nUnsubscribe:\n%[5]s\n"
	htmlLayout = `<!doctype html>
<html lang="en"><body style="font-family:sans-serif">
<p>Hello %[1]s,</p>
<p>%[2]s</p>
<p><a href="%[4]s" style="display:inline-block;padding:12px 20px;background:#14532d;color:#fff">%[3]s</a></p>
<p style="font-size:12px"><a href="%[5]s">Unsubscribe</a></p>
</body></html>
`
)

// render writes the command's message for one recipient.
func (n *Notifier) render(c command, to, messageID string) ([]byte, error) {
	name, href := cmp.Or(c.name, "there"), html.EscapeString(c.ctaURL)
	if n.has(WrongTemplateVersion) {
		c.template.revision--
	}
	if n.has(UnrenderedPlaceholder) {
		name = "{{first_name}}"
	}
	if n.has(DoublyEscapedLink) {
		href = html.EscapeString(href)
	}
	text := fmt.Sprintf(c.template.text, c.order)
	unsubscribe := n.config.BaseURL + "/unsubscribe/" + n.state.unsubscribeToken(link{trace: c.trace, email: to})

	var message bytes.Buffer
	parts := multipart.NewWriter(&message)
	for _, field := range [][2]string{
		{"From", "Example Shop <" + sender + ">"},
		{"To", to},
		{"Subject", c.subject()},
		{"Date", time.Now().Format(time.RFC1123Z)},
		{"Message-ID", "<" + messageID + ">"},
		{"X-Trace-ID", c.trace},
		{"X-Template-Version", c.template.version()},
		{"List-Unsubscribe", "<" + unsubscribe + ">"},
		{"List-Unsubscribe-Post", "List-Unsubscribe=One-Click"},
		{"MIME-Version", "1.0"},
		{"Content-Type", "multipart/alternative; boundary=" + parts.Boundary()},
	} {
		fmt.Fprintf(&message, "%s: %s\r\n", field[0], field[1])
	}
	message.WriteString("\r\n")
	for _, part := range [][2]string{
		{"text/plain", fmt.Sprintf(textLayout, name, text, c.template.button, c.ctaURL, unsubscribe)},
		{"text/html", fmt.Sprintf(htmlLayout, html.EscapeString(name), text, c.template.button, href, html.EscapeString(unsubscribe))},
	} {
		if err := writePart(parts, part[0], part[1]); err != nil {
			return nil, err
		}
	}
	err := parts.Close()
	return message.Bytes(), err
}

func writePart(parts *multipart.Writer, mediaType, body string) error {
	part, err := parts.CreatePart(textproto.MIMEHeader{
		"Content-Type":              {mediaType + "; charset=utf-8"},
		"Content-Transfer-Encoding": {"quoted-printable"},
	})
	if err != nil {
		return err
	}
	encoder := quotedprintable.NewWriter(part)
	io.WriteString(encoder, body) // a buffer is behind it
	return encoder.Close()
}
