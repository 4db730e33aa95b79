package store

import (
	"sync"

	"github.com/sentproof/sentproof/inbox"
)

// memoryShelf holds records as they were given, with nothing encoded or copied.
type memoryShelf struct {
	mu      sync.RWMutex
	records map[inbox.Cursor]*record
}

func newMemoryShelf() *memoryShelf { return &memoryShelf{records: map[inbox.Cursor]*record{}} }

func (m *memoryShelf) commit(ch *change) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range ch.put {
		m.records[r.cursor] = r
	}
	for cursor := range ch.remove {
		delete(m.records, cursor)
	}
	return nil
}

func (m *memoryShelf) load(cursor inbox.Cursor, _ kind) (*record, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.records == nil {
		return nil, ErrClosed
	}
	if r, ok := m.records[cursor]; ok {
		return r, nil
	}
	return nil, ErrNotFound
}

func (m *memoryShelf) keys(cursor inbox.Cursor) ([]key, error) {
	r, err := m.load(cursor, 0)
	if err != nil {
		return nil, err
	}
	return r.keys, nil
}

func (m *memoryShelf) close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.records = nil
	return nil
}
