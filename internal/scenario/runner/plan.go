package runner

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sentproof/sentproof/internal/report"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// maxRuns bounds a suite with its repeats, whose records are all held in memory.
const maxRuns = 100_000

// Plan is a suite with the scenario of each planned run.
type Plan struct {
	*report.Suite
	scenarios []*scenario.Scenario
}

// NewPlan deals the runs out to the shards in turn.
func NewPlan(all []*scenario.Scenario, repeat int, shard report.Shard) (*Plan, error) {
	if repeat > maxRuns/len(all) {
		return nil, fmt.Errorf("the suite with its repeats is past the limit of %d runs", maxRuns)
	}
	plan := &Plan{Suite: &report.Suite{Shard: shard}}
	for _, s := range all {
		for n := range repeat {
			planned := report.Planned{Scenario: s.Name, File: filepath.ToSlash(s.File), Repeat: n + 1, Digest: s.Digest}
			if shard.Count > 0 {
				planned.Shard = len(plan.Plan)%shard.Count + 1
			}
			plan.Plan, plan.scenarios = append(plan.Plan, planned), append(plan.scenarios, s)
		}
	}
	if shard.Count > len(plan.Plan) {
		return nil, fmt.Errorf("there are %d shards for %s, so some would check nothing", shard.Count, wording.Plural(len(plan.Plan), "run"))
	}
	return plan, nil
}

// Do does the plan's runs of its shard. Once the context ends, no more begin.
func (r *Runner) Do(ctx context.Context, plan *Plan, parallel int, progress *Progress) {
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(parallel)
	progress.begin(plan)
	for i, planned := range plan.Plan {
		if planned.Shard != plan.Shard.Index {
			continue
		}
		group.Go(func() error {
			if ctx.Err() != nil {
				return nil
			}
			progress.started(planned)
			run := report.Run{Planned: planned}
			run.Record, run.Verdict = r.Once(ctx, plan.scenarios[i])
			progress.ended(run)
			mu.Lock()
			defer mu.Unlock()
			plan.Runs = append(plan.Runs, run)
			return nil
		})
	}
	_ = group.Wait() // no run returns an error
}
