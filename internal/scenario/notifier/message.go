package notifier

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"mime/quotedprintable"
	"slices"
	"strings"
	"time"
)

const sender = "shop@example.test"

// render writes the command's message. It is the same each time but for its date, so that a copy is known as one.
func (n *Notifier) render(c command, to []string, messageID string) []byte {
	t := c.template()
	if n.has(WrongTemplateVersion) {
		t.revision--
	}
	fields := [][2]string{
		{"From", "Example Shop <" + sender + ">"},
		{"To", strings.Join(to, ", ")},
		{"Subject", c.subject()},
		{"Date", n.now().Format(time.RFC1123Z)},
		{"Message-ID", "<" + messageID + ">"},
		{"X-Trace-ID", c.Trace},
		{"X-Template-Version", t.version()},
		{"List-Unsubscribe", "<" + n.unsubscribeURL(c, to[0]) + ">"},
		{"List-Unsubscribe-Post", "List-Unsubscribe=One-Click"},
		{"MIME-Version", "1.0"},
	}
	if n.has(BrokenThread) {
		fields = append(fields, [2]string{"In-Reply-To", fmt.Sprint("order-", c.Event.Order)})
	}
	var message bytes.Buffer
	for _, field := range fields {
		fmt.Fprintf(&message, "%s: %s\r\n", field[0], field[1])
	}
	plain, rich := n.bodies(c, to[0])
	body := multipart("alternative", textPart("text/plain", plain), textPart("text/html", rich))
	if files := n.attachments(c, to[0]); files != nil {
		parts := []string{body}
		for _, f := range files {
			parts = append(parts, filePart(f))
		}
		body = multipart("mixed", parts...)
	}
	message.WriteString(body)
	return message.Bytes()
}

// multipart takes parts with their headers. Neither quoted-printable nor base64 can hold its boundary.
func multipart(kind string, parts ...string) string {
	delimiter := "\r\n--=_" + kind
	return fmt.Sprintf("Content-Type: multipart/%s; boundary=\"=_%[1]s\"\r\n", kind) +
		delimiter + "\r\n" + strings.Join(parts, delimiter+"\r\n") + delimiter + "--\r\n"
}

func textPart(mediaType, body string) string {
	var part strings.Builder
	fmt.Fprintf(&part, "Content-Type: %s; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n", mediaType)
	encoder := quotedprintable.NewWriter(&part)
	io.WriteString(encoder, body)
	_ = encoder.Close() // a buffer is behind it
	return part.String()
}

func filePart(f file) string {
	var part strings.Builder
	fmt.Fprintf(&part, "Content-Type: %s\r\nContent-Disposition: attachment; filename=%q\r\n", f.contentType, f.name)
	part.WriteString("Content-Transfer-Encoding: base64\r\n")
	for line := range slices.Chunk(f.data, 57) {
		part.WriteString("\r\n" + base64.StdEncoding.EncodeToString(line))
	}
	return part.String()
}
