package provider

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"mime"
	"mime/quotedprintable"
	"net/textproto"
	"path"
	"slices"
	"strings"
	"time"
)

const hostedPlaceholder = "The provider hosts this message's template, so its content is not known."

// header returns the letter's header fields, encoded. A custom field takes the place of a composed one.
func (l *letter) header(id string, addresses addressed) ([]pair, *Refusal) {
	var custom []pair
	replaced := map[string]bool{}
	for _, field := range l.headers {
		if field.Name == "" || strings.ContainsFunc(field.Name, func(r rune) bool { return r <= ' ' || r > '~' || r == ':' }) {
			return nil, invalid("headers", "%.200q is not a valid header name.", field.Name)
		}
		name, value := textproto.CanonicalMIMEHeaderKey(field.Name), encodeText(string(field.Value))
		switch name {
		case "Content-Type", "Content-Transfer-Encoding", "Mime-Version", "Bcc":
			continue
		case "From", "Sender", "To", "Cc", "Reply-To":
			if parsed, bad := parseContacts(name, contact{Email: string(field.Value)}); bad == nil {
				value = scalar(formatAddresses(parsed))
			}
		}
		custom, replaced[name] = append(custom, pair{field.Name, value}), true
	}
	var fields []pair
	for _, name := range []string{"From", "To", "Cc", "Reply-To"} {
		fields = append(fields, pair{name, scalar(formatAddresses(addresses[name]))})
	}
	fields = append(fields,
		pair{"Subject", encodeText(l.subject)},
		pair{"Date", scalar(time.Now().Format(time.RFC1123Z))},
		pair{"Message-ID", scalar("<" + id + "@sentproof.invalid>")},
		pair{"MIME-Version", "1.0"},
		pair{"X-Sentproof-Composed", scalar(l.about.Name)},
		pair{"X-Sentproof-Trace-ID", encodeText(l.about.TraceID)},
	)
	fields = slices.DeleteFunc(fields, func(f pair) bool { return f.Value == "" || replaced[textproto.CanonicalMIMEHeaderKey(f.Name)] })
	return append(fields, custom...), nil
}

// encodeText makes any text safe in a header: line breaks are encoded along with all that is not ASCII.
func encodeText(text string) scalar { return scalar(mime.QEncoding.Encode("utf-8", text)) }

// entity is a MIME part that can write its own header fields and content.
type entity func(*bytes.Buffer)

func (l *letter) compose(header []pair) []byte {
	var bodies, inline, attached []entity
	for _, body := range l.bodies {
		bodies = append(bodies, body.writeText)
	}
	if len(bodies) == 0 {
		empty := part{mediaType: "text/plain"}
		if l.hosted() {
			empty.content = []byte(hostedPlaceholder)
		}
		bodies = append(bodies, empty.writeText)
	}
	for _, file := range l.attachments {
		if file.inline {
			inline = append(inline, file.writeFile)
		} else {
			attached = append(attached, file.writeFile)
		}
	}
	content := multipartOf("alternative", bodies[0], bodies[1:])
	content = multipartOf("mixed", multipartOf("related", content, inline), attached)

	var out bytes.Buffer
	writeFields(&out, header...)
	content(&out)
	return out.Bytes()
}

// multipartOf joins entities, unless there is only the first.
func multipartOf(subtype string, first entity, rest []entity) entity {
	if len(rest) == 0 {
		return first
	}
	return func(out *bytes.Buffer) {
		boundary := "=_" + rand.Text()
		writeFields(out, pair{"Content-Type", scalar("multipart/" + subtype + `; boundary="` + boundary + `"`)})
		for _, write := range append([]entity{first}, rest...) {
			out.WriteString("\r\n--" + boundary + "\r\n")
			write(out)
		}
		out.WriteString("\r\n--" + boundary + "--\r\n")
	}
}

func (p part) writeText(out *bytes.Buffer) {
	mediaType, parameters := p.parseType()
	parameters["charset"] = "utf-8"
	writeFields(out, pair{"Content-Type", scalar(mime.FormatMediaType(mediaType, parameters))}, pair{"Content-Transfer-Encoding", "quoted-printable"})
	out.WriteString("\r\n")
	encoder := quotedprintable.NewWriter(out)
	_, _ = encoder.Write(p.content)
	encoder.Close()
}

func (p part) writeFile(out *bytes.Buffer) {
	disposition, named := "attachment", map[string]string{}
	if p.inline {
		disposition = "inline"
	}
	if p.filename != "" {
		named["filename"] = p.filename
	}
	writeFields(out,
		pair{"Content-Type", scalar(mime.FormatMediaType(p.parseType()))},
		pair{"Content-Disposition", scalar(mime.FormatMediaType(disposition, named))},
		pair{"Content-Transfer-Encoding", "base64"},
	)
	if p.contentID != "" {
		writeFields(out, pair{"Content-ID", "<" + encodeText(strings.Trim(strings.TrimPrefix(p.contentID, "cid:"), "<>")) + ">"})
	}
	if p.location != "" {
		writeFields(out, pair{"Content-Location", encodeText(p.location)})
	}
	out.WriteString("\r\n")
	const bytesPerLine = 57 // 76 characters
	for line := range slices.Chunk(p.content, bytesPerLine) {
		out.Write(append(base64.StdEncoding.AppendEncode(out.AvailableBuffer(), line), "\r\n"...))
	}
}

// parseType returns the part's media type, or else the one that its file name suggests.
func (p part) parseType() (string, map[string]string) {
	mediaType, parameters, err := mime.ParseMediaType(cmp.Or(p.mediaType, mime.TypeByExtension(path.Ext(p.filename))))
	if err != nil || !strings.Contains(mediaType, "/") || strings.HasPrefix(mediaType, "multipart/") {
		return "application/octet-stream", map[string]string{}
	}
	return mediaType, parameters
}

// writeFields writes encoded header fields, folded only where they have a space.
func writeFields(out *bytes.Buffer, fields ...pair) {
	const foldAt = 78
	for _, field := range fields {
		out.WriteString(field.Name + ":")
		column, first := len(field.Name)+1, true
		for word := range strings.SplitSeq(string(field.Value), " ") {
			if !first && strings.TrimSpace(word) != "" && column+1+len(word) > foldAt {
				out.WriteString("\r\n")
				column = 0
			}
			out.WriteString(" " + word)
			column, first = column+1+len(word), false
		}
		out.WriteString("\r\n")
	}
}
