package search

import (
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/message/mimetree"
	"github.com/sentproof/sentproof/internal/serve/store"
)

// Each text below is folded, and is what both a search and the index read.

func (m *Mail) indexed() store.Text {
	t := store.Text{Cursor: m.Cursor}
	t.Fields[store.Subject] = m.subjectText()
	t.Fields[store.Sender] = m.addressText("from")
	t.Fields[store.Recipients] = m.addressText("to")
	t.Fields[store.Facts] = m.factText()
	t.Fields[store.Words] = m.headText() + "\n" + m.bodyText()
	t.Fields[store.Source] = m.HeaderText() + "\n" + m.SourceText()
	return t
}

func (m *Mail) subjectText() string {
	var subjects []string
	for _, f := range m.Fields().Named("Subject") {
		subjects = append(subjects, f.Text())
	}
	return foldEach(subjects)
}

// addressText has a line for each name and each address. An address's begins with a tab, which no folded text has.
func (m *Mail) addressText(field string) string {
	var text strings.Builder
	for _, a := range m.addressesIn(field) {
		text.WriteString(htmltext.Fold(a.Name) + "\n" + wholeAddress(htmltext.Fold(a.Address)))
	}
	return text.String()
}

func wholeAddress(folded string) string { return "\t" + folded + "\n" }

func fact(name string) string { return "[" + name + "]" }

func (m *Mail) factText() (text string) {
	if m.CountAttachments(false) > 0 {
		text += fact("attachment")
	}
	if m.CountAttachments(true) > 0 {
		text += fact("inline")
	}
	return text
}

// headText is the subject, the addresses and the trace IDs.
func (m *Mail) headText() string {
	texts := slices.Concat([]string{m.Envelope.From}, m.Envelope.To, m.Traces())
	for _, f := range m.Fields() {
		if slices.ContainsFunc([]string{"Subject", "From", "To", "Cc", "Bcc", "Reply-To"}, f.Is) {
			texts = append(texts, f.Text())
		}
	}
	return foldEach(texts)
}

// bodyText is the bodies, the links and the attachments' names.
func (m *Mail) bodyText() string {
	if m.text != "" {
		return m.text
	}
	var texts []string
	for _, p := range m.parts() {
		texts = append(texts, p.Filename)
		switch {
		case isText(p) && p.Type == "text/plain":
			texts = append(texts, m.textOf(p))
		case isText(p):
			root := htmltext.Parse(m.textOf(p))
			texts = append(texts, htmltext.Visible(root))
			for n := range root.Descendants() {
				if n.Data == "a" {
					texts = append(texts, htmltext.Value(n, "href"))
				}
			}
		}
	}
	m.text = foldEach(texts)
	return m.text
}

// HeaderText is every field of the header, decoded.
func (m *Mail) HeaderText() string { return foldEach(headerLines(m.Fields())) }

func headerLines(h mimetree.Header) []string {
	lines := make([]string, len(h))
	for i, f := range h {
		lines[i] = f.Name() + ": " + f.Text()
	}
	return lines
}

// SourceText is every text part as it was written, markup and attached messages included.
func (m *Mail) SourceText() string {
	var texts []string
	var walk func(*mimetree.Part)
	walk = func(p *mimetree.Part) {
		if len(p.Children) == 0 && (strings.HasPrefix(p.Type, "text/") || strings.HasPrefix(p.Type, "message/")) {
			texts = append(texts, m.textOf(p))
		}
		texts = append(texts, p.Filename)
		for _, child := range p.Children {
			if !p.IsMultipart() {
				texts = append(texts, headerLines(child.Header)...)
			}
			walk(child)
		}
	}
	walk(m.tree())
	return foldEach(texts)
}

// textOf decodes a part once.
func (m *Mail) textOf(p *mimetree.Part) string {
	if _, ok := m.decoded[p]; !ok {
		if m.decoded == nil {
			m.decoded = map[*mimetree.Part]string{}
		}
		m.decoded[p] = p.Text(nil)
	}
	return m.decoded[p]
}

// foldEach joins with newlines, which no folded phrase has, so that none matches across two texts.
func foldEach(texts []string) string {
	for i := range texts {
		texts[i] = htmltext.Fold(texts[i])
	}
	return strings.Join(texts, "\n")
}
