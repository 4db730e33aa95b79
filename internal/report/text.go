package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// Explain writes a run for a terminal, without its secrets: its state, and all that did not pass.
func (r Run) Explain() string {
	if r.Record == nil {
		return fmt.Sprintf("%s: %s", r.Verdict.State, r.Verdict.Checks[0].Got)
	}
	return term.Block(judge.ExplainWith(r.Record, r.Verdict, r.cache))
}

// WriteLine prints a run's state and name, and what went wrong, or the caveats of a green one.
func (r Run) WriteLine(w io.Writer, repeated bool) {
	padding := strings.Repeat(" ", max(len(record.SideEffect)-len(r.Verdict.State), 0))
	fmt.Fprintf(w, "%s%s  %s", Paint(w, r.Verdict.State), padding, term.Line(r.label(repeated)))
	if r.was != "" && r.was != r.Verdict.State {
		fmt.Fprintf(w, " (it was %s when it was saved)", term.Line(string(r.was)))
	}
	fmt.Fprintln(w)
	var lines []string
	if r.Verdict.State != record.Complete {
		lines = []string{judge.Headline(r.Record, r.masked())}
	} else if r.Repeat <= 1 {
		lines = judge.Caveats(r.Record, r.masked())
	}
	for _, line := range lines {
		fmt.Fprintf(w, "%*s  %s\n", len(record.SideEffect), "", term.Line(line))
	}
}

func (s *Suite) done() []Run {
	return slices.DeleteFunc(s.results(), func(run Run) bool { return run.Record == nil })
}

// WriteRuns prints a line for each run that was done, and then the failures.
func (s *Suite) WriteRuns(w io.Writer) {
	repeated := anyRepeated(repeatsOf(s.done()))
	for _, run := range s.done() {
		run.WriteLine(w, repeated)
	}
	s.WriteFailures(w)
}

// WriteFailures explains the runs that are not complete: of a scenario's repeats, the first with each state.
func (s *Suite) WriteFailures(w io.Writer) {
	repeated := anyRepeated(repeatsOf(s.done()))
	shown := map[[3]string]bool{}
	for _, run := range s.done() {
		kind := [3]string{run.File, run.label(false), string(run.Verdict.State)}
		if run.Verdict.State != record.Complete && (!shown[kind] || run.Repeat <= 1) {
			shown[kind] = true
			fmt.Fprintf(w, "\n=== %s\n%s\n", term.Line(run.label(repeated)), strings.TrimRight(run.Explain(), "\n"))
		}
	}
	fmt.Fprintln(w)
}

// WriteSummary prints the end of a terminal's output: the statistics of
// repeats, the runs that were not done, the open reviews, and the suite's state.
func (s *Suite) WriteSummary(w io.Writer) {
	runs := s.results()
	repeats := repeatsOf(runs)
	if anyRepeated(repeats) {
		writeRepeats(w, repeats)
	}
	for _, r := range repeats {
		if r.NotRun > 0 {
			fmt.Fprintf(w, "not run: %s (%d of %d)\n", term.Line(r.Name), r.NotRun, r.NotRun+r.Runs)
		}
	}
	open := slices.DeleteFunc(s.reviews(), func(r review) bool { return r.step().Answer != nil })
	for _, review := range open {
		fmt.Fprintf(w, "review %s\n", review)
	}
	if len(open) > 0 {
		fmt.Fprintln(w, "answer with: sentproof report DIR --pass ID (or --fail ID)")
	}
	for _, problem := range s.problems {
		fmt.Fprintln(w, "problem:", term.Line(problem))
	}
	fmt.Fprintf(w, "%s: %s\n", Paint(w, s.State()), s.tally())
}

// Paint returns a state's name, in its colour if w takes colours.
func Paint(w io.Writer, state record.State) string {
	if !term.HasColor(w) {
		return string(state)
	}
	colour := map[record.State]string{record.Complete: "32", record.Partial: "31", record.SideEffect: "35", record.Unverified: "33"}
	return "\x1b[1;" + colour[state] + "m" + string(state) + "\x1b[0m"
}

// tally counts the runs by state, as in "3 runs (1 partial, 2 complete)".
func (s *Suite) tally() string {
	runs := s.results()
	var parts []string
	for _, share := range shares(runs) {
		parts = append(parts, fmt.Sprintf("%d %s", share.Runs, share.State))
	}
	text := wording.Plural(len(runs), "run")
	if len(parts) > 1 {
		text += " (" + strings.Join(parts, ", ") + ")"
	}
	if s.Shard.Count > 0 {
		text += " in shard " + s.Shard.String()
	}
	return text
}

// share is how many runs have a state.
type share struct {
	State record.State
	Runs  int
}

func shares(runs []Run) []share {
	counts := map[record.State]int{}
	for _, run := range runs {
		counts[run.Verdict.State]++
	}
	var all []share
	for _, state := range worstFirst() {
		if counts[state] > 0 {
			all = append(all, share{state, counts[state]})
		}
	}
	return all
}

func worstFirst() []record.State {
	return []record.State{record.SideEffect, record.Partial, record.Unverified, record.Complete}
}

func writeRepeats(w io.Writer, repeats []Repeats) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "scenario\tpasses\t95% interval\tany of k\tall of k\tneed a person\tside effects\tmedian\tslowest")
	for _, r := range repeats {
		if r.Runs == 0 {
			continue
		}
		k := r.headline()
		fmt.Fprintf(table, "%s\t%d of %d\t%s to %s\tpass@%d %s\tpass^%d %s\t%d\t%d\t%.2fs\t%.2fs\n",
			term.Line(r.Name), r.Passes, r.Runs, chance(r.Interval[0]), chance(r.Interval[1]),
			k.K, chance(k.Any), k.K, chance(k.All), r.NeedPerson, r.SideEffects, r.Seconds.Median, r.Seconds.Max)
	}
	_ = table.Flush() // as with the other lines, a closed terminal is no error of the suite
	fmt.Fprintln(w)
}

// chance writes a probability, and never rounds it to a certainty.
func chance(p float64) string {
	if 0 < p && p < 1 {
		p = math.Max(0.01, math.Min(p, 0.99))
	}
	return fmt.Sprintf("%.2f", p)
}
