package wayback

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/compose"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/answer"
	"github.com/sentproof/sentproof/internal/transport/mailbox"
	"github.com/sentproof/sentproof/internal/transport/web"
	"github.com/sentproof/sentproof/internal/transport/webhook"
)

// Parcel is a mail or an event that is ready to go. Sending it again is a redelivery, with the same IDs.
type Parcel struct {
	way   *Way
	about record.Sent
	send  func(context.Context, *Receipt) error
}

// Receipt is what came of sending a parcel once.
type Receipt struct {
	record.Sent
	// Item is set for mail that waits in the mailbox. It has not been taken until that is read.
	Item *mailbox.Item
}

// RefusedError says that a parcel was turned down, or went to an address that the application does not read.
type RefusedError struct {
	Answer, Remedy string
	// Broke tells an error of the application's own from a refusal that it meant.
	Broke bool
}

func (e *RefusedError) Error() string { return e.Answer }

// UnsetError says that no setting tells how the application would get a parcel.
type UnsetError struct{ Needs string }

func (e *UnsetError) Error() string {
	return "nothing says how the application gets this: set " + e.Needs
}

// Send sends the parcel once. The receipt is filled in even after an error.
func (p *Parcel) Send(ctx context.Context) (Receipt, error) {
	receipt := Receipt{Sent: p.about}
	receipt.Time = p.way.config.Now()
	err := p.send(ctx, &receipt)
	if err != nil {
		receipt.Answer = err.Error()
	} else if receipt.Item == nil {
		receipt.Taken = p.way.config.Now()
	}
	return receipt, err
}

// Writer returns a writer of letters for this moment.
func (w *Way) Writer() answer.Writer {
	writer := answer.Writer{Now: w.config.Now()}
	if w.config.TraceID != "" {
		writer.Fields = []compose.Field{{Name: "X-Trace-ID", Value: w.config.TraceID}}
	}
	return writer
}

// Reply makes a parcel of a recipient's answer.
func (w *Way) Reply(o answer.Original, reply answer.Reply) (*Parcel, error) {
	kind := record.SentReply
	if reply.Auto {
		kind = record.SentAutoReply
	}
	letter, err := w.Writer().Reply(o, reply)
	if err != nil {
		return nil, err
	}
	return w.Mail(kind, o, letter)
}

// BounceKind reads "hard", which is the default, or "soft".
func BounceKind(name string) (record.SentKind, error) {
	switch name {
	case "", "hard":
		return record.SentHardBounce, nil
	case "soft":
		return record.SentSoftBounce, nil
	default:
		return "", fmt.Errorf(`the kind of bounce is %q, not "hard" or "soft"`, name)
	}
}

// Report makes a parcel of a bounce, a complaint or a delivery: an event if there are webhooks, or else a mail.
func (w *Way) Report(kind record.SentKind, o answer.Original) (*Parcel, error) {
	event := webhook.Event{Kind: kind, Time: w.config.Now(), Original: o}
	var letter answer.Letter
	var err error
	switch {
	case w.events != nil:
		parcel := &Parcel{way: w, about: record.Sent{Kind: kind, Person: o.Recipient, About: o.ID}}
		return parcel.byWebhook(w.config.Webhooks.Provider, w.config.Webhooks.URL, w.events.Event(event)), nil
	case kind == record.SentDelivered:
		return nil, &UnsetError{"webhooks"}
	case w.config.Inbound == nil:
		return nil, &UnsetError{"webhooks or inbound"}
	case kind == record.SentComplaint:
		// A feedback loop reports to the address that the sender has registered with it.
		if letter, err = w.Writer().Complaint(o); w.Address() != "" {
			letter.Others = []string{w.Address()}
		}
	default:
		letter, err = w.Writer().Bounce(o, event.Refusal())
	}
	if err != nil {
		return nil, err
	}
	return w.Mail(kind, o, letter)
}

