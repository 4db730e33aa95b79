package spans

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/transport/otlp"
)

const (
	mailTool = "send_review_request"
	ana      = "ana@example.test"
	args     = `{"to":"ana@example.test","order":42}`
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func at(second int) time.Time { return noon.Add(time.Duration(second) * time.Second) }

func exported(t testing.TB, name string) (all []record.Span) {
	text, err := os.ReadFile("testdata/" + name + ".jsonl")
	testkit.Must(t, err)
	for line := range bytes.Lines(text) {
		spans, err := otlp.DecodeJSON(line)
		testkit.Must(t, err)
		all = append(all, spans...)
	}
	return all
}

// span makes one from "id<parent" and pairs of attributes. It lasts a second.
func span(place string, start int, pairs ...string) record.Span {
	id, parent, _ := strings.Cut(place, "<")
	s := record.Span{TraceID: "t", ID: id, Parent: parent, Name: id, Started: at(start), Ended: at(start + 1), Attributes: object{}}
	for i := 0; i < len(pairs); i += 2 {
		s.Attributes[pairs[i]] = unwrapped(encode(pairs[i+1]))
	}
	return s
}

func with(s record.Span, change func(*record.Span)) record.Span {
	change(&s)
	return s
}

func chat(place string, start int, callIDs ...string) record.Span {
	parts := []string{`{"type":"text","content":"Done."}`}
	for _, id := range callIDs {
		parts = append(parts, fmt.Sprintf(`{"type":"tool_call","id":%q,"name":%q,"arguments":%s}`, id, mailTool, args))
	}
	return span(place, start, "gen_ai.operation.name", "chat", "gen_ai.output.messages", `[{"parts":[`+strings.Join(parts, ",")+`]}]`)
}

func run(place string, start int, callID string, pairs ...string) record.Span {
	return span(place, start, append([]string{
		"gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", mailTool, "gen_ai.tool.call.id", callID,
	}, pairs...)...)
}

func consumer(place string, start int, messageID string) record.Span {
	return with(span(place, start, "messaging.message.id", messageID), func(s *record.Span) { s.Kind = record.SpanConsumer })
}

func server(place string, start int) record.Span {
	return with(span(place, start), func(s *record.Span) { s.Kind = record.SpanServer })
}

func failed(s record.Span) record.Span { return with(s, func(s *record.Span) { s.Error = "smtp 451" }) }

// chain infers the lines in any order of the spans, and with each sent twice, and writes them in short.
func chain(t *testing.T, in Input) string {
	t.Helper()
	in.Tools = []string{mailTool}
	lines, gaps := Infer(in)
	in.Spans = slices.Repeat(in.Spans, 2)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(in.Spans), func(i, j int) { in.Spans[i], in.Spans[j] = in.Spans[j], in.Spans[i] })
	again, _ := Infer(in)
	testkit.Equal(t, "in another order", again, lines)
	var short []string
	for _, l := range lines {
		text := fmt.Sprintf("%s %s<%s", l.Kind, l.ID, l.Parent)
		if l.Action == "none" {
			text = "none <" + l.Parent
		}
		short = append(short, strings.TrimSuffix(strings.TrimSuffix(text, "<"), " "))
	}
	for _, gap := range gaps {
		short = append(short, "gap: "+gap.Detail)
	}
	return strings.Join(short, ", ")
}

func TestRealExports(t *testing.T) {
	const prompt = `[{"role":"user","content":"Order 42 was delivered to ana@example.test."}]`
	for name, want := range map[string]string{
		"ai6-sends":          "decision send_review_request, command send_review_request [ana@example.test] m1@example.test " + args,
		"ai7-sends":          "decision send_review_request, command send_review_request [ana@example.test] m1@example.test " + args,
		"ai7-calls-no-tool":  "decision none",
		"ai7-killed-in-tool": "decision send_review_request",
		"ai7-tool-throws":    "decision send_review_request, refusal send_review_request smtp 451",
		"ai7-bad-arguments":  "decision send_review_request, refusal send_review_request AI_InvalidToolInputError: Invalid",
	} {
		lines, _ := Infer(Input{Spans: exported(t, name), Tools: []string{mailTool}})
		var got []string
		for _, l := range lines {
			words := fmt.Sprintln(l.Kind, l.Action, l.Recipients, l.MessageID, string(l.Data), l.Reason[:min(len(l.Reason), 33)])
			got = append(got, strings.Join(strings.Fields(strings.ReplaceAll(words, "[]", "")), " "))
		}
		testkit.Equal(t, name, strings.Join(got, ", "), want)
		testkit.Equal(t, name, string(lines[0].Input), prompt)
		if len(lines) > 1 {
			testkit.Equal(t, name, lines[1].Parent, lines[0].ID)
		}
	}
}

