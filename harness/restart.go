package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

var errNoApp = errors.New("the run has not started the application, so it cannot stop or copy it")

// Restart stops the application once it is idle, and starts it again.
type Restart struct {
	// Signal is "term", which is the default, or "kill".
	Signal string
}

func (Restart) kind() record.StepKind { return record.StepRestart }

func (s Restart) do(ctx context.Context, a *stepRun) {
	const want = "the application stops, and gets ready again"
	a.Step.Name = "restart the application"
	stop, known := map[string]func(*instance){"term": (*instance).stop, "kill": (*instance).kill}[cmp.Or(s.Signal, "term")]
	if !known {
		a.misused("the signal is %q, not kill or term", s.Signal)
		return
	}
	if !a.hasApp() {
		a.misused("%v", errNoApp)
		return
	}
	idle, err := a.awaitRest(ctx)
	if err == nil {
		a.mu.Lock()
		hazard := record.Hazard{Kind: record.HazardRestart, Idle: idle, Step: len(a.steps) + 1}
		a.mu.Unlock()
		err = a.restart(ctx, hazard, stop)
	}
	if err != nil {
		a.unknown(want, err.Error()).Next = "see the application's output"
		return
	}
	a.pass(want, "it did")
}

func (r *Run) hasApp() bool {
	app := r.app.current()
	return app != nil && app.group != nil
}

// awaitRest waits until the application says that it is idle, and says so, or else until it has been quiet for a moment.
func (r *Run) awaitRest(ctx context.Context) (idle bool, err error) {
	if r.isDrained(r.view.Look()) || r.awaitIdle(ctx) {
		return true, nil
	}
	r.mu.Lock()
	since := r.ending.lastAction
	r.mu.Unlock()
	watch := engine.Watch{Quiet: min(r.options.shortQuiet(), engine.ShortQuiet), Since: since, Patience: r.options.Within}
	watch.Look = func(ctx context.Context) (engine.Activity, error) {
		certain, _, err := r.openFlights(ctx)
		return engine.Activity{Seen: r.view.Look(), InFlight: len(certain) > 0}, cmp.Or(err, r.sync(ctx))
	}
	// An application that never rests is stopped as it would be in production.
	stops := r.app.awaitUp(ctx)
	if _, _, err = watch.Await(ctx); err == nil && r.crashedSince(ctx, &stops) {
		return r.awaitRest(ctx)
	}
	return false, err
}

// restart stops the application in some way, and starts it again. A failure is recorded as the application's.
func (r *Run) restart(ctx context.Context, hazard record.Hazard, stop func(*instance)) error {
	if err := r.checkApp(); err != nil {
		return err
	}
	old, up := r.app.takeDown()
	defer up()
	stop(old)
	r.view.Flush()
	r.mu.Lock()
	hazard.Time = r.now()
	r.hazards = append(r.hazards, hazard)
	// What it was cut off in comes back when a lease runs out, which may take as long as a retry.
	if !hazard.Idle {
		r.ending.slowest = max(r.ending.slowest, r.options.Within)
	}
	r.mu.Unlock()

	app, err := r.launch(ctx, old.App)
	r.app.set(app)
	if err == nil && r.clockOffset() > 0 {
		err = r.tellTime(ctx)
	}
	r.mu.Lock()
	r.ending.drained, r.ending.end, r.ending.lastAction = nil, "", time.Now()
	r.mu.Unlock()
	if err != nil {
		err = fmt.Errorf("after the %s, %w", hazard.Kind, err)
		r.appFailed("the application gets ready again", app, err, "see its output; what it had left to do is not known")
	}
	return err
}

// trigger calls send, which acts on the application and says whether that failed. For each fault it calls it once more, as a
// webhook's sender would, if a crash cut it off or, under a guarantee, if a passing fault of the sink made it fail.
func (r *Run) trigger(ctx context.Context, send func() (failed, byServerError bool)) (again bool) {
	for left := max(len(r.armedFaults()), 1); ; left-- {
		stops, began := r.app.awaitUp(ctx), r.now()
		failed, byServerError := send()
		if !failed || left == 0 {
			return again
		}
		provoked := r.app.awaitUp(ctx) != stops || byServerError && r.metPassingFault(ctx, began)
		if !provoked || r.checkApp() != nil || ctx.Err() != nil {
			return again
		}
		again = true
	}
}

