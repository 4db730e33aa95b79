// Package judge turns a record into a verdict. It has no clock and does no I/O.
package judge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
	"github.com/sentproof/sentproof/internal/verdict/secrets"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

// Judge gives the verdict on a record.
func Judge(rec *record.Record) record.Verdict { return JudgeWith(rec, nil) }

// JudgeWith is [Judge] for a caller that has decoded some of the mail already. The cache may be nil.
func JudgeWith(rec *record.Record, cache *lineage.Cache) record.Verdict { //nolint:revive // it goes with Judge
	c := newJudgement(rec, cmp.Or(cache, new(lineage.Cache)))
	c.matchExpectations()
	duplicates, conduct := c.diagnosis()

	checks := c.stepChecks()
	unasked := c.chainChecks()
	checked := len(unasked) > 0 || slices.ContainsFunc(rec.Steps, steps.IsCheck)
	unasked = slices.Concat(
		c.wayBackChecks(),
		c.deliveryChecks(duplicates), unasked, c.findingChecks(), c.runWideChecks(), c.providerChecks(), c.stoppedEarlyCheck(),
		conduct, spanChecks(rec), c.sightChecks(checked),
	)
	for _, check := range unasked {
		if check.Looked.IsZero() {
			check.Looked = rec.Closed
		}
		checks = append(checks, check)
	}

	v := record.Verdict{
		Name: rec.Name, TraceID: rec.TraceID, State: stateOf(checks), End: cmp.Or(rec.End, record.EndOpen),
		Pieces: c.pieces(), Checks: checks, Duplicates: duplicates, Missing: []string{}, Extra: []string{},
	}
	v.Next = nextFor(v.State)
	v.RetrySafe, v.Retry = c.retryAdvice(checks)
	v.Checks = mask.Value(secrets.Of(rec, c.cache), v.Checks)
	for _, check := range v.Checks {
		v.Missing, v.Extra = append(v.Missing, check.Missing...), append(v.Extra, check.Extra...)
	}
	v.Missing, v.Extra = distinct(v.Missing), distinct(v.Extra)
	return v
}

// Pending says whether the record has a gap that an evidence line or a mail may yet close.
func Pending(rec *record.Record, cache *lineage.Cache) bool {
	if awaitsSpans(rec) {
		return true
	}
	if len(rec.Evidence) == 0 && !rec.Policy.RequireEvidence {
		return false
	}
	c := newJudgement(rec, cache)
	c.chainChecks()
	// After a failed step, a missing piece is no surprise.
	return c.pending || rec.Policy.RequireEvidence && len(c.missingPieces()) > 0 && !slices.ContainsFunc(rec.Steps, func(s record.Step) bool {
		return !passed(s) && s.Kind != record.StepReview
	})
}

func stateOf(checks []record.Check) record.State {
	var states []record.State
	for _, check := range checks {
		switch {
		case check.Status == record.Pass:
			states = append(states, record.Complete)
		case check.Status != record.Fail:
			states = append(states, record.Unverified)
		case check.SideEffect:
			states = append(states, record.SideEffect)
		default:
			states = append(states, record.Partial)
		}
	}
	return record.Worst(states...)
}

func nextFor(state record.State) string {
	switch state {
	case record.SideEffect:
		return "stop, have a person look"
	case record.Partial:
		return "repair only what is listed"
	case record.Complete:
		return "keep the evidence and close"
	default:
		return "query or wait; do not retry blindly"
	}
}

// sightChecks are about how much the run could see.
func (c *judgement) sightChecks(checked bool) []record.Check {
	var checks []record.Check
	for _, gap := range c.rec.Gaps {
		checks = append(checks, record.Check{
			Name: gap.Name, Status: record.Unknown, Want: gap.Name, Got: gap.Detail, Next: gap.Remedy, Looked: gap.Time,
		})
	}
	if c.rec.Policy.RequireEvidence {
		check := record.Check{
			Name: "all four pieces of evidence are there", Status: record.Pass,
			Want: "decision, command, message, effect", Got: listOr(c.pieces(), "none"),
		}
		if missing := c.missingPieces(); len(missing) > 0 {
			check.Status, check.Got = record.Unknown, "no "+listOr(missing, "")
			check.Next = "log the decision and the command, and expect an effect after the click; an HTTP status is no effect"
		}
		checks = append(checks, check)
	}
	if c.rec.End != record.EndDrained && c.rec.End != record.EndSettled {
		checks = append(checks, record.Check{
			Name: "the run came to an end", Status: record.Unknown,
			Want: "a drained sender, or a quiet spell", Got: "the run was cut short, or never went quiet",
			Next: "more mail may still come; let the sender finish, and say so with a drained step",
		})
	}
	if !checked && !c.stepFailed && len(c.rec.Messages) == 0 {
		checks = append(checks, record.Check{
			Name: "something was checked", Status: record.Unknown, Want: "at least one expectation", Got: "none",
			Next: "expect a mail, no mail, a decision, a command or an effect",
		})
	}
	return checks
}

// retryAdvice says whether running the job again could give someone a second copy.
func (c *judgement) retryAdvice(checks []record.Check) (safe bool, why string) {
	var served []string
	for _, d := range c.deliveries {
		served = append(served, d.Recipient)
	}
	// What a mail that came lacks, such as an attachment, is no missing mail.
	lacksMail := func(check record.Check) bool {
		step := stepOf(c.rec, check)
		return len(check.Missing) > 0 && PieceAtFault(c.rec, check) == record.PieceMessage && (step.Absent || !isAsked(step))
	}
	switch {
	case len(served) > 0 && slices.ContainsFunc(checks, lacksMail):
		return false, fmt.Sprintf("do not run the whole job again, since mail has reached %s; send only what is missing", listOr(distinct(served), ""))
	case len(served) > 0:
		return false, fmt.Sprintf("do not send the mail again: it has already reached %s", listOr(distinct(served), ""))
	case c.mailAhead(""):
		return false, "do not send the mail again: it is scheduled, and will come when it is due"
	case c.drainedAfter(len(c.rec.Steps)) && len(c.rec.Gaps) == 0:
		return true, "no mail was delivered and the sender is drained, so a retry cannot give anyone a second copy"
	default:
		return false, "no mail was seen, but one may still be on its way; make sure that the sender is drained before a retry"
	}
}
