// Package traces gathers all that a server knows of one trace into a record for the judge.
package traces

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

const (
	// settle is the quiet time that ends a trace, and maxLooks how often a request waits for it.
	settle   = 200 * time.Millisecond
	maxLooks = 10
	// retryTime is the quiet time after a lost reply, which a sender may answer by sending again.
	retryTime = 5 * time.Second
)

// Store is what a [Keeper] needs of a store.
type Store interface {
	inbox.Source
	engine.Index
	store.Watcher
	store.Lister
	store.Loader
	store.Recorder
}

// Keeper takes in evidence and gathers traces. It is safe for concurrent use.
type Keeper struct {
	Store Store
	// TraceHeaders are those of the store's options.
	TraceHeaders []string
	// InFlight returns the attempts that have begun and are not yet stored.
	InFlight func() []inbox.Attempt

	lastLog atomic.Pointer[time.Time]
}

// Record returns what is known of a trace. Unless the sender is known to be
// drained, it first gives a trace that was just active a moment to go quiet.
func (k *Keeper) Record(ctx context.Context, id string, drained bool) (*record.Record, error) {
	before := -1
	for look := 1; ; look++ {
		rec, err := k.look(ctx, id)
		if err != nil {
			return nil, err
		}
		size := len(rec.Messages) + len(rec.Attempts) + len(rec.Evidence) + len(rec.Gaps)
		mailQuiet, quiet := k.quiet(rec)
		switch {
		case drained:
			rec.End = record.EndDrained
		case size == 0 || look == maxLooks || (mailQuiet < retryTime && lostReply(rec.Attempts)):
			rec.End = record.EndOpen
		case quiet >= settle || size == before:
			rec.End, rec.Settled = record.EndSettled, max(quiet, settle)
		default:
			before = size
			select {
			case <-time.After(settle - quiet):
				continue
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		return rec, nil
	}
}

// IsEmpty says whether the server knows nothing at all of a record's trace.
func IsEmpty(rec *record.Record) bool {
	return len(rec.Messages)+len(rec.Attempts)+len(rec.Evidence)+len(rec.Gaps) == 0
}

// quiet returns how long ago the trace's last mail came, and how long ago that or any log did.
func (k *Keeper) quiet(rec *record.Record) (mail, all time.Duration) {
	mail = 24 * time.Hour
	for _, m := range rec.Messages {
		mail = min(mail, rec.Closed.Sub(m.Received))
	}
	for _, a := range rec.Attempts {
		mail = min(mail, rec.Closed.Sub(a.Started), rec.Closed.Sub(a.Ended))
	}
	all = mail
	if logged := k.lastLog.Load(); logged != nil {
		all = min(all, rec.Closed.Sub(*logged))
	}
	return mail, max(all, 0)
}

func lostReply(attempts []inbox.Attempt) bool {
	return slices.ContainsFunc(attempts, func(a inbox.Attempt) bool {
		return slices.ContainsFunc(a.Failures, func(f inbox.Failure) bool { return f.At == inbox.StageAck || f.At == inbox.StageQuit })
	})
}

func (k *Keeper) look(ctx context.Context, id string) (*record.Record, error) {
	// Asked first, so that a message that lands meanwhile is seen in one place or the other.
	open := k.InFlight()
	g := newGathering(k, id)
	if err := g.run(ctx); err != nil {
		return nil, err
	}
	connections := map[string]bool{}
	for _, a := range g.rec.Attempts {
		connections[a.Connection] = a.Connection != ""
	}
	for _, a := range open {
		ours := slices.ContainsFunc(a.Envelope.To, func(to string) bool { return g.recipients[strings.ToLower(to)] })
		if (ours || connections[a.Connection]) && !g.attempts[a.ID] {
			g.gap("no mail is still on its way", fmt.Sprintf("a message for %s has begun and not ended", strings.Join(a.Envelope.To, ", ")),
				"ask again once the sender has finished")
		}
	}
	return g.rec, nil
}
