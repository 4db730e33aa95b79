package store

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/sentproof/sentproof/inbox"
)

// memoryShelf holds records as they were given, with nothing encoded or copied.
type memoryShelf struct {
	mu      sync.RWMutex
	records map[inbox.Cursor]*record
}

func newMemory(options Options) *local {
	l := &local{id: newIdentity(), shelf: &memoryShelf{records: map[inbox.Cursor]*record{}}, catalog: newCatalog()}
	l.texts = newFTS(l, options, new(atomic.Bool))
	return l
}

func (*memoryShelf) value(string) ([]byte, error) {
	return nil, errors.New("a store in memory has no ledger")
}

func (*memoryShelf) ready() error { return nil }

func (m *memoryShelf) commit(ch *change) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range ch.put {
		m.records[r.Cursor] = r
	}
	for cursor := range ch.remove {
		delete(m.records, cursor)
	}
	return nil
}

func (m *memoryShelf) load(at row) (*record, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.records == nil {
		return nil, ErrClosed
	}
	if r, ok := m.records[at.Cursor]; ok {
		return r, nil
	}
	return nil, ErrNotFound
}

func (m *memoryShelf) keys(cursor inbox.Cursor) ([]key, error) {
	r, err := m.load(row{Item: Item{Cursor: cursor}})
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
