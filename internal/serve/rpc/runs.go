package rpc

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

type startParams struct {
	Settings json.RawMessage `json:"settings"`
}

type startResult struct {
	Run     string `json:"run"`
	TraceID string `json:"trace_id"`
	SMTP    string `json:"smtp"`
	Version string `json:"version"`
}

func (s *server) acceptStart(ctx context.Context, raw json.RawMessage) (call, error) {
	params, err := readParams[startParams](raw)
	if err != nil {
		return nil, err
	}
	head, err := s.Runner.Prepare(scenario.Loader{}, params.Settings)
	if err != nil {
		return nil, invalid(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == maxRuns {
		return nil, errorf(codeFailed, "the limit of %d open runs is reached; close those that have ended", maxRuns)
	}
	s.open++
	return func() (any, error) { return s.start(ctx, head) }, nil
}

func (s *server) start(ctx context.Context, head *scenario.Scenario) (startResult, error) {
	session, err := s.Runner.Open(ctx, head, nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.open--
		return startResult{}, err
	}
	r, id := &run{Session: session}, session.Run().TraceID()
	r.ctx, r.interrupt = context.WithCancel(ctx)
	s.runs[id] = r
	return startResult{Run: id, TraceID: id, SMTP: session.Run().SMTPAddr(), Version: s.Version}, nil
}

type closeParams struct {
	runParams
	// Failure says that the test failed by itself, and how.
	Failure string `json:"failure"`
	// Abandon ends the run without a wait.
	Abandon bool `json:"abandon"`
	// Report is a folder for the report of a run that is not complete, or with Always of any.
	Report string `json:"report"`
	Always bool   `json:"always"`
}

type closeResult struct {
	report.Result
	Text    string   `json:"text"`
	Caveats []string `json:"caveats"`
	// Files are those of the report: its page, and then the saved run with its mail.
	Files []string `json:"files"`
}

func (s *server) acceptClose(_ context.Context, raw json.RawMessage) (call, error) {
	params, err := readParams[closeParams](raw)
	if err != nil {
		return nil, err
	}
	r, err := s.find(params.Run)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.runs, params.Run)
	s.open--
	return func() (any, error) { return r.close(params), nil }, nil
}

func (r *run) close(params closeParams) closeResult {
	defer r.interrupt()
	if params.Abandon {
		r.interrupt()
	}
	r.calls.Wait()
	if params.Failure != "" {
		r.Check("the test's own checks", params.Failure, "")
	}
	outcome := r.Close(r.ctx)
	planned := report.Planned{Scenario: outcome.Verdict.Name, Repeat: 1}
	suite := &report.Suite{
		Plan: []report.Planned{planned},
		Runs: []report.Run{{Planned: planned, Record: outcome.Record, Verdict: outcome.Verdict}},
	}
	out := closeResult{Result: suite.Document().Runs[0], Text: explain(outcome), Files: []string{}}
	out.Caveats = append([]string{}, judge.Caveats(outcome.Record, out.Verdict)...)
	folder := out.Folder
	out.Folder = ""
	if params.Report == "" || out.State == record.Complete && !params.Always {
		return out
	}
	// The verdict matters more than its report, so a failure to write that is only told of.
	if files, err := writeReport(suite, params.Report, folder); err != nil {
		out.Text += "the record could not be written: " + err.Error() + "\n"
	} else {
		out.Folder, out.Files = folder, files
		out.Text += "report: " + files[0] + "\n"
	}
	return out
}

func writeReport(suite *report.Suite, dir, runFolder string) (files []string, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if err := suite.Write(dir); err != nil {
		return nil, err
	}
	files = []string{filepath.Join(dir, report.PageFile)}
	entries, err := os.ReadDir(filepath.Join(dir, runFolder))
	for _, entry := range entries {
		files = append(files, filepath.Join(dir, runFolder, entry.Name()))
	}
	return files, err
}

func invalid(err error) *Error { return &Error{codeInvalidParams, err.Error()} }
