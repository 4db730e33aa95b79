// Package explore runs a scenario under hazards, and writes each failure as a scenario of its own.
package explore

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/exploration"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/scenario/runner"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/hazard"
)

// Trials mostly wait, so more of them run at once than there are cores.
const trialsPerCore, maxParallel = 2, 16

// Config says how much to explore. The zero value is the default.
type Config struct {
	// Only and Skip name hazards.
	Only, Skip []string
	Depth      int
	Budget     time.Duration
	// Parallel is how many trials run at once. By default that is one, unless each has its own state and ports.
	Parallel int
	// AllowRemote lets an application that the run does not start be reached beyond loopback.
	AllowRemote bool
	// Progress, if set, is told what is being tried.
	Progress func(text string)
}

// skipped returns the hazards that Only and Skip leave out.
func (c Config) skipped() ([]hazard.Kind, error) {
	only, err := hazard.Parse(c.Only)
	if err != nil {
		return nil, err
	}
	skip, err := hazard.Parse(c.Skip)
	for _, kind := range hazard.Kinds() {
		if len(only) > 0 && !slices.Contains(only, kind) {
			skip = append(skip, kind)
		}
	}
	return skip, err
}

// Check says what keeps the scenarios from being explored, before anything runs.
func (c Config) Check(all []*scenario.Scenario) error {
	skip, err := c.skipped()
	switch {
	case err != nil:
		return err
	case !slices.ContainsFunc(hazard.Kinds(), func(kind hazard.Kind) bool { return !slices.Contains(skip, kind) }):
		return fmt.Errorf("only and skip leave no hazard to try")
	case c.Depth < 0 || c.Depth > hazard.DefaultDepth:
		return fmt.Errorf("the depth is 1 for single hazards or 2 for pairs too, not %d", c.Depth)
	case c.Budget < 0 || c.Parallel < 0:
		return fmt.Errorf("neither the budget nor the number of parallel trials can be negative")
	}
	for _, s := range all {
		if host := newSubject(s).remoteHost(); host != "" && !c.AllowRemote {
			return fmt.Errorf("%s does not start its application and may reach %s, where every trigger would be repeated many times; "+
				"if that is a test system, run sentproof explore with --allow-remote", s.File, host)
		}
	}
	return nil
}

// Run explores a scenario that has passed [Config.Check].
func Run(ctx context.Context, r *runner.Runner, file *scenario.Scenario, c Config) *exploration.Result {
	s := newSubject(file)
	skip, _ := c.skipped() // it has been checked
	explorer := hazard.Explorer{
		Depth: cmp.Or(c.Depth, hazard.DefaultDepth), Budget: cmp.Or(c.Budget, hazard.DefaultBudget),
		Test: func() hazard.Test {
			test := s.describe()
			test.Skip, test.Parallel = append(test.Skip, skip...), c.Parallel
			if c.Parallel == 0 && test.Isolated {
				test.Parallel = min(trialsPerCore*runtime.GOMAXPROCS(0), maxParallel)
			}
			return test
		},
		Play: func(ctx context.Context, t *hazard.Trial) {
			loaded, err := s.draft(t.Script).Load()
			if err != nil {
				t.NotTried = "the scenario cannot be written with it: " + wording.Excerpt(err.Error(), 200)
				return
			}
			// The lines of a draft are not those of the file.
			for i := range loaded.Steps {
				loaded.Steps[i].Place = s.placeOf(t.Script, i)
			}
			t.Finish(hazard.Outcome(r.Play(ctx, loaded)))
			if s.clean.Record == nil {
				s.clean = t.Outcome
			}
		},
	}
	if c.Progress != nil {
		explorer.Progress = func(begun, planned int, t *hazard.Trial) {
			c.Progress(fmt.Sprintf("%s: trial %d of %d, %s", file.Name, begun+1, planned+1, t.Name()))
		}
	}
	result := &exploration.Result{Name: file.Name, File: file.File, Guarantee: s.guarantee(), Exploration: explorer.Explore(ctx)}
	for _, f := range result.Failures {
		result.Written = append(result.Written, s.write(f))
	}
	return result
}

func (s *subject) guarantee() record.Guarantee {
	return cmp.Or(record.Guarantee(s.settings.Guarantee), record.AtLeastOnce)
}
