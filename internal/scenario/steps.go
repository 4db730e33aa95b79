package scenario

import (
	"time"

	"github.com/sentproof/sentproof/harness"
)

// Step is one thing to do or to expect.
type Step struct {
	Name string `key:"name" doc:"The criterion, as reports show it."`
	Action
	Explore Explore `key:"explore" doc:"What sentproof explore leaves out at this step."`
}

// Action has one field set, whose key is the step's kind.
type Action struct {
	HTTP        *HTTP        `key:"http" doc:"Make a request, with the trace in its headers."`
	Run         *Run         `key:"run" doc:"Run a program to its end. Its output is read as evidence."`
	Decision    *Decision    `key:"decision" doc:"Expect a logged decision."`
	Command     *Command     `key:"command" doc:"Expect a logged command."`
	Mail        *Mail        `key:"mail" doc:"Expect a delivery, and claim it."`
	NoMail      *NoMail      `key:"no_mail" doc:"Expect that no unclaimed mail comes."`
	Attempts    *Attempts    `key:"attempts" doc:"Expect so many tries to send, refused ones too."`
	Click       *Click       `key:"click" doc:"Follow a link of the last mail: by default its call to action."`
	Submit      *Submit      `key:"submit" doc:"Fill in and send a form of the last page."`
	CheckLinks  *CheckLinks  `key:"check_links" doc:"Request the last mail's links and images, and expect each to work."`
	Unsubscribe *Unsubscribe `key:"unsubscribe" doc:"Opt the last mail's recipient out. A later effect or no_mail must prove it."`
	Reply       *Reply       `key:"reply" doc:"Answer the last mail, as its recipient."`
	Bounce      *Bounce      `key:"bounce" doc:"Tell the application that the last mail did not arrive."`
	Complain    *Complain    `key:"complain" doc:"Tell the application that the last mail was marked as spam."`
	Delivered   *Delivered   `key:"delivered" doc:"Tell the application that the last mail arrived."`
	SendMail    *SendMail    `key:"send_mail" doc:"Send the application a new mail."`
	Effect      *Effect      `key:"effect" doc:"Expect a state of the system of record."`
	Drained     *Drained     `key:"drained" doc:"The sender has nothing left to send: true, or a probe that says when."`
	Fault       *Fault       `key:"fault" doc:"Make the sink fail on purpose."`
	Restart     *Restart     `key:"restart" doc:"Stop the application once it is idle, and start it again."`
	Advance     *Advance     `key:"advance" doc:"Move the run's clock forward, as in 25h or 7d. It needs the setting clock."`
	Review      *Review      `key:"review" doc:"A question that a person must answer."`
	Adopt       []string     `key:"adopt,filled" doc:"Trace IDs of the application's own making that belong to this run."`
}

// Deadline is how long a step may take.
type Deadline struct {
	Within time.Duration `key:"within" doc:"This step's deadline."`
}

// PageChecks are what a page must be like.
type PageChecks struct {
	Status  int    `key:"status,any" doc:"The final response's status, or any. The default is any 2xx."`
	LandsOn string `key:"lands_on" doc:"The final path or URL."`
	Sees    string `key:"sees" doc:"Text that the page must show."`
	NotSees string `key:"not_sees" doc:"Text that the page must not show."`
}

// Repetition sends a step several times.
type Repetition struct {
	Times    int  `key:"times" doc:"How often it is sent in all. One of them must pass the step's checks."`
	Together bool `key:"together" doc:"Send all of them at once. Alone it means twice."`
}

// Saving keeps parts of a step's result.
type Saving struct {
	Save Save `key:"save" doc:"A name for the whole result, or names with paths into its JSON."`
}

// HTTP is a request.
type HTTP struct {
	becomes[harness.Request]
	URL     string            `key:"url,required,short" doc:"An absolute http or https URL."`
	Method  string            `key:"method" doc:"The default is GET, or POST with a body."`
	Headers map[string]string `key:"headers" doc:"Request headers."`
	JSON    JSON              `key:"json" doc:"A JSON body."`
	Form    map[string]string `key:"form" doc:"A URL-encoded body."`
	Body    string            `key:"body" doc:"A body, sent as it is."`
	Repetition
	Again bool `key:"again" doc:"It repeats an earlier request, so it needs only a status below 500."`
	PageChecks
	Saving
	Deadline
}

