package view

import (
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/mask"
)

// Mail is a message as a page shows it.
type Mail struct {
	inbox.Content
	ID         string
	Envelope   inbox.Envelope
	Recipients []string
	Header     inbox.Header
	Size       int
	// Href leads to the whole message: its file, or its page in the inbox.
	Href string
	// Copy says that the message is one of a group of duplicates.
	Copy bool
	// Frame is the document for a sandboxed frame. It is empty if the HTML is not to be shown.
	Frame string
	// Live says that the page may link to the mail's URLs.
	Live bool
}

// NewMail decodes a message for a page.
func NewMail(m inbox.Message) Mail {
	return Mail{Content: m.Decode(), ID: m.ID, Envelope: m.Envelope, Recipients: m.Recipients(), Header: m.Header(), Size: len(m.Raw)}
}

// hide masks the secrets in all that the templates show of a mail, but for its frame.
func (m *Mail) hide(masker *mask.Masker) {
	m.Links = mask.Value(masker, m.Links) // first, so that their tokens are known in the rest
	m.Findings = mask.Value(masker, m.Findings)
	m.Subject, m.Text, m.Visible = masker.Text(m.Subject), masker.Text(m.Text), masker.Text(m.Visible)
	header := make(inbox.Header, len(m.Header))
	for i, field := range m.Header {
		header[i] = inbox.Field{Name: field.Name, Value: masker.Field(field.Name, field.Value)}
	}
	m.Header = header
	if m.CTA != nil {
		m.CTA = mask.Value(masker, m.CTA)
	}
}
