package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/verdict/chain"
)

// step is a line of the log, or a line that is only known as another's parent.
type step struct {
	*record.Evidence
	line int
}

const unlogged = -1

// name is the same for two steps only if they are one.
func (s step) name() string {
	if s.line == unlogged {
		return fmt.Sprintf("%s %q %q", s.Kind, s.TraceID, s.ID)
	}
	return fmt.Sprint(s.line)
}

// lineage is the lines that a delivery descends from. Several of a kind mean that the log does not say which.
type lineage struct {
	of map[record.Kind][]step
	// inferred says that only the trace and the recipient tie the delivery to these lines.
	inferred bool
}

var upward = []record.Kind{record.KindSend, record.KindCommand, record.KindDecision, record.KindEvent}

func (a *analysis) steps(lines []int) []step {
	slices.SortFunc(lines, a.log.Compare)
	steps := make([]step, len(lines))
	for i, line := range lines {
		steps[i] = step{a.log.Line(line), line}
	}
	return steps
}

// prefer keeps the steps that fit, unless none does.
func prefer(steps []step, fits func(step) bool) []step {
	if !slices.ContainsFunc(steps, fits) {
		return steps
	}
	return slices.DeleteFunc(steps, func(s step) bool { return !fits(s) })
}

func (a *analysis) sendsOf(d *Digest, to string) []step {
	for _, id := range d.ids() {
		if sends := a.steps(a.log.Sends(id, to).Lines(maxCandidates)); len(sends) > 0 {
			return prefer(sends, func(s step) bool { return slices.Contains(d.traces, s.TraceID) })
		}
	}
	return nil
}

func (a *analysis) lineageOf(d *Digest, to string) lineage {
	if a.log.Len() == 0 {
		return lineage{}
	}
	l := lineage{of: map[record.Kind][]step{record.KindSend: a.sendsOf(d, to)}}
	if l.inferred = len(l.of[record.KindSend]) == 0; l.inferred && !a.infer(&l, d, to) {
		return lineage{}
	}
	for _, kind := range upward {
		if len(l.of[kind]) == 0 && kind != record.KindSend && kind != record.KindCommand {
			l.of[kind] = a.linesOfTraces(append(l.traces(), d.traces...), kind)
		}
		l.of[kind] = distinctSteps(l.of[kind])
		if kind == record.KindCommand && !l.narrowCommands(d) {
			return lineage{}
		}
		for _, s := range l.of[kind] {
			for _, cause := range a.causesOf(s) {
				l.of[cause.Kind] = append(l.of[cause.Kind], cause)
			}
		}
	}
	return l
}

// infer looks for the sends or commands of a message that no send line names.
// It gives false if the log accounts for all mail to the recipient without it.
func (a *analysis) infer(l *lineage, d *Digest, to string) bool {
	var sends, commands []int
	for _, trace := range d.traces {
		sends = append(sends, a.log.Naming(trace, record.KindSend, to).Lines(maxCandidates)...)
		commands = append(commands, a.log.Naming(trace, record.KindCommand, to).Lines(maxCandidates)...)
	}
	if len(d.traces) == 0 {
		commands = a.log.CommandsTo(to).Lines(maxCandidates)
		for _, trace := range distinct(a.steps(commands), func(s step) string { return s.TraceID }) {
			sends = append(sends, a.log.Naming(trace, record.KindSend, to).Lines(maxCandidates)...)
		}
	}
	if len(sends) == 0 {
		l.of[record.KindCommand] = a.steps(commands)
		return true
	}
	spare := slices.DeleteFunc(a.steps(sends), func(s step) bool { return len(a.byMessageID[s.MessageID]) > 0 })
	l.of[record.KindSend] = prefer(spare, func(s step) bool { return s.Result != record.SendFailed })
	return len(spare) > 0
}

// narrowCommands keeps the commands that fit the message's subject. It gives
// false if a lineage that was only inferred has proved to be no guide.
func (l *lineage) narrowCommands(d *Digest) bool {
	fits := func(s step) bool { return s.Subject == "" || sameSubject(s, d) }
	commands := prefer(l.of[record.KindCommand], fits)
	l.of[record.KindCommand] = commands
	return !l.inferred || len(commands) == 0 || fits(commands[0]) && len(distinct(commands, actionOf)) <= 1
}

func sameSubject(command step, d *Digest) bool {
	return htmltext.Fold(command.Subject) == htmltext.Fold(d.subject)
}

func actionOf(s step) string { return s.Action }

func (a *analysis) causesOf(s step) []step {
	if s.line == unlogged || s.Kind == record.KindEvent {
		return nil
	}
	causes := a.steps(a.log.Causes(s.line, maxCandidates))
	if len(causes) == 0 && s.Parent != "" {
		return []step{{&record.Evidence{Kind: chain.Above(s.Kind), TraceID: s.TraceID, ID: s.Parent}, unlogged}}
	}
	return causes
}

// linesOfTraces bridges a kind of line that the application does not log.
func (a *analysis) linesOfTraces(traces []string, kind record.Kind) []step {
	var lines []int
	for _, trace := range slices.Compact(slices.Sorted(slices.Values(traces))) {
		lines = append(lines, a.log.InTrace(trace, kind).Lines(maxCandidates)...)
	}
	return slices.DeleteFunc(a.steps(lines), func(s step) bool { return s.Action == "none" })
}

func (l lineage) traces() []string {
	var traces []string
	for _, kind := range upward {
		traces = append(traces, distinct(l.of[kind], func(s step) string { return s.TraceID })...)
	}
	return traces
}

func distinctSteps(steps []step) []step {
	if len(steps) < 2 {
		return steps
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(steps, func(s step) bool {
		name := s.name()
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

// distinct returns the values that are not zero, once each and in their order.
func distinct[T any, V comparable](items []T, value func(T) V) []V {
	var values []V
	var zero V
	seen := map[V]bool{zero: true}
	for _, item := range items {
		if v := value(item); !seen[v] {
			seen[v], values = true, append(values, v)
		}
	}
	return values
}

// agreed returns the value that all the steps have, or "".
func agreed(steps []step, value func(step) string) string {
	if len(steps) == 0 || slices.ContainsFunc(steps[1:], func(s step) bool { return value(s) != value(steps[0]) }) {
		return ""
	}
	return value(steps[0])
}

// occurrence is the same for the arrivals of one event. Those without an ID can
// only be told apart by their data.
func occurrence(event step) string {
	if event.ID == "" {
		return strings.Join([]string{"data", event.Source, string(event.Data)}, "\x00")
	}
	return strings.Join([]string{"id", event.Source, event.ID}, "\x00")
}
