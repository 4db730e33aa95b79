package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// Mistake is something wrong with a scenario.
type Mistake struct {
	File string `json:"file"`
	// Line and Column count from 1. They are 0 for a mistake that has no place in a file.
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
	// Source is the line as it is written.
	Source string `json:"source"`
}

func (m Mistake) Error() string {
	if m.Line == 0 {
		return term.Line(m.File + ": " + m.Message)
	}
	const margin = 100
	line := []rune(strings.ReplaceAll(m.Source, "\t", " "))
	at := min(m.Column-1, len(line))
	before, after := term.Line(string(line[max(at-margin, 0):at])), term.Line(wording.Shorten(string(line[at:]), margin))
	return fmt.Sprintf("%s:%d:%d: %s\n%5d | %s\n      | %s^", term.Line(m.File), m.Line, m.Column, term.Line(m.Message),
		m.Line, before+after, strings.Repeat(" ", len([]rune(before))))
}

// Mistakes is all that a preflight found.
type Mistakes []Mistake

func (all Mistakes) Error() string {
	const shown = 100
	var b strings.Builder
	for _, m := range all[:min(len(all), shown)] {
		b.WriteString(m.Error() + "\n")
	}
	switch {
	case len(all) == 1:
		b.WriteString("1 mistake")
	case len(all) > shown:
		fmt.Fprintf(&b, "%d mistakes, of which these are the first %d", len(all), shown)
	default:
		fmt.Fprintf(&b, "%d mistakes", len(all))
	}
	return b.String() + "; nothing was run"
}

// inOrder sorts one file's mistakes, and drops those that an alias or a variable repeats.
func (all Mistakes) inOrder() Mistakes {
	slices.SortFunc(all, func(a, b Mistake) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column, strings.Compare(a.Message, b.Message))
	})
	return slices.Compact(all)
}

// suggest names the choice that a word is probably a misspelling of, or else lists them.
func suggest(word, listed string, choices []string) string {
	if near := nearest(word, choices); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	if len(choices) == 0 || len(choices) > 30 {
		return ""
	}
	return fmt.Sprintf("; %s %s", listed, strings.Join(choices, ", "))
}

func nearest(word string, choices []string) (near string) {
	word = strings.ToLower(word)
	best := min(len(word)/3+1, 3) + 1
	if len(word) > 100 {
		return ""
	}
	for _, choice := range choices[:min(len(choices), 200)] {
		if len(choice) < len(word)+best {
			if d := wording.Distance(word, strings.ToLower(choice)); d < best && d < len(choice) && d < len(word) {
				near, best = choice, d
			}
		}
	}
	return near
}
