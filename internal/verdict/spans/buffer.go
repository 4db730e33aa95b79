package spans

import (
	"container/list"
	"fmt"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
)

const (
	// maxSpans and maxTraceBytes bound one trace. Past either, what rests on the trace is unknown.
	maxSpans      = 10_000
	maxTraceBytes = 64 << 20

	// maxHeld bounds the spans that nobody has wanted yet, and maxRemembered the IDs of those that were.
	maxHeld       = 16 << 20
	maxRemembered = 8 << 20
	// idCost is roughly what it takes to remember an ID.
	idCost = 64

	// cutID is that of the span that stands for those past a trace's limit.
	cutID = "cut"
)

// Buffer holds spans back until their trace is wanted, which its last span may be the first to show.
// It forgets the oldest of the others, and lets no span out twice. It is not safe for concurrent use.
type Buffer struct {
	// Wanted says whether a span makes its trace wanted, and so those that links join to it.
	Wanted func(*record.Span) bool

	traces        map[string]*trace
	waiting, sent queue
	out           []record.Span
}

type trace struct {
	id     string
	wanted bool
	held   []record.Span
	seen   map[string]bool
	linked []string
	// bytes counts all of its spans, and cost what the buffer spends on it now.
	bytes, cost int
	place       *list.Element
}

// queue holds traces, the one that has been idle longest first.
type queue struct {
	list.List
	cost int
}

// Add returns the spans that have become wanted: of these, and of those that came before.
func (b *Buffer) Add(spans []record.Span) []record.Span {
	for i := range spans {
		b.add(spans[i])
		b.shrink(&b.waiting, maxHeld)
	}
	b.shrink(&b.sent, maxRemembered)
	return b.take()
}

// Release makes a trace wanted if any of it is held, and returns the spans that were.
func (b *Buffer) Release(traceID string) []record.Span {
	if t := b.traces[traceID]; t != nil {
		b.release(t)
	}
	return b.take()
}

func (b *Buffer) take() []record.Span {
	out := b.out
	b.out = nil
	return out
}

func (b *Buffer) add(span record.Span) {
	if span.Kind == record.SpanLog { // it may name a trace of its own, or have no other
		if line, ok, _ := stated(&span); ok {
			span.TraceID = line.TraceID
		}
	}
	t := b.trace(span.TraceID)
	if t.seen[span.ID] || t.seen[cutID] {
		return
	}
	size := Size(&span)
	if t.bytes += size; len(t.seen) == maxSpans || t.bytes > maxTraceBytes {
		span = record.Span{
			TraceID: span.TraceID, ID: cutID, Name: "further spans", Started: span.Started, Ended: span.Started,
			Error: fmt.Sprintf("the trace %s has more than %d spans or %d MiB", span.TraceID, maxSpans, maxTraceBytes>>20),
		}
	}
	t.seen[span.ID] = true
	wanted := t.wanted || b.Wanted(&span)
	for _, link := range span.Links {
		if link.TraceID != t.id && !slices.Contains(t.linked, link.TraceID) && len(t.linked) < maxSpans {
			other := b.trace(link.TraceID)
			t.linked, other.linked = append(t.linked, other.id), append(other.linked, t.id)
			b.spend(t, idCost)
			b.spend(other, idCost)
			if wanted = wanted || other.wanted; t.wanted {
				b.release(other)
			}
		}
	}
	if t.wanted {
		b.spend(t, idCost)
		b.out = append(b.out, span)
		return
	}
	b.spend(t, idCost+size)
	t.held = append(t.held, span)
	if wanted {
		b.release(t)
	}
}

func (b *Buffer) trace(id string) *trace {
	t := b.traces[id]
	if t == nil {
		if b.traces == nil {
			b.traces = map[string]*trace{}
		}
		t = &trace{id: id, seen: map[string]bool{}}
		b.traces[id] = t
		t.place = b.waiting.PushBack(t)
		b.spend(t, 8*idCost)
	}
	return t
}

func (b *Buffer) queueOf(t *trace) *queue {
	if t.wanted {
		return &b.sent
	}
	return &b.waiting
}

func (b *Buffer) spend(t *trace, cost int) {
	q := b.queueOf(t)
	t.cost += cost
	q.cost += cost
	q.MoveToBack(t.place)
}

func (b *Buffer) release(t *trace) {
	if t.wanted {
		return
	}
	b.waiting.Remove(t.place)
	b.waiting.cost -= t.cost
	b.out = append(b.out, t.held...)
	t.wanted, t.held, t.cost, t.place = true, nil, 0, b.sent.PushBack(t)
	b.spend(t, idCost*(8+len(t.seen)+len(t.linked)))
	for _, id := range t.linked {
		b.release(b.trace(id))
	}
}

func (b *Buffer) shrink(q *queue, limit int) {
	for q.cost > limit {
		t := q.Remove(q.Front()).(*trace)
		q.cost -= t.cost
		delete(b.traces, t.id)
	}
}

// Size is roughly the memory that a span takes.
func Size(span *record.Span) int {
	const perSpan, perPart = 512, 96
	size := perSpan + len(span.Name) + len(span.Error) + perPart*len(span.Links)
	for key, value := range span.Attributes {
		size += perPart + len(key) + len(value)
	}
	return size
}
