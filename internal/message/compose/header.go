package compose

import (
	"bytes"
	"fmt"
	"mime"
	"net/mail"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-message/textproto"
)

// Field is a header field. Its value is plain text, which is encoded where it has to be.
type Field struct{ Name, Value string }

// FieldBlock returns fields as the lines of a header, with the empty line that ends them.
func FieldBlock(fields ...Field) ([]byte, error) {
	var encoded []Field
	for _, field := range fields {
		if err := checkName(field.Name); err != nil {
			return nil, err
		}
		encoded = append(encoded, Field{field.Name, encodeText(field.Value)})
	}
	var out bytes.Buffer
	err := textproto.WriteHeader(&out, header(encoded))
	return out.Bytes(), err
}

// Addresses returns a list of addresses as a header gives it.
func Addresses(addresses []*mail.Address) string {
	var texts []string
	for _, address := range addresses {
		text := address.String()
		if address.Name == "" {
			text = text[1 : len(text)-1]
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, ", ")
}

// fields returns the message's own header fields, encoded.
func (m Message) fields() ([]Field, error) {
	var custom []Field
	replaced := map[string]bool{}
	for _, field := range m.Fields {
		if err := checkName(field.Name); err != nil {
			return nil, err
		}
		if name := strings.ToLower(field.Name); !slices.Contains([]string{"content-type", "content-transfer-encoding", "mime-version", "bcc"}, name) {
			custom = append(custom, field.encoded())
			replaced[name] = true
		}
	}
	date := ""
	if !m.Date.IsZero() {
		date = m.Date.Format(time.RFC1123Z)
	}
	fields := slices.DeleteFunc([]Field{
		{"From", Addresses(m.From)},
		{"To", Addresses(m.To)},
		{"Cc", Addresses(m.Cc)},
		{"Reply-To", Addresses(m.ReplyTo)},
		{"Subject", encodeText(m.Subject)},
		{"Date", date},
		{"Message-ID", identifiers(m.MessageID)},
		{"In-Reply-To", identifiers(m.InReplyTo)},
		{"References", identifiers(m.References...)},
		{"MIME-Version", "1.0"},
	}, func(f Field) bool { return f.Value == "" || replaced[strings.ToLower(f.Name)] })
	return append(fields, custom...), nil
}

// encoded returns the field as a header holds it. Of addresses, only the names may be encoded.
func (f Field) encoded() Field {
	switch strings.ToLower(f.Name) {
	case "from", "sender", "to", "cc", "reply-to":
		if parsed, err := mail.ParseAddressList(f.Value); err == nil {
			return Field{f.Name, Addresses(parsed)}
		}
	}
	return Field{f.Name, encodeText(f.Value)}
}

func checkName(name string) error {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || r == ':' }) {
		return fmt.Errorf("%.200q is not a valid header name", name)
	}
	return nil
}

// encodeText makes any text safe in a header: line breaks are encoded along with all that is not ASCII.
func encodeText(text string) string { return mime.QEncoding.Encode("utf-8", text) }

// identifiers returns Message-IDs or a Content-ID in angle brackets.
func identifiers(ids ...string) string {
	var bracketed []string
	for _, id := range ids {
		if id = strings.Trim(id, "<> \t\r\n"); id != "" {
			bracketed = append(bracketed, "<"+encodeText(id)+">")
		}
	}
	return strings.Join(bracketed, " ")
}

// header hands encoded fields to go-message already folded. Its own folding would
// change the case of names, put a space into a long URL, and take quadratic time.
func header(fields []Field) textproto.Header {
	var h textproto.Header
	for _, field := range slices.Backward(fields) { // it writes the last one first
		h.AddRaw(fold(field))
	}
	return h
}

// fold returns a field's lines, broken only where the value has a space.
func fold(field Field) []byte {
	const foldAt = 78
	out := []byte(field.Name + ":")
	column, first := len(out), true
	// Only an address or a parameter that was built by hand can still hold a line break.
	value := strings.NewReplacer("\r", "", "\n", "").Replace(field.Value)
	for word := range strings.SplitSeq(value, " ") {
		if !first && strings.TrimSpace(word) != "" && column+1+len(word) > foldAt {
			out = append(out, "\r\n"...)
			column = 0
		}
		out = append(append(out, ' '), word...)
		column, first = column+1+len(word), false
	}
	return append(out, "\r\n"...)
}
