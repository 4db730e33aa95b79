package judge

import (
	"fmt"
	"regexp"
	"slices"
	"sort"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// repeatReason matches the reasons of a tool that turns down a second try at what it has done once.
// "Already confirmed" is none: it calls off a reminder.
var repeatReason = regexp.MustCompile(`(?i)idempoten|duplicate|dedup|replay|\brepeat(ed)?(\W*$|[ _-](of|call|request|event|send|command|key))|` +
	`(sent|mailed|queued)[ _-]already|already[ _-](been[ _-])?(sent|send|(e-?)?mailed|delivered|notified|reminded|(en)?queued|scheduled|` +
	`processed|handled|done|seen|used|taken|spent|claimed|exists|in[ _-](progress|flight))`)

// stopsRepeat says whether a refusal turns down a second try at a command, and leaves the first alone.
func stopsRepeat(refusal, command *logLine) bool {
	beforeCommand := !refusal.Time.IsZero() && refusal.Time.Before(command.Time)
	// Nobody tries to send a command's mail before it is due.
	beforeDue := refusal.parent == command && lineage.LoggedBefore(refusal.Time, command.NotBefore)
	return !beforeCommand && !beforeDue && repeatReason.MatchString(refusal.Reason)
}

// findCancellations gives each command the first refusal, of itself or of its decision, that stops more than a repeat.
func (g *chain) findCancellations() {
	for _, command := range g.of[record.KindCommand] {
		refusals := command.led(record.KindRefusal)
		if decision := command.parent; decision != nil && decision.Kind == record.KindDecision {
			own := decision.led(record.KindRefusal)
			refusals = slices.Concat(refusals, own[:min(len(own), lineage.MaxCandidates)])
		}
		for _, refusal := range refusals {
			if !stopsRepeat(refusal, command) && (command.cancelledBy == nil || refusal.Index < command.cancelledBy.Index) {
				command.cancelledBy = refusal
			}
		}
	}
}

// silenceCheck finds mail that was sent although the agent chose none, or the tool refused.
type silenceCheck struct {
	*judgement
	rule
}

func (c *judgement) checkSilence(g *chain) []record.Check {
	r := silenceCheck{c, rule{name: "no mail came of none or of a refusal", want: "no mail"}}
	for _, refusal := range g.of[record.KindRefusal] {
		r.forbid(refusal.String(), refusal.mail)
	}
	// open says whether a trace has a line that called for mail, and closed has one against it. "" is the whole run.
	open, closed := map[string]bool{}, map[string]*logLine{}
	for _, line := range slices.Concat(g.of[record.KindDecision], g.of[record.KindCommand]) {
		if r.checkLine(line) {
			closed[line.TraceID], closed[""] = line, line
		} else {
			open[line.TraceID], open[""] = true, true
		}
	}
	for _, refusal := range g.of[record.KindRefusal] {
		if refusal.parent == nil {
			closed[refusal.TraceID], closed[""] = refusal, refusal
		}
	}
	for _, d := range c.deliveries {
		trace := ""
		if len(d.ref.Traces) > 0 {
			trace = d.ref.Traces[0]
		}
		if line := closed[trace]; line != nil && !open[trace] && !g.explained[d] {
			r.checkUncommanded(d, line)
		}
	}
	return r.checks()
}

// checkLine judges the mail of a decision or a command that should have led to none, and says whether it is one.
func (r *silenceCheck) checkLine(line *logLine) (silent bool) {
	switch commands, refusals := line.led(record.KindCommand), line.led(record.KindRefusal); {
	case line.Kind == record.KindCommand:
		if line.cancelledBy != nil {
			r.checkRefused(line, line.cancelledBy)
		}
		// Mail that no send ties to a cancelled command is other mail, which its decision may have called for.
		return len(refusals) > 0 && len(line.mail) == 0 && line.NotBefore.IsZero()
	case line.Action == lineage.ActionNone:
		mail := slices.Clone(line.mail)
		for _, command := range commands {
			mail = append(mail, command.mail...)
		}
		r.forbid(line.String(), mail)
		return true
	case len(refusals) == 0:
		return false
	default:
		i := slices.IndexFunc(refusals, func(refusal *logLine) bool { return !stopsRepeat(refusal, line) })
		if i >= 0 {
			r.checkRefused(line, refusals[i])
		}
		return len(commands) == 0 && len(line.mail) == 0
	}
}

// checkRefused judges the mail of a line against the refusal that stopped it.
func (r *silenceCheck) checkRefused(line, refusal *logLine) {
	cause := fmt.Sprintf("%s was refused (%s)", line, refusal.Reason)
	if refusal.parent != line {
		cause = fmt.Sprintf("%s was refused (%s)", refusal.parent, refusal.Reason)
	}
	var after []*delivery
	for _, d := range line.mail {
		switch {
		case !lineage.LoggedAfter(refusal.Time, d.message.Received):
			after = append(after, d)
		case line.NotBefore.IsZero() || !r.actedBetween(d, refusal):
			r.undecided(d, cause)
		}
		// Otherwise scheduled mail was rightly sent before a later step tried to cancel it.
	}
	if r.graph.Clock.Jumped() && !refusal.Time.IsZero() {
		cause += " at " + r.when(refusal.Time)
	}
	r.forbid(cause, after)
}

// checkUncommanded judges mail that no line accounts for, in a trace whose lines are all against mail.
func (r *silenceCheck) checkUncommanded(d *delivery, line *logLine) {
	earlier := lineage.LoggedAfter(line.Time, d.message.Received)
	isRefusal := line.Kind == record.KindRefusal
	switch {
	case earlier && isRefusal && repeatReason.MatchString(line.Reason):
	case !earlier || !r.claimed[d.Delivery]:
		r.forbid(line.String()+" and no command", []*delivery{d})
	case isRefusal && !r.actedBetween(d, line):
		r.undecided(d, fmt.Sprintf("%s (%s) was logged", line, line.Reason))
	}
}

// actedBetween says whether a step or an event gave the application something new between a mail and a line.
func (r *silenceCheck) actedBetween(d *delivery, line *logLine) bool {
	events := r.chain().of[record.KindEvent]
	next := sort.Search(len(events), func(i int) bool { return lineage.LoggedAfter(events[i].Time, d.message.Received) })
	actions := r.graph.Actions.Between(d.message.Received, r.rec.Closed)
	return next < len(events) && !events[next].Time.After(line.Time) ||
		len(actions) > 0 && !lineage.LoggedBefore(line.Time, actions[0].At)
}

func (r *silenceCheck) forbid(cause string, mail []*delivery) {
	if len(mail) == 0 {
		r.pass("no mail")
		return
	}
	var extra []string
	for _, d := range mail {
		extra = append(extra, d.String())
	}
	check := r.sideEffect("%s, after %s", listOr(extra, ""), cause)
	check.Extra, check.Next = extra, "let mail be sent only by a command that the tool has made, and has not called off"
}

func (r *silenceCheck) undecided(d *delivery, cause string) {
	r.unknown("%s, came and then %s; the log does not say whether that was meant to stop this mail", d, cause).Next =
		`refuse before sending; if this turned down a second try, say so in its reason, as in "duplicate"`
}
