package lineage

import (
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

var start = time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)

const second, hour = time.Second, time.Hour

// jumping is a run of 30 real seconds, with a jump after the 10th and the 20th.
func jumping(by time.Duration, logged ...time.Duration) *record.Record {
	rec := &record.Record{Started: start, Closed: start.Add(30*second + 2*by), Jumps: []record.Jump{
		{From: start.Add(10 * second), By: by}, {From: start.Add(20*second + by), By: by},
	}}
	for _, at := range logged {
		rec.Evidence = append(rec.Evidence, record.Evidence{Time: start.Add(at)})
	}
	return rec
}

func TestConvert(t *testing.T) {
	type times = []time.Duration
	for name, c := range map[string]struct {
		by           time.Duration
		logged, want times
	}{
		"the application follows": {hour, times{5 * second, hour + 15*second, 2*hour + 25*second}, nil},
		"a logger keeps real time": {hour, times{5 * second, 10 * second, 15 * second, 25 * second, 31 * second},
			times{5 * second, 10 * second, hour + 15*second, 2*hour + 25*second, 2*hour + 31*second}},
		"one of each":                      {hour, times{15 * second, hour + 16*second}, times{hour + 15*second, hour + 16*second}},
		"a clock that was set a bit early": {hour, times{hour + 9*second}, nil},
		"short jumps that it follows":      {2 * second, times{10 * second, 12 * second, 17 * second, 29 * second}, nil},
		"short jumps in real time":         {2 * second, times{11 * second, 15 * second, 25 * second}, times{13 * second, 17 * second, 29 * second}},
	} {
		clock := ClockOf(jumping(c.by, c.logged...))
		if c.want == nil {
			c.want = c.logged
		}
		for i, at := range c.logged {
			testkit.Equal(t, name, clock.Convert(start.Add(at)).Sub(start), c.want[i])
		}
		testkit.Equal(t, name+", no time", clock.Convert(time.Time{}), time.Time{})
	}
}

func TestTimeThatWasLivedIsNotConverted(t *testing.T) {
	rec := jumping(hour, 15*second)
	rec.Jumps[0].Lived, rec.Jumps[1].Lived = true, true
	testkit.Equal(t, "the time", ClockOf(rec).Convert(rec.Evidence[0].Time), rec.Evidence[0].Time)
	testkit.Equal(t, "its text", ClockOf(rec).Format(rec.Closed), "day 1, 10:00")
}

func TestFormat(t *testing.T) {
	clock := ClockOf(jumping(25 * hour))
	testkit.Equal(t, "the start", clock.Format(start), "day 1, 08:00")
	testkit.Equal(t, "midnight", clock.Format(start.Add(16*hour)), "day 2, 00:00")
	testkit.Equal(t, "another zone", clock.Format(start.Add(25*hour).In(time.FixedZone("", -11*3600))), "day 2, 09:00")
	testkit.Equal(t, "before the run", clock.Format(start.Add(-9*hour)), "2026-02-28 23:00:00.000Z")
	testkit.Equal(t, "no jumps", ClockOf(&record.Record{Started: start}).Format(start), "2026-03-01 08:00:00.000Z")
	testkit.Equal(t, "no record", ClockOf(nil).Jumped(), false)
}

func TestLoggersCutTheirTimes(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		logged, ours  time.Duration
		before, after bool
	}{
		{0, 999 * ms, false, false}, {0, second, true, false}, {0, -1, false, true}, {0, 0, false, false},
		{5 * ms, 6*ms - 1, false, false}, {5 * ms, 6 * ms, true, false}, {7, 8, true, false}, {7, 7, false, false},
	} {
		logged, ours := start.Add(c.logged), start.Add(c.ours)
		testkit.Equal(t, c.logged.String()+" and "+c.ours.String(), [2]bool{LoggedBefore(logged, ours), LoggedAfter(logged, ours)}, [2]bool{c.before, c.after})
	}
	var none time.Time
	if LoggedBefore(none, start) || LoggedAfter(none, start) || LoggedBefore(start, none) || LoggedAfter(start, none) {
		t.Error("an unknown time has an order")
	}
}
