package mcpserver

import (
	"context"
	"errors"
	"io"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/scenario/runner"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/secrets"
)

type scenarioInput struct {
	Path string            `json:"path,omitempty" jsonschema:"a scenario file or a folder of them, under the working folder"`
	YAML string            `json:"yaml,omitempty" jsonschema:"the text of one scenario; its paths start at the working folder"`
	Vars map[string]string `json:"vars,omitempty" jsonschema:"values in place of the scenario's own vars"`
}

type validateResult struct {
	Valid     bool               `json:"valid"`
	Mistakes  []scenario.Mistake `json:"mistakes"`
	Scenarios []string           `json:"scenarios"`
}

func (s *server) loader(vars map[string]string) scenario.Loader {
	return scenario.Loader{Vars: vars, Limits: s.limits, Settings: scenario.Settings{AllowHosts: s.AllowHosts, MapHosts: s.MapHosts}}
}

func (s *server) load(in scenarioInput) ([]*scenario.Scenario, error) {
	loader := s.loader(in.Vars)
	switch {
	case (in.Path == "") == (in.YAML == ""):
		return nil, errors.New("give either path or yaml")
	case in.Path != "":
		return s.Runner.Load(loader, []string{in.Path})
	default:
		return s.Runner.Load(loader, nil, scenario.Source{File: "scenario.yaml", Text: []byte(in.YAML)})
	}
}

func (s *server) validateScenario(_ context.Context, in scenarioInput) (validateResult, error) {
	all, err := s.load(in)
	out := validateResult{Valid: err == nil, Mistakes: []scenario.Mistake{}, Scenarios: []string{}}
	for _, valid := range few(all) {
		out.Scenarios = append(out.Scenarios, valid.Name)
	}
	if mistakes, ok := errors.AsType[scenario.Mistakes](err); ok {
		out.Mistakes, err = few(mistakes), nil
		for i, m := range out.Mistakes {
			out.Mistakes[i].Source = wording.Shorten(m.Source, 200)
		}
	}
	return out, err
}

type runResult struct {
	State  record.State `json:"state" jsonschema:"the worst of the runs: side_effect, partial, unverified or complete"`
	Runs   []runSummary `json:"runs" jsonschema:"the worst first"`
	Total  int          `json:"total"`
	Notice string       `json:"notice"`
}

type runSummary struct {
	Name       string         `json:"name"`
	State      record.State   `json:"state"`
	Failures   []check        `json:"failures" jsonschema:"the checks that did not pass, the worst first"`
	Duplicates []duplicate    `json:"duplicates,omitempty"`
	Missing    []string       `json:"missing,omitempty"`
	Extra      []string       `json:"extra,omitempty"`
	Caveats    []string       `json:"caveats,omitempty" jsonschema:"what a complete run rests on, or left unchecked"`
	Next       string         `json:"next"`
	Retry      string         `json:"retry" jsonschema:"whether the job may be run again"`
	Passed     int            `json:"passed"`
	Pieces     []record.Piece `json:"pieces" jsonschema:"the pieces of evidence that the run had"`
	TraceID    string         `json:"trace_id"`
}

func (s *server) runScenario(ctx context.Context, in scenarioInput) (runResult, error) {
	all, err := s.load(in)
	if err != nil {
		return runResult{}, err
	}
	plan, err := runner.NewPlan(all, 1, report.Shard{})
	if err != nil {
		return runResult{}, err
	}
	s.Runner.Do(ctx, plan, 1, &runner.Progress{Out: io.Discard})
	out := runResult{State: plan.State(), Total: len(all), Notice: untrusted}
	for _, state := range []record.State{record.SideEffect, record.Partial, record.Unverified, record.Complete} {
		for _, run := range plan.Runs {
			if run.Verdict.State == state {
				s.traces.add(&trace{id: run.Record.TraceID, record: run.Record})
				out.Runs = append(out.Runs, summarize(run))
			}
		}
	}
	out.Runs = few(out.Runs)
	return out, nil
}

func summarize(run report.Run) runSummary {
	v := report.Masked(run.Record, run.Verdict)
	out := runSummary{
		Name: v.Name, State: v.State, Duplicates: newDuplicates(v.Duplicates), Missing: short(v.Missing), Extra: short(v.Extra),
		Next: v.Next, Retry: v.Retry, Pieces: v.Pieces, TraceID: v.TraceID,
	}
	if v.State == record.Complete {
		out.Caveats = short(judge.Caveats(run.Record, v))
	}
	masker := secrets.Of(run.Record, nil)
	for _, c := range judge.Ranked(run.Record, v.Checks) {
		if c.Status == record.Pass {
			out.Passed++
			continue
		}
		failure := newCheck(c)
		if c.Step > 0 {
			step := run.Record.Steps[c.Step-1]
			if step.Blocked {
				continue
			}
			failure.Place, failure.Output = step.Place, lastOutput(masker, step)
		}
		out.Failures = append(out.Failures, failure)
	}
	out.Failures = few(out.Failures)
	return out
}
