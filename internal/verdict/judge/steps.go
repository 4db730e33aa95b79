package judge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

func usesLink(kind record.StepKind) bool { return steps.Of(kind).UsesLink }

const claimIsGone = "the mail that this step claimed is not in the record"

func asksForMail(s record.Step) bool {
	return !s.Blocked && (steps.Of(s.Kind).Acts || s.Kind == record.StepMail)
}

func passed(s record.Step) bool {
	return !s.Blocked && !slices.ContainsFunc(s.Checks, func(check record.Check) bool { return check.Status != record.Pass })
}

// stepChecks goes over what each step saw, with all that the run saw later.
func (c *judgement) stepChecks() []record.Check {
	checks := []record.Check{}
	lossExcused := false
	for i, step := range c.rec.Steps {
		own := slices.Clone(step.Checks)
		switch {
		case step.Blocked && lossExcused && !c.stepFailed:
			own = []record.Check{{Status: record.Pass, Want: "the step is done", Got: "not done"}}
			addCaveats(&own[0], record.Caveat{Kind: record.CaveatNotChecked, Text: "the steps that build on the mail that was lost"})
		case step.Blocked:
			own = []record.Check{{Status: record.Unknown, Want: "the step is done", Got: "not done, because an earlier step failed"}}
		case len(own) > 0:
			c.reconsider(i, &own[0])
		}
		excused := (step.Absent || step.Blocked) && len(own) > 0 && own[0].Status == record.Pass
		lossExcused = lossExcused || excused
		for _, check := range own {
			check.Name, check.Step = cmp.Or(check.Name, step.Name, string(step.Kind)), i+1
			if check.Looked.IsZero() {
				check.Looked = cmp.Or(step.Ended, c.rec.Closed)
			}
			checks = append(checks, check)
		}
		if !passed(step) && !excused && step.Kind != record.StepReview && step.Kind != record.StepFault {
			c.stepFailed = true
		}
	}
	return checks
}

func (c *judgement) reconsider(i int, check *record.Check) {
	step := c.rec.Steps[i]
	check.Notes = slices.Clone(check.Notes)
	c.reconsiderSent(i, check)
	for _, d := range slices.Concat(step.Forbidden, step.Mismatched) {
		c.forbidden[d] = true
	}
	switch {
	case step.Kind == record.StepReview && step.Answer != nil:
		answer(check, *step.Answer)
	case step.Absent && len(step.Recipients) > 0:
		c.reconsiderAbsent(i, check)
	case check.Status != record.Pass:
	case slices.ContainsFunc(step.Claims, func(d record.Delivery) bool { return !c.present[d] }):
		check.Status, check.Got = record.Unknown, claimIsGone
	case step.Line != nil && !c.graph.Has(*step.Line):
		check.Status, check.Got = record.Unknown, "the evidence line that met this step is not in the record"
	case step.Kind == record.StepNoMail:
		c.reconsiderSilence(i, check)
	case step.Unproved && !c.provedLater(i):
		check.Status, check.Got = record.Unknown, check.Got+"; nothing proves its effect"
		check.Next = "an answer of 200 proves nothing: expect an effect afterwards"
		if step.Kind == record.StepUnsubscribe {
			check.Next += " that did not hold before; or trigger the mail again, for a control recipient too, and expect none for this one"
		} else {
			check.Next += ", or say what the page must show"
		}
	}
}

func answer(check *record.Check, a record.Answer) {
	check.Status, check.Got, check.Looked, check.Next = record.Fail, "no", a.Time, ""
	if a.Pass {
		check.Status, check.Got = record.Pass, "yes"
	}
	if a.By != "" {
		check.Got += ", says " + a.By
	}
	if a.Note != "" {
		check.Got += ": " + a.Note
	}
}

// reconsiderAbsent turns mail that has not come into mail that is missing, once that is confirmed.
// The step's first recipient is the one that it waited for, or "" for anyone.
func (c *judgement) reconsiderAbsent(i int, check *record.Check) {
	step := c.rec.Steps[i]
	recipients, candidates := step.Recipients[:1], c.to[step.Recipients[0]]
	if recipients[0] == "" {
		recipients, candidates = nil, c.deliveries
	}
	check.Notes = slices.Concat(check.Notes, c.refusalNotes(recipients...), c.dueNotes(step.Recipients[0]))
	for _, d := range candidates {
		if !c.claimed[d.Delivery] && d.message.Received.After(step.Ended) && c.fits(step, d) {
			check.Notes = append(check.Notes, fmt.Sprintf("%s, came %s after the deadline", d, wording.Duration(d.message.Received.Sub(step.Ended))))
			check.Status, check.Next = record.Unknown, "allow the sender more time"
			return
		}
	}
	if len(step.Mismatched) > 0 {
		return
	}
	if why := c.excusedLoss(step.Recipients[0], c.askedAt(i)); why != "" {
		check.Status, check.Next = record.Pass, ""
		addCaveats(check, record.Caveat{Kind: record.CaveatTolerated, Text: why})
		return
	}
	if recipients == nil {
		recipients = c.addressees()
	}
	for _, to := range recipients {
		claims := count(c.to[to], func(d *delivery) bool { return c.claimed[d.Delivery] })
		if why := c.confirmedAbsent(to, i, claims); why != "" {
			check.Status, check.Got = record.Fail, check.Got+", and "+why
			check.Missing = []string{"mail to " + cmp.Or(step.Recipients[0], "anyone")}
			check.Next = "find out why the application did not deliver this mail"
			return
		}
	}
}

// fits says whether a step would have claimed a delivery, as far as the record tells.
func (c *judgement) fits(step record.Step, d *delivery) bool {
	if step.Expect == nil || step.Expect.Mail == nil {
		return true
	}
	difference, _ := CompareMail(*step.Expect.Mail, c.cache.Mail(*d.message))
	return difference == Same
}

// addressees lists everyone for whom mail was refused or logged as accepted, and "" for nobody in particular.
func (c *judgement) addressees() []string {
	all := []string{""}
	for to := range c.refusals {
		all = append(all, to)
	}
	for to := range c.accepted {
		all = append(all, to)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// pieces lists which of the four pieces of evidence the run had.
func (c *judgement) pieces() []record.Piece {
	logged := func(kind record.Kind) bool {
		return slices.ContainsFunc(c.lines, func(line record.Evidence) bool { return line.Kind == kind })
	}
	// A state that was read before any link was used is not that link's effect.
	from := max(0, slices.IndexFunc(c.rec.Steps, func(s record.Step) bool {
		return s.Kind == record.StepClick || s.Kind == record.StepUnsubscribe
	}))
	sawEffect := slices.ContainsFunc(c.rec.Steps[from:], func(s record.Step) bool {
		return s.Proves && (s.Kind == record.StepEffect || from > 0 && usesLink(s.Kind))
	})
	pieces := []record.Piece{}
	for i, had := range []bool{logged(record.KindDecision), logged(record.KindCommand), len(c.deliveries) > 0, sawEffect || logged(record.KindEffect)} {
		if had {
			pieces = append(pieces, allPieces()[i])
		}
	}
	return pieces
}

func allPieces() []record.Piece {
	return []record.Piece{record.PieceDecision, record.PieceCommand, record.PieceMessage, record.PieceEffect}
}

func (c *judgement) missingPieces() []record.Piece {
	had := c.pieces()
	return slices.DeleteFunc(allPieces(), func(p record.Piece) bool { return slices.Contains(had, p) })
}
