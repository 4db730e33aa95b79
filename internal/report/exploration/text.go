package exploration

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/hazard"
)

// textWidth is where sentences are wrapped.
const textWidth = 100

// WriteText prints the table, the failures, and all that was not tried.
func (r *Result) WriteText(w io.Writer) {
	s := r.Summary()
	fmt.Fprintf(w, "%s (%s)\n", term.Line(s.Name), s.Guarantee)
	newTable(r.Trials).write(w)
	for i, f := range s.Failures {
		fmt.Fprintf(w, "\n%s: %s\n%s", report.Paint(w, f.State), f.Title(), f.Text())
		if t := r.Failures[i].Trial; len(t.Hazards) == 0 {
			fmt.Fprintf(w, "\n%s\n", strings.TrimSpace(explain(t)))
		}
	}
	fmt.Fprintln(w)
	for _, remark := range s.Remarks() {
		fmt.Fprintln(w, term.Line(remark))
	}
	fmt.Fprintf(w, "%s: %s in %s\n", report.Paint(w, s.State), s.Tally(), wording.Duration(r.Took))
}

func explain(t *hazard.Trial) string {
	return report.Run{Record: t.Record, Verdict: t.Verdict}.Explain()
}

func (t table) write(w io.Writer) {
	if len(t.Rows) == 0 {
		return
	}
	width := 0
	for _, r := range t.Rows {
		width = max(width, utf8.RuneCountInString(term.Line(r.Place)))
	}
	fmt.Fprintf(w, "\n%*s", width, "")
	for _, kind := range t.Columns {
		fmt.Fprintf(w, "  %s", kind)
	}
	fmt.Fprintln(w)
	for _, r := range t.Rows {
		line := fmt.Sprintf("%-*s", width, term.Line(r.Place))
		for i, c := range r.Cells {
			shown := c.Mark()
			if state := c.State(); state != "" {
				shown = strings.Replace(report.Paint(w, state), string(state), shown, 1)
			}
			line += "  " + shown + strings.Repeat(" ", len(t.Columns[i])-len(c.Mark()))
		}
		fmt.Fprintln(w, strings.TrimRight(line, " "))
	}
}

// Title names a failure by its cause and its hazards.
func (f Failure) Title() string {
	if len(f.Hazards) == 0 {
		return string(f.Cause)
	}
	title := fmt.Sprintf("%s, found by %s", f.Cause, f.names())
	if f.Trials > 1 {
		title += fmt.Sprintf(" (%d trials)", f.Trials)
	}
	return title
}

func (w Where) names() string {
	var names []string
	for _, kind := range w.Hazards {
		names = append(names, string(kind))
	}
	return strings.Join(names, " + ")
}

// Text returns a failure's sentences, each under its label.
func (f Failure) Text() string {
	const indent = "            "
	var b strings.Builder
	for _, field := range [][2]string{{"did", f.Did}, {"happened", f.Happened}, {"cause", f.Because}, {"remedy", f.Remedy}} {
		line := fmt.Sprintf("  %-9s", field[0])
		for word := range strings.FieldsSeq(term.Line(field[1])) {
			if len(line) > len(indent) && len(line)+len(word) >= textWidth {
				fmt.Fprintln(&b, line)
				line = indent[1:]
			}
			line += " " + word
		}
		fmt.Fprintln(&b, line)
	}
	if f.Command != "" {
		fmt.Fprintf(&b, "  %-9s %s\n", "again", term.Line(f.Command))
	}
	return b.String()
}

// Remarks say what was not tried and why, and what the result rests on.
func (s Summary) Remarks() []string {
	var reasons, lines []string
	names := map[string][]string{}
	for _, t := range s.NotTried {
		if names[t.Reason] == nil {
			reasons = append(reasons, t.Reason)
		}
		if !slices.Contains(names[t.Reason], t.names()) {
			names[t.Reason] = append(names[t.Reason], t.names())
		}
	}
	for _, reason := range reasons {
		lines = append(lines, fmt.Sprintf("not tried: %s, since %s", wording.And(names[reason], len(hazard.Kinds())), reason))
	}
	var cut []string
	if len(s.Trials) == 0 && s.Cut.Singles > 0 {
		cut = append(cut, "the clean run")
	} else if s.Cut.Singles > 0 {
		cut = append(cut, wording.Plural(s.Cut.Singles, "single hazard"))
	}
	if s.Cut.Pairs > 0 {
		cut = append(cut, wording.Plural(s.Cut.Pairs, "pair"))
	}
	if cut != nil {
		lines = append(lines, "cut off by the budget or an interruption: "+strings.Join(cut, " and "))
	}
	if s.State == record.Complete && len(s.Trials) == 1 {
		lines = append(lines, "no hazard was tried, so this says no more than a run does")
	}
	for _, note := range s.Notes {
		lines = append(lines, "note: "+note)
	}
	return lines
}

// Tally counts the failures and the trials.
func (s Summary) Tally() string {
	pairs := len(slices.DeleteFunc(slices.Clone(s.Trials), func(t Trial) bool { return len(t.Hazards) < 2 }))
	text := wording.Plural(len(s.Failures), "failure") + " from " + wording.Plural(len(s.Trials), "trial")
	if pairs > 0 {
		text += fmt.Sprintf(" (%s)", wording.Plural(pairs, "pair"))
	}
	return text
}
