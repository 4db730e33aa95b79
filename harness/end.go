package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/capture"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// flightPoll is the time between looks at a transaction that is still open.
const flightPoll = 5 * time.Millisecond

var (
	errInterrupted = errors.New("the run was interrupted")
	errStillOpen   = errors.New("a sender is still in the middle of a message")
)

// ending is what a run knows of whether more mail will come.
type ending struct {
	drained *drainMark
	// window is the least quiet time that the run's own history calls for.
	window     time.Duration
	lastAction time.Time
	// end is set by Settle, and cleared by a later step.
	end   record.End
	quiet time.Duration
}

// drainMark is the moment at which the sender had nothing queued.
type drainMark struct {
	at       time.Time
	messages int
}

func (Drained) kind() record.StepKind { return record.StepDrained }

func (d Drained) do(ctx context.Context, a *act) {
	const want = "nothing left to send"
	a.Step.Name = "the sender is drained"
	if d.Until.Probe == nil && d.Until.Name == "" {
		a.pass(want, "the test says so")
	} else if a.awaitDrained(ctx, d.Until); !a.ok() {
		return
	}
	// A transaction that a drained sender has left open has been given up.
	if err := a.awaitFlights(ctx, true); err != nil && !errors.Is(err, errStillOpen) {
		a.unknown(want, err.Error())
		return
	}
	mark := &drainMark{at: time.Now(), messages: len(a.view.Look().Messages)}
	a.then = func(int) { a.ending.drained = mark }
}

// isDrained says whether a drained step still holds.
func (r *Run) isDrained(seen capture.Seen) bool {
	r.mu.Lock()
	mark := r.ending.drained
	r.mu.Unlock()
	// A line may reach us late, so it is its own time that tells of new work.
	newWork := func(line record.Evidence) bool {
		return line.Time.After(mark.at) && line.Kind != record.KindSend && line.Kind != record.KindEffect
	}
	return mark != nil && !r.sink.outlet.IsMailbox() && len(seen.Messages) == mark.messages && !slices.ContainsFunc(seen.Evidence, newWork)
}

func (r *Run) widenWindow(window time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ending.window = max(r.ending.window, window)
}

func (r *Run) settleWindow() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return max(r.options.Settle, r.ending.window)
}

// awaitFlights waits for the transactions that are open now and may be this run's, and then reads the source.
func (r *Run) awaitFlights(ctx context.Context, onlyCertain bool) error {
	deadline := time.Now().Add(r.options.Within)
	var waiting map[string]bool
	for {
		open, err := r.sink.outlet.InFlight(ctx)
		if err != nil {
			return fmt.Errorf("the mail cannot be read: %w", err)
		}
		left, certain := map[string]bool{}, false
		for _, attempt := range open {
			mine, others := r.view.Whose(attempt.Envelope.To...)
			if (waiting == nil || waiting[attempt.ID]) && (mine || !others && !onlyCertain) {
				left[attempt.ID], certain = true, certain || mine
			}
		}
		if waiting = left; len(waiting) == 0 || time.Now().After(deadline) {
			if err := r.sync(ctx); err != nil || !certain {
				return err
			}
			return errStillOpen
		}
		if err := pause(ctx, flightPoll); err != nil {
			return err
		}
	}
}

// Settle waits for the run's end, as Close does, so that the application can be stopped in between.
func (r *Run) Settle(ctx context.Context) {
	r.mu.Lock()
	settled := r.ending.end != ""
	r.mu.Unlock()
	if settled {
		return
	}
	window := r.settleWindow()
	end := r.awaitEnd(ctx, window)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ending.end, r.ending.quiet = end, 0
	if end == record.EndSettled {
		r.ending.quiet = window
	}
}

func (r *Run) awaitEnd(ctx context.Context, window time.Duration) record.End {
	began := time.Now()
	giveUp := began.Add(2*window + r.options.Within)
	for ctx.Err() == nil {
		r.awaitChain(ctx)
		if r.sync(ctx) != nil {
			break
		}
		seen := r.view.Look()
		if r.isDrained(seen) {
			err := r.awaitFlights(ctx, true)
			if (err == nil || errors.Is(err, errStillOpen)) && r.isDrained(r.view.Look()) {
				return record.EndDrained
			}
		}
		if pause(ctx, window-min(time.Since(began), time.Since(seen.Last))) != nil || r.awaitFlights(ctx, false) != nil {
			break
		}
		if r.view.Look().Last.Equal(seen.Last) {
			return record.EndSettled
		}
		if time.Now().After(giveUp) {
			break
		}
	}
	return record.EndOpen
}

// awaitChain gives a chain with a gap until the deadline, counted from the last thing that happened.
func (r *Run) awaitChain(ctx context.Context) {
	r.mu.Lock()
	since := slices.MaxFunc([]time.Time{r.started, r.ending.lastAction}, time.Time.Compare)
	r.mu.Unlock()
	since = slices.MaxFunc([]time.Time{since, r.view.Look().Last}, time.Time.Compare)
	// An error shows again in the read that follows.
	_, _ = r.await(ctx, r.options.Within-time.Since(since), func(seen capture.Seen) bool {
		rec := r.compile(seen)
		if r.isDrained(seen) {
			rec.End = record.EndDrained
		}
		return !judge.Pending(rec)
	})
}
