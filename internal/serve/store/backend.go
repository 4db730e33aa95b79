package store

import (
	"context"

	"github.com/sentproof/sentproof/inbox"
)

// reader reads records. Each call sees the store at one moment.
type reader interface {
	head(context.Context) (head, error)
	find(context.Context, filter) (found, error)
	// load returns the records of those rows that are still there, in the same order.
	load(context.Context, []row) ([]*record, error)
	// keys returns the keys of each row, or ErrNotFound if one has gone.
	keys(context.Context, []row) ([][]key, error)
	// forgottenFilter returns the filter of forgotten losses, as it was at a head or later.
	forgottenFilter(context.Context, head) (bloom, error)
	// value reads the ledger.
	value(ctx context.Context, key string) ([]byte, error)
}

// backend holds the records, and knows no rules.
type backend interface {
	reader
	identity() Identity
	// write holds off all other writers while plan reads the store and fills in a
	// change. It then makes all of the change last, or none of it.
	write(ctx context.Context, plan func(reader, *change) error) error
	edits(ctx context.Context, since Revision) (Edits, error)
	tags(context.Context) (map[string]int, error)
	textIndex() TextIndex
	ready(context.Context) error
	close() error
}

// head sums up a store.
type head struct {
	end      inbox.Cursor
	count    [kinds]int
	unread   int
	bytes    int64
	revision Revision
	// cleared is where the store ended when it was last cleared.
	cleared   inbox.Cursor
	forgotten forgotten
}

// row is what is known of a record without loading it.
type row struct {
	Item
	kind kind
}

// filter picks records. All that is set must hold.
type filter struct {
	kinds kindSet
	// A record has all of keys, or one of anyKey, or is at one of the cursors. At most one of the three is set.
	keys   []key
	anyKey []key
	at     []inbox.Cursor
	after  inbox.Cursor
	state  ReadState
	tag    string

	newestFirst bool
	// limit bounds the rows, unless it is zero.
	offset, limit int
	// count asks for the totals, whatever the offset and the limit.
	count bool
}

// isCountedByHead says whether the filter asks for totals that the head has: of all messages, or of the read or unread ones.
func (f filter) isCountedByHead() bool {
	return f.count && f.kinds == only(kindMessage) && len(f.keys)+len(f.anyKey)+len(f.at) == 0 && f.after == 0 && f.tag == ""
}

// found is the answer to a filter.
type found struct {
	head          head
	rows          []row
	total, unread int
}

// change is one commit while it is planned.
type change struct {
	// head is the store's once the change is made.
	head
	put    []*record
	remove map[inbox.Cursor]bool
	// marked holds messages with their new flags and tags.
	marked []Item
	// edited lists the messages that are marked or removed, one for each step of the revision.
	edited []inbox.Cursor
	// filter, if set, replaces that of the forgotten losses.
	filter bloom
	ledger []ledgerEntry
	// clears says that the change begins to clear the store, which empties the ledger of all but faults.
	clears bool
	// dropped counts the messages that a limit removed, by reason.
	dropped map[string]int
}

func (ch *change) isEmpty() bool {
	return len(ch.put)+len(ch.remove)+len(ch.marked)+len(ch.ledger) == 0 && !ch.clears
}

func (ch *change) add(r *record) {
	ch.end++
	r.Cursor = ch.end
	if r.kind == kindMessage {
		r.message.Cursor = r.Cursor
	}
	ch.put = append(ch.put, r)
	ch.tally(r.row, 1)
}

func (ch *change) discard(r row) {
	if ch.remove[r.Cursor] {
		return
	}
	if ch.remove == nil {
		ch.remove = map[inbox.Cursor]bool{}
	}
	ch.remove[r.Cursor] = true
	ch.tally(r, -1)
	if r.kind == kindMessage {
		ch.noteEdit(r.Cursor)
	}
}

func (ch *change) mark(before row, after Item) {
	ch.tally(before, -1)
	ch.tally(row{after, kindMessage}, 1)
	ch.marked = append(ch.marked, after)
	ch.noteEdit(after.Cursor)
}

func (ch *change) noteEdit(message inbox.Cursor) {
	ch.edited = append(ch.edited, message)
	ch.revision++
}

// tally counts a record in, or out if n is -1.
func (h *head) tally(r row, n int) {
	h.count[r.kind] += n
	h.bytes += int64(n) * r.weight()
	if r.kind == kindMessage && !r.Flags.Has(Seen) {
		h.unread += n
	}
}
