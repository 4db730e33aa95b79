package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/process"
	"github.com/sentproof/sentproof/internal/transport/web"
)

// readyPoll is the time between looks at an application that is starting.
const readyPoll = 10 * time.Millisecond

var errInterrupted = errors.New("the run was interrupted")

// application is the program under test.
type application struct {
	group *process.Group
	tail  process.Tail
	// serves says that it must keep running, and reported that its end has been recorded.
	serves, reported bool
}

func (s *Session) startApp(ctx context.Context) {
	app, err := s.binding.App()
	if app == nil {
		return
	}
	if err == nil && len(app.Run) > 0 {
		a := &application{serves: app.Ready != ""}
		a.group, err = process.Start(app.Command(app.Run), io.MultiWriter(&a.tail, s.run.Evidence()), io.MultiWriter(&a.tail, s.run.Evidence()))
		if err == nil {
			s.app = a
		}
	}
	if err == nil && app.Ready != "" {
		err = s.awaitReady(ctx, app.Ready, cmp.Or(app.Within, programTime))
	}
	if err != nil {
		s.appFailed("the application gets ready", err, "nothing was triggered; mend the application's start, and run it again")
		s.actionMissed, s.triggerPending = true, true
	}
}

func (s *Session) awaitReady(ctx context.Context, target string, within time.Duration) error {
	waiting, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	last := errors.New("no answer")
	for {
		err := s.tryReady(waiting, target)
		if ended := s.app.ended(); ended != nil || err == nil {
			return ended
		}
		if waiting.Err() == nil {
			last = err
		}
		select {
		case <-time.After(readyPoll):
		case <-waiting.Done():
			if ctx.Err() != nil {
				return errInterrupted
			}
			return fmt.Errorf("%s was not ready after %s: %w", target, wording.Duration(within), last)
		}
	}
}

func (s *Session) tryReady(ctx context.Context, target string) error {
	if addr, isTCP := strings.CutPrefix(target, "tcp://"); isTCP {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimSuffix(addr, "/"))
		if err != nil {
			return err
		}
		return conn.Close()
	}
	page, err := s.binding.Network.NewClient().Do(ctx, web.Request{URL: target, Stay: true, Discard: true})
	if err == nil && page.Status >= http.StatusBadRequest {
		return fmt.Errorf("status %d", page.Status)
	}
	return err
}

// ended returns an error if the application has died. A launcher or a job may end with status 0.
func (a *application) ended() error {
	if a == nil {
		return nil
	}
	select {
	case <-a.group.Exited():
		if status := a.group.Status(); !status.Success() || a.serves && !a.group.Alive() {
			a.group.Drain()
			return fmt.Errorf("it ended with %s", status)
		}
	default:
	}
	return nil
}

func (s *Session) checkApp() {
	if err := s.app.ended(); err != nil && !s.app.reported {
		s.appFailed("the application keeps running", err, "see its output; what it had left to do is not known")
		s.triggerPending = true
	}
}

func (s *Session) appFailed(want string, err error, next string) {
	step := record.Step{
		Kind: record.StepApp, Name: want, Place: s.scenario.Place("app"), Ended: time.Now(),
		Checks: []record.Check{{Status: record.Unknown, Want: want, Got: err.Error(), Next: next}},
	}
	if s.app != nil {
		step.Output, s.app.reported = s.app.tail.String(), true
	}
	s.failed, s.extraSteps = true, append(s.extraSteps, step)
}
