package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/sentproof/sentproof/inbox"
)

// maxBatchBytes ends a read that has a limit early, so that a page of large messages stays small.
const maxBatchBytes = 32 << 20

// Read implements [inbox.Source]. It is indexed by trace and by recipient.
// An attempt has the traces of the mail that it carried, and evidence has no recipient.
func (s *Store) Read(ctx context.Context, q inbox.Query) (inbox.Batch, error) {
	keys := Selection{TraceID: q.TraceID, Recipient: q.Recipient}.keys()
	return consistently(s, func() (inbox.Batch, error) { return s.read(ctx, keys, q.After, q.Limit) })
}

// Joined returns the evidence lines that have a value among their [Evidence.Joins], oldest first.
func (s *Store) Joined(ctx context.Context, join string) ([]json.RawMessage, error) {
	batch, err := consistently(s, func() (inbox.Batch, error) { return s.read(ctx, []key{{byJoin, join}}, 0, 0) })
	return batch.Evidence, err
}

// consistently runs a read again, with writers held off, if a record went away under it.
// Skipping the record would show neither it nor the loss or the newer version in its place.
func consistently[T any](s *Store, read func() (T, error)) (T, error) {
	found, err := read()
	if !errors.Is(err, ErrNotFound) {
		return found, err
	}
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	return read()
}

func (s *Store) read(ctx context.Context, keys []key, after inbox.Cursor, limit int) (inbox.Batch, error) {
	if err := cmp.Or(ctx.Err(), s.Err()); err != nil {
		return inbox.Batch{}, err
	}
	batch, entries := s.selectBatch(keys, after, limit)
	for _, e := range entries {
		if err := ctx.Err(); err != nil {
			return inbox.Batch{}, err
		}
		r, err := s.shelf.load(e.cursor, e.kind)
		if err != nil {
			return inbox.Batch{}, err
		}
		switch e.kind {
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
	return batch, nil
}

// selectBatch returns the entries that a query selects, and the batch to put their contents in.
func (s *Store) selectBatch(keys []key, after inbox.Cursor, limit int) (inbox.Batch, []entry) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	batch := inbox.Batch{Next: s.catalog.end, Lost: s.catalog.forgotten.losses(keys, after)}
	var entries []entry
	var count [kinds]int
	var size int64
	for e := range s.catalog.oldestFirst(keys, after) {
		if limit > 0 && (count[e.kind] == limit || size > maxBatchBytes) {
			batch.Next = e.cursor - 1
			break
		}
		entries = append(entries, *e)
		count[e.kind]++
		size += int64(e.size)
	}
	return batch, entries
}

// Wait implements [inbox.Source].
func (s *Store) Wait(ctx context.Context, after inbox.Cursor) error {
	for {
		changed := s.Changed()
		if err := s.Err(); err != nil || s.Stats().End > after {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Attempt returns the newest version of the attempt with an ID, or [ErrNotFound].
func (s *Store) Attempt(id string) (inbox.Attempt, error) {
	return consistently(s, func() (inbox.Attempt, error) {
		s.mu.RLock()
		var cursor inbox.Cursor
		if e := s.catalog.lookUp(kindAttempt, byAttempt, id); e != nil {
			cursor = e.cursor
		}
		s.mu.RUnlock()
		r, err := s.shelf.load(cursor, kindAttempt)
		if err != nil {
			return inbox.Attempt{}, err
		}
		return *r.attempt, nil
	})
}

// Err returns [ErrClosed] once the store is closed. A loop on [Store.Changed] must then end.
func (s *Store) Err() error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.closed {
		return ErrClosed
	}
	return nil
}
