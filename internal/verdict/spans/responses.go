package spans

import (
	"encoding/json"
	"slices"
	"strings"
)

// OpenLLMetry's npm package reports little of OpenAI's Responses API. It writes the whole
// conversation as the JSON text of one user message, and a call of a tool as an empty answer.

func usesResponses(a object) bool { return strings.HasPrefix(a.text("gen_ai.response.id"), "resp_") }

// hidesCalls says that an answer with no calls may have had some.
func hidesCalls(a object) bool {
	for _, m := range objectsOf(a.get("gen_ai.output.messages")) {
		for _, part := range objectsOf(m.get("parts")) {
			if part.text("type") != "text" || part.text("content") != "" {
				return false
			}
		}
	}
	return usesResponses(a)
}

// addItems reads such a conversation, so that the model's own words are not taken for the user's.
// It says whether the text was one.
func (p *prompt) addItems(text json.RawMessage) bool {
	if !p.responses {
		return false
	}
	items := objectsOf(text)
	if len(items) == 0 || items[0].get("role", "call_id") == nil {
		return false
	}
	p.responses = false // what the items hold is the user's own
	for _, item := range items {
		switch id := item.text("call_id"); {
		case item.get("role") != nil:
			p.addParts(item.text("role"), item.get("content"))
		case item.text("type") == "function_call":
			p.names[id] = item.text("name")
			p.calls = append(p.calls, call{id, item.text("name"), unwrapped(item.get("arguments"))})
		case item.text("type") == "function_call_output":
			p.add(message{Role: roleTool, Content: item.get("output"), callID: id})
		}
	}
	return true
}

// recoverCalls gives an answer that hides its calls those that the conversation's next prompt adds.
// A tool's own span has given its decision before that prompt comes, and that decision stays.
func (t *tree) recoverCalls() {
	var hiding []*node
	hasSpan := map[string]bool{}
	for _, n := range t.nodes {
		if n.role == tool {
			hasSpan[n.call.name] = true
		}
		if n.role != model || !usesResponses(n.Attributes) {
			continue
		}
		for _, earlier := range slices.Backward(latest(hiding)) {
			if earlier.output.known || earlier.Parent != n.Parent || !n.continues(earlier) {
				continue
			}
			if before, now := earlier.given().calls, n.given().calls; len(now) > len(before) {
				earlier.output.calls = slices.DeleteFunc(slices.Clone(now[len(before):]), func(c call) bool { return hasSpan[c.name] })
				earlier.output.known = true
				break
			}
		}
		if !n.output.known {
			hiding = append(hiding, n)
		}
	}
}
