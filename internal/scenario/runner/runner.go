// Package runner runs scenarios on the engine that Go tests use.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/sentproof/sentproof/harness/browser"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/text/credentials"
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

// Once does one run of a scenario, with a fresh trace, sink and application.
func (r *Runner) Once(ctx context.Context, s *scenario.Scenario) (*record.Record, record.Verdict) {
	defer r.takeTurn(s)()
	p := &play{scenario: s, values: values{sentproof: cmp.Or(r.Sentproof, "sentproof")}}
	defer p.values.release()
	p.binding = s.Bind(p.values.get)
	r.mu.Lock()
	chromium := r.browser
	r.mu.Unlock()
	rec, verdict := p.perform(ctx, chromium)
	// Mail is evidence, and stays as it was sent.
	rest := *rec
	rest.Messages = nil
	rest = credentials.Scrub(&p.binding.Secrets, rest)
	rest.Messages = rec.Messages
	return &rest, credentials.Scrub(&p.binding.Secrets, verdict)
}
