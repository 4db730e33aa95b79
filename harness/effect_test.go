package harness_test

import (
	"context"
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
