package traces

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/transport/otlp"
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/internal/verdict/spans"
)

// spanSlack allows for SDKs that start their spans on whole milliseconds.
const spanSlack = 5 * time.Millisecond

// spanIntake keeps an application's other spans out of the store.
type spanIntake struct {
	mu     sync.Mutex
	buffer spans.Buffer
	// unsaved have left the buffer, which will not let them out again, and the store has not taken them.
	unsaved []record.Span
	// followed is the cursor up to which the store's traces have been released. It is nil until spans are held at a replica.
	followed atomic.Pointer[inbox.Cursor]
}

// OTLP returns the handler of [otlp.Paths]. It answers once what is wanted is stored.
func (k *Keeper) OTLP() http.Handler {
	return otlp.Handler{Take: func(ctx context.Context, all []record.Span) error {
		var held []string
		err := k.saveSpans(ctx, func(b *spans.Buffer) []record.Span {
			wanted := b.Add(all)
			if k.Shared {
				held = heldTraces(all, wanted)
			}
			return wanted
		})
		if err != nil || len(held) == 0 {
			return err
		}
		return k.joinStored(ctx, held)
	}}
}

// claimSpans stores what is held of a trace that someone asks for.
func (k *Keeper) claimSpans(ctx context.Context, trace string) {
	// A store that cannot be written to can still be read, and the next export tries again.
	_ = k.releaseSpans(ctx, trace)
}

func (k *Keeper) releaseSpans(ctx context.Context, traces ...string) error {
	return k.saveSpans(ctx, func(b *spans.Buffer) (released []record.Span) {
		for _, trace := range traces {
			released = append(released, b.Release(trace)...)
		}
		return released
	})
}

func (k *Keeper) saveSpans(ctx context.Context, next func(*spans.Buffer) []record.Span) error {
	in := &k.spans
	in.mu.Lock()
	defer in.mu.Unlock()
	save := func() error {
		if len(in.unsaved) == 0 {
			return nil
		}
		err := k.AddSpans(context.WithoutCancel(ctx), in.unsaved)
		if err == nil {
			in.unsaved = nil
		}
		return err
	}
	if err := save(); err != nil {
		return err
	}
	in.buffer.Wanted = func(span *record.Span) bool { return engine.IsRunsTrace(span.TraceID) || spans.MayGiveEvidence(span) }
	in.unsaved = next(&in.buffer)
	return save()
}

// joinUntraced adds the mail and attempts that have no trace header, and were made for a tool's recipient while
// it ran or just after. What another trace's tool may have made instead leaves a gap.
func (k *Keeper) joinUntraced(ctx context.Context, trace *engine.Closure) error {
	seen := trace.Seen()
	own := k.callsIn(seen.Spans)
	for to := range recipientsOf(engine.Seen{Evidence: own}) {
		if slices.ContainsFunc(seen.Messages, func(m inbox.Message) bool {
			return slices.Contains(m.Recipients(), to) && len(m.TraceIDs(k.TraceHeaders...)) > 0
		}) {
			continue // the application traces its mail
		}
		found, err := k.Store.Find(ctx, engine.Keys(engine.ByRecipient, to)[0], limit.Items)
		if err != nil {
			return err
		}
		var foreign []record.Span
		for _, it := range found {
			if it.Span != nil && !trace.Has(it) {
				foreign = append(foreign, *it.Span)
			}
		}
		rivals := k.callsIn(foreign)
		unsure := len(found) == limit.Items
		for _, it := range found {
			at, ok := untracedAt(it)
			ours := nearness(own, to, at)
			if !ok || ours == unrelated {
				continue
			}
			switch theirs := nearness(rivals, to, at); {
			case ours < theirs:
			case ours == theirs:
				unsure = true
			default:
				if err := trace.Add(ctx, it); err != nil {
					return err
				}
			}
		}
		if unsure {
			if err := trace.Add(ctx, untiedItem(to, trace)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (k *Keeper) callsIn(all []record.Span) []record.Evidence {
	lines, _ := spans.Infer(spans.Input{Spans: all, Tools: k.Tools, Unwatched: true})
	return slices.DeleteFunc(lines, func(line record.Evidence) bool { return line.Until.IsZero() })
}

func untracedAt(it *engine.Item) (time.Time, bool) {
	switch {
	case slices.ContainsFunc(it.Keys(), func(k engine.Key) bool { return k.Field == engine.ByTrace }):
	case it.Message != nil:
		return it.Message.Received, true
	case it.Attempt != nil && len(it.Attempt.Delivered) == 0:
		return it.Attempt.Ended, true
	}
	return time.Time{}, false
}

// How near a moment is to a tool's run.
const (
	unrelated = iota
	justAfter
	during
)

func nearness(calls []record.Evidence, to string, at time.Time) int {
	near := unrelated
	for _, call := range calls {
		switch {
		case !slices.Contains(call.Recipients, to) || at.Before(call.Time):
		case at.Sub(call.Until) <= spanSlack:
			return during
		case at.Sub(call.Until) <= engine.Deadline:
			near = justAfter
		}
	}
	return near
}

// untiedItem has a place that no stored item has.
func untiedItem(to string, trace *engine.Closure) *engine.Item {
	return &engine.Item{Place: math.MaxUint64 - uint64(len(trace.Items())), Gap: &record.Gap{
		Name:   "each mail can be tied to its trace",
		Detail: fmt.Sprintf("mail to %s has no trace header, and may have come from a tool of this trace or of another", to),
		Remedy: "put the trace ID in the mail's X-Trace-ID or Traceparent header",
		Blind:  true,
	}}
}
