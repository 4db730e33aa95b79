package view

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"mime"
	"mime/multipart"
	"net/textproto"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// maxDownload is the largest message that a page holds a copy of.
const maxDownload = 2 << 20

// shareable returns a message that is fit to stand in a page: its own bytes if they hold no secret, and otherwise
// one that is written again from what is shown. A browser will not download a file beside a page that is itself a file.
func shareable(original *lineage.Mail, shown Mail, masker *mask.Masker) (raw []byte, download Download) {
	content := original.Content()
	attachments := slices.DeleteFunc(slices.Clone(content.Attachments), func(a inbox.Attachment) bool {
		leave := mayShowSecret(a, masker)
		if leave {
			download.Without = append(download.Without, masker.Text(AttachmentName(a)))
		}
		return leave
	})
	if len(attachments) == len(content.Attachments) && slices.Equal(shown.Header, original.Header()) && slices.Equal(shown.Links, content.Links) &&
		shown.Text == content.Text && shown.Visible == content.Visible && masker.Text(content.HTML) == content.HTML {
		return original.Message.Raw, download
	}

	var message, bodies bytes.Buffer
	for _, field := range shown.Header {
		if name := strings.ToLower(field.Name); !strings.HasPrefix(name, "content-") && name != "mime-version" && name != "dkim-signature" {
			fmt.Fprintf(&message, "%s: %s\r\n", field.Name, encodeWords(field.Value))
		}
	}
	// Writing to a buffer does not fail.
	alternatives, parts := multipart.NewWriter(&bodies), multipart.NewWriter(&message)
	fmt.Fprintf(&message, "MIME-Version: 1.0\r\nContent-Type: multipart/mixed; boundary=%s\r\n\r\n", parts.Boundary())
	text := shown.Text
	if text == "" {
		text = shown.Visible
	}
	writePart(alternatives, textproto.MIMEHeader{"Content-Type": {"text/plain; charset=utf-8"}}, []byte(text))
	if shown.Frame != "" {
		writePart(alternatives, textproto.MIMEHeader{"Content-Type": {"text/html; charset=utf-8"}}, []byte(shown.Frame))
	}
	_ = alternatives.Close()
	body, _ := parts.CreatePart(textproto.MIMEHeader{"Content-Type": {"multipart/alternative; boundary=" + alternatives.Boundary()}})
	_, _ = bodies.WriteTo(body)
	for _, a := range attachments {
		writePart(parts, textproto.MIMEHeader{
			"Content-Type":        {mime.FormatMediaType(a.ContentType, nil)},
			"Content-Disposition": {mime.FormatMediaType("attachment", map[string]string{"filename": a.Filename})},
		}, a.Data)
	}
	_ = parts.Close()
	download.Masked = true
	return message.Bytes(), download
}

// encodeWords encodes all up to the last word that needs it, so that an address after a name stays one.
func encodeWords(value string) string {
	value = strings.Join(strings.Fields(value), " ")
	end := strings.LastIndexFunc(value, func(r rune) bool { return r > '~' })
	if end < 0 {
		return value
	}
	end += strings.IndexByte(value[end:]+" ", ' ')
	return mime.QEncoding.Encode("utf-8", value[:end]) + value[end:]
}

func writePart(to *multipart.Writer, header textproto.MIMEHeader, data []byte) {
	const bytesPerLine = 57
	header.Set("Content-Transfer-Encoding", "base64")
	part, _ := to.CreatePart(header)
	for line := range slices.Chunk(data, bytesPerLine) {
		fmt.Fprintf(part, "%s\r\n", base64.StdEncoding.EncodeToString(line))
	}
}
