package lineage

import (
	"fmt"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
)

// Clock is a run's clock. It is the one place where the application's times meet ours.
// The zero value is a clock that never jumped.
type Clock struct {
	started time.Time
	moved   bool
	// jumps are the moves that skipped time.
	jumps []record.Jump
	// realEnd is when the run closed, by a clock that ignored the jumps.
	realEnd time.Time
	// realLogger says that some line was timed by such a clock.
	realLogger bool
}

// closeSlack allows for lines that are logged while a run closes.
const closeSlack = time.Second

// ClockOf returns the clock of a record, which may be nil or still open.
func ClockOf(rec *record.Record) Clock {
	if rec == nil || len(rec.Jumps) == 0 {
		return Clock{}
	}
	c := Clock{started: rec.Started, moved: true}
	c.jumps = slices.DeleteFunc(slices.Clone(rec.Jumps), func(jump record.Jump) bool { return jump.Lived })
	last := rec.Jumps[len(rec.Jumps)-1]
	c.realEnd = last.From.Add(last.By)
	if rec.Closed.After(c.realEnd) {
		c.realEnd = rec.Closed
	}
	for _, jump := range c.jumps {
		c.realEnd = c.realEnd.Add(-jump.By)
	}
	c.realEnd = c.realEnd.Add(closeSlack)
	c.realLogger = slices.ContainsFunc(rec.Evidence, func(line record.Evidence) bool {
		return !line.Time.After(c.realEnd) && c.Skipped(line.Time)
	})
	return c
}

// Jumped says whether the clock was ever moved.
func (c Clock) Jumped() bool { return c.moved }

// Skipped says whether a jump passed over a time, so that the clock never showed it.
func (c Clock) Skipped(t time.Time) bool {
	return slices.ContainsFunc(c.jumps, func(jump record.Jump) bool {
		return t.After(jump.From) && t.Before(jump.From.Add(jump.By))
	})
}

// Convert puts the time of an evidence line on the run's clock. An application that follows the
// jumps is on it already. A logger that kept real time gives itself away by a time that was skipped.
func (c Clock) Convert(logged time.Time) time.Time {
	if !c.realLogger || logged.After(c.realEnd) {
		return logged
	}
	return c.FromReal(logged)
}

// FromReal puts a time on the run's clock that was read from a clock that ignored the jumps.
func (c Clock) FromReal(t time.Time) time.Time {
	for _, jump := range c.jumps {
		if t.After(jump.From) {
			t = t.Add(jump.By)
		}
	}
	return t
}

// Format writes a time in UTC. Once the clock has jumped it counts days from the run's first: "day 2, 09:00".
func (c Clock) Format(t time.Time) string {
	if day := c.Day(t); day != "" {
		return day + t.UTC().Format(", 15:04")
	}
	return t.UTC().Format("2006-01-02 15:04:05.000Z")
}

// Day returns "day 1" for the date on which the run began, and so on.
// It returns "" for an earlier date, and if the clock never jumped.
func (c Clock) Day(t time.Time) string {
	const day = 24 * time.Hour
	first := c.started.Truncate(day)
	if !c.Jumped() || t.Before(first) {
		return ""
	}
	return fmt.Sprint("day ", int64(t.Sub(first)/day)+1)
}

// LoggedBefore says whether a line was certainly logged before a time of ours.
// Loggers cut their times to milliseconds or seconds, so the line may be later than it says.
func LoggedBefore(logged, t time.Time) bool {
	return !logged.IsZero() && !t.IsZero() && !logged.Add(precision(logged)).After(t)
}

// LoggedAfter says whether a line was certainly logged after a time of ours.
func LoggedAfter(logged, t time.Time) bool { return !t.IsZero() && logged.After(t) }

// precision guesses the unit to which a logger cut a time.
func precision(logged time.Time) time.Duration {
	for _, unit := range []time.Duration{time.Second, time.Millisecond} {
		if logged.Truncate(unit).Equal(logged) {
			return unit
		}
	}
	return time.Nanosecond
}
