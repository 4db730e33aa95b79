package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// Elapsed returns the time between two moments of a run, without the jumps of its clock.
func Elapsed(rec *record.Record, from, to time.Time) time.Duration {
	elapsed := to.Sub(from)
	for _, jump := range rec.Jumps {
		if !jump.From.Before(from) && jump.From.Before(to) {
			elapsed -= jump.By
		}
	}
	return max(elapsed, 0)
}

// dated returns a time in a zone that is named after the run's day, if its clock has jumped. [clock] shows that name.
func dated(c lineage.Clock, t time.Time) time.Time {
	if day := c.Day(t); day != "" {
		return t.In(time.FixedZone(day, 0))
	}
	return t
}

func datedTree(c lineage.Clock, nodes []record.Node) {
	for i := range nodes {
		nodes[i].Time = dated(c, nodes[i].Time)
		datedTree(c, nodes[i].Children)
	}
}

func clock(t time.Time) string {
	if zone, _ := t.Zone(); strings.HasPrefix(zone, "day ") {
		return zone + t.Format(", 15:04:05")
	}
	return t.UTC().Format("15:04:05.000")
}

func duration(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "<1 ms"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return wording.Duration(d)
}

func window(c lineage.Clock, from, to time.Time) string {
	format := func(t time.Time) string {
		if c.Day(t) != "" {
			return c.Format(t)
		}
		return t.UTC().Format("2 Jan 15:04")
	}
	switch {
	case from.IsZero() && to.IsZero():
		return ""
	case to.IsZero():
		return "from " + format(from) + " UTC"
	case from.IsZero():
		return "until " + format(to) + " UTC"
	}
	return format(from) + " to " + format(to) + " UTC"
}
