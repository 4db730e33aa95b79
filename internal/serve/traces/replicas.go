package traces

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
)

// A balancer spreads a trace's spans over the replicas, and only one of them may see the span that makes it wanted.
// So a replica also wants each trace that the store has something of: when the spans come, or at any time after.

// followPause lets a burst of commits cost one look, and followRetry follows a failure.
const (
	followPause = 20 * time.Millisecond
	followRetry = time.Second
)

// heldTraces returns the traces that the spans which were not wanted are of, or link to.
func heldTraces(all, wanted []record.Span) []string {
	held := map[string]bool{}
	for _, span := range all {
		held[span.TraceID] = true
		for _, link := range span.Links {
			held[link.TraceID] = true
		}
	}
	for _, span := range wanted {
		delete(held, span.TraceID)
	}
	return slices.Collect(maps.Keys(held))
}

// joinStored stores what is held of those traces that the store has already.
func (k *Keeper) joinStored(ctx context.Context, held []string) error {
	if k.spans.followed.Load() == nil {
		// The end is read before the look and followed from before it, so no commit falls between the two.
		stats, err := k.Store.Stats(ctx)
		if err != nil {
			return err
		}
		k.spans.followed.CompareAndSwap(nil, &stats.End)
	}
	stored, err := k.Store.TracesAmong(ctx, held...)
	if err != nil {
		return err
	}
	return k.releaseSpans(ctx, stored...)
}

// KeepSpansTogether stores what is held of each trace that any replica adds to the store, until the context ends.
func (k *Keeper) KeepSpansTogether(ctx context.Context) {
	for ctx.Err() == nil {
		changed, pause := k.Store.Changed(), followPause
		if err := k.followTraces(ctx); err != nil {
			pause = followRetry
		} else {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func (k *Keeper) followTraces(ctx context.Context) error {
	for after := k.spans.followed.Load(); after != nil; after = k.spans.followed.Load() {
		traces, next, err := k.Store.TracesAfter(ctx, *after)
		if err != nil || next == *after {
			return err
		}
		if err := k.releaseSpans(ctx, traces...); err != nil {
			return err
		}
		k.spans.followed.Store(&next)
	}
	return nil
}
