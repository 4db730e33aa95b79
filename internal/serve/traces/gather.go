package traces

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/internal/verdict/evidence"
)

// Past maxItems messages, attempts and evidence lines, or maxBytes of them, a trace is cut short and has a gap.
const (
	maxItems = 10_000
	maxBytes = 256 << 20
	pageSize = 1000
)

var errTooLarge = fmt.Errorf("with those joined to it, the trace has more than %d messages, attempts and lines, or %d MiB", maxItems, maxBytes>>20)

// gathering follows a trace to all that is joined to it.
type gathering struct {
	*Keeper
	rec *record.Record
	// pending holds the look-ups that are still to do.
	pending []func(context.Context) error

	traces, joins, messageIDs, messages, attempts, recipients map[string]bool
	items, bytes                                              int
}

func newGathering(k *Keeper, id string) *gathering {
	now := time.Now()
	return &gathering{
		Keeper: k,
		rec: &record.Record{
			Format: record.Format, Name: "trace " + id, TraceID: id, Started: now, Closed: now,
			Policy: record.Policy{ClaimsOptional: true, TraceHeaders: k.TraceHeaders},
			Steps:  []record.Step{}, Evidence: []record.Evidence{}, Messages: []inbox.Message{}, Attempts: []inbox.Attempt{},
		},
		traces: map[string]bool{}, joins: map[string]bool{}, messageIDs: map[string]bool{},
		messages: map[string]bool{}, attempts: map[string]bool{}, recipients: map[string]bool{},
	}
}

func (g *gathering) run(ctx context.Context) error {
	g.once(g.traces, g.rec.TraceID, g.readTrace)
	var err error
	for _, pass := range []func(context.Context) error{g.drain, g.joinCopies, g.drain, g.findUntracedLosses} {
		if err = pass(ctx); err != nil {
			break
		}
	}
	if errors.Is(err, errTooLarge) {
		g.gap("all of the trace was read", err.Error(), "give each job a trace ID of its own")
		err = nil
	}
	slices.SortFunc(g.rec.Messages, func(a, b inbox.Message) int { return cmp.Compare(a.Cursor, b.Cursor) })
	slices.SortStableFunc(g.rec.Attempts, func(a, b inbox.Attempt) int { return a.Started.Compare(b.Started) })
	return err
}

// once queues a look-up for a value that is new.
func (g *gathering) once(seen map[string]bool, value string, lookUp func(context.Context, string) error) {
	if value != "" && !seen[value] {
		seen[value] = true
		g.pending = append(g.pending, func(ctx context.Context) error { return lookUp(ctx, value) })
	}
}

func (g *gathering) drain(ctx context.Context) error {
	for ; len(g.pending) > 0; g.pending = g.pending[1:] {
		if err := cmp.Or(g.pending[0](ctx), g.room()); err != nil {
			return err
		}
	}
	return nil
}

func (g *gathering) room() error {
	if g.items > maxItems || g.bytes > maxBytes {
		return errTooLarge
	}
	return nil
}

func (g *gathering) gap(name, detail, remedy string) {
	g.rec.Gaps = append(g.rec.Gaps, record.Gap{Name: name, Detail: detail, Remedy: remedy, Time: g.rec.Closed})
}

// eachPage reads all that a query selects.
func (g *gathering) eachPage(ctx context.Context, q inbox.Query, visit func(inbox.Batch)) error {
	q.Limit = pageSize
	stats, err := g.Store.Stats(ctx)
	if err != nil {
		return err
	}
	for q.After < stats.End {
		batch, err := g.Store.Read(ctx, q)
		if err != nil {
			return err
		}
		visit(batch)
		if err := g.room(); err != nil {
			return err
		}
		q.After = batch.Next
	}
	return nil
}

