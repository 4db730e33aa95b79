package outlet

import (
	"context"
	"sync"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/transport/remote"
)

// queue is a store that hands each thing to its one reader and forgets it, so
// that mail lives no longer than the run that it belongs to.
type queue struct {
	mu      sync.Mutex
	unread  inbox.Batch
	end     inbox.Cursor
	changed chan struct{}
}

func (q *queue) Add(attempt inbox.Attempt, delivered ...inbox.Message) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, m := range delivered {
		q.end++
		m.Cursor = q.end
		q.unread.Messages = append(q.unread.Messages, m)
	}
	q.end++
	q.unread.Attempts = append(q.unread.Attempts, attempt)
	if q.changed != nil {
		close(q.changed)
		q.changed = nil
	}
	return nil
}

func (q *queue) Read(ctx context.Context, _ inbox.Query) (inbox.Batch, error) {
	if err := ctx.Err(); err != nil {
		return inbox.Batch{}, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	batch := q.unread
	q.unread = inbox.Batch{}
	batch.Attempts, batch.Next = remote.Newest(batch.Attempts), q.end
	return batch, nil
}

func (q *queue) Wait(ctx context.Context, after inbox.Cursor) error {
	q.mu.Lock()
	if q.end > after {
		q.mu.Unlock()
		return nil
	}
	if q.changed == nil {
		q.changed = make(chan struct{})
	}
	changed := q.changed
	q.mu.Unlock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
