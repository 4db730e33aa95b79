package mimetree

import (
	"bytes"
	"iter"
	"strings"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// MaxHeaderBytes bounds the header of a message or a part.
const MaxHeaderBytes = 1 << 20

const byteOrderMark = "\xef\xbb\xbf"

// Field is a header field as it was written.
type Field struct{ name, folded []byte }

// Name returns the field's name.
func (f Field) Name() string { return strings.ToValidUTF8(string(f.name), "\uFFFD") }

// Is says whether the field has this name, whatever the case.
func (f Field) Is(name string) bool {
	return len(f.name) == len(name) && strings.EqualFold(string(f.name), name)
}

// Raw returns the value unfolded, with its encoded words still encoded.
func (f Field) Raw() string {
	value := string(bytes.Trim(f.folded, " \t\r\n"))
	if strings.Contains(value, "\n") {
		value = strings.ReplaceAll(strings.ReplaceAll(value, "\r\n", ""), "\n", "")
	}
	return toUTF8(value)
}

// Text returns the value as a reader sees it.
func (f Field) Text() string { return strings.TrimSpace(decodeWords(f.Raw(), reporter{})) }

// Header is the fields of a message or a part, in order.
type Header []Field

// Named returns the fields that have this name.
func (h Header) Named(name string) []Field {
	var named []Field
	for _, f := range h {
		if f.Is(name) {
			named = append(named, f)
		}
	}
	return named
}

// First returns the first field with this name, or an empty one.
func (h Header) First(name string) Field {
	for _, f := range h {
		if f.Is(name) {
			return f
		}
	}
	return Field{}
}

// Fields yields the header fields of a message without copying them.
func Fields(raw []byte) iter.Seq[Field] {
	return func(yield func(Field) bool) { scanHeader(Clean(raw), reporter{}, yield) }
}

// Clean undoes what saving does to a message: a byte order mark, an mbox
// first line, and line ends of CR alone or CR CR LF.
func Clean(raw []byte) []byte {
	raw = bytes.TrimPrefix(raw, []byte(byteOrderMark))
	first, _ := cutLine(raw)
	switch {
	case bytes.HasPrefix(raw[len(first):], []byte("\r\r\n")):
		raw = bytes.ReplaceAll(raw, []byte("\r\r\n"), []byte("\r\n"))
	case bytes.IndexByte(first, '\r') >= 0:
		raw = bytes.ReplaceAll(bytes.ReplaceAll(raw, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	if first, rest := cutLine(raw); IsMboxLine(bytes.TrimPrefix(first, []byte(">"))) {
		if next, _ := cutLine(rest); nameEnd(next) > 0 {
			return rest
		}
	}
	return raw
}

// IsMboxLine says whether a line looks like the start of a message in an mbox.
func IsMboxLine(line []byte) bool {
	return bytes.HasPrefix(line, []byte("From ")) && nameEnd(line) < 0
}

// StartsWithField says whether text begins with a header field.
func StartsWithField(text []byte) bool {
	line, _ := cutLine(text)
	return nameEnd(line) > 0
}

// cutLine returns the first line without its end, and what follows it.
func cutLine(text []byte) (line, rest []byte) {
	line, rest, _ = bytes.Cut(text, []byte("\n"))
	return bytes.TrimRight(line, "\r"), rest
}

// nameEnd returns the place of the colon after a field's name, or -1 if the line starts no field.
func nameEnd(line []byte) int {
	spaced := false
	for i, c := range line {
		switch {
		case c == ':' && i > 0 && !bytes.HasPrefix(line[i:], []byte("://")):
			return i
		case (c == ' ' || c == '\t') && i > 0:
			spaced = true
		case spaced || c <= ' ' || c > '~' || c == ':' || c == '<':
			return -1
		}
	}
	return -1
}

// scanHeader yields the fields and returns the body.
func scanHeader(entity []byte, report reporter, yield func(Field) bool) (body []byte) {
	if trimmed := bytes.TrimLeft(entity, " \t"); len(trimmed) < len(entity) && isFamiliar(trimmed) {
		report.add(finding.HeaderMalformed, "the first header line is indented; it was read as if it were not")
		entity = trimmed
	}
	var open Field
	valueAt, resumeAt := 0, 0
	for at := 0; at < len(entity); {
		line, rest := cutLine(entity[at:])
		next := len(entity) - len(rest)
		if len(line) == 0 {
			body = rest
			break
		}
		colon := nameEnd(line)
		folded := open.name != nil && (line[0] == ' ' || line[0] == '\t')
		if colon < 0 && !folded {
			if at >= resumeAt {
				resumeAt = next + nextFamiliar(rest)
			}
			if resumeAt < next {
				if open.name != nil {
					report.add(finding.HeaderMalformed, "no blank line ends the header; the body was taken to start at %q", excerpt(line))
				}
				body = entity[at:]
				break
			}
			report.add(finding.HeaderMalformed, "the line %q is no header field; the fields after it were still read", excerpt(line))
			colon = bytes.Index(line, []byte(": "))
		}
		if next > MaxHeaderBytes {
			report.add(finding.LimitExceeded, "the header is over %d bytes; the rest of it and its body were not read", MaxHeaderBytes)
			break
		}
		if colon > 0 {
			if open.name != nil && !yield(open) {
				return nil
			}
			open.name, valueAt = bytes.TrimRight(line[:colon], " \t"), at+colon+1
		}
		open.folded, at = entity[valueAt:next], next
	}
	if open.name != nil {
		yield(open)
	}
	return body
}

// nextFamiliar returns where a well-known field starts before the next blank
// line, or -1. That tells a stray line in a header from the start of a body.
func nextFamiliar(text []byte) int {
	for rest := text; len(text)-len(rest) < MaxHeaderBytes; {
		line, after := cutLine(rest)
		if len(line) == 0 || bytes.HasPrefix(line, []byte("--")) {
			break
		}
		if isFamiliar(line) {
			return len(text) - len(rest)
		}
		rest = after
	}
	return -1
}

func isFamiliar(text []byte) bool {
	colon := nameEnd(text)
	if colon < 0 {
		return false
	}
	name, _, _ := strings.Cut(strings.ToLower(string(bytes.TrimSpace(text[:colon]))), "-")
	switch name {
	case "from", "to", "cc", "bcc", "subject", "date", "sender", "received", "references", "traceparent",
		"content", "mime", "message", "reply", "return", "delivered", "list", "dkim", "x":
		return true
	}
	return false
}

func excerpt(text []byte) string { return wording.Shorten(string(text[:min(len(text), 400)]), 60) }
