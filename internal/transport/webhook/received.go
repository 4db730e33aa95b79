package webhook

import (
	"bytes"
	"cmp"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/transport/answer"
)

// received is a letter, taken apart as a provider does.
type received struct {
	answer.Letter
	inbox.Content
	header    inbox.Header
	messageID string
}

func receive(letter answer.Letter) received {
	m := inbox.Message{Raw: letter.Raw}
	return received{letter, m.Decode(), m.Header(), bracketed(m)}
}

func (r received) addresses(name string) []string { return answer.Bare(answer.Addresses(r.Raw, name)) }

// form is the body of a POST with files.
type form struct {
	fields [][2]string
	files  []upload
}

type upload struct {
	field string
	inbox.Attachment
}

func (f *form) add(name, value string) { f.fields = append(f.fields, [2]string{name, value}) }

// with returns a copy that has further fields.
func (f form) with(fields ...[2]string) form {
	f.fields = slices.Concat(f.fields, fields)
	return f
}

var quoteName = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r", " ", "\n", " ")

func (f form) multipart(userAgent string) Request {
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	for _, field := range f.fields {
		_ = parts.WriteField(quoteName.Replace(field[0]), field[1]) // a buffer cannot fail
	}
	for _, file := range f.files {
		// Servers take a part without a file name for a field.
		name := cmp.Or(file.Filename, file.field)
		part, _ := parts.CreatePart(textproto.MIMEHeader{
			"Content-Disposition": {`form-data; name="` + file.field + `"; filename="` + quoteName.Replace(name) + `"`},
			"Content-Type":        {file.ContentType},
		})
		part.Write(file.Data)
	}
	_ = parts.Close()
	header := http.Header{"Content-Type": {parts.FormDataContentType()}, "User-Agent": {userAgent}, "Accept": {"*/*"}}
	return Request{header, body.Bytes()}
}
