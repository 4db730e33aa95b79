package inbox

import (
	"context"
	"slices"
	"sync"
)

// Memory is a [Store] that keeps everything in memory.
type Memory struct {
	mu      sync.Mutex
	entries []entry
	changed chan struct{}
}

type entry struct {
	attempt  Attempt
	messages []Message
}

// NewMemory returns an empty store.
func NewMemory() *Memory { return &Memory{changed: make(chan struct{})} }

// Add implements [Store].
func (m *Memory) Add(attempt Attempt, delivered ...Message) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delivered = slices.Clone(delivered)
	for i := range delivered {
		delivered[i].Cursor = Cursor(len(m.entries) + 1)
	}
	m.entries = append(m.entries, entry{attempt, delivered})
	close(m.changed)
	m.changed = make(chan struct{})
	return nil
}

// Read implements [Source].
func (m *Memory) Read(_ context.Context, q Query) (Batch, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	batch := Batch{Next: Cursor(len(m.entries))}
	for _, e := range m.entries[min(q.After, batch.Next):] {
		batch.Attempts = slices.DeleteFunc(batch.Attempts, func(a Attempt) bool { return a.ID == e.attempt.ID })
		batch.Attempts = append(batch.Attempts, e.attempt)
		batch.Messages = append(batch.Messages, e.messages...)
	}
	return batch, nil
}

// Wait implements [Source].
func (m *Memory) Wait(ctx context.Context, after Cursor) error {
	m.mu.Lock()
	end, changed := Cursor(len(m.entries)), m.changed
	m.mu.Unlock()
	if end > after {
		return nil
	}
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
