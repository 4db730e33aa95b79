package imapserve

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
)

// view is a mailbox as one client has been told of it. A message's sequence number is its place plus one.
type view struct {
	mailbox  *mailbox
	readOnly bool

	// uids is as a rule the mailbox's own list, and must not be changed.
	uids      []inbox.Cursor
	flagCount int
	// told holds the flags that the client has set or fetched since the last update.
	told map[inbox.Cursor]store.Flags
}

// refresh reads what is new in the store.
func (v *view) refresh(ctx context.Context) error {
	stats, err := v.mailbox.store.Stats(ctx)
	if err == nil {
		_, err = v.mailbox.refresh(ctx, stats)
	}
	return explain(err)
}

// items returns the messages at these places that are still there, by cursor.
func (v *view) items(ctx context.Context, places []int) ([]store.Item, error) {
	items, err := v.mailbox.store.ItemsAt(ctx, v.cursors(places)...)
	return items, explain(err)
}

// update tells the client how a state differs from what it knows. It costs as much as the change, not as the mailbox.
func (v *view) update(ctx context.Context, w *imapserver.UpdateWriter, now state, allowExpunge bool) error {
	if err := v.updateFlags(ctx, w, now); err != nil {
		return err
	}
	known := 0
	if len(v.uids) > 0 {
		known, _ = slices.BinarySearch(now.uids, v.uids[len(v.uids)-1]+1)
	}
	arrived := now.uids[known:]
	if known < len(v.uids) && !allowExpunge {
		v.uids = append(slices.Clip(v.uids), arrived...)
	} else {
		if err := v.expunge(w, now.uids[:known]); err != nil {
			return err
		}
		v.uids = now.uids
	}
	if len(arrived) > 0 {
		return w.WriteNumMessages(uint32(len(v.uids)))
	}
	return nil
}

func (v *view) updateFlags(ctx context.Context, w *imapserver.UpdateWriter, now state) (err error) {
	var changed []store.Item
	if missed := now.flagCount - v.flagCount; missed <= len(now.flagged) {
		changed = now.flagged[len(now.flagged)-missed:]
	} else if changed, err = v.mailbox.store.ItemsAt(ctx, v.uids...); err != nil {
		return explain(err)
	}
	latest := map[inbox.Cursor]store.Flags{}
	for _, item := range changed {
		latest[item.Cursor] = item.Flags
	}
	for _, uid := range slices.Sorted(maps.Keys(latest)) {
		at, mine := slices.BinarySearch(v.uids, uid)
		if told, ok := v.told[uid]; mine && (!ok || !slices.Equal(told, latest[uid])) {
			err = cmp.Or(err, w.WriteMessageFlags(uint32(at+1), imap.UID(uid), wireFlags(latest[uid])))
		}
	}
	v.flagCount, v.told = now.flagCount, nil
	return err
}

func (v *view) noteTold(uid inbox.Cursor, flags store.Flags) {
	if v.told == nil {
		v.told = map[inbox.Cursor]store.Flags{}
	}
	v.told[uid] = flags
}

// expunge announces the messages that are not among those left.
func (v *view) expunge(w *imapserver.UpdateWriter, left []inbox.Cursor) (err error) {
	for at, kept := 0, 0; at-kept < len(v.uids)-len(left); at++ {
		if kept < len(left) && left[kept] == v.uids[at] {
			kept++
		} else {
			err = cmp.Or(err, w.WriteExpunge(uint32(kept+1)))
		}
	}
	return err
}

// placeOf returns the place of the first message at or after a cursor.
func (v *view) placeOf(cursor inbox.Cursor) int {
	at, _ := slices.BinarySearch(v.uids, cursor)
	return at
}

// span is the places from first up to but not including end.
type span struct{ first, end int }

// spans returns where a set's messages are. "*" is the last message, so "n:*" has it even when n is past it.
func (v *view) spans(set imap.NumSet) []span {
	if len(v.uids) == 0 {
		return nil
	}
	var spans []span
	switch set := set.(type) {
	case imap.SeqSet:
		last := uint32(len(v.uids))
		for _, r := range set {
			a, b := cmp.Or(r.Start, last), cmp.Or(r.Stop, last)
			spans = append(spans, span{int(min(a-1, b-1, last)), int(min(max(a, b), last))})
		}
	case imap.UIDSet:
		last := v.uids[len(v.uids)-1]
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
		cursors[i] = v.uids[at]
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
