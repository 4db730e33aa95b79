package engine

import (
	"context"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

const (
	// ShortQuiet is the quiet that ends a watch inside a step, and a trace on a server.
	ShortQuiet = 200 * time.Millisecond
	// FinalQuiet is the quiet that ends a run whose sender was not drained.
	FinalQuiet = 2 * time.Second
	// Deadline is how long a step waits, and how long a sender gets to repeat a mail whose answer it lost.
	Deadline = 5 * time.Second

	// flightPoll is the time between looks at a transaction that is still open.
	flightPoll = 5 * time.Millisecond
)

// Activity is one look at whether more may come.
type Activity struct {
	Seen
	// Drained says that the sender has nothing queued, and InFlight that a message has begun and not ended.
	Drained, InFlight bool
}

// Watch is the one rule for the end of a run: its sender is drained, or nothing has happened for long enough.
type Watch struct {
	// Look reads all that has arrived by now.
	Look func(context.Context) (Activity, error)
	// Quiet is how long nothing must happen, counted from Since at the earliest.
	// After an answer that a sender lost, it is at least Retry.
	Quiet, Retry time.Duration
	Since        time.Time
	// Patience bounds the wait. A watch that cannot end within it gives up at once.
	Patience time.Duration
}

// QuietFor returns how long nothing must happen after these attempts.
func (w Watch) QuietFor(attempts []inbox.Attempt) time.Duration {
	if slices.ContainsFunc(attempts, lineage.LostAnswer) {
		return max(w.Quiet, w.Retry)
	}
	return w.Quiet
}

// Await returns the end that the run came to, and the quiet on which an end by quiet rests.
// With an error, the end is open.
func (w Watch) Await(ctx context.Context) (record.End, time.Duration, error) {
	giveUp := time.Now().Add(w.Patience)
	for {
		now, err := w.Look(ctx)
		if err != nil {
			return record.EndOpen, 0, err
		}
		if now.Drained {
			return record.EndDrained, 0, nil
		}
		quiet := w.QuietFor(now.Attempts)
		wait := quiet - min(time.Since(w.Since), time.Since(now.Last))
		if wait <= 0 && !now.InFlight {
			return record.EndSettled, quiet, nil
		}
		if wait <= 0 {
			wait = flightPoll
		}
		if wait > time.Until(giveUp) {
			return record.EndOpen, 0, nil
		}
		if err := Sleep(ctx, wait); err != nil {
			return record.EndOpen, 0, err
		}
	}
}

// Sleep waits, unless the context ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
