package lineage

import (
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/message/htmltext"
)

// Upward lists the kinds of line that a delivery can descend from, nearest first.
var Upward = []record.Kind{record.KindSend, record.KindCommand, record.KindDecision, record.KindEvent}

// Ancestry is the lines that a delivery descends from. Several of a kind mean that the log does not say which.
type Ancestry struct {
	Of map[record.Kind][]Line
	// Inferred says that only the trace and the recipient tie the delivery to these lines.
	Inferred bool
}

// Traces returns the traces of the lines, nearest first.
func (a Ancestry) Traces() []string {
	var traces []string
	seen := map[string]bool{"": true}
	for _, kind := range Upward {
		for _, line := range a.Of[kind] {
			if !seen[line.TraceID] {
				seen[line.TraceID] = true
				traces = append(traces, line.TraceID)
			}
		}
	}
	return traces
}

// SendsOf returns the send lines that name a delivery, by any of its message's IDs.
func (g *Graph) SendsOf(m Ref, to string) []Line {
	for _, id := range m.IDs() {
		if sends := g.Lines(g.Sends(id, to).Indexes()); len(sends) > 0 {
			return Prefer(sends, func(send Line) bool { return slices.Contains(m.Traces, send.TraceID) })
		}
	}
	return nil
}

// Ancestry follows a delivery up the chain. The function says whether any delivered message has an ID.
func (g *Graph) Ancestry(m Ref, to string, delivered func(id string) bool) Ancestry {
	if g.Len() == 0 {
		return Ancestry{}
	}
	a, ok := g.nearest(m, to, delivered)
	if !ok {
		return Ancestry{}
	}
	for _, kind := range Upward {
		// A line that names an event as its parent came from no decision, whatever else its trace holds.
		if len(a.Of[kind]) == 0 && depth(kind) < depth(record.KindCommand) && len(a.Of[record.KindEvent]) == 0 {
			a.Of[kind] = g.bridge(append(a.Traces(), m.Traces...), kind)
		}
		a.Of[kind] = Distinct(a.Of[kind])
		if kind == record.KindCommand && !a.narrowCommands(m.Subject) {
			return Ancestry{}
		}
		for _, line := range a.Of[kind] {
			for _, cause := range g.Causes(line) {
				a.Of[cause.Kind] = append(a.Of[cause.Kind], cause)
			}
			if len(a.Of[above(kind)]) > MaxCandidates {
				a.Of[above(kind)] = Distinct(a.Of[above(kind)])
			}
		}
	}
	return a
}

// nearest finds a delivery's sends, or else its commands.
// It gives false if the log accounts for all mail to the recipient without this delivery.
func (g *Graph) nearest(m Ref, to string, delivered func(id string) bool) (Ancestry, bool) {
	from := func(kind record.Kind, lines []Line, inferred bool) Ancestry {
		return Ancestry{map[record.Kind][]Line{kind: lines}, inferred}
	}
	if sends := g.SendsOf(m, to); len(sends) > 0 {
		return from(record.KindSend, sends, false), true
	}
	if calls, certain := g.ToolCalls(m, to); len(calls) > 0 {
		return from(record.KindCommand, calls, !certain), true
	}
	traces := m.Traces
	var commands []Line
	for _, trace := range traces {
		commands = append(commands, g.Lines(g.naming(trace, record.KindCommand, to).Indexes())...)
	}
	if len(traces) == 0 {
		commands = g.Lines(g.CommandsTo(to).Indexes())
		traces = from(record.KindCommand, commands, true).Traces()
	}
	var sends []int
	for _, trace := range traces {
		sends = append(sends, g.naming(trace, record.KindSend, to).Indexes()...)
	}
	if len(sends) == 0 {
		return from(record.KindCommand, commands, true), true
	}
	spare := slices.DeleteFunc(g.Lines(sends), func(send Line) bool { return delivered(send.MessageID) })
	return from(record.KindSend, Prefer(spare, NotFailed), true), len(spare) > 0
}

// NotFailed says whether a line may have led to mail.
func NotFailed(l Line) bool { return l.Result != record.SendFailed }

// SameSubject says whether a command allows a subject. One that has none allows any.
func SameSubject(command Line, subject string) bool {
	return command.Subject == "" || htmltext.Fold(command.Subject) == htmltext.Fold(subject)
}

// narrowCommands keeps the commands that fit the message's subject. It gives
// false if an ancestry that was only inferred has proved to be no guide.
func (a *Ancestry) narrowCommands(subject string) bool {
	commands := Prefer(a.Of[record.KindCommand], func(command Line) bool { return SameSubject(command, subject) })
	a.Of[record.KindCommand] = commands
	if !a.Inferred || len(commands) == 0 {
		return true
	}
	action := ""
	for _, command := range commands {
		if action == "" {
			action = command.Action
		} else if command.Action != "" && command.Action != action {
			return false
		}
	}
	return SameSubject(commands[0], subject)
}

// bridge crosses a kind of line that the application does not log.
func (g *Graph) bridge(traces []string, kind record.Kind) []Line {
	var indexes []int
	for _, trace := range slices.Compact(slices.Sorted(slices.Values(traces))) {
		indexes = append(indexes, g.InTrace(trace, kind).Indexes()...)
	}
	return slices.DeleteFunc(g.Lines(indexes), func(l Line) bool { return l.Action == ActionNone })
}
