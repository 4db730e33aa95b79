package demo

import (
	"fmt"
	"io"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// show prints the runs, which are in the trials' order, and counts the verdicts that were not expected.
func show(out io.Writer, trials []trial, runs []report.Run) (unexpected int) {
	fmt.Fprintln(out, "The sound notifier")
	for i, t := range trials {
		run := runs[i]
		if t.bug != "" && trials[i-1].bug == "" {
			fmt.Fprintln(out, "\nOne planted bug at a time")
		}
		state := report.Paint(out, run.Verdict.State) + strings.Repeat(" ", len(record.SideEffect)-len(run.Verdict.State))
		if t.bug == "" {
			fmt.Fprintf(out, "  %s  %s\n", state, run.Scenario)
		} else {
			fmt.Fprintf(out, "  %s  %-24s %s\n", state, t.bug, term.Line(wording.Shorten(finding(run.Verdict), 110)))
		}
		if t.bug == "" && t.file == planted()[0].file {
			showPieces(out, run.Record)
		}
		if !t.isMetBy(run.Verdict) {
			unexpected++
			fmt.Fprintf(out, "\nUNEXPECTED: wanted %s\n%s\n", strings.TrimSpace(string(t.state)+" "+string(t.cause)+t.says), run.Explain())
		}
	}
	return unexpected
}

// finding is the worst thing that a verdict found, in a line.
func finding(v record.Verdict) string {
	if len(v.Duplicates) > 0 {
		return fmt.Sprintf("%d copies, cause %s", v.Duplicates[0].Copies, v.Duplicates[0].Cause)
	}
	for _, check := range v.Checks {
		if check.Status == record.Fail && check.SideEffect == (v.State == record.SideEffect) {
			return fmt.Sprintf("wanted: %s; seen: %s", check.Want, check.Got)
		}
	}
	return ""
}

// showPieces prints the four pieces of evidence of a run.
func showPieces(out io.Writer, rec *record.Record) {
	row := func(name record.Piece, text string) { fmt.Fprintf(out, "%17s%-9s %s\n", "", name, term.Line(text)) }
	row("trace", rec.TraceID)
	for _, line := range rec.Evidence {
		switch line.Kind {
		case record.KindDecision:
			row(record.PieceDecision, line.Action)
		case record.KindCommand:
			row(record.PieceCommand, fmt.Sprintf("%s %s to %s", line.Template, line.TemplateVersion, strings.Join(line.Recipients, ", ")))
		}
	}
	for _, m := range rec.Messages {
		row(record.PieceMessage, fmt.Sprintf("%q, %d bytes", m.Header().Get("Subject"), len(m.Raw)))
	}
	var states []string
	for _, step := range rec.Steps {
		if step.Kind == record.StepEffect {
			states = append(states, string(step.Value))
		}
	}
	row(record.PieceEffect, strings.Join(states, ", and after the click "))
}
