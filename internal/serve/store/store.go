// Package store keeps a server's mail, attempts and evidence: in memory, in a
// data folder or in PostgreSQL.
//
// A store is a log of records, each at its own cursor. [Store] holds the rules,
// such as what a deletion leaves behind, and a backend holds the records.
package store

import (
	"cmp"
	"context"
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
	// ErrFull says that there is no room for a write. Deleting still works.
	ErrFull = errors.New("the disk is full")
	// ErrUnavailable says that the database did not do what it was asked. It may later.
	ErrUnavailable = errors.New("cannot be used")
)

// Options set up a store. The zero value keeps up to [DefaultMaxBytes] in memory.
type Options struct {
	// Dir is a data folder, which is made if need be, and Database the URL of a
	// PostgreSQL database. Without either, all is kept in memory.
	Dir, Database string
	// MaxBytes, MaxMessages and MaxAge, if set, drop the oldest mail. Only memory has a default limit.
	MaxBytes    int64
	MaxMessages int
	MaxAge      time.Duration
	// TraceHeaders names further headers that carry a trace ID.
	TraceHeaders []string
	// Log hears of dropped mail, and of the progress of a migration.
	Log *slog.Logger
}

// Store is an [inbox.Store] that can also be listed, searched and edited. It is safe for concurrent use.
type Store struct {
	options Options
	backend backend
	changes signal
	drops   dropLog
	outage  outage

	queueMu sync.Mutex
	queue   []*addition

	// open ends when the store is closed.
	open      context.Context
	stop      context.CancelFunc
	closeOnce sync.Once
	chores    sync.WaitGroup
}

// Open returns a store, which must be closed.
func Open(options Options) (*Store, error) {
	if options.MaxBytes < 0 || options.MaxMessages < 0 || options.MaxAge < 0 {
		return nil, errors.New("a limit on size, count or age cannot be negative")
	}
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	s := &Store{options: options, outage: outage{recording: newTurns()}}
	var err error
	switch {
	case options.Dir != "" && options.Database != "":
		return nil, errors.New("mail is kept in a data folder or in a database, not in both; sentproof copy moves it from one to the other")
	case options.Database != "":
		s.backend, err = openPostgres(options, &s.changes, &s.outage)
	case options.Dir != "":
		s.backend, err = openFolder(options)
	default:
		s.options.MaxBytes = cmp.Or(options.MaxBytes, DefaultMaxBytes)
		s.backend = newMemory(options)
	}
	if err != nil {
		return nil, err
	}
	s.open, s.stop = context.WithCancel(context.Background())
	s.expire()
	if options.Dir+options.Database != "" {
		s.chores.Go(s.keepRecordingOutages)
	}
	if options.MaxAge > 0 {
		s.chores.Go(s.keepExpiring)
	}
	return s, nil
}

// Identity tells one store's cursors from another's. In memory it ends with the process.
type Identity struct {
	ID string
	// UIDValidity is IMAP's. A store that was made later has a greater one.
	UIDValidity uint32
}

// UIDValidity counts ticks since 2026, which keeps it below 2^31 for 17 years.
const (
	validityEpoch = 1767225600
	validityTick  = 250 * time.Millisecond
)

func newIdentity() Identity {
	return Identity{rand.Text(), uint32(max(time.Since(time.Unix(validityEpoch, 0))/validityTick, 1))}
}

// AwaitUnique returns once no store that is made from now on can have the same UIDValidity.
func (id Identity) AwaitUnique() {
	if wait := time.Until(time.Unix(validityEpoch, 0).Add(time.Duration(id.UIDValidity+1) * validityTick)); wait <= validityTick {
		time.Sleep(wait)
	}
}

// Identity implements [Watcher].
func (s *Store) Identity() Identity { return s.backend.identity() }

// Stats counts what a store holds.
type Stats struct {
	Messages, Unread, Attempts, Evidence int
	// Bytes is the size that MaxBytes limits: messages, attempts, evidence and documents.
	Bytes int64
	// End is the newest cursor.
	End inbox.Cursor
	// Cleared is the cursor through which [Store.Clear] last removed everything.
	Cleared inbox.Cursor
	// Revision is for [Store.Edits].
	Revision Revision
}

// Stats implements [Watcher].
func (s *Store) Stats(ctx context.Context) (Stats, error) {
	h, err := s.backend.head(ctx)
	return h.stats(), err
}

func (h head) stats() Stats {
	return Stats{
		Messages: h.count[kindMessage], Unread: h.unread, Attempts: h.count[kindAttempt], Evidence: h.count[kindEvidence],
		Bytes: h.bytes, End: h.end, Cleared: h.cleared, Revision: h.revision,
	}
}

// Ready says why the store cannot take mail, or returns nil.
func (s *Store) Ready(ctx context.Context) error { return s.backend.ready(ctx) }

// Changed implements [Watcher].
func (s *Store) Changed() <-chan struct{} { return s.changes.next() }

// Close waits for the write in progress and lets go of the backend. Closing twice is harmless.
func (s *Store) Close() (err error) {
	s.closeOnce.Do(func() {
		s.stop()
		s.chores.Wait()
		err = s.backend.close()
		s.changes.raise()
		s.drops.flush(s.options.Log)
	})
	return err
}

// signal wakes all who wait for it. The zero value is ready.
type signal struct {
	mu      sync.Mutex
	waiting chan struct{}
}

func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

func (s *signal) raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}
