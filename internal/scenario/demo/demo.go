// Package demo runs the bundled suite against the reference notifier, sound and then broken, and ends by exploring it.
package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/scenario/runner"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// parallel is how many runs go at once. They mostly wait.
const parallel = 6

// Run prints each verdict and writes the report. It says whether all were as expected.
func Run(ctx context.Context, r *runner.Runner, files fs.FS, dir string, out io.Writer) (bool, error) {
	names, err := fs.Glob(files, "*.yaml")
	if err != nil {
		return false, err
	}
	var trials []trial
	for _, name := range names {
		trials = append(trials, trial{file: name, state: record.Complete})
	}
	trials = append(trials, planted()...)
	var all []*scenario.Scenario
	for _, t := range trials {
		s, err := t.load(r, files)
		if err != nil {
			return false, err
		}
		all = append(all, s)
	}
	plan, err := runner.NewPlan(all, 1, report.Shard{})
	if err != nil {
		return false, err
	}
	plan.Title = "The reference notifier, sound and broken"
	if err := plan.Write(dir); err != nil {
		return false, err
	}
	term.Status(out, "running "+wording.Plural(len(all), "scenario"))
	r.Do(ctx, plan, parallel, &runner.Progress{Out: io.Discard})
	term.Status(out, "")
	if err := cmp.Or(plan.Write(dir), ctx.Err()); err != nil {
		return false, err
	}
	slices.SortFunc(plan.Runs, func(a, b report.Run) int {
		return slices.Index(plan.Plan, a.Planned) - slices.Index(plan.Plan, b.Planned)
	})
	unexpected := show(out, trials, plan.Runs)
	fmt.Fprintf(out, "\n%d of %d verdicts are the expected ones\nreport: %s\n",
		len(trials)-unexpected, len(trials), term.Line(filepath.Join(dir, report.PageFile)))
	found, err := exploreCrash(ctx, r, files, dir, out)
	return unexpected == 0 && found, err
}

func (t trial) load(r *runner.Runner, files fs.FS) (*scenario.Scenario, error) {
	text, err := fs.ReadFile(files, t.file)
	if err != nil {
		return nil, err
	}
	loaded, err := r.Load(scenario.Loader{Vars: map[string]string{"bugs": string(t.bug)}}, nil, scenario.Source{File: t.file, Text: text})
	if err != nil {
		return nil, err
	}
	if t.bug != "" {
		loaded[0].Name += fmt.Sprintf(" (bug: %s)", t.bug)
	}
	return loaded[0], nil
}
