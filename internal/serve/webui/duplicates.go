package webui

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
	"github.com/sentproof/sentproof/internal/verdict/evidence"
)

// A page must cost the same however much mail there is. So the copies of a
// message are looked for only among its neighbours: the mail to the same
// recipient just before and after it, and that with its Message-ID.
const (
	maxNeighbours = 100
	maxCompared   = 1000
	maxBytes      = 64 << 20
	maxTraceLines = 1000
	maxDigests    = 10 * maxCompared
)

// digested is what is kept of a message, so that it is decoded only once.
type digested struct {
	digest  *diagnose.Digest
	attempt string
	traces  []string
}

type digestCache struct {
	mu       sync.Mutex
	byCursor map[inbox.Cursor]digested
}

func (p *inboxPage) digest(ctx context.Context, item store.Item) (digested, error) {
	p.digests.mu.Lock()
	defer p.digests.mu.Unlock()
	if d, ok := p.digests.byCursor[item.Cursor]; ok {
		return d, nil
	}
	m, err := p.Store.Load(ctx, item)
	if err != nil {
		return digested{}, err
	}
	if p.digests.byCursor == nil || len(p.digests.byCursor) >= maxDigests {
		p.digests.byCursor = map[inbox.Cursor]digested{}
	}
	d := digested{diagnose.NewDigest(m.Message, p.TraceHeaders...), m.Attempt, m.TraceIDs(p.TraceHeaders...)}
	p.digests.byCursor[item.Cursor] = d
	return d, nil
}

// copies returns, by message ID, the size of the group of duplicates that a message is in.
func (p *inboxPage) copies(ctx context.Context, items []store.Item) (map[string]int, error) {
	collector, err := p.collect(ctx, items)
	if err != nil {
		return nil, err
	}
	copies := map[string]int{}
	for delivery, n := range collector.Copies() {
		copies[delivery.Message] = max(copies[delivery.Message], n)
	}
	return copies, nil
}

// collect gathers some messages and their neighbours, with their attempts and evidence.
func (p *inboxPage) collect(ctx context.Context, items []store.Item) (*diagnose.Collector, error) {
	near, err := p.neighbours(ctx, items)
	if err != nil {
		return nil, err
	}
	collector := &diagnose.Collector{Window: diagnose.DefaultWindow}
	stats, err := p.Store.Stats(ctx)
	if err != nil {
		return nil, err
	}
	logged, traceIDs := stats.Evidence > 0, map[string]bool{}
	for _, item := range near {
		d, err := p.digest(ctx, item)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		collector.AddMessage(d.digest)
		if attempt, err := p.Store.Attempt(ctx, d.attempt); err == nil {
			collector.AddAttempt(attempt)
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		if logged {
			for _, id := range d.traces {
				traceIDs[id] = true
			}
		}
	}
	for id := range traceIDs {
		batch, err := p.Store.Read(ctx, inbox.Query{TraceID: id, Limit: maxTraceLines})
		if err != nil {
			return nil, err
		}
		for _, text := range batch.Evidence {
			if line, ok, err := evidence.Parse(text); ok && err == nil {
				collector.AddEvidence(line)
			}
		}
	}
	return collector, nil
}

// neighbours returns the items and those that may be their copies, oldest first.
func (p *inboxPage) neighbours(ctx context.Context, items []store.Item) ([]store.Item, error) {
	picked, bytes := map[inbox.Cursor]store.Item{}, 0
	pick := func(item store.Item) {
		if _, ok := picked[item.Cursor]; !ok && len(picked) < maxCompared && bytes+item.Size <= maxBytes {
			picked[item.Cursor], bytes = item, bytes+item.Size
		}
	}
	for _, item := range items {
		pick(item)
	}
	type position struct {
		among []store.Item
		index int
	}
	var positions []position
	selected := map[store.Selection][]store.Item{}
	for m, err := range p.Store.Each(ctx, items) {
		if err != nil {
			return nil, err
		}
		selections := []store.Selection{{MessageID: m.MessageID()}}
		for _, to := range m.Recipients() {
			selections = append(selections, store.Selection{Recipient: to})
		}
		for _, selection := range selections[:min(len(selections), maxNeighbours)] {
			if selection == (store.Selection{}) {
				continue
			}
			if selected[selection] == nil {
				if selected[selection], err = p.Store.Items(ctx, selection); err != nil {
					return nil, err
				}
			}
			index, _ := slices.BinarySearchFunc(selected[selection], m.Cursor, func(item store.Item, c inbox.Cursor) int {
				return cmp.Compare(item.Cursor, c)
			})
			positions = append(positions, position{selected[selection], index})
		}
	}
	// The nearest go first, so that every message has some if the room runs out.
	for distance := 1; distance <= maxNeighbours; distance++ {
		for _, at := range positions {
			for _, i := range []int{at.index - distance, at.index + distance} {
				if 0 <= i && i < len(at.among) {
					pick(at.among[i])
				}
			}
		}
	}
	var near []store.Item
	for _, cursor := range slices.Sorted(maps.Keys(picked)) {
		near = append(near, picked[cursor])
	}
	return near, nil
}
