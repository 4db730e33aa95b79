package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/scenario/runner"
)

// maxTraces is how many traces a session remembers.
const maxTraces = 200

// trace is a run that the agent drives, or the record of one that has ended.
type trace struct {
	id      string
	session *runner.Session
	// mu is held for reading by each call in the trace, and for writing by its end.
	mu     sync.RWMutex
	record *record.Record
	// claims maps the ID of a message to the handle of its latest claim.
	claims sync.Map
}

// traces are the session's. As a rule they share one sink, so that the application's settings can stay as they are.
type traces struct {
	options harness.Options

	mu   sync.Mutex
	sink *harness.Sink
	all  []*trace
}

func (t *traces) sharedSink() (_ *harness.Sink, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sink == nil {
		t.sink, err = harness.NewSink(t.options)
	}
	return t.sink, err
}

func (t *traces) add(next *trace) {
	t.mu.Lock()
	t.all = append(t.all, next)
	forgotten := t.all[:max(0, len(t.all)-maxTraces)]
	t.all = slices.Clone(t.all[len(forgotten):])
	t.mu.Unlock()
	for _, old := range forgotten {
		old.abandon()
	}
}

func (t *trace) abandon() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.record == nil {
		t.record = t.session.Abandon().Record
	}
}

var errEnded = errors.New("this trace has ended; it can still be inspected and diagnosed")

func (t *trace) end(ctx context.Context) (runner.Outcome, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.record != nil {
		return runner.Outcome{}, errEnded
	}
	outcome := t.session.Close(ctx)
	t.record = outcome.Record
	return outcome, nil
}

func (t *traces) find(id string) (*trace, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.IndexFunc(t.all, func(known *trace) bool { return known.id == id }); i >= 0 {
		return t.all[i], nil
	}
	return nil, fmt.Errorf("this session has no trace %q; new_trace and run_scenario make them, and the last %d are kept", id, maxTraces)
}

// hold returns a trace that has not ended, and keeps it so until release is called.
func (t *traces) hold(id string) (_ *trace, release func(), _ error) {
	found, err := t.find(id)
	if err != nil {
		return nil, nil, err
	}
	found.mu.RLock()
	if found.record != nil {
		found.mu.RUnlock()
		return nil, nil, errEnded
	}
	return found, found.mu.RUnlock, nil
}

func (t *traces) seen(ctx context.Context, id string) (*record.Record, error) {
	found, err := t.find(id)
	if err != nil {
		return nil, err
	}
	found.mu.RLock()
	defer found.mu.RUnlock()
	if found.record != nil {
		return found.record, nil
	}
	return found.session.Snapshot(ctx)
}

func (t *traces) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	var stopping sync.WaitGroup
	for _, known := range t.all {
		stopping.Go(known.abandon)
	}
	stopping.Wait()
	if t.sink != nil {
		_ = t.sink.Close() // nobody is left to tell of unowned mail
	}
}
