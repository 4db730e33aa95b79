// Package scenarios runs scenario files: acceptance criteria in YAML, written
// before the run, for an application in any language. The YAML files beside
// this one are the bundled suite, which covers the reference notifier.
package scenarios

import (
	"context"
	"embed"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report"
	"github.com/sentproof/sentproof/internal/report/saved"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/scenario/runner"
)

//go:embed *.yaml
var bundled embed.FS

// Bundled returns the files of the bundled suite.
func Bundled() fs.FS { return bundled }

// Schema returns the JSON Schema of a scenario file, for editors.
func Schema() []byte { return scenario.Schema() }

// Options go over what the files say. The zero value changes nothing.
type Options struct {
	// Vars take the place of the files' vars of the same names.
	Vars map[string]string
	// Parallel is how many scenarios [Run] runs at once. In [Test], more than one makes the subtests parallel.
	Parallel int
	// Strict turns on the setting strict in every file.
	Strict bool
	// Within and Settle are as in package harness.
	Within, Settle time.Duration
	// AllowHosts, MapHosts and Waive add to the files' own.
	AllowHosts []string
	MapHosts   map[string]string
	Waive      []string
	// Chromium is the browser's path. The default is found on PATH.
	Chromium string
}

func (o Options) load(path string) (*runner.Runner, []*scenario.Scenario, error) {
	r := &runner.Runner{Chromium: o.Chromium}
	all, err := r.Load(scenario.Loader{Vars: o.Vars, Settings: scenario.Settings{
		Within: o.Within, Settle: o.Settle, AllowHosts: o.AllowHosts, MapHosts: o.MapHosts, Waive: o.Waive, Strict: o.Strict,
	}}, []string{path})
	return r, all, err
}

// Result is one run of a scenario.
type Result struct {
	File    string
	Record  *record.Record
	Verdict record.Verdict
}

// Run runs a scenario file, or those in and below a folder. A mistake in any
// file is an error, and then nothing is run. If the context ends first, its
// error is returned with the runs that were done.
func Run(ctx context.Context, path string, options Options) ([]Result, error) {
	r, all, err := options.load(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	plan, err := runner.NewPlan(all, 1, report.Shard{})
	if err != nil {
		return nil, err
	}
	r.Do(ctx, plan, max(options.Parallel, 1), &runner.Progress{Out: io.Discard})
	var results []Result
	for _, run := range plan.Runs {
		results = append(results, Result{run.File, run.Record, run.Verdict})
	}
	slices.SortFunc(results, func(a, b Result) int { return strings.Compare(a.File, b.File) })
	return results, ctx.Err()
}

// Test runs a scenario file, or those in and below a folder, as subtests. One
// that is not complete fails, and writes its record and mail to its ArtifactDir.
func Test(t *testing.T, path string, options Options) {
	t.Helper()
	r, all, err := options.load(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	for _, s := range all {
		t.Run(s.Name, func(t *testing.T) {
			t.Helper()
			if options.Parallel > 1 {
				t.Parallel()
			}
			var run report.Run
			if run.Record, run.Verdict = r.Once(t.Context(), s); run.Verdict.State == record.Complete {
				return
			}
			t.Errorf("sentproof: %s", run.Explain())
			if err := saved.WriteRun(filepath.Join(t.ArtifactDir(), "sentproof-"+run.Record.TraceID), run.Record, run.Verdict); err != nil {
				t.Errorf("the record could not be written: %v", err)
			}
		})
	}
}
