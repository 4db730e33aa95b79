package judge

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// recipientCheck holds each job to one copy for each of its recipients.
type recipientCheck struct {
	*judgement
	rule
	chain *chain
	// usedRefusals, usedHeld and usedWithdrawn count what jobs have taken: each explains one mail that did not come.
	usedRefusals, usedHeld, usedWithdrawn map[string]int
	scheduled                             map[*job]bool
	cancelled                             map[owed]bool
	// excused are the losses that the guarantee allows.
	excused []record.Caveat
}

// owed is the mail of a job to one of its recipients.
type owed struct {
	*job
	to string
}

const tieThem = "log a send line with the message_id of each mail, and the command's id as its parent"

func (c *judgement) checkCopies(g *chain) []record.Check {
	r := recipientCheck{
		judgement: c, chain: g, scheduled: c.expectedAsScheduled(g), cancelled: map[owed]bool{},
		rule:         rule{name: "each command reached its recipients, and only them", want: "one copy for each recipient, and none for anyone else"},
		usedRefusals: map[string]int{}, usedHeld: map[string]int{}, usedWithdrawn: map[string]int{},
	}
	// Mail that a provider holds, or that was withdrawn, is likelier to be that of a command with a time.
	for _, timed := range []bool{true, false} {
		for _, j := range g.jobs {
			if j.lead.NotBefore.IsZero() != timed {
				r.checkJob(j)
			}
		}
	}
	r.checkStillHeld()
	checks := r.checks()
	if len(checks) > 0 {
		addCaveats(&checks[0], r.excused[:min(len(r.excused), maxNotes)]...)
	}
	return checks
}

func (r *recipientCheck) checkJob(j *job) {
	command := j.lead
	if len(j.commands) == 1 && len(command.led(record.KindRefusal)) > 0 && len(command.mail) == 0 && command.NotBefore.IsZero() {
		r.pass("none for %s, which was refused", command)
		return
	}
	recipients := distinct(command.Recipients)
	if len(recipients) == 0 && command.Span != "" {
		// The span does not say whom the tool was to mail, so it is held only to what came.
		recipients = distinct(slices.Concat(slices.Sorted(maps.Keys(j.mail)), slices.Sorted(maps.Keys(j.unclear))))
		if len(recipients) == 0 && command.cancelledBy == nil {
			r.pending = true
			r.unknown("no mail is known to have come of %s", command).Next =
				"see whether the tool sent any, and let the instrumentation record the tool's arguments"
		}
	}
	named := map[string]bool{}
	for _, to := range recipients {
		named[to] = true
		r.checkRecipient(j, to)
	}
	for _, to := range slices.Sorted(maps.Keys(j.mail)) {
		if !named[to] {
			breach := r.sideEffect("%s names %s, but its mail went to %s", command, listOr(command.Recipients, "nobody"), to)
			breach.Extra, breach.Next = []string{j.mail[to][0].String()}, "send to the command's recipients and nobody else"
		}
	}
}

func (r *recipientCheck) checkRecipient(j *job, to string) {
	command, mail := j.lead, j.mail[to]
	switch {
	case j.unclear[to]:
		r.pending = true
		r.unknown("several commands name %s, so it is not known which mail is that of %s", to, command).Next = tieThem
	case len(mail) == 1:
		r.pass("one copy for %s", to)
	case len(mail) > 1 && j.guessed[to] && !slices.ContainsFunc(mail, func(d *delivery) bool { return !r.claimed[d.Delivery] }):
		r.pending = true
		r.unknown("%s got %d mails, and it is not known which is that of %s", to, len(mail), command).Next = tieThem
	case len(mail) > 1:
		r.sideEffect("%s got %d copies of the mail of %s", to, len(mail), command).Next = "send a command's mail once"
	case take(r.usedWithdrawn, to, r.withdrawn[to]):
		r.pass("none for %s, as the mail was withdrawn at the provider", to)
	case command.cancelledBy != nil:
		r.cancelled[owed{j, to}] = true
		r.pass("none for %s, as %s was cancelled", to, command)
	case command.NotBefore.After(r.rec.Closed):
		take(r.usedHeld, to, len(r.absence.held[to]))
		r.checkNotDue(j, to)
	default:
		r.checkAbsent(j, to)
	}
}

