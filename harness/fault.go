package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/outlet"
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/smtpsink"
)

// The faults that act on the application. The sink only stalls for them.
const (
	doCrash   = "crash"
	doReplica = "replica"
)

// replicaTime is how long the first copy is held while the second works.
const replicaTime = 300 * time.Millisecond

// Fault makes the sink fail on purpose. On a sink that others use too, To
// must be set. A fault that never fires is unknown.
//
// Beside what the sink can do, Do may act on an application from StartApp.
// "crash" kills it while the sink holds it, by default at ack, and starts it again.
// "replica" starts a second copy and pauses it. That resumes while the sink
// holds the first, by default at data and for 300 ms, and lives until the run ends.
type Fault smtpsink.Fault

// armedFault is a fault with the place of the step that answers for it.
type armedFault struct {
	outlet.Injection
	step    int
	crashes bool
	times   int
}

// faultWatch holds the goroutines that act when a fault fires.
type faultWatch struct {
	sync.WaitGroup
	stops []context.CancelFunc
}

// atSink returns what the sink must do for the fault.
func (f Fault) atSink() smtpsink.Fault {
	switch f.Do {
	case doCrash:
		f.At, f.Do = cmp.Or(f.At, inbox.StageAck), "stall"
	case doReplica:
		f.At, f.Do, f.For = cmp.Or(f.At, inbox.StageData), "stall", cmp.Or(f.For, replicaTime)
	}
	return smtpsink.Fault(f)
}

// Validate says what is wrong with a fault, if anything.
func (f Fault) Validate() error {
	switch {
	case f.Do == doCrash && (f.For != 0 || f.Always):
		return errors.New(`a crash takes neither "for" nor "always"`)
	case f.Do == doReplica && (f.Times > 1 || f.Always || f.For < 0):
		return errors.New(`there is one replica, so it takes neither "times" nor "always", and "for" cannot be negative`)
	}
	return f.atSink().Validate()
}

func (Fault) kind() record.StepKind { return record.StepFault }

func (f Fault) do(ctx context.Context, a *stepRun) {
	const want = "the fault fires"
	f.To = bare(f.To)
	a.Step.Name = "fault " + f.Do
	if at := f.atSink().At; at != "" {
		a.Step.Name += " at " + string(at)
	}
	if err := a.checkFault(f); err != nil {
		a.misused("%v", err)
		return
	}
	var replica *instance
	if f.Do == doReplica {
		var err error
		if replica, err = a.startReplica(ctx); err != nil {
			a.unknown(want, "a second copy does not start: "+err.Error()).Next = "let two copies of the application run side by side, each on its own port"
			a.Step.Inapplicable = true
			if replica != nil {
				a.Step.Output = replica.tail.String()
			}
			return
		}
	}
	injection, err := a.sink.outlet.Inject(ctx, f.atSink())
	if err != nil {
		a.misused("%v", err)
		return
	}
	a.pass(want, "it is armed")
	a.then = func(step int) {
		a.faults = append(a.faults, armedFault{injection, step, f.Do == doCrash, max(f.Times, 1)})
		run := a.Run
		switch f.Do {
		case doCrash:
			run.watchFault(func(ctx context.Context) { run.crashAt(ctx, injection, max(f.Times, 1), step+1) })
		case doReplica:
			run.watchFault(func(ctx context.Context) { run.resumeAt(ctx, injection, replica, step+1) })
		}
	}
}

func (r *Run) checkFault(f Fault) error {
	if !r.ownsSink() {
		if _, others := r.view.Whose(f.To); f.To == "" || others {
			return errors.New("on a sink that others use too, a fault needs a recipient of this run, and so a stage from rcpt on")
		}
	}
	if (f.Do == doCrash || f.Do == doReplica) && !r.hasApp() {
		return errNoApp
	}
	return f.Validate()
}

func (r *Run) startReplica(ctx context.Context) (*instance, error) {
	app, err := r.app.current().Replica()
	if err != nil {
		return nil, err
	}
	if app.Ready != "" && app.Ready == r.app.current().Ready {
		return nil, errors.New("it would listen where the first does: take the port from ${port}")
	}
	replica, err := r.launch(ctx, app)
	r.app.atEnd(replica.stop)
	if err == nil {
		err = replica.group.Park()
	}
	return replica, err
}

