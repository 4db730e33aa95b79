// Package wayback brings mail and events to the application under test, by the way that it takes them.
package wayback

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/internal/transport/mailbox"
	"github.com/sentproof/sentproof/internal/transport/web"
	"github.com/sentproof/sentproof/internal/transport/webhook"
)

// Inbound says how the application gets mail: by one of SMTP, LMTP, Mailbox and Provider.
type Inbound struct {
	SMTP, LMTP, Mailbox   string
	Provider, URL, Secret string
}

// Webhooks says where the application gets a provider's events.
type Webhooks struct{ Provider, URL, Secret string }

// Check says what is wrong with the setting. Nil is none.
func (in *Inbound) Check() error {
	if in == nil {
		return nil
	}
	ways := slices.DeleteFunc([]string{in.SMTP, in.LMTP, in.Mailbox, in.Provider + in.URL}, func(s string) bool { return s == "" })
	switch listener := in.SMTP + in.LMTP; {
	case len(ways) != 1:
		return errors.New("inbound takes exactly one of smtp, lmtp, mailbox, and provider with url")
	case listener != "":
		if host, port, err := net.SplitHostPort(listener); err != nil || host == "" || port == "" {
			return fmt.Errorf("inbound: %q is no host and port, such as 127.0.0.1:2525", listener)
		}
	case in.Mailbox != "":
		if parsed, err := mail.ParseAddress(in.Mailbox); err != nil || parsed.Address != in.Mailbox {
			return fmt.Errorf("inbound: the mailbox %q is no bare address, such as incoming@example.test", in.Mailbox)
		}
	default:
		return checkWebhook("inbound", in.Provider, in.URL)
	}
	return nil
}

// Check says what is wrong with the setting. Nil is none.
func (w *Webhooks) Check() error {
	if w == nil {
		return nil
	}
	return checkWebhook("webhooks", w.Provider, w.URL)
}

func checkWebhook(setting, provider, link string) error {
	if err := webhook.Check(provider); err != nil {
		return fmt.Errorf("%s: %w", setting, err)
	}
	// The URL is not repeated, since it may hold a password.
	if u, err := url.Parse(link); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("%s needs the absolute http or https url at which the application takes them", setting)
	}
	return nil
}

// Config sets up a [Way]. Either or both of Inbound and Webhooks may be nil.
type Config struct {
	Inbound  *Inbound
	Webhooks *Webhooks
	// Network holds every address to the host rules.
	Network *web.Network
	Now     func() time.Time
	// TraceID, if set, goes along in the header X-Trace-ID.
	TraceID string
	// Listen, if set, opens ports in place of loopback.
	Listen func() (net.Listener, error)
	// Publish is as in [webhook.Config].
	Publish func(path, contentType string, body []byte) (string, error)
}

// Way is the way back to one application. It is safe for concurrent use.
type Way struct {
	config Config
	// Mailbox is nil unless the application reads one.
	Mailbox *mailbox.Mailbox
	// events and inbound are the same account if they name the same provider.
	events, inbound webhook.Provider
}

// Open starts what the settings need. It must be closed.
func Open(config Config) (*Way, error) {
	if err := errors.Join(config.Inbound.Check(), config.Webhooks.Check()); err != nil {
		return nil, err
	}
	if config.Listen == nil {
		config.Listen = func() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") }
	}
	w := &Way{config: config}
	if err := w.open(); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *Way) open() (err error) {
	in, hooks := *cmp.Or(w.config.Inbound, &Inbound{}), *cmp.Or(w.config.Webhooks, &Webhooks{})
	account := func(name, secret string) (webhook.Provider, error) {
		return webhook.New(webhook.Config{Name: name, Secret: secret, Listen: w.config.Listen, Publish: w.config.Publish})
	}
	shared := in.Provider == hooks.Provider && (in.Secret == "" || hooks.Secret == "")
	if shared {
		hooks.Secret += in.Secret
	}
	if hooks.Provider != "" {
		if w.events, err = account(hooks.Provider, hooks.Secret); err != nil {
			return err
		}
	}
	switch {
	case in.Mailbox != "":
		w.Mailbox, err = mailbox.Open(w.config.Listen, w.config.Now)
	case shared:
		w.inbound = w.events
	case in.Provider != "":
		w.inbound, err = account(in.Provider, in.Secret)
	}
	return err
}

// Secret returns the secret or public key of the event webhooks, or else of the inbound one, or "".
func (w *Way) Secret() string {
	if account := cmp.Or(w.events, w.inbound); account != nil {
		return account.Secret()
	}
	return ""
}

// Address returns the application's own address, if the settings say it.
func (w *Way) Address() string {
	if w.Mailbox == nil || strings.HasPrefix(w.config.Inbound.Mailbox, "*@") {
		return ""
	}
	return w.config.Inbound.Mailbox
}

// Close stops what Open started. Closing twice is harmless.
func (w *Way) Close() error {
	var errs []error
	if w.Mailbox != nil {
		errs = append(errs, w.Mailbox.Close())
	}
	for _, account := range []webhook.Provider{w.events, w.inbound} {
		if account != nil {
			errs = append(errs, account.Close())
		}
	}
	return errors.Join(errs...)
}
