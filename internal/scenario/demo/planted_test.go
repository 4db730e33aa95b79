package demo

import (
	"slices"
	"testing"

	"github.com/sentproof/sentproof/internal/scenario/notifier"
)

func TestEachBugHasATrial(t *testing.T) {
	for _, bug := range notifier.Bugs() {
		if !slices.ContainsFunc(planted(), func(t trial) bool { return t.bug == bug.Name }) {
			t.Errorf("no scenario is run against %s", bug.Name)
		}
	}
}
