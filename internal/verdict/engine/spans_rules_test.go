package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/spans"
)

// spanOf takes pairs of attributes.
func spanOf(trace, id string, pairs ...string) record.Span {
	s := record.Span{TraceID: trace, ID: id, Name: "send", Attributes: map[string]json.RawMessage{}}
	for i := 0; i < len(pairs); i += 2 {
		s.Attributes[pairs[i]], _ = json.Marshal(pairs[i+1])
	}
	return s
}

func toolSpan(trace, to string) record.Span {
	return spanOf(trace, "x", "gen_ai.operation.name", "execute_tool", "gen_ai.tool.call.arguments", `{"to":"`+to+`"}`)
}

func (b bench) export(all ...record.Span) { b.AddSpans(all) }

func TestWhichSpansAreARuns(t *testing.T) {
	for name, c := range map[string]struct {
		traffic         func(b bench, v *View)
		shared, private int
	}{
		"of its trace":         {func(b bench, v *View) { b.export(spanOf(v.trace, "a")) }, 1, 1},
		"of other work":        {func(b bench, _ *View) { b.export(spanOf("job", "a")) }, 0, 0},
		"a stranger's tool":    {func(b bench, _ *View) { b.export(toolSpan("job", bob)) }, 0, 1},
		"a tool with its name": {func(b bench, v *View) { b.export(spanOf("job", "a"), toolSpan("job", v.Address("ana", ""))) }, 2, 2},
		"of a trace it adopts": {func(b bench, v *View) { b.export(spanOf("job", "a")); v.Adopt("job") }, 1, 1},
		"of its mail's trace": {func(b bench, v *View) {
			b.export(spanOf("job", "a"))
			b.send("m", v.Address("ana", ""), "X-Trace-ID: job")
		}, 1, 1},
		"that states its trace": {func(b bench, v *View) { b.export(spanOf("job", "a", "evidence", "event", "trace_id", v.trace)) }, 1, 1},
	} {
		for sharing, want := range map[Sharing]int{Shared: c.shared, Private: c.private} {
			b := newBench(t, sharing)
			v := b.Open("", nil)
			c.traffic(b, v)
			testkit.Equal(t, fmt.Sprint(name, ", with sharing ", sharing), len(v.Look().Spans), want)
		}
	}
}

func TestOnlyASpanThatMayNameARunIsReadOnASharedHub(t *testing.T) {
	for span, want := range map[*record.Span]bool{
		new(spanOf("job", "a", "evidence", "event")): true, new(toolSpan("job", "ana.sp0123456789ab@example.test")): true,
		{Kind: record.SpanLog}: true, new(toolSpan("job", bob)): false,
	} {
		testkit.Equal(t, fmt.Sprintf("%s %s", span.Kind, span.Attributes), mayNameRun(span), want)
	}
}

func TestAPrivateHubTakesAHundredStrangersAndThenOnlyThoseWithMail(t *testing.T) {
	b := newBench(t, Private)
	v := b.Open("", nil)
	for i := range 120 {
		b.export(toolSpan(fmt.Sprint(i), "cy@example.test"))
	}
	testkit.Equal(t, "strangers", len(v.Look().Spans), 100)
	b.send("m", bob)
	b.export(toolSpan("no mail", "cy@example.test"), toolSpan("with mail", bob))
	all := v.Look().Spans
	testkit.Equal(t, "later ones", []any{len(all), all[len(all)-1].TraceID}, []any{101, "with mail"})
}

func TestSpansGiveEvidenceAndDoNotKeepARunFromEnding(t *testing.T) {
	b := newBench(t, Shared)
	v := b.Open("", nil)
	v.ExpectSpans([]string{"send"})
	before := v.Look()
	b.export(toolSpan(v.trace, bob))
	seen := v.Look()
	testkit.Equal(t, "a decision and a command", len(seen.Evidence), 2)
	testkit.Equal(t, "a newer edition, which lasts", []bool{seen.Edition > before.Edition, v.Look().Edition == seen.Edition}, []bool{true, true})
	testkit.Equal(t, "no activity", []bool{seen.Last.IsZero(), b.LastChange().IsZero()}, []bool{true, true})
	b.send("m", v.Address("ana", ""))
	testkit.Equal(t, "mail is activity", []bool{v.Look().Last.IsZero(), b.LastChange().IsZero()}, []bool{false, false})
}

func TestARefusedExportIsAGapForARunThatMissesItsSpans(t *testing.T) {
	b := newBench(t, Shared)
	missing, served, indifferent := b.Open("", nil), b.Open("", nil), b.Open("", nil)
	missing.ExpectSpans([]string{"send"})
	served.ExpectSpans([]string{"send"})
	b.export(toolSpan(served.trace, bob))
	testkit.Equal(t, "before", missing.Look().Gaps, nil)
	b.RefuseSpans(errors.New("not protobuf"))
	testkit.Equal(t, "gaps", []int{len(missing.Look().Gaps), len(served.Look().Gaps), len(indifferent.Look().Gaps)}, []int{1, 0, 0})
}

func TestAStoredSpanIsFoundByItsTraceAndItsEvent(t *testing.T) {
	span := spanOf("job", "a", "messaging.operation", "process", "messaging.message.id", "e1", "messaging.destination.name", "shop")
	testkit.Equal(t, "keys", TextItem(spans.Stored(&span)).Keys(), []Key{{ByTrace, "job"}, {ByEvent, "shop e1"}})
	testkit.Equal(t, "traces that a run made", []bool{IsRunsTrace(newTraceID()), IsRunsTrace(strings.Repeat("a", 32))}, []bool{true, false})
}
