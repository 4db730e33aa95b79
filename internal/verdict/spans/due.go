package spans

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// Due says what a run that expects spans still lacks.
type Due struct {
	// More says that further spans are probably on their way.
	More bool
	// Missing, if set, says why nothing can be inferred, and Remedy what to try.
	Missing, Remedy string
}

const (
	remedyNoSpans = "point the SDK's exporter at the run with OTEL_EXPORTER_OTLP_ENDPOINT (a URL in the code, or in " +
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT, overrides it); set OTEL_BSP_SCHEDULE_DELAY=10 and OTEL_TRACES_SAMPLER=always_on; " +
		"and flush or shut the SDK down before a short program exits"
	remedyNoAgent = "turn on the agent's instrumentation (in Vercel's AI SDK 6, experimental_telemetry), " +
		"and flush or shut the SDK down before a short program exits"
)

// DueIn looks at a run whose evidence includes what was inferred.
func DueIn(rec *record.Record) Due {
	due := dueIn(rec)
	// A run that stops the application loses the spans that it had yet to export.
	if slices.ContainsFunc(rec.Hazards, func(h record.Hazard) bool { return h.Kind == record.HazardCrash || h.Kind == record.HazardRestart }) {
		due.Missing, due.Remedy = "", ""
	}
	return due
}

func dueIn(rec *record.Record) Due {
	if len(rec.Spans) == 0 {
		return Due{true, "no span of this run has come", remedyNoSpans}
	}
	t := newTree(rec.Spans)
	var due Due
	var lastEnd time.Time
	var tools []string
	hasAgent := false
	for _, n := range t.nodes {
		if n.role == other {
			continue
		}
		hasAgent = true
		// A parent ends after its children.
		due.More = due.More || n.root.LocalParent
		if n.role == tool && !slices.Contains(tools, n.call.name) {
			tools = append(tools, n.call.name)
		}
		if n.Ended.After(lastEnd) {
			lastEnd = n.Ended
		}
	}
	decided := slices.ContainsFunc(rec.Evidence, func(line record.Evidence) bool { return line.Kind == record.KindDecision })
	named := slices.ContainsFunc(tools, func(name string) bool { return slices.Contains(rec.Policy.Tools, name) })
	switch {
	case !hasAgent && !decided && len(rec.Messages) > 0:
		return Due{true, fmt.Sprintf("%s came, but none of a model or a tool", wording.Plural(len(t.nodes), "span")), remedyNoAgent}
	case len(tools) > 0 && !named && len(rec.Messages) > 0 && commands(rec) == 0:
		due.Missing = fmt.Sprintf("mail came, and the agent ran %s, but not %s", wording.And(tools, maxListed), strings.Join(rec.Policy.Tools, " or "))
		due.Remedy = "name the tools that send mail as the spans do"
		due.More = due.More || !decided
	case hasAgent && !decided:
		return Due{true, "the spans do not show what the model decided",
			"turn on the SDK's capture of content (OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT), and flush it before the program exits"}
	}
	if last := len(rec.Messages) - 1; last >= commands(rec) && rec.Messages[last].Received.After(lastEnd) {
		due.More = true
	}
	return due
}

// maxListed is how many tools a sentence names.
const maxListed = 10

func commands(rec *record.Record) (count int) {
	for _, line := range rec.Evidence {
		if line.Kind == record.KindCommand {
			count++
		}
	}
	return count
}
