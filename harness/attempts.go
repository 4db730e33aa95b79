package harness

import (
	"cmp"
	"context"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// Attempts expects that the application tries to send exactly so often, refused tries
// included. It counts from the run's start until the next action, or else the run's end.
type Attempts struct {
	// To is a recipient. Empty means anyone.
	To     string
	Count  int
	Within time.Duration
}

func (Attempts) kind() record.StepKind { return record.StepAttempts }

func (t Attempts) do(ctx context.Context, a *stepRun) {
	want := record.AttemptsExpectation{To: bare(t.To), Count: t.Count}
	a.Step.Name = "attempts for " + cmp.Or(want.To, "anyone")
	switch {
	case a.lacksDomain(want.To):
		return
	case t.Count < 0:
		a.misused("the count is %d", t.Count)
		return
	case a.sink.relayed():
		a.misused("a mailbox shows only the mail that arrived, and no attempts")
		return
	}
	_, err := a.await(ctx, a.within(t.Within), func(seen engine.Seen) bool {
		return len(judge.Tries(seen.Attempts, want.To)) >= want.Count || !a.actsUnseen && a.isDrained(seen)
	})
	if err != nil {
		a.unknown("attempts that can be counted", err.Error())
		return
	}
	if a.isSeeded(want.To) && len(judge.Tries(a.strays().Attempts, want.To)) > 0 {
		a.unknown("attempts that can be counted", "an attempt for "+want.To+" has no trace, and others may use that address").Next =
			"use an address of the run's own, or a sink of its own"
		return
	}
	a.Step.Expect = &record.Expectation{Attempts: &want}
	seen := a.view.Look()
	judge.CheckAttempts(&a.subs, want, judge.Tries(seen.Attempts, want.To), a.isDrained(seen))
}

// ownCheck is a check that the test made itself.
type ownCheck struct {
	name string
	err  error
}

func (ownCheck) kind() record.StepKind { return record.StepCheck }

func (c ownCheck) do(_ context.Context, a *stepRun) {
	a.Step.Name = c.name
	if c.err != nil {
		a.fail(c.name, c.err.Error()).Next = "mend what the test's own check found"
	} else {
		a.pass(c.name, "it holds")
	}
}