// Run is a program that runs to its end.
type Run struct {
	Args []string `key:"args,required,short,arguments" doc:"The program and its arguments. No shell is involved."`
	Program
	Exit string `key:"exit" doc:"The exit status, or any. The default is 0."`
	Repetition
	Again bool `key:"again" doc:"It repeats an earlier run, so it need only end."`
	Saving
	Within time.Duration `key:"within" doc:"How long the program may take. The default for a step is 1m."`
}

// Call is one request or one program.
type Call struct {
	HTTP *HTTP `key:"http" doc:"A request."`
	Run  *Run  `key:"run" doc:"A program."`
}

// Line is what decisions and commands have in common.
type Line struct {
	TraceID string `key:"trace_id" doc:"The trace, which is adopted if it is not the run's own."`
	ID      string `key:"id" doc:"The line's id."`
	Parent  string `key:"parent" doc:"The id of the line that caused it."`
	Action  string `key:"action" doc:"The action. A decision's is none for no mail."`
}

// Trace returns the trace that the line must have, if one is given.
func (l *Line) Trace() string { return l.TraceID }

// Decision expects a logged decision.
type Decision struct {
	becomes[harness.Decision]
	Line
	Input Expected `key:"input" doc:"The agent's context. Objects match as subsets."`
	Deadline
}

// Command expects a logged command.
type Command struct {
	becomes[harness.Command]
	Line
	Template        string    `key:"template" doc:"The template's name."`
	TemplateVersion string    `key:"template_version" doc:"The template's version."`
	Recipients      []string  `key:"recipients,filled" doc:"Exactly these recipients, in any order."`
	Scope           string    `key:"scope" doc:"Whom the command may write to."`
	IdempotencyKey  string    `key:"idempotency_key" doc:"The idempotency key."`
	NotBefore       time.Time `key:"not_before" doc:"The start of the time window, in RFC 3339."`
	NotAfter        time.Time `key:"not_after" doc:"The end of the time window, in RFC 3339."`
	Subject         string    `key:"subject" doc:"The subject."`
	CTAURL          string    `key:"cta_url" doc:"The URL of the call to action."`
	Data            Expected  `key:"data" doc:"The template's data. Objects match as subsets."`
	Scheduled       bool      `key:"scheduled" doc:"Its not_before is still ahead, so its mail is not missing."`
	Deadline
}

// Mail expects a delivery.
type Mail struct {
	becomes[harness.Mail]
	To          string            `key:"to" doc:"An envelope recipient. The default is anyone."`
	Also        []string          `key:"also" doc:"Further recipients of the same message."`
	Bcc         []string          `key:"bcc" doc:"Further recipients, who must not be in its headers."`
	From        string            `key:"from" doc:"The address of the From header."`
	Subject     string            `key:"subject" doc:"A part of the subject."`
	Contains    []string          `key:"contains,filled" doc:"Texts that the body must show."`
	Headers     map[string]string `key:"headers" doc:"Headers that must have exactly these values."`
	NotContains []string          `key:"not_contains,filled" doc:"Texts that must be in neither the subject nor any body."`
	Matches     []string          `key:"matches,filled" doc:"RE2 patterns that the visible text must match."`
	Attachments []Attachment      `key:"attachments" doc:"All of its attachments, in any order, inline images aside. [] is none."`
	Count       int               `key:"count" doc:"How many such messages must come. The default is 1."`
	Save        Save              `key:"save" doc:"Names for parts of the mail: code, link, link.TEXT, unsubscribe, subject or header.NAME."`
	Deadline
}

// Attachment is one attachment that a mail must have.
type Attachment struct {
	Filename    string   `key:"filename,short" doc:"A glob, such as invoice-*.pdf."`
	ContentType string   `key:"content_type" doc:"The media type."`
	SHA256      string   `key:"sha256" doc:"The hash of its bytes, in hex."`
	Contains    []string `key:"contains,filled" doc:"Texts that it must hold. Text, CSV, calendars and PDF are read."`
	NotContains []string `key:"not_contains,filled" doc:"Texts that it must not hold."`
}

// Attempts counts the tries to send.
type Attempts struct {
	becomes[harness.Attempts]
	To    string `key:"to" doc:"A recipient. The default is anyone."`
	Count int    `key:"count,required,short,zero" doc:"Exactly so many, from the run's start until the next action."`
	Deadline
}

// NoMail expects silence.
type NoMail struct {
	becomes[harness.NoMail]
	To  string        `key:"to" doc:"A recipient. The default is anyone."`
	For time.Duration `key:"for" doc:"How long to watch. Not needed with the setting idle, or just after a drained step."`
}

