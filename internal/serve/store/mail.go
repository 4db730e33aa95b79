package store

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

// Mail is a stored message with its flags and tags.
type Mail struct {
	inbox.Message
	Flags Flags
	Tags  Tags
}

// Item is what is known of a message without loading it.
type Item struct {
	Cursor   inbox.Cursor
	Received time.Time
	Size     int
	Flags    Flags
	Tags     Tags
}

// Item returns what the store lists of the message.
func (m Mail) Item() Item { return Item{m.Cursor, m.Received, len(m.Raw), m.Flags, m.Tags} }

// Cursors returns the cursor of each item.
func Cursors(items []Item) []inbox.Cursor {
	cursors := make([]inbox.Cursor, len(items))
	for i, item := range items {
		cursors[i] = item.Cursor
	}
	return cursors
}

// ReadState selects messages by whether they have been read. The zero value selects both kinds.
type ReadState uint8

// The states of a message.
const (
	Read ReadState = iota + 1
	Unread
)

func (s ReadState) admits(seen bool) bool { return s == 0 || seen == (s == Read) }

// Selection picks messages by the indexes. All that is set must hold, and the zero value picks every message.
type Selection struct {
	After   inbox.Cursor
	TraceID string
	// Recipient is one whom the message was delivered to, whatever the case.
	Recipient string
	// Address is a whole address, whatever the case, anywhere in the envelope
	// or in From, To, Cc, Bcc or Reply-To. The caller checks where it stands.
	Address string
	// MessageID is the Message-ID header without its angle brackets, or the ID that a provider's API answered with.
	MessageID string
	Tag       string
	State     ReadState
}

func (sel Selection) filter() filter {
	keys := slices.Concat(
		engine.Keys(engine.ByTrace, sel.TraceID), engine.Keys(engine.ByMessageID, sel.MessageID),
		engine.Keys(engine.ByRecipient, sel.Recipient), addressKeys(sel.Address),
	)
	// A tag of nothing but spaces must match nothing.
	return filter{kinds: only(kindMessage), keys: keys, after: sel.After, state: sel.State, tag: cmp.Or(foldTag(sel.Tag), sel.Tag)}
}

func (f found) items() []Item {
	items := make([]Item, len(f.rows))
	for i, r := range f.rows {
		items[i] = r.Item
	}
	return items
}

// Items implements [Lister].
func (s *Store) Items(ctx context.Context, sel Selection) ([]Item, error) {
	return s.Oldest(ctx, sel, 0)
}

// Oldest implements [Lister].
func (s *Store) Oldest(ctx context.Context, sel Selection, limit int) ([]Item, error) {
	f := sel.filter()
	f.limit = limit
	picked, err := s.backend.find(ctx, f)
	return picked.items(), err
}

// ItemsAt implements [Lister].
func (s *Store) ItemsAt(ctx context.Context, cursors ...inbox.Cursor) ([]Item, error) {
	if len(cursors) == 0 {
		return nil, nil
	}
	picked, err := s.backend.find(ctx, filter{kinds: only(kindMessage), at: cursors})
	return picked.items(), err
}

// Page is a part of a list of messages, newest first.
type Page struct {
	Items []Item
	// Total and Unread count the whole list.
	Total, Unread int
}

// List implements [Lister].
func (s *Store) List(ctx context.Context, sel Selection, offset, limit int) (Page, error) {
	f := sel.filter()
	f.newestFirst, f.count, f.offset, f.limit = true, true, offset, max(limit, 1)
	picked, err := s.backend.find(ctx, f)
	return Page{picked.items()[:min(len(picked.rows), limit)], picked.total, picked.unread}, err
}

// Load implements [Loader].
func (s *Store) Load(ctx context.Context, item Item) (Mail, error) {
	for mail, err := range s.Each(ctx, []Item{item}) {
		return mail, err
	}
	return Mail{}, ErrNotFound
}

// Message implements [Loader].
func (s *Store) Message(ctx context.Context, id string) (Mail, error) {
	picked, err := s.backend.find(ctx, newest(kindMessage, key{Field: engine.ByInboxID, Value: id}))
	if err != nil || len(picked.rows) == 0 {
		return Mail{}, cmp.Or(err, ErrNotFound)
	}
	return s.Load(ctx, picked.rows[0].Item)
}

func newest(k kind, with key) filter {
	return filter{kinds: only(k), keys: []key{with}, newestFirst: true, limit: 1}
}

// One load takes so many records, or as many as pass so many bytes.
const (
	loadRecords = 64
	loadBytes   = 4 << 20
)

// loadable returns how many of n records go in one load.
func loadable(n int, size func(i int) int) (count int) {
	for bytes := 0; count < min(n, loadRecords) && bytes < loadBytes; count++ {
		bytes += size(count)
	}
	return count
}

// Each implements [Loader].
func (s *Store) Each(ctx context.Context, items []Item) iter.Seq2[Mail, error] {
	return func(yield func(Mail, error) bool) {
		for left := items; len(left) > 0; {
			rows := make([]row, loadable(len(left), func(i int) int { return left[i].Size }))
			for i := range rows {
				rows[i] = row{left[i], kindMessage}
			}
			left = left[len(rows):]
			records, err := s.backend.load(ctx, rows)
			if err != nil {
				yield(Mail{}, err)
				return
			}
			for _, r := range records {
				for rows[0].Cursor != r.Cursor {
					rows = rows[1:]
				}
				if err := ctx.Err(); !yield(Mail{*r.message, rows[0].Flags, rows[0].Tags}, err) || err != nil {
					return
				}
			}
		}
	}
}
