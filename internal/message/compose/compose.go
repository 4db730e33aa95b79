// Package compose writes all the MIME that sentproof makes, through go-message.
// No text that it is given can add a header field or end a part.
package compose

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io"
	"maps"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-message/textproto"
)

// Message is a mail to be written. What is empty is left out.
type Message struct {
	From, To, Cc, ReplyTo []*mail.Address
	Subject               string
	Date                  time.Time
	// MessageID, InReplyTo and References are given with or without angle brackets.
	MessageID, InReplyTo string
	References           []string
	// Fields are further header fields. One takes the place of a composed field
	// of the same name. Bcc and those that describe the MIME structure are dropped.
	Fields []Field
	// Bodies are the alternative forms of the content, in UTF-8, plainest first.
	Bodies      []Part
	Attachments []Part
	Report      *Report
}

// Part is a body or an attachment.
type Part struct {
	// MediaType defaults to the one that Filename suggests.
	MediaType, Filename, ContentID string
	Inline                         bool
	Content                        []byte
	// Location is the URL that the content stands for.
	Location string
	// Exact keeps a body's line ends, which otherwise become CRLF.
	Exact bool
}

// Report makes a message a multipart/report (RFC 6522), whose first part is the message's content.
type Report struct {
	// Type is the report-type, such as "delivery-status".
	Type string
	// Parts are written as they are, since message/* types must not be encoded.
	Parts []Part
}

// Text returns a plain body.
func Text(text string) Part { return Part{MediaType: "text/plain", Content: []byte(text)} }

// HTML returns an HTML body.
func HTML(html string) Part { return Part{MediaType: "text/html", Content: []byte(html)} }

// Bytes returns the message. It fails only for a field whose name is not valid.
func (m Message) Bytes() ([]byte, error) {
	fields, err := m.fields()
	if err != nil {
		return nil, err
	}
	root := m.content()
	var out bytes.Buffer
	err = errors.Join(textproto.WriteHeader(&out, header(append(fields, root.fields...))), root.write(&out))
	return out.Bytes(), err
}

// entity is a MIME part, with its header fields encoded. It uses go-message's
// textproto layer, as the layer above refuses an attachment in any charset but UTF-8.
type entity struct {
	fields []Field
	write  func(io.Writer) error
}

func (m Message) content() entity {
	var bodies, inline, attached []entity
	for _, body := range m.Bodies {
		bodies = append(bodies, body.asBody())
	}
	if len(bodies) == 0 {
		bodies = append(bodies, Text("").asBody())
	}
	for _, file := range m.Attachments {
		if file.Inline {
			inline = append(inline, file.asAttachment())
		} else {
			attached = append(attached, file.asAttachment())
		}
	}
	content := multipart("multipart/alternative", bodies[0], bodies[1:])
	content = multipart("multipart/related", content, inline)
	content = multipart("multipart/mixed", content, attached)
	if m.Report == nil {
		return content
	}
	var parts []entity
	for _, part := range m.Report.Parts {
		parts = append(parts, part.verbatim())
	}
	return multipartOf("multipart/report", map[string]string{"report-type": m.Report.Type}, append([]entity{content}, parts...))
}

// multipart joins entities, unless there is only the first.
func multipart(mediaType string, first entity, rest []entity) entity {
	if len(rest) == 0 {
		return first
	}
	return multipartOf(mediaType, nil, append([]entity{first}, rest...))
}

func multipartOf(mediaType string, parameters map[string]string, children []entity) entity {
	boundary := "=_" + rand.Text()
	all := map[string]string{}
	maps.Copy(all, parameters)
	all["boundary"] = boundary
	bare := mime.FormatMediaType("multipart/mixed", map[string]string{"boundary": boundary}) // for a type that cannot be written
	return entity{[]Field{{"Content-Type", cmp.Or(mime.FormatMediaType(mediaType, all), bare)}}, func(w io.Writer) error {
		parts := textproto.NewMultipartWriter(w)
		if err := parts.SetBoundary(boundary); err != nil {
			return err
		}
		for _, child := range children {
			into, err := parts.CreatePart(header(child.fields))
			if err != nil {
				return err
			}
			if err := child.write(into); err != nil {
				return err
			}
		}
		return parts.Close()
	}}
}

func (p Part) asBody() entity {
	mediaType, parameters := p.parseType()
	parameters["charset"] = "utf-8"
	fields := []Field{
		{"Content-Type", mime.FormatMediaType(mediaType, parameters)},
		{"Content-Transfer-Encoding", "quoted-printable"},
	}
	return entity{fields, func(w io.Writer) error {
		encoder := quotedprintable.NewWriter(w)
		encoder.Binary = p.Exact
		_, err := encoder.Write(p.Content)
		return errors.Join(err, encoder.Close())
	}}
}

func (p Part) asAttachment() entity {
	disposition, named := "attachment", map[string]string{}
	if p.Inline {
		disposition = "inline"
	}
	if p.Filename != "" {
		named["filename"] = p.Filename
	}
	fields := slices.DeleteFunc([]Field{
		{"Content-Type", mime.FormatMediaType(p.parseType())},
		{"Content-Disposition", mime.FormatMediaType(disposition, named)},
		{"Content-Transfer-Encoding", "base64"},
		{"Content-ID", identifiers(strings.TrimPrefix(p.ContentID, "cid:"))},
		{"Content-Location", encodeText(p.Location)},
	}, func(f Field) bool { return f.Value == "" })
	return entity{fields, func(w io.Writer) error {
		const bytesPerLine = 57 // 76 characters
		var line []byte
		for chunk := range slices.Chunk(p.Content, bytesPerLine) {
			line = append(base64.StdEncoding.AppendEncode(line[:0], chunk), "\r\n"...)
			if _, err := w.Write(line); err != nil {
				return err
			}
		}
		return nil
	}}
}

func (p Part) verbatim() entity {
	fields := []Field{{"Content-Type", mime.FormatMediaType(p.parseType())}}
	if slices.ContainsFunc(p.Content, func(b byte) bool { return b > 0x7f }) {
		fields = append(fields, Field{"Content-Transfer-Encoding", "8bit"})
	}
	return entity{fields, func(w io.Writer) error {
		_, err := w.Write(p.Content)
		return err
	}}
}

// parseType returns the part's media type, or else the one that its file name suggests.
func (p Part) parseType() (string, map[string]string) {
	mediaType, parameters, err := mime.ParseMediaType(cmp.Or(p.MediaType, mime.TypeByExtension(path.Ext(p.Filename))))
	if err != nil || !strings.Contains(mediaType, "/") || strings.HasPrefix(mediaType, "multipart/") {
		return "application/octet-stream", map[string]string{}
	}
	return mediaType, parameters
}
