package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/faketime"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// maxOffset keeps a run's clock within what certificates, cookies and other programs can count.
const maxOffset = 10 * 365 * 24 * time.Hour

// Advance moves the run's clock forward, and with it the sink, the providers and the judge. The
// application follows by [Options.Clock], [Options.FakeTime] or [Options.InMemory], one of which must be set.
type Advance struct {
	By time.Duration
}

// ProviderClock is the [Options.Clock] of an application whose only timers are a provider's scheduled sends.
func ProviderClock(context.Context, time.Time) error { return nil }

// clock is real time, moved by jumps. It is safe for concurrent use.
type clock struct {
	// fake moves the clock of the programs that the run starts.
	fake *faketime.Clock

	mu     sync.Mutex
	offset time.Duration
	jumps  []record.Jump
}

func (c *clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().Add(c.offset)
}

func (c *clock) jump(by time.Duration) (offset time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.jumps = append(c.jumps, record.Jump{From: time.Now().Add(c.offset), By: by})
	c.offset += by
	return c.offset
}

// live lets the time pass, which in a bubble takes none.
func (c *clock) live(ctx context.Context, by time.Duration) error {
	c.mu.Lock()
	c.jumps = append(c.jumps, record.Jump{From: time.Now(), By: by, Lived: true})
	c.mu.Unlock()
	return pause(ctx, by)
}

// now reads the run's clock. Every time in a record is on it; deadlines are not.
func (r *Run) now() time.Time { return r.clock.Now() }

// clockOffset returns how far the run's clock is ahead of real time.
func (r *Run) clockOffset() time.Duration {
	r.clock.mu.Lock()
	defer r.clock.mu.Unlock()
	return r.clock.offset
}

// addJumps gives a record its jumps, and puts on the run's clock the times of a sink that others use too.
func (r *Run) addJumps(rec *record.Record) {
	r.clock.mu.Lock()
	rec.Jumps = slices.Clone(r.clock.jumps)
	r.clock.mu.Unlock()
	if len(rec.Jumps) == 0 || r.ownsSink() {
		return
	}
	clock := lineage.ClockOf(rec)
	convert := func(t *time.Time) { *t = clock.FromReal(*t) }
	for i := range rec.Messages {
		convert(&rec.Messages[i].Received)
	}
	for i := range rec.Attempts {
		convert(&rec.Attempts[i].Started)
		convert(&rec.Attempts[i].Ended)
	}
}

func (Advance) kind() record.StepKind { return record.StepAdvance }

func (v Advance) do(ctx context.Context, a *stepRun) {
	const want = "the application's clock moves"
	a.Step.Name = "advance " + wording.Duration(v.By)
	switch {
	case v.By <= 0:
		a.misused("the clock only moves forward, so not by %s", v.By)
		return
	case v.By > maxOffset-a.clockOffset():
		a.misused("the clock moves by at most 10 years in all")
		return
	case !a.options.hasClock():
		a.misused("nothing moves the application's clock: set Clock, FakeTime or InMemory")
		return
	}
	if err := a.advance(ctx, v.By); err != nil {
		a.unknown(want, err.Error()).Next = "what follows would prove nothing: mend the way in which the application follows the clock"
		return
	}
	rec := record.Record{Started: a.started}
	a.addJumps(&rec)
	a.pass(want, "it is "+lineage.ClockOf(&rec).Format(a.now()))
}

func (r *Run) advance(ctx context.Context, by time.Duration) error {
	if r.options.InMemory {
		if err := r.clock.live(ctx, by); err != nil {
			return err
		}
		return r.tellTime(ctx)
	}
	// Work that is under way would find its timeouts and leases run out.
	if _, err := r.awaitRest(ctx); err != nil {
		return err
	}
	if err := r.checkFakeTime(); err != nil {
		return err
	}
	offset := r.clock.jump(by)
	if r.clock.fake != nil {
		if err := r.clock.fake.Set(offset); err != nil {
			return err
		}
		// A jump wakes no timer that is already waiting, but any input does.
		if app := r.app.current(); app != nil && app.Ready != "" {
			if err := r.awaitReady(ctx, app, min(app.within(), r.options.Within)); err != nil {
				return fmt.Errorf("after the jump, %w", err)
			}
		}
	}
	if r.ownsSink() {
		if err := r.sink.local().Sink.ReleaseDue(); err != nil {
			return err
		}
	}
	return r.tellTime(ctx)
}

// tellTime calls the hook, if there is one.
func (r *Run) tellTime(ctx context.Context) error {
	if r.options.Clock == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, max(r.options.Within, leastReadTime))
	defer cancel()
	if err := r.options.Clock(ctx, r.now()); err != nil {
		return fmt.Errorf("the clock's hook failed: %w", err)
	}
	return nil
}

// checkFakeTime returns an error if the application could not see a jump.
func (r *Run) checkFakeTime() error {
	if r.clock.fake == nil {
		return nil
	}
	app := r.app.current()
	if app == nil || app.group == nil {
		return errors.New("faketime moves only the clock of an application that the run starts")
	}
	return faketime.Check(app.group.Members())
}

// setUpClock prepares what the options ask for. The caller must release it.
func (r *Run) setUpClock() (err error) {
	switch {
	case r.options.InMemory:
		r.memory, err = newMemory()
	case r.options.FakeTime:
		r.clock.fake, err = faketime.New()
	}
	return err
}

func (r *Run) releaseClock() {
	if r.memory != nil {
		r.memory.bubble.Leave()
	}
	if r.clock.fake != nil {
		_ = r.clock.fake.Close() // the verdict stands, whatever removing a file says
	}
}
