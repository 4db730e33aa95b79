package spans

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func logRecord(pairs ...string) record.Span {
	return with(span("l", 0, pairs...), func(s *record.Span) { s.Kind = record.SpanLog })
}

func invoked(place string, start int) record.Span {
	return span(place, start, "gen_ai.operation.name", "invoke_agent")
}

func request(place string, start int, id string) record.Span {
	return with(server(place, start), func(s *record.Span) { s.Attributes["http.request.header.webhook-id"] = encode(id) })
}

// calling is a model's call that has no ID.
func calling(place string, start int, arguments string) record.Span {
	return span(place, start, "llm.request.type", "chat",
		"gen_ai.completion.0.tool_calls.0.name", mailTool, "gen_ai.completion.0.tool_calls.0.arguments", arguments)
}

func TestWhatOneSpanShows(t *testing.T) {
	for name, c := range map[string]struct {
		span           record.Span
		evidence, kept bool
		tool, event    string
	}{
		"a model":       {chat("a", 0), true, true, "", ""},
		"a tool":        {run("x", 0, "1"), true, true, mailTool, ""},
		"a stated line": {span("a", 0, "evidence", "event"), true, true, "", ""},
		"a request":     {request("s", 0, "e"), false, true, "", "e"},
		"a log record":  {logRecord("body", "hello"), false, true, "", ""},
		"a query":       {span("q", 0, "db.system", "postgresql"), false, false, "", ""},
	} {
		got := []any{MayGiveEvidence(&c.span), ToolOf(&c.span), TraitsOf(&c.span).EventID}
		Slim(&c.span)
		testkit.Equal(t, name, append(got, c.span.Attributes != nil), []any{c.evidence, c.tool, c.event, c.kept})
	}
}

func TestALogRecordStatesItsLine(t *testing.T) {
	const line = `{"evidence":"event","trace_id":"own","id":"e","data":{"order":"42"}}`
	for name, s := range map[string]record.Span{
		"as its body":       logRecord("body", line),
		"after a prefix":    logRecord("body", "INFO "+line),
		"as flat groups":    logRecord("evidence", "event", "trace_id", "own", "id", "e", "data.order", "42", "code.line", "7"),
		"with a whole data": logRecord("evidence", "event", "trace_id", "own", "id", "e", "data", `{"order":"42"}`, "data.other", "1"),
	} {
		b := Buffer{Wanted: func(s *record.Span) bool { return s.TraceID == "own" }}
		lines, _ := Infer(Input{Spans: b.Add([]record.Span{s})})
		testkit.Equal(t, name, lines, []record.Evidence{{Kind: record.KindEvent, TraceID: "own", ID: "e", Time: noon, Data: json.RawMessage(`{"order":"42"}`)}})
	}
}

func TestWhichCallAnExecutionAnswers(t *testing.T) {
	const other = `{"to":"bob@example.test"}`
	type spans = []record.Span
	given := func(place string, start int, arguments string) record.Span {
		return run(place, start, "", "gen_ai.tool.call.arguments", arguments)
	}
	for name, c := range map[string]struct {
		spans spans
		want  string
	}{
		"never one with another ID": {spans{chat("a", 0, "1"), run("x", 2, "2")}, "decision a.1, decision x.0, command x<x.0"},
		"the one with its arguments": {
			spans{calling("a", 0, other), calling("b", 1, args), given("x", 2, args)}, "decision a.1, decision b.1, command x<b.1",
		},
		"the one beside it": {spans{chat("a<p", 0, "1"), chat("b<q", 1, "1"), run("x<q", 2, "1")}, "decision a.1, decision b.1, command x<b.1"},
		"that of its own agent": {
			spans{server("s", 0), invoked("g<s", 1), invoked("h<s", 2), chat("a<g", 3, "1"), chat("b<h", 4, "1"), span("w<h", 5), run("x<w", 6, "1")},
			"event s, decision a.1<s, decision b.1<s, command x<b.1",
		},
		"never that of an unrelated agent": {
			spans{invoked("g", 0), invoked("h", 1), chat("a<g", 2, "1"), run("x<h", 3, "1")}, "decision a.1, decision x.0, command x<x.0",
		},
		"the oldest open one, and then the newest again": {
			spans{chat("a", 0, "1"), chat("b", 1, "1"), run("x", 2, "1"), run("y", 3, "1"), run("z", 4, "1")},
			"decision a.1, decision b.1, command x<a.1, command y<b.1, command z<b.1",
		},
	} {
		testkit.Equal(t, name, chain(t, Input{Spans: c.spans}), c.want)
	}
}

