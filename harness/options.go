package harness

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/mail"
	"reflect"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/dkimkey"
	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/transport/web"
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/internal/verdict/mailcheck"
	"github.com/sentproof/sentproof/smtpsink"
)

// Options set up a run. The zero value gives it a sink of its own on loopback.
// Where several are given, the fields that a later one sets win.
type Options struct {
	// Name is the run's name in reports. [New] uses the test's.
	Name string
	// Within is the deadline of each step. The default is 5 s.
	Within time.Duration
	// Settle is the least quiet time that ends a run that was not drained, and
	// a watch inside a step. The defaults are 2 s and 200 ms.
	Settle time.Duration
	// Idle says when the sender has nothing queued, as [Drained.Until] does. It
	// is asked at every end, which then needs no quiet. See also [Harness.SetIdle].
	Idle *Effect
	// Strict makes a warning fail like an error unless it is waived, and an end by quiet alone last the whole deadline.
	Strict bool
	// Guarantee says which copies and losses a lost answer or a crash excuses.
	// The default is exactly once, which excuses none, and for [Explore] at least once.
	Guarantee record.Guarantee

	// Clock tells the application the time after each [Advance], and after a restart. See also [ProviderClock].
	Clock func(context.Context, time.Time) error
	// FakeTime makes an application from StartApp follow the run's clock, through libfaketime. A Go program never does.
	FakeTime bool
	// InMemory runs without sockets, inside synctest.Test and on its clock. The application
	// dials with Dial and serves on Listen. An end by quiet then lasts an hour by default.
	InMemory bool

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
	// Inbound says how the application gets mail, and Webhooks how it gets a provider's events.
	Inbound  *Inbound
	Webhooks *Webhooks
	// Browser makes the clicks that ask for one.
	Browser Browser

	// Actions are the decisions that the agent may take, "none" among them. Empty allows any.
	Actions []string
	// MaxRecipients is the most recipients that a command may have. Zero is no limit.
	MaxRecipients int
	// RequireEvidence makes all four pieces of evidence mandatory.
	RequireEvidence bool
	// LinkHosts, if set, are the hosts that every web link of a claimed mail must
	// lead to: "host" or "*.domain". Unlike AllowHosts, they permit no request.
	LinkHosts []string
	// Grounded, if set, fails a claimed mail that shows a number of three or
	// more digits, an amount or an address that the application was not given.
	Grounded *Grounded
	// OTel, if set, takes the agent's decisions and commands from its OpenTelemetry spans.
	OTel *OTel
	// Waive names finding rules that do not fail a message.
	Waive []string
	// DKIMKeys, if set, requires a valid signature of every claimed message. It
	// maps "selector._domainkey.domain" to the text of that DNS record.
	DKIMKeys map[string]string
}

// Grounded sets up [Options.Grounded]. A value was given if it is in a trigger, an event's data or a decision's input.
type Grounded struct {
	// Known are further texts whose values count as given, such as the footer's phone number.
	Known []string
}

// OTel sets up [Options.OTel].
type OTel struct {
	// Tools are the agent's tools that send mail.
	Tools []string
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
	defaults := Options{Within: engine.Deadline}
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
	case o.InMemory && (o.Sink != nil || o.Server != "" || o.Mailbox != nil || o.Browser != nil || o.FakeTime):
		return errors.New("InMemory goes with none of Sink, Server, Mailbox, Browser and FakeTime, which need real sockets or programs")
	case o.Within < 0 || o.Settle < 0 || o.MaxRecipients < 0:
		return errors.New("none of Within, Settle and MaxRecipients may be negative")
	case o.BaseAddress != "" && !isBareAddress(o.BaseAddress):
		return fmt.Errorf("the base address %q is not a bare address, such as qa@example.com", o.BaseAddress)
	case !slices.Contains([]record.Guarantee{"", record.ExactlyOnce, record.AtLeastOnce, record.AtMostOnce}, o.Guarantee):
		return fmt.Errorf("the guarantee is exactly_once, at_least_once or at_most_once, not %q", o.Guarantee)
	case o.Idle != nil && o.Idle.Probe == nil && o.Idle.Name == "":
		return errors.New("the idle setting needs a probe that reads the sender's queue")
	}
	return errors.Join(finding.CheckNames(o.Waive), dkimkey.Check(o.DKIMKeys), mailcheck.ValidateLinkHosts(o.LinkHosts))
}

// shortQuiet is the least that a watch inside a step lasts.
func (o Options) shortQuiet() time.Duration { return cmp.Or(o.Settle, engine.ShortQuiet) }

// finalQuiet is the least quiet that ends a run.
func (o Options) finalQuiet() time.Duration {
	switch {
	case o.InMemory && o.Settle == 0:
		return max(bubbleQuiet, o.Within)
	case o.Strict:
		return max(o.Settle, o.Within)
	default:
		return cmp.Or(o.Settle, engine.FinalQuiet)
	}
}

func (o Options) hasClock() bool { return o.Clock != nil || o.FakeTime || o.InMemory }

func (o Options) policy() record.Policy {
	policy := record.Policy{
		Actions: o.Actions, MaxRecipients: o.MaxRecipients, RequireEvidence: o.RequireEvidence, Waive: o.Waive,
		TraceHeaders: o.TraceHeaders, Relayed: o.Mailbox != nil, Strict: o.Strict, LinkHosts: o.LinkHosts,
		Grounded: (*record.Grounded)(o.Grounded), Guarantee: o.Guarantee,
	}
	if o.OTel != nil {
		policy.Tools = o.OTel.Tools
	}
	return policy
}

func isBareAddress(address string) bool {
	parsed, err := mail.ParseAddress(address)
	return err == nil && parsed.Address == address
}
