package lineage

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

// History is what a run did to the application, and what its sender did meanwhile. The zero value is empty.
type History struct {
	// Actions are the steps that can make the application do something, and Triggers those that give it a job.
	Actions, Triggers Timeline[*record.Step]
	// Hazards holds all of them, Stops the crashes and restarts, and Replays the triggers that came again or at once.
	Hazards, Stops, Replays Timeline[record.Hazard]
	// Silences are the no_mail steps that passed, and Drains the drained steps. Both go by their ends.
	Silences, Drains Timeline[*record.Step]
	// ExpectedAttempts holds how many attempts a step has counted for a recipient, or "" for all.
	ExpectedAttempts map[string]int
	// Attempts are in the order in which they began.
	Attempts Timeline[*inbox.Attempt]

	attemptIndex map[string]int
	// concurrent says that the sender has begun a mail while another was on its way.
	concurrent bool
}

// Timeline is a list in order of time.
type Timeline[T any] []Timed[T]

// Timed is an item with its time.
type Timed[T any] struct {
	At   time.Time
	Item T
}

// Between returns the items after one time, up to and with another.
func (l Timeline[T]) Between(after, until time.Time) Timeline[T] {
	l = l.Until(until)
	return l[sort.Search(len(l), func(i int) bool { return l[i].At.After(after) }):]
}

// Until returns the items up to and with a time.
func (l Timeline[T]) Until(t time.Time) Timeline[T] {
	return l[:sort.Search(len(l), func(i int) bool { return l[i].At.After(t) })]
}

// add keeps the order. It costs nothing for items that come in order.
func (l *Timeline[T]) add(at time.Time, item T) {
	*l = slices.Insert(*l, len(l.Until(at)), Timed[T]{at, item})
}

// NewHistory indexes a record's steps, hazards and attempts.
func NewHistory(rec *record.Record) History {
	h := History{ExpectedAttempts: map[string]int{}}
	h.addAttempts(rec)
	for _, hazard := range rec.Hazards {
		h.addHazard(hazard)
	}
	inputs := map[string]bool{}
	for i := range rec.Steps {
		step := &rec.Steps[i]
		if step.Blocked {
			continue
		}
		if step.Expect != nil && step.Expect.Attempts != nil {
			h.ExpectedAttempts[step.Expect.Attempts.To] = step.Expect.Attempts.Count
		}
		traits := steps.Of(step.Kind)
		if traits.Acts {
			h.Actions.add(step.Started, step)
		}
		if traits.Triggers {
			h.Triggers.add(step.Started, step)
			if inputs[step.Input] {
				h.addHazard(record.Hazard{Kind: record.HazardReplay, Time: step.Started, Step: i + 1})
			}
			// Tests read a page again and again, so a GET is not taken for a replay.
			inputs[step.Input] = step.Input != "" && !strings.HasPrefix(step.Input, "GET ")
		}
		failed := slices.ContainsFunc(step.Checks, func(check record.Check) bool { return check.Status != record.Pass })
		switch {
		case failed:
		case step.Kind == record.StepDrained:
			h.Drains.add(step.Ended, step)
		case step.Kind == record.StepNoMail:
			h.Silences.add(step.Ended, step)
		}
	}
	return h
}

func (h *History) addHazard(hazard record.Hazard) {
	h.Hazards.add(hazard.Time, hazard)
	switch hazard.Kind {
	case record.HazardCrash, record.HazardRestart:
		h.Stops.add(hazard.Time, hazard)
	case record.HazardReplay, record.HazardRace:
		h.Replays.add(hazard.Time, hazard)
	}
}

func (h *History) addAttempts(rec *record.Record) {
	for i := range rec.Attempts {
		h.Attempts = append(h.Attempts, Timed[*inbox.Attempt]{rec.Attempts[i].Started, &rec.Attempts[i]})
	}
	slices.SortFunc(h.Attempts, func(a, b Timed[*inbox.Attempt]) int {
		return cmp.Or(a.At.Compare(b.At), strings.Compare(a.Item.ID, b.Item.ID))
	})
	h.attemptIndex = make(map[string]int, len(h.Attempts))
	for i, attempt := range h.Attempts {
		h.attemptIndex[attempt.Item.ID] = i
	}
	for _, m := range rec.Messages {
		if i, ok := h.attemptIndex[m.Attempt]; ok && i+1 < len(h.Attempts) && !held(&m) {
			h.concurrent = h.concurrent || h.Attempts[i+1].At.Before(m.Received)
		}
	}
}

// held says that a provider may have stored the message long after it took it.
func held(m *inbox.Message) bool { return m.Provider != nil && m.Provider.Scheduled != "" }

// Doubt is why a sender cannot know that a mail was taken. The zero value means that it can.
type Doubt struct {
	Unacknowledged bool
	// Stop is the crash or restart that may have come before the sender could note the outcome.
	Stop *record.Hazard
}

// markingTime is how long a sender may need to note that a mail was taken.
const markingTime = time.Second

// Doubt returns the doubt about an attempt that had its outcome at some time.
func (h *History) Doubt(attemptID string, outcome time.Time) Doubt {
	i, ok := h.attemptIndex[attemptID]
	if !ok {
		return Doubt{}
	}
	attempt := h.Attempts[i].Item
	doubt := Doubt{Unacknowledged: Unacknowledged(attempt)}
	ended := attempt.Ended
	if ended.IsZero() {
		ended = outcome
	}
	stops := h.Stops.Between(attempt.Started, ended.Add(markingTime))
	if len(stops) == 0 {
		return doubt
	}
	stop := stops[0]
	idle := stop.Item.Idle || len(h.Drains.Between(attempt.Started, stop.At)) > 0
	if !idle && (doubt.Unacknowledged || !h.movedOn(i, stop.At)) {
		doubt.Stop = &stop.Item
	}
	return doubt
}

// movedOn says whether a sender that works on one mail at a time was well into another before a stop.
func (h *History) movedOn(attempt int, stop time.Time) bool {
	own, later := h.Attempts[attempt].Item, h.Attempts[attempt+1:].Until(stop)
	return !h.concurrent && slices.ContainsFunc(later[:min(len(later), MaxCandidates)], func(next Timed[*inbox.Attempt]) bool {
		sameSession := own.Via == inbox.ViaSMTP && own.Connection != "" && next.Item.Connection == own.Connection
		return len(next.Item.Delivered) > 0 || sameSession && len(next.Item.Envelope.To) > 0
	})
}
