package judge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

const (
	// maxHeadline is how much of what was seen a headline tells.
	maxHeadline = 200
	// maxBare is the length below which what a step saw says little without what it wanted.
	maxBare = 60
)

// fault says what went wrong when a check did not pass. A check's own name says what should hold.
type fault struct {
	// doubt is for a check that is unknown, where that reads differently.
	wrong, doubt string
	// piece is the piece of evidence that is at fault, if one is.
	piece record.Piece
}

const (
	inDecision = record.PieceDecision
	inCommand  = record.PieceCommand
	inMessage  = record.PieceMessage
	inEffect   = record.PieceEffect
)

// faults is by the names of the checks that no step asks for. A * stands for the part of a name that varies.
var faults = map[string]fault{
	"nobody got a duplicate":             {wrong: "a duplicate was sent", piece: inMessage},
	"no other mail was sent":             {"unexpected mail was sent", "mail came that no step claimed", inMessage},
	"no message is broken":               {"a message is broken", "a message could not be checked", inMessage},
	"no mail after the *":                {wrong: "mail was sent that should have stopped", piece: inMessage},
	"nobody's mail gives away another's": {wrong: "one person's mail gives away another's", piece: inMessage},
	"the mail is grounded":               {"the mail has invented facts", "the mail's facts could not be traced", inMessage},

	"each decision's action is allowed":                  {wrong: "an action was chosen that is not allowed", piece: inDecision},
	"each decision was carried out or refused":           {"a decision led to the wrong command", "a decision led to nothing", inCommand},
	"the chain has no gap":                               {wrong: "the chain of evidence has a gap"},
	"each command is well-formed":                        {wrong: "a command is malformed", piece: inCommand},
	"no idempotency key was used twice":                  {wrong: "an idempotency key was used twice", piece: inCommand},
	"each command reached its recipients, and only them": {"the recipients differ from the command's", "a command's mail was not seen", inMessage},
	"each mail came inside its time window":              {"mail came outside its time window", "a mail's time could not be checked", inMessage},
	"each mail is what its command says":                 {"a mail differs from its command", "a mail could not be compared with its command", inMessage},
	"no mail came of none or of a refusal":               {"mail was sent against a decision or a refusal", "mail may have been sent against a refusal", inMessage},
	"each send's result agrees with the wire":            {"the log misreports a send", "a logged send could not be confirmed", inMessage},

	"a temporary refusal* is retried":              {"mail was dropped after a temporary refusal", "no retry was seen after a temporary refusal", inMessage},
	"a permanent refusal* is not retried":          {"mail was tried again after a permanent refusal", "mail may have been tried again after a permanent refusal", inMessage},
	"a failed QUIT is not taken for a failed send": {"a failed QUIT was taken for a failed send", "a failed QUIT may have been taken for a failed send", inMessage},

	"the application gets ready":        {wrong: "the application did not start"},
	"the application gets ready again":  {wrong: "the application did not start again"},
	"the application keeps running":     {wrong: "the application died"},
	"the application ran until the end": {wrong: "the application stopped early"},
	"the test's own checks":             {wrong: "the test failed by itself"},
	"the run starts":                    {wrong: "the run did not start"},
	"the run came to an end":            {wrong: "the run did not come to an end"},
	"the scenario was run":              {wrong: "the scenario was not run"},
	"something was checked":             {wrong: "nothing was checked"},
	"adopt a trace":                     {wrong: "a trace could not be adopted"},
	"save *":                            {wrong: "a value could not be saved"},

	"all four pieces of evidence are there":   {wrong: "a piece of evidence is missing"},
	"the agent's spans came":                  {wrong: "the agent's spans are missing"},
	"the provider's double serves every call": {wrong: "the provider's double could not serve a call"},
	"every evidence line is well-formed":      {wrong: "an evidence line is malformed"},
	"every export of spans is readable":       {wrong: "an export of spans could not be read"},
	"all of the trace's spans were kept":      {wrong: "spans were dropped"},
	"all of the trace was read":               {wrong: "part of the trace was not read"},
	"the server still has all of the mail":    {wrong: "the server has lost mail"},
	"every message names one test":            {wrong: "a message names several tests"},
	"each mail can be tied to its trace":      {wrong: "a mail could not be tied to its trace"},
	"the mail is readable":                    {wrong: "the mail could not be read"},
	"the log is readable":                     {wrong: "the log could not be read"},
	"the idle probe can be read":              {wrong: "the idle probe could not be read"},
	"no mail is still on its way":             {wrong: "mail was still on its way"},
}

