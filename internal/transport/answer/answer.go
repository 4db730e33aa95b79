// Package answer writes the mail that comes back to an application: replies,
// bounces, complaints, requests to unsubscribe, and new mail.
package answer

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/mail"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/compose"
	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/message/mimetree"
)

// Letter is a mail with its envelope.
type Letter struct {
	// From is empty for a bounce. To are the application's addresses.
	From string
	To   []string
	// Others are further addresses in the header, which as a rule are other people's.
	Others []string
	Raw    []byte
	// Said is the text without what it quotes.
	Said string
}

// Original is a mail of the application's, as one recipient got it.
type Original struct {
	inbox.Message
	// Recipient is spelled as the application spelled it.
	Recipient string
}

// To returns a message as one of its recipients got it.
func To(recipient string, m inbox.Message) Original {
	spellings := slices.Clone(m.Envelope.To)
	for _, address := range Addresses(m.Raw, "To", "Cc") {
		spellings = append(spellings, address.Address)
	}
	if i := slices.IndexFunc(spellings, func(s string) bool { return strings.EqualFold(s, recipient) }); i >= 0 {
		recipient = spellings[i]
	}
	return Original{m, recipient}
}

// person returns the recipient with the name that the mail gave them.
func (o Original) person() *mail.Address {
	for _, address := range Addresses(o.Raw, "To", "Cc") {
		if address.Address == o.Recipient {
			return address
		}
	}
	return &mail.Address{Address: o.Recipient}
}

// Addresses reads header fields such as To, with their names where those can be read.
func Addresses(raw []byte, names ...string) []*mail.Address {
	var list []*mail.Address
	for field := range mimetree.Fields(raw) {
		if !slices.ContainsFunc(names, field.Is) {
			continue
		}
		if named, err := mail.ParseAddressList(field.Raw()); err == nil {
			list = append(list, named...)
			continue
		}
		for _, address := range field.Addresses() {
			list = append(list, &mail.Address{Address: address})
		}
	}
	return list
}

// Bare returns addresses without their names.
func Bare(addresses []*mail.Address) []string {
	list := []string{}
	for _, address := range addresses {
		list = append(list, address.Address)
	}
	return list
}

// Domain returns what follows an address's last @.
func Domain(address string) string { return address[strings.LastIndexByte(address, '@')+1:] }

// Writer writes letters at one moment.
type Writer struct {
	Now time.Time
	// Fields go into every header that is written.
	Fields []compose.Field
}

// Content is what a person writes.
type Content struct {
	Text, HTML  string
	Attachments []compose.Part
}

func (c Content) plain() string {
	if c.Text == "" && c.HTML != "" {
		return htmltext.Visible(htmltext.Parse(c.HTML))
	}
	return c.Text
}

func (w Writer) write(m compose.Message, said string) (Letter, error) {
	m.Date, m.Fields = w.Now, append(m.Fields, w.Fields...)
	m.MessageID = rand.Text() + "@mail.sentproof.invalid"
	raw, err := m.Bytes()
	return Letter{From: m.From[0].Address, To: Bare(m.To), Raw: raw, Said: said}, err
}

// Mail writes a new mail.
func (w Writer) Mail(from string, to []string, subject string, content Content) (Letter, error) {
	m := compose.Message{Subject: subject, Attachments: content.Attachments}
	var err error
	if m.From, err = parse("from", from); err != nil {
		return Letter{}, err
	}
	if m.To, err = parse("to", to...); err != nil {
		return Letter{}, err
	}
	if content.Text != "" {
		m.Bodies = append(m.Bodies, compose.Text(content.Text))
	}
	if content.HTML != "" {
		m.Bodies = append(m.Bodies, compose.HTML(content.HTML))
	}
	return w.write(m, content.plain())
}

func parse(what string, addresses ...string) ([]*mail.Address, error) {
	if len(addresses) == 0 {
		return nil, fmt.Errorf("the mail needs an address in %s", what)
	}
	list, err := mail.ParseAddressList(strings.Join(addresses, ", "))
	if err != nil || len(list) == 0 {
		return nil, fmt.Errorf("%s is %q, which is no address", what, strings.Join(addresses, ", "))
	}
	return list, nil
}

// Saved makes a letter of a saved mail, which stays as it is but for its line ends.
// from and to, if given, replace its header's addresses in the envelope.
func Saved(raw []byte, from string, to []string) (Letter, error) {
	raw = mimetree.Clean(raw)
	if !mimetree.StartsWithField(raw) {
		return Letter{}, errors.New("the file is no mail: it does not begin with a header")
	}
	raw = WithCRLF(raw)
	letter := Letter{Raw: raw, Said: inbox.Message{Raw: raw}.Decode().Visible}
	senders, recipients := Addresses(raw, "From"), Addresses(raw, "To", "Cc")
	var errFrom, errTo error
	if from != "" {
		senders, errFrom = parse("from", from)
	}
	if len(to) > 0 || len(recipients) == 0 {
		recipients, errTo = parse("to", to...)
	}
	if letter.To = Bare(recipients); len(senders) > 0 {
		letter.From = senders[0].Address
	}
	return letter, cmp.Or(errFrom, errTo)
}

// WithCRLF ends every line with CRLF.
func WithCRLF(raw []byte) []byte {
	var out []byte
	for line := range bytes.Lines(raw) {
		out = append(append(out, bytes.TrimRight(line, "\r\n")...), "\r\n"...)
	}
	return out
}

// Mailto writes the mail that a client sends for a mailto URL of List-Unsubscribe.
// Of its fields (RFC 6068) only to, subject and body count, as in clients.
func (w Writer) Mailto(o Original, link string) (Letter, error) {
	path, query, _ := strings.Cut(link[len("mailto:"):], "?")
	fields := map[string]string{}
	for pair := range strings.SplitSeq("path="+strings.ReplaceAll(path, "&", "%26")+"&"+query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		// A plus sign is itself here, and a stray percent sign too.
		if unescaped, err := url.PathUnescape(value); err == nil {
			value = unescaped
		}
		fields[strings.ToLower(name)] = value
	}
	to := slices.DeleteFunc([]string{fields["path"], fields["to"]}, func(s string) bool { return s == "" })
	return w.Mail(o.person().String(), to, cmp.Or(fields["subject"], "unsubscribe"), Content{Text: cmp.Or(fields["body"], "unsubscribe")})
}
