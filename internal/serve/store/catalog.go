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

// postings is a list in blocks. One slice would leave a large copy behind whenever it grew.
type postings [][]posting

const postingsBlock = 1 << 14

func (p postings) at(i uint32) posting { return p[i/postingsBlock][i%postingsBlock] }

func (p *postings) add(next posting) (i uint32) {
	if len((*p)[len(*p)-1]) == postingsBlock {
		*p = append(*p, make([]posting, 0, postingsBlock))
	}
	last := len(*p) - 1
	(*p)[last] = append((*p)[last], next)
	return uint32(last*postingsBlock + len((*p)[last]) - 1)
}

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
	newest   map[keyHash]uint32
	postings postings

	// marks holds the flags and tags of the messages that have any, and tagged the messages of each folded tag.
	marks  map[inbox.Cursor]marks
	tagged map[string]*tagged

	// states has a bit for each slot with a read message, and one for each with an unread one.
	states [2][]uint64

	head
	// edited holds the message that each of the latest revisions touched.
	edited [keptEdits]inbox.Cursor
	filter bloom
}

type marks struct {
	flags Flags
	tags  Tags
}

type tagged struct {
	name     string
	messages map[inbox.Cursor]struct{}
}

func newCatalog() *catalog {
	return &catalog{
		seed: maphash.MakeSeed(), newest: map[keyHash]uint32{}, postings: postings{{{}}},
		marks: map[inbox.Cursor]marks{}, tagged: map[string]*tagged{},
	}
}

func (c *catalog) apply(ch *change) {
	for _, r := range ch.put {
		c.add(r)
	}
	for _, item := range ch.marked {
		c.setMarks(c.at(item.Cursor), marks{item.Flags, item.Tags})
	}
	for cursor := range ch.remove {
		e := c.at(cursor)
		e.dead = true
		c.setMarks(e, marks{})
		c.dead++
	}
	for i, cursor := range ch.edited {
		c.edited[(c.revision+Revision(i))%keptEdits] = cursor
	}
	c.head = ch.head
	if ch.filter != nil {
		c.filter = ch.filter
	}
	if c.dead > 1024 && c.dead > len(c.entries)/2 {
		c.compact()
	}
	c.advanceFirst()
}

func (c *catalog) advanceFirst() {
	for k := range kinds {
		for c.first[k] < len(c.entries) && !c.entries[c.first[k]].is(k) {
			c.first[k]++
		}
	}
}

func (e *entry) is(k kind) bool { return e.kind == k && !e.dead }

func (c *catalog) add(r *record) {
	slot := uint32(len(c.entries))
	c.entries = append(c.entries, entry{cursor: r.Cursor, time: r.Received.UnixNano(), size: uint32(r.Size), kind: r.kind})
	for _, k := range r.keys {
		c.link(c.hash(k), slot)
	}
	c.setMarks(&c.entries[slot], marks{r.Flags, r.Tags})
}

// keyHash is 64 bits in two halves, so that a map packs it with a uint32 and no padding.
type keyHash [2]uint32

func (c *catalog) hash(k key) keyHash {
	h := maphash.Comparable(c.seed, k)
	return keyHash{uint32(h), uint32(h >> 32)}
}

func (c *catalog) link(hash keyHash, slot uint32) {
	older := c.newest[hash]
	if older != 0 && c.postings.at(older).slot == slot {
		return
	}
	c.newest[hash] = c.postings.add(posting{slot, older})
}

func (c *catalog) setMarks(e *entry, m marks) {
	for _, tag := range c.marks[e.cursor].tags {
		t := c.tagged[foldTag(tag)]
		if delete(t.messages, e.cursor); len(t.messages) == 0 {
			delete(c.tagged, foldTag(tag))
		}
	}
	for _, tag := range m.tags {
		t := cmp.Or(c.tagged[foldTag(tag)], &tagged{messages: map[inbox.Cursor]struct{}{}})
		t.name, t.messages[e.cursor] = tag, struct{}{}
		c.tagged[foldTag(tag)] = t
	}
	e.seen = m.flags.Has(Seen)
	if e.kind == kindMessage {
		slot, _ := c.slotOf(e.cursor)
		c.setState(slot)
	}
	if len(m.flags)+len(m.tags) == 0 {
		delete(c.marks, e.cursor)
	} else {
		c.marks[e.cursor] = m
	}
}

func (c *catalog) setState(slot int) {
	e := &c.entries[slot]
	for _, state := range []ReadState{Read, Unread} {
		words := &c.states[state-1]
		for len(*words) <= slot/64 {
			*words = append(*words, 0)
		}
		if (*words)[slot/64] &^= 1 << (slot % 64); e.is(kindMessage) && state.admits(e.seen) {
			(*words)[slot/64] |= 1 << (slot % 64)
		}
	}
}

// compact rebuilds the catalog without its dead entries.
func (c *catalog) compact() {
	entries, newest, old := c.entries, c.newest, c.postings
	c.entries = make([]entry, 0, len(entries)-c.dead)
	c.newest, c.postings, c.dead, c.first = make(map[keyHash]uint32, len(newest)/2), postings{{{}}}, 0, [kinds]int{}
	c.states = [2][]uint64{}
	moved := make([]uint32, len(entries))
	for slot, e := range entries {
		if !e.dead {
			moved[slot] = uint32(len(c.entries))
			c.entries = append(c.entries, e)
			c.setState(len(c.entries) - 1)
		}
	}
	var chain []uint32
	for hash, at := range newest {
		for chain = chain[:0]; at != 0; at = old.at(at).older {
			if slot := old.at(at).slot; !entries[slot].dead {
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

// at returns the live entry at a cursor, or nil.
func (c *catalog) at(cursor inbox.Cursor) *entry {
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
			chains[i] = c.newest[c.hash(k)]
		}
		for at := chains[0]; at != 0; at = c.postings.at(at).older {
			slot := c.postings.at(at).slot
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
		for chains[i] != 0 && c.postings.at(chains[i]).slot > slot {
			chains[i] = c.postings.at(chains[i]).older
		}
		if chains[i] == 0 || c.postings.at(chains[i]).slot != slot {
			return false
		}
	}
	return true
}
