// Package runner runs scenarios on the engine that Go tests use.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"

	"github.com/sentproof/sentproof/harness/browser"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/transport/web"
)

// Runner runs scenarios. It is safe for concurrent use, and must be closed.
type Runner struct {
	// Chromium is the browser's path, and Sentproof the value of ${sentproof}. The default for each is on PATH.
	Chromium, Sentproof string

	mu      sync.Mutex
	browser *browser.Browser
	// turns lets one run at a time listen on a fixed port.
	turns map[string]*sync.Mutex
}

// Load is the preflight. Its error is [scenario.Mistakes].
func (r *Runner) Load(loader scenario.Loader, paths []string, texts ...scenario.Source) ([]*scenario.Scenario, error) {
	loader.FindBrowser = r.findBrowser
	all, err := loader.Load(paths, texts...)
	if err != nil {
		return nil, err
	}
	var mistakes scenario.Mistakes
	for _, s := range all {
		if err := r.tryListening(s); err != nil {
			mistakes = append(mistakes, s.Refuse("smtp", err))
		}
	}
	if mistakes != nil {
		return nil, mistakes
	}
	return all, nil
}

func (r *Runner) tryListening(s *scenario.Scenario) error {
	if s.FixedAddr == "" {
		return nil
	}
	defer r.takeTurn(s)()
	listener, err := net.Listen("tcp", s.FixedAddr)
	if err != nil {
		return fmt.Errorf("the sink cannot have its address: %w", err)
	}
	return listener.Close()
}

func (r *Runner) findBrowser() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.browser == nil {
		r.browser, err = browser.New(browser.Config{Path: r.Chromium})
	}
	return err
}

func (r *Runner) takeTurn(s *scenario.Scenario) (release func()) {
	_, port, err := net.SplitHostPort(s.FixedAddr)
	if err != nil || port == "0" {
		return func() {}
	}
	r.mu.Lock()
	if r.turns == nil {
		r.turns = map[string]*sync.Mutex{}
	}
	if r.turns[port] == nil {
		r.turns[port] = new(sync.Mutex)
	}
	turn := r.turns[port]
	r.mu.Unlock()
	turn.Lock()
	return turn.Unlock
}

// Close stops the browser, if one was started.
func (r *Runner) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.browser != nil {
		r.browser.Close()
	}
}

// Outcome is a run that has ended.
type Outcome struct {
	Record  *record.Record
	Verdict record.Verdict
	// Values are those that the run gave to references, by names such as "address.ana".
	Values map[string]string
}

// Explain writes the verdict for a terminal.
func (o Outcome) Explain() string { return report.Run{Record: o.Record, Verdict: o.Verdict}.Explain() }

// Play does one run of a scenario, with a fresh trace, sink and application.
func (r *Runner) Play(ctx context.Context, file *scenario.Scenario) Outcome {
	defer r.takeTurn(file)()
	s := r.newSession(file)
	defer s.values.release()
	return s.outcome(s.play(ctx))
}

// Once is [Runner.Play] for a caller that needs no values.
func (r *Runner) Once(ctx context.Context, file *scenario.Scenario) (*record.Record, record.Verdict) {
	outcome := r.Play(ctx, file)
	return outcome.Record, outcome.Verdict
}

func (r *Runner) newSession(file *scenario.Scenario) *Session {
	s := &Session{scenario: file, values: values{sentproof: cmp.Or(r.Sentproof, "sentproof")}}
	s.binding = file.Bind(s.values.get)
	s.browser = sharedBrowser{r}
	return s
}

// sharedBrowser is the runner's browser, which is looked for when a step first asks for it.
type sharedBrowser struct{ runner *Runner }

func (b sharedBrowser) NewSession(ctx context.Context, network *web.Network, jar http.CookieJar) (web.Session, error) {
	if err := b.runner.findBrowser(); err != nil {
		return nil, err
	}
	return b.runner.browser.NewSession(ctx, network, jar)
}

// outcome takes the credentials that were put in out of a run. Mail is evidence, and stays as it was sent.
func (s *Session) outcome(rec *record.Record, verdict record.Verdict) Outcome {
	rest := *rec
	rest.Messages = nil
	rest = scenario.Scrub(s.binding, rest)
	rest.Messages = rec.Messages
	return Outcome{Record: &rest, Verdict: scenario.Scrub(s.binding, verdict), Values: s.values.all()}
}
