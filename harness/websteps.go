package harness

import (
	"context"
	"time"
)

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

	// Times is how often it is sent in all, each after the answer to the one before. One must
	// pass the checks, and later steps use its page. The others need only a status below 500.
	Times int
	// Together sends them at once, on connections that were opened beforehand. Times is then 2 by default.
	Together bool
	// Again says that the request repeats an earlier one, as a webhook does that is delivered twice.
	// It needs only a status below 500, and later steps keep the page that they had.
	Again bool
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

	// Times and Together send the form more than once, as in [Request].
	Times    int
	Together bool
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
	// Via is "one_click" (RFC 8058), "link" or "mailto", which needs [Options.Inbound].
	// The default is the first of one_click and link that the mail offers.
	Via string
	// Times and Together send the mail of mailto more than once, as in [Request].
	Times    int
	Together bool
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