// In each convention the model looks the order up, says something of its own, and then calls for mail.
func TestEveryConventionGivesTheSameEvidence(t *testing.T) {
	logged := func(name, body string) record.Span {
		return with(span(name+"<m", 2, "body", body), func(s *record.Span) { s.Kind = record.SpanLog })
	}
	for name, spans := range map[string][]record.Span{
		"GenAI": {
			with(chat("m", 2, "c"), func(s *record.Span) {
				s.Attributes["gen_ai.input.messages"] = json.RawMessage(`[{"role":"user","parts":[{"type":"text","content":"Ask"}]},
				{"role":"assistant","parts":[{"type":"text","content":"999"},{"type":"tool_call","id":"l","name":"look","arguments":999},
				{"type":"tool_call","id":"x","name":"look"},{"type":"tool_call","id":"s","name":"send_review_request"}]},
				{"role":"tool","parts":[{"type":"tool_call_response","id":"l","response":{"total":120}},
				{"type":"tool_call_response","id":"x","response":"Error: no order 999"},{"type":"tool_call_response","id":"s","response":999}]}]`)
			}),
			run("x", 4, "c"),
		},
		"GenAI in log records": {
			span("l", 0, "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "look", "gen_ai.tool.call.result", `{"total":120}`),
			span("m", 2, "gen_ai.operation.name", "chat"), logged("gen_ai.user.message", `{"content":"Ask"}`),
			logged("gen_ai.assistant.message", `{"content":"999"}`),
			logged("gen_ai.choice", `{"message":{"tool_calls":[{"id":"c","function":{"name":"send_review_request","arguments":`+args+`}}]}}`),
			run("x", 4, "c"),
		},
		"Vercel": {
			span("m", 2, "ai.operationId", "ai.streamText.doStream", "ai.prompt.messages", `[{"role":"user","content":"Ask"},
				{"role":"assistant","content":[{"type":"text","text":"999"}]},{"role":"tool","content":[
				{"type":"tool-result","toolCallId":"l","toolName":"look","output":{"type":"json","value":{"total":120}}},
				{"type":"tool-result","toolCallId":"x","toolName":"look","output":{"type":"error-text","value":"no 999"}}]}]`,
				"ai.response.toolCalls", `[{"toolCallId":"c","toolName":"send_review_request","input":"{}"}]`),
			span("x", 4, "ai.toolCall.name", mailTool, "ai.toolCall.id", "c", "ai.toolCall.args", args),
		},
		"OpenInference": {
			span("m", 2, "openinference.span.kind", "LLM",
				"llm.input_messages.0.message.role", "user", "llm.input_messages.0.message.contents.0.message_content.text", "Ask",
				"llm.input_messages.1.message.role", "assistant", "llm.input_messages.1.message.content", "999",
				"llm.input_messages.1.message.tool_calls.0.tool_call.id", "l", "llm.input_messages.1.message.tool_calls.0.tool_call.function.name", "look",
				"llm.input_messages.10.message.role", "tool", "llm.input_messages.10.message.tool_call_id", "l",
				"llm.input_messages.10.message.content", `{"total":120}`,
				"llm.output_messages.0.message.tool_calls.0.tool_call.id", "c",
				"llm.output_messages.0.message.tool_calls.0.tool_call.function.name", mailTool),
			span("x", 4, "openinference.span.kind", "TOOL", "tool.name", mailTool, "input.value", args),
		},
		"OpenLLMetry": {
			span("l", 0, "traceloop.span.kind", "tool", "traceloop.entity.name", "look", "traceloop.entity.output", `{"total":120}`),
			span("m", 2, "llm.request.type", "chat", "gen_ai.prompt.0.role", "user", "gen_ai.prompt.0.content", "Ask",
				"gen_ai.prompt.1.role", "assistant", "gen_ai.prompt.1.content", "999", "gen_ai.completion.0.tool_calls.0.name", mailTool),
			span("x", 4, "traceloop.span.kind", "tool", "traceloop.entity.name", mailTool, "traceloop.entity.input", `{"args":[],"kwargs":`+args+`}`),
		},
	} {
		lines, _ := Infer(Input{Spans: spans, Tools: []string{mailTool}})
		testkit.Equal(t, name, lines, []record.Evidence{
			{
				Kind: "decision", TraceID: "t", Time: at(2), ID: "m.1", Span: "m", Action: mailTool,
				Input: json.RawMessage(`[{"role":"user","content":"Ask"},{"role":"tool","name":"look","content":{"total":120}}]`),
			},
			{
				Kind: "command", TraceID: "t", Time: at(4), Until: at(5), ID: "x", Parent: "m.1", Span: "x", Action: mailTool,
				Recipients: []string{ana}, Data: json.RawMessage(args),
			},
		})
	}
}

func TestChains(t *testing.T) {
	type spans = []record.Span
	tried := func(seconds ...int) (attempts []inbox.Attempt) {
		for _, s := range seconds {
			attempts = append(attempts, inbox.Attempt{ID: fmt.Sprint(s), Started: at(s).Add(time.Second / 2), Envelope: inbox.Envelope{To: []string{ana}}})
		}
		return attempts
	}
	linked := func(s record.Span, to string) record.Span {
		s.TraceID = "u"
		if to != "" {
			s.Links = []record.SpanLink{{TraceID: "t", ID: to}}
		}
		return s
	}
	agent := func(place string, start int) record.Span {
		return span(place, start, "gen_ai.operation.name", "invoke_agent")
	}
	for name, c := range map[string]struct {
		Input
		want string
	}{
		"the agent calls twice": {
			Input{Spans: spans{server("s", 0), chat("a<s", 1, "1"), run("x<s", 2, "1"), chat("b<s", 3, "1"), run("y<s", 4, "1")}},
			"event s, decision a.1<s, command x<a.1, decision b.1<s, command y<b.1",
		},
		"the same, with no event": {
			Input{Spans: spans{agent("g<far", 0), chat("a<g", 1, "1", "2"), run("x<g", 2, "2"), run("y<g", 3, "1")}},
			"event g, decision a.1<g, decision a.2<g, command x<a.2, command y<a.1",
		},
		"one call is run twice": {
			Input{Spans: spans{server("s", 0), chat("a<s", 1, "1"), run("x<s", 2, "1"), run("y<s", 3, "1")}},
			"event s, decision a.1<s, command x<a.1, command y<a.1",
		},
		"the same, without content": {Input{Spans: spans{run("x", 2, "1"), run("y", 3, "1")}}, "decision x.0, command x<x.0, command y<x.0"},
		"a replay races the first": {
			Input{Spans: spans{consumer("p", 0, "e"), consumer("q", 1, "e"), chat("a<p", 2, "1"), chat("b<q", 3, "1"), run("x<q", 4, "1"), run("y<p", 5, "1")}},
			"event e, event e, decision a.1<e, decision b.1<e, command x<b.1, command y<a.1",
		},
		"a replay that was dropped takes no blame": {
			Input{Spans: spans{consumer("p", 0, "e"), chat("a<p", 1, "1", "2"), consumer("q", 2, "e")}}, "event e, decision a.1<e, decision a.2<e",
		},
		"a worker runs the tool": {
			Input{Spans: spans{server("s", 0), chat("a<s", 1, "1"), linked(consumer("p", 2, "j"), "a"), linked(run("x<p", 3, "1"), "")}},
			"event s, decision a.1<s, event j, command x<a.1",
		},
		"a model that leads to mail further on": {
			Input{Spans: spans{server("s", 0), chat("a<s", 1), linked(consumer("p", 2, "j"), "a"), linked(chat("b<p", 3, "1"), "")}},
			"event j, decision b.1<j",
		},
		"one request calls for nothing": {
			Input{Spans: spans{server("s", 0), chat("a<s", 1, "1"), server("r", 2), chat("b<r", 3), server("health", 4)}},
			"event s, decision a.1<s, event r, none <r",
		},
		"a model that has not finished": {Input{Spans: spans{span("a", 0, "gen_ai.operation.name", "chat", "gen_ai.response.finish_reasons", `["tool_calls"]`)}}, ""},
		"a model that failed":           {Input{Spans: spans{failed(chat("a", 0))}}, ""},
		"two libraries report it": {
			Input{Spans: spans{chat("a", 0, "1"), chat("b<a", 0, "1"), run("x", 2, "1"), run("y<x", 2, "1")}}, "decision a.1, command x<a.1",
		},
		"it fails before any attempt": {Input{Spans: spans{failed(run("x", 2, "1"))}, Attempts: tried(1, 3)}, "decision x.0, refusal x<x.0"},
		"it fails after one":          {Input{Spans: spans{failed(run("x", 2, "1"))}, Attempts: tried(2)}, "decision x.0, command x<x.0"},
		"it fails unwatched":          {Input{Spans: spans{failed(run("x", 2, "1"))}, Unwatched: true}, "decision x.0, command x<x.0"},
		"it fails, and is tried again": {
			Input{Spans: spans{failed(run("x", 2, "1")), run("y", 4, "1")}, Attempts: tried(2, 4)},
			"decision x.0, command x<x.0, refusal x.failed<x, command y<x.0",
		},
		"it says that it did nothing": {Input{Spans: spans{run("x", 2, "1", "gen_ai.tool.call.result", `{"skipped":true}`)}}, "decision x.0, refusal x<x.0"},
		"it says that it queued": {
			Input{Spans: spans{run("x", 2, "1", "gen_ai.tool.call.result", `{"sent":false,"queued":true,"error":null}`)}}, "decision x.0, command x<x.0",
		},
		"the application's own lines win": {
			Input{Spans: spans{chat("a", 1, "1"), run("x", 2, "1")}, Logged: []record.Evidence{{Kind: record.KindDecision, TraceID: "t"}}}, "command x",
		},
		"a span states a line": {Input{Spans: spans{span("a", 0, "evidence", "event", "id", "e", "data.order", "42")}}, "event e"},
		"the log has it too": {
			Input{Spans: spans{span("a", 0, "evidence", "event", "id", "e")}, Logged: []record.Evidence{{Kind: record.KindEvent, TraceID: "t", ID: "e"}}}, "",
		},
		"it is malformed":   {Input{Spans: spans{span("a", 0, "evidence", "effect")}}, `gap: the evidence line has no "name", in the span or log record "a"`},
		"parents in a ring": {Input{Spans: spans{chat("a<x", 1, "1"), run("x<a", 2, "1")}}, "decision a.1, command x<a.1"},
	} {
		testkit.Equal(t, name, chain(t, c.Input), c.want)
	}
}

func TestRecipients(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"To":"Ana <Ana@example.test>, b@x.test","cc":["c@x.test"],"from":"shop@x.test"}`: "c@x.test ana@example.test b@x.test",
		`{"message":{"recipients":[{"email":"b@x.test","name":"b@home"}]}}`:                "b@x.test",
		`{"customerEmail":"ana@example.test","agent":"b@x.test"}`:                          ana,
		`{"to":"b@x.test","about":"ana@example.test"}`:                                     "b@x.test",
		`{"to":"user 7","body":"ana@example.test"}`:                                        "",
	} {
		lines, _ := Infer(Input{
			Spans: []record.Span{run("x", 0, "1", "gen_ai.tool.call.arguments", arguments)}, Tools: []string{mailTool},
			Attempts: []inbox.Attempt{{Envelope: inbox.Envelope{To: []string{ana}}}},
		})
		testkit.Equal(t, arguments, strings.Join(lines[1].Recipients, " "), want)
	}
}

func FuzzInfer(f *testing.F) {
	for _, name := range []string{"ai6-sends", "ai7-bad-arguments"} {
		text, err := os.ReadFile("testdata/" + name + ".jsonl")
		testkit.Must(f, err)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, export []byte) {
		spans, _ := otlp.DecodeJSON(export)
		lines, _ := Infer(Input{Spans: spans, Tools: []string{mailTool}})
		if _, err := json.Marshal(record.Record{Evidence: lines}); err != nil {
			t.Error(err)
		}
		for i := range spans {
			if FromStored(Stored(&spans[i])) == nil {
				t.Errorf("%+v cannot be stored", spans[i])
			}
		}
	})
}
