package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

const (
	// flightPoll is the time between looks at a transaction that is still open.
	flightPoll = 5 * time.Millisecond
	// maxIdleRounds is how often an end asks the idle probe, if mail goes on coming after each answer.
	maxIdleRounds = 3
)

var (
	errInterrupted = errors.New("the run was interrupted")
	errStillOpen   = errors.New("a sender is still in the middle of a message")
)

// ending is what a run knows of whether more mail will come.
type ending struct {
	drained *drainMark
	// slowest is the longest that a mail has taken to come. A copy may take as long.
	slowest    time.Duration
	lastAction time.Time
	// unconfirmed says that the last trigger may still be under way, so that an empty queue means nothing.
	unconfirmed bool
	// These are set by Settle. A later step clears end.
	end   record.End
	quiet time.Duration
	gone  []string
}

// drainMark is the moment at which the sender had nothing queued.
type drainMark struct {
	at       time.Time
	messages int
	// inStep says that a step asked the idle probe for its own sake.
	inStep bool
}

func (Drained) kind() record.StepKind { return record.StepDrained }

func (d Drained) do(ctx context.Context, a *stepRun) {
	a.Step.Name = "the sender is drained"
	if mark := a.drain(ctx, d.Until); mark != nil {
		a.then = func(int) { a.ending.drained = mark }
	}
}

// drain waits until the sender has nothing queued, and returns that moment, or nil.
func (a *stepRun) drain(ctx context.Context, until Effect) *drainMark {
	const want = "nothing left to send"
	stops, before := a.app.awaitUp(ctx), len(a.subs.List)
	if until.Probe == nil && until.Name == "" {
		a.pass(want, "the test says so")
	} else if a.awaitDrained(ctx, until); !a.ok() {
		return nil
	}
	// A transaction that a drained sender has left open has been given up.
	if err := a.awaitFlights(ctx, true); err != nil && !errors.Is(err, errStillOpen) {
		a.unknown(want, err.Error())
		return nil
	}
	if a.crashedSince(ctx, &stops) {
		a.subs.List = a.subs.List[:before]
		return a.drain(ctx, until)
	}
	return &drainMark{at: a.now(), messages: len(a.view.Look().Messages)}
}

// SetIdle gives the run its [Options.Idle], for a probe that needs the run or its application to exist first.
func (r *Run) SetIdle(idle Effect) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = &idle
}

// idleProbe returns the probe that says when the sender is idle, if there is one and its word counts now.
func (r *Run) idleProbe() *Effect {
	failure := r.checkApp()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ending.unconfirmed || failure != nil {
		return nil
	}
	return r.idle
}

// awaitIdle is for a step that needs the sender to have finished. It says whether the idle probe said so.
func (r *Run) awaitIdle(ctx context.Context) bool {
	idle := r.idleProbe()
	if idle == nil {
		return false
	}
	mark := (&stepRun{Run: r}).drain(ctx, *idle)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ending.drained = mark; mark != nil {
		mark.inStep = true
	}
	return mark != nil
}

// isDrained says whether a drained step still holds.
func (r *Run) isDrained(seen engine.Seen) bool {
	r.mu.Lock()
	mark := r.ending.drained
	r.mu.Unlock()
	// A line may reach us late, so it is its own time that tells of new work.
	newWork := func(line record.Evidence) bool {
		return lineage.LoggedAfter(line.Time, mark.at) && line.Kind != record.KindSend && line.Kind != record.KindEffect
	}
	return mark != nil && !r.sink.relayed() && len(seen.Messages) == mark.messages && !slices.ContainsFunc(seen.Evidence, newWork)
}

// noteDelay records how long a mail took to come.
func (r *Run) noteDelay(took time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ending.slowest = max(r.ending.slowest, took)
}

// watch returns the rule for a quiet that is at least so long.
func (r *Run) watch(least time.Duration) engine.Watch {
	r.mu.Lock()
	defer r.mu.Unlock()
	return engine.Watch{Quiet: max(least, r.ending.slowest), Retry: r.options.Within}
}

// settleWindow is how long a watch inside a step lasts.
func (r *Run) settleWindow() time.Duration {
	return r.watch(r.options.shortQuiet()).QuietFor(r.view.Look().Attempts)
}

// openFlights returns the IDs of the open transactions that are certainly this run's, and of those that may be.
func (r *Run) openFlights(ctx context.Context) (certain, possible []string, err error) {
	open, err := r.sink.outlet.InFlight(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("the mail cannot be read: %w", err)
	}
	for _, attempt := range open {
		if mine, others := r.view.Whose(attempt.Envelope.To...); mine {
			certain = append(certain, attempt.ID)
		} else if !others {
			possible = append(possible, attempt.ID)
		}
	}
	return certain, possible, nil
}