func TestAToolWithNoSpanIsReadFromTheNextPrompt(t *testing.T) {
	told := func(place string, start int, result string) record.Span {
		return with(chat(place, start), func(s *record.Span) {
			s.Attributes["gen_ai.input.messages"] = json.RawMessage(`[{"role":"tool","parts":[{"type":"tool_result",` + result + `}]}]`)
		})
	}
	for result, want := range map[string]string{
		`"name":"send_review_request","content":"Sent"`:               "decision a.1, command a.1.run<a.1",
		`"name":"send_review_request","content":"No","is_error":true`: "decision a.1, refusal a.1.run<a.1",
		`"name":"look","content":"Sent"`:                              "decision a.1",
	} {
		testkit.Equal(t, result, chain(t, Input{Spans: []record.Span{calling("a", 0, args), told("b", 2, result)}}), want)
	}
	elsewhere := []record.Span{invoked("g", 0), invoked("h", 0), chat("a<g", 1, "1"), told("b<h", 2, `"id":"1","content":"Sent"`)}
	testkit.Equal(t, "another agent's prompt", chain(t, Input{Spans: elsewhere}), "decision a.1")
}

func TestEventsAndSilentEnds(t *testing.T) {
	type spans = []record.Span
	stopped := func(place string, pairs ...string) record.Span {
		return span(place, 1, append([]string{"llm.request.type", "chat", "gen_ai.completion.0.finish_reason", "tool_calls"}, pairs...)...)
	}
	looks := func(place string) record.Span { return stopped(place, "gen_ai.completion.0.tool_calls.0.name", "look") }
	look := span("l<g", 2, "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "look")
	for name, c := range map[string]struct {
		spans spans
		want  string
	}{
		"a request that serves an event":       {spans{request("s", 0, "e"), server("r<s", 1), chat("a<r", 2, "1")}, "event e, decision a.1<e"},
		"a request with an ID of its own":      {spans{request("s", 0, "e"), request("r<s", 1, "f"), chat("a<r", 2, "1")}, "event f, decision a.1<f"},
		"a request below one with no ID":       {spans{server("s", 0), server("r<s", 1), chat("a<r", 2, "1")}, "event r, decision a.1<r"},
		"a replay after one decision":          {spans{consumer("p", 0, "e"), chat("a<p", 1, "1"), consumer("q", 2, "e")}, "event e, decision a.1<e, event e"},
		"an agent that ends after a tool":      {spans{invoked("g", 0), looks("a<g")}, "none"},
		"a model that waits for that tool":     {spans{looks("a")}, ""},
		"a tool that nothing names":            {spans{invoked("g", 0), stopped("a<g"), chat("b<g", 3)}, ""},
		"a tool that its span names":           {spans{invoked("g", 0), stopped("a<g"), look, chat("b<g", 3)}, "none"},
		"an answer whose content has no calls": {spans{invoked("g", 0), stopped("a<g", "gen_ai.completion.0.content", "Done")}, "none"},
		"an early Vercel SDK": {
			spans{span("ai.doStream", 0, "ai.response.toolCalls", `[{"toolName":"send_review_request"}]`)}, "decision ai.doStream.1",
		},
	} {
		testkit.Equal(t, name, chain(t, Input{Spans: c.spans}), c.want)
	}
}

func TestAFailedToolIsARefusalUnlessItTriedItsMail(t *testing.T) {
	const tried, refused = "decision x.0, command x<x.0", "decision x.0, refusal x<x.0"
	attempt := func(to, connection string, from, until int) inbox.Attempt {
		return inbox.Attempt{Connection: connection, Started: at(from), Ended: at(until), Envelope: inbox.Envelope{To: strings.Fields(to)}}
	}
	for name, c := range map[string]struct {
		attempts []inbox.Attempt
		want     string
	}{
		"for someone else":          {[]inbox.Attempt{attempt("bob@example.test", "1", 2, 3)}, refused},
		"before any recipient":      {[]inbox.Attempt{attempt("", "1", 2, 3)}, tried},
		"on a new connection":       {[]inbox.Attempt{attempt(ana, "1", 0, 1), attempt(ana, "2", 1, 9)}, tried},
		"later, on one that idled":  {[]inbox.Attempt{attempt(ana, "1", 0, 1), attempt(ana, "1", 1, 9)}, refused},
		"with no known connections": {[]inbox.Attempt{attempt(ana, "", 0, 1), attempt(ana, "", 1, 9)}, tried},
	} {
		tool := failed(run("x", 2, "1", "gen_ai.tool.call.arguments", args))
		testkit.Equal(t, name, chain(t, Input{Spans: []record.Span{tool}, Attempts: c.attempts}), c.want)
	}
}

func TestArgumentsAreFoundInAFunctionsCall(t *testing.T) {
	for input, want := range map[string]string{
		`{"args":[` + args + `],"kwargs":{}}`:      args,
		`{"args":[` + args + `],"kwargs":{"a":1}}`: `{"args":[` + args + `],"kwargs":{"a":1}}`,
		args: args,
	} {
		testkit.Equal(t, input, string(functionArguments(json.RawMessage(input))), want)
	}
}

func TestRecipientsAreLookedForFourLevelsDeep(t *testing.T) {
	for arguments, want := range map[string]int{
		`{"a":{"b":{"to":["b@x.test"]}}}`: 1, `{"a":{"b":{"c":{"to":["b@x.test"]}}}}`: 0, `{"to":[[[["b@x.test"]]]]}`: 0,
	} {
		testkit.Equal(t, arguments, len(addressesOf(json.RawMessage(arguments)).recipients), want)
	}
}

func TestThePromptMayBeTheAgents(t *testing.T) {
	outer := span("g", 0, "ai.operationId", "ai.generateText", "ai.prompt", `{"system":"Be kind","prompt":"Ask"}`)
	lines, _ := Infer(Input{Spans: []record.Span{outer, chat("a<g", 1, "1")}, Tools: []string{mailTool}})
	testkit.Equal(t, "input", string(lines[0].Input), `[{"role":"system","content":"Be kind"},{"role":"user","content":"Ask"}]`)
}

func TestARunIsToldOfAToolThatItNamedWrongly(t *testing.T) {
	mail := []inbox.Message{{Received: noon}}
	sent := []record.Span{chat("a", 0, "1"), run("x", 2, "1"), chat("b", 4)}
	commanded := []record.Evidence{{Kind: record.KindCommand}}
	for name, c := range map[string]struct {
		record.Record
		want string
	}{
		"mail came":       {record.Record{Spans: sent, Messages: mail}, "mail came, and the agent ran send_review_request, but not send"},
		"no mail came":    {record.Record{Spans: sent}, ""},
		"no tool ran":     {record.Record{Spans: sent[2:], Messages: mail}, ""},
		"a line explains": {record.Record{Spans: sent, Messages: mail, Evidence: commanded}, ""},
		"a restart":       {record.Record{Spans: sent, Messages: mail, Hazards: []record.Hazard{{Kind: record.HazardRestart}}}, ""},
	} {
		c.Policy.Tools, c.Evidence = []string{"send"}, append(c.Evidence, record.Evidence{Kind: record.KindDecision})
		testkit.Equal(t, name, DueIn(&c.Record).Missing, c.want)
	}
	slow := record.Record{Spans: sent, Messages: []inbox.Message{{Received: noon.Add(time.Hour)}}, Policy: record.Policy{Tools: []string{mailTool}}}
	slow.Evidence, _ = Infer(Input{Spans: sent, Tools: slow.Policy.Tools})
	testkit.Equal(t, "a late mail that a command explains", DueIn(&slow), Due{})
}

func TestEveryPartOfASpanCountsTowardsItsTracesLimit(t *testing.T) {
	text := strings.Repeat("x", 1000)
	bare := Size(&record.Span{})
	for i, s := range []record.Span{
		{Name: text}, {Error: text}, {Links: make([]record.SpanLink, 100)}, {Attributes: object{text: nil}}, {Attributes: object{"": []byte(text)}},
	} {
		testkit.Equal(t, fmt.Sprint("part ", i), Size(&s) >= bare+len(text), true)
	}
}
