package search

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
)

const (
	// batchMessages and batchBytes bound what is indexed, or read, in one go.
	batchMessages = 128
	batchBytes    = 8 << 20
	// The indexer gives way to arriving mail: it works once that has paused for quietTime, or every maxDelay.
	quietTime = 50 * time.Millisecond
	maxDelay  = time.Second
	// pruneInterval is the least time between two looks for deleted mail, and retryTime that after a failure.
	pruneInterval = 2 * time.Second
	retryTime     = 10 * time.Second
)

// KeepIndexed indexes mail as it arrives, until the context ends. Searches are right without it, but may have to catch up first.
func (f Finder) KeepIndexed(ctx context.Context, log *slog.Logger) {
	var pruned store.Revision
	var pruneAt time.Time
	for ctx.Err() == nil {
		changed := f.Store.Changed()
		f.awaitQuiet(ctx)
		stats, err := f.Store.Stats(ctx)
		if err == nil && stats.Revision != pruned && time.Now().After(pruneAt) {
			pruned, pruneAt = stats.Revision, time.Now().Add(pruneInterval)
			err = f.Store.TextIndex().Prune(ctx)
		}
		behind := err == nil && stats.Messages > 0
		for began := f.Store.Changed(); behind && err == nil; {
			behind, err = f.indexBatch(ctx, stats.End, 1)
			if isClosed(began) {
				break
			}
		}
		var retry <-chan time.Time
		switch {
		case ctx.Err() != nil || errors.Is(err, store.ErrClosed):
			return
		case err != nil:
			log.Warn("mail is not being indexed, so searches are slower", "error", err)
			changed, retry = nil, time.After(retryTime)
		case stats.Revision != pruned:
			retry = time.After(pruneInterval)
		}
		select {
		case <-changed:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (f Finder) awaitQuiet(ctx context.Context) {
	for range maxDelay / quietTime {
		changed := f.Store.Changed()
		select {
		case <-time.After(quietTime):
		case <-ctx.Done():
		}
		if !isClosed(changed) {
			return
		}
	}
}

// Backlog counts the messages that the index does not reach yet.
func (f Finder) Backlog(ctx context.Context) (int, error) {
	through, err := f.Store.TextIndex().Through(ctx)
	if err != nil {
		return 0, err
	}
	page, err := f.Store.List(ctx, store.Selection{After: through}, 0, 0)
	return page.Total, err
}

// catchUp indexes the mail up to a cursor, or all but a few messages of it.
func (f Finder) catchUp(ctx context.Context, end inbox.Cursor) error {
	for {
		through, err := f.Store.TextIndex().Through(ctx)
		if err != nil {
			return err
		}
		left, err := f.Store.Oldest(ctx, store.Selection{After: through}, few+1)
		if err != nil || len(left) <= few || left[0].Cursor > end {
			return err
		}
		if _, err := f.indexBatch(ctx, end, runtime.GOMAXPROCS(0)); err != nil {
			return err
		}
	}
}

// indexBatch indexes the oldest mail that is not yet, and says whether there may be more up to a cursor.
func (f Finder) indexBatch(ctx context.Context, end inbox.Cursor, workers int) (more bool, err error) {
	index := f.Store.TextIndex()
	leave, err := index.Turn(ctx)
	if err != nil {
		return false, err
	}
	defer leave()
	after, err := index.Through(ctx)
	if err != nil || after >= end {
		return false, err
	}
	items, err := f.Store.Oldest(ctx, store.Selection{After: after}, batchMessages)
	if err != nil {
		return false, err
	}
	for batch := range batches(items) {
		texts := make([]store.Text, len(batch))
		if err := f.visit(ctx, batch, workers, func(i int, m *Mail) { texts[i] = m.indexed() }); err != nil {
			return false, err
		}
		through := batch[len(batch)-1].Cursor
		return through < end, index.Extend(ctx, after, through, slices.DeleteFunc(texts, func(t store.Text) bool { return t.Cursor == 0 }))
	}
	return false, nil
}

func batches(items []store.Item) iter.Seq[[]store.Item] {
	return func(yield func([]store.Item) bool) {
		for left := items; len(left) > 0; {
			n := 0
			for size := 0; n < min(len(left), batchMessages) && size < batchBytes; n++ {
				size += left[n].Size
			}
			if !yield(left[:n]) {
				return
			}
			left = left[n:]
		}
	}
}

// visit loads a batch, and looks at each message that is still there, with its place in the batch.
func (f Finder) visit(ctx context.Context, batch []store.Item, workers int, look func(i int, m *Mail)) error {
	share := func(from, to int) (err error) {
		// Stored mail is read again at every start, so a fault in reading it must not end the process.
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("the message at cursor %d cannot be read: %v", batch[from].Cursor, cause)
			}
		}()
		for stored, err := range f.Store.Each(ctx, batch[from:to]) {
			if err != nil {
				return err
			}
			for batch[from].Cursor != stored.Cursor {
				from++
			}
			look(from, f.Mail(stored))
		}
		return nil
	}
	if workers = min(workers, len(batch)/4); workers <= 1 {
		return share(0, len(batch))
	}
	var group errgroup.Group
	for w := range workers {
		group.Go(func() error { return share(w*len(batch)/workers, (w+1)*len(batch)/workers) })
	}
	return group.Wait()
}
