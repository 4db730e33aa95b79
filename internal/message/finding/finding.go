// Package finding names what can be wrong with a message, and collects what is.
package finding

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// maxPerRule bounds how many findings of one rule and severity a message gets.
const maxPerRule = 20

// Severity says how bad a finding is.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

// Finding is one breach of a rule.
type Finding struct {
	Rule                   Rule
	Severity               Severity
	Place, Message, Remedy string
}

// List collects findings, once each. A nil list collects nothing.
type List struct {
	// Excused are texts that are in order wherever they stand. A finding about one of them is dropped.
	Excused []string

	found map[kind][]Finding
}

type kind struct {
	rule     Rule
	severity Severity
}

// Add records a finding with its rule's severity.
func (l *List) Add(rule Rule, place, format string, args ...any) {
	l.AddIf(true, rule, place, format, args...)
}

// AddIf is like [List.Add], but an error that is not certain becomes a warning.
func (l *List) AddIf(certain bool, rule Rule, place, format string, args ...any) {
	if l == nil || slices.ContainsFunc(args, l.excuses) {
		return
	}
	about := Describe(rule)
	k := kind{rule, about.Severity}
	if !certain && k.severity == Error {
		k.severity = Warning
	}
	if len(l.found[k]) == maxPerRule {
		return
	}
	f := Finding{rule, k.severity, place, fmt.Sprintf(format, args...), about.Remedy}
	if l.found == nil {
		l.found = map[kind][]Finding{}
	}
	if !slices.Contains(l.found[k], f) {
		l.found[k] = append(l.found[k], f)
	}
}

func (l *List) excuses(arg any) bool {
	text, _ := arg.(string)
	return slices.Contains(l.Excused, text)
}

// Sorted returns the findings, the most severe first.
func (l *List) Sorted() []Finding {
	var all []Finding
	ranks := []Severity{Error, Warning, Info}
	for _, k := range slices.SortedFunc(maps.Keys(l.found), func(a, b kind) int {
		return cmp.Or(slices.Index(ranks, a.severity)-slices.Index(ranks, b.severity), places[a.rule]-places[b.rule])
	}) {
		all = append(all, l.found[k]...)
	}
	return all
}
