// Package store keeps a server's mail, attempts and evidence, in memory or in
// a data folder.
//
// A store is a log of records, each at its own cursor. The catalog that finds
// them is always in memory; only the shelf that holds their contents differs.
package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// DefaultMaxBytes is how much a store in memory holds unless told otherwise.
const DefaultMaxBytes = 1 << 30

var (
	// ErrNotFound says that the store has nothing with that ID, or no longer.
	ErrNotFound = errors.New("not in the store")
	// ErrClosed says that the store was used after Close.
	ErrClosed = errors.New("the store is closed")
)

// Options set up a store. The zero value keeps up to [DefaultMaxBytes] in memory.
type Options struct {
	// Dir is the data folder, which is made if need be. Without one, all is kept in memory.
	Dir string
	// MaxBytes, MaxMessages and MaxAge, if set, drop the oldest mail. A data folder has no default limit.
	MaxBytes    int64
	MaxMessages int
	MaxAge      time.Duration
	// TraceHeaders names further headers that carry a trace ID.
	TraceHeaders []string
	// Log hears of dropped mail.
	Log *slog.Logger
}

// shelf holds the contents of records. One goroutine at a time commits, while any number load.
type shelf interface {
	// commit makes all of a change last, or none of it.
	commit(*change) error
	// load and keys return ErrNotFound for a record that was removed.
	load(inbox.Cursor, kind) (*record, error)
	keys(inbox.Cursor) ([]key, error)
	close() error
}

// Store is an [inbox.Store] that can also be listed, searched and edited. It is safe for concurrent use.
type Store struct {
	options Options
	id      string
	shelf   shelf

	queueMu sync.Mutex
	queue   []*addition

	// writeMu is held from planning a change until the catalog shows it. Its holder reads the catalog without mu.
	writeMu sync.Mutex
	drops   dropLog

	mu      sync.RWMutex
	catalog *catalog
	changed chan struct{}
	closed  bool

	stopExpiry chan struct{}
	expiry     sync.WaitGroup
}

var _ inbox.Store = (*Store)(nil)

// Open returns a store, which must be closed.
func Open(options Options) (*Store, error) {
	if options.MaxBytes < 0 || options.MaxMessages < 0 || options.MaxAge < 0 {
		return nil, errors.New("a limit on size, count or age cannot be negative")
	}
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	s := &Store{options: options, catalog: newCatalog(), changed: make(chan struct{}), stopExpiry: make(chan struct{})}
	if options.Dir == "" {
		s.options.MaxBytes = cmp.Or(options.MaxBytes, DefaultMaxBytes)
		s.id, s.shelf = rand.Text(), newMemoryShelf()
	} else {
		folder, err := openFolder(options.Dir, s.catalog)
		if err != nil {
			return nil, err
		}
		s.id, s.shelf = folder.id, folder
	}
	s.expire()
	if options.MaxAge > 0 {
		s.expiry.Go(s.keepExpiring)
	}
	return s, nil
}

// ID names the store that cursors belong to. It outlives the process only with a data folder.
func (s *Store) ID() string { return s.id }

// Stats counts what a store holds.
type Stats struct {
	Messages, Unread, Attempts, Evidence int
	// Bytes is the size that MaxBytes limits: messages, attempts and evidence.
	Bytes int64
	// End is the newest cursor.
	End inbox.Cursor
	// Revision is for [Store.Edits].
	Revision Revision
}

// Stats returns the counts of this moment, at no cost.
func (s *Store) Stats() Stats {
	s.mu.RLock()
	defer s.mu.RUnlock()
	c := s.catalog
	return Stats{
		Messages: c.count[kindMessage], Unread: c.unread, Attempts: c.count[kindAttempt], Evidence: c.count[kindEvidence],
		Bytes: c.bytes, End: c.end, Revision: c.edits.revision,
	}
}

// Changed returns a channel that is closed at the next change of any kind, flags and Close included.
// Get it before looking at the store, so that no change falls between the two.
func (s *Store) Changed() <-chan struct{} {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.changed
}

// Close waits for the write in progress and lets go of the data folder. Closing twice is harmless.
func (s *Store) Close() error {
	defer s.expiry.Wait()
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	if s.closed {
		return nil
	}
	s.mu.Lock()
	s.closed = true
	close(s.changed)
	s.mu.Unlock()
	close(s.stopExpiry)
	s.drops.flush(s.options.Log)
	return s.shelf.close()
}
