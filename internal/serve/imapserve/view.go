package imapserve

import (
	"cmp"
	"slices"
	"sort"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
)

// view is the folder as one client has been told of it. An item's sequence number is its place plus one.
type view struct {
	store    *store.Store
	visible  store.Selection
	readOnly bool

	items []store.Item
	// end and revision say how far the store has been looked at.
	end      inbox.Cursor
	revision store.Revision
	// gone holds the places of deleted messages until the client may be told.
	gone map[int]bool
}

func newView(s *store.Store, visible store.Selection, readOnly bool) *view {
	v := &view{store: s, visible: visible, readOnly: readOnly, revision: s.Stats().Revision}
	v.takeArrivals()
	return v
}

func (v *view) takeArrivals() (arrived bool) {
	v.visible.After = v.end
	v.end = v.store.Stats().End
	items := v.store.Items(v.visible)
	if len(items) > 0 {
		v.items, v.end = append(v.items, items...), max(v.end, items[len(items)-1].Cursor)
	}
	return len(items) > 0
}

// update tells the client what has changed. It costs as much as the change, not as the folder.
func (v *view) update(w *imapserver.UpdateWriter, allowExpunge bool) error {
	edited, revision, known := v.store.Edits(v.revision)
	if v.revision = revision; !known {
		edited = store.Cursors(v.items)
	}
	for _, cursor := range edited {
		at := v.placeOf(cursor)
		if at == len(v.items) || v.items[at].Cursor != cursor {
			continue
		}
		now, ok := v.store.Item(cursor)
		if !ok {
			if v.gone == nil {
				v.gone = map[int]bool{}
			}
			v.gone[at] = true
		} else if !slices.Equal(now.Flags, v.items[at].Flags) {
			v.items[at] = now
			if err := w.WriteMessageFlags(uint32(at+1), imap.UID(cursor), wireFlags(now.Flags)); err != nil {
				return err
			}
		}
	}
	if allowExpunge {
		if err := v.expunge(w); err != nil {
			return err
		}
	}
	if v.takeArrivals() {
		return w.WriteNumMessages(uint32(len(v.items)))
	}
	return nil
}

func (v *view) expunge(w *imapserver.UpdateWriter) (err error) {
	if len(v.gone) == 0 {
		return nil
	}
	// The oldest go most often, and need nothing moved.
	oldest := 0
	for ; v.gone[oldest]; oldest++ {
		err = cmp.Or(err, w.WriteExpunge(1))
	}
	kept := v.items[oldest:]
	if oldest < len(v.gone) {
		kept = kept[:0]
		for at := oldest; at < len(v.items); at++ {
			if v.gone[at] {
				err = cmp.Or(err, w.WriteExpunge(uint32(len(kept)+1)))
			} else {
				kept = append(kept, v.items[at])
			}
		}
	}
	v.items, v.gone = kept, nil
	return err
}

// placeOf returns the place of the first item at or after a cursor.
func (v *view) placeOf(cursor inbox.Cursor) int {
	return sort.Search(len(v.items), func(i int) bool { return v.items[i].Cursor >= cursor })
}

// span is the places from first up to but not including end.
type span struct{ first, end int }

// spans returns where a set's messages are. "*" is the last message, so "n:*" has it even when n is past it.
func (v *view) spans(set imap.NumSet) []span {
	if len(v.items) == 0 {
		return nil
	}
	var spans []span
	switch set := set.(type) {
	case imap.SeqSet:
		last := uint32(len(v.items))
		for _, r := range set {
			a, b := cmp.Or(r.Start, last), cmp.Or(r.Stop, last)
			spans = append(spans, span{int(min(a-1, b-1, last)), int(min(max(a, b), last))})
		}
	case imap.UIDSet:
		last := v.items[len(v.items)-1].Cursor
		for _, r := range set {
			a, b := cmp.Or(inbox.Cursor(r.Start), last), cmp.Or(inbox.Cursor(r.Stop), last)
			spans = append(spans, span{v.placeOf(min(a, b)), v.placeOf(max(a, b) + 1)})
		}
	}
	return spans
}

// resolve returns the places of a set's messages, in order and once each.
func (v *view) resolve(set imap.NumSet) []int {
	var places []int
	for _, s := range v.spans(set) {
		for at := s.first; at < s.end; at++ {
			places = append(places, at)
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

func (v *view) cursors(places []int) []inbox.Cursor {
	cursors := make([]inbox.Cursor, len(places))
	for i, at := range places {
		cursors[i] = v.items[at].Cursor
	}
	return cursors
}

func wireFlags(flags store.Flags) []imap.Flag {
	wire := make([]imap.Flag, len(flags))
	for i, flag := range flags {
		wire[i] = imap.Flag(flag)
	}
	return wire
}
