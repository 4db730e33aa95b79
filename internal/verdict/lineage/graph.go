// Package lineage works out what led to what: which evidence line caused which, which lines a delivery came from,
// and what its sender was told. One [Graph] serves both the judge and the diagnosis of duplicates. No answer
// depends on the order in which lines were logged.
package lineage

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
)

// MaxCandidates bounds how many lines or attempts are weighed for one answer.
// Past it the answer is "not known", which keeps the cost linear.
const MaxCandidates = 256

// Graph is the evidence of a record, or of a log that is too large for one.
// The zero value is an empty graph to which lines can be added. It is not safe for concurrent use.
type Graph struct {
	// Record is nil, and Mail is empty, unless the graph came from [New].
	Record *record.Record
	// Mail holds the record's messages, in its order.
	Mail  []*Mail
	Clock Clock
	History

	// A record's lines are kept whole and in order. Added ones are packed, in any order.
	whole  []record.Evidence
	packed packedLines
	// long keeps packed lines with many recipients unpacked, as each recipient's mail asks for them.
	long  map[int]*record.Evidence
	index index
	calls callIndex
}

// Line is a line of a graph. Its recipients are sorted and its time is on the run's clock. It must not be changed.
type Line struct {
	*record.Evidence
	// Index is the line's number in the graph, or -1 if it is known only as another's parent.
	Index int
}

// Logged is false for a line that is known only as another's parent.
func (l Line) Logged() bool { return l.Index >= 0 }

// Key is the same for two lines only if they are one.
func (l Line) Key() string {
	if !l.Logged() {
		return fmt.Sprintf("%s %q %q", l.Kind, l.TraceID, l.ID)
	}
	return fmt.Sprint(l.Index)
}

// New builds the graph of a record. It takes decoded messages from the cache, which may be nil.
func New(rec *record.Record, cache *Cache) *Graph {
	g := &Graph{Record: rec, Clock: ClockOf(rec), History: NewHistory(rec), whole: slices.Clone(rec.Evidence)}
	for _, m := range rec.Messages {
		g.Mail = append(g.Mail, cache.Mail(m))
	}
	for i := range g.whole {
		g.whole[i] = g.Normal(g.whole[i])
	}
	slices.SortFunc(g.whole, func(a, b record.Evidence) int { return compare(&a, &b) })
	for i := range g.whole {
		g.file(&g.whole[i], i)
	}
	return g
}

// Normal returns a logged line as the graph holds it.
func (g *Graph) Normal(e record.Evidence) record.Evidence {
	e.Time, e.Until = g.Clock.Convert(e.Time), g.Clock.Convert(e.Until)
	if !slices.IsSorted(e.Recipients) {
		e.Recipients = slices.Sorted(slices.Values(e.Recipients))
	}
	return e
}

const longList = 16

// Add packs a line into a graph that has no record.
func (g *Graph) Add(e record.Evidence) {
	e = g.Normal(e)
	i := g.Len()
	g.packed.add(&e)
	if len(e.Recipients) > longList {
		if g.long == nil {
			g.long = map[int]*record.Evidence{}
		}
		g.long[i] = g.packed.line(i)
	}
	g.file(&e, i)
}

// Len returns the number of lines.
func (g *Graph) Len() int { return len(g.whole) + len(g.packed.starts) }

// Line returns the line with an index.
func (g *Graph) Line(i int) Line {
	if g.Record != nil {
		return Line{&g.whole[i], i}
	}
	if e, ok := g.long[i]; ok {
		return Line{e, i}
	}
	return Line{g.packed.line(i), i}
}

// Evidence returns the lines of a record, in order.
func (g *Graph) Evidence() []record.Evidence { return g.whole }

// Has says whether a record's graph holds a logged line.
func (g *Graph) Has(e record.Evidence) bool {
	_, found := slices.BinarySearchFunc(g.whole, g.Normal(e), func(a, b record.Evidence) int { return compareKeys(&a, &b) })
	return found
}

// Lines returns the lines with some indexes, in order.
func (g *Graph) Lines(indexes []int) []Line {
	lines := make([]Line, len(indexes))
	for i, index := range indexes {
		lines[i] = g.Line(index)
	}
	slices.SortFunc(lines, g.Compare)
	return lines
}

// Compare orders lines by time, then down the chain, and then by what they say. Unlogged ones come first.
func (g *Graph) Compare(a, b Line) int {
	if g.Record != nil || !a.Logged() || !b.Logged() || a.Index == b.Index {
		return cmp.Compare(a.Index, b.Index)
	}
	return compare(a.Evidence, b.Evidence)
}

func compare(a, b *record.Evidence) int {
	if order := compareKeys(a, b); order != 0 {
		return order
	}
	x, _ := json.Marshal(a) // lines that cannot be written are equal
	y, _ := json.Marshal(b)
	return bytes.Compare(x, y)
}

// compareKeys compares what tells lines apart even after a record's secrets were masked.
func compareKeys(a, b *record.Evidence) int {
	if order := a.Time.Compare(b.Time); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(depth(a.Kind), depth(b.Kind)), cmp.Compare(a.Attempt, b.Attempt), strings.Compare(a.ID, b.ID),
		strings.Compare(a.TraceID, b.TraceID), strings.Compare(a.Action, b.Action), strings.Compare(a.Name, b.Name))
}

// Prefer keeps the items that fit, unless none does. It leaves its argument as it is.
func Prefer[T any](items []T, fits func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if fits(item) {
			kept = append(kept, item)
		}
	}
	if kept == nil {
		return items
	}
	return kept
}

// Distinct drops repeated lines, in place.
func Distinct(lines []Line) []Line {
	if len(lines) < 2 {
		return lines
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(lines, func(l Line) bool {
		key := l.Key()
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}
