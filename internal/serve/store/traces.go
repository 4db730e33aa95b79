package store

import (
	"context"
	"errors"
	"slices"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

// TracesAfter implements [TraceLister].
func (s *Store) TracesAfter(ctx context.Context, after inbox.Cursor) (traces []string, next inbox.Cursor, err error) {
	next = after
	traces, err = consistently(ctx, s.backend, func(r reader) ([]string, error) {
		picked, err := r.find(ctx, filter{after: after, limit: removalStep})
		if err != nil || len(picked.rows) == 0 {
			return nil, err
		}
		next = picked.rows[len(picked.rows)-1].Cursor
		return tracesOf(ctx, r, picked.rows)
	})
	return traces, next, err
}

// TracesAmong implements [TraceLister].
func (s *Store) TracesAmong(ctx context.Context, traces ...string) ([]string, error) {
	if len(traces) == 0 {
		return nil, nil
	}
	return consistently(ctx, s.backend, func(r reader) ([]string, error) {
		picked, err := r.find(ctx, filter{anyKey: engine.Keys(engine.ByTrace, traces...)})
		if err != nil || len(picked.rows) == 0 {
			return nil, err
		}
		return tracesOf(ctx, r, picked.rows)
	})
}

func tracesOf(ctx context.Context, r reader, rows []row) (traces []string, err error) {
	keys, err := r.keys(ctx, rows)
	if errors.Is(err, ErrNotFound) {
		return nil, errMoved
	}
	for _, k := range having(slices.Concat(keys...), engine.ByTrace) {
		traces = append(traces, k.Value)
	}
	slices.Sort(traces)
	return slices.Compact(traces), err
}