func (g *gathering) readTrace(ctx context.Context, id string) error {
	if id != g.rec.TraceID {
		g.rec.Adopted = append(g.rec.Adopted, id)
	}
	var lost []inbox.Loss
	err := g.eachPage(ctx, inbox.Query{TraceID: id}, func(batch inbox.Batch) {
		for _, a := range batch.Attempts {
			g.addAttempt(a)
		}
		for _, m := range batch.Messages {
			g.addMessage(m)
		}
		for _, text := range batch.Evidence {
			g.addLine(text)
		}
		lost = append(lost, batch.Lost...)
	})
	g.addLosses(lost)
	return err
}

func (g *gathering) addLosses(lost []inbox.Loss) {
	if len(lost) == 0 {
		return
	}
	detail := "gone from the store: " + lost[0].Reason
	if len(lost) > 1 {
		detail += fmt.Sprintf(", and %d more", len(lost)-1)
	}
	g.gap("the server still has all of the trace", detail, "run the job again under a new trace ID, or let the server keep more")
}

func (g *gathering) saw(at time.Time, size int, recipients []string) {
	g.items++
	g.bytes += size
	if !at.IsZero() && at.Before(g.rec.Started) {
		g.rec.Started = at
	}
	for _, to := range recipients {
		g.recipients[to] = true
	}
}

func (g *gathering) addAttempt(a inbox.Attempt) {
	if !g.attempts[a.ID] {
		g.attempts[a.ID] = true
		g.rec.Attempts = append(g.rec.Attempts, a)
		g.saw(a.Started, len(a.Body), inbox.Message{Envelope: a.Envelope}.Recipients())
	}
}

func (g *gathering) addMessage(m inbox.Message) {
	if g.messages[m.ID] {
		return
	}
	g.messages[m.ID] = true
	g.rec.Messages = append(g.rec.Messages, m)
	g.saw(m.Received, len(m.Raw), m.Recipients())
	for _, id := range m.TraceIDs(g.TraceHeaders...) {
		g.once(g.traces, id, g.readTrace)
	}
	for _, id := range sentAs(m) {
		g.once(g.joins, messageJoin(id), g.readJoin)
	}
	g.pending = append(g.pending, func(ctx context.Context) error { return g.readAttempt(ctx, m.Attempt) })
}

// sentAs returns the IDs by which a send line may name a message.
func sentAs(m inbox.Message) []string {
	ids := []string{m.MessageID()}
	if m.Provider != nil {
		ids = append(ids, m.Provider.MessageID)
	}
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

func (g *gathering) addLine(text json.RawMessage) {
	line, _, err := evidence.Parse(text)
	g.saw(line.Time, len(text), line.Recipients)
	if err != nil {
		g.gap("every evidence line is readable", err.Error(), "mend the line that POST /api/v1/evidence reported")
		return
	}
	g.rec.Evidence = append(g.rec.Evidence, line)
	for _, join := range joins(line) {
		g.once(g.joins, join, g.readJoin)
	}
	g.once(g.messageIDs, line.MessageID, g.readSent)
}

func (g *gathering) readAttempt(ctx context.Context, id string) error {
	if g.attempts[id] {
		return nil
	}
	a, err := g.Store.Attempt(ctx, id)
	if err == nil {
		g.addAttempt(a)
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return nil
}

func (g *gathering) readJoin(ctx context.Context, join string) error {
	lines, err := g.Store.Find(ctx, engine.Key{Field: engine.Field(join[0]), Value: join[1:]}, 0)
	if len(lines) > maxItems {
		return errTooLarge
	}
	for _, item := range lines {
		if item.Line != nil {
			g.once(g.traces, item.Line.TraceID, g.readTrace)
		}
	}
	return err
}

// readSent finds the mail that a send line names, which need carry no trace ID.
func (g *gathering) readSent(ctx context.Context, messageID string) error {
	items, err := g.Store.Items(ctx, store.Selection{MessageID: messageID})
	if err != nil {
		return err
	}
	for m, err := range g.Store.Each(ctx, items) {
		if err = cmp.Or(err, g.room()); err != nil {
			return err
		}
		g.addMessage(m.Message)
	}
	return nil
}
