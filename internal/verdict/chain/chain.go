// Package chain works out which evidence line caused which.
package chain

import (
	"math"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
)

// Causes returns, for each line, the indexes of the lines that may have caused
// it. Several mean that the log does not say which. The answer does not depend
// on the order of the lines.
//
// A line that names its parent is caused by the lines with that ID, in its own
// trace if there are any. Otherwise it is caused by the lines of its trace
// that are one link up the chain and agree with it.
func Causes(lines []record.Evidence) [][]int {
	var log Log
	for _, line := range lines {
		log.Add(line)
	}
	causes := make([][]int, len(lines))
	for i := range lines {
		causes[i] = log.Causes(i, math.MaxInt)
	}
	return causes
}

// Causes is the package's [Causes] for one line. More than limit candidates give none.
func (l *Log) Causes(i, limit int) []int {
	line := l.Line(i)
	if line.Parent != "" {
		for _, named := range []Set{l.find(byID, line.Parent, line.TraceID), l.find(byID, line.Parent)} {
			upstream := slices.DeleteFunc(named.Lines(limit), func(j int) bool { return depth(l.Line(j).Kind) >= depth(line.Kind) })
			if len(upstream) > 0 {
				return upstream
			}
		}
		return nil
	}
	all := l.InTrace(line.TraceID, Above(line.Kind))
	var agreeing []int
	switch line.Kind {
	case record.KindCommand:
		if same := l.find(byAction, line.TraceID, line.Action); len(same) > 0 {
			return same.Lines(limit)
		}
	case record.KindRefusal:
		agreeing = slices.DeleteFunc(all.Lines(limit), func(j int) bool {
			action := l.Line(j).Action
			return action == "none" || line.Action != "" && action != line.Action
		})
	case record.KindSend:
		for _, to := range line.Recipients {
			naming := l.Naming(line.TraceID, record.KindCommand, to).Lines(limit)
			agreeing = slices.Compact(slices.Sorted(slices.Values(append(agreeing, naming...))))
		}
	}
	if len(agreeing) == 0 || len(agreeing) > limit {
		return all.Lines(limit)
	}
	return agreeing
}

var kinds = []record.Kind{
	record.KindEvent, record.KindDecision, record.KindCommand, record.KindRefusal, record.KindSend, record.KindEffect,
}

func depth(kind record.Kind) int { return slices.Index(kinds, kind) }

// Above returns the kind that is one link up the chain, or "".
func Above(kind record.Kind) record.Kind {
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
