package gather

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/otlp"
	"github.com/sentproof/sentproof/internal/verdict/spans"
)

func (g *gathering) addExport(export []byte) error {
	decoded, err := otlp.DecodeJSON(export)
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, span := range decoded {
		g.addSpan(span)
	}
	return err
}

func (g *gathering) addSpan(span record.Span) {
	spans.Slim(&span)
	g.spans = append(g.spans, span)
}

// inferFromSpans waits for the end of the input, since any file may hold a part of a trace.
func (g *gathering) inferFromSpans() {
	lines, gaps := spans.Infer(spans.Input{Spans: g.spans, Tools: g.Tools, Logged: g.logged, Unwatched: true})
	for _, line := range lines {
		g.collector.AddEvidence(line)
	}
	for _, gap := range gaps[:min(len(gaps), maxMalformed)] {
		g.warnings = append(g.warnings, gap.Detail)
	}
	if !slices.ContainsFunc(lines, func(line record.Evidence) bool { return slices.Contains(g.Tools, line.Action) }) {
		g.adviseOnTools()
	}
	g.spans, g.logged = nil, nil
}

func (g *gathering) adviseOnTools() {
	called := map[string]bool{}
	for i := range g.spans {
		for _, tool := range spans.TraitsOf(&g.spans[i]).Tools {
			called[tool] = true
		}
	}
	switch tools := wording.And(slices.Sorted(maps.Keys(called)), maxNamed); {
	case slices.ContainsFunc(g.Tools, func(tool string) bool { return called[tool] }):
	case len(called) > 0:
		g.warnings = append(g.warnings, fmt.Sprintf("the spans call %s; name the tools that send mail with --tool", tools))
	case len(g.Tools) > 0:
		g.warnings = append(g.warnings, "no span in the logs calls a tool")
	}
}
