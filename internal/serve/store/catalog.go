package store

import (
	"cmp"
	"hash/maphash"
	"iter"
	"slices"

	"github.com/sentproof/sentproof/inbox"
)

// entry is what the catalog knows of a record. Like the index it holds no
// pointers, so the garbage collector never walks it.
type entry struct {
	cursor inbox.Cursor
	time   int64 // Unix nanoseconds
	size   uint32
	kind   kind
	seen   bool
	dead   bool
}

// posting links the entries that share a key, newest first. Posting 0 ends every chain.
type posting struct{ slot, older uint32 }

// catalog lists the records in the order of their cursors, and indexes them by key.
//
// Keys are known by a 64-bit hash with a random seed: among ten million keys,
// one look-up in 10^12 meets another key's records.
type catalog struct {
	entries []entry
	dead    int
	// first is, for each kind, the slot of its oldest live entry, or the end.
	first [kinds]int

	seed     maphash.Seed
	newest   map[uint64]uint32
	postings []posting

	flags     map[inbox.Cursor][]string
	edits     editLog
	forgotten forgotten

	end    inbox.Cursor
	count  [kinds]int
	unread int
	bytes  int64
}

func newCatalog() *catalog {
	return &catalog{
		seed: maphash.MakeSeed(), newest: map[uint64]uint32{}, postings: make([]posting, 1), flags: map[inbox.Cursor][]string{},
	}
}

func (c *catalog) apply(ch *change) {
	for _, r := range ch.put {
		c.add(r)
	}
	for cursor, flags := range ch.flags {
		c.setFlags(c.find(cursor), flags)
		c.edits.add(cursor)
	}
	for cursor := range ch.remove {
		c.remove(c.find(cursor))
	}
	if ch.forgotten != nil {
		c.forgotten = *ch.forgotten
	}
	if c.dead > 1024 && c.dead > len(c.entries)/2 {
		c.compact()
	}
	for k := range kinds {
		for c.first[k] < len(c.entries) && !c.entries[c.first[k]].is(k) {
			c.first[k]++
		}
	}
}

func (e *entry) is(k kind) bool { return e.kind == k && !e.dead }

func (c *catalog) add(r *record) {
	slot := uint32(len(c.entries))
	c.entries = append(c.entries, entry{cursor: r.cursor, time: r.time.UnixNano(), size: uint32(r.size), kind: r.kind})
	for _, k := range r.keys {
		c.link(maphash.Comparable(c.seed, k), slot)
	}
	c.end = max(c.end, r.cursor)
	c.count[r.kind]++
	c.bytes += weight(r.kind, r.size)
	if r.kind == kindMessage {
		c.unread++
	}
}

func (c *catalog) link(hash uint64, slot uint32) {
	older := c.newest[hash]
	if older != 0 && c.postings[older].slot == slot {
		return
	}
	c.newest[hash] = uint32(len(c.postings))
	c.postings = append(c.postings, posting{slot, older})
}

func (c *catalog) setFlags(e *entry, flags []string) {
	if e.seen {
		c.unread++
	}
	if e.seen = slices.Contains(flags, Seen); e.seen {
		c.unread--
	}
	if c.flags[e.cursor] = flags; len(flags) == 0 {
		delete(c.flags, e.cursor)
	}
}

func (c *catalog) remove(e *entry) {
	if e.kind == kindMessage {
		c.setFlags(e, nil)
		c.unread--
		c.edits.add(e.cursor)
	}
	e.dead = true
	c.dead++
	c.count[e.kind]--
	c.bytes -= weight(e.kind, int(e.size))
}

// compact rebuilds the catalog without its dead entries.
func (c *catalog) compact() {
	entries, newest, postings := c.entries, c.newest, c.postings
	c.entries = make([]entry, 0, len(entries)-c.dead)
	c.newest, c.postings, c.dead, c.first = make(map[uint64]uint32, len(newest)/2), make([]posting, 1), 0, [kinds]int{}
	moved := make([]uint32, len(entries))
	for slot, e := range entries {
		if !e.dead {
			moved[slot] = uint32(len(c.entries))
			c.entries = append(c.entries, e)
		}
	}
	var chain []uint32
	for hash, at := range newest {
		for chain = chain[:0]; at != 0; at = postings[at].older {
			if slot := postings[at].slot; !entries[slot].dead {
				chain = append(chain, moved[slot])
			}
		}
		for _, slot := range slices.Backward(chain) {
			c.link(hash, slot)
		}
	}
}

// slotOf returns the slot of the first entry at or after a cursor.
func (c *catalog) slotOf(cursor inbox.Cursor) (int, bool) {
	return slices.BinarySearchFunc(c.entries, cursor, func(e entry, at inbox.Cursor) int { return cmp.Compare(e.cursor, at) })
}

// find returns the live entry at a cursor, or nil.
func (c *catalog) find(cursor inbox.Cursor) *entry {
	if slot, ok := c.slotOf(cursor); ok && !c.entries[slot].dead {
		return &c.entries[slot]
	}
	return nil
}

// newestFirst yields the live entries after a cursor that have all the keys.
func (c *catalog) newestFirst(keys []key, after inbox.Cursor) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		if len(keys) == 0 {
			for slot := len(c.entries) - 1; slot >= 0 && c.entries[slot].cursor > after; slot-- {
				if e := &c.entries[slot]; !e.dead && !yield(e) {
					return
				}
			}
			return
		}
		chains := make([]uint32, len(keys))
		for i, k := range keys {
			chains[i] = c.newest[maphash.Comparable(c.seed, k)]
		}
		for at := chains[0]; at != 0; at = c.postings[at].older {
			slot := c.postings[at].slot
			e := &c.entries[slot]
			if e.cursor <= after || !e.dead && c.allReach(chains[1:], slot) && !yield(e) {
				return
			}
		}
	}
}

// allReach moves each chain back to a slot, and says whether all of them have it.
func (c *catalog) allReach(chains []uint32, slot uint32) bool {
	for i := range chains {
		for chains[i] != 0 && c.postings[chains[i]].slot > slot {
			chains[i] = c.postings[chains[i]].older
		}
		if chains[i] == 0 || c.postings[chains[i]].slot != slot {
			return false
		}
	}
	return true
}

// oldestFirst yields what newestFirst does, in the other order.
func (c *catalog) oldestFirst(keys []key, after inbox.Cursor) iter.Seq[*entry] {
	if len(keys) > 0 {
		found := slices.Collect(c.newestFirst(keys, after))
		slices.Reverse(found)
		return slices.Values(found)
	}
	slot, exact := c.slotOf(after)
	if exact {
		slot++
	}
	return c.from(slot)
}

// from yields the live entries from a slot on.
func (c *catalog) from(slot int) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for i := slot; i < len(c.entries); i++ {
			if e := &c.entries[i]; !e.dead && !yield(e) {
				return
			}
		}
	}
}

// lookUp returns the newest live entry of a kind with a key, or nil.
func (c *catalog) lookUp(k kind, f field, value string) *entry {
	for e := range c.newestFirst([]key{{f, value}}, 0) {
		if e.kind == k {
			return e
		}
	}
	return nil
}
