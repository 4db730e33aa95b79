package provider

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"net/http"
	"net/mail"
	"path"
	"slices"
	"strings"
	"time"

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
	// raw, if set, is the whole message. The addresses above are then only its envelope.
	raw []byte
	// about is completed and stored with the message.
	about inbox.Provider
	// refusal is a fault that the provider's own rules found.
	refusal *Refusal
	// dropped and queue become the [Mail]'s.
	dropped, queue string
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

// forbid refuses the letter if it breaks a rule of the provider's.
func (l *letter) forbid(broken bool, field, format string, args ...any) {
	if broken && l.refusal == nil {
		l.refusal = invalid(field, format, args...)
	}
}

// forbidFile refuses the letter if a file's name has one of the extensions.
func (l *letter) forbidFile(name, extensions string) {
	if extension := path.Ext(name); l.refusal == nil && extension != "" && listed(extensions, extension[1:]) {
		l.refusal = &Refusal{Reason: Forbidden, Field: "attachments", Text: fmt.Sprintf("An attachment cannot be of the type %s: %.200q.", extension, name)}
	}
}

// forbidList refuses the letter if what should be one address is several.
func (l *letter) forbidList(field string, given ...contact) {
	for _, one := range given {
		parsed, _ := parseContacts(field, one)
		l.forbid(len(parsed) > 1, field, "The %q field takes one address in a string, not %.200q.", field, one.Email)
	}
}

// schedule notes when the letter is to be sent, and refuses a time further ahead than the provider allows.
func (l *letter) schedule(field, written string, due, now time.Time, limit time.Duration) {
	l.about.Scheduled = written
	if l.refusal = cmp.Or(l.refusal, tooFar(field, due, now, limit)); l.refusal == nil {
		l.about.Due = due.UTC()
	}
}

func tooFar(field string, due, now time.Time, limit time.Duration) *Refusal {
	if due.Sub(now) <= limit {
		return nil
	}
	return invalid(field, "The %q field is %s, more than %.0f hours ahead.", field, due.UTC().Format(time.RFC3339), limit.Hours())
}

func (l *letter) hosted() bool { return l.about.Template != "" }

// addressed holds a letter's parsed addresses by header name.
type addressed map[string][]*mail.Address

// add turns a letter into one of the call's mails.
func (c *Call) add(l letter) {
	l.about.Name, l.about.Composed = c.api.Name, l.about.Composed || l.raw == nil
	m := Mail{Message: inbox.Message{ID: c.options.NewID(), Via: inbox.ViaAPI, Provider: &l.about}, Dropped: l.dropped, queue: l.queue}
	l.about.MessageID = cmp.Or(l.about.MessageID, m.ID)
	l.about.TraceID = cmp.Or(l.about.TraceID, l.about.Metadata[traceKey])
	if !l.hosted() {
		l.about.TemplateData = nil
	}
	addresses, refusal := l.address(&m.Envelope)
	m.to = compose.Addresses(addresses["To"])
	if n := len(m.Envelope.To); n > c.api.maxRecipients {
		refusal = invalid("to", "The message has %d recipients: the limit is %d.", n, c.api.maxRecipients)
		m.Envelope.To = slices.Clone(m.Envelope.To[:c.api.maxRecipients])
	}
	for _, address := range slices.Concat(addresses["From"], addresses["To"], addresses["Cc"], addresses["Bcc"], addresses["Reply-To"]) {
		l.forbid(c.api.asciiOnly && !isASCII(address.Address), "to", "The address %.200q has characters that are not ASCII.", address.Address)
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
		date := slices.MaxFunc([]time.Time{c.options.Now, l.about.Due}, time.Time.Compare)
		if raw, err = l.message(id, addresses, date).Bytes(); err != nil {
			return nil, invalid("headers", "%v.", err)
		}
	}
	c.room -= len(raw) + len(l.about.TemplateData) + sizeOf(l.about.Metadata)
	if len(raw) > c.maxBytes() {
		return nil, c.messageTooLarge()
	}
	return bytes.Clone(raw), nil
}

func (c *Call) maxBytes() int {
	return min(c.options.MessageBytes, cmp.Or(c.api.maxBytes, math.MaxInt))
}

func (c *Call) messageTooLarge() *Refusal { return tooLarge("The message is", c.maxBytes()) }

func tooLarge(what string, limit int) *Refusal {
	return &Refusal{Status: http.StatusRequestEntityTooLarge, Reason: TooLarge, Text: fmt.Sprintf("%s too large: the limit is %d bytes.", what, limit)}
}

// stopped says that the call will be refused, so that adding more would only cost time.
func (c *Call) stopped() bool {
	return c.room < 0 || !c.Partial && len(c.Mails) > 0 && c.Mails[len(c.Mails)-1].Refusal != nil
}
