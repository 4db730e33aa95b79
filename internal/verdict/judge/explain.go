package judge

import (
	"fmt"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
	"github.com/sentproof/sentproof/internal/verdict/secrets"
)

// maxShown bounds one line of an explanation. The record has the whole text.
const maxShown = 600

// Explain writes a verdict for a terminal, without its record's secrets: its state, and all that did not pass.
func Explain(rec *record.Record, v record.Verdict) string { return ExplainWith(rec, v, nil) }

// ExplainWith is [Explain] for a caller that has decoded the mail already. The cache may be nil.
func ExplainWith(rec *record.Record, v record.Verdict, cache *lineage.Cache) string {
	masker := secrets.Of(rec, cache)
	v = mask.Value(masker, v)
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s\n", v.State, meaning(v.State))
	field(&b, "trace", v.TraceID)
	field(&b, "evidence", listOr(v.Pieces, "none"))
	field(&b, "end", describeEnd(rec))

	var blocked []string
	for _, check := range v.Checks {
		step := stepOf(rec, check)
		if step.Blocked {
			blocked = append(blocked, fmt.Sprintf("step %d (%s)", check.Step, check.Name))
		} else if check.Status != record.Pass {
			step.Output = masker.Text(step.Output)
			explainCheck(&b, check, step)
		}
	}
	for i, duplicate := range v.Duplicates {
		if i == maxListed {
			fmt.Fprintf(&b, "\nand %d more groups of duplicates\n", len(v.Duplicates)-i)
			break
		}
		fmt.Fprintf(&b, "\n%s\n", strings.TrimRight(diagnose.DescribeOn(lineage.ClockOf(rec), duplicate), "\n"))
	}
	b.WriteString("\n")
	var caveats []string
	for _, caveat := range caveatsOfPassed(v) {
		caveats = append(caveats, caveat.String())
	}
	for _, caveat := range wording.FirstFew(caveats, maxListed) {
		fmt.Fprintf(&b, "%s\n", term.Line(wording.Shorten(caveat, maxShown)))
	}
	if len(blocked) > 0 {
		fmt.Fprintf(&b, "not done: %s\n", term.Line(listOr(blocked, "")))
	}
	fmt.Fprintf(&b, "next: %s\n", v.Next)
	if v.State != record.Complete {
		fmt.Fprintf(&b, "retry: %s\n", term.Line(v.Retry))
	}
	return b.String()
}

func explainCheck(b *strings.Builder, check record.Check, step record.Step) {
	status, title := strings.ToUpper(string(check.Status)), check.Name
	if check.Status == record.Fail && check.SideEffect {
		status = "SIDE EFFECT"
	}
	if isAsked(step) {
		title = fmt.Sprintf("step %d, %s", check.Step, title)
	} else {
		title = faultOf(step, check).text(check.Status)
	}
	if step.Place != "" {
		title += " (" + step.Place + ")"
	}
	fmt.Fprintf(b, "\n%s %s\n", status, term.Line(title))
	if !isAsked(step) && check.Name != check.Want {
		field(b, "check", check.Name)
	}
	field(b, "wanted", check.Want)
	field(b, "seen", check.Got)
	if check.Waited >= time.Millisecond {
		field(b, "waited", wording.Duration(check.Waited))
	}
	if step.Kind == record.StepEffect {
		const mostIDs = 50
		field(b, "missing", strings.Join(wording.FirstFew(check.Missing, mostIDs), ", "))
		field(b, "extra", strings.Join(wording.FirstFew(check.Extra, mostIDs), ", "))
	}
	for _, note := range check.Notes {
		field(b, "note", note)
	}
	for line := range strings.Lines(step.Output) {
		field(b, "output", strings.TrimRight(line, "\r\n"))
	}
	field(b, "next", check.Next)
}

func field(b *strings.Builder, name, value string) {
	if value != "" {
		fmt.Fprintf(b, "  %-9s %s\n", name, term.Line(wording.Shorten(value, maxShown)))
	}
}

func meaning(state record.State) string {
	switch state {
	case record.SideEffect:
		return "something happened that nobody asked for"
	case record.Partial:
		return "something required is wrong or missing"
	case record.Complete:
		return "every check passed"
	default:
		return "the evidence does not decide"
	}
}

func describeEnd(rec *record.Record) string {
	switch rec.End {
	case record.EndDrained:
		return "the sender was drained"
	case record.EndSettled:
		return "nothing happened for " + wording.Duration(rec.Settled)
	default:
		return "none"
	}
}
