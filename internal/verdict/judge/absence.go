package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// absence is what tells mail that has not come yet from mail that never will.
type absence struct {
	// refusals holds every failure that concerned a recipient, or "" for an attempt that named nobody.
	refusals map[string][]refusal
	// final holds each recipient's refusals for good, and standing those that no other outcome has followed.
	final, standing map[string][]refusal
	// accepted counts, for each recipient, the sends that were logged as accepted and should have led to a delivery.
	accepted map[string]int
	// undelivered counts the mail that a provider accepted and did not deliver: it repeated
	// a key, is held until it is due, was withdrawn, or was dropped. The recipient "" counts it for all.
	undelivered map[string]int
	// held has the times at which each recipient's held mail is due, and withdrawn counts what was cancelled.
	held      map[string][]time.Time
	withdrawn map[string]int
	// lastDrained returns the index of the last drained step that passed, or -1.
	lastDrained func() int
	blind       bool
}

// refusal is a failure that kept an attempt's mail from a recipient.
type refusal struct {
	inbox.Failure
	attempt *inbox.Attempt
}

func (c *judgement) indexAbsence() {
	c.absence = absence{
		refusals: map[string][]refusal{}, final: map[string][]refusal{}, standing: map[string][]refusal{},
		accepted: map[string]int{}, undelivered: map[string]int{}, held: map[string][]time.Time{}, withdrawn: map[string]int{},
		blind: slices.ContainsFunc(c.rec.Gaps, func(gap record.Gap) bool { return gap.Blind }),
	}
	// It is found on first use, which is after the steps were matched again.
	c.lastDrained = sync.OnceValue(func() int {
		for i, step := range slices.Backward(c.rec.Steps) {
			if step.Kind == record.StepDrained && passed(step) {
				return i
			}
		}
		return -1
	})
	for _, attempt := range c.graph.Attempts {
		c.indexFailures(attempt.Item)
		c.indexOutcomes(attempt.Item)
		c.indexUndelivered(attempt.Item)
	}
	// Mail may have come by a way that left no attempt.
	for to, refusals := range c.standing {
		for _, d := range c.to[to] {
			for len(refusals) > 0 && !d.message.Received.Before(refusals[0].attempt.Started) {
				refusals = refusals[1:]
			}
		}
		c.standing[to] = refusals
	}
	for _, line := range c.lines {
		if line.Kind == record.KindSend && line.Result == record.SendAccepted {
			for _, to := range distinct(line.Recipients) {
				c.accepted[to]++
			}
		}
	}
	for to := range c.accepted {
		c.accepted[to] -= c.undelivered[to]
	}
	for d := range c.tolerated {
		c.accepted[d.Recipient]--
	}
}

// indexFailures files the failures of an attempt that named nobody under "".
func (c *judgement) indexFailures(a *inbox.Attempt) {
	for _, failure := range a.Failures {
		recipients := a.Envelope.To
		switch {
		case failure.Recipient != "":
			recipients = []string{failure.Recipient}
		case a.Accepted():
			continue
		case len(recipients) == 0:
			recipients = []string{""}
		}
		for _, to := range recipients {
			to = strings.ToLower(to)
			c.refusals[to] = append(c.refusals[to], refusal{failure, a})
		}
	}
}

func (c *judgement) indexOutcomes(a *inbox.Attempt) {
	refusals := lineage.Refusals(a)
	for _, to := range append([]string{""}, a.Envelope.To...) {
		if to = strings.ToLower(to); !refusals[to].ForGood() {
			delete(c.standing, to)
		}
	}
	for to, r := range refusals {
		if r.Dropped {
			c.undelivered[to]++
			c.undelivered[""]++
		}
		if r.ForGood() {
			c.final[to] = append(c.final[to], refusal{r.Failure, a})
			c.standing[to] = append(c.standing[to], refusal{r.Failure, a})
		}
	}
}

func (c *judgement) indexUndelivered(a *inbox.Attempt) {
	for _, held := range a.Held {
		c.undelivered[""]++
		for _, to := range held.To {
			to = strings.ToLower(to)
			c.undelivered[to]++
			c.held[to] = append(c.held[to], held.Due)
		}
	}
	if !a.Suppressed && len(a.Withdrawn) == 0 {
		return
	}
	c.undelivered[""] += max(1, len(a.Withdrawn))
	for _, to := range a.Envelope.To {
		to = strings.ToLower(to)
		c.undelivered[to]++
		if !a.Suppressed {
			c.withdrawn[to]++
		}
	}
}

// drainedAfter says whether the sender was drained of all that it was asked for before a step, counted from 0.
func (c *judgement) drainedAfter(step int) bool {
	return !c.rec.Policy.Relayed && (c.rec.End == record.EndDrained || c.lastDrained() >= step)
}

