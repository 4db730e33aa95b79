package harness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

const (
	// leastReadTime is how long a source gets to answer, however short the step's deadline.
	leastReadTime = 10 * time.Second
	// maxNotes is how many near misses a check lists.
	maxNotes = 5
)

// stepRun is one step being done. A step has one check, made of subchecks.
type stepRun struct {
	*Run
	// mail and page are what the step acts on, and afterwards what it found.
	mail *claimedMail
	page *visit

	Result
	subs   judge.Subchecks
	waited time.Duration
	// broke says that the application answered a trigger with an error of its own.
	broke bool
	// then runs once the step has its place in the record, under the run's lock.
	then func(step int)
}

func (a *stepRun) perform(ctx context.Context, label Label, step Step) Result {
	mail, page, began := a.mail, a.page, time.Now()
	a.Step = record.Step{Kind: step.kind(), Name: string(step.kind()), Place: label.Place, Started: a.now()}
	if ctx.Err() != nil {
		a.unknown("the step is done", "the run was interrupted")
	} else if err := a.memory.clockCanMove(); err != nil {
		a.unknown("a clock that can move", err.Error())
	} else {
		a.beforeStep(ctx, step.kind())
		a.doAcrossCrashes(ctx, step)
	}
	a.Step.Name, a.Step.Ended = cmp.Or(label.Name, a.Step.Name), a.now()
	a.waited = time.Since(began)
	check := a.summary()
	a.Step.Checks = []record.Check{check}
	a.Failed = check.Status == record.Fail || check.Status == record.Unknown

	a.mu.Lock()
	defer a.mu.Unlock()
	if a.mail != mail {
		a.lastMail = a.mail
	}
	if a.page != page {
		a.lastPage = a.page
	}
	a.target = target{a.mail, a.page}
	a.note(a.Step)
	if a.then != nil {
		a.then(len(a.steps) - 1)
	}
	return a.Result
}

// summary returns the step's one check.
func (a *stepRun) summary() record.Check {
	check := a.subs.Summary()
	check.Name, check.Looked, check.Waited = a.Step.Name, a.Step.Ended, a.waited
	return check
}

func (a *stepRun) pass(want, got string)               { a.subs.Add(record.Pass, want, got) }
func (a *stepRun) fail(want, got string) *record.Check { return a.subs.Add(record.Fail, want, got) }
func (a *stepRun) unknown(want, got string) *record.Check {
	return a.subs.Add(record.Unknown, want, got)
}

func (a *stepRun) sideEffect(want, got string) *record.Check {
	subcheck := a.fail(want, got)
	subcheck.SideEffect = true
	return subcheck
}

// misused is for a step that cannot be done as it is written.
func (a *stepRun) misused(format string, args ...any) {
	a.unknown("a step that can be done", fmt.Sprintf(format, args...)).Next = "correct the step"
}

func (a *stepRun) ok() bool {
	return !slices.ContainsFunc(a.subs.List, func(subcheck *record.Check) bool { return subcheck.Status != record.Pass })
}

func (a *stepRun) remark(notes ...string) {
	a.subs.Notes = append(a.subs.Notes, wording.FirstFew(notes, maxNotes)...)
}

// caveat adds a note that even a green verdict shows.
func (a *stepRun) caveat(kind record.CaveatKind, text string) {
	a.subs.Caveats = append(a.subs.Caveats, record.Caveat{Kind: kind, Text: text})
}

func (r *Run) within(own time.Duration) time.Duration { return cmp.Or(own, r.options.Within) }

// await looks at each change until done says yes. At the deadline it reads the
// source once more, so false without an error means that it truly is not there.
func (r *Run) await(ctx context.Context, within time.Duration, done func(engine.Seen) bool) (bool, error) {
	deadline := time.NewTimer(within)
	defer deadline.Stop()
	stops := r.app.awaitUp(ctx)
	for {
		changed := r.view.Changed()
		if done(r.view.Look()) {
			return true, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false, errInterrupted
		case <-deadline.C:
			if r.crashedSince(ctx, &stops) {
				deadline.Reset(within)
				continue
			}
			err := r.sync(ctx)
			return done(r.view.Look()), err
		}
	}
}

// sync brings the run's view up to this moment.
func (r *Run) sync(ctx context.Context) error {
	reading, cancel := context.WithTimeout(ctx, max(r.options.Within, leastReadTime))
	defer cancel()
	err := r.sink.hub.Sync(reading)
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case err != nil:
		return fmt.Errorf("the mail cannot be read: %w", err)
	default:
		return nil
	}
}

func pause(ctx context.Context, d time.Duration) error {
	if engine.Sleep(ctx, d) != nil {
		return errInterrupted
	}
	return nil
}
