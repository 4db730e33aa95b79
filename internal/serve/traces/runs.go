package traces

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/report/saved"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

// The kinds of document that a posted run leaves: its record, and its trace ID for each of its messages.
const (
	runDocument   = "run"
	ownerDocument = "owner"
)

// ErrNotARun refuses a document that no run has written.
var ErrNotARun = errors.New("it is not the record of a run")

// AddRun keeps the record of a test that was attached, as [saved.Pack] wrote it. Its trace is from then on judged as the test was.
func (k *Keeper) AddRun(ctx context.Context, packed json.RawMessage) error {
	var rec record.Record
	if err := json.Unmarshal(packed, &rec); err != nil {
		return fmt.Errorf("%w: %w", ErrNotARun, err)
	}
	if rec.Format != record.Format || !engine.IsRunsTrace(rec.TraceID) {
		return fmt.Errorf("%w: it needs format %d, and a trace ID that a run made", ErrNotARun, record.Format)
	}
	documents := []*engine.Item{engine.DocumentItem(engine.Document{Kind: runDocument, Data: packed}, engine.Keys(engine.ByRun, rec.TraceID))}
	var mail []engine.Key
	for _, m := range rec.Messages {
		mail = append(mail, engine.Keys(engine.ByOwnedMail, m.ID)...)
	}
	if mail != nil {
		documents = append(documents, engine.DocumentItem(engine.Document{Kind: ownerDocument, Data: encode(rec.TraceID)}, mail))
	}
	return k.Store.AddDocuments(ctx, documents...)
}

// document returns the newest document with a key, or nil.
func (k *Keeper) document(ctx context.Context, field engine.Field, value string) (*engine.Item, error) {
	found, err := k.Store.Find(ctx, engine.Key{Field: field, Value: value}, 0)
	found = slices.DeleteFunc(found, func(it *engine.Item) bool { return it.Document == nil })
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return found[len(found)-1], nil
}

// postedRun returns the record that a run posted, with any mail that has come for it since, or nil.
func (k *Keeper) postedRun(ctx context.Context, id string) (*record.Record, error) {
	if !engine.IsRunsTrace(id) {
		return nil, nil
	}
	posted, err := k.document(ctx, engine.ByRun, id)
	if posted == nil {
		return nil, err
	}
	var gone []string
	rec, err := saved.Unpack(posted.Document.Data, func(m inbox.Message) ([]byte, error) {
		mail, err := k.Store.Message(ctx, m.ID)
		if errors.Is(err, store.ErrNotFound) {
			gone = append(gone, m.ID)
			return nil, nil
		}
		return mail.Raw, err
	})
	if err != nil {
		return nil, err
	}
	keys := engine.Keys(engine.ByTrace, id)
	for _, step := range rec.Steps {
		keys = append(keys, engine.Keys(engine.ByRecipient, step.Recipients...)...)
	}
	had := map[string]bool{}
	for _, m := range rec.Messages {
		had[m.ID] = true
		keys = append(keys, engine.Keys(engine.ByRecipient, m.Recipients()...)...)
	}
	// A seeded address also gets other people's mail, so only the run's own addresses are followed.
	keys = slices.DeleteFunc(keys, func(key engine.Key) bool { return !key.NamesRun(id) })
	late := engine.Closure{Index: k.Store, Limit: limit, Admit: func(it *engine.Item) bool {
		return it.Message != nil && !had[it.Message.ID] && it.NamesRun(id)
	}}
	if err := late.Follow(ctx, keys...); err != nil {
		return nil, err
	}
	rec.Messages = slices.DeleteFunc(rec.Messages, func(m inbox.Message) bool {
		if slices.Contains(gone, m.ID) {
			loss := inbox.Loss{Message: m.ID, Recipients: m.Recipients(), Reason: "deleted, or dropped at a limit", Time: rec.Closed}
			rec.Gaps = append(rec.Gaps, *engine.LossItem(loss).Gap)
			return true
		}
		return false
	})
	rec.Messages = append(rec.Messages, late.Seen().Messages...)
	return rec, nil
}

// runOf returns the trace ID of the test that a message belongs to, or "".
func (k *Keeper) runOf(ctx context.Context, message string, traces []string) (string, error) {
	if i := slices.IndexFunc(traces, engine.IsRunsTrace); i >= 0 {
		return traces[i], nil
	}
	owner, err := k.document(ctx, engine.ByOwnedMail, message)
	if owner == nil {
		return "", err
	}
	var trace string
	err = json.Unmarshal(owner.Document.Data, &trace)
	return trace, err
}

// areSeparateRuns says whether two tests each asked for their mail, which is then no copy of the other's.
func areSeparateRuns(a, b string) bool { return a != "" && b != "" && a != b }
