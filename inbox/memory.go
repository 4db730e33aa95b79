package inbox

import (
	"context"
	"slices"
	"strings"
	"sync"
)

// Memory is a [Store] that keeps everything in memory and drops nothing. The zero value is empty and ready.
type Memory struct {
	mu sync.Mutex
	// entries[i] is at cursor i+1.
	entries []memoryEntry
	// attempts holds the place of the newest version of each attempt.
	attempts map[string]int
	// changed exists only while someone waits.
	changed chan struct{}

	// The index covers entries[:indexed]. A query that needs it catches it up, so Add reads no headers.
	index   map[indexKey][]int
	indexed int
}

// memoryEntry holds a message or an attempt, or nothing once the attempt has a newer version.
type memoryEntry struct {
	message *Message
	attempt *Attempt
	// loss stands in for a message that a mailbox has released.
	loss *Loss
	// delivered holds the places of an attempt's messages, whose traces are the attempt's too.
	delivered []int
	// traces is set once the entry is indexed.
	traces []string
}

// indexKey is a trace ID or a recipient in lower case.
type indexKey struct{ trace, recipient string }

// NewMemory returns an empty store.
func NewMemory() *Memory { return &Memory{} }

// Add implements [Store].
func (m *Memory) Add(attempt Attempt, delivered ...Message) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	entry := memoryEntry{attempt: &attempt}
	if earlier, ok := m.attempts[attempt.ID]; ok && attempt.ID != "" {
		entry.delivered, m.entries[earlier] = m.entries[earlier].delivered, memoryEntry{}
	}
	for _, message := range delivered {
		entry.delivered = append(entry.delivered, len(m.entries))
		m.appendMessage(message)
	}
	if m.attempts == nil {
		m.attempts = map[string]int{}
	}
	m.attempts[attempt.ID] = len(m.entries)
	m.entries = append(m.entries, entry)
	m.wake()
	return nil
}

func (m *Memory) appendMessage(message Message) {
	message.Cursor = Cursor(len(m.entries) + 1)
	m.entries = append(m.entries, memoryEntry{message: &message})
}

func (m *Memory) wake() {
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}

// Read implements [Source].
func (m *Memory) Read(ctx context.Context, q Query) (Batch, error) {
	if err := ctx.Err(); err != nil {
		return Batch{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	batch := Batch{Next: Cursor(len(m.entries))}
	fits := func(held int) bool { return q.Limit <= 0 || held < q.Limit }
	m.each(q, func(place int) bool {
		switch e := m.entries[place]; {
		case e.message != nil && fits(len(batch.Messages)):
			batch.Messages = append(batch.Messages, *e.message)
		case e.attempt != nil && fits(len(batch.Attempts)):
			batch.Attempts = append(batch.Attempts, *e.attempt)
		case e.loss != nil && fits(len(batch.Lost)):
			batch.Lost = append(batch.Lost, *e.loss)
		case e.message != nil || e.attempt != nil || e.loss != nil:
			batch.Next = Cursor(place)
			return false
		}
		return true
	})
	return batch, nil
}

// each visits the places that a query selects, in order, until visit returns false.
func (m *Memory) each(q Query, visit func(place int) bool) {
	start := int(min(q.After, Cursor(len(m.entries))))
	if q.TraceID == "" && q.Recipient == "" {
		for place := start; place < len(m.entries) && visit(place); {
			place++
		}
		return
	}
	m.catchUp()
	places, others := m.index[indexKey{trace: q.TraceID}], m.index[indexKey{recipient: strings.ToLower(q.Recipient)}]
	both := q.TraceID != "" && q.Recipient != ""
	if q.TraceID == "" {
		places = others
	}
	first, _ := slices.BinarySearch(places, start)
	for _, place := range places[first:] {
		if _, shared := slices.BinarySearch(others, place); (shared || !both) && !visit(place) {
			return
		}
	}
}

func (m *Memory) catchUp() {
	if m.index == nil {
		m.index = map[indexKey][]int{}
	}
	for ; m.indexed < len(m.entries); m.indexed++ {
		e := &m.entries[m.indexed]
		var recipients []string
		if e.message != nil {
			e.traces, recipients = e.message.TraceIDs(), e.message.Recipients()
		} else if a := e.attempt; a != nil {
			e.traces, recipients = Message{Raw: a.Body, Provider: a.Provider}.TraceIDs(), a.Envelope.To
			for _, place := range e.delivered {
				e.traces = append(e.traces, m.entries[place].traces...)
			}
		}
		for _, trace := range e.traces {
			m.file(indexKey{trace: trace}, m.indexed)
		}
		for _, recipient := range recipients {
			m.file(indexKey{recipient: strings.ToLower(recipient)}, m.indexed)
		}
	}
}

func (m *Memory) file(key indexKey, place int) {
	if places := m.index[key]; len(places) == 0 || places[len(places)-1] != place {
		m.index[key] = append(places, place)
	}
}

// Wait implements [Source].
func (m *Memory) Wait(ctx context.Context, after Cursor) error {
	for {
		end, changed := m.watch()
		if end > after {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// watch returns the newest cursor, and a channel that is closed when there is a newer one.
func (m *Memory) watch() (Cursor, <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.changed == nil {
		m.changed = make(chan struct{})
	}
	return Cursor(len(m.entries)), m.changed
}
