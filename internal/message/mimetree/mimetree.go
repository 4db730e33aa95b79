// Package mimetree reads the header and the parts of a message as mail clients
// do: it repairs what is faulty, goes on, and reports each repair.
package mimetree

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/sentproof/sentproof/internal/message/finding"
)

// Limits on the tree of parts.
const (
	MaxDepth = 50
	MaxParts = 2000
)

// Part is a message, or a part of one.
type Part struct {
	// Path is the part's place in the tree, such as "1.2". The message itself is "1".
	Path   string
	Header Header
	// Type is the media type and Disposition the disposition, in lower case and without parameters.
	Type, Disposition string
	Filename          string
	// Quoted is the content as it was sent, if that was as quoted-printable.
	Quoted []byte
	// Children are a multipart's parts, or the message that a message/rfc822 part holds.
	Children []*Part

	// Params are those of the Content-Type, by their names in lower case.
	Params map[string]string
	// Head and Body are the part's bytes as they were sent.
	Head, Body []byte

	decoded func() []byte
}

// Data returns the content without its transfer encoding. A multipart has none.
func (p *Part) Data() []byte {
	if p.decoded == nil {
		return nil
	}
	return p.decoded()
}

// IsMultipart says whether the part only holds other parts.
func (p *Part) IsMultipart() bool { return strings.HasPrefix(p.Type, "multipart/") }

// ContentID returns the Content-ID without its angle brackets.
func (p *Part) ContentID() string { return strings.Trim(p.Header.First("Content-ID").Raw(), "<>") }

// Text returns the content as valid UTF-8 with LF line ends, and with flowed lines joined.
func (p *Part) Text(found *finding.List) string {
	label := p.Params["charset"]
	if label == "" && p.Type == "text/html" && !utf8.Valid(p.Data()) {
		_, label, _ = charset.DetermineEncoding(p.Data(), p.Type)
	}
	text := strings.TrimPrefix(decodeCharset(p.Data(), label, reporter{found, "part " + p.Path}), byteOrderMark)
	text = withLF(text)
	if p.Type == "text/plain" && strings.EqualFold(p.Params["format"], "flowed") {
		return unflow(text, strings.EqualFold(p.Params["delsp"], "yes"))
	}
	return text
}

func withLF(text string) string {
	var out strings.Builder
	for {
		i := strings.IndexByte(text, '\r')
		if i < 0 && out.Len() == 0 {
			return text
		}
		out.Grow(len(text))
		if i < 0 {
			out.WriteString(text)
			return out.String()
		}
		out.WriteString(text[:i])
		out.WriteByte('\n')
		text = strings.TrimPrefix(text[i+1:], "\n")
	}
}

// reporter records findings about one place.
type reporter struct {
	found *finding.List
	place string
}

func (r reporter) add(rule finding.Rule, format string, args ...any) {
	r.found.Add(rule, r.place, format, args...)
}

type parser struct {
	parts int
	// found gets the limits that are passed, even where repairs go unreported.
	found *finding.List
}

// Parse reads a message. It never fails.
func Parse(raw []byte, found *finding.List) *Part {
	p := parser{found: found}
	root := p.parse(Clean(raw), "1", "text/plain", 0, found)
	for _, f := range root.Header {
		if bytes.Contains(f.folded, []byte("=?")) || !utf8.Valid(f.folded) {
			report := reporter{found, "header " + f.Name()}
			decodeWords(decodeCharset(f.folded, "", report), report)
		}
	}
	return root
}

