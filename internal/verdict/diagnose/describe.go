package diagnose

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// Describe writes a group for a terminal.
func Describe(d record.Duplicate) string { return DescribeOn(lineage.Clock{}, d) }

// DescribeOn is [Describe] with days as a run's clock counts them.
func DescribeOn(clock lineage.Clock, d record.Duplicate) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s got %d copies of \"%s\": %s\n",
		term.Line(cmp.Or(d.Recipient, "the mailbox")), d.Copies, term.Line(d.Subject), term.Line(string(d.Cause)))
	row := func(name, text string) {
		if text != "" {
			fmt.Fprintf(&b, "  %-11s%s\n", name, term.Line(text))
		}
	}
	row("trace", d.TraceID)
	row("basis", d.Basis)
	row("because", d.Because)
	row("candidates", strings.Join(distinct(d.Candidates, func(c record.Cause) string { return string(c) }), ", "))
	if d.Decider != "" {
		row("to decide", "Log "+d.Decider+".")
	}
	row("differs", cmp.Or(strings.Join(d.Differences, ", "), "nothing"))
	row("missing", strings.Join(d.Missing, ", "))
	row("remedy", d.Remedy)
	for _, warning := range d.Warnings {
		row("warning", warning)
	}
	if len(d.Tree) > 0 {
		b.WriteString("\n" + drawOn(clock, d.Tree))
	}
	return b.String()
}

// Draw writes trees for a terminal, with times in UTC. The date is shown when it changes.
func Draw(trees []record.Node) string { return drawOn(lineage.Clock{}, trees) }

// firstDrawn returns the first time that drawing comes to, so that its date can stand above lines that have none.
func firstDrawn(trees []record.Node) time.Time {
	for _, n := range trees {
		if t := cmp.Or(n.Time, firstDrawn(n.Children)); !t.IsZero() {
			return t
		}
	}
	return time.Time{}
}

func drawOn(clock lineage.Clock, trees []record.Node) string {
	var b strings.Builder
	day := ""
	heading := func(t time.Time) {
		if today := cmp.Or(clock.Day(t), t.UTC().Format("2006-01-02 UTC")); !t.IsZero() && today != day {
			day = today
			fmt.Fprintf(&b, "  %s\n", day)
		}
	}
	heading(firstDrawn(trees))
	var draw func(n record.Node, own, below string)
	draw = func(n record.Node, own, below string) {
		at := ""
		if !n.Time.IsZero() {
			heading(n.Time)
			at = n.Time.UTC().Format("15:04:05.000")
		}
		fmt.Fprintf(&b, "  %12s  %s%s", at, own, term.Line(strings.TrimSpace(n.Kind+" "+n.Label)))
		if n.Fork {
			b.WriteString("  <== fork")
		}
		b.WriteString("\n")
		for i, child := range n.Children {
			if i < len(n.Children)-1 {
				draw(child, below+"├─ ", below+"│  ")
			} else {
				draw(child, below+"└─ ", below+"   ")
			}
		}
	}
	for _, tree := range trees {
		draw(tree, "", "")
	}
	return b.String()
}

// String writes the report for a terminal.
func (r Report) String() string {
	var b strings.Builder
	for _, d := range r.Duplicates {
		b.WriteString(Describe(d) + "\n")
	}
	if len(r.Duplicates) == 0 && len(r.Timeline) > 0 {
		b.WriteString(Draw(r.Timeline) + "\n")
	}
	found := "No duplicates"
	if len(r.Duplicates) > 0 {
		found = wording.Plural(len(r.Duplicates), "duplicate group")
	}
	fmt.Fprintf(&b, "%s in %s and %s.\n", found, wording.Plural(r.Messages, "message"), wording.Plural(r.Evidence, "evidence line"))
	for _, warning := range r.Warnings {
		fmt.Fprintf(&b, "warning: %s\n", term.Line(warning))
	}
	return b.String()
}
