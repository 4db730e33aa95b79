package lineage

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
)

// ActionNone is the action of a decision against mail.
const ActionNone = "none"

// kinds is the order of the chain.
var kinds = []record.Kind{
	record.KindEvent, record.KindDecision, record.KindCommand, record.KindRefusal, record.KindSend, record.KindEffect,
}

func depth(kind record.Kind) int { return slices.Index(kinds, kind) }

// above returns the kind that is one link up the chain, or "".
func above(kind record.Kind) record.Kind {
	switch kind {
	case record.KindDecision:
		return record.KindEvent
	case record.KindCommand, record.KindRefusal:
		return record.KindDecision
	case record.KindSend:
		return record.KindCommand
	default:
		return ""
	}
}

// Parents finds the lines that may have caused a line. Several mean that the log does not say which.
//
// A line that names its parent is caused by the lines with that ID further up the chain, in its own trace if
// there are any. Any other is caused by the lines of its trace that are one link up and agree with it.
func (g *Graph) Parents(l Line) Set {
	if l.Parent != "" {
		if own := upstream(g.index.find(byID, l.Parent, l.TraceID), l.Kind); len(own) > 0 {
			return own
		}
		return upstream(g.index.find(byID, l.Parent), l.Kind)
	}
	var agreeing Set
	switch {
	case l.Kind == record.KindRefusal && l.Action == "":
		agreeing = g.index.find(byCallForMail, l.TraceID)
	case l.Kind == record.KindRefusal, l.Kind == record.KindCommand:
		agreeing = g.index.find(byAction, l.TraceID, l.Action)
	case l.Kind == record.KindSend:
		agreeing = g.commandsNamingAny(l.TraceID, l.Recipients)
	}
	if len(agreeing) > 0 {
		return agreeing
	}
	return g.InTrace(l.TraceID, above(l.Kind))
}

func upstream(s Set, of record.Kind) Set {
	limit := int32(depth(of))
	return s[:sort.Search(len(s), func(i int) bool { return s[i].depth >= limit })]
}

// commandsNamingAny falls back on the recipient whom the fewest commands name, if all of them would be too many.
func (g *Graph) commandsNamingAny(trace string, recipients []string) Set {
	var all, fewest Set
	total := 0
	for _, to := range recipients {
		naming := g.naming(trace, record.KindCommand, to)
		if total += len(naming); total <= MaxCandidates {
			all = append(all, naming...)
		}
		if len(naming) > 0 && (fewest == nil || len(naming) < len(fewest)) {
			fewest = naming
		}
	}
	if total > MaxCandidates {
		return fewest
	}
	slices.SortFunc(all, func(a, b entry) int { return cmp.Compare(a.line, b.line) })
	return slices.CompactFunc(all, func(a, b entry) bool { return a.line == b.line })
}

// Causes returns a line's parents in order, or none if there are more than [MaxCandidates].
// A parent that is named and was not logged is returned as such.
func (g *Graph) Causes(l Line) []Line {
	if !l.Logged() || l.Kind == record.KindEvent {
		return nil
	}
	causes := g.Lines(g.Parents(l).Indexes())
	if len(causes) == 0 && l.Parent != "" {
		return []Line{{&record.Evidence{Kind: above(l.Kind), TraceID: l.TraceID, ID: l.Parent}, -1}}
	}
	return causes
}

// HasOwnID says whether a replay would repeat an event's ID. A request that came with none goes by its span's.
func (l Line) HasOwnID() bool { return l.ID != "" && l.ID != l.Span }

// Occurrence is the same for all arrivals of one event. Those without an ID can only be told apart by their data,
// and the spans of requests that have neither cannot be told apart at all.
func Occurrence(event Line) string {
	switch {
	case event.HasOwnID():
		return strings.Join([]string{"id", event.Source, event.ID}, "\x00")
	case event.Span != "" && len(event.Data) == 0:
		return "request"
	default:
		return strings.Join([]string{"data", event.Source, string(event.Data)}, "\x00")
	}
}