// askedAt returns when the mail that a step waits for was asked for at the latest, or the zero time if that is not known.
func (c *judgement) askedAt(step int) time.Time {
	if step >= len(c.rec.Steps) {
		return time.Time{}
	}
	actions := c.graph.Actions.Until(c.rec.Steps[step].Started)
	for _, action := range slices.Backward(actions) {
		if action.Item.Kind != record.StepRestart && action.Item.Kind != record.StepCheckLinks {
			return action.At
		}
	}
	return time.Time{}
}

// refusedForGood returns the reply that told the sender to give up on the mail that a step waits for. That must be
// the last thing that happened to the recipient, must follow the last trigger, and must not be known to be other mail.
func (c *judgement) refusedForGood(to string, step int) (refusal, bool) {
	standing := c.standing[to]
	if len(standing) == 0 {
		return refusal{}, false
	}
	r := standing[len(standing)-1]
	if step >= len(c.rec.Steps) {
		return r, true
	}
	waiting := c.rec.Steps[step]
	silences := c.graph.Silences.Between(r.attempt.Started, waiting.Started)
	expected := slices.ContainsFunc(silences, func(s lineage.Timed[*record.Step]) bool { return covers(*s.Item, to) })
	return r, !expected && !r.attempt.Started.Before(c.askedAt(step)) && mayBeExpected(r.attempt, waiting.Expect)
}

// mayBeExpected is false if the subject of a refused message shows that a step was waiting for another.
func mayBeExpected(refused *inbox.Attempt, expect *record.Expectation) bool {
	if len(refused.Body) == 0 || expect == nil || expect.Mail == nil {
		return true
	}
	subject := inbox.Message{Raw: refused.Body}.Header().Get("Subject")
	return strings.Contains(htmltext.Fold(subject), htmltext.Fold(expect.Mail.Subject))
}

// confirmedAbsent says why the mail that a step waits for will never come, or "" if it still may.
// The count is of the recipient's deliveries that are known to be other mail.
func (c *judgement) confirmedAbsent(to string, step, accounted int) string {
	r, refused := c.refusedForGood(to, step)
	if !refused && c.mailAhead(to) {
		return ""
	}
	return c.whyAbsent(to, step, accounted, r, refused)
}

func (c *judgement) whyAbsent(to string, step, accounted int, r refusal, refused bool) string {
	switch {
	case c.blind:
		return ""
	case refused && (r.Code/100 == 2 || r.Unheard):
		return r.Text
	case refused:
		return fmt.Sprintf("the sink refused it for good with %d", r.Code)
	case c.drainedAfter(step):
		return "the sender is drained"
	case c.accepted[to] > accounted:
		return "the sender logged it as accepted"
	default:
		return ""
	}
}

// refusalNotes tells of the failed attempts that concern the recipients, or all if there are none.
func (c *judgement) refusalNotes(recipients ...string) []string {
	var notes []string
	refusals := c.refusalsOf(recipients)
	for _, r := range refusals[max(0, len(refusals)-lineage.MaxCandidates):] {
		notes = append(notes, DescribeFailure(*r.attempt, r.Failure))
	}
	return wording.FirstFew(distinct(notes), maxNotes)
}

func (c *judgement) refusalsOf(recipients []string) []refusal {
	if len(recipients) == 0 {
		recipients = slices.Collect(maps.Keys(c.refusals))
	}
	var found []refusal
	for _, to := range distinct(append([]string{""}, recipients...)) {
		found = append(found, c.refusals[to]...)
	}
	slices.SortStableFunc(found, func(a, b refusal) int {
		return cmp.Or(a.attempt.Started.Compare(b.attempt.Started), cmp.Compare(a.attempt.ID, b.attempt.ID), cmp.Compare(a.Recipient, b.Recipient))
	})
	return found
}

// DescribeFailure says in a sentence how an attempt failed.
func DescribeFailure(a inbox.Attempt, f inbox.Failure) string {
	what := "an attempt"
	if to := cmp.Or(f.Recipient, strings.Join(a.Envelope.To, ", ")); to != "" {
		what += " for " + to
	}
	text := fmt.Sprintf("%s failed at %s: %s", what, f.At, f.Text)
	if f.Code != 0 {
		text = fmt.Sprintf("%s was refused at %s: %d %s", what, f.At, f.Code, f.Text)
	}
	if f.Unheard && a.Via == inbox.ViaAPI {
		text += " (the sender was not told)"
	} else if f.Unheard {
		text += " (the sender did not stay to hear it)"
	}
	return text
}

func covers(noMail record.Step, to string) bool {
	return len(noMail.Recipients) == 0 || slices.Contains(noMail.Recipients, to)
}