// watchFault runs a goroutine until the run's end. The caller holds the lock.
func (r *Run) watchFault(watch func(context.Context)) {
	ctx, stop := context.WithCancel(context.Background())
	r.watching.stops = append(r.watching.stops, stop)
	r.watching.Go(func() { watch(ctx) })
}

func (r *Run) stopWatchingFaults() {
	r.mu.Lock()
	stops := r.watching.stops
	r.mu.Unlock()
	for _, stop := range stops {
		stop()
	}
	r.watching.Wait()
}

func (r *Run) crashAt(ctx context.Context, held outlet.Injection, times, step int) {
	for n := 1; n <= times && held.Wait(ctx, n) == nil; n++ {
		err := r.restart(ctx, record.Hazard{Kind: record.HazardCrash, Step: step}, func(app *instance) {
			app.kill()
			_ = held.Drop(ctx) // the sink notices by itself in the end
		})
		if err != nil {
			return
		}
	}
}

func (r *Run) resumeAt(ctx context.Context, held outlet.Injection, replica *instance, step int) {
	if held.Wait(ctx, 1) != nil {
		return
	}
	r.mu.Lock()
	r.hazards = append(r.hazards, record.Hazard{Kind: record.HazardReplica, Time: r.now(), Step: step})
	r.mu.Unlock()
	replica.group.Resume()
}

// AwaitFault waits until the last fault has fired and, after a crash, until the application is ready again.
func (r *Run) AwaitFault(ctx context.Context) error {
	faults := r.armedFaults()
	if len(faults) == 0 {
		return errors.New("no fault has been set")
	}
	last := faults[len(faults)-1]
	waiting, cancel := context.WithTimeout(ctx, r.options.Within)
	defer cancel()
	err := last.Wait(waiting, 1)
	for err == nil && last.crashes && r.crashes(last.step+1) == 0 {
		if err = r.checkApp(); err == nil {
			err = pause(waiting, flightPoll)
		}
	}
	if waiting.Err() != nil && err != nil {
		return fmt.Errorf("the fault has not fired within %s", wording.Duration(r.options.Within))
	}
	r.app.awaitUp(ctx)
	return cmp.Or(err, r.checkApp())
}

// crashes counts those that a fault's step has brought about.
func (r *Run) crashes(step int) (count int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, h := range r.hazards {
		if h.Kind == record.HazardCrash && h.Step == step {
			count++
		}
	}
	return count
}

func (r *Run) armedFaults() []armedFault {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.faults)
}

// awaitCrashes lets a crash that is due happen before the next action. Mail is claimed as soon as it is
// stored, so a click on it would otherwise race with the kill.
func (r *Run) awaitCrashes(ctx context.Context) {
	for _, fault := range r.armedFaults() {
		if !fault.crashes || r.crashes(fault.step+1) >= fault.times {
			continue
		}
		_ = r.awaitFlights(ctx, true) // the step's own reads tell of an error
		waiting, cancel := context.WithTimeout(ctx, r.options.Within)
		fired, err := fault.Fired(waiting)
		for err == nil && r.crashes(fault.step+1) < fired {
			err = cmp.Or(r.checkApp(), pause(waiting, flightPoll))
		}
		cancel()
	}
}

// awaitFirstTry gives a sender that cannot say when it is idle some time to meet the last fault, before the clock jumps.
func (r *Run) awaitFirstTry(ctx context.Context) {
	faults := r.armedFaults()
	if len(faults) == 0 || r.memory != nil || r.idleProbe() != nil || r.isDrained(r.view.Look()) {
		return
	}
	waiting, cancel := context.WithTimeout(ctx, min(r.options.finalQuiet(), engine.FinalQuiet))
	defer cancel()
	_ = faults[len(faults)-1].Wait(waiting, 1) // it may be meant for mail that the jump makes due
}

// endFaults disarms the faults, and completes their steps with whether they fired.
func (r *Run) endFaults(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, fault := range r.faults {
		step := &r.steps[fault.step]
		step.Checks = slices.Clone(step.Checks)
		check := &step.Checks[0]
		fired, err := fault.Fired(ctx)
		_ = fault.Remove(ctx) // a server that is gone has no faults
		check.Looked, check.Got = r.now(), "it fired "+wording.Times(fired)
		if err != nil {
			check.Status, check.Got = record.Unknown, err.Error()
		} else if fired == 0 {
			check.Status, check.Got = record.Unknown, "it never fired"
			check.Next = "set the fault before the mail is triggered, at a stage that the sender reaches"
		}
	}
}
