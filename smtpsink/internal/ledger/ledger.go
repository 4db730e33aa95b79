// Package ledger keeps typed values in a sink's ledger, and is the ledger of a sink that was given none.
package ledger

import (
	"container/list"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"
)

// Ledger is smtpsink.Ledger, where its contract is.
type Ledger interface {
	Get(ctx context.Context, key string) ([]byte, error)
	Update(ctx context.Context, key string, keep time.Duration, change func(old []byte) []byte) error
}

// Get returns the value under a key, or nil.
func Get[T any](ctx context.Context, l Ledger, key string) (value *T, err error) {
	text, err := l.Get(ctx, key)
	if err == nil && text != nil {
		err = json.Unmarshal(text, &value)
	}
	return value, err
}

// Update is [Ledger.Update] for a typed value. One that cannot be read or written is left as it is.
func Update[T any](ctx context.Context, l Ledger, key string, keep time.Duration, change func(old *T) *T) error {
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

// memoryBytes bounds a Memory. It is room for about 200,000 idempotency keys.
const memoryBytes = 64 << 20

// Memory is a [Ledger] that forgets its oldest values when it is full.
type Memory struct {
	mu      sync.Mutex
	entries map[string]*list.Element
	// order holds a record for each key, the last written at the back.
	order list.List
	size  int
}

type record struct {
	key     string
	value   []byte
	expires time.Time
}

// Get implements [Ledger].
func (m *Memory) Get(_ context.Context, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.get(key), nil
}

func (m *Memory) get(key string) []byte {
	if element := m.entries[key]; element != nil {
		if entry := element.Value.(record); time.Now().Before(entry.expires) {
			return entry.value
		}
	}
	return nil
}

// Update implements [Ledger].
func (m *Memory) Update(_ context.Context, key string, keep time.Duration, change func([]byte) []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	value := change(m.get(key))
	m.remove(m.entries[key])
	if value == nil {
		return nil
	}
	m.size += len(key) + len(value)
	for m.size > memoryBytes && m.order.Len() > 0 {
		m.remove(m.order.Front())
	}
	if m.entries == nil {
		m.entries = map[string]*list.Element{}
	}
	m.entries[key] = m.order.PushBack(record{key, value, time.Now().Add(keep)})
	return nil
}

func (m *Memory) remove(element *list.Element) {
	if element != nil {
		entry := m.order.Remove(element).(record)
		delete(m.entries, entry.key)
		m.size -= len(entry.key) + len(entry.value)
	}
}

// Clear forgets everything.
func (m *Memory) Clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.entries, m.size = nil, 0
	m.order.Init()
}