// awaitFlights waits for the transactions that are open now and may be this run's, and then reads the source.
func (r *Run) awaitFlights(ctx context.Context, onlyCertain bool) error {
	deadline := time.Now().Add(r.options.Within)
	certain, possible, err := r.openFlights(ctx)
	waiting := certain
	if !onlyCertain {
		waiting = slices.Concat(certain, possible)
	}
	for err == nil && len(waiting) > 0 && time.Now().Before(deadline) {
		if err = pause(ctx, flightPoll); err == nil {
			certain, possible, err = r.openFlights(ctx)
			waiting = slices.DeleteFunc(waiting, func(id string) bool { return !slices.Contains(certain, id) && !slices.Contains(possible, id) })
		}
	}
	if err == nil {
		err = r.sync(ctx)
	}
	if err == nil && slices.ContainsFunc(waiting, func(id string) bool { return slices.Contains(certain, id) }) {
		return errStillOpen
	}
	return err
}

// Settle waits for the run's end, as Close does, so that the application can be stopped in between.
func (r *Run) Settle(ctx context.Context) {
	r.mu.Lock()
	settled := r.ending.end != ""
	r.mu.Unlock()
	if settled {
		return
	}
	end, quiet := record.EndOpen, time.Duration(0)
	if stuck := r.memory.clockCanMove(); stuck != nil {
		r.appFailed("the bubble's clock can move", nil, stuck, "open real sockets outside the bubble, or not at all")
	} else {
		stops := r.app.awaitUp(ctx)
		r.beforeStep(ctx, record.StepDrained)
		for end, quiet = r.awaitEnd(ctx); r.crashedSince(ctx, &stops); {
			end, quiet = r.awaitEnd(ctx)
		}
	}
	var gone []string
	if r.checkApp() == nil && end == record.EndSettled {
		gone = r.network.Gone(ctx)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ending.end, r.ending.quiet, r.ending.gone = end, quiet, gone
}

func (r *Run) awaitEnd(ctx context.Context) (record.End, time.Duration) {
	// Mail or a line that comes after the probe's answer undoes it, so it is asked again.
	for round := 0; round < maxIdleRounds && r.endByIdle(ctx) && !r.sink.relayed(); round++ {
		if r.awaitChain(ctx); r.isDrained(r.view.Look()) {
			break
		}
	}
	watch := r.watch(r.options.finalQuiet())
	if r.checkApp() != nil {
		watch = engine.Watch{Quiet: r.options.shortQuiet()} // a dead application sends no more
	}
	watch.Since = time.Now()
	watch.Patience = 2*max(watch.Quiet, watch.Retry) + r.options.Within
	first := true
	watch.Look = func(ctx context.Context) (engine.Activity, error) {
		r.awaitChain(ctx)
		// Others' open transactions are waited for only once the quiet has passed.
		err := r.awaitFlights(ctx, first)
		first = false
		seen := r.view.Look()
		open := errors.Is(err, errStillOpen)
		if open {
			err = nil
		}
		return engine.Activity{Seen: seen, Drained: r.isDrained(seen), InFlight: open}, cmp.Or(err, ctx.Err())
	}
	end, quiet, _ := watch.Await(ctx) // an error shows again in the last read
	return end, quiet
}

// endByIdle applies the idle probe as a step of its own, and says whether it held.
func (r *Run) endByIdle(ctx context.Context) bool {
	idle := r.idleProbe()
	if idle == nil || ctx.Err() != nil {
		return false
	}
	return !(&stepRun{Run: r}).perform(ctx, Label{Name: "the sender is idle"}, Drained{Until: *idle}).Failed
}

// noteEnding keeps track of what a step means for the run's end. The caller holds the lock.
func (r *Run) noteEnding(step record.Step) {
	if step.Blocked || step.Kind == record.StepApp {
		return
	}
	r.ending.end = ""
	traits := steps.Of(step.Kind)
	if traits.Acts {
		r.ending.drained, r.ending.lastAction = nil, time.Now()
	}
	// A caller that acts unseen may give the application new work before its next step.
	if mark := r.ending.drained; mark != nil && mark.inStep && r.actsUnseen {
		r.ending.drained = nil
	}
	if traits.Triggers {
		r.ending.unconfirmed = slices.ContainsFunc(step.Checks, func(c record.Check) bool { return c.Status == record.Unknown })
	}
}

// awaitChain gives a chain with a gap until the deadline, counted from the last thing that happened.
func (r *Run) awaitChain(ctx context.Context) {
	r.mu.Lock()
	since := r.ending.lastAction
	r.mu.Unlock()
	if last := r.view.Look().Last; last.After(since) {
		since = last
	}
	// An error shows again in the read that follows.
	_, _ = r.await(ctx, r.options.Within-time.Since(since), func(seen engine.Seen) bool {
		if len(seen.Evidence) == 0 && !r.policy.RequireEvidence && len(r.policy.Tools) == 0 {
			return true
		}
		rec := r.compile(seen)
		if r.isDrained(seen) {
			rec.End = record.EndDrained
		}
		return !judge.Pending(rec, r.decoded)
	})
}
