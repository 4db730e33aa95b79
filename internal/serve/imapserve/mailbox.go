package imapserve

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
)

// keptFlagged is how many changes of flags a mailbox keeps for sessions that are behind.
const keptFlagged = 4096

// mailbox is the mail of one recipient, or all mail. Every session that has selected it shares it.
type mailbox struct {
	store     Store
	recipient string
	// sessions and idlers are guarded by the lock of [mailboxes].
	sessions, idlers int

	mu sync.Mutex
	state
	revision store.Revision
	loaded   bool
	// changed is closed when the state changes.
	changed chan struct{}
}

// state is a mailbox at one moment. Its lists are shared, and only ever grow at their ends.
type state struct {
	uids []inbox.Cursor
	end  inbox.Cursor
	// flagged holds the latest messages whose flags changed, and flagCount counts all of them.
	flagged   []store.Item
	flagCount int
}

// current returns the state as it was last read, and a channel that is closed when there is a newer one.
func (m *mailbox) current() (state, <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state, m.changed
}

// refresh brings the mailbox up to the store's stats, and says whether it changed.
func (m *mailbox) refresh(ctx context.Context, stats store.Stats) (changed bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer func() {
		if changed {
			close(m.changed)
			m.changed = make(chan struct{})
		}
	}()
	if !m.loaded {
		m.revision, m.loaded = stats.Revision, true
	}
	if stats.Revision > m.revision {
		if changed, err = m.takeEdits(ctx); err != nil {
			return changed, err
		}
	}
	if stats.End <= m.end {
		return changed, nil
	}
	arrived, err := m.store.Items(ctx, store.Selection{Recipient: m.recipient, After: m.end})
	if err != nil {
		return changed, err
	}
	m.end = stats.End
	for _, item := range arrived {
		m.uids, m.end = append(m.uids, item.Cursor), max(m.end, item.Cursor)
	}
	return changed || len(arrived) > 0, nil
}

func (m *mailbox) takeEdits(ctx context.Context) (changed bool, err error) {
	edits, err := m.store.Edits(ctx, m.revision)
	if err != nil {
		return false, err
	}
	edited := m.uids
	if !edits.TooMany {
		edited = slices.DeleteFunc(edits.Messages, func(c inbox.Cursor) bool { return !has(m.uids, c) })
		slices.Sort(edited)
		edited = slices.Compact(edited)
	}
	left, err := m.store.ItemsAt(ctx, edited...)
	if err != nil {
		return false, err
	}
	m.revision = edits.Revision
	m.flagged, m.flagCount = append(m.flagged, left...), m.flagCount+len(left)
	m.flagged = m.flagged[max(len(m.flagged)-keptFlagged, 0):]

	kept := store.Cursors(left)
	gone := slices.DeleteFunc(slices.Clone(edited), func(c inbox.Cursor) bool { return has(kept, c) })
	if slices.Equal(gone, m.uids[:len(gone)]) {
		m.uids = m.uids[len(gone):] // the oldest go most often, and need nothing copied
	} else {
		m.uids = slices.DeleteFunc(slices.Clone(m.uids), func(c inbox.Cursor) bool { return has(gone, c) })
	}
	return len(edited) > 0, nil
}

func has(sorted []inbox.Cursor, c inbox.Cursor) bool {
	_, found := slices.BinarySearch(sorted, c)
	return found
}

// mailboxes are those that are selected. One goroutine watches the store for all who idle in them.
type mailboxes struct {
	store Store

	mu     sync.Mutex
	open   map[string]*mailbox
	idlers int
	// firstIdler wakes the watcher.
	firstIdler chan struct{}
}

func newMailboxes(s Store) *mailboxes {
	return &mailboxes{store: s, open: map[string]*mailbox{}, firstIdler: make(chan struct{}, 1)}
}

func (ms *mailboxes) acquire(recipient string) *mailbox {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if ms.open[recipient] == nil {
		ms.open[recipient] = &mailbox{store: ms.store, recipient: recipient, changed: make(chan struct{})}
	}
	ms.open[recipient].sessions++
	return ms.open[recipient]
}

func (ms *mailboxes) release(m *mailbox) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if m.sessions--; m.sessions == 0 {
		delete(ms.open, m.recipient)
	}
}

// idle counts a session in among those that idle, or out if n is -1.
func (ms *mailboxes) idle(m *mailbox, n int) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	m.idlers += n
	if ms.idlers += n; ms.idlers == n {
		select {
		case ms.firstIdler <- struct{}{}:
		default:
		}
	}
}

// After each round the watcher rests in proportion to its cost. So a few clients
// hear of mail at once, and a thousand hear of many messages at a time.
const (
	restFactor      = 8
	restPerIdler    = 500 * time.Microsecond
	maxRest         = time.Second
	restAfterFailed = 250 * time.Millisecond
)

func (ms *mailboxes) watch(ctx context.Context) {
	for ctx.Err() == nil {
		next, began := ms.store.Changed(), time.Now()
		idlers, told, err := ms.round(ctx)
		rest := min(restFactor*time.Since(began)+time.Duration(told)*restPerIdler, maxRest)
		switch {
		case idlers == 0:
			next, rest = ms.firstIdler, 0
		case err != nil:
			next, rest = nil, restAfterFailed
		}
		if next != nil {
			select {
			case <-next:
			case <-ctx.Done():
			}
		}
		select {
		case <-time.After(rest - time.Since(began)):
		case <-ctx.Done():
		}
	}
}

// round refreshes the mailboxes in which someone idles. It counts those sessions, and the ones that it woke.
func (ms *mailboxes) round(ctx context.Context) (idlers, told int, err error) {
	watched := map[*mailbox]int{}
	ms.mu.Lock()
	for _, m := range ms.open {
		if m.idlers > 0 {
			watched[m] = m.idlers
		}
	}
	idlers = ms.idlers
	ms.mu.Unlock()
	if idlers == 0 {
		return 0, 0, nil
	}
	stats, err := ms.store.Stats(ctx)
	for m, n := range watched {
		changed := false
		if err == nil {
			changed, err = m.refresh(ctx, stats)
		}
		if changed {
			told += n
		}
	}
	return idlers, told, err
}
