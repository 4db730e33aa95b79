package web

import (
	"bytes"
	"io"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"strings"

	"github.com/sentproof/sentproof/internal/text/mask"
)

// The encodings of a form's body.
const (
	URLEncoded = "application/x-www-form-urlencoded"
	Multipart  = "multipart/form-data"
	plain      = "text/plain"
)

// Pair is one name and value of a form, whose order matters.
type Pair struct {
	Name, Value string
	// file marks a file input with nothing chosen.
	file bool
	// secret marks a password, whatever its name.
	secret bool
}

// Describe writes pairs for a person to read, one a line and without passwords.
func Describe(pairs []Pair) string {
	lines := make([]string, len(pairs))
	for i, pair := range pairs {
		if pair.secret && pair.Value != "" {
			pair.Value = mask.Hidden
		}
		lines[i] = pair.Name + ": " + new(mask.Masker).Field(pair.Name, pair.Value)
	}
	return strings.Join(lines, "\n")
}

// Post returns the request that posts the pairs in an encoding.
func Post(to, encoding string, pairs ...Pair) Request {
	var body bytes.Buffer
	switch encoding {
	case Multipart:
		encoding = writeMultipart(&body, pairs)
	case plain:
		for _, pair := range pairs {
			body.WriteString(pair.Name + "=" + pair.Value + "\r\n")
		}
	default:
		encoding = URLEncoded
		body.WriteString(urlencode(pairs))
	}
	return Request{Method: http.MethodPost, URL: to, Header: http.Header{"Content-Type": {encoding}}, Body: body.Bytes()}
}

// Browsers escape differently from packages multipart and url.
var (
	partName     = strings.NewReplacer(`"`, "%22", "\r", "%0D", "\n", "%0A")
	likeBrowsers = strings.NewReplacer("~", "%7E", "%2A", "*")
)

func writeMultipart(body *bytes.Buffer, pairs []Pair) (contentType string) {
	parts := multipart.NewWriter(body)
	for _, pair := range pairs {
		header := textproto.MIMEHeader{}
		disposition := `form-data; name="` + partName.Replace(pair.Name) + `"`
		if pair.file {
			disposition += `; filename=""`
			header.Set("Content-Type", "application/octet-stream")
		}
		header.Set("Content-Disposition", disposition)
		part, _ := parts.CreatePart(header) // a buffer cannot fail
		io.WriteString(part, pair.Value)
	}
	_ = parts.Close()
	return parts.FormDataContentType()
}

func urlencode(pairs []Pair) string {
	encoded := make([]string, len(pairs))
	for i, pair := range pairs {
		encoded[i] = likeBrowsers.Replace(url.QueryEscape(pair.Name) + "=" + url.QueryEscape(pair.Value))
	}
	return strings.Join(encoded, "&")
}
