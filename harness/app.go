package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/faketime"
	"github.com/sentproof/sentproof/internal/transport/process"
	"github.com/sentproof/sentproof/internal/transport/web"
)

const (
	// startTime is how long an application may take to get ready, and readyPoll the time between looks.
	startTime, readyPoll = time.Minute, 10 * time.Millisecond
	portMark             = "${port}"
)

// App is an application that the run starts, and stops with all its descendants. Its output is read as
// evidence. "${port}" in Run, Setup, Env and Ready stands for a free port, of which a replica has its own.
type App struct {
	// Run is the program and its arguments. No shell is involved. It is empty for an application that is already running.
	Run []string
	// Setup are programs that run to their end before the first start, such as migrations.
	Setup [][]string
	Dir   string
	// Env is added to this process's environment.
	Env map[string]string
	// Ready is a URL that answers below 400, or tcp://host:port, once the application is ready.
	Ready string
	// Within is how long it may take to get ready, and each of Setup to end. The default is 1 m.
	Within time.Duration
	// Replica, if set, describes the second copy that a replica fault starts, and "${port}" is left as it is.
	Replica func() (App, error)
}

func (app App) within() time.Duration { return cmp.Or(app.Within, startTime) }

// instance is one start of an application.
type instance struct {
	App
	// group is nil for an application that was already running.
	group *process.Group
	tail  process.Tail
}

// withPort fills in a port that is reserved until the run ends, if the application asks for one.
func (r *Run) withPort(app App) (filled App, port string, err error) {
	if app.Replica != nil {
		return app, "", nil
	}
	port, release, err := process.ReservePort()
	if err != nil {
		return app, "", err
	}
	r.app.atEnd(release)
	fill := func(texts []string) []string {
		texts = slices.Clone(texts)
		for i, text := range texts {
			texts[i] = strings.ReplaceAll(text, portMark, port)
		}
		return texts
	}
	filled = app
	filled.Run, filled.Ready = fill(app.Run), strings.ReplaceAll(app.Ready, portMark, port)
	filled.Setup, filled.Env = nil, map[string]string{}
	for _, args := range app.Setup {
		filled.Setup = append(filled.Setup, fill(args))
	}
	for name, value := range app.Env {
		filled.Env[name] = strings.ReplaceAll(value, portMark, port)
	}
	filled.Replica = func() (App, error) {
		second, _, err := r.withPort(app)
		return second, err
	}
	return filled, port, nil
}

