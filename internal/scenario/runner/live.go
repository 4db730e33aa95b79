package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/report/inspect"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// Prepare checks the settings for [Runner.Open], which are given as JSON.
func (r *Runner) Prepare(loader scenario.Loader, settings json.RawMessage) (*scenario.Scenario, error) {
	loader.FindBrowser = r.findBrowser
	return loader.Open(settings)
}

// Open begins a run whose caller gives the steps one by one, and acts on the application between them as a Go test
// does. The session is safe for concurrent use, and must be closed or abandoned.
//
// If sharedSink is not nil, it gives the sink of a run whose settings need none of its own.
func (r *Runner) Open(ctx context.Context, head *scenario.Scenario, sharedSink func() (*harness.Sink, error)) (*Session, error) {
	s := r.newSession(head)
	s.targets = map[string]harness.Result{}
	settings, err := s.binding.Settings()
	options := s.options(settings)
	if err == nil && sharedSink != nil && !head.NeedsOwnSink() {
		options.Sink, err = sharedSink()
	}
	if err == nil {
		err = s.start(ctx, settings, options)
	}
	if err != nil {
		s.values.release()
		return nil, err
	}
	s.run.Control().ActUnseen()
	if s.failed {
		return nil, &StartError{s.Close(ctx)}
	}
	return s, nil
}

// StartError says that a run's application did not get ready. The run has been closed.
type StartError struct{ Outcome }

func (e *StartError) Error() string { return e.Explain() }

// Run returns the run of the engine.
func (s *Session) Run() *harness.Run { return s.run }

// Parse reads a step for [Session.Do]. A mistake in it is an error, and is not recorded.
func (s *Session) Parse(step json.RawMessage, place string) (scenario.Outline, error) {
	return s.binding.Parse(step, place)
}

// Value returns what ${name} stands for.
func (s *Session) Value(name string) (string, error) { return s.binding.Value(name) }

// Done is a step that a session has done.
type Done struct {
	harness.Result
	// Check is the step's own, or that of what failed beside it.
	Check record.Check
	// Mails are those that it claimed.
	Mails []Claimed
	// PageID names the page that it ended on, if a later step can act on that.
	PageID string
}

// Claimed is a message that a step claimed.
type Claimed struct {
	inbox.Message
	// Handle names the claim for later steps.
	Handle, Recipient string
}

// Do does a step, whatever came of earlier ones. It acts on the last mail and page, or on the one that has the handle on.
func (s *Session) Do(ctx context.Context, outline scenario.Outline, on string) (Done, error) {
	t := task{outline: outline, step: outline.Sample}
	if on != "" {
		target, err := s.target(outline, on)
		if err != nil {
			return Done{}, err
		}
		t.on = &target
	}
	s.catchUp()
	if outline.Kind == scenario.StepAdopt {
		s.run.Adopt(t.step.Adopt...)
		return Done{Check: record.Check{Name: "adopt", Status: record.Pass}}, nil
	}
	if err := s.run.Control().CheckApp(); err != nil {
		s.run.Note(blockedStep(outline))
		check := record.Check{Name: "the application keeps running", Status: record.Unknown, Want: "a running application", Got: err.Error()}
		return Done{Result: harness.Result{Failed: true}, Check: check}, nil
	}
	result := s.do(ctx, t)
	done := Done{Result: result, Check: result.Step.Checks[0]}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, extra := range s.extraSteps {
		s.run.Note(extra)
		done.Check, done.Failed = extra.Checks[0], true
	}
	s.extraSteps = nil
	s.keepTargets(outline, &done)
	done.Check, done.Step = scenario.Scrub(s.binding, done.Check), scenario.Scrub(s.binding, done.Step)
	return done, nil
}

func (s *Session) keepTargets(outline scenario.Outline, done *Done) {
	for i, m := range done.Messages {
		s.mailCount++
		claimed := Claimed{Message: m, Handle: fmt.Sprint("mail-", s.mailCount)}
		if at := slices.IndexFunc(done.Step.Claims, func(d record.Delivery) bool { return d.Message == m.ID }); at >= 0 {
			claimed.Recipient = done.Step.Claims[at].Recipient
		}
		s.targets[claimed.Handle] = done.Message(i)
		done.Mails = append(done.Mails, claimed)
	}
	if outline.Traits().GivesPage && len(done.Step.Pages) > 0 {
		s.pageCount++
		done.PageID = fmt.Sprint("page-", s.pageCount)
		s.targets[done.PageID] = done.Result
	}
}

func (s *Session) target(outline scenario.Outline, handle string) (harness.Result, error) {
	traits := outline.Traits()
	switch {
	case traits.NeedsMail:
		return s.find("mail", handle)
	case traits.NeedsPage:
		return s.find("page", handle)
	default:
		return harness.Result{}, fmt.Errorf("%s acts on no mail or page, so not on %q", outline.Kind, handle)
	}
}

func (s *Session) find(what, handle string) (harness.Result, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, ok := s.targets[handle]
	if !ok || !strings.HasPrefix(handle, what) {
		return found, fmt.Errorf("no step of this run has given the %s %q", what, handle)
	}
	return found, nil
}

// Mail returns the message of a claim.
func (s *Session) Mail(handle string) (inbox.Message, error) {
	found, err := s.find("mail", handle)
	if err != nil {
		return inbox.Message{}, err
	}
	return found.Messages[0], nil
}

// Inspect says what there is to say of a message, under the run's settings.
func (s *Session) Inspect(ctx context.Context, m inbox.Message) inspect.Message {
	return inspect.Of(ctx, m, inspect.Options{Waive: s.settings.Waive, TraceHeaders: s.settings.TraceHeaders})
}

// Check records a check that the caller made itself. It failed if there is a failure.
func (s *Session) Check(name, failure, place string) Done {
	check := record.Check{Name: name, Status: record.Pass, Want: name, Got: cmp.Or(failure, "it holds")}
	if failure != "" {
		check.Status, check.Next = record.Fail, "mend what the test's own check found"
	}
	step := record.Step{Kind: record.StepCheck, Name: name, Place: place, Checks: []record.Check{check}}
	s.run.Note(step)
	return Done{Result: harness.Result{Step: step, Failed: failure != ""}, Check: check}
}

// SetIdle gives the run the setting idle, as JSON, for an application that was started after it.
func (s *Session) SetIdle(probe json.RawMessage) error {
	idle, err := s.binding.ParseIdle(probe)
	if err == nil {
		s.useIdle(idle)
	}
	return err
}

// Judge waits for the run's end and judges it, as a Go test does when a step fails. The run stays open.
func (s *Session) Judge(ctx context.Context) (Outcome, error) {
	s.Settle(ctx)
	rec, err := s.run.Snapshot(ctx)
	if err != nil {
		return Outcome{}, err
	}
	return s.outcome(rec, judge.Judge(rec)), nil
}

// Snapshot returns all that the run has seen so far, without a wait.
func (s *Session) Snapshot(ctx context.Context) (*record.Record, error) {
	s.catchUp()
	rec, err := s.run.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return s.outcome(rec, record.Verdict{}).Record, nil
}

// Close waits for the run's end, stops its programs, and judges it. No step may be under way.
func (s *Session) Close(ctx context.Context) Outcome {
	defer s.values.release()
	return s.outcome(s.finish(ctx))
}

// Abandon is like Close, but waits for nothing.
func (s *Session) Abandon() Outcome {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	return s.Close(ended)
}
