package spans

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
)

// node is a span at its place in the tree.
type node struct {
	*record.Span
	role     role
	parent   *node
	children []*node
	// records are the log records that it wrote.
	records []*record.Span
	// agentAbove is the nearest agent, and toolAbove the nearest tool.
	agentAbove, toolAbove *node
	// modelAbove is a model's span around this one, where two libraries report one call.
	modelAbove *node
	root       *node
	scope      *scope

	// These are a tool's.
	call     call
	result   json.RawMessage
	hasModel bool

	// These are a model's or an agent's.
	output output
	read   *prompt
}

// scope is what came of one arrival of an event, or else all of a trace that lies below no event.
type scope struct {
	event *node
	// group is the same for the scopes of traces that links join.
	group string
	// causes are the scopes that led to this one.
	causes        []*scope
	models, tools []*node
	decisions     []*decision
	// acted says that a tool that sends mail was called in it, or in one that it led to.
	acted bool
}

type tree struct {
	// nodes and scopes are in the order of their start.
	nodes  []*node
	scopes []*scope
	byID   map[record.SpanLink]*node
	traces map[string]*scope
}

// Compare orders spans by their start.
func Compare(a, b record.Span) int {
	return cmp.Or(a.Started.Compare(b.Started), a.Ended.Compare(b.Ended), strings.Compare(a.ID, b.ID), strings.Compare(a.TraceID, b.TraceID))
}

func byStart(a, b *node) int { return Compare(*a.Span, *b.Span) }

func newTree(spans []record.Span) *tree {
	t := &tree{byID: map[record.SpanLink]*node{}, traces: map[string]*scope{}}
	for i := range spans {
		if id := (record.SpanLink{TraceID: spans[i].TraceID, ID: spans[i].ID}); t.byID[id] == nil {
			t.byID[id] = &node{Span: &spans[i], role: roleOf(&spans[i])}
			t.nodes = append(t.nodes, t.byID[id])
		}
	}
	slices.SortFunc(t.nodes, byStart)
	for _, n := range t.nodes {
		if n.parent = t.byID[record.SpanLink{TraceID: n.TraceID, ID: n.Parent}]; n.parent != nil {
			n.parent.children = append(n.parent.children, n)
			if n.Kind == record.SpanLog {
				n.parent.records = append(n.parent.records, n.Span)
			}
		}
	}
	for _, n := range t.nodes {
		if n.parent == nil {
			t.place(n)
		}
	}
	for _, n := range t.nodes {
		if n.scope == nil { // its parents form a ring
			n.parent = nil
			t.place(n)
		}
	}
	t.sortOut()
	t.joinLinks()
	return t
}

// place gives a span, and then those below it, what they inherit.
func (t *tree) place(n *node) {
	if n.root = n; n.parent != nil {
		p := n.parent
		n.root, n.scope, n.agentAbove, n.toolAbove, n.modelAbove = p.root, p.scope, p.agentAbove, p.toolAbove, p.modelAbove
		switch p.role {
		case agent:
			n.agentAbove = p
		case model:
			n.modelAbove = p
		case tool:
			n.toolAbove, n.modelAbove = p, nil
		case other:
		}
	} else if n.scope = t.traces[n.TraceID]; n.scope == nil {
		n.scope = t.newScope(nil, nil)
		t.traces[n.TraceID] = n.scope
	}
	if n.opensScope() {
		n.scope = t.newScope(n, n.scope)
	}
	for _, child := range n.children {
		if child.scope == nil {
			t.place(child)
		}
	}
}

// opensScope says whether a span is an event's arrival. A request from one
// service to the next is not, if it serves a tool or an event with an ID.
func (n *node) opensScope() bool {
	if n.role == tool || !isEvent(n.Span) && (n.Kind != record.SpanServer || n.toolAbove != nil) {
		return false
	}
	if n.scope.event == nil || isEvent(n.Span) {
		return true
	}
	_, own := eventOf(n.Span)
	_, outer := eventOf(n.scope.event.Span)
	return own != "" || outer == ""
}

func (t *tree) newScope(event *node, cause *scope) *scope {
	s := &scope{event: event}
	if cause != nil {
		s.causes = []*scope{cause}
	}
	t.scopes = append(t.scopes, s)
	return s
}

// sortOut lists each scope's models and tools. A call that two libraries report counts once.
func (t *tree) sortOut() {
	for _, n := range t.nodes {
		switch n.role {
		case tool:
			n.call, n.result = executionOf(n.Span)
		case model:
			n.output = outputOf(n.content(), n.records)
			if n.toolAbove != nil {
				n.toolAbove.hasModel = true
			}
		case agent, other:
		}
	}
	t.recoverCalls()
	t.joinConversations()
	for _, n := range t.nodes {
		switch {
		case n.role == tool && (n.toolAbove == nil || n.toolAbove.call.name != n.call.name):
			n.scope.tools = append(n.scope.tools, n)
		case n.role == model && (n.modelAbove == nil || !n.modelAbove.output.known):
			n.scope.models = append(n.scope.models, n)
		}
	}
}

func (t *tree) joinLinks() {
	joined := map[string]string{}
	find := func(trace string) string {
		for joined[trace] != "" {
			if next := joined[joined[trace]]; next != "" {
				joined[trace] = next
			}
			trace = joined[trace]
		}
		return trace
	}
	for _, n := range t.nodes {
		for _, link := range n.Links {
			if a, b := find(n.TraceID), find(link.TraceID); a != b {
				joined[a] = b
			}
			if from := t.byID[link]; from != nil {
				n.scope.causes = append(n.scope.causes, from.scope)
			}
		}
	}
	for _, n := range t.nodes {
		n.scope.group = find(n.TraceID)
	}
}

// content returns a span's attributes, with those that the GenAI conventions let it move to a log record.
func (n *node) content() object {
	for _, r := range n.records {
		if r.Name == "gen_ai.client.inference.operation.details" {
			all := object(maps.Collect(maps.All(r.Attributes)))
			maps.Insert(all, maps.All(n.Attributes))
			return all
		}
	}
	return n.Attributes
}

func (n *node) given() *prompt {
	if n.read == nil {
		n.read = promptOf(n.content(), n.records)
	}
	return n.read
}

func (n *node) prompt() []message {
	if n.role == tool {
		return nil
	}
	return n.given().messages
}

// failure returns why a tool failed, or "".
func (n *node) failure() string {
	return cmp.Or(n.Error, object(n.Attributes).text("error.type"), failureOf(n.result))
}

func (s *scope) markActed() {
	if !s.acted {
		s.acted = true
		for _, cause := range s.causes {
			cause.markActed()
		}
	}
}
