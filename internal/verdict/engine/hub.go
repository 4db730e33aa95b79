package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// retryPause is the time between tries at a source that cannot be read.
const retryPause = 250 * time.Millisecond

// Sharing says who uses a hub.
type Sharing int

// The ways to share a hub.
const (
	// Private gives all that arrives to the hub's one run.
	Private Sharing = iota
	// Shared gives each run what it owns, whenever that arrived.
	Shared
	// Feed gives each run what it owns of all that arrives after its start, and keeps nothing older than the oldest run.
	Feed
)

// Hub follows a source of mail, takes evidence lines beside it, and gives each run a [View]. It is safe for concurrent use.
type Hub struct {
	source  inbox.Source
	sharing Sharing
	stop    context.CancelFunc
	stopped chan struct{}

	reading chan struct{} // holds a token while cursor and finished are in use
	cursor  inbox.Cursor
	// begun counts the reads that have begun, and finished is the number of the last that went well.
	begun    atomic.Uint64
	finished uint64

	mu    sync.Mutex
	items memoryIndex
	// unnamed holds the items that named no run when they arrived.
	unnamed  []*Item
	attempts map[string]*Item
	messages map[string]bool
	// owners holds the runs that a key was given to, and followers those whose closure has looked it up.
	// listeners only want to hear of what has the key.
	owners, followers, listeners map[Key][]*View
	// writers holds the run on whose own writer a line came.
	writers map[*Item]*View
	// views are in the order of their start.
	views   []*View
	headers []string
	logs    []*Log
	spans   spanIntake
	last    time.Time
	closed  bool
}

// NewHub follows a source from a cursor until it is closed.
func NewHub(source inbox.Source, after inbox.Cursor, sharing Sharing) *Hub {
	ctx, stop := context.WithCancel(context.Background())
	h := &Hub{
		source: source, sharing: sharing, stop: stop, stopped: make(chan struct{}),
		reading: make(chan struct{}, 1), cursor: after,
		attempts: map[string]*Item{}, messages: map[string]bool{},
		owners: map[Key][]*View{}, followers: map[Key][]*View{}, listeners: map[Key][]*View{},
		writers: map[*Item]*View{},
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
			_ = Sleep(ctx, retryPause)
		}
	}
}

// Sync reads the source now. After it returns nil, the hub has all that the source held when it was called.
func (h *Hub) Sync(ctx context.Context) error {
	_, err := h.read(ctx)
	return err
}

func (h *Hub) read(ctx context.Context) (inbox.Cursor, error) {
	asked := h.begun.Load()
	select {
	case h.reading <- struct{}{}:
		defer func() { <-h.reading }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	// One read that began after they asked serves all the runs that were waiting.
	if h.finished > asked {
		return h.cursor, nil
	}
	number := h.begun.Add(1)
	batch, err := h.source.Read(ctx, inbox.Query{After: h.cursor})
	if err != nil {
		return 0, err
	}
	h.cursor, h.finished = max(h.cursor, batch.Next), number
	h.addBatch(batch)
	return h.cursor, nil
}

func (h *Hub) addBatch(batch inbox.Batch) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, attempt := range batch.Attempts {
		if earlier := h.attempts[attempt.ID]; earlier != nil {
			h.remove(earlier)
		}
		h.attempts[attempt.ID] = AttemptItem(attempt, h.headers)
		h.add(h.attempts[attempt.ID], nil)
	}
	for _, message := range batch.Messages {
		if !h.messages[message.ID] {
			h.messages[message.ID] = true
			h.add(MessageItem(message, h.headers), nil)
		}
	}
	for _, line := range batch.Evidence {
		if it := TextItem(line); it != nil {
			h.add(it, nil)
		}
	}
	for _, loss := range batch.Lost {
		if !h.messages[loss.Message] {
			h.add(LossItem(loss), nil)
		}
	}
}

// add takes in an item, and tells the runs that it may concern.
func (h *Hub) add(it *Item, writer *View) {
	if h.closed {
		return
	}
	it.Arrived = time.Now()
	if it.Span == nil {
		h.last = it.Arrived
	}
	if h.sharing == Private {
		h.items.number(it)
		if len(h.views) == 0 {
			h.unnamed = append(h.unnamed, it)
		}
		for _, v := range h.views {
			v.closure.keep(it)
			v.announce()
		}
		return
	}
	h.items.add(it)
	if writer != nil && !writer.closed {
		h.writers[it] = writer
		writer.written = append(writer.written, it)
		writer.reconsider(it)
	}
	if !h.namesAnyRun(it.has) {
		h.unnamed = append(h.unnamed, it)
	}
	h.reconsider(it)
	if it.Line != nil {
		// A send line says whose the mail is that it names.
		for _, message := range h.items.find(Key{ByMessageID, it.Line.MessageID}) {
			h.reconsider(message)
		}
	}
}

// reconsider has each run that finds the item look at it again.
func (h *Hub) reconsider(it *Item) {
	for _, k := range it.has {
		for _, v := range h.followers[k] {
			v.reconsider(it)
		}
		for _, v := range h.listeners[k] {
			v.announce()
		}
	}
	if writer := h.writers[it]; writer != nil {
		writer.reconsider(it)
	}
}

// remove takes out an item that has a newer version.
func (h *Hub) remove(it *Item) {
	h.items.remove(it)
	concerned := h.views
	if h.sharing != Private {
		concerned = nil
		for _, k := range it.has {
			concerned = append(concerned, h.followers[k]...)
		}
	}
	for _, v := range concerned {
		v.closure.drop(it)
		v.announce()
	}
}

func (h *Hub) namesAnyRun(keys []Key) bool {
	return slices.ContainsFunc(keys, func(k Key) bool { return len(h.owners[k]) > 0 || runMark(k) != "" })
}

// LastChange returns when anything last arrived.
func (h *Hub) LastChange() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.last
}

// Unowned returns what belongs to no run.
func (h *Hub) Unowned() Seen {
	h.mu.Lock()
	defer h.mu.Unlock()
	owned := map[uint64]bool{}
	for _, v := range h.views {
		v.update()
		for place := range v.closure.admitted {
			owned[place] = true
		}
	}
	return seenOf(slices.DeleteFunc(h.items.all(), func(it *Item) bool { return owned[it.Place] || it.released }))
}

// forgetOld drops, from a feed, all that arrived before the oldest run began.
func (h *Hub) forgetOld() {
	h.views = slices.DeleteFunc(h.views, func(v *View) bool { return v.closed })
	before := h.items.last + 1
	if len(h.views) > 0 {
		before = h.views[0].opened + 1
	}
	for _, it := range h.items.removeBefore(before) {
		h.forget(it)
	}
	h.unnamed = h.unnamed[firstFrom(h.unnamed, before):]
}

// forget lets go of an item that is no longer in the index.
func (h *Hub) forget(it *Item) {
	delete(h.writers, it)
	if it.Attempt != nil && h.attempts[it.Attempt.ID] == it {
		delete(h.attempts, it.Attempt.ID)
	}
	if it.Message != nil {
		it.Message = &inbox.Message{ID: it.Message.ID}
	}
	if it.Attempt != nil {
		it.Attempt = &inbox.Attempt{ID: it.Attempt.ID}
	}
}

// Close stops following the source. What was gathered can still be looked at.
func (h *Hub) Close() {
	h.stop()
	<-h.stopped
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
}
