package store

import (
	"context"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// The ledger holds what a sink must remember beside mail, such as idempotency keys.
// A store in memory has none, since it lasts no longer than the sink's own memory.

// faultPrefix begins the keys that Clear leaves: a fault stays armed until it is removed.
const faultPrefix = "fault"

// ledgerEntry is a value to write. A nil value removes the key.
type ledgerEntry struct {
	key     string
	value   []byte
	expires time.Time
}

// Get returns the ledger's value under a key, or nil if it has none or that has expired.
func (s *Store) Get(ctx context.Context, key string) ([]byte, error) {
	value, err := s.backend.value(ctx, key)
	return value, s.outage.noting(err)
}

// Update replaces the value under a key while no one else can write, and keeps it for a time. Nil removes it.
func (s *Store) Update(ctx context.Context, key string, keep time.Duration, change func(old []byte) []byte) error {
	return s.outage.noting(s.write(ctx, func(p *plan) error {
		old, err := p.store.value(ctx, key)
		if err == nil {
			p.ledger = append(p.ledger, ledgerEntry{key, change(old), time.Now().Add(keep)})
		}
		return err
	}))
}

// AddWith is [Store.Add] together with a write to the ledger. Both last, or neither does.
func (s *Store) AddWith(key string, value []byte, keep time.Duration, attempt inbox.Attempt, delivered ...inbox.Message) error {
	return s.append(context.Background(), s.mailRecords(attempt, delivered), ledgerEntry{key, value, time.Now().Add(keep)})
}
