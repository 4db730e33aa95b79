// Package rpc offers the engine to tests in other languages, as JSON-RPC 2.0 with one message a line.
package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sentproof/sentproof/internal/scenario/runner"
)

// maxRuns is how many runs may be open at once.
const maxRuns = 1000

// Config is what the server works with.
type Config struct {
	Runner  *runner.Runner
	Version string
}

type server struct {
	Config
	out *Writer
	// calls counts the requests that are under way.
	calls sync.WaitGroup

	mu   sync.Mutex
	runs map[string]*run
	// open counts the runs, with those that are starting.
	open int
}

// run is a session with the requests that are under way in it.
type run struct {
	*runner.Session
	// ctx is that of its requests, and interrupt ends them.
	ctx       context.Context
	interrupt context.CancelFunc
	calls     sync.WaitGroup
}

// Serve answers requests side by side until the input or the context ends. It then stops all that is still open.
func Serve(ctx context.Context, config Config, in io.Reader, out io.Writer) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &server{Config: config, out: &Writer{Out: out}, runs: map[string]*run{}}
	lines := make(chan json.RawMessage)
	go func() {
		defer cancel()
		for line, refusal := range Lines(in) {
			if refusal != nil {
				s.out.Refuse(nil, refusal)
				continue
			}
			select {
			case lines <- line:
			case <-ctx.Done():
				return
			}
		}
	}()
	for ctx.Err() == nil {
		select {
		case line := <-lines:
			s.accept(ctx, line)
		case <-ctx.Done():
		}
	}
	s.calls.Wait()
	var stopping sync.WaitGroup
	for _, left := range s.runs {
		stopping.Go(func() { left.Abandon() })
	}
	stopping.Wait()
}

// call is a request that has been accepted. Its result is a struct for JSON.
type call func() (result any, err error)

// method accepts a request. Requests are accepted in the order of their lines, and so a close knows what to wait for.
type method func(s *server, ctx context.Context, params json.RawMessage) (call, error)

var methods = map[string]method{
	"start":       (*server).acceptStart,
	"address":     inRun(address),
	"value":       inRun(value),
	"step":        inRun(step),
	"check":       inRun(check),
	"evidence":    inRun(evidence),
	"idle":        inRun(idle),
	"await_fault": inRun(awaitFault),
	"settle":      inRun(settle),
	"raw":         inRun(raw),
	"close":       (*server).acceptClose,
}

func (s *server) accept(ctx context.Context, line json.RawMessage) {
	req, refusal := readRequest(line)
	if refusal != nil {
		s.out.Refuse(line, refusal)
		return
	}
	accept, known := methods[req.Method]
	if !known {
		names := strings.Join(slices.Sorted(maps.Keys(methods)), ", ")
		s.answer(req, nil, errorf(codeNoMethod, "there is no method %q; there are %s", req.Method, names))
		return
	}
	do, err := accept(s, ctx, req.Params)
	if err != nil {
		s.answer(req, nil, err)
		return
	}
	s.calls.Go(func() {
		result, err := do()
		s.answer(req, result, err)
	})
}

func (s *server) answer(req request, result any, err error) {
	if req.ID == nil {
		return
	}
	answer := response{ID: req.ID}
	if err == nil {
		answer.Result, err = json.Marshal(result)
	}
	if refusal, ok := errors.AsType[*Error](err); ok {
		answer.Error = refusal
	} else if err != nil {
		answer.Error = &Error{codeFailed, err.Error()}
	}
	s.out.send(answer)
}

// runParams are part of the params of every method but start.
type runParams struct {
	Run string `json:"run"`
}

func (p runParams) runID() string { return p.Run }

// inRun makes a method of a function that works in one run.
func inRun[P interface{ runID() string }, R any](do func(*run, P) (R, error)) method {
	return func(s *server, _ context.Context, raw json.RawMessage) (call, error) {
		params, err := readParams[P](raw)
		if err != nil {
			return nil, err
		}
		r, err := s.find(params.runID())
		if err != nil {
			return nil, err
		}
		r.calls.Add(1)
		return func() (any, error) {
			defer r.calls.Done()
			return do(r, params)
		}, nil
	}
}

func (s *server) find(id string) (*run, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.runs[id] == nil {
		return nil, errorf(codeInvalidParams, "no run %q is open; start gives one, and close ends it", id)
	}
	return s.runs[id], nil
}
