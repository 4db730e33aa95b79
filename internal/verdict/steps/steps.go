// Package steps holds the one table of what each kind of step does and needs.
package steps

import "github.com/sentproof/sentproof/harness/record"

// Proof says when a step that passed counts as a check, and not as mere preparation.
type Proof int

// The kinds of proof.
const (
	Never   Proof = iota // it only sets things going
	IfAsked              // only if it was told what to look for, which record.Step.Proves says
	Always
)

// Traits describe a kind of step.
type Traits struct {
	// Acts says that the step can make the application do something.
	Acts bool
	// Triggers says that it gives the application a job, as a webhook does. Such a step can come twice.
	Triggers bool
	// UsesLink says that it acts as a reader who follows a mail's link.
	UsesLink bool
	// NeedsMail and NeedsPage say that it works on the last claimed mail, or on the last page.
	NeedsMail, NeedsPage bool
	// GivesPage says that a later step can work on the page that it ends on.
	GivesPage bool
	// Prepares says that it changes what later steps will meet, so that they mean nothing if it fails.
	Prepares bool
	Proves   Proof
}

var traits = map[record.StepKind]Traits{
	record.StepHTTP:        {Acts: true, Triggers: true, GivesPage: true, Proves: IfAsked},
	record.StepRun:         {Acts: true, Triggers: true},
	record.StepDecision:    {Proves: Always},
	record.StepCommand:     {Proves: Always},
	record.StepMail:        {Proves: Always},
	record.StepNoMail:      {Proves: Always},
	record.StepClick:       {Acts: true, UsesLink: true, NeedsMail: true, GivesPage: true, Proves: Always},
	record.StepSubmit:      {Acts: true, UsesLink: true, NeedsPage: true, GivesPage: true, Proves: IfAsked},
	record.StepCheckLinks:  {Acts: true, NeedsMail: true, Proves: Always},
	record.StepUnsubscribe: {Acts: true, UsesLink: true, NeedsMail: true, GivesPage: true, Proves: Always},
	record.StepEffect:      {Proves: IfAsked},
	record.StepDrained:     {},
	record.StepFault:       {Prepares: true},
	record.StepReview:      {Proves: Always},
	record.StepApp:         {},
	record.StepAttempts:    {Proves: Always},
	record.StepCheck:       {Proves: Always},
	record.StepRestart:     {Acts: true, Prepares: true},
	record.StepAdvance:     {Acts: true, Prepares: true},
	record.StepReply:       {Acts: true, Triggers: true, NeedsMail: true},
	record.StepBounce:      {Acts: true, Triggers: true, NeedsMail: true},
	record.StepComplain:    {Acts: true, Triggers: true, NeedsMail: true},
	record.StepDelivered:   {Acts: true, Triggers: true, NeedsMail: true},
	record.StepSendMail:    {Acts: true, Triggers: true},
}

// Of returns the traits of a kind. A kind of the caller's own making is a check, and nothing else.
func Of(kind record.StepKind) Traits {
	if known, ok := traits[kind]; ok {
		return known
	}
	return Traits{Proves: Always}
}

// IsCheck tells an expectation from a step that only sets things going.
func IsCheck(s record.Step) bool {
	proves := Of(s.Kind).Proves
	return proves == Always || proves == IfAsked && s.Proves
}