// Click follows a link.
type Click struct {
	becomes[harness.Click]
	Text     string  `key:"text" doc:"A part of the link's label."`
	URL      string  `key:"url" doc:"A part of the link's URL."`
	Selector string  `key:"selector" doc:"A CSS selector for the link."`
	Fresh    bool    `key:"fresh" doc:"Click without the cookies of earlier clicks."`
	Scanner  bool    `key:"scanner" doc:"A link scanner goes first, and must change nothing."`
	Watch    *Effect `key:"watch" doc:"What the scanner must not change. The default is an effect step that comes next."`
	Browser  bool    `key:"browser" doc:"Click in Chromium, for pages that need JavaScript."`
	PageChecks
	Saving
	Deadline
}

// Form says how to fill in a form.
type Form struct {
	Fields map[string]string `key:"fields" doc:"Values by each field's name, id or label."`
	Form   string            `key:"form" doc:"A CSS selector. The default is the form that has the fields."`
	Button string            `key:"button" doc:"The label, name or value of the button. The default is the form's first."`
}

// Submit sends a form.
type Submit struct {
	becomes[harness.Submit]
	Form
	Repetition
	PageChecks
	Saving
	Deadline
}

// CheckLinks requests a mail's links.
type CheckLinks struct {
	becomes[harness.CheckLinks]
	CTA         bool `key:"cta" doc:"Request the call to action too, which may spend it."`
	Unsubscribe bool `key:"unsubscribe" doc:"Request the unsubscribe links too."`
	Deadline
}

// Unsubscribe opts out.
type Unsubscribe struct {
	becomes[harness.Unsubscribe]
	Via      string `key:"via" enum:"one_click,link,mailto" doc:"The default is the first of one_click and link that the mail offers."`
	Encoding string `key:"encoding" enum:"multipart,urlencoded" doc:"How one-click is posted. The default is both."`
	Form
	Effect    *Effect `key:"effect" doc:"What must hold afterwards. The default is an effect step that comes next."`
	SendAgain *Call   `key:"send_again" doc:"Makes the application write to the recipient and to control. ${round} counts the calls."`
	Control   string  `key:"control" doc:"An address that must still get the mail."`
	Repetition
	Deadline
}

// Reading is a probe and the value that is awaited of it.
type Reading struct {
	Call
	Path string   `key:"path" doc:"A part of the value, as in order.items.0.state. A * is every item of a list."`
	Want Expected `key:"want" doc:"The value. Objects match as subsets."`
	IDs  Expected `key:"ids" doc:"What the value must list, each once. Extra and repeated IDs are side effects."`
	Deadline
}

// Effect expects a state.
type Effect struct {
	becomes[harness.Effect]
	Reading
	Name      string   `key:"name" doc:"The name of a logged effect, in place of a probe."`
	Forbid    Expected `key:"forbid" doc:"What the value must not match or hold. It is a side effect."`
	Unchanged Earlier  `key:"unchanged" doc:"The name of a saved value that this one must equal. A change is a side effect."`
	Saving
}

// Drained says that the sender has nothing queued.
type Drained struct {
	becomes[harness.Drained]
	Reading
}

// Fault is a scripted failure of the sink.
type Fault struct {
	becomes[harness.Fault]
	At     string        `key:"at" enum:"connect,ehlo,auth,mail,rcpt,data,body,ack,quit" doc:"The stage of the SMTP dialogue."`
	Do     string        `key:"do,required" doc:"drop, stall, greylist, rate_limit, a reply code, or for an app: crash or replica."`
	To     string        `key:"to" doc:"Only for mail to this recipient."`
	Times  int           `key:"times" doc:"How often the fault fires. The default is 1."`
	After  int           `key:"after,zero" doc:"How many occasions pass unharmed first."`
	Always bool          `key:"always" doc:"The fault fires every time."`
	For    time.Duration `key:"for" doc:"How long a stall, a greylisting or a rate limit lasts."`
}

// Restart stops the application and starts it again.
type Restart struct {
	becomes[harness.Restart]
	Signal string `key:"signal,short" enum:"term,kill" doc:"How it is stopped. The default is term."`
}

// Advance moves the clock.
type Advance struct {
	becomes[harness.Advance]
	By time.Duration `key:"by,required,short" doc:"How far."`
}

// Review is a question for a person.
type Review struct {
	becomes[harness.Review]
	Question string `key:"question,required,short" doc:"Shown beside the evidence, and answered with sentproof report."`
}
