package spans

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
)

const roleTool = "tool"

// message is one part of what a model was given. What it wrote itself is never one.
type message struct {
	Role string `json:"role"`
	// Name is that of the tool whose result this is.
	Name    string          `json:"name,omitempty"`
	Content json.RawMessage `json:"content"`

	callID string
	failed bool
}

// prompt gathers messages, and the names of the calls that their results answer.
type prompt struct {
	messages []message
	names    map[string]string
	// responses says that a text may be a whole conversation, and calls are those in it: see addItems.
	responses bool
	calls     []call
}

func promptOf(a object, records []*record.Span) *prompt {
	p := &prompt{names: map[string]string{}, responses: usesResponses(a)}
	p.addParts("system", a.get("gen_ai.system_instructions"))
	if messages := objectsOf(a.get("gen_ai.input.messages", "ai.prompt.messages")); messages != nil {
		p.addMessages(messages)
	} else if messages := a.numbered("llm.input_messages."); messages != nil {
		for _, m := range messages {
			p.addFlat(m, "message.", "tool_call.id", "tool_call.function.name")
			for _, part := range m.numbered("message.contents.") {
				p.add(message{Role: m.text("message.role"), Content: part.get("message_content.text")})
			}
		}
	} else if messages := a.numbered("gen_ai.prompt."); messages != nil {
		for _, m := range messages {
			p.addFlat(m, "", "id", "name")
		}
	} else if vercel := objectOf(a.get("ai.prompt")); vercel != nil {
		p.addParts("system", vercel.get("system"))
		p.addMessages(objectsOf(vercel.get("messages", "prompt")))
		if is(vercel.get("prompt"), '"') {
			p.addParts("user", vercel.get("prompt"))
		}
	} else if text := a.get("gen_ai.input.messages", "ai.prompt.messages"); is(text, '"') && !strings.HasPrefix(textOf(text), "[") {
		p.addParts("user", text)
	}
	if len(p.messages) > 0 {
		return p
	}
	for _, r := range records {
		if role, ok := strings.CutSuffix(strings.TrimPrefix(r.Name, "gen_ai."), ".message"); ok {
			p.add(message{Role: role, Content: bodyOf(r).get("content"), callID: bodyOf(r).text("id")})
		}
	}
	return p
}

func (p *prompt) add(m message) {
	m.Role = cmp.Or(strings.ToLower(m.Role), "user")
	if m.Role == "function" {
		m.Role = roleTool
	}
	if m.Content == nil || slices.Contains([]string{"assistant", "model", "ai"}, m.Role) {
		return
	}
	m.Content = unwrapped(m.Content)
	if m.Role == roleTool {
		m.Name = cmp.Or(m.Name, p.names[m.callID])
		m.failed = m.failed || failureOf(m.Content) != ""
	}
	p.messages = append(p.messages, m)
}

func (p *prompt) addMessages(messages []object) {
	for _, m := range messages {
		if content := m.get("parts", "content"); m.get("tool_call_id") != nil {
			p.add(message{Role: roleTool, Content: content, callID: m.text("tool_call_id")})
		} else {
			p.addParts(m.text("role"), content)
		}
	}
}

// addParts reads the parts of the GenAI conventions, of Vercel's SDK and of Anthropic's API.
func (p *prompt) addParts(role string, content json.RawMessage) {
	parts := objectsOf(content)
	if len(parts) == 0 || parts[0].get("type") == nil {
		p.add(message{Role: role, Content: content})
		return
	}
	for _, part := range parts {
		id := part.text("id", "toolCallId", "tool_use_id")
		switch part.text("type") {
		case "text", "input_text":
			if text := part.get("content", "text"); !p.addItems(text) {
				p.add(message{Role: role, Content: text})
			}
		case "tool_call", "tool-call", "tool_use":
			p.names[id] = part.text("name", "toolName")
		case "tool_call_response", "tool_result":
			result := part.get("response", "result", "content")
			p.add(message{Role: roleTool, Name: part.text("name"), Content: result, callID: id, failed: part.text("is_error") == "true"})
		case "tool-result":
			output := objectOf(part.get("output"))
			m := message{Role: roleTool, Name: part.text("toolName"), Content: output.get("value", "reason"), callID: id}
			m.failed = strings.HasPrefix(output.text("type"), "error") || output.text("type") == "execution-denied"
			if m.Content == nil {
				m.Content = part.get("result", "output")
			}
			p.add(m)
		}
	}
}

// addFlat reads a message of OpenInference or OpenLLMetry.
func (p *prompt) addFlat(m object, prefix, idKey, nameKey string) {
	for _, c := range m.numbered(prefix + "tool_calls.") {
		p.names[c.text(idKey)] = c.text(nameKey)
	}
	role, content := m.text(prefix+"role"), m.get(prefix+"content")
	if id := m.text(prefix + "tool_call_id"); id != "" || role == roleTool {
		p.add(message{Role: roleTool, Name: m.text(prefix + "name"), Content: content, callID: id})
	} else {
		p.addParts(role, content)
	}
}

// inputOf returns what the agent was given before it decided at a span: its prompt, and the results
// of its other tools. Whatever may echo the model's own words is left out: the results of the tools
// that send mail, errors, and the answers of other models. Without a prompt it returns nil.
func (f *inference) inputOf(at *node) json.RawMessage {
	var given []message
	for n := at; n != nil && len(given) == 0; n = n.agentAbove {
		given = n.prompt()
	}
	if len(given) == 0 && at.role == tool {
		given = promptBefore(at)
	}
	if len(given) == 0 {
		return nil
	}
	var input, results []message
	dropped, shown := map[string]bool{}, map[string]bool{}
	before, _ := slices.BinarySearchFunc(at.scope.tools, at, byStart)
	for _, n := range at.scope.tools[max(0, before-lookBack):before] {
		if f.sendsMail(n.call.name) || n.failure() != "" || n.hasModel {
			dropped[n.call.id], dropped[string(n.result)] = true, true
		} else if n.result != nil && n.agentAbove == at.agentAbove {
			results = append(results, message{Role: roleTool, Name: n.call.name, Content: n.result, callID: n.call.id})
		}
	}
	delete(dropped, "")
	for _, m := range given {
		echoes := m.failed || f.sendsMail(m.Name) || dropped[m.callID] && m.Name == "" || dropped[string(m.Content)]
		if m.Role != roleTool || !echoes {
			input = append(input, m)
			shown[string(m.Content)] = true
		}
	}
	for _, m := range results {
		if !shown[string(m.Content)] {
			input = append(input, m)
		}
	}
	return encode(input)
}

// promptBefore returns the last prompt of a tool's agent before it ran, for a model whose span does not show the call.
func promptBefore(run *node) []message {
	models := run.scope.models
	before, _ := slices.BinarySearchFunc(models, run, byStart)
	for _, n := range slices.Backward(models[max(0, before-lookBack):before]) {
		if n.agentAbove == run.agentAbove && n.toolAbove == run.toolAbove {
			return n.prompt()
		}
	}
	return nil
}
