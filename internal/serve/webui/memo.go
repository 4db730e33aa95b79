package webui

import (
	"sync"

	"github.com/sentproof/sentproof/inbox"
)

// maxMemo is how many messages a memo knows before it starts again.
const maxMemo = 10 * maxScanned

// memo keeps something that was worked out from a message's bytes, which never change. Its zero value is ready.
type memo[T any] struct {
	mu     sync.Mutex
	values map[inbox.Cursor]T
}

func (m *memo[T]) get(at inbox.Cursor) (T, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, ok := m.values[at]
	return value, ok
}

func (m *memo[T]) put(at inbox.Cursor, value T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil || len(m.values) >= maxMemo {
		m.values = map[inbox.Cursor]T{}
	}
	m.values[at] = value
}
