package smtpsink

import (
	"container/list"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"
)

// Ledger keeps small values that outlive a sink, or that several sinks share. It is safe for concurrent use.
type Ledger interface {
	// Get returns the value under a key, or nil if there is none or it has expired.
	Get(ctx context.Context, key string) ([]byte, error)
	// Update replaces the value under a key by what change makes of it, while nobody else
	// can. Nil stands for no value, both ways. The new value expires after keep.
	// Change is quick, does not use the ledger, and may be called more than once.
	Update(ctx context.Context, key string, keep time.Duration, change func(old []byte) []byte) error
}

// getJSON returns the value under a key, or nil.
func getJSON[T any](ctx context.Context, l Ledger, key string) (value *T, err error) {
	text, err := l.Get(ctx, key)
	if err == nil && text != nil {
		err = json.Unmarshal(text, &value)
	}
	return value, err
}

// updateJSON is [Ledger.Update] for a typed value. One that cannot be read or written is left as it is.
func updateJSON[T any](ctx context.Context, l Ledger, key string, keep time.Duration, change func(old *T) *T) error {
	var invalid error
	err := l.Update(ctx, key, keep, func(old []byte) []byte {
		var value *T
		if invalid = nil; old != nil {
			if invalid = json.Unmarshal(old, &value); invalid != nil {
				return old
			}
		}
		if value = change(value); value == nil {
			return nil
		}
		var text []byte
		if text, invalid = json.Marshal(value); invalid != nil {
			return old
		}
		return text
	})
	return errors.Join(err, invalid)
}

// memoryLedgerBytes bounds a memoryLedger. It is room for about 200,000 idempotency keys.
const memoryLedgerBytes = 64 << 20

// memoryLedger is a [Ledger] that forgets its oldest values when it is full.
type memoryLedger struct {
	mu      sync.Mutex
	entries map[string]*list.Element
	// order holds a ledgerEntry for each key, the last written at the back.
	order list.List
	size  int
}

type ledgerEntry struct {
	key     string
	value   []byte
	expires time.Time
}

func (m *memoryLedger) Get(_ context.Context, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.get(key), nil
}

func (m *memoryLedger) get(key string) []byte {
	if element := m.entries[key]; element != nil {
		if entry := element.Value.(ledgerEntry); time.Now().Before(entry.expires) {
			return entry.value
		}
	}
	return nil
}

func (m *memoryLedger) Update(_ context.Context, key string, keep time.Duration, change func([]byte) []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	value := change(m.get(key))
	m.remove(m.entries[key])
	if value == nil {
		return nil
	}
	m.size += len(key) + len(value)
	for m.size > memoryLedgerBytes && m.order.Len() > 0 {
		m.remove(m.order.Front())
	}
	if m.entries == nil {
		m.entries = map[string]*list.Element{}
	}
	m.entries[key] = m.order.PushBack(ledgerEntry{key, value, time.Now().Add(keep)})
	return nil
}

func (m *memoryLedger) remove(element *list.Element) {
	if element != nil {
		entry := m.order.Remove(element).(ledgerEntry)
		delete(m.entries, entry.key)
		m.size -= len(entry.key) + len(entry.value)
	}
}

func (m *memoryLedger) clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.entries, m.size = nil, 0
	m.order.Init()
}
