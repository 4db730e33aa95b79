package traces

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

// A page must cost the same however much mail there is. So the copies of a
// message are looked for only among its neighbours: the mail to the same
// recipient just before and after it, and that with its Message-ID.
const (
	maxNeighbours = 100
	maxCompared   = 1000
	maxBytes      = 64 << 20
	maxDigests    = 10 * maxCompared
)

// digested is what is kept of a message, so that it is decoded only once.
type digested struct {
	digest      *diagnose.Digest
	id, attempt string
	traces      []string
	// leads are the keys by which its evidence is found.
	leads []engine.Key
}

type digestCache struct {
	mu       sync.Mutex
	byCursor map[inbox.Cursor]digested
}

func (k *Keeper) digest(ctx context.Context, item store.Item) (digested, error) {
	k.digests.mu.Lock()
	defer k.digests.mu.Unlock()
	if d, ok := k.digests.byCursor[item.Cursor]; ok {
		return d, nil
	}
	m, err := k.Store.Load(ctx, item)
	if err != nil {
		return digested{}, err
	}
	if k.digests.byCursor == nil || len(k.digests.byCursor) >= maxDigests {
		k.digests.byCursor = map[inbox.Cursor]digested{}
	}
	d := digested{
		digest: diagnose.NewDigest(m.Message, k.TraceHeaders...), id: m.ID, attempt: m.Attempt, traces: m.TraceIDs(k.TraceHeaders...),
		leads: slices.DeleteFunc(engine.MessageItem(m.Message, k.TraceHeaders).Leads(), func(key engine.Key) bool { return key.Field == engine.ByAttempt }),
	}
	k.digests.byCursor[item.Cursor] = d
	return d, nil
}

// mailNear returns the digests of the items, and of those that may be their copies.
func (k *Keeper) mailNear(ctx context.Context, items []store.Item) ([]digested, error) {
	near, err := k.neighbours(ctx, items)
	if err != nil {
		return nil, err
	}
	var mail []digested
	for _, item := range near {
		d, err := k.digest(ctx, item)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		mail = append(mail, d)
	}
	return mail, nil
}

// Duplicates returns the groups of copies that a message is in, as its trace would show them.
func (k *Keeper) Duplicates(ctx context.Context, m inbox.Message) ([]record.Duplicate, error) {
	near, err := k.mailNear(ctx, []store.Item{{Cursor: m.Cursor, Size: len(m.Raw)}})
	if err != nil {
		return nil, err
	}
	own, err := k.runOf(ctx, m.ID, m.TraceIDs(k.TraceHeaders...))
	if err != nil {
		return nil, err
	}
	var mail []digested
	for _, d := range near {
		run := own
		if own != "" {
			if run, err = k.runOf(ctx, d.id, d.traces); err != nil {
				return nil, err
			}
		}
		if !areSeparateRuns(run, own) {
			mail = append(mail, d)
		}
	}
	collector, err := k.collect(ctx, mail)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(collector.Report("").Duplicates, func(g record.Duplicate) bool { return !slices.Contains(g.Messages, m.ID) }), nil
}

// Copies returns, by message ID, the size of the group of duplicates that each of the messages is in.
func (k *Keeper) Copies(ctx context.Context, items []store.Item) (map[string]int, error) {
	mail, err := k.mailNear(ctx, items)
	if err != nil {
		return nil, err
	}
	copies, err := k.copiesAmong(ctx, mail)
	if err != nil {
		return nil, err
	}

	// What separate tests asked for is no copy, so each test's mail is compared again without the others'.
	byRun := map[string][]digested{}
	for _, d := range mail {
		if copies[d.id] > 0 {
			run, err := k.runOf(ctx, d.id, d.traces)
			if err != nil {
				return nil, err
			}
			byRun[run] = append(byRun[run], d)
		}
	}
	ofNoRun := byRun[""]
	if delete(byRun, ""); len(byRun) < 2 {
		return copies, nil
	}
	for _, own := range byRun {
		again, err := k.copiesAmong(ctx, slices.Concat(own, ofNoRun))
		if err != nil {
			return nil, err
		}
		for _, d := range own {
			copies[d.id] = again[d.id]
		}
	}
	return copies, nil
}

// collect gathers messages with their attempts and evidence.
func (k *Keeper) collect(ctx context.Context, mail []digested) (*diagnose.Collector, error) {
	stats, err := k.Store.Stats(ctx)
	if err != nil {
		return nil, err
	}
	collector := &diagnose.Collector{Window: diagnose.DefaultWindow}
	lines := engine.Closure{Index: k.Store, Limit: limit, Admit: func(it *engine.Item) bool { return it.Line != nil || it.Span != nil }}
	for _, d := range mail {
		collector.AddMessage(d.digest)
		if attempt, err := k.Store.Attempt(ctx, d.attempt); err == nil {
			collector.AddAttempt(attempt)
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		if stats.Evidence > 0 {
			if err := lines.Follow(ctx, d.leads...); err != nil {
				return nil, err
			}
		}
	}
	for _, line := range lines.Seen().WithSpans(k.Tools).Evidence {
		collector.AddEvidence(line)
	}
	return collector, nil
}

func (k *Keeper) copiesAmong(ctx context.Context, mail []digested) (map[string]int, error) {
	collector, err := k.collect(ctx, mail)
	if err != nil {
		return nil, err
	}
	copies := map[string]int{}
	for delivery, n := range collector.Copies() {
		copies[delivery.Message] = max(copies[delivery.Message], n)
	}
	return copies, nil
}

// neighbours returns the items and those that may be their copies, oldest first.
func (k *Keeper) neighbours(ctx context.Context, items []store.Item) ([]store.Item, error) {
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
	for m, err := range k.Store.Each(ctx, items) {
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
				if selected[selection], err = k.Store.Items(ctx, selection); err != nil {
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
