package provider

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/mail"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/compose"
)

// letter is one mail in the terms that all providers share.
type letter struct {
	from                 contact
	to, cc, bcc, replyTo []contact
	subject              string
	headers              []pair
	// bodies are the alternative forms of the content, plainest first.
	bodies      []compose.Part
	attachments []compose.Part
	// raw, if set, is the whole message, and the fields above add only to its envelope.
	raw []byte
	// about is completed and stored with the message.
	about inbox.Provider
	// refusal is a fault that the provider's own rules found.
	refusal *Refusal
}

// addBody adds a form of the content, unless it is empty.
func (l *letter) addBody(mediaType, content string) {
	if content != "" {
		l.bodies = append(l.bodies, compose.Part{MediaType: mediaType, Content: []byte(content)})
	}
}

// require refuses the letter if a field that the provider needs is absent.
func (l *letter) require(field string, present bool) {
	if !present {
		l.refusal = cmp.Or(l.refusal, missing(field))
	}
}

func (l *letter) hosted() bool { return l.about.Template != "" }

// addressed holds a letter's parsed addresses by header name.
type addressed map[string][]*mail.Address

// add turns a letter into one of the call's mails.
func (c *Call) add(l letter) {
	l.about.Name, l.about.Composed = c.api.Name, l.raw == nil
	m := Mail{Message: inbox.Message{ID: c.options.NewID(), Via: inbox.ViaAPI, Provider: &l.about}}
	l.about.MessageID = cmp.Or(l.about.MessageID, m.ID)
	if !l.hosted() {
		l.about.TemplateData = nil
	}
	addresses, refusal := l.address(&m.Envelope)
	m.to = compose.Addresses(addresses["To"])
	if n := len(m.Envelope.To); n > c.api.maxRecipients {
		refusal = invalid("to", "The message has %d recipients: the limit is %d.", n, c.api.maxRecipients)
		m.Envelope.To = slices.Clone(m.Envelope.To[:c.api.maxRecipients])
	}
	if m.Refusal = cmp.Or(refusal, l.refusal); m.Refusal == nil && c.room >= 0 {
		m.Raw, m.Refusal = c.write(l, m.ID, addresses)
	}
	c.Mails = append(c.Mails, m)
}

// address fills in the envelope as far as it can be read.
func (l *letter) address(envelope *inbox.Envelope) (addressed, *Refusal) {
	if l.raw != nil {
		l.addressFromRaw()
	}
	var refusal *Refusal
	all := addressed{}
	parse := func(header string, given ...contact) {
		var bad *Refusal
		all[header], bad = parseContacts(strings.ToLower(header), given...)
		refusal = cmp.Or(refusal, bad)
	}
	parse("From", l.from)
	parse("To", l.to...)
	parse("Cc", l.cc...)
	parse("Bcc", l.bcc...)
	parse("Reply-To", l.replyTo...)
	for _, recipient := range slices.Concat(all["To"], all["Cc"], all["Bcc"]) {
		envelope.To = append(envelope.To, recipient.Address)
	}
	if len(all["From"]) > 0 {
		envelope.From = all["From"][0].Address
	} else if !l.hosted() { // a template may have its own sender
		refusal = cmp.Or(refusal, missing("from"))
	}
	if len(envelope.To) == 0 {
		refusal = cmp.Or(refusal, missing("to"))
	}
	return all, refusal
}

// addressFromRaw takes from a raw message's header what the request left out.
func (l *letter) addressFromRaw() {
	message, err := mail.ReadMessage(bytes.NewReader(l.raw))
	if err != nil {
		return
	}
	header := message.Header
	l.from.Email = cmp.Or(l.from.Email, header.Get("From"))
	if len(l.to)+len(l.cc)+len(l.bcc) == 0 {
		l.to, l.cc, l.bcc = contacts(header["To"]...), contacts(header["Cc"]...), contacts(header["Bcc"]...)
	}
}

// write returns the letter's MIME, within the limits of size.
func (c *Call) write(l letter, id string, addresses addressed) ([]byte, *Refusal) {
	raw := l.raw
	if raw == nil {
		var err error
		if raw, err = l.message(id, addresses, c.options.Now).Bytes(); err != nil {
			return nil, invalid("headers", "%v.", err)
		}
	}
	c.room -= len(raw) + len(l.about.TemplateData)
	if len(raw) > c.options.MessageBytes {
		return nil, c.messageTooLarge()
	}
	return bytes.Clone(raw), nil
}

func (c *Call) messageTooLarge() *Refusal { return tooLarge("The message is", c.options.MessageBytes) }

func tooLarge(what string, limit int) *Refusal {
	return &Refusal{Status: http.StatusRequestEntityTooLarge, Text: fmt.Sprintf("%s too large: the limit is %d bytes.", what, limit)}
}

// stopped says that the call will be refused, so that adding more would only cost time.
func (c *Call) stopped() bool {
	return c.room < 0 || !c.Partial && len(c.Mails) > 0 && c.Mails[len(c.Mails)-1].Refusal != nil
}

// personalize replaces each key by its value in a letter's subject, headers, bodies and trace ID.
func (c *Call) personalize(l *letter, values []pair) {
	if len(values) == 0 {
		return
	}
	var oldNew []string
	for _, value := range slices.Backward(values) { // of two sorted keys, the longer comes first
		if value.Name != "" {
			oldNew = append(oldNew, value.Name, string(value.Value))
		}
	}
	replacer := strings.NewReplacer(oldNew...)
	room := c.options.MessageBytes
	replace := func(text string) string {
		out := cappedBuffer{room: room}
		if _, err := replacer.WriteString(&out, text); err != nil {
			l.refusal, room = c.messageTooLarge(), 0
			return ""
		}
		room = out.room
		c.room -= max(0, len(text)-len(out.text)) // what was read costs time, even if little is left of it
		return string(out.text)
	}
	l.subject, l.about.TraceID = replace(l.subject), replace(l.about.TraceID)
	l.headers, l.bodies = slices.Clone(l.headers), slices.Clone(l.bodies)
	for i, header := range l.headers {
		l.headers[i].Value = scalar(replace(string(header.Value)))
	}
	for i, body := range l.bodies {
		l.bodies[i].Content = []byte(replace(string(body.Content)))
	}
}

type cappedBuffer struct {
	text []byte
	room int
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if len(p) > b.room {
		return 0, errors.New("no room")
	}
	b.text, b.room = append(b.text, p...), b.room-len(p)
	return len(p), nil
}
