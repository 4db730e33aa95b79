package scenario

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/sentproof/sentproof/internal/scenario/yamltree"
	"github.com/sentproof/sentproof/internal/transport/faketime"
	"github.com/sentproof/sentproof/internal/transport/process"
	"github.com/sentproof/sentproof/internal/transport/web"
)

// Command returns the program with the arguments.
func (p Program) Command(args []string) process.Command {
	return process.Command{Args: args, Dir: p.Dir, Env: p.Env}
}

// permitted checks that programs may run at all, and their folder.
func (p *Program) permitted(at *site) bool {
	if limits := at.scenario.loader.Limits; limits != nil && !limits.Programs {
		at.mistake(at.node.Position, "running programs is not allowed here; a person must start sentproof mcp with --allow-programs")
		return false
	}
	p.Dir = at.scenario.path(p.Dir)
	if info, err := os.Stat(p.Dir); err != nil || !info.IsDir() {
		at.must("dir", fmt.Errorf("there is no folder %s", p.Dir))
		return false
	}
	return true
}

func (p *Program) checkRunning(at *site, key string, args []string) {
	if p.permitted(at) && at.sure(key) {
		at.must(key, p.find(args, at.scenario.appHas("setup")))
	}
}

// find looks for a program, unless a setup command that comes before it may be what makes it.
func (p *Program) find(args []string, afterSetup bool) error {
	if _, ownPath := p.Env["PATH"]; afterSetup && (ownPath || filepath.Base(args[0]) != args[0]) {
		return nil
	}
	_, err := p.Command(args).Find()
	return err
}

func (s *Scenario) appHas(key string) bool { return s.root.Find("app").Value.Find(key).Key != nil }

func needsApp(at *site, what string) {
	if !at.scenario.appHas("run") {
		at.lacks(`%s needs an application that the run starts: give "app" a "run"`, what)
	}
}

func (a *App) check(at *site) {
	if at.has("run") {
		a.checkRunning(at, "run", a.Run)
	} else if !at.has("setup") && (!at.has("ready") || at.has("env") || at.has("dir")) {
		at.lacks(`app needs "run", or only "ready" if it is already running`)
	}
	if at.has("setup") && a.permitted(at) {
		a.checkSetup(at)
	}
	at.must("ready", at.reachable(strings.Replace(a.Ready, "tcp://", "http://", 1)))
	if u, err := url.Parse(a.Ready); err == nil && u.Scheme == "tcp" && (u.Port() == "" || !web.IsLoopback(u.Hostname())) {
		at.must("ready", errors.New("a tcp:// address is a loopback host with a port, such as tcp://127.0.0.1:${port}"))
	}
}

func (a *App) checkSetup(at *site) {
	for i, n := range at.given["setup"].Value.Items {
		if n.Kind != yamltree.List {
			at.mistake(n.Position, "each command of setup is a list of its arguments, as in [[python, manage.py, migrate]]")
			return
		}
		if !at.sure("setup") {
			continue
		}
		if err := a.find(a.Setup[i], i > 0); err != nil {
			at.mistake(n.Position, "%v", err)
		}
	}
}

func (i *Idle) check(at *site) {
	i.checkIDs(at)
	i.Call.check(at)
}

func (c *Clock) check(at *site) {
	if !at.atMostOne("via", "http", "run") {
		at.lacks("clock is faketime, provider, {http: ...} or {run: ...}")
	}
	c.checkOnce(at)
	if c.Via == "provider" && at.settings.Server+at.settings.Mailbox.URL != "" {
		at.lacks("only a run's own sink holds scheduled mail, so clock: provider goes with neither server nor mailbox")
	}
}

// checkFakeTime refuses what cannot follow libfaketime, as far as that shows before it runs.
func (d *decoder) checkFakeTime(app *App) {
	if d.scenario.ClockVia != "faketime" {
		return
	}
	at := d.scenario.root.Find("clock").Value.Position
	if app == nil || len(app.Run) == 0 {
		d.mistake(at, `faketime moves only the clock of an application that the run starts: give "app" a "run"`)
		return
	}
	if path, err := app.Command(app.Run).Find(); err == nil {
		if err := faketime.CheckProgram(path, app.Run[0]); err != nil {
			d.mistake(at, "%v", err)
			return
		}
	}
	if _, err := faketime.Library(); err != nil {
		d.mistake(at, "%v", err)
	}
}
