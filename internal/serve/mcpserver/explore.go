package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/exploration"
	"github.com/sentproof/sentproof/internal/scenario/explore"
)

// maxBudget bounds one call's exploration.
const maxBudget = 10 * time.Minute

type exploreInput struct {
	scenarioInput
	Only   []string `json:"only,omitempty" jsonschema:"hazards to try: replay, race, restart, tempfail, reject, lost_ack, crash, replica, scanner; the default is all"`
	Skip   []string `json:"skip,omitempty" jsonschema:"hazards to leave out"`
	Depth  int      `json:"depth,omitempty" jsonschema:"1 for single hazards, or 2, the default, for pairs too"`
	Budget string   `json:"budget,omitempty" jsonschema:"how long trials may begin, such as 30s; the default is 2m, and the most 10m"`
}

type exploreResult struct {
	State    record.State     `json:"state" jsonschema:"the worst of the trials: side_effect, partial, unverified or complete"`
	Name     string           `json:"name"`
	Failures []exploreFailure `json:"failures" jsonschema:"each distinct failure once, the worst first"`
	Trials   int              `json:"trials"`
	Remarks  []string         `json:"remarks" jsonschema:"what was not tried and why, and what the result rests on"`
	Notice   string           `json:"notice"`
}

type exploreFailure struct {
	Hazards  []record.HazardKind `json:"hazards"`
	Places   []string            `json:"places"`
	State    record.State        `json:"state"`
	Cause    record.Cause        `json:"cause"`
	Did      string              `json:"did"`
	Happened string              `json:"happened"`
	Because  string              `json:"because"`
	Remedy   string              `json:"remedy"`
	YAML     string              `json:"yaml" jsonschema:"a scenario that fails in this way until the application is mended; give it to run_scenario, or save it as a test"`
	TraceID  string              `json:"trace_id" jsonschema:"the trial's trace, for inspect_message and diagnose_trace"`
}

func (s *server) addExplore(m *mcp.Server) {
	add(m, "explore_scenario", acts, s.exploreScenario,
		"Take one scenario that passes, and run it under replayed and raced triggers, restarts, crashes, refusals, lost answers, a second worker "+
			"and a link scanner. Finds duplicate and lost mail, with the cause, the remedy and a scenario for each. It repeats every trigger many times, and writes no file.")
}

func (s *server) exploreScenario(ctx context.Context, in exploreInput) (out exploreResult, err error) {
	config := explore.Config{Only: in.Only, Skip: in.Skip, Depth: in.Depth}
	if in.Budget != "" {
		if config.Budget, err = time.ParseDuration(in.Budget); err != nil || config.Budget <= 0 || config.Budget > maxBudget {
			return out, fmt.Errorf("the budget is a time of at most 10m, such as 30s, not %q", in.Budget)
		}
	}
	all, err := s.load(in.scenarioInput)
	if err != nil {
		return out, err
	}
	if len(all) > 1 {
		return out, errors.New("give one scenario, not a folder of them")
	}
	if err := config.Check(all); err != nil {
		return out, err
	}
	result := explore.Run(ctx, s.Runner, all[0], config)
	summary := result.Summary()
	out = exploreResult{
		State: summary.State, Name: summary.Name, Failures: []exploreFailure{}, Trials: len(summary.Trials), Remarks: short(summary.Remarks()), Notice: untrusted,
	}
	for i, failure := range few(result.Failures) {
		rec, f := failure.Trial.Record, exploration.Describe(failure)
		s.traces.add(&trace{id: rec.TraceID, record: rec})
		out.Failures = append(out.Failures, exploreFailure{
			f.Hazards, f.Places, f.State, f.Cause, f.Did, f.Happened, f.Because, f.Remedy, string(result.Written[i].YAML), rec.TraceID,
		})
	}
	return out, nil
}