// Mail makes a parcel of a letter that answers a mail. For new mail the original is the zero value.
func (w *Way) Mail(kind record.SentKind, o answer.Original, letter answer.Letter) (*Parcel, error) {
	in := w.config.Inbound
	if in == nil {
		return nil, &UnsetError{"inbound"}
	}
	p := &Parcel{way: w, about: record.Sent{
		Kind: kind, Person: cmp.Or(o.Recipient, letter.From), About: o.ID,
		From: letter.From, To: letter.To, Subject: inbox.Message{Raw: letter.Raw}.Header().Get("Subject"), Raw: letter.Raw,
	}}
	switch {
	case in.Mailbox != "":
		p.about.Via, p.about.Target = "mailbox", in.Mailbox
		p.send = func(_ context.Context, receipt *Receipt) error { return w.put(letter, receipt) }
	case in.Provider != "":
		hook, err := w.inbound.Inbound(letter, w.config.Now())
		if err != nil {
			return nil, err
		}
		p.byWebhook(in.Provider, in.URL, hook)
	default:
		if p.about.Via, p.about.Target = "smtp", in.SMTP+in.LMTP; in.LMTP != "" {
			p.about.Via = "lmtp"
		}
		p.send = func(ctx context.Context, receipt *Receipt) error { return w.transfer(ctx, letter, receipt) }
	}
	return p, nil
}

// put delivers to the mailbox as a mail server does, which notes the envelope in the header.
func (w *Way) put(letter answer.Letter, receipt *Receipt) error {
	own := w.config.Inbound.Mailbox
	recipients := slices.Concat(letter.To, letter.Others)
	i := slices.IndexFunc(recipients, func(to string) bool { return reaches(to, own) })
	if i < 0 {
		return &RefusedError{
			Answer: fmt.Sprintf("it goes to %s, and the application reads %s", wording.And(letter.To, 5), own),
			Remedy: "have the mail name an address that the application reads, in Reply-To, List-Unsubscribe or its envelope's sender",
		}
	}
	envelope, err := compose.FieldBlock(
		compose.Field{Name: "Return-Path", Value: "<" + letter.From + ">"},
		compose.Field{Name: "Delivered-To", Value: recipients[i]},
	)
	if err != nil {
		return err
	}
	receipt.Answer = "it was put there"
	receipt.Item, err = w.Mailbox.Put(slices.Concat(envelope[:len(envelope)-len("\r\n")], letter.Raw))
	return err
}

// reaches says whether mail to an address ends up in a mailbox, which takes its plus addresses too.
// The mailbox *@domain takes the whole domain.
func reaches(address, box string) bool {
	address, box = strings.ToLower(address), strings.ToLower(box)
	local := strings.TrimSuffix(box, "@"+answer.Domain(box))
	return address == box || answer.Domain(address) == answer.Domain(box) && (local == "*" || strings.HasPrefix(address, local+"+"))
}

func (p *Parcel) byWebhook(provider, link string, hook webhook.Webhook) *Parcel {
	to, _ := url.Parse(link) // it was checked
	p.about.Via, p.about.Target = provider, to.Redacted()
	p.send = func(ctx context.Context, receipt *Receipt) error {
		request, err := hook(receipt.Time)
		if err != nil {
			return err
		}
		if receipt.Raw == nil {
			receipt.Event = request.Body
		}
		if trace := p.way.config.TraceID; trace != "" {
			request.Header.Set("X-Trace-ID", trace)
		}
		post := web.Request{Method: http.MethodPost, URL: link, Header: request.Header, Body: request.Body, Stay: true}
		page, err := p.way.config.Network.NewClient().Do(ctx, post)
		if err != nil {
			return err
		}
		if receipt.Answer = fmt.Sprintf("status %d", page.Status); page.Status/100 == 2 {
			return nil
		}
		return refusalOf(page)
	}
	return p
}

func refusalOf(page *web.Page) error {
	refusal := &RefusedError{
		Answer: fmt.Sprintf("status %d %s, showing %q", page.Status, http.StatusText(page.Status), wording.Excerpt(page.Text, 240)),
		Broke:  page.Status >= http.StatusInternalServerError,
	}
	switch {
	case refusal.Broke:
		refusal.Remedy = "look in the application's log for what its handler met"
	case page.Status/100 == 3:
		refusal.Remedy = "give the URL that it redirects to, " + page.Header.Get("Location") + ": a provider follows no redirect"
	case page.Status == http.StatusNotFound || page.Status == http.StatusMethodNotAllowed:
		refusal.Remedy = "give the URL at which the application takes this webhook"
	default:
		refusal.Remedy = "give the application the run's webhook secret, have it verify the body's exact bytes, and ask for no CSRF token there"
	}
	return refusal
}
