package harness

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/mail"
	"reflect"
	"slices"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/transport/web"
	"github.com/sentproof/sentproof/smtpsink"
)

const (
	defaultWithin = 5 * time.Second
	defaultSettle = 200 * time.Millisecond
)

// Options set up a run. The zero value gives it a sink of its own on loopback.
// Where several are given, the fields that a later one sets win.
type Options struct {
	// Name is the run's name in reports. [New] uses the test's.
	Name string
	// Within is the deadline of each step. The default is 5 s.
	Within time.Duration
	// Settle is the least quiet time that ends a run that was not drained. The default is 200 ms.
	Settle time.Duration

	// SMTP sets up the run's own sink. At most one of Sink, Server and Mailbox takes its place.
	SMTP smtpsink.Config
	// Sink is a sink shared with other tests. Its options are this run's defaults.
	Sink *Sink
	// Server is the URL of a running "sentproof serve".
	Server string
	// Mailbox is a real mailbox to read.
	Mailbox *inbox.IMAPConfig
	// BaseAddress is a real address, such as qa@example.com, from which Address
	// makes plus addresses. The default is the mailbox's user, if that is an
	// address, and otherwise addresses are made at example.test.
	BaseAddress string
	// TraceHeaders name further mail headers that carry a trace ID.
	TraceHeaders []string

	// AllowHosts are hosts beyond loopback that links may lead to: "host", "host:port" or "*.domain".
	AllowHosts []string
	// MapHosts sends requests for a host to a test server, given by its URL or its host and port.
	MapHosts map[string]string
	// RootCAs are trusted for HTTPS in place of the system's.
	RootCAs *x509.CertPool
	// HTTPHeaders are sent with every [Request] and probe, and never with a click.
	HTTPHeaders map[string]string
	// Browser makes the clicks that ask for one.
	Browser Browser

	// Actions are the decisions that the agent may take, "none" among them. Empty allows any.
	Actions []string
	// MaxRecipients is the most recipients that a command may have. Zero is no limit.
	MaxRecipients int
	// RequireEvidence makes all four pieces of evidence mandatory.
	RequireEvidence bool
	// Waive names finding rules that do not fail a message.
	Waive []string
	// DKIMKeys, if set, requires a valid signature of every claimed message. It
	// maps "selector._domainkey.domain" to the text of that DNS record.
	DKIMKeys map[string]string
}

// Browser is a real browser. Package browser makes one; its method is not for other callers.
type Browser interface {
	NewSession(context.Context, *web.Network, http.CookieJar) (web.Session, error)
}

func merge(all ...Options) Options {
	var merged Options
	into := reflect.ValueOf(&merged).Elem()
	for _, options := range all {
		from := reflect.ValueOf(options)
		for i := range from.NumField() {
			if !from.Field(i).IsZero() {
				into.Field(i).Set(from.Field(i))
			}
		}
	}
	return merged
}

func (o Options) withDefaults() Options {
	defaults := Options{Within: defaultWithin, Settle: defaultSettle}
	if o.Mailbox != nil && isBareAddress(o.Mailbox.User) {
		defaults.BaseAddress = o.Mailbox.User
	}
	return merge(defaults, o)
}

func (o Options) check() error {
	sources := []bool{o.SMTP != smtpsink.Config{}, o.Sink != nil, o.Server != "", o.Mailbox != nil}
	switch {
	case len(slices.DeleteFunc(sources, func(set bool) bool { return !set })) > 1:
		return errors.New("mail is read from one place: set only one of SMTP, Sink, Server and Mailbox")
	case o.Within < 0 || o.Settle < 0 || o.MaxRecipients < 0:
		return errors.New("none of Within, Settle and MaxRecipients may be negative")
	case o.BaseAddress != "" && !isBareAddress(o.BaseAddress):
		return fmt.Errorf("the base address %q is not a bare address, such as qa@example.com", o.BaseAddress)
	}
	return finding.CheckNames(o.Waive)
}

func isBareAddress(address string) bool {
	parsed, err := mail.ParseAddress(address)
	return err == nil && parsed.Address == address
}
