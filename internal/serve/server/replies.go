package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/serve/search"
	"github.com/sentproof/sentproof/internal/text/wording"
	mailback "github.com/sentproof/sentproof/internal/transport/answer"
	"github.com/sentproof/sentproof/internal/transport/wayback"
	"github.com/sentproof/sentproof/internal/transport/web"
)

// replyTime is how long the application has to take a reply or an event.
const replyTime = 30 * time.Second

// ReplyConfig names the only addresses that a server ever sends to. The zero value names none.
type ReplyConfig struct {
	Inbound  wayback.Inbound
	Webhooks wayback.Webhooks
	// Secret replaces a random one, for both.
	Secret string
}

// replies answers captured mail in its recipient's name.
type replies struct {
	way     *wayback.Way
	summary replySummary
}

// replySummary says what can be sent.
type replySummary struct {
	// Actions are the last parts of the routes that work.
	Actions []string `json:"actions"`
	// Secret is left out if it was given.
	Secret string `json:"secret,omitempty"`
}

// openReplies is given the means to publish a document of Resend's. What it returns must be closed.
func openReplies(c ReplyConfig, publish func(path, contentType string, body []byte) (string, error)) (*replies, error) {
	config := wayback.Config{Now: time.Now, Publish: publish}
	var rules web.Rules
	var actions []string
	allow := func(link string) {
		if u, err := url.Parse(link); err == nil && u.Host != "" {
			rules.Allow = append(rules.Allow, u.Host)
		}
	}
	if c.Inbound != (wayback.Inbound{}) {
		config.Inbound, c.Inbound.Secret = &c.Inbound, c.Secret
		actions = append(actions, "reply", "bounce", "complain")
		allow(cmp.Or(c.Inbound.URL, "//"+c.Inbound.SMTP+c.Inbound.LMTP))
	}
	if c.Webhooks != (wayback.Webhooks{}) {
		config.Webhooks, c.Webhooks.Secret = &c.Webhooks, c.Secret
		actions = append(actions, "bounce", "complain", "delivered")
		allow(c.Webhooks.URL)
	}
	var err error
	if config.Network, err = web.NewNetwork(rules); err != nil {
		return nil, err
	}
	way, err := wayback.Open(config)
	if err != nil {
		return nil, err
	}
	r := &replies{way, replySummary{Actions: orEmpty(slices.Compact(slices.Sorted(slices.Values(actions))))}}
	// Of a private key only the public half is shown. A shared secret that was given may be in real use.
	if c.Secret == "" || strings.Contains(c.Secret, "PRIVATE KEY") {
		r.summary.Secret = way.Secret()
	}
	return r, nil
}

func (r *replies) close() error { return r.way.Close() }

func (r *replies) describe(x *exchange) error { return answer(x, r.summary) }

// replyRequest is the body of each route. It cannot say where anything goes.
type replyRequest struct {
	Recipient  string
	Text, HTML string
	All, Auto  bool
	Kind       string
}

// route returns the handler of "reply", "bounce", "complain" or "delivered".
func (r *replies) route(action string) func(*exchange, *search.Mail) error {
	return func(x *exchange, m *search.Mail) error {
		request, err := decode[replyRequest](x)
		if err != nil {
			return err
		}
		recipient, err := chooseRecipient(m.Recipients(), request.Recipient)
		if err != nil {
			return err
		}
		parcel, err := r.write(action, request, mailback.To(recipient, m.Message))
		if unset, ok := errors.AsType[*wayback.UnsetError](err); ok {
			flags := strings.NewReplacer("webhooks", "--webhook-url", "inbound", "an --inbound flag").Replace(unset.Needs)
			return problemf(http.StatusConflict, "the server sends only where its flags say: start it with %s", flags)
		}
		if err != nil {
			return badRequest("%v", err)
		}
		ctx, cancel := context.WithTimeout(x.r.Context(), replyTime)
		defer cancel()
		receipt, err := parcel.Send(ctx)
		if err != nil {
			return problemf(http.StatusBadGateway, "the application did not take it by %s: %v", receipt.Via, err)
		}
		return answer(x, map[string]string{"kind": string(receipt.Kind), "via": receipt.Via, "person": receipt.Person, "answer": receipt.Answer})
	}
}

func (r *replies) write(action string, request replyRequest, original mailback.Original) (*wayback.Parcel, error) {
	switch action {
	case "reply":
		content := mailback.Content{Text: request.Text, HTML: request.HTML}
		return r.way.Reply(original, mailback.Reply{Content: content, All: request.All, Auto: request.Auto})
	case "complain":
		return r.way.Report(record.SentComplaint, original)
	case "delivered":
		return r.way.Report(record.SentDelivered, original)
	default:
		kind, err := wayback.BounceKind(request.Kind)
		if err != nil {
			return nil, err
		}
		return r.way.Report(kind, original)
	}
}

func chooseRecipient(recipients []string, asked string) (string, error) {
	switch asked = strings.ToLower(asked); {
	case slices.Contains(recipients, asked):
		return asked, nil
	case asked == "" && len(recipients) == 1:
		return recipients[0], nil
	default:
		return "", badRequest(`"recipient" must name one of the message's recipients: %s`, wording.List(recipients, 10, "it has none"))
	}
}
