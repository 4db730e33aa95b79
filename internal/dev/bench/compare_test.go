package main

import (
	"slices"
	"strings"
	"testing"
)

func TestAComparisonSaysWhetherItsTargetWasMet(t *testing.T) {
	for _, c := range []struct {
		comparison
		want string
	}{
		{comparison{ours: 120, theirs: 10, atLeast: 12}, "| 12 | at least 12 | met |"},
		{comparison{ours: 119, theirs: 10, atLeast: 12}, "| 11.9 | at least 12 | missed |"},
		{comparison{ours: 1, theirs: 20, atMost: 0.1}, "| 0.05 | at most 0.1 | met |"},
		{comparison{ours: 3, theirs: 20, atMost: 0.1}, "| 0.15 | at most 0.1 | missed |"},
	} {
		if got := c.String(); !strings.HasSuffix(got, c.want) {
			t.Errorf("got %q, want it to end in %q", got, c.want)
		}
	}
}

func TestInterleaveTakesTurnsAndGivesMedians(t *testing.T) {
	var clock float64
	tick := func() (float64, error) { clock++; return clock, nil }
	got, err := interleave(3, tick, tick) // the first is taken at 1, 4 and 5; the second at 2, 3 and 6
	if want := []float64{4, 3}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}
