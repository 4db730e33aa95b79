package imapserve

import (
	"bytes"
	"cmp"
	"mime"
	"net/mail"
	"slices"
	"strings"
	"sync"

	"github.com/emersion/go-imap/v2"

	"github.com/sentproof/sentproof/internal/message/mimetree"
)

// message is stored bytes, parsed no further than a command needs. The library's
// helpers rewrite line ends and give nothing for a faulty header, so they are not used.
type message struct {
	raw    []byte
	header func() mimetree.Header
	tree   func() *mimetree.Part
}

func newMessage(raw []byte) *message {
	return &message{
		raw:    raw,
		header: sync.OnceValue(func() mimetree.Header { return slices.Collect(mimetree.Fields(raw)) }),
		tree:   sync.OnceValue(func() *mimetree.Part { return mimetree.Parse(raw, nil) }),
	}
}

// section returns bytes of the message as they were sent, or nothing for a part that it lacks.
func (m *message) section(s *imap.FetchItemBodySection) []byte {
	var head []byte
	data := m.raw
	if len(s.Part) > 0 {
		part := findPart(m.tree(), s.Part)
		if part == nil {
			return nil
		}
		head, data = part.Head, part.Body
	}
	switch s.Specifier {
	case imap.PartSpecifierMIME:
		data = head
	case imap.PartSpecifierText:
		data = data[headerEnd(data):]
	case imap.PartSpecifierHeader:
		data = data[:headerEnd(data)]
		if len(s.HeaderFields) > 0 {
			data = filterFields(data, s.HeaderFields, true)
		} else if len(s.HeaderFieldsNot) > 0 {
			data = filterFields(data, s.HeaderFieldsNot, false)
		}
	}
	if p := s.Partial; p != nil {
		data = data[min(p.Offset, int64(len(data))):]
		data = data[:min(p.Size, int64(len(data)))]
	}
	return data
}

func isBlank(line []byte) bool { return len(bytes.TrimRight(line, "\r\n")) == 0 }

// headerEnd returns the place after the first blank line, so that HEADER and TEXT always add up to the whole.
func headerEnd(raw []byte) int {
	end := 0
	for line := range bytes.Lines(raw) {
		if end += len(line); isBlank(line) {
			break
		}
	}
	return end
}

// filterFields keeps the named fields, or all the others, and ends with a blank line.
func filterFields(header []byte, names []string, keepNamed bool) []byte {
	named := map[string]bool{}
	for _, name := range names {
		named[strings.ToLower(name)] = true
	}
	var kept []byte
	keep := false
	for line := range bytes.Lines(header) {
		if isBlank(line) {
			return append(kept, line...)
		}
		if line[0] != ' ' && line[0] != '\t' {
			name, _, _ := bytes.Cut(line, []byte(":"))
			keep = named[string(bytes.ToLower(bytes.TrimSpace(name)))] == keepNamed
		}
		if keep {
			kept = append(kept, line...)
		}
	}
	return append(kept, "\r\n"...)
}

func hasParts(p *mimetree.Part) bool { return p.IsMultipart() && len(p.Children) > 0 }

// findPart follows IMAP's numbering, in which a message that has no parts is its own part 1.
func findPart(root *mimetree.Part, path []int) *mimetree.Part {
	part, isMessage := root, true
	for _, number := range path {
		if !isMessage && !part.IsMultipart() && len(part.Children) > 0 {
			part, isMessage = part.Children[0], true
		}
		switch {
		case hasParts(part) && number >= 1 && number <= len(part.Children):
			part = part.Children[number-1]
		case hasParts(part) || !isMessage || number != 1:
			return nil
		}
		isMessage = false
	}
	return part
}

func structure(p *mimetree.Part) imap.BodyStructure {
	value := func(name string) string { return p.Header.First(name).Raw() }
	var disposition *imap.BodyStructureDisposition
	if p.Disposition != "" {
		disposition = &imap.BodyStructureDisposition{Value: p.Disposition}
		if p.Filename != "" {
			disposition.Params = wireParams(map[string]string{"filename": p.Filename})
		}
	}
	language := strings.Fields(strings.ReplaceAll(value("Content-Language"), ",", " "))
	kind, subtype, _ := strings.Cut(p.Type, "/")
	if hasParts(p) {
		multi := &imap.BodyStructureMultiPart{Subtype: subtype, Extended: &imap.BodyStructureMultiPartExt{
			Params: wireParams(p.Params), Disposition: disposition, Language: language, Location: value("Content-Location"),
		}}
		for _, child := range p.Children {
			multi.Children = append(multi.Children, structure(child))
		}
		return multi
	}
	single := &imap.BodyStructureSinglePart{
		Type: kind, Subtype: subtype, Params: wireParams(p.Params), ID: value("Content-ID"), Description: value("Content-Description"),
		Encoding: value("Content-Transfer-Encoding"), Size: uint32(len(p.Body)),
		Extended: &imap.BodyStructureSinglePartExt{Disposition: disposition, Language: language, Location: value("Content-Location")},
	}
	lines := int64(bytes.Count(p.Body, []byte("\n")))
	switch {
	case kind == "text":
		single.Text = &imap.BodyStructureText{NumLines: lines}
	case len(p.Children) > 0:
		inner := p.Children[0]
		single.MessageRFC822 = &imap.BodyStructureMessageRFC822{Envelope: envelope(inner.Header), BodyStructure: structure(inner), NumLines: lines}
	case p.IsMultipart() || p.Type == "message/rfc822" || p.Type == "message/global":
		// IMAP cannot describe these without their insides, which are missing or too deep.
		single.Type, single.Subtype = "application", "octet-stream"
	}
	return single
}

// wireParams drops the pieces of RFC 2231 values, which are there whole, and encodes what is not ASCII.
func wireParams(params map[string]string) map[string]string {
	wire := map[string]string{}
	for name, value := range params {
		if !strings.Contains(name, "*") {
			wire[name] = mime.QEncoding.Encode("utf-8", value)
		}
	}
	return wire
}

func envelope(h mimetree.Header) *imap.Envelope {
	date, _ := mail.ParseDate(h.First("Date").Raw())
	ids := func(name string) []string {
		return strings.FieldsFunc(h.First(name).Raw(), func(r rune) bool { return r <= ' ' || r == '<' || r == '>' })
	}
	return &imap.Envelope{
		Date: date, Subject: h.First("Subject").Text(), InReplyTo: ids("In-Reply-To"), MessageID: cmp.Or(ids("Message-ID")...),
		From: addresses(h, "From"), Sender: addresses(h, "Sender"), ReplyTo: addresses(h, "Reply-To"),
		To: addresses(h, "To"), Cc: addresses(h, "Cc"), Bcc: addresses(h, "Bcc"),
	}
}

// addresses has every address, and the names too where the field is well-formed.
func addresses(h mimetree.Header, name string) []imap.Address {
	var list []imap.Address
	for _, field := range h.Named(name) {
		names := map[string]string{}
		parsed, _ := mail.ParseAddressList(field.Raw())
		for _, a := range parsed {
			names[a.Address] = a.Name
		}
		for _, address := range field.Addresses() {
			// An address without a host would be read as the start of a group.
			if at := strings.LastIndexByte(address, '@'); at > 0 && at < len(address)-1 {
				list = append(list, imap.Address{Name: names[address], Mailbox: address[:at], Host: address[at+1:]})
			}
		}
	}
	return list
}
