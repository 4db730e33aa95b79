package spans

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/sentproof/sentproof/internal/text/jsonmatch"
)

// decision is a model's call of a tool that sends mail, with what came of it.
type decision struct {
	call
	// at is the model's span, or the tool's if the model's does not show the call.
	at         *node
	lineID     string
	executions []execution
}

// execution is a run of a tool. Its span is the model's if the tool has none.
type execution struct {
	span           *node
	started, ended time.Time
	arguments      json.RawMessage
	result         json.RawMessage
	failure        string
}

// callKey finds the calls that an execution may answer.
type callKey struct{ group, name, id string }

// lookBack is how many of the calls before an execution are considered for it.
const lookBack = 64

func (f *inference) findDecisions() {
	calls := map[callKey][]*decision{}
	for _, s := range f.scopes {
		for _, n := range s.models {
			for i, c := range n.output.calls {
				if f.sendsMail(c.name) {
					d := f.decide(n, c, n.ID+"."+strconv.Itoa(i+1))
					file(calls, d)
				}
			}
		}
	}
	for _, list := range calls {
		slices.SortStableFunc(list, func(a, b *decision) int { return a.at.Started.Compare(b.at.Started) })
	}
	for _, s := range f.scopes {
		for _, n := range s.tools {
			if !f.sendsMail(n.call.name) {
				continue
			}
			d := answered(calls, n)
			if d == nil {
				d = f.decide(n, n.call, n.ID+".0")
				if n.call.id != "" { // the same call may be run again
					key := callKey{s.group, d.name, d.id}
					calls[key] = slices.Insert(calls[key], startedBy(calls[key], n), d)
				}
			}
			run := execution{n, n.Started, n.Ended, n.call.arguments, n.result, n.failure()}
			if run.arguments == nil {
				run.arguments = d.arguments
			}
			d.executions = append(d.executions, run)
		}
	}
	for _, s := range f.scopes {
		for _, d := range s.decisions {
			if len(d.executions) == 0 {
				d.executions = reported(d)
			}
		}
	}
}

func file(calls map[callKey][]*decision, d *decision) {
	for _, id := range slices.Compact([]string{d.id, ""}) {
		key := callKey{d.at.scope.group, d.name, id}
		calls[key] = append(calls[key], d)
	}
}

func (f *inference) decide(at *node, c call, lineID string) *decision {
	d := &decision{call: c, at: at, lineID: lineID}
	at.scope.decisions = append(at.scope.decisions, d)
	at.scope.markActed()
	return d
}

// startedBy counts the calls that were begun before a tool was.
func startedBy(calls []*decision, n *node) int {
	count, _ := slices.BinarySearchFunc(calls, n.Started, func(d *decision, t time.Time) int {
		if d.at.Started.After(t) {
			return 1
		}
		return -1
	})
	return count
}

// answered returns the call that a tool's span carries out. Models repeat their IDs from one
// conversation to the next, and some conventions have none, so the nearest in the tree wins.
func answered(calls map[callKey][]*decision, n *node) *decision {
	candidates := calls[callKey{n.scope.group, n.call.name, n.call.id}]
	if len(candidates) == 0 {
		candidates = calls[callKey{n.scope.group, n.call.name, ""}]
	}
	end := startedBy(candidates, n)
	var best *decision
	var bestScore int
	for _, d := range candidates[max(0, end-lookBack):end] {
		// A worker may run a tool for a model elsewhere, but only an ID shows that.
		delegated := n.call.id != "" && d.at.role == model && len(n.scope.models) == 0
		if d.id != "" && n.call.id != "" && d.id != n.call.id || d.at.scope != n.scope && !delegated {
			continue
		}
		if d.at.agentAbove != nil && n.agentAbove != nil && d.at.agentAbove.root != n.root && !delegated {
			continue
		}
		score := 0
		for _, fits := range []bool{
			d.at.scope == n.scope, d.at.agentAbove == n.agentAbove, d.at.Parent == n.Parent,
			sameJSON(d.arguments, n.call.arguments), len(d.executions) == 0,
		} {
			if score *= 2; fits {
				score++
			}
		}
		// Of calls that fit alike, the oldest open one is next, and else the newest is being run again.
		if best == nil || score > bestScore || score == bestScore && len(d.executions) > 0 {
			best, bestScore = d, score
		}
	}
	return best
}

func sameJSON(a, b json.RawMessage) bool {
	x, errX := jsonmatch.Of(a)
	y, errY := jsonmatch.Of(b)
	return errX == nil && errY == nil && jsonmatch.Matches(x, y) && jsonmatch.Matches(y, x)
}

// reported finds a call's result in the model's next prompt. That is all there is of a call
// whose arguments were refused, or of a tool that is not instrumented.
func reported(d *decision) []execution {
	models := d.at.scope.models
	later := models[slices.Index(models, d.at)+1:]
	for _, next := range later[:min(len(later), lookBack)] {
		if next.agentAbove != nil && d.at.agentAbove != nil && next.agentAbove != d.at.agentAbove {
			continue
		}
		for _, m := range slices.Backward(next.prompt()) {
			if m.Role != roleTool || m.callID != d.id || d.id == "" && m.Name != d.name {
				continue
			}
			run := execution{span: d.at, started: d.at.Ended, ended: next.Started, arguments: d.arguments, result: m.Content}
			if run.failure = failureOf(m.Content); m.failed && run.failure == "" {
				run.failure = textOf(m.Content)
			}
			return []execution{run}
		}
	}
	return nil
}
