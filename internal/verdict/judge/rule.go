package judge

import (
	"fmt"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
)

const (
	// maxListed is how many things a sentence names, and maxNotes how many notes a check gets of one kind.
	maxListed = 5
	maxNotes  = 5
	// maxBreaches is how many breaches of one rule get a check of their own.
	maxBreaches = 20
)

// rule gathers how a rule held over all that it applies to: as one check if it
// held throughout, and otherwise as a check for each breach.
type rule struct {
	name, want string
	held       []string
	breaches   []*record.Check
}

func (r *rule) pass(format string, args ...any) {
	r.held = append(r.held, fmt.Sprintf(format, args...))
}

func (r *rule) unknown(format string, args ...any) *record.Check {
	check := &record.Check{Name: r.name, Status: record.Unknown, Want: r.want, Got: fmt.Sprintf(format, args...)}
	r.breaches = append(r.breaches, check)
	return check
}

func (r *rule) fail(format string, args ...any) *record.Check {
	check := r.unknown(format, args...)
	check.Status = record.Fail
	return check
}

func (r *rule) sideEffect(format string, args ...any) *record.Check {
	check := r.fail(format, args...)
	check.SideEffect = true
	return check
}

// checks returns nothing for a rule that applied to nothing.
func (r *rule) checks() []record.Check {
	if len(r.breaches) == 0 && len(r.held) > 0 {
		return []record.Check{{Name: r.name, Status: record.Pass, Want: r.want, Got: listOr(distinct(r.held), "")}}
	}
	var checks []record.Check
	for i, breach := range r.breaches {
		if i < maxBreaches {
			checks = append(checks, *breach)
			continue
		}
		// The last check stands for the rest, and is as bad as the worst of them.
		last := &checks[maxBreaches-1]
		last.Got = fmt.Sprintf("%d more like these", i-maxBreaches+2)
		last.Missing, last.Extra = append(last.Missing, breach.Missing...), append(last.Extra, breach.Extra...)
		if breach.Status == record.Fail {
			last.Status, last.SideEffect = record.Fail, last.SideEffect || breach.SideEffect
		}
	}
	return checks
}

func distinct[T comparable](items []T) []T {
	kept, seen := []T{}, map[T]bool{}
	for _, item := range items {
		if !seen[item] {
			seen[item] = true
			kept = append(kept, item)
		}
	}
	return kept
}

func count[T any](items []T, fits func(T) bool) int {
	n := 0
	for _, item := range items {
		if fits(item) {
			n++
		}
	}
	return n
}

func where[T any](items []T, fits func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if fits(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// listOr names the first few items in a sentence, or returns none if there are none.
func listOr[T ~string](items []T, none string) string { return wording.List(items, maxListed, none) }
