// Package traces gathers all that a server knows of one trace into a record for the judge.
package traces

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

// patience is how long a request waits for a trace to go quiet.
const patience = 2 * time.Second

// limit cuts short a trace that is too large, which then has a gap.
var limit = engine.Limit{Items: 10_000, Bytes: 256 << 20}

// Store is what a [Keeper] needs of a store.
type Store interface {
	engine.Index
	store.Watcher
	store.Lister
	store.TraceLister
	store.Loader
	store.Recorder
}

// Keeper takes in evidence and gathers traces. It is safe for concurrent use.
type Keeper struct {
	Store Store
	// TraceHeaders are those of the store's options.
	TraceHeaders []string
	// Tools are the agent's tools that send mail, for reading its spans.
	Tools []string
	// Flights returns the attempts that have begun and are not yet stored.
	Flights func(context.Context) ([]inbox.Attempt, error)
	// Shared says that other replicas get some of a trace's spans. It needs [Keeper.KeepSpansTogether] to run.
	Shared bool

	digests digestCache
	spans   spanIntake
}

// Record returns what is known of a trace. Unless the sender is known to be
// drained, it first gives a trace that was just active a moment to go quiet.
func (k *Keeper) Record(ctx context.Context, id string, drained bool) (*record.Record, error) {
	if rec, err := k.postedRun(ctx, id); rec != nil || err != nil {
		return rec, err
	}
	k.claimSpans(ctx, id)
	var rec *record.Record
	watch := engine.Watch{Quiet: engine.ShortQuiet, Retry: engine.Deadline, Patience: patience}
	watch.Look = func(ctx context.Context) (now engine.Activity, err error) {
		rec, now.Seen, err = k.look(ctx, id)
		now.Drained = drained
		return now, err
	}
	end, quiet, err := watch.Await(ctx)
	if err != nil {
		return nil, err
	}
	rec.End, rec.Settled = end, quiet
	return rec, nil
}

// IsEmpty says whether the server knows nothing at all of a record's trace.
func IsEmpty(rec *record.Record) bool {
	return len(rec.Messages)+len(rec.Attempts)+len(rec.Evidence)+len(rec.Spans)+len(rec.Gaps)+len(rec.Steps) == 0
}

func (k *Keeper) look(ctx context.Context, id string) (*record.Record, engine.Seen, error) {
	// Asked first, so that a message that lands meanwhile is seen in one place or the other.
	open, err := k.Flights(ctx)
	if err != nil {
		return nil, engine.Seen{}, err
	}
	closure, err := k.gather(ctx, id)
	if err != nil {
		return nil, engine.Seen{}, err
	}
	seen := closure.Seen().WithSpans(k.Tools)
	now := time.Now()
	rec := &record.Record{
		Format: record.Format, Name: "trace " + id, TraceID: id, Started: now, Closed: now,
		Adopted:  slices.DeleteFunc(closure.Traces(), func(trace string) bool { return trace == id }),
		Policy:   record.Policy{ClaimsOptional: true, TraceHeaders: k.TraceHeaders},
		Steps:    []record.Step{},
		Evidence: append([]record.Evidence{}, seen.Evidence...),
		Messages: append([]inbox.Message{}, seen.Messages...),
		Attempts: append([]inbox.Attempt{}, seen.Attempts...),
		Spans:    seen.Spans,
		Gaps:     slices.Concat(seen.Gaps, inFlightGaps(seen, open, now)),
	}
	slices.SortStableFunc(rec.Attempts, func(a, b inbox.Attempt) int { return a.Started.Compare(b.Started) })
	rec.Started = earliest(seen, now)
	return rec, seen, nil
}

// gather follows a trace to all that is joined to it, and to the copies of its mail.
func (k *Keeper) gather(ctx context.Context, id string) (*engine.Closure, error) {
	// What could be anyone's is the trace's only if it can have come from the same job.
	var anyones []*engine.Item
	closure := &engine.Closure{Index: k.Store, Limit: limit}
	closure.Admit = func(it *engine.Item) bool {
		if it.IsAnyones() {
			anyones = append(anyones, it)
			return false
		}
		return !engine.IsRunsTrace(id) || !it.NamesOtherRun(id)
	}
	if err := closure.Follow(ctx, engine.Keys(engine.ByTrace, id)...); err != nil {
		return nil, err
	}
	if err := k.joinUntraced(ctx, closure); err != nil {
		return nil, err
	}
	if err := k.joinCopies(ctx, closure); err != nil {
		return nil, err
	}
	seen := closure.Seen()
	began := earliest(seen, seen.Last)
	closure.Admit = nil
	for _, it := range anyones {
		mayBeOld := it.Loss != nil && !it.Loss.Outage
		if !seen.IsEmpty() && !it.Arrived.Before(began) && (mayBeOld || it.Arrived.Sub(seen.Last) < engine.Deadline) {
			if err := closure.Add(ctx, it); err != nil {
				return nil, err
			}
		}
	}
	return closure, nil
}

// earliest returns the first time that was seen, or else the fallback.
func earliest(seen engine.Seen, fallback time.Time) time.Time {
	first := fallback
	consider := func(t time.Time) {
		if !t.IsZero() && t.Before(first) {
			first = t
		}
	}
	consider(seen.First)
	for _, a := range seen.Attempts {
		consider(a.Started)
	}
	for _, line := range seen.Evidence {
		consider(line.Time)
	}
	return first
}

// inFlightGaps tells of the open attempts that are for the trace's people, or on one of its connections.
func inFlightGaps(seen engine.Seen, open []inbox.Attempt, now time.Time) []record.Gap {
	people, connections, stored := recipientsOf(seen), map[string]bool{}, map[string]bool{}
	for _, a := range seen.Attempts {
		connections[a.Connection], stored[a.ID] = a.Connection != "", true
	}
	var gaps []record.Gap
	for _, a := range open {
		ours := slices.ContainsFunc(a.Envelope.To, func(to string) bool { return people[strings.ToLower(to)] })
		if (ours || connections[a.Connection]) && !stored[a.ID] {
			gaps = append(gaps, engine.InFlightGap(a, now))
		}
	}
	return gaps
}

func recipientsOf(seen engine.Seen) map[string]bool {
	people := map[string]bool{}
	add := func(addresses []string) {
		for _, to := range addresses {
			people[strings.ToLower(to)] = true
		}
	}
	for _, m := range seen.Messages {
		add(m.Recipients())
	}
	for _, a := range seen.Attempts {
		add(a.Envelope.To)
	}
	for _, line := range seen.Evidence {
		add(line.Recipients)
	}
	return people
}
