// Package capture gathers what arrives at one source of mail, with the evidence
// lines beside it, and works out which run each thing belongs to.
package capture

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// retryPause is the time between tries at a source that cannot be read.
const retryPause = 250 * time.Millisecond

// Hub follows a source. It is safe for concurrent use.
type Hub struct {
	source  inbox.Source
	private bool
	stop    context.CancelFunc
	stopped chan struct{}

	reading chan struct{} // holds a token while cursor is in use
	cursor  inbox.Cursor

	mu       sync.Mutex
	items    []*item
	byKey    map[key][]*item
	attempts map[string]*item
	messages map[string]bool
	owners   map[key][]*View
	views    []*View
	headers  []string
	writers  []*Writer
	closed   bool
	changed  chan struct{}
}

// NewHub follows a source from a cursor until it is closed. On a private hub, all is the one run's.
func NewHub(source inbox.Source, after inbox.Cursor, private bool) *Hub {
	ctx, stop := context.WithCancel(context.Background())
	h := &Hub{
		source: source, private: private, stop: stop, stopped: make(chan struct{}),
		reading: make(chan struct{}, 1), cursor: after,
		byKey: map[key][]*item{}, attempts: map[string]*item{}, messages: map[string]bool{},
		owners: map[key][]*View{}, changed: make(chan struct{}),
	}
	go h.follow(ctx, after)
	return h
}

func (h *Hub) follow(ctx context.Context, after inbox.Cursor) {
	defer close(h.stopped)
	for ctx.Err() == nil {
		err := h.source.Wait(ctx, after)
		if err == nil {
			var next inbox.Cursor
			next, err = h.read(ctx)
			after = max(after, next)
		}
		// The error is not kept: whoever must conclude something calls Sync and gets their own.
		if err != nil {
			select {
			case <-time.After(retryPause):
			case <-ctx.Done():
			}
		}
	}
}

// Sync reads the source now. After it returns nil, the hub has all that the source held when it was called.
func (h *Hub) Sync(ctx context.Context) error {
	_, err := h.read(ctx)
	return err
}

func (h *Hub) read(ctx context.Context) (inbox.Cursor, error) {
	select {
	case h.reading <- struct{}{}:
		defer func() { <-h.reading }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	batch, err := h.source.Read(ctx, inbox.Query{After: h.cursor})
	if err != nil {
		return 0, err
	}
	h.cursor = max(h.cursor, batch.Next)

	h.mu.Lock()
	defer h.mu.Unlock()
	for _, attempt := range batch.Attempts {
		it := attemptItem(attempt, h.headers)
		if earlier := h.attempts[attempt.ID]; earlier != nil {
			earlier.replaced = true
		}
		h.attempts[attempt.ID] = it
		h.add(it)
	}
	for _, message := range batch.Messages {
		if !h.messages[message.ID] {
			h.messages[message.ID] = true
			h.add(messageItem(message, h.headers))
		}
	}
	for _, line := range batch.Evidence {
		h.add(lineItem(line))
	}
	for _, loss := range batch.Lost {
		if !h.messages[loss.Message] {
			h.add(lossItem(loss))
		}
	}
	return h.cursor, nil
}

func (h *Hub) add(it *item) {
	if it == nil || h.closed {
		return
	}
	it.place, it.seen = len(h.items), time.Now()
	h.items = append(h.items, it)
	if !h.private {
		for _, k := range it.has {
			h.byKey[k] = append(h.byKey[k], it)
		}
		if it.writer != nil {
			it.writer.written = append(it.writer.written, it)
		}
	}
	h.announce()
}

func (h *Hub) announce() {
	close(h.changed)
	h.changed = make(chan struct{})
}

// Changed returns a channel that is closed at the next change. Take it before looking.
func (h *Hub) Changed() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.changed
}

// LastChange returns when anything last arrived.
func (h *Hub) LastChange() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.items) == 0 {
		return time.Time{}
	}
	return h.items[len(h.items)-1].seen
}

// Unowned returns what belongs to no run.
func (h *Hub) Unowned() Seen {
	h.mu.Lock()
	defer h.mu.Unlock()
	owned := map[*item]bool{}
	for _, v := range h.views {
		items, _ := v.owned()
		for _, it := range items {
			owned[it] = true
		}
	}
	return gather(slices.DeleteFunc(slices.Clone(h.items), func(it *item) bool { return owned[it] }))
}

// Close stops following the source. What was gathered can still be looked at.
func (h *Hub) Close() {
	h.stop()
	<-h.stopped
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
}
