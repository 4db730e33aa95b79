package smtpsink

import (
	"context"
	"time"

	"github.com/sentproof/sentproof/smtpsink/internal/ledger"
)

// Ledger keeps small values that outlive a sink, or that several sinks share. It is safe for concurrent use.
type Ledger interface {
	// Get returns the value under a key, or nil if there is none or it has expired.
	Get(ctx context.Context, key string) ([]byte, error)
	// Update replaces the value under a key by what change makes of it, while nobody else
	// can. Nil stands for no value, both ways. The new value expires after keep.
	// Change is quick, does not use the ledger, and may be called more than once.
	Update(ctx context.Context, key string, keep time.Duration, change func(old []byte) []byte) error
}

// Forget drops what the providers' APIs remember in memory, such as idempotency keys. It leaves a [Config.Ledger] alone.
func (s *Sink) Forget() {
	if own, ok := s.ledger.(*ledger.Memory); ok && s.config.Ledger == nil {
		own.Clear()
		s.schedule.forgetSent()
	}
}
