package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/jsonmatch"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// A probe is read again after a pause that doubles from the first to the longest.
const (
	firstPause   = 2 * time.Millisecond
	longestPause = 100 * time.Millisecond
)

// watch is an effect, ready to be read.
type watch struct {
	Effect
	matcher jsonmatch.Matcher
}

// reading is one look at the system of record.
type reading struct {
	// err says that nothing could be read.
	err error
	jsonmatch.Outcome
}

func (r reading) holds() bool { return r.err == nil && r.Holds }

func (r reading) String() string {
	if r.err != nil {
		return r.err.Error()
	}
	return r.Got
}

func (a *stepRun) newWatch(e Effect) (watch, bool) {
	matcher, err := jsonmatch.NewMatcher(jsonmatch.Terms{Path: e.Path, Want: e.Want, IDs: e.IDs, Forbid: e.Forbid, Unchanged: e.Unchanged})
	if (e.Probe == nil) == (e.Name == "") {
		err = errors.New("an effect needs either a probe or the name of a logged effect")
	}
	if err != nil {
		a.misused("%v", err)
	}
	return watch{e, matcher}, err == nil
}

func (r *Run) read(ctx context.Context, w watch) reading {
	var value json.RawMessage
	if w.Probe != nil {
		probing, cancel := context.WithTimeout(ctx, max(r.within(w.Within), r.options.Within))
		defer cancel()
		var err error
		if value, err = w.Probe(probing); err != nil {
			return reading{err: fmt.Errorf("the probe failed: %w", err)}
		}
	} else {
		if err := r.sync(ctx); err != nil {
			return reading{err: err}
		}
		lines := slices.DeleteFunc(slices.Clone(r.view.Look().Evidence), func(e record.Evidence) bool { return e.Kind != record.KindEffect || e.Name != w.Name })
		if len(lines) == 0 {
			return reading{err: fmt.Errorf("no effect named %q was logged", w.Name)}
		}
		slices.SortStableFunc(lines, func(x, y record.Evidence) int { return x.Time.Compare(y.Time) })
		value = lines[len(lines)-1].Value
	}
	outcome, err := w.matcher.Match(value)
	return reading{err, outcome}
}

// poll reads until done says yes or the time is up, and returns the last reading.
func (r *Run) poll(ctx context.Context, w watch, within time.Duration, done func(reading) bool) reading {
	stops := r.app.awaitUp(ctx)
	deadline := time.Now().Add(within)
	for wait := firstPause; ; wait = min(2*wait, longestPause) {
		last := r.read(ctx, w)
		if r.crashedSince(ctx, &stops) {
			deadline, wait = time.Now().Add(within), firstPause
			continue
		}
		if done(last) || !time.Now().Before(deadline) {
			return last
		}
		if err := pause(ctx, min(wait, time.Until(deadline))); err != nil {
			return reading{err: err}
		}
	}
}

func (Effect) kind() record.StepKind { return record.StepEffect }

func (e Effect) do(ctx context.Context, a *stepRun) {
	a.Step.Name = strings.TrimSpace("effect " + cmp.Or(e.Name, e.Path))
	w, ok := a.newWatch(e)
	if !ok {
		return
	}
	want := record.ValueExpectation{Path: e.Path}
	want.Want, want.IDs, want.Forbid, want.Unchanged = w.matcher.Encoded()
	a.Step.Expect = &record.Expectation{Value: &want}
	last := a.awaitEffect(ctx, w)
	a.Value, a.Step.Value = last.Value, last.Value
	a.Step.Proves = last.err == nil && w.matcher.Asks() && !a.provesNothing(w)
	if a.ok() {
		a.then = func(int) { a.effects = append(a.effects, e) }
	}
}

// awaitEffect checks that the effect comes about, and stays.
func (a *stepRun) awaitEffect(ctx context.Context, w watch) reading {
	decided := func(r reading) bool { return r.holds() || r.Forbidden }
	last := a.poll(ctx, w, a.within(w.Within), decided)
	// The value may be the old one, with a change still queued.
	if last.holds() && w.matcher.Asks() && !a.isDrained(a.view.Look()) && a.awaitIdle(ctx) {
		last = a.poll(ctx, w, a.within(w.Within), decided)
	}
	if last.holds() && w.matcher.Forbids() && !a.isDrained(a.view.Look()) {
		hold := a.options.shortQuiet()
		if !w.matcher.Awaits() {
			hold = cmp.Or(w.Within, hold)
		}
		last = a.poll(ctx, w, hold, func(r reading) bool { return r.SideEffect })
	}
	judge.CheckValue(&a.subs, w.matcher, last.Outcome, last.err)
	return last
}

func (a *stepRun) awaitDrained(ctx context.Context, until Effect) {
	w, ok := a.newWatch(until)
	if !ok {
		return
	}
	want, drained := w.matcher.String(), reading.holds
	if !w.matcher.Awaits() {
		want = "true, 0 or an empty list"
		drained = func(r reading) bool {
			return r.holds() && slices.Contains([]string{"true", "0", "[]"}, string(r.Value))
		}
	}
	last := a.poll(ctx, w, a.within(w.Within), drained)
	if a.Step.Value = last.Value; drained(last) {
		a.pass(want, last.Got)
		return
	}
	// A sender that is still at work is not wrong, but nothing can be concluded yet.
	a.unknown(want, fmt.Sprintf("%s after %s", last, wording.Duration(a.within(w.Within)))).Next =
		"check that the probe and its path read the queue, and then allow the sender more time"
}

// leavesAlone does something that must change none of the watched states, nor
// any that an earlier effect step read. It says whether it had any to watch.
func (a *stepRun) leavesAlone(ctx context.Context, what string, extra *Effect, do func()) (watched bool) {
	a.mu.Lock()
	effects := slices.Clone(a.effects)
	a.mu.Unlock()
	if extra != nil {
		effects = append(effects, *extra)
	}
	var watches []watch
	var before []reading
	for _, effect := range effects {
		w, ok := a.newWatch(effect)
		if !ok {
			return false
		}
		watches, before = append(watches, w), append(before, a.read(ctx, w))
	}
	do()

	// The change may be made in the background, so it gets the settle window to show.
	deadline, want := time.Now().Add(a.options.shortQuiet()), what+" changes nothing"
	for i, w := range watches {
		changed := func(now reading) bool {
			if w.matcher.Asks() {
				return now.err == nil && now.Holds != before[i].holds()
			}
			return now.err == nil && before[i].err == nil && string(now.Value) != string(before[i].Value)
		}
		if after := a.poll(ctx, w, time.Until(deadline), changed); changed(after) {
			a.sideEffect(want, fmt.Sprintf("%s became %s", before[i], after)).Next = "act only on a POST: link scanners GET every link of a mail"
			return true
		} else if after.err != nil && before[i].err == nil {
			a.unknown(want, after.String())
			return true
		}
	}
	if len(watches) > 0 {
		a.pass(want, "nothing changed")
	}
	return len(watches) > 0
}