// checkStillHeld finds mail that the application called off, and left with the provider.
func (r *recipientCheck) checkStillHeld() {
	for _, j := range r.chain.jobs {
		for _, to := range distinct(j.lead.Recipients) {
			if held := r.absence.held[to]; r.cancelled[owed{j, to}] && take(r.usedHeld, to, len(held)) {
				r.fail("%s was cancelled, but the provider still holds mail to %s until %s", j.lead, to, r.when(held[r.usedHeld[to]-1])).Next =
					"cancel the mail at the provider too"
			}
		}
	}
}

// take uses up one of a recipient's explanations, if any is left.
func take(used map[string]int, to string, available int) bool {
	if used[to] >= available {
		return false
	}
	used[to]++
	return true
}

// checkNotDue wants the test to expect the delay, since a wrong time zone looks the same.
func (r *recipientCheck) checkNotDue(j *job, to string) {
	due := r.when(j.lead.NotBefore)
	if r.scheduled[j] || r.expectsSilence(to) {
		r.pass("none yet for %s, as it is due at %s", to, due)
		return
	}
	r.unknown("the mail of %s to %s is not due until %s, %s after the run ended",
		j.lead, to, due, wording.Duration(j.lead.NotBefore.Sub(r.rec.Closed))).Next =
		"if it is meant to wait, expect that with `command: {scheduled: true}`; if not, check the time zone of not_before"
}

func (r *recipientCheck) checkAbsent(j *job, to string) {
	command, end := j.lead, len(r.rec.Steps)
	if r.chain.doneByAnother(j, to) {
		r.pass("one copy for %s", to)
		return
	}
	last, refused := r.takeRefusal(j, to)
	if (refused || r.refusedSince(command, to)) && r.expectsSilence(to) {
		r.pass("none for %s, who was refused and expected to get none", to)
		return
	}
	if why := r.excusedLoss(to, later(command.Time, command.NotBefore)); why != "" && !refused {
		r.pass("none for %s, after a crash", to)
		r.excused = append(r.excused, record.Caveat{Kind: record.CaveatTolerated, Text: why})
		return
	}
	if held := r.absence.held[to]; take(r.usedHeld, to, len(held)) {
		r.unknown("the provider holds the mail of %s to %s until %s", command, to, r.when(held[r.usedHeld[to]-1])).Next =
			"advance the clock past that time, or log it as not_before and expect `command: {scheduled: true}`"
		return
	}
	// Accepted mail may be on its way to a mailbox, so that alone does not end the wait.
	r.pending = r.pending || !refused && !r.drainedAfter(end)
	breach := r.unknown("no mail of %s has reached %s", command, to)
	breach.Next = "see whether the sender still has it queued"
	if len(r.breaches) <= maxBreaches {
		breach.Notes = r.refusalNotes(to)
	}
	if r.graph.Clock.Jumped() && !command.NotBefore.IsZero() {
		breach.Got += fmt.Sprintf(" by %s, though it was due at %s", r.when(r.rec.Closed), r.when(command.NotBefore))
	}
	if why := r.whyAbsent(to, end, len(r.to[to]), last, refused); why != "" {
		breach.Status, breach.Got, breach.Missing = record.Fail, breach.Got+", and "+why, []string{"mail to " + to}
		breach.Next = "send it to this recipient alone, once the cause is mended"
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// takeRefusal returns the next refusal for good that can be of a job's mail. One from before the command is
// not, unless the job has a failed send: an application may log its command after it has tried.
func (r *recipientCheck) takeRefusal(j *job, to string) (refusal, bool) {
	standing := r.standing[to]
	failed := slices.ContainsFunc(j.lead.led(record.KindSend), func(send *logLine) bool { return !lineage.NotFailed(send.Line) })
	for take(r.usedRefusals, to, len(standing)) {
		if next := standing[r.usedRefusals[to]-1]; failed || !olderThan(next, j.lead) {
			return next, true
		}
	}
	return refusal{}, false
}

// refusedSince says whether a recipient was refused for good at any time since a command.
func (r *recipientCheck) refusedSince(command *logLine, to string) bool {
	final := r.final[to]
	return len(final) > 0 && !olderThan(final[len(final)-1], command)
}

func olderThan(r refusal, command *logLine) bool {
	return lineage.LoggedAfter(command.Time, later(r.attempt.Started, r.attempt.Ended))
}
