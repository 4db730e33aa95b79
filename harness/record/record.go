// Package record is the plain data of a run: all that was seen, and the
// verdict on it. A verdict is a pure function of a [Record], so a saved run
// can be judged again. In JSON, durations are nanoseconds.
package record

import (
	"encoding/json"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// Format is the version of a record's JSON form.
const Format = 1

// Record is all that one run saw.
type Record struct {
	Format  int    `json:"format"`
	Name    string `json:"name"`
	TraceID string `json:"trace_id"`
	// Adopted holds the application's own trace IDs that the run took as its own.
	Adopted  []string        `json:"adopted,omitempty"`
	Started  time.Time       `json:"started"`
	Closed   time.Time       `json:"closed"`
	Policy   Policy          `json:"policy"`
	Steps    []Step          `json:"steps"`
	Evidence []Evidence      `json:"evidence"`
	Messages []inbox.Message `json:"messages"`
	Attempts []inbox.Attempt `json:"attempts"`
	// Unowned counts the messages that reached a shared sink or a server meanwhile, and name no run.
	Unowned int `json:"unowned,omitempty"`
	// Gaps lists what the run could not see. Each makes a check unknown.
	Gaps []Gap `json:"gaps,omitempty"`
	End  End   `json:"end"`
	// Settled is how long the run stayed quiet before it ended.
	Settled time.Duration `json:"settled,omitempty"`
	// Gone lists the servers that the run had reached, and that were gone when its quiet ended.
	Gone []string `json:"gone,omitempty"`
	// Spans are those of the run's traces, as the application exported them.
	Spans []Span `json:"spans,omitempty"`
	// Hazards are what the run did to the application on purpose, beside the faults that Attempts show.
	Hazards []Hazard `json:"hazards,omitempty"`
	// Sent is what the run sent to the application. None of it is a delivery.
	Sent []Sent `json:"sent,omitempty"`
	// Jumps are the moves of the run's clock, in order.
	Jumps []Jump `json:"jumps,omitempty"`
}

// Policy is what the user asked the judge to hold the run to.
type Policy struct {
	// Actions are the allowed decisions. Empty allows any.
	Actions       []string `json:"actions,omitempty"`
	MaxRecipients int      `json:"max_recipients,omitempty"`
	// RequireEvidence makes all four pieces of evidence mandatory.
	RequireEvidence bool `json:"require_evidence,omitempty"`
	// Waive names the finding rules that do not fail a message.
	Waive        []string `json:"waive,omitempty"`
	TraceHeaders []string `json:"trace_headers,omitempty"`
	// Relayed says that mail passes other servers on its way, as to a real
	// mailbox, so that a drained sender does not confirm its absence.
	Relayed bool `json:"relayed,omitempty"`
	// ClaimsOptional is for a trace that no test looked at: mail need not be claimed.
	ClaimsOptional bool `json:"claims_optional,omitempty"`
	// Strict makes a warning fail like an error, unless it is waived.
	Strict bool `json:"strict,omitempty"`
	// LinkHosts, if set, are the hosts that the web links of claimed mail may lead to.
	LinkHosts []string `json:"link_hosts,omitempty"`
	// Grounded, if set, holds claimed mail to the facts that the application was given.
	Grounded *Grounded `json:"grounded,omitempty"`
	// Clock says that the run can move its clock, so that a provider holds scheduled mail until it is due.
	Clock bool `json:"clock,omitempty"`
	// Tools, if set, are the agent's tools that send mail. The run then expects spans.
	Tools []string `json:"tools,omitempty"`
	// Guarantee says which copies and losses a hazard excuses. Empty is [ExactlyOnce].
	Guarantee Guarantee `json:"guarantee,omitempty"`
}

// Grounded asks that each number, amount and address that a reader sees was given to the application.
type Grounded struct {
	// Known are texts whose values count as given, such as the footer's phone number.
	Known []string `json:"known,omitempty"`
}

// End says why a run believes that nothing more will come.
type End string

// The ends of a run.
const (
	EndDrained End = "drained" // the sender said that it has nothing queued
	EndSettled End = "settled" // nothing happened for a while
	EndOpen    End = "open"    // neither: the run was cut short, or never went quiet
)

// Gap is something that a run could not see or read.
type Gap struct {
	// Name is what should have held, such as "the mailbox is readable".
	Name   string    `json:"name"`
	Detail string    `json:"detail"`
	Remedy string    `json:"remedy,omitempty"`
	Time   time.Time `json:"time"`
	// Blind says that mail may have come unseen, so that no absence is confirmed.
	Blind bool `json:"blind,omitempty"`
}

// Delivery is one message to one recipient.
type Delivery struct {
	// Message is an [inbox.Message] ID.
	Message   string `json:"message"`
	Recipient string `json:"recipient"`
}

// StepKind is a step's key in a scenario file.
type StepKind string

// The kinds of step.
const (
	StepHTTP        StepKind = "http"
	StepRun         StepKind = "run"
	StepDecision    StepKind = "decision"
	StepCommand     StepKind = "command"
	StepMail        StepKind = "mail"
	StepNoMail      StepKind = "no_mail"
	StepClick       StepKind = "click"
	StepSubmit      StepKind = "submit"
	StepCheckLinks  StepKind = "check_links"
	StepUnsubscribe StepKind = "unsubscribe"
	StepEffect      StepKind = "effect"
	StepDrained     StepKind = "drained"
	StepFault       StepKind = "fault"
	StepReview      StepKind = "review"
	StepApp         StepKind = "app" // the application under test started, or died
	StepAttempts    StepKind = "attempts"
	StepCheck       StepKind = "check" // a check of the test's own
	StepRestart     StepKind = "restart"
	StepAdvance     StepKind = "advance"
	StepReply       StepKind = "reply"
	StepBounce      StepKind = "bounce"
	StepComplain    StepKind = "complain"
	StepDelivered   StepKind = "delivered"
	StepSendMail    StepKind = "send_mail"
)

// Step is one thing that a run did or looked for.
type Step struct {
	Kind StepKind `json:"kind"`
	Name string   `json:"name"`
	// Place is the file and line that asked for the step.
	Place   string    `json:"place,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
	// Checks are what the step itself saw, as a rule in one check. The judge
	// goes over them again with all that the run saw later.
	Checks []Check `json:"checks,omitempty"`
	// Blocked says that the step was not done, because an earlier one failed.
	Blocked bool `json:"blocked,omitempty"`

	// Inapplicable says that the step could not be done with this application, as a replica that does not start.
	Inapplicable bool `json:"inapplicable,omitempty"`

	// Expect is what the step looked for. The judge matches it against the record again.
	// Without it, as in the records of the first release, the stored checks stand.
	Expect *Expectation `json:"expect,omitempty"`
	// Input is what the step gave the application: a request's method, URL and body, the
	// fields of a form, a program's arguments, or the text of a mail.
	Input string `json:"input,omitempty"`

	// Recipients are whom a mail, no_mail or unsubscribe step is about.
	Recipients []string `json:"recipients,omitempty"`
	// Claims are the deliveries that the step expected and got.
	Claims []Delivery `json:"claims,omitempty"`
	// Forbidden are the deliveries that a no_mail step saw.
	Forbidden []Delivery `json:"forbidden,omitempty"`
	// Mismatched are the deliveries that would have met a mail step, but for their body.
	Mismatched []Delivery `json:"mismatched,omitempty"`
	// Findings are those that took more than the record holds, such as the keys of a signature.
	Findings []inbox.Finding `json:"findings,omitempty"`
	// Absent says that the step gave up waiting for mail or for an evidence line.
	Absent bool `json:"absent,omitempty"`
	// Line is the evidence line that met the step's expectation.
	Line *Evidence `json:"line,omitempty"`
	// Proves says that the step saw an outcome, and not just an HTTP status.
	Proves bool `json:"proves,omitempty"`
	// Unproved says that the step went well, and stays unknown until a later one proves its outcome.
	Unproved bool `json:"unproved,omitempty"`
	// Pages are the responses that the step got.
	Pages []Page `json:"pages,omitempty"`
	// Value is what a probe gave.
	Value json.RawMessage `json:"value,omitempty"`
	// Output is the end of what a program printed.
	Output      string       `json:"output,omitempty"`
	Screenshots []Screenshot `json:"screenshots,omitempty"`
	// Answer is a person's answer to a review step.
	Answer *Answer `json:"answer,omitempty"`
	// EarlierAnswers are those that Answer replaced, oldest first.
	EarlierAnswers []Answer `json:"earlier_answers,omitempty"`
}

// Page is where a request ended up.
type Page struct {
	// URL is the final one, after any redirects.
	URL    string `json:"url"`
	Status int    `json:"status"`
	// Hops are all the requests made, the last one too.
	Hops  []Hop  `json:"hops"`
	Title string `json:"title,omitempty"`
	// Text is the visible text. A record keeps only its beginning.
	Text string `json:"text"`
	// Console holds a browser's console errors and blocked requests.
	Console []string `json:"console,omitempty"`
}

// Hop is one request of a redirect chain.
type Hop struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	Status int    `json:"status"`
}

// Screenshot is a picture that a browser took.
type Screenshot struct {
	// Of is "mail" or "page".
	Of  string `json:"of"`
	PNG []byte `json:"png,omitempty"`
}

// Answer is what a person made of a review step.
type Answer struct {
	Pass bool      `json:"pass"`
	By   string    `json:"by,omitempty"`
	Note string    `json:"note,omitempty"`
	Time time.Time `json:"time"`
}