func (p *parser) parse(entity []byte, path, defaultType string, depth int, repairs *finding.List) *Part {
	p.parts++
	part := &Part{Path: path}
	report := reporter{repairs, "part " + path}
	body := scanHeader(entity, report, func(f Field) bool { part.Header = append(part.Header, f); return true })
	part.Head, part.Body = entity[:len(entity)-len(body)], body
	part.describe(defaultType, report)

	encoding := strings.ToLower(strings.Trim(part.Header.First("Content-Transfer-Encoding").Raw(), `"`))
	encoding = encoding[:indexAnyOrEnd(encoding, " ;(")]
	isMessage := part.Type == "message/rfc822" || part.Type == "message/global"
	if depth == MaxDepth && (isMessage || part.IsMultipart()) {
		p.found.Add(finding.LimitExceeded, "message", "parts are nested more than %d deep; the deeper ones were not read", MaxDepth)
		return part
	}
	if part.IsMultipart() {
		if p.parseChildren(part, body, depth, report) {
			return part
		}
		part.Type = "text/plain"
	}
	// A listing reads few of the parts, so they are decoded now only if their repairs are wanted.
	part.decoded = sync.OnceValue(func() []byte { return decodeTransfer(body, encoding, report) })
	if repairs != nil {
		part.decoded()
	}
	if encoding == quotedPrintable {
		part.Quoted = body
	}
	if isMessage && p.hasRoom() {
		// The faults of an attached message are not its carrier's.
		part.Children = []*Part{p.parse(Clean(part.Data()), path+".1", "text/plain", depth+1, nil)}
	}
	return part
}

func (p *parser) hasRoom() bool {
	if p.parts >= MaxParts {
		p.found.Add(finding.LimitExceeded, "message", "there are more than %d parts; the later ones were not read", MaxParts)
	}
	return p.parts < MaxParts
}

func (p *Part) describe(defaultType string, report reporter) {
	var disposition map[string]string
	p.Type, p.Params = parseParams(p.Header.First("Content-Type"), report)
	p.Disposition, disposition = parseParams(p.Header.First("Content-Disposition"), report)
	p.Filename = strings.TrimSpace(decodeWords(cmp.Or(disposition["filename"], p.Params["name"]), report))
	if !strings.Contains(p.Type, "/") {
		if p.Type != "" {
			report.add(finding.MIMEMalformed, "%q is no media type; the part was read as %s", excerpt([]byte(p.Type)), defaultType)
		}
		p.Type = defaultType
	}
}

// parseChildren returns false if the body has no parts.
func (p *parser) parseChildren(part *Part, body []byte, depth int, report reporter) bool {
	delimiter := []byte("--" + strings.TrimRight(part.Params["boundary"], " "))
	_, rest, last, found := cutDelimiter(body, delimiter)
	if !found || len(delimiter) == 2 {
		report.add(finding.BoundaryMissing, "the boundary %q never appears in this %s; it was read as plain text", excerpt(delimiter[2:]), part.Type)
		return false
	}
	defaultType := "text/plain"
	if part.Type == "multipart/digest" {
		defaultType = "message/rfc822"
	}
	for !last && found && p.hasRoom() {
		var entity []byte
		if entity, rest, last, found = cutDelimiter(rest, delimiter); !found {
			report.add(finding.MIMEMalformed, "the closing boundary is missing, so the message may be cut short")
		}
		if len(bytes.TrimSpace(entity)) > 0 {
			path := part.Path + "." + strconv.Itoa(len(part.Children)+1)
			part.Children = append(part.Children, p.parse(entity, path, defaultType, depth+1, report.found))
		}
	}
	return true
}

// cutDelimiter cuts around the next line that is the delimiter, whatever the line ends are.
func cutDelimiter(text, delimiter []byte) (before, after []byte, last, found bool) {
	for rest := text; len(rest) > 0; {
		at := bytes.Index(rest, delimiter)
		if at < 0 {
			break
		}
		rest = rest[bytes.LastIndexByte(rest[:at], '\n')+1:]
		line, next := cutLine(rest)
		if tail, ok := bytes.CutPrefix(line, delimiter); ok {
			if tail = bytes.TrimRight(tail, " \t"); len(tail) == 0 || string(tail) == "--" {
				before = bytes.TrimSuffix(text[:len(text)-len(rest)], []byte("\n"))
				return bytes.TrimSuffix(before, []byte("\r")), next, len(tail) > 0, true
			}
		}
		rest = next
	}
	return text, nil, false, false
}
