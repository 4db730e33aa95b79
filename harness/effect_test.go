package harness_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
)

func TestAnEffectDoesNotPassOnTheStateBeforeQueuedWork(t *testing.T) {
	queued := func(changes bool) func(shop) {
		return func(s shop) {
			var suppressed atomic.Bool
			s.SetIdle(harness.Effect{Probe: harness.ProbeOf(func(context.Context) (bool, error) {
				suppressed.Store(changes)
				return true, nil
			})})
			s.ExpectNoMail(harness.NoMail{})
			suppressed.Store(false) // the test has triggered the application again
			s.ExpectEffect(harness.Effect{Probe: harness.ProbeOf(func(context.Context) (bool, error) { return suppressed.Load(), nil }), Want: false, Within: brief})
		}
	}
	tryAll(t, []trial{
		{"the queued work changes it", record.Partial, "true", none, queued(true)},
		{"it leaves it alone", record.Complete, "", none, queued(false)},
	})
}

func TestAWantOfWhichJSONKeepsNothingIsRefused(t *testing.T) {
	type private struct{ state string }
	type order struct {
		Paid bool `json:"paid,omitempty"`
	}
	wants := func(got, want any) func(shop) {
		return func(s shop) {
			s.ExpectEffect(harness.Effect{Probe: value(got), Want: want, Within: brief})
			s.Drained()
		}
	}
	const refused = "would match any object"
	tryAll(t, []trial{
		{"unexported fields", record.Unverified, refused, none, wants(private{"open"}, private{"paid"})},
		{"omitempty", record.Unverified, refused, none, wants(order{true}, &order{false})},
		{"an error", record.Unverified, refused, none, wants(errors.New("a"), errors.New("b"))},
		{"in a list", record.Unverified, refused, none, wants([]order{{true}}, []any{order{false}})},
		{"a decision's input", record.Unverified, refused, none, func(s shop) { s.ExpectDecision(harness.Decision{Input: private{"paid"}, Within: brief}) }},
		{"a field that is kept", record.Complete, "", none, wants(order{true}, order{true})},
		{"a set", record.Complete, "", none, wants(map[string]order{"42": {true}}, map[string]struct{}{"42": {}})},
		{"null", record.Complete, "", none, wants([]*order{nil}, []*order{nil})},
	})
}
