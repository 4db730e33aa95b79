package spans

import (
	"bytes"
	"slices"
)

// conversations joins model calls and tool runs that have no span above them, and so a trace each.
// That is all that an application gets which instruments only its model's client.
type conversations struct {
	byID, byName map[string][]*asked
}

// asked is a model's call of any tool.
type asked struct {
	call
	by  *node
	ran bool
}

// joinConversations gives each such span the scope and the root of the model call that it follows from.
func (t *tree) joinConversations() {
	c := conversations{map[string][]*asked{}, map[string][]*asked{}}
	for _, n := range t.nodes {
		if n.Parent != "" || n.role != model && n.role != tool || n.scope.event != nil {
			continue
		}
		find := c.continuedBy
		if n.role == tool {
			find = c.runBy
		}
		if a := find(n); a != nil {
			n.scope, n.root = a.by.scope, a.by.root
		}
		for _, call := range n.output.calls {
			a := &asked{call: call, by: n}
			c.byID[call.id], c.byName[call.name] = append(c.byID[call.id], a), append(c.byName[call.name], a)
		}
	}
}

func latest[T any](all []T) []T { return all[max(0, len(all)-lookBack):] }

// continuedBy returns the call whose result ends a model's prompt. Models repeat their IDs, so the prompts must agree too.
func (c conversations) continuedBy(n *node) *asked {
	given := n.prompt()
	if len(given) == 0 || given[len(given)-1].callID == "" {
		return nil
	}
	for _, a := range slices.Backward(latest(c.byID[given[len(given)-1].callID])) {
		if n.continues(a.by) {
			return a
		}
	}
	return nil
}

// continues says whether a model's prompt is an earlier one's and more.
func (n *node) continues(earlier *node) bool {
	before, now := earlier.prompt(), n.prompt()
	return len(before) < len(now) && slices.EqualFunc(before, now[:len(before)], func(a, b message) bool { return bytes.Equal(a.Content, b.Content) })
}

// runBy returns the call that a tool carries out: the oldest open one that fits, or else the newest, which is run again.
func (c conversations) runBy(n *node) (found *asked) {
	for _, a := range latest(c.byName[n.call.name]) {
		if a.id != "" && n.call.id != "" && a.id != n.call.id || !sameJSON(a.arguments, n.call.arguments) {
			continue
		}
		if found = a; !a.ran {
			a.ran = true
			break
		}
	}
	return found
}