// env returns the variables that a program needs to follow the run's clock and to export its spans to it.
func (r *Run) env() (map[string]string, error) {
	env := map[string]string{}
	if r.clock.fake != nil {
		maps.Copy(env, r.clock.fake.Env())
	}
	if r.options.OTel == nil {
		return env, nil
	}
	exporting, err := r.OTelEnv()
	for _, variable := range exporting {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	return env, err
}

// StartApp starts the run's one application, waits until it is ready, and returns the port that
// "${port}" stood for. A failure is recorded as well, and makes the run unknown.
func (r *Run) StartApp(ctx context.Context, label Label, app App) (port string, err error) {
	if r.app.current() != nil {
		return "", errors.New("the run has an application already")
	}
	r.app.place = label.Place
	var started *instance
	if r.memory != nil {
		err = errors.New("a program cannot reach a sink that is in memory: leave InMemory unset, or run the application in the test")
	} else if app, port, err = r.withPort(app); err == nil {
		started, err = r.setUp(ctx, app)
	}
	if err == nil {
		started, err = r.launch(ctx, app)
		r.app.set(started)
	}
	if err != nil {
		r.appFailed("the application gets ready", started, err, "nothing was triggered; mend the application's start, and run it again")
	}
	return port, err
}

// setUp returns the program that failed, if one does.
func (r *Run) setUp(ctx context.Context, app App) (*instance, error) {
	for _, args := range app.Setup {
		if len(args) == 0 {
			return nil, errors.New("a setup command is empty")
		}
		job := &instance{App: App{Run: args, Dir: app.Dir, Env: app.Env}}
		if err := r.spawn(job); err != nil {
			return nil, fmt.Errorf("setup: %w", err)
		}
		// What it leaves running, such as a database, lives until the run ends.
		r.app.atEnd(job.stop)
		select {
		case <-job.group.Exited():
		case <-ctx.Done():
			return job, errInterrupted
		case <-time.After(app.within()):
			return job, fmt.Errorf("the setup command %s did not end within %s", args[0], wording.Duration(app.within()))
		}
		if err := job.ended(); err != nil {
			return job, fmt.Errorf("the setup command %s failed: %w", strings.Join(args, " "), err)
		}
	}
	return nil, nil
}

func (r *Run) spawn(app *instance) (err error) {
	command := process.Command{Args: app.Run, Dir: app.Dir}
	if command.Env, err = r.env(); err != nil {
		return err
	}
	maps.Copy(command.Env, app.Env)
	app.group, err = process.Start(command, io.MultiWriter(&app.tail, r.Evidence()), io.MultiWriter(&app.tail, r.Evidence()))
	return err
}

// launch starts an application and waits until it is ready. Even with an error, the caller must stop what it returns.
func (r *Run) launch(ctx context.Context, app App) (*instance, error) {
	started := &instance{App: app}
	if len(app.Run) > 0 {
		if err := r.spawn(started); err != nil {
			return started, err
		}
	}
	if app.Ready == "" {
		return started, nil
	}
	return started, r.awaitReady(ctx, started, app.within())
}

func (r *Run) awaitReady(ctx context.Context, app *instance, within time.Duration) error {
	waiting, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	last := errors.New("no answer")
	for {
		err := r.tryReady(waiting, app.Ready)
		if ended := app.ended(); ended != nil || err == nil {
			return ended
		}
		if waiting.Err() == nil {
			last = err
		}
		if _, refused := errors.AsType[*web.NotAllowedError](err); refused {
			return err
		}
		if pause(waiting, readyPoll) != nil {
			if ctx.Err() != nil {
				return errInterrupted
			}
			return fmt.Errorf("%s was not ready after %s: %w", app.Ready, wording.Duration(within), last)
		}
	}
}

func (r *Run) tryReady(ctx context.Context, target string) error {
	if addr, isTCP := strings.CutPrefix(target, "tcp://"); isTCP {
		conn, err := r.network.Dial(ctx, "tcp", strings.TrimSuffix(addr, "/"))
		if err != nil {
			return err
		}
		return conn.Close()
	}
	page, err := r.network.NewClient().Do(ctx, web.Request{URL: target, Stay: true, Discard: true})
	if err == nil && page.Status >= http.StatusBadRequest {
		return fmt.Errorf("status %d", page.Status)
	}
	return err
}

// ended returns an error if the application has died. A launcher or a job may end with status 0.
func (app *instance) ended() error {
	if app == nil || app.group == nil {
		return nil
	}
	select {
	case <-app.group.Exited():
		if status := app.group.Status(); !status.Success() || app.Ready != "" && !app.group.Alive() {
			app.group.Drain()
			return fmt.Errorf("it ended with %s", status)
		}
	default:
	}
	return nil
}

func (app *instance) stop() { app.end((*process.Group).Stop) }

func (app *instance) kill() { app.end((*process.Group).Kill) }

func (app *instance) end(how func(*process.Group)) {
	if app != nil && app.group != nil {
		how(app.group)
		faketime.Sweep(app.group.PID())
	}
}

// checkApp returns an error if the application has died or never got ready. That is recorded too, once.
func (r *Run) checkApp() error {
	app, failure := r.app.state()
	if failure != nil {
		return failure
	}
	// One that the run is restarting is gone on purpose.
	err := app.ended()
	if again, _ := r.app.state(); err == nil || again != app {
		return nil
	}
	r.appFailed("the application keeps running", app, err, "see its output; what it had left to do is not known")
	return err
}

// appFailed records a failure that is no step's own.
func (r *Run) appFailed(want string, app *instance, err error, next string) {
	if !r.app.fail(err) {
		return
	}
	step := record.Step{
		Kind: record.StepApp, Name: want, Place: r.app.place, Started: r.now(), Ended: r.now(),
		Checks: []record.Check{{Status: record.Unknown, Want: want, Got: err.Error(), Next: next}},
	}
	if app != nil {
		step.Output = app.tail.String()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asides = append(r.asides, step)
	r.ending.drained = nil
}

// stopApp stops all that [Run.StartApp] started, and reads its last output. Close does so after the run's end.
func (r *Run) stopApp() {
	r.stopWatchingFaults()
	_ = r.checkApp() // it is recorded
	r.app.stopAll()
}
