package traces

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
)

// maxNeighbours is how many other messages to the same people are compared with a trace's own.
const maxNeighbours = 200

// joinCopies adds the mail of other traces, or of none, that is a copy of this trace's: a fresh trace ID excuses nothing.
func (g *gathering) joinCopies(ctx context.Context) error {
	neighbours := newGathering(g.Keeper, "")
	neighbours.traces, neighbours.messages = maps.Clone(g.traces), maps.Clone(g.messages)
	near, err := g.neighbours(ctx)
	if err != nil {
		return err
	}
	for m, err := range g.Store.Each(ctx, near) {
		if err = cmp.Or(err, neighbours.room()); err != nil {
			return err
		}
		neighbours.addMessage(m.Message)
	}
	if len(neighbours.rec.Messages) == 0 {
		return nil
	}
	// Their evidence may show separate events. Without all of it, more mail counts as a copy, not less.
	if err := neighbours.drain(ctx); err != nil && neighbours.room() == nil {
		return err
	}
	copies := map[string]bool{}
	for _, group := range diagnose.Duplicates(diagnose.Input{
		Messages: slices.Concat(g.rec.Messages, neighbours.rec.Messages),
		Evidence: slices.Concat(g.rec.Evidence, neighbours.rec.Evidence),
		Window:   diagnose.DefaultWindow, TraceHeaders: g.TraceHeaders,
	}) {
		if slices.ContainsFunc(group.Messages, func(id string) bool { return g.messages[id] }) {
			for _, id := range group.Messages {
				copies[id] = true
			}
		}
	}
	for _, m := range neighbours.rec.Messages {
		if copies[m.ID] {
			g.addMessage(m)
		}
	}
	return nil
}

// neighbours returns the other mail to the trace's recipients that is nearest to it in time.
func (g *gathering) neighbours(ctx context.Context) ([]store.Item, error) {
	if len(g.rec.Messages) == 0 {
		return nil, nil
	}
	seen := map[inbox.Cursor]bool{}
	first, last := g.rec.Messages[0].Received, g.rec.Messages[0].Received
	for _, m := range g.rec.Messages {
		seen[m.Cursor] = true
		if m.Received.Before(first) {
			first = m.Received
		} else if m.Received.After(last) {
			last = m.Received
		}
	}
	distance := func(item store.Item) time.Duration { return max(first.Sub(item.Received), item.Received.Sub(last), 0) }
	var items []store.Item
	for to := range g.recipients {
		theirs, err := g.Store.Items(ctx, store.Selection{Recipient: to})
		if err != nil {
			return nil, err
		}
		for _, item := range theirs {
			if !seen[item.Cursor] && distance(item) <= diagnose.DefaultWindow {
				seen[item.Cursor] = true
				items = append(items, item)
			}
		}
	}
	slices.SortFunc(items, func(a, b store.Item) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(a.Cursor, b.Cursor))
	})
	return items[:min(len(items), maxNeighbours)], nil
}

// findUntracedLosses looks for lost mail that only a send line tied to the trace. All that is left of it is its recipients.
func (g *gathering) findUntracedLosses(ctx context.Context) error {
	traced := map[string]bool{"": true}
	for _, m := range g.rec.Messages {
		if len(m.TraceIDs(g.TraceHeaders...)) > 0 {
			for _, id := range sentAs(m) {
				traced[id] = true
			}
		}
	}
	untraced := map[string]bool{}
	for _, line := range g.rec.Evidence {
		if !traced[line.MessageID] {
			for _, to := range line.Recipients {
				untraced[to] = true
			}
		}
	}
	since := g.rec.Started
	if since.Equal(g.rec.Closed) {
		since = time.Time{} // nothing says when the trace began
	}
	var lost []inbox.Loss
	for to := range untraced {
		q := inbox.Query{Recipient: to}
		theirs, err := g.Store.Items(ctx, store.Selection{Recipient: to})
		if err != nil {
			return err
		}
		for _, item := range theirs {
			if item.Received.Before(since) {
				q.After = item.Cursor
			}
		}
		err = g.eachPage(ctx, q, func(batch inbox.Batch) {
			lost = append(lost, slices.DeleteFunc(batch.Lost, func(l inbox.Loss) bool { return len(l.TraceIDs) > 0 || l.Time.Before(since) })...)
		})
		if err != nil {
			return err
		}
	}
	g.addLosses(lost)
	return nil
}
