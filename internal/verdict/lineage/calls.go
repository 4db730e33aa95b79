package lineage

import (
	"slices"
	"sort"
	"time"

	"github.com/sentproof/sentproof/harness/record"
)

// call is the span of a tool's execution, which became a command.
type call struct {
	from, until time.Time
	line        int
}

// callKey files calls by recipient ("" if they name none), in their trace and also under the trace "".
type callKey struct{ trace, to string }

type callIndex struct {
	byKey  map[callKey][]call
	sorted bool
}

func (x *callIndex) add(command *record.Evidence, recipients []string, line int) {
	if x.byKey == nil {
		x.byKey = map[callKey][]call{}
	}
	x.sorted = false
	if len(recipients) == 0 {
		recipients = []string{""}
	}
	for _, to := range recipients {
		for _, key := range slices.Compact([]callKey{{"", to}, {command.TraceID, to}}) {
			x.byKey[key] = append(x.byKey[key], call{command.Time, command.Until, line})
		}
	}
}

// candidates returns, in order of time, the lists of the calls that may have mailed a recipient.
func (x *callIndex) candidates(traces []string, to string) [][]call {
	if !x.sorted {
		for _, calls := range x.byKey {
			slices.SortFunc(calls, func(a, b call) int { return a.from.Compare(b.from) })
		}
		x.sorted = true
	}
	var lists [][]call
	collect := func(trace string) {
		for _, key := range slices.Compact([]callKey{{trace, to}, {trace, ""}}) {
			if calls := x.byKey[key]; len(calls) > 0 {
				lists = append(lists, calls)
			}
		}
	}
	for _, trace := range traces {
		collect(trace)
	}
	if lists == nil {
		collect("")
	}
	return lists
}

const (
	// spanSlack allows for SDKs that start their spans on whole milliseconds.
	spanSlack = 5 * time.Millisecond
	// headerSlack allows for headers and mailboxes, which keep whole seconds by clocks of their own.
	headerSlack = 3 * time.Second
)

// ToolCalls returns the commands, inferred from spans, that a delivery may have come from. It is certain of one
// whose result names the message, or that alone was running when the message came. Otherwise it returns those that
// were running or, for mail that was queued, the last that had begun.
func (g *Graph) ToolCalls(m Ref, to string) (commands []Line, certain bool) {
	if g.calls.byKey == nil {
		return nil, false
	}
	for _, id := range m.IDs() {
		if named := g.index.find(byResultID, id); len(named) == 1 {
			return g.Lines(named.All()), true
		}
	}
	earliest, latest := m.Arrived, m.Arrived
	if !m.Exact {
		earliest, latest = earliest.Add(-headerSlack), latest.Add(headerSlack)
	}
	var inside, near, begun []int
	for _, calls := range g.calls.candidates(m.Traces, to) {
		// A header that dates the mail before every call is no guide.
		if n := sort.Search(len(calls), func(i int) bool { return calls[i].from.After(latest.Add(spanSlack)) }); n > 0 || m.Exact {
			calls = calls[:n]
		}
		for _, c := range calls[max(0, len(calls)-MaxCandidates):] {
			begun = append(begun, c.line)
			if c.from.After(latest.Add(spanSlack)) || c.until.Add(spanSlack).Before(earliest) {
				continue
			}
			near = append(near, c.line)
			if !c.from.After(latest) && !c.until.Before(earliest) {
				inside = append(inside, c.line)
			}
		}
	}
	for _, running := range [][]int{inside, near} {
		if len(running) > 0 {
			return g.Lines(running), len(running) == 1
		}
	}
	return g.Lines(begun), false
}
