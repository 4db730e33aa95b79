package hazard

import (
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

// Outcome is a run that has ended.
type Outcome struct {
	Record  *record.Record
	Verdict record.Verdict
	// Values are the run's own, by names such as "address.ana".
	Values map[string]string
}

// Variant says why the same hazards are played more than once.
type Variant string

// The variants.
const (
	Later Variant = "later" // with the clock moved on
	Alone Variant = "alone" // with no other trial beside it
	Again Variant = "again" // just as before
)

// Trial is one run of the test. The clean one has no hazards and no script.
type Trial struct {
	Hazards []Hazard
	Variant Variant
	Script  *Script

	// Outcome is the run's, with what the hazards excuse marked as passed. Its Record is nil if the trial was not run.
	Outcome
	// NotTried says why the trial says nothing about the application.
	NotTried string
	// Provisional says that the trial did not pass, and that another variant will decide.
	Provisional bool

	plan *plan
	// crowded says that other trials ran beside it.
	crowded bool
}

// Ran says whether the trial has a verdict that counts.
func (t *Trial) Ran() bool { return t.Record != nil && t.NotTried == "" }

// Failed says that the trial ran and is not complete.
func (t *Trial) Failed() bool { return t.Ran() && t.Verdict.State != record.Complete }

// Name says which trial it is.
func (t *Trial) Name() string {
	var parts []string
	for _, h := range t.Hazards {
		parts = append(parts, h.String())
	}
	if parts == nil {
		return "clean"
	}
	return strings.Join(parts, " + ")
}

// Finish gives the trial its outcome, and decides what that means.
func (t *Trial) Finish(outcome Outcome) {
	t.Outcome = outcome
	t.Verdict.Checks = slices.Clone(t.Verdict.Checks)
	t.excuse()
	t.NotTried = t.whyNotTried()
	switch {
	case !t.Failed() || t.plan == nil:
	case len(t.Hazards) == 0 && t.Variant == Again:
		t.Verdict.State = record.Unverified // nothing shows the application to be wrong
	case len(t.Hazards) == 0:
		t.Provisional = len(t.Verdict.Duplicates) == 0
	default:
		t.Provisional = t.needsTime() || t.crowded && t.Verdict.State == record.Unverified
	}
}

// needsTime says that the mail may only be waiting for a retry or a lease of minutes.
func (t *Trial) needsTime() bool {
	if t.plan.later == 0 || t.Variant != "" || len(t.Script.Faults) == 0 || t.Verdict.State == record.SideEffect {
		return false
	}
	// A sender that keeps trying a final refusal is never drained, and no time mends that.
	retried := func(check record.Check) bool {
		return check.Status == record.Fail && strings.HasPrefix(check.Name, checkPermanent)
	}
	return !slices.ContainsFunc(t.open(), retried) && slices.ContainsFunc(t.open(), func(check record.Check) bool {
		return t.isLoss(check) || t.stepOf(check).Kind == record.StepDrained
	})
}

func (t *Trial) stepOf(check record.Check) record.Step {
	if check.Step < 1 || check.Step > len(t.Record.Steps) {
		return record.Step{}
	}
	return t.Record.Steps[check.Step-1]
}

// open returns the checks that did not pass, but for those of steps that were never done.
func (t *Trial) open() []record.Check {
	return slices.DeleteFunc(slices.Clone(t.Verdict.Checks), func(check record.Check) bool {
		return check.Status == record.Pass || t.stepOf(check).Blocked
	})
}

func (t *Trial) whyNotTried() string {
	open := t.open()
	if len(t.Hazards) == 0 || len(open) == 0 {
		return ""
	}
	if t.stepOf(open[0]).Inapplicable {
		return t.tidy(open[0].Got)
	}
	// With several faults, the test's own among them, one may take away another's occasion.
	isFault := func(step record.Step) bool { return step.Kind == record.StepFault }
	faults := slices.DeleteFunc(slices.Clone(t.Record.Steps), func(step record.Step) bool { return !isFault(step) })
	onlyFaults := !slices.ContainsFunc(open, func(check record.Check) bool { return !isFault(t.stepOf(check)) })
	if onlyFaults && len(open) < len(faults) && !slices.ContainsFunc(t.Record.Steps, func(step record.Step) bool { return step.Blocked }) {
		return "one fault removed the place of another"
	}
	return ""
}

// The judge's checks that an exploration must tell apart.
const (
	checkOtherMail = "no other mail was sent"
	checkPieces    = "all four pieces of evidence are there"
	checkPermanent = "a permanent refusal"
	checkTemporary = "a temporary refusal"
)

// excuse passes the checks that a sound application fails because of the script itself.
func (t *Trial) excuse() {
	refused := t.refusedStep()
	var states []record.State
	changed := false
	for i := range t.Verdict.Checks {
		check := &t.Verdict.Checks[i]
		if why := t.whyExcused(*check, refused); check.Status != record.Pass && why != "" {
			caveat := record.Caveat{Kind: record.CaveatNotChecked, Text: why}
			check.Status, check.SideEffect, check.Next, changed = record.Pass, false, "", true
			check.Caveats, check.Notes = append(slices.Clip(check.Caveats), caveat), append(slices.Clip(check.Notes), caveat.String())
		}
		states = append(states, stateOf(*check))
	}
	if changed {
		t.Verdict.State = record.Worst(states...)
	}
}

func (t *Trial) whyExcused(check record.Check, refused int) string {
	switch {
	case check.Status == record.Review:
		return "a review, which no trial can answer"
	case refused > 0 && check.Step == refused:
		return "the answer to a step whose mail was refused for good, which may be an error"
	case refused > 0 && (t.stepOf(check).Blocked || check.Name == checkOtherMail && check.Status == record.Unknown):
		return "what follows a step whose mail was refused for good"
	case check.Name == checkPieces && t.Script != nil && t.Script.shortened:
		return "the evidence of steps that were left out"
	case check.Name == checkOtherMail && check.Status == record.Fail && len(check.Extra) <= t.unexpected():
		return "mail whose step was left out, or that was scheduled"
	}
	return ""
}

// refusedStep returns the number of the step that reported the hazard's final refusal as its own failure, or 0.
func (t *Trial) refusedStep() int {
	if _, rejects := find(t.Hazards, record.HazardReject); !rejects {
		return 0
	}
	for _, check := range t.open() {
		step := t.stepOf(check)
		if steps.Of(step.Kind).Acts && check.Status == record.Fail && slices.ContainsFunc(t.Record.Attempts, func(a inbox.Attempt) bool {
			during := !a.Started.Before(step.Started) && !a.Started.After(step.Ended)
			return during && slices.ContainsFunc(a.Failures, func(f inbox.Failure) bool { return f.Scripted && f.Permanent })
		}) {
			return check.Step
		}
	}
	return 0
}

// Repeatable returns the script that shows the trial again, and that passes once the application is mended. A step may
// report the hazard's final refusal as its own failure. It may then answer anything, and what it blocked is left out.
func (t *Trial) Repeatable() *Script {
	if t.Script == nil {
		return nil
	}
	failed := func(i int) bool {
		return slices.ContainsFunc(t.Record.Steps[i].Checks, func(check record.Check) bool { return check.Status != record.Pass })
	}
	script, refused := *t.Script, false
	script.Moves = nil
	for i, move := range t.Script.Moves {
		if i += len(script.Faults); i < len(t.Record.Steps) {
			if refused && t.Record.Steps[i].Blocked {
				continue
			}
			move.Refused = move.MayFail && !t.Record.Steps[i].Blocked && failed(i)
			refused = refused || move.Refused
		}
		script.Moves = append(script.Moves, move)
	}
	return &script
}

// unexpected is how many deliveries may come that no step of the script claims.
func (t *Trial) unexpected() int {
	if t.Script == nil {
		return 0
	}
	count := t.Script.dropped
	if jumps := t.Record.Jumps; t.Script.shortened && t.plan.later > 0 && len(jumps) > 0 {
		for _, m := range t.Record.Messages {
			if m.Received.After(jumps[0].From) {
				count += len(m.Recipients())
			}
		}
	}
	return count
}

func stateOf(check record.Check) record.State {
	switch {
	case check.Status == record.Pass:
		return record.Complete
	case check.Status != record.Fail:
		return record.Unverified
	case check.SideEffect:
		return record.SideEffect
	}
	return record.Partial
}

// Unattended returns those of a script's last moves that can be done after the test itself has stopped.
// Its own steps then no longer act, so the mail that they would have asked for is not expected.
func (t *Trial) Unattended(moves []Move) []Move {
	var left []Move
	missedAction := false
	for _, move := range moves {
		missedAction = missedAction || move.Op == Keep && t.plan.acts(move.Step)
		if move.InPlace() && missedAction {
			t.Script.dropped, t.Script.shortened = t.Script.dropped+len(move.To), true
		} else {
			left = append(left, move)
		}
	}
	return left
}
