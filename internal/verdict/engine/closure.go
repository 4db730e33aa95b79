package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
)

// Index finds items by their keys.
type Index interface {
	// Find returns the items that have the key, oldest first: all of them, or
	// the first limit if that is not zero. Of an attempt it returns the newest
	// version. An index that cannot be read returns an error, never nothing.
	Find(ctx context.Context, key Key, limit int) ([]*Item, error)
}

// Limit bounds a closure. The zero value is no bound.
type Limit struct{ Items, Bytes int }

// Closure gathers all that some keys lead to. What it gathers does not depend on the order of arrival.
type Closure struct {
	Index Index
	// Admit says whether an item that was found is the run's. Without it, all are.
	Admit func(*Item) bool
	Limit Limit

	followed map[Key]bool
	admitted map[uint64]*Item
	bytes    int
	cut      bool
	// added holds what was admitted since seen was last brought up to date.
	added []*Item
	seen  Seen
	// newest holds the place of the last item in each of seen's lists.
	newest [6]uint64
	stale  bool
}

// Follow adds what the keys find, and all that this leads to.
func (c *Closure) Follow(ctx context.Context, keys ...Key) error {
	if c.followed == nil {
		c.followed = map[Key]bool{}
		keys = append(slices.Clip(keys), anyone)
	}
	for keys = slices.Clip(keys); len(keys) > 0 && !c.cut; keys = keys[1:] {
		if c.followed[keys[0]] {
			continue
		}
		c.followed[keys[0]] = true
		most := 0
		if c.Limit.Items > 0 {
			most = c.Limit.Items + 1
		}
		found, err := c.Index.Find(ctx, keys[0], most)
		if err != nil {
			return err
		}
		for _, it := range found {
			if !c.cut && c.admit(it) {
				keys = append(keys, it.gives...)
			}
		}
		c.cut = c.cut || most > 0 && len(found) == most
	}
	return nil
}

// Add adds an item as if a key had found it, and all that it leads to.
func (c *Closure) Add(ctx context.Context, it *Item) error {
	if !c.admit(it) {
		return nil
	}
	return c.Follow(ctx, it.gives...)
}

// admit says whether the item is new and the run's.
func (c *Closure) admit(it *Item) bool {
	if c.Has(it) || c.Admit != nil && !c.Admit(it) {
		return false
	}
	c.keep(it)
	c.cut = c.Limit.Items > 0 && (len(c.admitted) > c.Limit.Items || c.bytes > c.Limit.Bytes)
	return true
}

func (c *Closure) keep(it *Item) {
	if c.admitted == nil {
		c.admitted = map[uint64]*Item{}
	}
	c.admitted[it.Place] = it
	c.added = append(c.added, it)
	c.bytes += it.size
}

// drop takes out an item that has a newer version. What it led to stays.
func (c *Closure) drop(it *Item) {
	if c.Has(it) {
		delete(c.admitted, it.Place)
		c.bytes -= it.size
		c.stale = true
	}
}

// Has says whether the item has been gathered.
func (c *Closure) Has(it *Item) bool { return c.admitted[it.Place] != nil }

// Items returns all that has been gathered, oldest first.
func (c *Closure) Items() []*Item { return slices.SortedFunc(maps.Values(c.admitted), byPlace) }

// Traces returns the traces that were followed, in order of their IDs.
func (c *Closure) Traces() []string {
	var traces []string
	for k := range c.followed {
		if k.Field == ByTrace {
			traces = append(traces, k.Value)
		}
	}
	slices.Sort(traces)
	return traces
}

func byPlace(a, b *Item) int { return cmp.Compare(a.Place, b.Place) }

// Seen is what has arrived so far, oldest first. Its lists are shared, and must not be changed.
type Seen struct {
	Messages  []inbox.Message
	Attempts  []inbox.Attempt
	Evidence  []record.Evidence
	Gaps      []record.Gap
	Spans     []record.Span
	Documents []Document
	// First and Last are when the oldest and the newest of all this arrived. Spans do not count, since an SDK may never go quiet.
	First, Last time.Time
	// Edition changes whenever the lists have done more than grow at their ends.
	Edition int
}

// IsEmpty says whether nothing at all has arrived.
func (s Seen) IsEmpty() bool {
	return len(s.Messages)+len(s.Attempts)+len(s.Evidence)+len(s.Gaps)+len(s.Spans)+len(s.Documents) == 0
}

// Seen returns what has been gathered. It costs only as much as is new, unless that is out of order.
func (c *Closure) Seen() Seen {
	slices.SortFunc(c.added, byPlace)
	if c.stale || slices.ContainsFunc(c.added, func(it *Item) bool { return it.Place < c.newest[it.list()] }) {
		c.seen = Seen{Edition: c.seen.Edition + 1}
		c.added, c.stale, c.newest = c.Items(), false, [6]uint64{}
	}
	for _, it := range c.added {
		c.seen.add(it)
		c.newest[it.list()] = it.Place
	}
	c.added = nil

	s := c.seen
	s.Messages, s.Attempts, s.Evidence = slices.Clip(s.Messages), slices.Clip(s.Attempts), slices.Clip(s.Evidence)
	s.Gaps, s.Spans, s.Documents = slices.Clip(s.Gaps), slices.Clip(s.Spans), slices.Clip(s.Documents)
	if c.cut {
		s.Gaps = append(s.Gaps, tooLargeGap(c.Limit, s.Last))
	}
	return s
}

// list numbers the list of [Seen] that an item goes in.
func (it *Item) list() int {
	return slices.Index([]bool{it.Message != nil, it.Attempt != nil, it.Line != nil, it.Gap != nil, it.Span != nil, true}, true)
}

func (s *Seen) add(it *Item) {
	if s.First.IsZero() || it.Arrived.Before(s.First) {
		s.First = it.Arrived
	}
	if it.Span == nil && it.Arrived.After(s.Last) {
		s.Last = it.Arrived
	}
	switch {
	case it.Message != nil:
		s.Messages = append(s.Messages, *it.Message)
	case it.Attempt != nil:
		s.Attempts = append(s.Attempts, *it.Attempt)
	case it.Line != nil:
		s.Evidence = append(s.Evidence, *it.Line)
	case it.Gap != nil:
		gap := *it.Gap
		gap.Time = cmp.Or(gap.Time, it.Arrived)
		s.Gaps = append(s.Gaps, gap)
	case it.Span != nil:
		s.Spans = append(s.Spans, *it.Span)
	case it.Document != nil:
		s.Documents = append(s.Documents, *it.Document)
	}
}

func seenOf(items []*Item) Seen {
	var seen Seen
	for _, it := range items {
		seen.add(it)
	}
	return seen
}
