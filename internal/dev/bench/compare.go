package main

import (
	"fmt"
	"slices"
	"time"
)

const tableHead = "| Measure | sentproof | Compared with | Ratio | Target | |\n|---|---|---|---|---|---|\n"

// comparison is one line of the table. Its ratio is ours to theirs.
type comparison struct {
	measure      string
	ours, theirs float64
	unit         string
	// other says what theirs is.
	other string
	// One of atLeast and atMost bounds the ratio, if it has a target.
	atLeast, atMost float64
}

func (c comparison) met() bool {
	if c.atLeast > 0 {
		return c.ours/c.theirs >= c.atLeast
	}
	return c.atMost == 0 || c.ours/c.theirs <= c.atMost
}

func (c comparison) String() string {
	target, outcome := fmt.Sprintf("at most %g", c.atMost), "missed"
	if c.atLeast > 0 {
		target = fmt.Sprintf("at least %g", c.atLeast)
	}
	if c.met() {
		outcome = "met"
	}
	if c.atLeast+c.atMost == 0 {
		target, outcome = "none", ""
	}
	return fmt.Sprintf("| %s | %s %s | %s: %s %s | %.3g | %s | %s |",
		c.measure, figure(c.ours), c.unit, c.other, figure(c.theirs), c.unit, c.ours/c.theirs, target, outcome)
}

func figure(x float64) string {
	if x >= 100 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}

// interleave takes each measure once a round, starting one further on each
// time so that none always follows the same other, and returns their medians.
func interleave(rounds int, measures ...func() (float64, error)) ([]float64, error) {
	taken := make([][]float64, len(measures))
	for round := range rounds {
		for n := range measures {
			i := (n + round) % len(measures)
			x, err := measures[i]()
			if err != nil {
				return nil, err
			}
			taken[i] = append(taken[i], x)
		}
	}
	medians := make([]float64, len(measures))
	for i := range taken {
		medians[i] = median(taken[i])
	}
	return medians, nil
}

// medianTime runs a job n times, and returns its median time in milliseconds.
func medianTime(n int, job func() error) (float64, error) {
	var took []float64
	for range n {
		began := time.Now()
		if err := job(); err != nil {
			return 0, err
		}
		took = append(took, millisSince(began))
	}
	return median(took), nil
}

func median(xs []float64) float64 {
	sorted := slices.Sorted(slices.Values(xs))
	return (sorted[(len(xs)-1)/2] + sorted[len(xs)/2]) / 2
}

func millisSince(t time.Time) float64 { return time.Since(t).Seconds() * 1000 }
