package traces

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

// maxNearby is how many other messages to the same people are compared with a trace's own.
const maxNearby = 200

// joinCopies adds the mail of other traces, or of none, that is a copy of the trace's own.
func (k *Keeper) joinCopies(ctx context.Context, trace *engine.Closure) error {
	own := trace.Seen().WithSpans(k.Tools)
	items, err := k.nearby(ctx, own.Messages)
	if err != nil || len(items) == 0 {
		return err
	}
	// Their evidence may show separate events. Without all of it, more mail counts as a copy, not less.
	strays := engine.Closure{Index: k.Store, Limit: limit, Admit: func(it *engine.Item) bool { return !trace.Has(it) }}
	var found []*engine.Item
	for m, err := range k.Store.Each(ctx, items) {
		if err != nil {
			return err
		}
		it := engine.MessageItem(m.Message, k.TraceHeaders)
		it.Place, it.Arrived = uint64(m.Cursor), m.Received
		found = append(found, it)
	}
	for _, it := range found {
		if err := strays.Add(ctx, it); err != nil {
			return err
		}
	}
	copies := engine.Copies(own, strays.Seen().WithSpans(k.Tools), diagnose.Input{Window: diagnose.DefaultWindow, TraceHeaders: k.TraceHeaders})
	if len(copies) == 0 {
		return nil
	}
	ownRun, err := k.runOf(ctx, own.Messages[0].ID, own.Messages[0].TraceIDs(k.TraceHeaders...))
	for _, it := range strays.Items() {
		if err != nil || it.Message == nil || !slices.Contains(copies, it.Message.ID) {
			continue
		}
		var run string
		if run, err = k.runOf(ctx, it.Message.ID, it.Message.TraceIDs(k.TraceHeaders...)); err == nil && !areSeparateRuns(run, ownRun) {
			err = trace.Add(ctx, it)
		}
	}
	return err
}

// nearby returns the other mail to the same recipients that is nearest in time.
func (k *Keeper) nearby(ctx context.Context, mail []inbox.Message) ([]store.Item, error) {
	if len(mail) == 0 {
		return nil, nil
	}
	byTime := func(a, b inbox.Message) int { return a.Received.Compare(b.Received) }
	first, last := slices.MinFunc(mail, byTime).Received, slices.MaxFunc(mail, byTime).Received
	distance := func(item store.Item) time.Duration { return max(first.Sub(item.Received), item.Received.Sub(last), 0) }
	known := map[inbox.Cursor]bool{}
	for _, m := range mail {
		known[m.Cursor] = true
	}
	var near []store.Item
	for to := range recipientsOf(engine.Seen{Messages: mail}) {
		items, err := k.Store.Items(ctx, store.Selection{Recipient: to})
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			if !known[item.Cursor] && distance(item) <= diagnose.DefaultWindow {
				known[item.Cursor] = true
				near = append(near, item)
			}
		}
	}
	slices.SortFunc(near, func(a, b store.Item) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(a.Cursor, b.Cursor))
	})
	return near[:min(len(near), maxNearby)], nil
}
