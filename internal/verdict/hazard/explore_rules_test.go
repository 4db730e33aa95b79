package hazard

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// explored explores "http mail:ana", and returns the trials in the order in which they were played.
// The application is sound but for what the function does to an outcome.
func explored(ctx context.Context, e Explorer, change func(*Test), app edit) (found *Exploration, plays []*Trial) {
	test, _ := cleanRun("http mail:ana")
	change(&test)
	e.Test = func() Test { return test }
	e.Play = func(_ context.Context, trial *Trial) {
		_, outcome := cleanRun("http mail:ana")
		app(trial, &outcome)
		plays = append(plays, trial)
		trial.Finish(outcome)
	}
	return e.Explore(ctx), plays
}

func only(kinds ...Kind) func(*Test) {
	return func(test *Test) {
		test.Skip = slices.DeleteFunc(Kinds(), func(k Kind) bool { return slices.Contains(kinds, k) })
	}
}

func sound(*Trial, *Outcome) {}

func lose(o *Outcome) {
	o.Record.Steps[1].Absent = true
	o.Verdict.State, o.Verdict.Checks = record.Unverified, []record.Check{unknown(2)}
}

func variants(trials []*Trial) string {
	var words []string
	for _, trial := range trials {
		kind, _, _ := strings.Cut(trial.Name(), " ")
		words = append(words, strings.TrimSuffix(kind+"/"+string(trial.Variant), "/"))
	}
	return strings.Join(words, " ")
}

func TestDepthAndBudgetBoundTheTrials(t *testing.T) {
	for _, c := range []struct {
		depth  int
		budget time.Duration
		plays  int
		want   record.State
	}{
		{1, DefaultBudget, 3, record.Complete},
		{2, DefaultBudget, 4, record.Complete},
		{2, -time.Second, 1, record.Unverified},
	} {
		heard := 0
		e := Explorer{Depth: c.depth, Budget: c.budget, Progress: func(int, int, *Trial) { heard++ }}
		found, plays := explored(t.Context(), e, only(record.HazardRace, record.HazardLostAck), sound)
		testkit.Equal(t, fmt.Sprint(c), []any{len(plays), heard, found.State()}, []any{c.plays, c.plays, c.want})
	}
	cutPair := Exploration{Trials: []*Trial{played(t, "", nil), {Hazards: make([]Hazard, 2)}, {NotTried: "it cannot apply"}}}
	testkit.Equal(t, "with a pair that was cut off", cutPair.State(), record.Complete)
}

func TestAnInterruptedTrialIsNoFailure(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	found, plays := explored(ctx, Explorer{Budget: time.Hour}, only(record.HazardReplay, record.HazardRace), func(trial *Trial, o *Outcome) {
		if len(trial.Hazards) > 0 {
			interrupt()
			o.Verdict.State = record.Partial
		}
	})
	testkit.Equal(t, "the end", []any{variants(plays), found.State(), len(found.Failures)}, []any{"clean replay", record.Unverified, 0})
}

func TestATestThatPassesOnlyOnceIsUnverified(t *testing.T) {
	found, plays := explored(t.Context(), Explorer{Budget: time.Hour}, func(test *Test) { test.Isolated = false }, func(trial *Trial, o *Outcome) {
		if trial.Variant == Again {
			o.Verdict.State = record.Partial
		}
	})
	testkit.Equal(t, "the end", []any{variants(plays), found.State(), found.Failures[0].Cause}, []any{"clean clean/again", record.Unverified, NotRepeatable})
}

func TestAnEndByQuietIsNoted(t *testing.T) {
	for drains, notes := range map[Proof]int{ByWord: 1, EmptyQueue: 0} {
		found, _ := explored(t.Context(), Explorer{}, func(test *Test) { test.Steps[0].Drains, test.Steps[1].Drains = drains, drains },
			func(_ *Trial, o *Outcome) { o.Verdict.End = record.EndSettled })
		testkit.Equal(t, "notes", strings.Count(strings.Join(found.Notes, ""), "trials end by quiet"), notes)
	}
}

func TestATestWithoutATriggerIsToldSo(t *testing.T) {
	for kind, notes := range map[record.StepKind]int{record.StepHTTP: 0, record.StepEffect: 1} {
		found, _ := explored(t.Context(), Explorer{}, func(test *Test) { test.Steps = []Step{{Kind: kind}} }, func(*Trial, *Outcome) {})
		testkit.Equal(t, "notes", strings.Count(strings.Join(found.Notes, ""), "no step triggers"), notes)
	}
}

func clocked(test *Test) {
	only(record.HazardLostAck)(test)
	test.Clock = true
}

func TestTheClockMovesAsFarAsTheCleanRunBears(t *testing.T) {
	for bears, want := range map[time.Duration]time.Duration{2 * time.Hour: time.Hour, 30 * time.Minute: 10 * time.Minute, 5 * time.Minute: 2 * time.Minute, time.Minute: 0} {
		found, plays := explored(t.Context(), Explorer{Budget: time.Hour}, clocked, func(trial *Trial, o *Outcome) {
			if trial.Script != nil && trial.Script.lastAdvance() > bears {
				o.Verdict.State = record.SideEffect
			}
		})
		testkit.Equal(t, fmt.Sprint(bears), []any{plays[len(plays)-1].Script.lastAdvance(), found.State()}, []any{want, record.Complete})
	}
}

func TestMailThatDoesNotComeIsGivenTimeIfThereIsAClock(t *testing.T) {
	slowRetry := func(trial *Trial, o *Outcome) {
		if len(trial.Hazards) > 0 && trial.Variant != Later {
			lose(o)
		}
	}
	found, plays := explored(t.Context(), Explorer{Budget: time.Hour}, clocked, slowRetry)
	testkit.Equal(t, "with a clock", []any{variants(plays), found.State()}, []any{"clean clean/later lost_ack lost_ack/later", record.Complete})
	found, plays = explored(t.Context(), Explorer{Budget: time.Hour}, func(test *Test) { only(record.HazardLostAck)(test); test.Parallel = 1 }, slowRetry)
	testkit.Equal(t, "without", []any{variants(plays), found.State()}, []any{"clean lost_ack", record.Unverified})
}

func TestAPairIsLeftOutIfOneOfItsHazardsFailsAlone(t *testing.T) {
	_, plays := explored(t.Context(), Explorer{Depth: 2, Budget: time.Hour}, only(record.HazardRace, record.HazardLostAck), func(trial *Trial, o *Outcome) {
		if strings.HasPrefix(trial.Name(), "race") {
			o.Verdict.State = record.Partial
		}
	})
	testkit.Equal(t, "trials", variants(plays), "clean race lost_ack")
}

func TestAPairThatFailsIsTriedApartAndItsRaceThreeTimes(t *testing.T) {
	found, plays := explored(t.Context(), Explorer{Depth: 2, Budget: time.Hour}, only(record.HazardRace, record.HazardLostAck), func(trial *Trial, o *Outcome) {
		if len(trial.Hazards) == 2 {
			o.Verdict.State = record.Partial
		}
	})
	testkit.Equal(t, "after the pair", variants(plays[4:]), "race/again race/again race/again lost_ack/again")
	testkit.Equal(t, "the failure's hazards", len(found.Failures[0].Trial.Hazards), 2)
}
