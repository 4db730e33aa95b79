// Package chain works out which evidence line caused which.
package chain

import (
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
	type place struct {
		trace string
		kind  record.Kind
	}
	byID, byPlace := map[string][]int{}, map[place][]int{}
	for i, line := range lines {
		if line.ID != "" {
			byID[line.ID] = append(byID[line.ID], i)
		}
		at := place{line.TraceID, line.Kind}
		byPlace[at] = append(byPlace[at], i)
	}
	causes := make([][]int, len(lines))
	for i := range lines {
		line := &lines[i]
		keep := func(candidates []int, fits func(*record.Evidence) bool) []int {
			return slices.DeleteFunc(slices.Clone(candidates), func(j int) bool { return !fits(&lines[j]) })
		}
		if line.Parent != "" {
			named := keep(byID[line.Parent], func(e *record.Evidence) bool { return depth(e.Kind) < depth(line.Kind) })
			causes[i] = keep(named, func(e *record.Evidence) bool { return e.TraceID == line.TraceID })
			if len(causes[i]) == 0 {
				causes[i] = named
			}
			continue
		}
		candidates := byPlace[place{line.TraceID, above(line.Kind)}]
		causes[i] = keep(candidates, func(e *record.Evidence) bool { return agrees(e, line) })
		if len(causes[i]) == 0 {
			causes[i] = candidates
		}
	}
	return causes
}

func depth(kind record.Kind) int {
	return slices.Index([]record.Kind{
		record.KindEvent, record.KindDecision, record.KindCommand, record.KindRefusal, record.KindSend, record.KindEffect,
	}, kind)
}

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

func agrees(cause, line *record.Evidence) bool {
	switch line.Kind {
	case record.KindCommand:
		return cause.Action == line.Action
	case record.KindRefusal:
		return cause.Action != "none" && (line.Action == "" || cause.Action == line.Action)
	case record.KindSend:
		return slices.ContainsFunc(line.Recipients, func(to string) bool { return slices.Contains(cause.Recipients, to) })
	default:
		return true
	}
}
