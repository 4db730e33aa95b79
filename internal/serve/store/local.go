package store

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// shelf holds the contents of records. One goroutine at a time commits, while any number load.
type shelf interface {
	// commit makes all of a change last, or none of it.
	commit(*change) error
	// load and keys return ErrNotFound for a record that was removed.
	load(row) (*record, error)
	keys(inbox.Cursor) ([]key, error)
	value(key string) ([]byte, error)
	// ready is called between commits.
	ready() error
	close() error
}

// local is the backend of one process. The catalog that finds its records is
// always in memory, and the shelf that holds them is in memory or in a data folder.
type local struct {
	id    Identity
	shelf shelf
	texts *fts

	// writeMu is held from planning a change until the catalog shows it.
	writeMu sync.Mutex

	mu      sync.RWMutex
	catalog *catalog
	closed  bool
}

func (l *local) identity() Identity { return l.id }

func (l *local) textIndex() TextIndex { return l.texts }

// look reads the catalog.
func (l *local) look(ctx context.Context, read func(*catalog)) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.closed {
		return ErrClosed
	}
	read(l.catalog)
	return ctx.Err()
}

func (l *local) head(ctx context.Context) (h head, err error) {
	err = l.look(ctx, func(c *catalog) { h = c.head })
	return h, err
}

func (l *local) find(ctx context.Context, f filter) (result found, err error) {
	err = l.look(ctx, func(c *catalog) { result = c.find(f) })
	return result, err
}

func (l *local) forgottenFilter(ctx context.Context, _ head) (b bloom, err error) {
	err = l.look(ctx, func(c *catalog) { b = c.filter })
	return b, err
}

func (l *local) value(_ context.Context, key string) ([]byte, error) { return l.shelf.value(key) }

func (l *local) tags(ctx context.Context) (map[string]int, error) {
	counts := map[string]int{}
	return counts, l.look(ctx, func(c *catalog) {
		for _, t := range c.tagged {
			counts[t.name] = len(t.messages)
		}
	})
}

func (l *local) edits(ctx context.Context, since Revision) (e Edits, err error) {
	err = l.look(ctx, func(c *catalog) {
		e = Edits{Revision: c.revision, TooMany: c.revision-since > keptEdits}
		for ; since < c.revision && !e.TooMany; since++ {
			e.Messages = append(e.Messages, c.edited[since%keptEdits])
		}
	})
	return e, err
}

func (l *local) load(ctx context.Context, rows []row) ([]*record, error) {
	records := make([]*record, 0, len(rows))
	for _, at := range rows {
		switch r, err := l.shelf.load(at); {
		case errors.Is(err, ErrNotFound):
		case err != nil || ctx.Err() != nil:
			return nil, cmp.Or(err, ctx.Err())
		default:
			records = append(records, r)
		}
	}
	return records, nil
}

func (l *local) keys(_ context.Context, rows []row) (keys [][]key, err error) {
	keys = make([][]key, len(rows))
	for i, r := range rows {
		if keys[i], err = l.shelf.keys(r.Cursor); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

func (l *local) write(ctx context.Context, plan func(reader, *change) error) error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	h, err := l.head(ctx)
	if err != nil {
		return err
	}
	ch := &change{head: h}
	if err := plan(l, ch); err != nil || ch.isEmpty() {
		return err
	}
	if err := l.shelf.commit(ch); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catalog.apply(ch)
	return nil
}

func (l *local) ready(ctx context.Context) error {
	return l.write(ctx, func(reader, *change) error { return l.shelf.ready() })
}

func (l *local) close() error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.texts.close()
	return l.shelf.close()
}

func (c *catalog) find(f filter) found {
	result := found{head: c.head}
	if f.isCountedByHead() {
		total, unread := c.totals(f.state)
		f.count, f.limit = false, min(cmp.Or(f.limit, total), total-f.offset)
		if result.total, result.unread = total, unread; f.limit <= 0 {
			return result
		}
	}
	matched := 0
	for e := range c.candidates(f) {
		if !f.kinds.has(e.kind) || e.cursor <= f.after || !f.state.admits(e.seen) || f.tag != "" && !c.hasTag(e, f.tag) {
			continue
		}
		if matched >= f.offset && (f.limit == 0 || len(result.rows) < f.limit) {
			m := c.marks[e.cursor]
			result.rows = append(result.rows, row{Item{e.cursor, time.Unix(0, e.time), int(e.size), m.flags, m.tags}, e.kind})
		}
		matched++
		if !f.count && len(result.rows) == f.limit && f.limit > 0 {
			break
		}
		if f.count {
			result.total++
			if !e.seen {
				result.unread++
			}
		}
	}
	return result
}

// totals counts the messages in a state, and the unread among them.
func (h head) totals(state ReadState) (total, unread int) {
	switch state {
	case Read:
		return h.count[kindMessage] - h.unread, 0
	case Unread:
		return h.unread, h.unread
	default:
		return h.count[kindMessage], h.unread
	}
}

func (c *catalog) hasTag(e *entry, folded string) bool {
	t := c.tagged[folded]
	if t == nil {
		return false
	}
	_, has := t.messages[e.cursor]
	return has
}

// candidates yields, in the filter's order, live entries that include all that it picks.
func (c *catalog) candidates(f filter) iter.Seq[*entry] {
	var entries []*entry
	cursors := f.at
	switch {
	case len(f.keys) > 0 && f.newestFirst:
		return c.newestFirst(f.keys, f.after)
	case len(f.keys) > 0:
		entries = slices.Collect(c.newestFirst(f.keys, f.after))
		slices.Reverse(entries)
		return slices.Values(entries)
	case len(f.anyKey) > 0:
		for _, k := range f.anyKey {
			entries = slices.AppendSeq(entries, c.newestFirst([]key{k}, f.after))
		}
	case len(f.at) > 0:
	case f.tag != "":
		if t := c.tagged[f.tag]; t != nil {
			cursors = slices.Collect(maps.Keys(t.messages))
		}
	case f.state != 0:
		return c.inState(f)
	case f.newestFirst:
		return c.newestFirst(nil, f.after)
	default:
		return c.oldestFirst(f.kinds, f.after)
	}
	for _, cursor := range cursors {
		if e := c.at(cursor); e != nil {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b *entry) int { return cmp.Compare(a.cursor, b.cursor) })
	if entries = slices.Compact(entries); f.newestFirst {
		slices.Reverse(entries)
	}
	return slices.Values(entries)
}

// inState yields the read or the unread messages after a cursor.
func (c *catalog) inState(f filter) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		from, _ := c.slotOf(f.after)
		words, order := c.states[f.state-1], slices.All[[]uint64]
		if f.newestFirst {
			order = slices.Backward
		}
		skipped := min(from/64, len(words))
		for i, word := range order(words[skipped:]) {
			for word != 0 {
				bit := bits.TrailingZeros64(word)
				if f.newestFirst {
					bit = bits.Len64(word) - 1
				}
				if word &^= 1 << bit; !yield(&c.entries[64*(skipped+i)+bit]) {
					return
				}
			}
		}
	}
}

// oldestFirst yields the live entries from a cursor on, beginning no earlier than the first of these kinds.
func (c *catalog) oldestFirst(among kindSet, from inbox.Cursor) iter.Seq[*entry] {
	first := len(c.entries)
	for k := range kinds {
		if among.has(k) {
			first = min(first, c.first[k])
		}
	}
	slot, _ := c.slotOf(from)
	return func(yield func(*entry) bool) {
		for i := max(first, slot); i < len(c.entries); i++ {
			if e := &c.entries[i]; !e.dead && !yield(e) {
				return
			}
		}
	}
}
