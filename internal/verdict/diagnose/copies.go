package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// copySet is a group with all that the log and the wire say about it.
type copySet struct {
	*analysis
	to     string
	basis  basis
	copies []delivery
}

// delivery is one copy.
type delivery struct {
	*Digest
	ancestry lineage.Ancestry
	// send is the copy's own send line, or an empty one.
	send *record.Evidence
}

func (a *analysis) copySet(g *group) copySet {
	c := copySet{analysis: a, to: g.to, basis: g.basis}
	for _, d := range g.copies {
		c.copies = append(c.copies, delivery{d, a.ancestry(d, g.to), &record.Evidence{}})
	}
	// Copies that share a Message-ID, or have none, take their sends in turn.
	sends := c.all(record.KindSend)
	if len(sends) > len(c.copies) {
		sends = lineage.Prefer(sends, lineage.NotFailed)
	}
	for i, d := range c.copies {
		if own := d.ancestry.Of[record.KindSend]; len(own) == 1 {
			c.copies[i].send = own[0].Evidence
		} else if len(own) > 1 && len(sends) == len(c.copies) {
			c.copies[i].send = sends[i].Evidence
		}
	}
	// A Date header has only seconds.
	slices.SortStableFunc(c.copies, func(x, y delivery) int {
		return cmp.Or(x.Arrived.Compare(y.Arrived), x.send.Time.Compare(y.send.Time), cmp.Compare(x.send.Attempt, y.send.Attempt))
	})
	return c
}

// all returns the lines of one kind behind any copy, in the log's order.
func (c copySet) all(kind record.Kind) []lineage.Line {
	var lines []lineage.Line
	for _, d := range c.copies {
		lines = append(lines, d.ancestry.Of[kind]...)
	}
	lines = lineage.Distinct(lines)
	slices.SortStableFunc(lines, c.graph.Compare)
	return lines
}

// only keeps some of the copies.
func (c copySet) only(keep func(i int) bool) copySet {
	all := c.copies
	c.copies = nil
	for i, d := range all {
		if keep(i) {
			c.copies = append(c.copies, d)
		}
	}
	return c
}

func (c copySet) every(holds func(delivery) bool) bool {
	return !slices.ContainsFunc(c.copies, func(d delivery) bool { return !holds(d) })
}

// differ says whether the copies have more than one value.
func differ[V comparable](c copySet, value func(delivery) V) bool {
	return !c.every(func(d delivery) bool { return value(d) == value(c.copies[0]) })
}

func (c copySet) hosts() []string {
	return distinct(c.copies, func(d delivery) string { return c.host(d.Digest) })
}

func (c copySet) workers() []string {
	return distinct(c.copies, func(d delivery) string { return d.send.Worker })
}

func (c copySet) digests() []*Digest {
	return distinct(c.copies, func(d delivery) *Digest { return d.Digest })
}

func (c copySet) traces() []string {
	var traces []string
	for _, d := range c.copies {
		traces = slices.Concat(traces, d.Traces, d.ancestry.Traces())
		traces = distinct(traces[:min(len(traces), lineage.MaxCandidates)], func(trace string) string { return trace })
	}
	return traces
}

const maxListed = 5

// called names lines of one kind for a sentence: "command c1", "a command" or "2 commands (c1 and c2)".
func called(lines []lineage.Line) string {
	kind, ids := string(lines[0].Kind), distinct(lines, func(s lineage.Line) string { return s.ID })
	switch {
	case len(lines) == 1 && len(ids) == 1:
		return kind + " " + ids[0]
	case len(lines) == 1:
		return "one " + kind
	case len(ids) == len(lines):
		return fmt.Sprintf("%s (%s)", wording.Plural(len(lines), kind), list(ids))
	default:
		return wording.Plural(len(lines), kind)
	}
}

func sentence(format string, values ...any) string {
	text := fmt.Sprintf(format, values...)
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

func list(items []string) string { return wording.And(items, maxListed) }

// distinct returns the values that are not zero, once each and in their order.
func distinct[T any, V comparable](items []T, value func(T) V) []V {
	var values []V
	var zero V
	seen := map[V]bool{zero: true}
	for _, item := range items {
		if v := value(item); !seen[v] {
			seen[v] = true
			values = append(values, v)
		}
	}
	return values
}

// agreed returns the value that all the lines have, or "".
func agreed(lines []lineage.Line, value func(lineage.Line) string) string {
	if len(lines) == 0 {
		return ""
	}
	first := value(lines[0])
	if slices.ContainsFunc(lines[1:], func(l lineage.Line) bool { return value(l) != first }) {
		return ""
	}
	return first
}

func actionOf(l lineage.Line) string { return l.Action }
