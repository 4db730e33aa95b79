package harness

import (
	"context"
	"encoding/json"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/smtpsink"
)

// Step is one of this package's step structs, such as [Mail] or [Click]. The
// zero value of each field is its default.
type Step interface {
	kind() record.StepKind
	do(context.Context, *act)
}

// Mail expects a delivery, and claims it. Texts are matched as case-blind
// substrings of the decoded, visible text, with white space folded.
type Mail struct {
	// To is an envelope recipient, whole and case-blind. Empty means anyone.
	To string
	// Also are further recipients of the same message. Bcc are too, and must not be in its headers.
	Also, Bcc []string
	// From is the address of the From header.
	From    string
	Subject string
	// Contains are texts that the body must show.
	Contains []string
	// Headers must be there with exactly these values.
	Headers map[string]string
	// Count is how many such messages must come. The default is one.
	Count int
	// Within overrides [Options.Within].
	Within time.Duration
}

// NoMail expects that no unclaimed mail comes.
type NoMail struct {
	// To is a recipient. Empty means anyone.
	To string
	// For is how long to watch. Without it the step needs no time if the
	// sender has just been drained, and otherwise watches for the settle window.
	For time.Duration
}

// Decision expects a logged decision. The fields that are set must match.
type Decision struct {
	ID, Parent string
	Action     string
	// Input is compared as JSON, and an object matches as a subset.
	Input  any
	Within time.Duration
}

// Command expects a logged command. The fields that are set must match.
type Command struct {
	ID, Parent                string
	Action                    string
	Template, TemplateVersion string
	// Recipients must be exactly these, in any order.
	Recipients            []string
	Scope, IdempotencyKey string
	NotBefore, NotAfter   time.Time
	Subject, CTAURL       string
	// Data is compared as JSON, and an object matches as a subset.
	Data   any
	Within time.Duration
}

// Request is an HTTP request to the application, such as a trigger. It
// carries the trace in X-Trace-ID and Traceparent. A run's requests share
// cookies with each other, but not with its clicks.
type Request struct {
	URL string
	// Method is GET by default, or POST if there is a body.
	Method  string
	Headers map[string]string
	// At most one of JSON, Form and Body is the body.
	JSON any
	Form map[string]string
	Body string

	// Status, LandsOn, Sees and NotSees check the page, as in [Click].
	Status                 int
	LandsOn, Sees, NotSees string
	Within                 time.Duration
}

// Click follows a link of a mail: its call to action, unless Text, URL or Selector picks another.
type Click struct {
	// Text is a part of the link's label, URL a part of its URL, and Selector a CSS selector.
	Text, URL, Selector string
	// Fresh clicks as a new client, without the cookies of earlier clicks.
	Fresh bool
	// Scanner lets a link scanner go first, with a HEAD and a GET without
	// cookies. That must not change what Watch or any earlier [Effect] sees.
	Scanner bool
	Watch   *Effect
	// Browser clicks in [Options.Browser], for pages that need JavaScript.
	Browser bool

	// Status is the final response's. The default is any 2xx.
	Status int
	// LandsOn is the final path or URL. Its query is compared only if it has one.
	LandsOn string
	// Sees is text that the page must show, and NotSees text that it must not.
	Sees, NotSees string
	Within        time.Duration
}

// Submit fills in and sends a form of a page, as a browser would.
type Submit struct {
	// Fields are set by name, or else by ID or label. A select or radio group
	// takes a value or a label, and a checkbox "true" or "false".
	Fields map[string]string
	// Form is a CSS selector. The default is the form that has the fields.
	Form string
	// Button is the label, name or value of the button to press. The default is the form's first.
	Button string

	// Status, LandsOn, Sees and NotSees check the page, as in [Click].
	Status                 int
	LandsOn, Sees, NotSees string
	Within                 time.Duration
}

// CheckLinks requests the links and images of a mail, and expects each to
// work. Those on hosts that are not allowed are listed as not checked.
type CheckLinks struct {
	// CTA and Unsubscribe include those links, which a request may spend.
	CTA, Unsubscribe bool
	Within           time.Duration
}

// Unsubscribe opts the mail's recipient out. An answer of 200 proves nothing,
// so the step stays unknown until SendAgain, Effect, or a later [Effect] or
// [NoMail] step proves it. NoMail does so only after a sign of a new trigger: a
// [Request], mail to someone else, or a logged decision.
type Unsubscribe struct {
	// Via is "one_click" (RFC 8058) or "link". The default is the first that the mail offers.
	Via string
	// Encoding is "multipart" or "urlencoded". By default one-click is posted
	// in both, and the effect is proved of the first.
	Encoding string
	// Fields, Form and Button fill in the form behind the link, as in [Submit].
	Fields       map[string]string
	Form, Button string

	// SendAgain makes the application send a new mail of this kind to both the
	// recipient and Control. Control must get it, and the recipient must not.
	// For one-click without an Effect it is called twice: first to prove that
	// a GET changed nothing.
	SendAgain func(context.Context) error
	Control   string
	// Effect must hold afterwards, and a GET on the one-click URL must not bring it about.
	Effect *Effect
	Within time.Duration
}

// Probe reads the system of record. An error means unknown.
type Probe func(context.Context) (json.RawMessage, error)

// ProbeOf makes a probe of a function whose result can be marshalled as JSON.
func ProbeOf[T any](read func(context.Context) (T, error)) Probe {
	return func(ctx context.Context) (json.RawMessage, error) {
		value, err := read(ctx)
		if err != nil {
			return nil, err
		}
		return json.Marshal(value)
	}
}

// Effect expects a state of the system of record. Values are compared as JSON.
// With none of Want, IDs, Forbid and Unchanged, it only reads the value.
//
// IDs, Forbid and Unchanged also say what must not happen. Unless the sender is
// drained they must go on holding for the settle window or, with neither Want
// nor IDs to wait for, for all of a Within that is set here.
type Effect struct {
	// Probe is read until the expectation holds or the deadline passes.
	Probe Probe
	// Name, without a probe, reads the latest logged effect of that name.
	Name string
	// Path picks a part of the value, as in "order.items.0.state". A "*" stands for every item of a list.
	Path string
	// Want is the value, in which objects match as subsets. For null, use json.RawMessage("null").
	Want any
	// IDs is a list of what the value must list, each once, in any order. Objects
	// count by their "id". Extra and repeated IDs are side effects.
	IDs any
	// Forbid is what the value must not match or, if that is a list, hold. It is a side effect.
	Forbid any
	// Unchanged is an earlier value that this one must equal. A change is a side effect.
	Unchanged any
	Within    time.Duration
}

// Drained says that the sender has nothing queued: at once, or when Until
// holds. It covers what went before it, so a later action or mail undoes it.
type Drained struct {
	// Until is awaited if it has a probe. Without Want or IDs, its value must
	// be true, zero or an empty list.
	Until Effect
}

// Fault makes the sink fail on purpose. On a sink that others use too, To
// must be set. A fault that never fires is unknown.
type Fault smtpsink.Fault

// Review is a question that a person must answer.
type Review struct {
	Question string
}
