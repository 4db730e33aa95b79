package runner

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/scenario"
)

func (s *Session) startApp(ctx context.Context) {
	app, err := s.binding.App()
	if app == nil {
		return
	}
	if err != nil {
		s.failSetting("app", "the application gets ready", err)
	} else {
		started := carried[harness.App](s, app)
		started.Replica = func() (harness.App, error) { return s.replica(app) }
		_, err = s.run.StartApp(ctx, harness.Label{Place: s.scenario.Place("app")}, started)
	}
	if err != nil {
		s.failed, s.actionMissed, s.triggerPending = true, true, true
	}
}

// replica returns the application with other ports, and all else the same. A port that
// a setup command names is that of a server which both copies use, such as their database.
func (s *Session) replica(first *scenario.App) (harness.App, error) {
	setup := strings.Join(slices.Concat(first.Setup...), " ")
	binding := s.scenario.Bind(func(name string) (string, error) {
		value, err := s.values.get(name)
		if err != nil || strings.HasPrefix(name, "port.") && strings.Contains(setup, value) && !strings.Contains(first.Ready, value) {
			return value, err
		}
		return s.values.forReplica(name)
	})
	if _, err := binding.Settings(); err != nil {
		return harness.App{}, err
	}
	app, err := binding.App()
	return carried[harness.App](s, app), err
}

func (s *Session) startIdle() {
	if idle, err := s.binding.Idle(); err != nil {
		s.failSetting("idle", "the idle probe can be read", err)
	} else if idle != nil {
		s.useIdle(idle)
	}
}

func (s *Session) useIdle(idle *scenario.Idle) {
	s.run.SetIdle(*s.effect(&scenario.Effect{Reading: idle.Reading}))
}

// tellTime makes the clock's call, whose values are read from the run's clock.
func (s *Session) tellTime(ctx context.Context, _ time.Time) error {
	clock, err := s.binding.Clock()
	if err != nil {
		return err
	}
	return s.call(ctx, &clock.Call)
}

// failSetting records that one of the file's top keys could not be used.
func (s *Session) failSetting(key, want string, err error) {
	s.failBeside(scenario.Outline{Place: s.scenario.Place(key)}, want, record.Check{Status: record.Unknown, Want: want, Got: err.Error()})
}
