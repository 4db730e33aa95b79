package runner

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/transport/process"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// Session is one run, with the programs and the values that belong to it.
type Session struct {
	scenario *scenario.Scenario
	binding  *scenario.Binding
	values   values
	settings scenario.Settings
	browser  harness.Browser
	run      *harness.Run
	logs     []*followed

	// mu guards what follows, which steps that are done side by side share.
	mu sync.Mutex
	// groups are the programs of run steps, whose children may work on until the run ends.
	groups []*process.Group

	// failed stops actions, and actionMissed the observations that would follow one that was not done.
	failed, actionMissed bool
	// triggerPending says that a trigger may still be under way, so that an empty queue means nothing.
	triggerPending bool
	// extraSteps are failures that are no step's own. They are recorded last, so that the steps keep their numbers.
	extraSteps []record.Step
	// targets are the mails and pages that the caller of an open session can name.
	targets              map[string]harness.Result
	mailCount, pageCount int
}

// play does all of the scenario.
func (s *Session) play(ctx context.Context) (*record.Record, record.Verdict) {
	settings, err := s.binding.Settings()
	if err == nil {
		err = s.start(ctx, settings, s.options(settings))
	}
	if err != nil {
		return s.neverStarted(err)
	}
	for i, outline := range s.scenario.Steps {
		s.playStep(ctx, outline, s.scenario.Steps[i+1:])
	}
	return s.finish(ctx)
}

// start begins the run and its application. If the application fails, that is recorded and is no error.
func (s *Session) start(ctx context.Context, settings scenario.Settings, options harness.Options) (err error) {
	if s.run, err = harness.Start(ctx, options); err != nil {
		return err
	}
	s.run.Control().Conceal(s.binding.Hide)
	s.settings, s.values.run = settings, s.run
	for _, path := range settings.Logs {
		s.logs = append(s.logs, follow(path, s.run.Evidence()))
	}
	s.startApp(ctx)
	s.startIdle()
	return nil
}

// Settle waits for the run's end, so that the application can be stopped before the run is closed.
func (s *Session) Settle(ctx context.Context) {
	s.catchUp()
	s.run.Settle(ctx)
}

func (s *Session) finish(ctx context.Context) (*record.Record, record.Verdict) {
	s.Settle(ctx)
	s.stopPrograms()
	for _, step := range s.extraSteps {
		s.run.Note(step)
	}
	return s.run.Close(ctx)
}

func (s *Session) neverStarted(err error) (*record.Record, record.Verdict) {
	now := time.Now()
	rec := &record.Record{
		Format: record.Format, Name: s.scenario.Name, Started: now, Closed: now, End: record.EndOpen,
		Evidence: []record.Evidence{}, Messages: []inbox.Message{}, Attempts: []inbox.Attempt{},
		Gaps: []record.Gap{{
			Name: "the run starts", Detail: err.Error(), Time: now, Blind: true,
			Remedy: "nothing was triggered; mend this and run it again",
		}},
	}
	for _, outline := range s.scenario.Steps {
		if outline.Kind != scenario.StepAdopt {
			rec.Steps = append(rec.Steps, blockedStep(outline))
		}
	}
	return rec, judge.Judge(rec)
}

func label(outline scenario.Outline) harness.Label {
	return harness.Label{Name: outline.Name, Place: outline.Place}
}

// newStep returns a step with what the file says of it.
func newStep(outline scenario.Outline) record.Step {
	return record.Step{Kind: outline.Kind, Name: cmp.Or(outline.Name, string(outline.Kind)), Place: outline.Place}
}

func blockedStep(outline scenario.Outline) record.Step {
	step := newStep(outline)
	step.Blocked = true
	return step
}

// playStep does a step of the file, unless an earlier failure has left it without a meaning.
func (s *Session) playStep(ctx context.Context, outline scenario.Outline, following []scenario.Outline) {
	s.catchUp()
	if s.run.Control().CheckApp() != nil {
		s.failed, s.triggerPending = true, true
	}
	step, err := s.binding.Step(outline, 1)
	outline.Name = cmp.Or(step.Name, outline.Name)
	traits := outline.Traits()
	switch {
	case outline.Kind == scenario.StepAdopt && err == nil:
		s.run.Adopt(step.Adopt...)
	case outline.Kind == scenario.StepAdopt:
		s.failBeside(outline, "adopt a trace", record.Check{Status: record.Unknown, Want: "a trace ID", Got: err.Error()})
	case s.isBlocked(outline) || err != nil && s.failed:
		s.run.Note(blockedStep(outline))
		s.actionMissed = s.actionMissed || traits.Triggers || traits.UsesLink || traits.Acts && traits.Prepares
	case err != nil:
		undone := newStep(outline)
		undone.Checks = []record.Check{{Status: record.Unknown, Want: "a step that can be done", Got: err.Error(), Next: "correct the step"}}
		s.run.Note(undone)
		s.failed = true
		s.actionMissed = s.actionMissed || traits.Acts
	default:
		s.do(ctx, task{outline: outline, step: step, following: following})
	}
}

func (s *Session) do(ctx context.Context, t task) harness.Result {
	result := s.perform(ctx, t)
	if !result.Failed {
		s.save(t, result)
		return result
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failed = true
	// Observing goes on after a trigger, since one that failed may have done a part of its job.
	if traits := t.outline.Traits(); traits.Triggers {
		s.triggerPending = result.Step.Checks[0].Status == record.Unknown
	} else if traits.UsesLink || traits.Prepares {
		s.actionMissed = true
	}
	return result
}

func (s *Session) isBlocked(outline scenario.Outline) bool {
	switch traits := outline.Traits(); {
	case traits.Acts, traits.Prepares:
		return s.failed
	case outline.Kind == record.StepDrained:
		return s.triggerPending
	default:
		return s.actionMissed
	}
}

// failBeside records a failure that belongs with a step, but is not the step's own.
func (s *Session) failBeside(at scenario.Outline, name string, check record.Check) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failed = true
	s.extraSteps = append(s.extraSteps, record.Step{
		Kind: record.StepApp, Name: name, Place: at.Place, Ended: time.Now(), Checks: []record.Check{check},
	})
}

func (s *Session) catchUp() {
	for _, log := range s.logs {
		log.catchUp()
	}
}

func (s *Session) stopPrograms() {
	s.run.Control().StopApp()
	s.mu.Lock()
	groups := s.groups
	s.mu.Unlock()
	for _, group := range groups {
		group.Stop()
	}
	for _, log := range s.logs {
		if err := log.stop(); err != nil {
			s.failBeside(scenario.Outline{Place: s.scenario.Place("logs")}, "the log is readable",
				record.Check{Status: record.Unknown, Want: "the lines of " + log.path, Got: err.Error()})
		}
	}
}
