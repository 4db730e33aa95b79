package steps

import (
	"testing"

	"github.com/sentproof/sentproof/harness/record"
)

func TestWhichStepsAreChecks(t *testing.T) {
	for _, c := range []struct {
		kind         record.StepKind
		proves, want bool
	}{
		{record.StepMail, false, true},
		{record.StepHTTP, false, false},
		{record.StepHTTP, true, true},
		{record.StepDrained, true, false},
		{"a kind of the caller's own", false, true},
	} {
		if got := IsCheck(record.Step{Kind: c.kind, Proves: c.proves}); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
