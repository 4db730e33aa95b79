package harness

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/exploration"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/verdict/hazard"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// Explore runs a test that passes, and then again under each hazard at each of its places, and under pairs of them:
// replayed and raced triggers, refusals, lost answers, link scanners and, with [Harness.StartApp], restarts, crashes and a replica.
//
// Each trial is a subtest with a harness of its own, and the body must give each a fresh application. Trials run
// side by side if the body calls StartApp, and it must not call t.Parallel. It may be stopped at any step, as
// under a refusal at that person's ExpectMail. The guarantee is at least once by default. Pairs are left out under -short,
// and none begins after two minutes. With [Options.InMemory], Explore makes a bubble for each trial.
func Explore(t *testing.T, body func(t *testing.T, h *Harness), options ...Options) {
	t.Helper()
	e := &explorer{t: t, body: body, options: merge(Options{Guarantee: record.AtLeastOnce}, merge(options...)), began: time.Now()}
	depth := hazard.DefaultDepth
	if testing.Short() {
		depth = 1
		t.Log("sentproof: not tried: pairs of hazards, since -short is set")
	}
	found := hazard.Explorer{Play: e.play, Test: e.describe, Depth: depth, Budget: math.MaxInt64}.Explore(t.Context())

	summary := (&exploration.Result{Exploration: found, Written: make([]exploration.Written, len(found.Failures))}).Summary()
	summary.Cut = exploration.Cut{Pairs: e.pairsCut} // the others were not asked for
	for _, remark := range summary.Remarks() {
		t.Logf("sentproof: %s", term.Line(remark))
	}
	if len(summary.Failures) > 0 && !t.Failed() {
		t.Errorf("sentproof: %s: %s\n%s", summary.Failures[0].State, summary.Failures[0].Title(), summary.Failures[0].Text())
	}
}

// SkipHazards keeps [Explore] from trying some hazards on this test, as replay and race on a form that rightly mails twice.
// It does nothing in any other test.
func (h *Harness) SkipHazards(kinds ...record.HazardKind) {
	h.t.Helper()
	skip, err := hazard.Parse(kinds)
	if err != nil {
		h.t.Fatalf("sentproof: %v", err)
	}
	if h.trial != nil {
		h.trial.skip = append(h.trial.skip, skip...)
	}
}

// explorer plays the trials of a Go test.
type explorer struct {
	t       *testing.T
	body    func(*testing.T, *Harness)
	options Options
	began   time.Time
	clean   *trial

	mu       sync.Mutex
	pairsCut int
}

// describe says what the clean run did.
func (e *explorer) describe() hazard.Test {
	run := e.clean.h.run
	test := hazard.Test{
		Skip: e.clean.skip, App: run.hasApp(), Idle: run.idle != nil, SharedSink: !run.ownsSink(),
		Clock: run.options.hasClock(), ClockByCall: run.options.Clock != nil,
	}
	// A hook that all trials share cannot tell their applications apart.
	if test.Isolated = test.App && !test.SharedSink && run.options.SMTP.Addr == ""; test.Isolated && !test.ClockByCall {
		test.Parallel = 2 * runtime.GOMAXPROCS(0)
	}
	for _, done := range e.clean.done {
		test.Steps = append(test.Steps, done.describe())
	}
	return test
}

func (e *explorer) play(_ context.Context, planned *hazard.Trial) {
	if len(planned.Hazards) > 1 && time.Since(e.began) > hazard.DefaultBudget {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.pairsCut++
		return
	}
	name := subtestName(planned)
	if planned.Variant != "" {
		name += "," + string(planned.Variant)
	}
	x := &trial{Trial: planned, clean: e.clean}
	if e.clean == nil {
		e.clean = x
	}
	began, ended := make(chan struct{}), make(chan struct{})
	e.t.Run(name, func(t *testing.T) {
		close(began)
		t.Cleanup(func() { close(ended) })
		e.inBubble(t, func(t *testing.T) {
			t.Cleanup(func() { e.report(t, x) }) // it runs after the body's own
			e.runBody(t, x)
		})
	})
	switch {
	case isClosed(began) && !isClosed(ended):
		e.t.Errorf("sentproof: the body of Explore must not call t.Parallel; call it before Explore")
	case !isClosed(began) && len(planned.Hazards) == 0:
		// -run has left it out, but the trials that it asks for are planned from it.
		e.inBubble(e.t, func(t *testing.T) {
			e.runBody(t, x)
			x.h.Close()
		})
	}
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (e *explorer) inBubble(t *testing.T, run func(*testing.T)) {
	if e.options.InMemory {
		synctest.Test(t, run)
	} else {
		run(t)
	}
}

func (e *explorer) runBody(t *testing.T, x *trial) {
	x.h = New(t, e.options)
	x.h.trial = x
	x.play(func() { e.body(t, x.h) })
}

// report fails or skips a trial's subtest.
func (e *explorer) report(t *testing.T, x *trial) {
	switch {
	case x.Record == nil:
	case x.NotTried != "":
		t.Skipf("sentproof: not tried, since %s", term.Line(x.NotTried))
	case x.Provisional:
		t.Skipf("sentproof: %s so far, which another trial will confirm or refute", x.Verdict.State)
	case x.Failed():
		f := exploration.Describe(x.Explain())
		f.Command = "go test -run '" + runPattern(e.t.Name(), subtestName(x.Trial)) + "'"
		t.Errorf("sentproof: %s: %s\n%s\n%s%s", f.State, f.Title(), f.Text(), judge.Explain(x.Record, x.Verdict), x.h.keep(x.Record, x.Verdict))
	}
}

var notInSubtestName = regexp.MustCompile(`[^\pL\pN+]+`)

func subtestName(t *hazard.Trial) string {
	return strings.ReplaceAll(strings.Trim(notInSubtestName.ReplaceAllString(t.Name(), "_"), "_"), "_+_", "_and_")
}

// runPattern matches a trial with its variants, and the clean runs that it is planned from.
func runPattern(test, trial string) string {
	var pattern strings.Builder
	for part := range strings.SplitSeq(test, "/") {
		fmt.Fprintf(&pattern, "^%s$/", strings.ReplaceAll(regexp.QuoteMeta(part), "'", "."))
	}
	return fmt.Sprintf("%s^(clean|%s)(,.*)?$", &pattern, regexp.QuoteMeta(trial))
}
