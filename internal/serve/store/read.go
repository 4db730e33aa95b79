package store

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

// maxBatchBytes ends a read that has a limit early, so that a page of large messages stays small.
const maxBatchBytes = 32 << 20

// errMoved says that a record went away between being found and being loaded.
var errMoved = errors.New("a record has no contents")

// consistently runs a read again, with writers held off, if a record went away under it.
// Skipping the record would show neither it nor the loss or the newer version in its place.
func consistently[T any](ctx context.Context, b backend, read func(reader) (T, error)) (T, error) {
	result, err := read(b)
	if errors.Is(err, errMoved) {
		err = b.write(ctx, func(r reader, _ *change) (err error) {
			result, err = read(r)
			return err
		})
	}
	return result, err
}

func loadAll(ctx context.Context, r reader, rows []row) ([]*record, error) {
	records, err := r.load(ctx, rows)
	if err == nil && len(records) < len(rows) {
		return nil, errMoved
	}
	return records, err
}

// Read implements [inbox.Source]. It is indexed by trace and by recipient.
// An attempt has the traces of the mail that it carried, and evidence has no recipient.
func (s *Store) Read(ctx context.Context, q inbox.Query) (inbox.Batch, error) {
	f := Selection{After: q.After, TraceID: q.TraceID, Recipient: q.Recipient}.filter()
	f.kinds = only(kindMessage, kindAttempt, kindLoss)
	if q.Recipient == "" {
		f.kinds |= only(kindEvidence)
	}
	if q.Limit > 0 {
		f.limit = int(kinds) * min(q.Limit, 1<<20) // more than a batch can hold
	}
	return consistently(ctx, s.backend, func(r reader) (inbox.Batch, error) {
		picked, err := r.find(ctx, f)
		if err != nil {
			return inbox.Batch{}, err
		}
		batch := inbox.Batch{Next: picked.head.end}
		if n := fitting(picked.rows, q.Limit); n < len(picked.rows) {
			batch.Next, picked.rows = picked.rows[n].Cursor-1, picked.rows[:n]
		}
		if batch.Lost, err = forgottenLosses(ctx, r, picked.head, f.keys, q.After); err != nil {
			return inbox.Batch{}, err
		}
		records, err := loadAll(ctx, r, picked.rows)
		if err != nil {
			return inbox.Batch{}, err
		}
		for _, r := range records {
			r.appendTo(&batch)
		}
		return batch, nil
	})
}

// fitting returns how many of the rows go in a batch with a limit.
func fitting(rows []row, limit int) int {
	var count [kinds]int
	size := 0
	for i, r := range rows {
		if limit > 0 && (count[r.kind] == limit || size > maxBatchBytes) {
			return i
		}
		count[r.kind]++
		size += r.Size
	}
	return len(rows)
}

func (r *record) appendTo(batch *inbox.Batch) {
	switch r.kind {
	case kindMessage:
		batch.Messages = append(batch.Messages, *r.message)
	case kindAttempt:
		batch.Attempts = append(batch.Attempts, *r.attempt)
	case kindEvidence:
		batch.Evidence = append(batch.Evidence, r.evidence)
	case kindLoss:
		batch.Lost = append(batch.Lost, *r.loss)
	}
}

// Find implements [engine.Index].
func (s *Store) Find(ctx context.Context, k engine.Key, limit int) ([]*engine.Item, error) {
	return consistently(ctx, s.backend, func(r reader) ([]*engine.Item, error) {
		picked, err := r.find(ctx, filter{keys: []key{k}, limit: limit})
		if err != nil {
			return nil, err
		}
		h := picked.head
		var since inbox.Cursor
		if tiesRuns(k) {
			since = h.cleared
		}
		if len(picked.rows) > 0 && picked.rows[0].Cursor <= since {
			// Only losses are that old. The limit must not count them.
			if picked, err = r.find(ctx, filter{keys: []key{k}, after: since, limit: limit}); err != nil {
				return nil, err
			}
		}
		var items []*engine.Item
		if slices.Contains(rememberedFields[:], k.Field) {
			lost, err := forgottenLosses(ctx, r, picked.head, []key{k}, since)
			if err != nil {
				return nil, err
			}
			for _, loss := range lost {
				item := engine.LossItem(loss)
				item.Place, item.Arrived = uint64(picked.head.forgotten.through), loss.Time
				items = append(items, item)
			}
		}
		records, err := loadAll(ctx, r, picked.rows)
		for _, r := range records {
			if item := r.engineItem(k, s.options.TraceHeaders); item != nil && (limit == 0 || len(items) < limit) {
				items = append(items, item)
			}
		}
		return items, err
	})
}

// tiesRuns says whether a correct rerun under a new trace may come to the same key as an old loss.
func tiesRuns(k key) bool { return k.Field == engine.ByMessageID || k.Field == engine.ByLostRecipient }

func (r *record) engineItem(foundBy key, traceHeaders []string) (item *engine.Item) {
	arrived := r.Received
	switch r.kind {
	case kindMessage:
		item = engine.MessageItem(*r.message, traceHeaders)
	case kindAttempt:
		item, arrived = engine.AttemptItem(*r.attempt, traceHeaders), r.attempt.Started
		if r.attempt.Ended.After(arrived) {
			arrived = r.attempt.Ended
		}
	case kindLoss:
		item = engine.LossItem(*r.loss)
	case kindDocument:
		item = engine.DocumentItem(*r.document, []key{foundBy})
	default:
		if item = engine.TextItem(r.evidence); item == nil {
			return nil
		}
	}
	item.Place, item.Arrived = uint64(r.Cursor), arrived
	return item
}

// Wait implements [inbox.Source].
func (s *Store) Wait(ctx context.Context, after inbox.Cursor) error {
	for {
		changed := s.Changed()
		// What is there already counts, even if the time to wait for more is up.
		if h, err := s.backend.head(context.WithoutCancel(ctx)); err != nil || h.end > after {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Attempt implements [Loader].
func (s *Store) Attempt(ctx context.Context, id string) (inbox.Attempt, error) {
	return consistently(ctx, s.backend, func(r reader) (inbox.Attempt, error) {
		picked, err := r.find(ctx, newest(kindAttempt, key{Field: engine.ByAttempt, Value: id}))
		if err != nil || len(picked.rows) == 0 {
			return inbox.Attempt{}, cmp.Or(err, ErrNotFound)
		}
		records, err := loadAll(ctx, r, picked.rows)
		if err != nil {
			return inbox.Attempt{}, err
		}
		return *records[0].attempt, nil
	})
}
