// Package wording puts counts, lists, durations and long texts into sentences.
package wording

import (
	"fmt"
	"strings"
	"time"
)

// Plural counts things whose plural ends in s: "1 run", "2 runs".
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Times says how often: "once", "twice", "3 times".
func Times(n int) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	default:
		return fmt.Sprintf("%d times", n)
	}
}

// FirstFew returns at most so many items, and then one that counts the rest.
func FirstFew(items []string, most int) []string {
	if len(items) <= most {
		return items
	}
	return append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
}

// List names at most so many items, or returns none if there are none.
// Items that hold commas are set apart by semicolons.
func List[T ~string](items []T, most int, none string) string {
	if len(items) == 0 {
		return none
	}
	texts := make([]string, len(items))
	separator := ", "
	for i, item := range items {
		texts[i] = string(item)
		if strings.Contains(texts[i], ",") {
			separator = "; "
		}
	}
	return strings.Join(FirstFew(texts, most), separator)
}

// And names at most so many items as prose does: "a, b and c", or "a, b and 3 more".
func And(items []string, most int) string {
	switch {
	case len(items) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	case len(items) < 2:
		return strings.Join(items, "")
	default:
		return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
	}
}

// Shorten cuts s to at most n characters, and marks the cut.
func Shorten(s string, n int) string {
	for i := range s {
		if n--; n < 0 {
			return s[:i] + "…"
		}
	}
	return s
}

// Excerpt returns the first n characters of s on one line, with white space folded.
// It reads only the beginning of a long text.
func Excerpt(s string, n int) string {
	return Shorten(strings.Join(strings.Fields(Shorten(strings.TrimSpace(s), 20*n)), " "), n)
}

// Duration writes a duration no finer than a person cares about, without units that are zero: "1.5s", "24h", "3d2h".
func Duration(d time.Duration) string {
	switch {
	case d < 0:
		return "-" + Duration(max(-d, 0))
	case d >= time.Minute:
		return longDuration(d.Round(time.Second))
	case d >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	case d >= time.Millisecond:
		return d.Round(time.Millisecond).String()
	default:
		return d.String()
	}
}

func longDuration(d time.Duration) string {
	const day = 24 * time.Hour
	var b strings.Builder
	if d >= 2*day {
		fmt.Fprintf(&b, "%dd", d/day)
		d %= day
	}
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}} {
		if d >= unit.size {
			fmt.Fprintf(&b, "%d%s", d/unit.size, unit.name)
			d %= unit.size
		}
	}
	return b.String()
}
