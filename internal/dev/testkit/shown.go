package testkit

import (
	"regexp"
	"strings"
	"testing"
)

var (
	// volatile is what differs from run to run: addresses, IDs, ports, times and durations.
	volatile = regexp.MustCompile(`\.sp[0-9a-f]{12}|[0-9a-f]{16,}|127\.0\.0\.1:\d+|\d\d:\d\d:\d\d(\.\d+)?|\b[\d.]+(m[\d.]+)?[mµ]?s\b`)
	spaces   = regexp.MustCompile(` +`)
)

// Shows checks that a program's output has each line that the manual shows of it. "…" marks what is left out.
func Shows(t testing.TB, output, shown string) {
	t.Helper()
	steady := func(text string) string { return spaces.ReplaceAllString(volatile.ReplaceAllString(text, "*"), " ") }
	Contains(t, steady(output), strings.FieldsFunc(steady(shown), func(r rune) bool { return r == '\n' || r == '…' })...)
}
