package engine

import (
	"bytes"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/spans"
)

// maxStrangers is how many traces a private hub takes in which a model ran and nothing points to the run.
// One may be the run's job behind a queue; thousands are the application's other work.
const maxStrangers = 100

// SpanItem returns the item of a span, which is found by its traces and by the addresses that its tools were given.
func SpanItem(span record.Span) *Item { return spanItem(span, spans.TraitsOf(&span)) }

func spanItem(span record.Span, traits spans.Traits) *Item {
	it := &Item{Span: &span, size: spans.Size(&span)}
	it.share(ByTrace, span.TraceID, traits.Trace)
	for _, link := range span.Links {
		it.share(ByTrace, link.TraceID)
	}
	if traits.EventID != "" {
		it.share(ByEvent, traits.Source+" "+traits.EventID)
	}
	it.findBy(ByRecipient, traits.Addresses...)
	return it
}

// IsRunsTrace says whether a run made the trace ID.
func IsRunsTrace(trace string) bool { return runMark(Key{ByTrace, trace}) != "" }

// WithSpans returns what was seen, with the evidence that its spans give. Tools are those that send mail.
func (s Seen) WithSpans(tools []string) Seen {
	lines, gaps := spans.Infer(spans.Input{
		Spans: s.Spans, Tools: tools, Logged: s.Evidence, Attempts: s.Attempts, Messages: s.Messages,
	})
	s.Evidence, s.Gaps = append(slices.Clip(s.Evidence), lines...), append(slices.Clip(s.Gaps), gaps...)
	return s
}

// spanIntake is the part of a hub that keeps out the spans of no run.
type spanIntake struct {
	buffer    spans.Buffer
	used      bool
	strangers int
	// refusal says why the last export that was refused was, and refusedAt when.
	refusal   error
	refusedAt time.Time
}

// AddSpans takes in the spans of the runs' traces. Others are held for a while, in case a run comes to own them.
func (h *Hub) AddSpans(all []record.Span) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.spans.used, h.spans.buffer.Wanted = true, h.wants
	h.admitSpans(h.spans.buffer.Add(all))
}

// RefuseSpans notes an export that could not be read, for the runs that then miss their spans.
func (h *Hub) RefuseSpans(cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.spans.refusal, h.spans.refusedAt = cause, time.Now()
}

func (h *Hub) admitSpans(wanted []record.Span) {
	for _, span := range wanted {
		h.add(SpanItem(span), nil)
	}
}

func (h *Hub) wants(span *record.Span) bool {
	var traits spans.Traits
	// Reading a span costs more than receiving it, and most name nobody.
	if h.sharing == Private && (h.spans.strangers <= maxStrangers || len(h.attempts) > 0) || mayNameRun(span) {
		traits = spans.TraitsOf(span)
	}
	if slices.ContainsFunc(spanItem(*span, traits).has, func(k Key) bool { return len(h.owners[k])+len(h.followers[k]) > 0 }) {
		return true
	}
	if h.sharing != Private || !spans.MayGiveEvidence(span) {
		return false
	}
	h.spans.strangers++
	return h.spans.strangers <= maxStrangers || h.hasMailFor(traits.Addresses)
}

// mayNameRun says whether a span may hold a run's address, or state a line of another trace than its own.
func mayNameRun(span *record.Span) bool {
	for key, value := range span.Attributes {
		if key == "evidence" || bytes.Contains(value, []byte(".sp")) {
			return true
		}
	}
	return span.Kind == record.SpanLog
}

// hasMailFor says whether a private hub's run has seen an attempt for one of the addresses.
func (h *Hub) hasMailFor(addresses []string) bool {
	if len(addresses) == 0 {
		return false
	}
	for _, attempt := range h.attempts {
		if slices.ContainsFunc(attempt.has, func(k Key) bool { return k.Field == ByRecipient && slices.Contains(addresses, k.Value) }) {
			return true
		}
	}
	return false
}

// inferred is the part of a view that remembers what its spans gave.
type inferred struct {
	tools []string
	// from is the edition and the lengths of the lists that the lines and gaps rest on.
	from     [5]int
	evidence []record.Evidence
	gaps     []record.Gap
	editions int
}

// ExpectSpans names the tools that send mail.
func (v *View) ExpectSpans(tools []string) {
	v.hub.mu.Lock()
	defer v.hub.mu.Unlock()
	v.inferred.tools = tools
}

// claimSpans takes in the held spans of traces that the run has come to own since they arrived.
func (v *View) claimSpans() {
	h := v.hub
	if !h.spans.used {
		return
	}
	keys := slices.Clone(v.keys)
	for k := range v.closure.followed {
		keys = append(keys, k)
	}
	if h.sharing == Private {
		for _, it := range v.closure.added {
			keys = append(keys, it.has...)
		}
	}
	for _, k := range keys {
		if k.Field == ByTrace {
			h.admitSpans(h.spans.buffer.Release(k.Value))
		}
	}
	v.update()
}

// infer adds the evidence of the spans. Any new span may change any of it, so each change is an edition.
func (v *View) infer(seen Seen) Seen {
	f := &v.inferred
	if len(seen.Spans) == 0 {
		f.from, f.evidence, f.gaps = [5]int{}, nil, nil
	} else {
		from := [5]int{seen.Edition, len(seen.Spans), len(seen.Evidence), len(seen.Attempts), len(seen.Messages)}
		if from != f.from {
			all := seen.WithSpans(f.tools)
			f.from, f.evidence, f.gaps = from, slices.Clip(all.Evidence), all.Gaps[len(seen.Gaps):]
			f.editions++
		}
		seen.Evidence, seen.Gaps = f.evidence, append(slices.Clip(seen.Gaps), f.gaps...)
	}
	seen.Edition += f.editions
	isInferred := func(line record.Evidence) bool { return line.Span != "" }
	if intake := &v.hub.spans; intake.refusal != nil && len(f.tools) > 0 && !slices.ContainsFunc(f.evidence, isInferred) {
		seen.Gaps = append(slices.Clip(seen.Gaps), record.Gap{
			Name: "every export of spans is readable", Detail: intake.refusal.Error(), Time: intake.refusedAt,
			Remedy: "mend the exporter's settings",
		})
	}
	return seen
}
