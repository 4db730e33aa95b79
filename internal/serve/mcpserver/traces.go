package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
)

// maxTraces is how many traces a session remembers.
const maxTraces = 200

// trace is a run that the agent drives, or the record of a scenario's.
type trace struct {
	id     string
	run    *harness.Run
	record *record.Record
}

// traces are the session's, on one sink so that the application's settings can stay as they are.
type traces struct {
	options harness.Options

	mu   sync.Mutex
	sink *harness.Sink
	all  []trace
}

func (t *traces) start(ctx context.Context) (*harness.Run, error) {
	t.mu.Lock()
	var err error
	if t.sink == nil {
		t.sink, err = harness.NewSink(t.options)
	}
	sink := t.sink
	t.mu.Unlock()
	if err != nil {
		return nil, err
	}
	run, err := harness.Start(ctx, harness.Options{Sink: sink})
	if err == nil {
		t.add(trace{id: run.TraceID(), run: run})
	}
	return run, err
}

func (t *traces) add(next trace) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.all = append(t.all, next); len(t.all) > maxTraces {
		t.all[0].abandon()
		t.all = slices.Delete(t.all, 0, 1)
	}
}

func (t trace) abandon() {
	if t.run != nil {
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		t.run.Close(ended)
	}
}

func (t *traces) find(id string) (trace, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.IndexFunc(t.all, func(known trace) bool { return known.id == id }); i >= 0 {
		return t.all[i], nil
	}
	return trace{}, fmt.Errorf("this session has no trace %q; new_trace and run_scenario make them, and the last %d are kept", id, maxTraces)
}

func (t *traces) live(id string) (*harness.Run, error) {
	found, err := t.find(id)
	if err == nil && found.run == nil {
		err = errors.New("this is a scenario's trace, which has ended; it can still be inspected and diagnosed")
	}
	return found.run, err
}

func (t *traces) seen(ctx context.Context, id string) (*record.Record, error) {
	found, err := t.find(id)
	if found.run != nil {
		return found.run.Snapshot(ctx)
	}
	return found.record, err
}

func (t *traces) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, known := range t.all {
		known.abandon()
	}
	if t.sink != nil {
		_ = t.sink.Close() // nobody is left to tell of unowned mail
	}
}