var stepFaults = map[record.StepKind]fault{
	record.StepHTTP:        {"a request got the wrong answer", "a request did not get through", ""},
	record.StepRun:         {"a program failed", "a program did not finish", ""},
	record.StepDecision:    {"the decision is not the expected one", "no decision was seen", inDecision},
	record.StepCommand:     {"the command is not the expected one", "no command was seen", inCommand},
	record.StepMail:        {"the mail is not as expected", "the mail could not be checked", inMessage},
	record.StepNoMail:      {"forbidden mail was sent", "the absence of mail is not confirmed", inMessage},
	record.StepAttempts:    {"the number of attempts is wrong", "the attempts could not be counted", inMessage},
	record.StepCheckLinks:  {"a link is broken", "the links could not be checked", inMessage},
	record.StepClick:       {"the link did not work", "the link is not proved to work", inEffect},
	record.StepSubmit:      {"the form did not work", "the form is not proved to work", inEffect},
	record.StepUnsubscribe: {"unsubscribing did not work", "unsubscribing is not proved to work", inEffect},
	record.StepEffect:      {"the effect is not the expected one", "the effect could not be confirmed", inEffect},
	record.StepDrained:     {wrong: "the sender did not drain"},
	record.StepFault:       {wrong: "a fault did not happen as scripted"},
	record.StepReview:      {"a person rejected it", "a person must look", ""},
	record.StepCheck:       {wrong: "a check of the test's own did not pass"},
	record.StepRestart:     {wrong: "the application was not restarted"},
	record.StepAdvance:     {wrong: "the clock could not be moved"},
	record.StepReply:       {wrong: "the application did not take the reply"},
	record.StepBounce:      {wrong: "the application did not take the bounce"},
	record.StepComplain:    {wrong: "the application did not take the complaint"},
	record.StepDelivered:   {wrong: "the application did not take the delivery event"},
	record.StepSendMail:    {wrong: "the application did not take the mail"},
}

func stepOf(rec *record.Record, check record.Check) record.Step {
	if rec == nil || check.Step < 1 || check.Step > len(rec.Steps) {
		return record.Step{}
	}
	return rec.Steps[check.Step-1]
}

// isAsked says whether a step of the test asked for a check.
func isAsked(step record.Step) bool { return step.Kind != "" && step.Kind != record.StepApp }

func faultOf(step record.Step, check record.Check) fault {
	switch {
	case step.Blocked:
		return fault{wrong: "the step was not done"}
	case step.Kind == record.StepMail && step.Absent && len(step.Mismatched) == 0:
		return fault{"the mail is missing", "the mail did not come in time", inMessage}
	case check.SideEffect && steps.Of(step.Kind).UsesLink:
		return fault{wrong: "a link changed what it should have left alone", piece: inEffect}
	case isAsked(step):
		return cmp.Or(stepFaults[step.Kind], fault{wrong: "a step did not pass"})
	}
	if known, ok := faults[check.Name]; ok {
		return known
	}
	for name, known := range faults {
		if before, after, varies := strings.Cut(name, "*"); varies && strings.HasPrefix(check.Name, before) && strings.HasSuffix(check.Name, after) {
			return known
		}
	}
	return fault{wrong: "this did not hold: " + check.Name, doubt: "this is not confirmed: " + check.Name}
}

// Fault says in a few words what went wrong with a check that did not pass. The record may be nil.
func Fault(rec *record.Record, check record.Check) string {
	return faultOf(stepOf(rec, check), check).text(check.Status)
}

func (f fault) text(status record.Status) string {
	if status == record.Fail {
		return f.wrong
	}
	return cmp.Or(f.doubt, f.wrong)
}

// PieceAtFault returns the piece of evidence that a check found fault with, or "".
func PieceAtFault(rec *record.Record, check record.Check) record.Piece {
	if check.Status == record.Pass {
		return ""
	}
	return faultOf(stepOf(rec, check), check).piece
}

// Headline says in a line what decided a verdict that is not complete, and what was seen. The record may be nil.
func Headline(rec *record.Record, v record.Verdict) string {
	if v.State == record.Complete {
		return ""
	}
	checks := Ranked(rec, v.Checks)
	if len(checks) == 0 || checks[0].Status == record.Pass {
		return "nothing was checked"
	}
	check := checks[0]
	seen := wording.Excerpt(check.Got, maxHeadline)
	switch {
	case check.Status == record.Review:
		seen = wording.Excerpt(check.Want, maxHeadline)
	case wrongText(check) != "":
		seen = wording.Excerpt(wrongText(check), maxHeadline)
	case check.Status == record.Fail && isAsked(stepOf(rec, check)) && check.Want != "" && len(seen) < maxBare && !stepOf(rec, check).Absent:
		seen += " (wanted: " + wording.Excerpt(check.Want, maxHeadline) + ")"
	}
	return strings.TrimSuffix(Fault(rec, check)+": "+seen, ": ")
}

// Ranked sorts a copy of the checks: side effects, failures, reviews, unknowns, passes. Of the unknowns, an application
// or a run that did not work comes first, as the cause of the others, and steps that were not done come last.
func Ranked(rec *record.Record, checks []record.Check) []record.Check {
	rank := func(c record.Check) int {
		step := stepOf(rec, c)
		return slices.Index([]bool{
			c.Status == record.Fail && c.SideEffect,
			c.Status == record.Fail,
			c.Status == record.Unknown && step.Kind == record.StepApp,
			c.Status == record.Review,
			c.Status == record.Unknown && !step.Blocked,
			c.Status != record.Pass,
			true,
		}, true)
	}
	return slices.SortedStableFunc(slices.Values(checks), func(a, b record.Check) int { return cmp.Compare(rank(a), rank(b)) })
}
