package store

import (
	"cmp"
	"iter"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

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
