package harness

import (
	"context"
	"slices"
	"sync"
)

// supervisor knows whether a run's application is up. It is safe for concurrent use.
type supervisor struct {
	// place is the file and line that started the application.
	place string
	// restarting is held from a stop until the next start is ready.
	restarting sync.Mutex

	mu  sync.Mutex
	app *instance
	// down is set while the run has the application stopped, and closed when that ends.
	down    chan struct{}
	stops   int
	failure error
	// cleanups stop the other programs and free the ports.
	cleanups []func()
	stopped  bool
}

func (s *supervisor) current() *instance {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.app
}

// state returns the application if it should be running now, and why it has failed, if it has.
func (s *supervisor) state() (*instance, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down != nil || s.stopped {
		return nil, s.failure
	}
	return s.app, s.failure
}

func (s *supervisor) set(app *instance) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.app = app
}

// fail says whether this is the first failure.
func (s *supervisor) fail(err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil {
		return false
	}
	s.failure = err
	return true
}

func (s *supervisor) atEnd(cleanup func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, cleanup)
}

// takeDown marks the application as stopped on purpose, until up is called.
func (s *supervisor) takeDown() (app *instance, up func()) {
	s.restarting.Lock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = make(chan struct{})
	s.stops++
	return s.app, func() {
		s.mu.Lock()
		close(s.down)
		s.down = nil
		s.mu.Unlock()
		s.restarting.Unlock()
	}
}

// awaitUp waits out a restart, and returns how many there have been.
func (s *supervisor) awaitUp(ctx context.Context) (stops int) {
	for {
		s.mu.Lock()
		down, stops := s.down, s.stops
		s.mu.Unlock()
		if down == nil {
			return stops
		}
		select {
		case <-down:
		case <-ctx.Done():
			return stops
		}
	}
}

func (s *supervisor) stopAll() {
	s.restarting.Lock()
	defer s.restarting.Unlock()
	s.mu.Lock()
	app, cleanups := s.app, s.cleanups
	if s.stopped {
		app = nil
	}
	s.cleanups, s.stopped = nil, true
	s.mu.Unlock()
	app.stop()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}
