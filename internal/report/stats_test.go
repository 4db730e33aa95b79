package report

import (
	"math"
	"math/big"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sentproof/sentproof/harness/record"
)

func TestChancesAreTheBinomialRatios(t *testing.T) {
	ratio := func(top, n, k int) float64 {
		f, _ := new(big.Rat).SetFrac(new(big.Int).Binomial(int64(top), int64(k)), new(big.Int).Binomial(int64(n), int64(k))).Float64()
		return f
	}
	for _, n := range []int{1, 2, 7, 20, 300} {
		for _, c := range []int{0, 1, n / 2, n - 1, n} {
			for _, got := range chances(c, n) {
				if math.Abs(got.All-ratio(c, n, got.K)) > 1e-9 || math.Abs(got.Any-(1-ratio(n-c, n, got.K))) > 1e-9 {
					t.Errorf("n=%d c=%d: %+v", n, c, got)
				}
			}
		}
	}
	if got := chances(19, 20)[4]; got != (Chance{K: 5, Any: 1, All: 0.75}) {
		t.Errorf("19 of 20: %+v", got)
	}
}

func TestWilson(t *testing.T) {
	for _, c := range []struct {
		passes, runs int
		want         [2]float64
	}{{19, 20, [2]float64{0.7639, 0.9911}}, {0, 10, [2]float64{0, 0.2775}}, {10, 10, [2]float64{0.7225, 1}}, {0, 0, [2]float64{0, 1}}} {
		if got := wilson(c.passes, c.runs); !cmp.Equal(got, c.want, cmpopts.EquateApprox(0, 1e-4)) {
			t.Errorf("%d of %d: %v, want %v", c.passes, c.runs, got, c.want)
		}
	}
}

func TestAChanceIsNeverRoundedToACertainty(t *testing.T) {
	for p, want := range map[float64]string{0: "0.00", 0.001: "0.01", 0.75: "0.75", 0.999: "0.99", 1: "1.00"} {
		if got := chance(p); got != want {
			t.Errorf("chance(%v) = %s", p, got)
		}
	}
}

func TestRepeatsAreCountedForEachScenario(t *testing.T) {
	run := func(file string, state record.State, seconds time.Duration, checks ...record.Check) Run {
		return Run{
			Planned: Planned{Scenario: "reset", File: file}, Verdict: record.Verdict{State: state, Checks: checks},
			Record: &record.Record{Closed: time.Time{}.Add(seconds * time.Second)},
		}
	}
	got := repeatsOf([]Run{
		run("a.yaml", record.Complete, 1), run("b.yaml", record.Complete, 1), run("a.yaml", record.SideEffect, 9),
		run("a.yaml", record.Partial, 2), run("a.yaml", record.Unverified, 4, record.Check{Status: record.Review}),
		notRun(Planned{Scenario: "reset", File: "a.yaml"}),
	})
	want := []Repeats{
		{Name: "reset", File: "a.yaml", Runs: 4, NotRun: 1, Passes: 1, NeedPerson: 2, SideEffects: 1, Partial: 1, Unverified: 1, Seconds: Seconds{3, 9, 16}},
		{Name: "reset", File: "b.yaml", Runs: 1, Passes: 1, Seconds: Seconds{1, 1, 1}},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Repeats{}, "Interval", "ByK")); diff != "" {
		t.Error(diff)
	}
}
