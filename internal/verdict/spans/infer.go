// Package spans infers evidence from OpenTelemetry's spans. They come late and in any order,
// so it reads all of a run's spans as a whole, and no answer depends on their order.
package spans

import (
	"cmp"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// Input is the spans of some traces, with what else is known of them.
type Input struct {
	Spans []record.Span
	// Tools are the agent's tools that send mail.
	Tools []string
	// Logged are the application's own lines. Nothing is inferred of a kind that it logs in the same trace.
	Logged   []record.Evidence
	Attempts []inbox.Attempt
	Messages []inbox.Message
	// Unwatched says that attempts and mail are not given, so that a tool that failed may have sent some.
	Unwatched bool
}

type inference struct {
	Input
	*tree
	tries []try
	lines []record.Evidence
	gaps  []record.Gap
}

// Infer returns the evidence in the spans, oldest first, and what of it cannot be read.
func Infer(in Input) ([]record.Evidence, []record.Gap) {
	if len(in.Spans) == 0 {
		return nil, nil
	}
	f := &inference{Input: in, tree: newTree(in.Spans), tries: triesOf(in)}
	f.findDecisions()
	misleading := f.misleadingReplays()
	for _, s := range f.scopes {
		if !misleading[s] {
			f.addScope(s)
		}
	}
	stated := f.statedLines()
	f.yieldTo(slices.Concat(in.Logged, stated))
	lines := slices.Concat(f.lines, stated)
	slices.SortStableFunc(lines, func(a, b record.Evidence) int { return a.Time.Compare(b.Time) })
	return lines, f.gaps
}

func (f *inference) sendsMail(tool string) bool { return slices.Contains(f.Tools, tool) }

func lineAt(n *node, kind record.Kind) record.Evidence {
	return record.Evidence{Kind: kind, TraceID: n.TraceID, Time: n.Started, Span: n.ID}
}

func (f *inference) addScope(s *scope) {
	last := f.silentEnd(s)
	parents := map[*node]string{}
	var parent string
	if s.event != nil {
		parent = f.addEvent(s, last != nil)
	} else {
		parents = f.addRoots(s)
	}
	for _, d := range s.decisions {
		line := lineAt(d.at, record.KindDecision)
		line.ID, line.Parent, line.Action, line.Input = d.lineID, cmp.Or(parent, parents[d.at.root]), d.name, f.inputOf(d.at)
		f.lines = append(f.lines, line)
		for _, run := range d.executions {
			f.addExecution(d, run)
		}
	}
	if last != nil {
		line := lineAt(last, record.KindDecision)
		line.ID, line.Parent, line.Action, line.Input = last.ID, parent, "none", f.inputOf(last)
		f.lines = append(f.lines, line)
	}
}

// silentEnd returns the last answer of a model that has finished without calling for mail, or nil.
func (f *inference) silentEnd(s *scope) *node {
	if s.acted || len(s.models) == 0 || len(f.Tools) == 0 {
		return nil
	}
	// With neither content nor a tool's span, any tool may have been called.
	if len(s.tools) == 0 && slices.ContainsFunc(s.models, func(n *node) bool { return n.output.goesOn && !n.output.known }) {
		return nil
	}
	last := s.models[len(s.models)-1]
	// An agent that has ended calls nothing more, even if it was stopped after a tool.
	if last.Error != "" || last.toolAbove != nil || last.output.goesOn && (last.agentAbove == nil || !last.output.known) {
		return nil
	}
	return last
}

// addEvent returns the event's ID, which is its span's if it came with none.
func (f *inference) addEvent(s *scope, decidedNone bool) string {
	if !isEvent(s.event.Span) && len(s.decisions) == 0 && !decidedNone {
		return ""
	}
	line := lineAt(s.event, record.KindEvent)
	if line.Source, line.ID = eventOf(s.event.Span); line.ID == "" {
		line.ID = s.event.ID
	}
	f.lines = append(f.lines, line)
	return line.ID
}

// addRoots stands in for the event of a root that holds several decisions: whatever started it came once.
func (f *inference) addRoots(s *scope) map[*node]string {
	ids, count := map[*node]string{}, map[*node]int{}
	for _, d := range s.decisions {
		root := d.at.root
		if count[root]++; count[root] == 2 {
			line := lineAt(root, record.KindEvent)
			line.ID, line.Source = root.ID, root.Name
			ids[root] = line.ID
			f.lines = append(f.lines, line)
		}
	}
	return ids
}

// misleadingReplays finds the replays that led to nothing, beside an arrival in the same trace that
// led to several decisions. Lines name their event by its ID, so the replay would take the blame.
func (f *inference) misleadingReplays() map[*scope]bool {
	keyOf := func(s *scope) [2]string {
		_, id := eventOf(s.event.Span)
		return [2]string{s.event.TraceID, id}
	}
	retried, misleading := map[[2]string]bool{}, map[*scope]bool{}
	for _, s := range f.scopes {
		if s.event != nil && len(s.decisions) > 1 && keyOf(s)[1] != "" {
			retried[keyOf(s)] = true
		}
	}
	for _, s := range f.scopes {
		if s.event != nil && len(s.decisions) == 0 && retried[keyOf(s)] {
			misleading[s] = true
		}
	}
	return misleading
}

func (f *inference) addExecution(d *decision, run execution) {
	line := lineAt(run.span, record.KindCommand)
	line.ID, line.Parent, line.Action, line.Time = run.span.ID, d.lineID, d.name, run.started
	if run.span.role != tool {
		line.ID = d.lineID + ".run"
	}
	recipients := f.recipientsOf(run)
	tried, delivered := f.during(run, recipients)
	refusal := line
	refusal.Kind, refusal.Time, refusal.Reason = record.KindRefusal, run.ended, wording.Excerpt(run.failure, maxReason)
	if run.failure != "" && !tried && !f.Unwatched {
		f.lines = append(f.lines, refusal)
		return
	}
	arguments := plainKeys(run.arguments)
	line.Until, line.Data, line.Recipients, line.MessageID = run.ended, run.arguments, recipients, messageIDOf(run.result)
	line.Template, line.TemplateVersion = arguments.text("template"), arguments.text("templateversion")
	line.IdempotencyKey = arguments.text("idempotencykey")
	f.lines = append(f.lines, line)
	// A try that delivered nothing owes no mail once a later one has taken its place.
	if run.failure != "" && !delivered && !f.Unwatched && f.isRetried(d, run, recipients) {
		refusal.ID, refusal.Parent = line.ID+".failed", line.ID
		f.lines = append(f.lines, refusal)
	}
}

// recipientsOf takes an address under another key than "to" and its like only if mail was tried for it.
func (f *inference) recipientsOf(run execution) []string {
	found := addressesOf(run.arguments)
	others := slices.DeleteFunc(found.others, func(address string) bool {
		tried := slices.ContainsFunc(f.tries, func(t try) bool { return slices.Contains(t.to, address) })
		return len(found.recipients) > 0 || !tried && !f.Unwatched
	})
	slices.Sort(others)
	return append(found.recipients, slices.Compact(others)...)
}

func (f *inference) isRetried(failed *decision, run execution, recipients []string) bool {
	for _, s := range f.scopes {
		for _, d := range s.decisions {
			for _, later := range d.executions {
				if d.name != failed.name || !later.started.After(run.started) || !slices.Equal(f.recipientsOf(later), recipients) {
					continue
				}
				if tried, _ := f.during(later, recipients); tried || later.failure == "" {
					return true
				}
			}
		}
	}
	return false
}

// yieldTo drops what was inferred of each kind that the application states itself in the same trace.
func (f *inference) yieldTo(own []record.Evidence) {
	type kindInTrace struct {
		kind  record.Kind
		trace string
	}
	keyOf := func(line record.Evidence) kindInTrace {
		if line.Kind == record.KindRefusal { // it is what stands in a command's place
			line.Kind = record.KindCommand
		}
		return kindInTrace{line.Kind, line.TraceID}
	}
	logged, dropped := map[kindInTrace]bool{}, map[string]bool{}
	for _, line := range own {
		logged[keyOf(line)] = true
	}
	f.lines = slices.DeleteFunc(f.lines, func(line record.Evidence) bool {
		dropped[line.ID] = logged[keyOf(line)]
		return dropped[line.ID]
	})
	for i, line := range f.lines {
		if dropped[line.Parent] {
			f.lines[i].Parent = ""
		}
	}
}
