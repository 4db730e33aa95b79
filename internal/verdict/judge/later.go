package judge

import (
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// lastSteps holds the number of the last step of some sorts, or 0, so that no step need look through those after it.
type lastSteps struct {
	asking, provingEffect, provingSubmit int
	// silence is of the no_mail steps that passed, and provingSilence of those that followed a trigger. "" is for all recipients.
	silence, provingSilence map[string]int
}

func findLastSteps(all []record.Step) lastSteps {
	last := lastSteps{silence: map[string]int{}, provingSilence: map[string]int{}}
	for i, step := range all {
		number := i + 1
		if asksForMail(step) {
			last.asking = number
		}
		switch {
		case !passed(step):
		case step.Kind == record.StepNoMail:
			recipients := step.Recipients
			if len(recipients) == 0 {
				recipients = []string{""}
			}
			for _, to := range recipients {
				if last.silence[to] = number; step.Proves {
					last.provingSilence[to] = number
				}
			}
		case step.Proves && step.Kind == record.StepEffect:
			last.provingEffect = number
		case step.Proves && step.Kind == record.StepSubmit:
			last.provingSubmit = number
		}
	}
	return last
}

// reconsiderSilence holds a no_mail step to the end of the run, unless a later step may have asked for mail.
func (c *judgement) reconsiderSilence(i int, check *record.Check) {
	step := c.rec.Steps[i]
	if c.last().asking <= i+1 {
		for _, d := range c.deliveriesTo(step.Recipients) {
			if !c.claimed[d.Delivery] {
				c.forbidden[d.Delivery] = true
				check.Extra = append(check.Extra, d.String())
			}
		}
	}
	if len(check.Extra) > 0 {
		check.Status, check.SideEffect, check.Got = record.Fail, true, listOr(check.Extra, "")+", came after the step"
		check.Looked, check.Next = c.rec.Closed, "find out what sent it"
		return
	}
	// A sender that could not get through has not shown that it would keep silent.
	for _, r := range c.refusalsOf(step.Recipients) {
		delivered := func(d *delivery) bool { return !d.message.Received.Before(r.attempt.Started) }
		if !r.Scripted && !r.attempt.Started.After(step.Ended) && !slices.ContainsFunc(c.deliveries, delivered) {
			check.Status, check.Got = record.Unknown, "no mail, but "+DescribeFailure(*r.attempt, r.Failure)
			check.Next = "let the sender's mail through, so that its silence means something"
		}
	}
}

// deliveriesTo returns the deliveries to some recipients, or to anyone if none is named.
func (c *judgement) deliveriesTo(recipients []string) (found []*delivery) {
	if len(recipients) == 0 {
		return c.deliveries
	}
	for _, to := range distinct(recipients) {
		found = append(found, c.to[to]...)
	}
	return found
}

// expectsSilence says whether the test asked for a recipient to get no mail.
func (c *judgement) expectsSilence(to string) bool {
	return c.last().silence[to] > 0 || c.last().silence[""] > 0
}

// provedLater says whether a later step proves the effect of one that could not itself.
func (c *judgement) provedLater(i int) bool {
	unproved, last, number := c.rec.Steps[i], c.last(), i+1
	silentIn := func(steps map[string]int) bool {
		return slices.ContainsFunc(unproved.Recipients, func(to string) bool { return max(steps[to], steps[""]) > number })
	}
	switch {
	case last.provingEffect > number:
		return true
	case unproved.Kind == record.StepUnsubscribe:
		return silentIn(last.provingSilence) || silentIn(last.silence) && c.wasAskedAgain(unproved)
	default:
		return unproved.Kind == record.StepClick && last.provingSubmit > number
	}
}

// wasAskedAgain finds the signs of a trigger that was no step: mail to someone else, or a new decision.
func (c *judgement) wasAskedAgain(optOut record.Step) bool {
	return slices.ContainsFunc(c.deliveries, func(d *delivery) bool {
		return d.message.Received.After(optOut.Ended) && !slices.Contains(optOut.Recipients, d.Recipient)
	}) || slices.ContainsFunc(c.lines, func(line record.Evidence) bool {
		return line.Kind == record.KindDecision && !line.Time.IsZero() && !lineage.LoggedBefore(line.Time, optOut.Ended)
	})
}
