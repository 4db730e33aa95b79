package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// inquiry is a group with all that the log and the wire say about it.
type inquiry struct {
	*analysis
	to     string
	basis  basis
	copies []delivery
}

// delivery is one copy.
type delivery struct {
	*Digest
	lineage
	// send is the copy's own send line, or an empty one.
	send *record.Evidence
}

func (a *analysis) open(g *group) inquiry {
	c := inquiry{analysis: a, to: g.to, basis: g.basis}
	for _, d := range g.copies {
		c.copies = append(c.copies, delivery{d, a.lineageOf(d, g.to), &record.Evidence{}})
	}
	// Copies that share a Message-ID, or have none, take their sends in turn.
	sends := c.all(record.KindSend)
	if len(sends) > len(c.copies) {
		sends = prefer(sends, func(s step) bool { return s.Result != record.SendFailed })
	}
	for i, d := range c.copies {
		if own := d.of[record.KindSend]; len(own) == 1 {
			c.copies[i].send = own[0].Evidence
		} else if len(own) > 1 && len(sends) == len(c.copies) {
			c.copies[i].send = sends[i].Evidence
		}
	}
	// A Date header has only seconds.
	slices.SortStableFunc(c.copies, func(x, y delivery) int {
		return cmp.Or(x.at.Compare(y.at), x.send.Time.Compare(y.send.Time), cmp.Compare(x.send.Attempt, y.send.Attempt))
	})
	return c
}

// all returns the steps of one kind behind any copy, in the log's order.
func (c inquiry) all(kind record.Kind) []step {
	var steps []step
	for _, d := range c.copies {
		steps = append(steps, d.of[kind]...)
	}
	steps = distinctSteps(steps)
	slices.SortStableFunc(steps, func(x, y step) int {
		if x.line == unlogged || y.line == unlogged {
			return cmp.Compare(min(x.line, 0), min(y.line, 0))
		}
		return c.log.Compare(x.line, y.line)
	})
	return steps
}

// only returns the inquiry into some of the copies.
func (c inquiry) only(keep func(i int) bool) inquiry {
	all := c.copies
	c.copies = nil
	for i, d := range all {
		if keep(i) {
			c.copies = append(c.copies, d)
		}
	}
	return c
}

func (c inquiry) every(holds func(delivery) bool) bool {
	return !slices.ContainsFunc(c.copies, func(d delivery) bool { return !holds(d) })
}

// differ says whether the copies have more than one value.
func differ[V comparable](c inquiry, value func(delivery) V) bool {
	return !c.every(func(d delivery) bool { return value(d) == value(c.copies[0]) })
}

func (c inquiry) hosts() []string {
	return distinct(c.copies, func(d delivery) string { return c.host(d.Digest) })
}

func (c inquiry) workers() []string {
	return distinct(c.copies, func(d delivery) string { return d.send.Worker })
}

func (c inquiry) digests() []*Digest {
	return distinct(c.copies, func(d delivery) *Digest { return d.Digest })
}

func (c inquiry) traces() []string {
	var traces []string
	for _, d := range c.copies {
		traces = slices.Concat(traces, d.Digest.traces, d.lineage.traces())
		traces = distinct(traces[:min(len(traces), maxCandidates)], func(trace string) string { return trace })
	}
	return traces
}

const maxListed = 5

// called names steps of one kind for a sentence: "command c1", "a command" or "2 commands (c1 and c2)".
func called(steps []step) string {
	kind, ids := string(steps[0].Kind), distinct(steps, func(s step) string { return s.ID })
	switch {
	case len(steps) == 1 && len(ids) == 1:
		return kind + " " + ids[0]
	case len(steps) == 1:
		return "one " + kind
	case len(ids) == len(steps):
		return fmt.Sprintf("%s (%s)", wording.Plural(len(steps), kind), list(ids))
	default:
		return wording.Plural(len(steps), kind)
	}
}

func sentence(format string, values ...any) string {
	text := fmt.Sprintf(format, values...)
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

func list(items []string) string { return wording.And(items, maxListed) }
