package store

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// Mail is a stored message with its flags.
type Mail struct {
	inbox.Message
	Flags Flags
}

// Item is what is known of a message without loading it.
type Item struct {
	Cursor   inbox.Cursor
	Received time.Time
	Size     int
	Flags    Flags
}

// Cursors returns the cursor of each item.
func Cursors(items []Item) []inbox.Cursor {
	cursors := make([]inbox.Cursor, len(items))
	for i, item := range items {
		cursors[i] = item.Cursor
	}
	return cursors
}

// Selection picks messages by the indexes. All that is set must hold, and the zero value picks every message.
type Selection struct {
	After   inbox.Cursor
	TraceID string
	// Recipient is one whom the message was delivered to, whatever the case.
	Recipient string
	// Address is a whole address, whatever the case, anywhere in the envelope
	// or in From, To, Cc, Bcc or Reply-To. The caller checks where it stands.
	Address string
	// MessageID is the Message-ID header without its angle brackets.
	MessageID string
}

func (sel Selection) keys() []key {
	keys := appendKeys(nil, byTrace, sel.TraceID)
	keys = appendKeys(keys, byMessageID, sel.MessageID)
	keys = appendKeys(keys, byRecipient, sel.Recipient)
	return appendKeys(keys, byAddress, sel.Address)
}

func (c *catalog) item(e *entry) Item {
	return Item{Cursor: e.cursor, Received: time.Unix(0, e.time), Size: int(e.size), Flags: c.flags[e.cursor]}
}

// Items returns the selected messages, oldest first, without loading any.
func (s *Store) Items(sel Selection) []Item {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var items []Item
	for e := range s.catalog.oldestFirst(sel.keys(), sel.After) {
		if e.kind == kindMessage {
			items = append(items, s.catalog.item(e))
		}
	}
	return items
}

// Item returns the message at a cursor, if there is one, without loading it.
func (s *Store) Item(cursor inbox.Cursor) (Item, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if e := s.catalog.find(cursor); e != nil && e.kind == kindMessage {
		return s.catalog.item(e), true
	}
	return Item{}, false
}

// Load returns an item's message, or [ErrNotFound] if it has gone since.
func (s *Store) Load(item Item) (Mail, error) {
	r, err := s.shelf.load(item.Cursor, kindMessage)
	if err != nil {
		return Mail{}, err
	}
	return Mail{*r.message, item.Flags}, nil
}

// Message returns the message with an ID, or [ErrNotFound].
func (s *Store) Message(id string) (Mail, error) {
	s.mu.RLock()
	var item Item
	if e := s.catalog.lookUp(kindMessage, byID, id); e != nil {
		item = s.catalog.item(e)
	}
	s.mu.RUnlock()
	return s.Load(item)
}

// Page is a part of a list of messages, newest first.
type Page struct {
	Items []Item
	// Total and Unread count the whole list.
	Total, Unread int
}

// List returns up to limit of the selected messages, newest first, after
// skipping offset of them. [Store.Each] loads them.
func (s *Store) List(sel Selection, offset, limit int) Page {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var page Page
	everything := sel == Selection{}
	for e := range s.catalog.newestFirst(sel.keys(), sel.After) {
		if everything && (len(page.Items) >= limit || page.Total == s.catalog.count[kindMessage]) {
			break
		}
		if e.kind != kindMessage {
			continue
		}
		if page.Total >= offset && len(page.Items) < limit {
			page.Items = append(page.Items, s.catalog.item(e))
		}
		page.Total++
		if !e.seen {
			page.Unread++
		}
	}
	if everything {
		page.Total, page.Unread = s.catalog.count[kindMessage], s.catalog.unread
	}
	return page
}

// Each loads messages one at a time, leaving out those that have gone. It holds
// no lock, so the loop may be slow and may write. An error is the last thing yielded.
func (s *Store) Each(ctx context.Context, items []Item) iter.Seq2[Mail, error] {
	return func(yield func(Mail, error) bool) {
		for _, item := range items {
			mail, err := s.Load(item)
			if err = cmp.Or(ctx.Err(), err); errors.Is(err, ErrNotFound) {
				continue
			}
			if !yield(mail, err) || err != nil {
				return
			}
		}
	}
}

// Scan is [Store.Each] over all the selected messages, newest first, for searches that no index answers.
func (s *Store) Scan(ctx context.Context, sel Selection) iter.Seq2[Mail, error] {
	items := s.Items(sel)
	slices.Reverse(items)
	return s.Each(ctx, items)
}