// metPassingFault says whether a fault that invites a retry has hit an attempt since a time.
func (r *Run) metPassingFault(ctx context.Context, since time.Time) bool {
	if r.options.Guarantee == "" || r.awaitFlights(ctx, true) != nil {
		return false
	}
	var scripted []inbox.Failure
	for _, attempt := range r.view.Look().Attempts {
		if !attempt.Ended.Before(since) || !r.ownsSink() {
			scripted = append(scripted, slices.DeleteFunc(slices.Clone(attempt.Failures), func(f inbox.Failure) bool { return !f.Scripted })...)
		}
	}
	return len(scripted) > 0 && !slices.ContainsFunc(scripted, func(f inbox.Failure) bool { return f.Permanent })
}

// doAcrossCrashes does a step, and one that acts once more if what the run did to the application made it fail.
func (a *stepRun) doAcrossCrashes(ctx context.Context, step Step) {
	traits := steps.Of(a.Step.Kind)
	if traits.Acts {
		a.awaitCrashes(ctx)
	}
	if a.Step.Kind == record.StepAdvance {
		a.advanceAcrossCrashes(ctx, step)
		return
	}
	if !traits.Acts || traits.Prepares {
		a.app.awaitUp(ctx)
		step.do(ctx, a)
		return
	}
	fresh := *a
	var first *stepRun
	again := a.trigger(ctx, func() (failed, byServerError bool) {
		if len(a.subs.List) > 0 {
			first = new(*a)
			*a = fresh
			a.Step.Pages, a.Step.Claims = first.Step.Pages, first.Step.Claims
		}
		step.do(ctx, a)
		return !a.ok(), a.broke
	})
	if !again {
		return
	}
	a.remark("it was sent once more, since the first time it saw: " + first.summary().Got)
	if a.Step.Kind == record.StepHTTP && a.turnedDown() {
		got := a.summary().Got
		a.subs.List, a.Step.Expect, a.Step.Proves = nil, nil, false
		a.pass("a status below 500, since the first request may have been taken", got)
	}
	// The first try may have spent the link.
	for _, subcheck := range a.subs.List {
		if subcheck.Status == record.Fail && !traits.Triggers {
			subcheck.Status = record.Unknown
		}
	}
}

// turnedDown says that a request was answered below 500, but not as the step wants. So a repeat may be.
func (a *stepRun) turnedDown() bool {
	unanswered := slices.ContainsFunc(a.subs.List, func(subcheck *record.Check) bool { return subcheck.Status == record.Unknown })
	return !a.ok() && !a.broke && !unanswered
}

// advanceAcrossCrashes bears a crash that the jump itself brings on, by making mail due. The new start is told the time.
func (a *stepRun) advanceAcrossCrashes(ctx context.Context, step Step) {
	a.awaitFirstTry(ctx)
	stops, offset := a.app.awaitUp(ctx), a.clockOffset()
	step.do(ctx, a)
	if !a.ok() && a.clockOffset() > offset && a.crashedSince(ctx, &stops) && a.checkApp() == nil {
		a.subs.List = nil
		a.pass("the application's clock moves", "it was killed just after the jump, and started again at the new time")
	}
}

// crashedSince waits out a restart, and says whether there has been one since the last call. Deadlines then start again.
func (r *Run) crashedSince(ctx context.Context, stops *int) bool {
	before := *stops
	*stops = r.app.awaitUp(ctx)
	return *stops != before
}

// noteHazard records that the step under way sends its trigger once more.
func (r *Run) noteHazard(kind record.HazardKind) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hazards = append(r.hazards, record.Hazard{Kind: kind, Time: r.now(), Step: len(r.steps) + 1})
}
