package judge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

// Tries returns the attempts to send to a recipient, or to anyone. One that
// failed before it named a recipient counts for all.
func Tries(attempts []inbox.Attempt, to string) []inbox.Attempt {
	return where(attempts, func(a inbox.Attempt) bool {
		if a.Unserved != "" || len(a.Envelope.To) == 0 && len(a.Failures) == 0 {
			return false
		}
		return to == "" || len(a.Envelope.To) == 0 || slices.ContainsFunc(a.Envelope.To, func(named string) bool { return strings.EqualFold(named, to) })
	})
}

// CheckAttempts counts tries. Too few are a failure only if no more will come.
func CheckAttempts(subs *Subchecks, want record.AttemptsExpectation, tries []inbox.Attempt, final bool) {
	wanted := wording.Plural(want.Count, "attempt") + " for " + cmp.Or(want.To, "anyone")
	got := wording.Plural(len(tries), "attempt")
	switch {
	case len(tries) == want.Count:
		subs.Add(record.Pass, wanted, got)
		return
	case len(tries) > want.Count:
		subs.Add(record.Fail, wanted, got).Next = "find out why the application tried again"
	case final:
		subs.Add(record.Fail, wanted, got+", and the sender is drained").Next = "find out why the application gave up"
	default:
		subs.Add(record.Unknown, wanted, got).Next = "allow the sender more time; a drained step would confirm that it has given up"
	}
	var notes []string
	for _, try := range tries {
		for _, failure := range try.Failures {
			notes = append(notes, DescribeFailure(try, failure))
		}
		if len(try.Failures) == 0 {
			notes = append(notes, "an attempt for "+strings.Join(try.Envelope.To, ", ")+" was accepted")
		}
	}
	subs.Notes = append(subs.Notes, wording.FirstFew(notes, maxNotes)...)
}

// matchAttempts counts the tries until the next step that may ask for more, or else to the end of the run.
func (c *judgement) matchAttempts(i int) *Subchecks {
	step := c.rec.Steps[i]
	tries := Tries(c.rec.Attempts, step.Expect.Attempts.To)
	later := c.rec.Steps[i+1:]
	if next := slices.IndexFunc(later, asksForMail); next >= 0 {
		until := later[next].Started
		if !steps.Of(later[next].Kind).Acts {
			until = step.Ended // the test has acted unseen, at some time after this step
		}
		tries = where(tries, func(a inbox.Attempt) bool { return !a.Started.After(until) })
	}
	var subs Subchecks
	CheckAttempts(&subs, *step.Expect.Attempts, tries, c.drainedAfter(i) && !c.blind)
	return &subs
}
