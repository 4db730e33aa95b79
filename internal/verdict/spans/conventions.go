package spans

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
)

// role is what a span is to an agent, under the GenAI conventions, Vercel's AI SDK, OpenInference or OpenLLMetry.
type role int

const (
	other role = iota
	agent      // it holds model calls and repeats what they said
	model
	tool
)

func roleOf(span *record.Span) role {
	if span.Kind == record.SpanLog {
		return other
	}
	a := object(span.Attributes)
	operation, vercel := a.text("gen_ai.operation.name"), a.text("ai.operationId")
	openInference, traceloop := strings.ToUpper(a.text("openinference.span.kind")), a.text("traceloop.span.kind")
	switch {
	case operation == "execute_tool", a.get("ai.toolCall.name") != nil, openInference == "TOOL", traceloop == "tool":
		return tool
	case strings.HasSuffix(vercel, ".doGenerate"), strings.HasSuffix(vercel, ".doStream"):
		return model
	case operation == "invoke_agent", vercel == "ai.generateText", vercel == "ai.streamText", openInference == "AGENT", traceloop == "agent":
		return agent
	case operation == "chat", operation == "text_completion", operation == "generate_content", openInference == "LLM",
		slices.Contains([]string{"chat", "completion"}, a.text("llm.request.type")),
		a.get("gen_ai.output.messages", "gen_ai.completion.0.role", "gen_ai.completion.0.finish_reason", "gen_ai.completion.0.tool_calls.0.name") != nil,
		a.get("ai.response.toolCalls") != nil && vercel == "" && strings.Contains(span.Name, ".do"):
		return model
	}
	return other
}

// call is a use of a tool: as a model asked for it, or as it was run.
type call struct {
	id, name  string
	arguments json.RawMessage
}

func executionOf(span *record.Span) (_ call, result json.RawMessage) {
	a := object(span.Attributes)
	c := call{
		id:   a.text("gen_ai.tool.call.id", "ai.toolCall.id", "tool_call.id", "tool.id"),
		name: a.text("gen_ai.tool.name", "ai.toolCall.name", "tool.name", "traceloop.entity.name"),
	}
	c.name = cmp.Or(c.name, strings.TrimSuffix(strings.TrimPrefix(span.Name, "execute_tool "), ".tool"))
	c.arguments = unwrapped(a.get("gen_ai.tool.call.arguments", "ai.toolCall.args", "ai.toolCall.input", "tool_arguments", "input.value"))
	if c.arguments == nil {
		c.arguments = functionArguments(a.get("traceloop.entity.input"))
	}
	return c, unwrapped(a.get("gen_ai.tool.call.result", "ai.toolCall.result", "ai.toolCall.output", "output.value", "traceloop.entity.output"))
}

// functionArguments takes a tool's arguments out of OpenLLMetry's record of a function's.
func functionArguments(input json.RawMessage) json.RawMessage {
	o := objectOf(input)
	positional := itemsOf(o.get("args"))
	switch {
	case o.get("input_str") != nil:
		return unwrapped(o.get("inputs", "input_str"))
	case len(positional) == 0 && len(objectOf(o.get("kwargs"))) > 0:
		return o.get("kwargs")
	case len(positional) == 1 && is(positional[0], '{') && len(objectOf(o.get("kwargs"))) == 0:
		return positional[0]
	}
	return input
}

// output is what a model answered.
type output struct {
	calls []call
	// known says that the span has the answer's content, and goesOn that the model stopped to use a tool.
	known, goesOn bool
}

func outputOf(a object, records []*record.Span) output {
	var out output
	add := func(id, name string, arguments json.RawMessage) {
		if name != "" {
			out.calls = append(out.calls, call{id, name, unwrapped(arguments)})
		}
	}
	reasons := a.text("gen_ai.response.finish_reasons", "ai.response.finishReason", "llm.finish_reason")
	// An SDK may write several conventions on one span, so only the first counts.
	if messages := objectsOf(a.get("gen_ai.output.messages")); messages != nil {
		if hidesCalls(a) {
			return output{goesOn: true}
		}
		out.known = true
		for _, m := range messages {
			for _, part := range objectsOf(m.get("parts")) {
				if part.text("type") == "tool_call" {
					add(part.text("id"), part.text("name"), part.get("arguments"))
				}
			}
		}
	} else if a.get("ai.response.toolCalls", "ai.response.text") != nil {
		out.known = true
		for _, c := range objectsOf(a.get("ai.response.toolCalls")) {
			add(c.text("toolCallId"), c.text("toolName"), c.get("input", "args"))
		}
	} else if messages := a.numbered("llm.output_messages."); messages != nil {
		out.known = true
		for _, m := range messages {
			for _, c := range m.numbered("message.tool_calls.") {
				add(c.text("tool_call.id"), c.text("tool_call.function.name"), c.get("tool_call.function.arguments"))
			}
			add("", m.text("message.function_call_name"), m.get("message.function_call_arguments_json"))
		}
	} else if messages := a.numbered("gen_ai.completion."); messages != nil {
		for _, m := range messages {
			for _, c := range m.numbered("tool_calls.") {
				add(c.text("id"), c.text("name", "function.name"), c.get("arguments", "function.arguments"))
			}
			add("", m.text("function_call.name"), m.get("function_call.arguments"))
			reasons += m.text("finish_reason")
			out.known = out.known || m.get("content") != nil
		}
	} else {
		for _, r := range records {
			if r.Name != "gen_ai.choice" {
				continue
			}
			for _, c := range objectsOf(objectOf(bodyOf(r).get("message")).get("tool_calls")) {
				function := objectOf(c.get("function"))
				add(c.text("id"), function.text("name"), function.get("arguments"))
			}
		}
	}
	out.known = out.known || len(out.calls) > 0
	reasons = strings.ToLower(reasons)
	out.goesOn = len(out.calls) > 0 || strings.Contains(reasons, "tool") || strings.Contains(reasons, "function")
	return out
}

// bodyOf returns the content of a log record, or of a span's event, which has no body.
func bodyOf(r *record.Span) object {
	if body := objectOf(object(r.Attributes).get("body", "gen_ai.event.content")); body != nil {
		return body
	}
	return r.Attributes
}

// isEvent says whether a span is a consumer's processing of a message, and not just its wait for one.
func isEvent(span *record.Span) bool {
	operation := object(span.Attributes).text("messaging.operation.type", "messaging.operation")
	return operation == "process" || span.Kind == record.SpanConsumer && operation != "receive" && operation != "settle"
}

// eventOf returns where an event came from, and the ID that a replay of it repeats.
func eventOf(span *record.Span) (source, id string) {
	a := object(span.Attributes)
	value := a.get("messaging.message.id", "messaging.message_id", "cloudevents.event_id",
		"http.request.header.webhook-id", "http.request.header.svix-id", "http.request.header.idempotency-key",
		"http.request.header.webhook_id", "http.request.header.svix_id", "http.request.header.idempotency_key")
	if items := itemsOf(value); len(items) > 0 { // a header is a list
		value = items[0]
	}
	return cmp.Or(a.text("messaging.destination.name", "cloudevents.event_source"), span.Name), textOf(value)
}
