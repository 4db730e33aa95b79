package diagnose

import (
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

func (c copySet) amongEvents(events []lineage.Line, below []record.Cause) diagnosis {
	arrivals := map[string]int{}
	for _, event := range events {
		arrivals[lineage.Occurrence(event)]++
	}
	replayed := slices.IndexFunc(events, func(s lineage.Line) bool { return s.HasOwnID() && s.Logged() && arrivals[lineage.Occurrence(s)] > 1 })
	if replayed >= 0 && c.every(func(d delivery) bool { return agreed(d.ancestry.Of[record.KindEvent], lineage.Occurrence) != "" }) {
		event := events[replayed]
		return certain(record.CallbackReplay,
			"event %s arrived %d times, and more than one arrival led to mail", event.ID, arrivals[lineage.Occurrence(event)])
	}
	// Two IDs from one source may be one event that was numbered anew as it came again.
	separate := len(distinct(events, func(l lineage.Line) string { return l.Source })) > 1
	identified := slices.ContainsFunc(events, func(l lineage.Line) bool { return l.Span == "" || l.HasOwnID() })
	if !identified && !separate && c.eachHasOneEvent() {
		return certain(record.CallbackReplay,
			"%s came %d times with no ID, and more than one request led to this mail", events[0].Source, len(events))
	}
	causes := []record.Cause{record.CallbackReplay, record.EventOverlap}
	if separate {
		causes = []record.Cause{record.EventOverlap}
		if len(arrivals) < len(events) {
			causes = append(causes, record.CallbackReplay)
		}
	}
	if !c.eachHasOneEvent() {
		causes = append(causes, below...)
	}
	if len(causes) == 1 {
		return certain(record.EventOverlap,
			"%s each led to this mail, and the copies share %s", nameEvents(events), sharedThing(c.basis))
	}
	return diagnosis{
		causes: causes,
		because: sentence("the copies share %s but come from %s, and the log does not show whether these are one event",
			sharedThing(c.basis), nameEvents(events)),
		decider: `"event" lines with a "source", and an "id" that a replay repeats, named as "parent" by each decision`,
	}
}

// eachHasOneEvent says whether the log shows which event each copy, or each of their sends, came from.
func (c copySet) eachHasOneEvent() bool {
	if c.every(func(d delivery) bool { return len(d.ancestry.Of[record.KindEvent]) == 1 }) {
		return true
	}
	// Copies that share a Message-ID share their sends, and yet each send may have a chain of its own.
	sends := c.all(record.KindSend)
	return len(sends) >= len(c.copies) && !slices.ContainsFunc(sends, func(l lineage.Line) bool {
		for l.Kind != record.KindEvent {
			causes := c.graph.Causes(l)
			if len(causes) != 1 {
				return true
			}
			l = causes[0]
		}
		return false
	})
}

// nameEvents gives "event evt_1 from stripe and event r_7 from return_page".
func nameEvents(events []lineage.Line) string {
	names := distinct(events, func(l lineage.Line) string { return label("event ", l.ID, "from ", l.Source) })
	if len(names) < 2 || slices.ContainsFunc(events, func(l lineage.Line) bool { return l.ID == "" }) {
		sources := distinct(events, func(l lineage.Line) string { return l.Source })
		return label("", called(events), "from ", list(sources))
	}
	return list(names)
}

func sharedThing(b basis) string {
	switch b {
	case byKey:
		return "an idempotency key"
	case byMessageID:
		return "a Message-ID"
	default:
		return "their content"
	}
}

// withOtherEvents doubts an executor's retry if a second event may have set it off: one that came
// before the last copy, and to which the log gives no other work.
func (c copySet) withOtherEvents(f diagnosis) diagnosis {
	first, last := c.copies[0], c.copies[len(c.copies)-1]
	retried := last.send.Attempt > first.send.Attempt && first.send.Result != record.SendAccepted || c.sawQuitFail(first)
	if f.causes[0] != record.ExecutorRetry || len(f.causes) > 1 || retried {
		return f
	}
	events := c.all(record.KindEvent)
	for _, trace := range c.traces() {
		for _, event := range c.graph.Lines(c.graph.InTrace(trace, record.KindEvent).Indexes()) {
			if !lineage.LoggedAfter(event.Time, last.Arrived) && len(c.childrenOf(event)) == 0 {
				events = append(events, event)
			}
		}
	}
	if len(distinct(events, lineage.Occurrence)) < 2 {
		return f
	}
	return diagnosis{
		causes:  []record.Cause{record.EventOverlap, record.ExecutorRetry},
		because: f.because + " " + sentence("%s came before the last copy, and each may have sent one", nameEvents(lineage.Distinct(events))),
		decider: `a "command" line each time an event asks for the mail, with that event's or its decision's id as "parent"`,
	}
}
