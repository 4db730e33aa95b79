package store

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/sentproof/sentproof/inbox"
)

// shelf holds the contents of records. One goroutine at a time commits, while any number load.
type shelf interface {
	// commit makes all of a change last, or none of it.
	commit(*change) error
	// load and keys return ErrNotFound for a record that was removed.
	load(row) (*record, error)
	keys(inbox.Cursor) ([]key, error)
	value(key string) ([]byte, error)
	// ready is called between commits.
	ready() error
	close() error
}

// local is the backend of one process. The catalog that finds its records is
// always in memory, and the shelf that holds them is in memory or in a data folder.
type local struct {
	id    Identity
	shelf shelf
	texts *fts

	// writeMu is held from planning a change until the catalog shows it.
	writeMu sync.Mutex

	mu      sync.RWMutex
	catalog *catalog
	closed  bool
}

func (l *local) identity() Identity { return l.id }

func (l *local) textIndex() TextIndex { return l.texts }

// look reads the catalog.
func (l *local) look(ctx context.Context, read func(*catalog)) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.closed {
		return ErrClosed
	}
	read(l.catalog)
	return ctx.Err()
}

func (l *local) head(ctx context.Context) (h head, err error) {
	err = l.look(ctx, func(c *catalog) { h = c.head })
	return h, err
}

func (l *local) find(ctx context.Context, f filter) (result found, err error) {
	err = l.look(ctx, func(c *catalog) { result = c.find(f) })
	return result, err
}

func (l *local) forgottenFilter(ctx context.Context, _ head) (b bloom, err error) {
	err = l.look(ctx, func(c *catalog) { b = c.filter })
	return b, err
}

func (l *local) value(_ context.Context, key string) ([]byte, error) { return l.shelf.value(key) }

func (l *local) tags(ctx context.Context) (map[string]int, error) {
	counts := map[string]int{}
	return counts, l.look(ctx, func(c *catalog) {
		for _, t := range c.tagged {
			counts[t.name] = len(t.messages)
		}
	})
}

func (l *local) edits(ctx context.Context, since Revision) (e Edits, err error) {
	err = l.look(ctx, func(c *catalog) {
		e = Edits{Revision: c.revision, TooMany: c.revision-since > keptEdits}
		for ; since < c.revision && !e.TooMany; since++ {
			e.Messages = append(e.Messages, c.edited[since%keptEdits])
		}
	})
	return e, err
}

func (l *local) load(ctx context.Context, rows []row) ([]*record, error) {
	records := make([]*record, 0, len(rows))
	for _, at := range rows {
		switch r, err := l.shelf.load(at); {
		case errors.Is(err, ErrNotFound):
		case err != nil || ctx.Err() != nil:
			return nil, cmp.Or(err, ctx.Err())
		default:
			records = append(records, r)
		}
	}
	return records, nil
}

func (l *local) keys(_ context.Context, rows []row) (keys [][]key, err error) {
	keys = make([][]key, len(rows))
	for i, r := range rows {
		if keys[i], err = l.shelf.keys(r.Cursor); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

func (l *local) write(ctx context.Context, plan func(reader, *change) error) error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	h, err := l.head(ctx)
	if err != nil {
		return err
	}
	ch := &change{head: h}
	if err := plan(l, ch); err != nil || ch.isEmpty() {
		return err
	}
	if err := l.shelf.commit(ch); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.catalog.apply(ch)
	return nil
}

func (l *local) ready(ctx context.Context) error {
	return l.write(ctx, func(reader, *change) error { return l.shelf.ready() })
}

func (l *local) close() error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.texts.close()
	return l.shelf.close()
}
