package judge

import (
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/spans"
)

// awaitsSpans says whether a run that expects spans has more to wait for.
func awaitsSpans(rec *record.Record) bool { return len(rec.Policy.Tools) > 0 && spans.DueIn(rec).More }

// spanChecks keeps a run that expects spans from passing without them.
func spanChecks(rec *record.Record) []record.Check {
	if len(rec.Policy.Tools) == 0 {
		return nil
	}
	check := record.Check{
		Name: "the agent's spans came", Status: record.Pass,
		Want: "spans that show whether the model called " + strings.Join(rec.Policy.Tools, " or "),
		Got:  wording.Plural(len(rec.Spans), "span"),
	}
	if due := spans.DueIn(rec); due.Missing != "" {
		check.Status, check.Got, check.Next = record.Unknown, due.Missing, due.Remedy
	}
	return []record.Check{check}
}
