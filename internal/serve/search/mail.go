package search

import (
	"mime"
	"net/mail"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/message/mimetree"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// snippetLength is the most characters of a snippet.
const snippetLength = 200

// Mail is a stored message as Mailpit's searches and listings see it. It reads
// no more of the message than it is asked for, and is not safe for concurrent use.
type Mail struct {
	store.Mail
	traceHeaders []string

	fields  mimetree.Header
	leaves  []*mimetree.Part
	root    *mimetree.Part
	decoded map[*mimetree.Part]string
	text    string
	// attached is set once the attachments are counted.
	attached *struct{ files, inline int }
}

// Read says whether the message has been read.
func (m *Mail) Read() bool { return m.Flags.Has(store.Seen) }

// Traces returns the trace IDs that the message carries.
func (m *Mail) Traces() []string { return m.TraceIDs(m.traceHeaders...) }

// Fields returns the header as it was written.
func (m *Mail) Fields() mimetree.Header {
	if m.fields == nil {
		m.fields = slices.AppendSeq(make(mimetree.Header, 0, 16), mimetree.Fields(m.Raw))
	}
	return m.fields
}

// Addresses returns the addresses of a header field, with their names. Those of
// Bcc include the envelope's recipients whom no header names.
func (m *Mail) Addresses(field string) []mail.Address {
	list := []mail.Address{}
	for _, f := range m.Fields().Named(field) {
		list = append(list, withNames(f)...)
	}
	if !strings.EqualFold(field, "Bcc") {
		return list
	}
	named := map[string]bool{}
	for _, f := range m.Fields() {
		if f.Is("To") || f.Is("Cc") || f.Is("Bcc") {
			for _, address := range f.Addresses() {
				named[strings.ToLower(address)] = true
			}
		}
	}
	for _, address := range m.Envelope.To {
		if lower := strings.ToLower(address); !named[lower] {
			named[lower] = true
			list = append(list, mail.Address{Address: address})
		}
	}
	return list
}

// withNames has names only for a well-formed field, but never loses an address of a faulty one.
func withNames(f mimetree.Field) []mail.Address {
	parser := mail.AddressParser{WordDecoder: &mime.WordDecoder{CharsetReader: charset.NewReaderLabel}}
	named, _ := parser.ParseList(f.Raw())
	addresses := f.Addresses()
	list := make([]mail.Address, len(addresses))
	for i, address := range addresses {
		list[i].Address = address
		if len(named) == len(addresses) {
			list[i].Name = named[i].Name
		}
	}
	return list
}

// addressesIn returns the addresses that a filter looks at. To and from have the envelope's too.
func (m *Mail) addressesIn(filter string) []mail.Address {
	bare := func(addresses ...string) (list []mail.Address) {
		for _, address := range addresses {
			list = append(list, mail.Address{Address: address})
		}
		return list
	}
	switch filter {
	case "rcpt":
		return bare(m.Recipients()...)
	case "to":
		named := m.Addresses("To")
		if len(named) == 1 && len(m.Envelope.To) == 1 && named[0].Address == m.Envelope.To[0] {
			return named // most mail
		}
		return append(named, bare(m.Envelope.To...)...)
	case "from":
		return append(m.Addresses("From"), bare(m.Envelope.From)...)
	case "addressed":
		return slices.Concat(m.addressesIn("from"), m.Addresses("To"), m.Addresses("Cc"), m.Addresses("Bcc"), m.Addresses("Reply-To"))
	default:
		return m.Addresses(filter)
	}
}

func (m *Mail) tree() *mimetree.Part {
	if m.root == nil {
		m.root = mimetree.Parse(m.Raw, nil)
	}
	return m.root
}

// parts returns the parts that have content, without those inside attached messages.
func (m *Mail) parts() []*mimetree.Part {
	var walk func(*mimetree.Part)
	walk = func(p *mimetree.Part) {
		if !p.IsMultipart() {
			m.leaves = append(m.leaves, p)
			return
		}
		for _, child := range p.Children {
			walk(child)
		}
	}
	if m.leaves == nil {
		walk(m.tree())
	}
	return m.leaves
}

func isText(p *mimetree.Part) bool {
	return (p.Type == "text/plain" || p.Type == "text/html") && p.Disposition != "attachment"
}

// CountAttachments counts the inline parts, or else the files.
func (m *Mail) CountAttachments(inline bool) int {
	if !slices.ContainsFunc(m.parts(), func(p *mimetree.Part) bool { return !isText(p) || p.Filename != "" }) {
		return 0 // most mail, and no reason to decode it
	}
	if m.attached == nil {
		all := m.Decode().Attachments
		files := len(slices.DeleteFunc(slices.Clone(all), func(a inbox.Attachment) bool { return a.Inline }))
		m.attached = &struct{ files, inline int }{files, len(all) - files}
	}
	if inline {
		return m.attached.inline
	}
	return m.attached.files
}

// Snippet returns the beginning of the first text that the message has, on one line.
func (m *Mail) Snippet() string {
	for _, p := range m.parts() {
		if !isText(p) {
			continue
		}
		text := m.textOf(p)
		if p.Type == "text/html" {
			text = htmltext.Visible(htmltext.Parse(text))
		}
		text = wording.Shorten(strings.TrimSpace(text), 10*snippetLength)
		if text != "" {
			return wording.Shorten(strings.Join(strings.Fields(text), " "), snippetLength)
		}
	}
	return ""
}
