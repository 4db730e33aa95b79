package spans

import (
	"fmt"
	"testing"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestSpansWithATraceEachAreJoined(t *testing.T) {
	type spans = []record.Span
	alone := func(s record.Span) record.Span { return with(s, func(s *record.Span) { s.TraceID = s.ID }) }
	// asks gives a model a prompt that has the results of some calls.
	asks := func(s record.Span, text string, answered ...string) record.Span {
		messages := fmt.Sprintf(`[{"role":"user","content":%q}`, text)
		for _, id := range answered {
			messages += fmt.Sprintf(`,{"role":"tool","tool_call_id":%q,"content":"sent"}`, id)
		}
		s.Attributes["gen_ai.input.messages"] = []byte(messages + "]")
		return alone(s)
	}
	runs := func(id string, start int, arguments string) record.Span {
		return alone(run(id, start, "", "gen_ai.tool.call.arguments", arguments))
	}
	first := asks(chat("a", 0, "1"), "Ask")
	for name, c := range map[string]struct {
		spans
		want string
	}{
		"the tool has no span": {spans{first, asks(chat("b", 4), "Ask", "1")}, "decision a.1, command a.1.run<a.1"},
		"the tool has one":     {spans{first, runs("x", 2, args), asks(chat("b", 4), "Ask", "1")}, "decision a.1, command x<a.1"},
		"the model calls twice": {
			spans{first, runs("x", 2, args), asks(chat("b", 4, "2"), "Ask", "1"), runs("y", 6, args)},
			"event a, decision a.1<a, command x<a.1, decision b.1<a, command y<b.1",
		},
		"two conversations alike": {
			spans{first, asks(chat("b", 1, "1"), "Ask"), runs("x", 3, args), runs("y", 4, args)},
			"decision a.1, decision b.1, command x<a.1, command y<b.1",
		},
		"another prompt with the same ID": {spans{first, asks(chat("b", 4), "Other", "1")}, "decision a.1, none"},
		"other arguments":                 {spans{first, runs("x", 2, `{"order":7}`)}, "decision a.1, decision x.0, command x<x.0"},
	} {
		testkit.Equal(t, name, chain(t, Input{Spans: c.spans}), c.want)
	}
}

func TestOpenLLMetrysRecordOfTheResponsesAPI(t *testing.T) {
	type spans = []record.Span
	const ask = `{"role":"user","content":"Ask"}`
	answer := func(place string, start int, items, text string) record.Span {
		return span(place, start, "gen_ai.operation.name", "chat", "gen_ai.response.id", "resp_1", "gen_ai.response.finish_reasons", `["stop"]`,
			"gen_ai.input.messages", fmt.Sprintf(`[{"role":"user","parts":[{"type":"text","content":%q}]}]`, "["+items+"]"),
			"gen_ai.output.messages", fmt.Sprintf(`[{"parts":[{"type":"text","content":%q}]}]`, text))
	}
	used := func(id, name, arguments, result string) string {
		return fmt.Sprintf(`,{"type":"function_call","call_id":%q,"name":%q,"arguments":%q},{"type":"function_call_output","call_id":%[1]q,"output":%[4]q}`,
			id, name, arguments, result)
	}
	looked := ask + `,{"role":"assistant","content":"999"}` + used("1", "look", `{"order":999}`, `{"total":120}`)
	a, b, c := answer("a<g", 0, ask, ""), answer("b<g", 2, looked, ""), answer("c<g", 6, looked+used("2", mailTool, args, "sent"), "Done")
	for name, c := range map[string]struct {
		spans
		want string
	}{
		"the next prompt shows the call": {spans{a, b, c}, "decision b.1, command b.1.run<b.1"},
		"only the tool shows it":         {spans{a, b, run("x<g", 4, "")}, "decision x.0, command x<x.0"},
		"the tool, and then the prompt":  {spans{a, b, run("x<g", 4, ""), c}, "decision x.0, command x<x.0"},
		"nothing shows it yet":           {spans{a, b}, ""},
		"the model calls for no mail":    {spans{a, answer("b<g", 2, looked, "Done")}, "none"},
	} {
		testkit.Equal(t, name, chain(t, Input{Spans: c.spans}), c.want)
		if lines, _ := Infer(Input{Spans: c.spans, Tools: []string{mailTool}}); len(lines) > 0 {
			testkit.Equal(t, name, string(lines[0].Input), "["+ask+`,{"role":"tool","name":"look","content":{"total":120}}]`)
		}
	}
}
