package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sentproof/sentproof/internal/report"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/scenario/runner"
	"github.com/sentproof/sentproof/internal/text/term"
)

type runCmd struct {
	Paths         []string `arg:"" name:"path" help:"A scenario file, or a folder with .yaml and .yml files in and below it."`
	JSON          bool     `name:"json" help:"Print one JSON document. Progress goes to standard error."`
	Report        string   `placeholder:"DIR" help:"Write the acceptance record to this folder."`
	Repeat        int      `default:"1" placeholder:"N" help:"Run each scenario N times."`
	Parallel      int      `default:"1" placeholder:"N" help:"Do N runs at once."`
	Shard         string   `placeholder:"I/N" help:"Do only part I of N. \"sentproof report\" merges the parts."`
	scenarioFlags `embed:""`
}

// scenarioFlags are those of every command that runs scenario files.
type scenarioFlags struct {
	Var      map[string]string `mapsep:"none" placeholder:"NAME=VALUE" help:"Set a variable, in place of the files' own."`
	Chromium string            `env:"SENTPROOF_CHROMIUM" placeholder:"PATH" help:"The browser for clicks that ask for one. The default is found on PATH."`

	Hosts           hostFlags     `group:"Over the files' settings" embed:""`
	Strict          bool          `group:"Over the files' settings" help:"Fail on warnings too, and watch for late mail until the deadline."`
	Within          time.Duration `group:"Over the files' settings" placeholder:"TIME" help:"The deadline of each step."`
	Settle          time.Duration `group:"Over the files' settings" placeholder:"TIME" help:"The least quiet time that ends a run that was not drained."`
	SMTP            string        `group:"Over the files' settings" name:"smtp" xor:"source" placeholder:"ADDR" help:"A fixed address for the sink."`
	Server          string        `group:"Over the files' settings" xor:"source" placeholder:"URL" help:"A running serve, in place of a sink."`
	Waive           []string      `group:"Over the files' settings" placeholder:"RULE" help:"A finding rule that does not fail a message."`
	RequireEvidence bool          `group:"Over the files' settings" help:"Make all four pieces of evidence mandatory."`
}

func (f scenarioFlags) loader() (scenario.Loader, error) {
	if f.Within < 0 || f.Settle < 0 {
		return scenario.Loader{}, errors.New("--within and --settle cannot be negative")
	}
	return scenario.Loader{Vars: f.Var, Settings: scenario.Settings{
		AllowHosts: f.Hosts.AllowHost, MapHosts: f.Hosts.MapHost, Within: f.Within, Settle: f.Settle, Strict: f.Strict,
		SMTP: scenario.SMTP{Addr: f.SMTP}, Server: f.Server, Waive: f.Waive, RequireEvidence: f.RequireEvidence,
	}}, nil
}

func (*runCmd) Help() string {
	return `Examples:

  sentproof run reset.yaml
  sentproof run acceptance/ --parallel 4 --report sentproof-report
  sentproof run acceptance/ --repeat 20
  sentproof run acceptance/ --shard 2/4 --report shard-2

The exit status is that of the worst run: 0 complete, 1 partial, 3 unverified, 4 side effect. 2 is a mistake in a file.`
}

func (c *runCmd) Run(ctx context.Context, con console) error {
	if c.Repeat < 1 || c.Parallel < 1 {
		return errors.New("--repeat and --parallel must be 1 or more")
	}
	loader, err := c.loader()
	if err != nil {
		return err
	}
	var shard report.Shard
	if c.Shard != "" {
		if shard, err = report.ParseShard(c.Shard); err != nil {
			return err
		}
	}
	r := newRunner(c.Chromium)
	defer r.Close()
	all, err := r.Load(loader, c.Paths)
	if err != nil {
		return err
	}
	plan, err := runner.NewPlan(all, c.Repeat, shard)
	if err != nil {
		return err
	}
	if err := c.write(plan.Suite); err != nil {
		return err
	}
	text := con.out
	if c.JSON {
		text = con.err
	}
	ctx, text = untilClosed(ctx, text)
	r.Do(ctx, plan, c.Parallel, &runner.Progress{Out: text})
	unwritten := c.write(plan.Suite)
	plan.WriteFailures(text)
	plan.WriteSummary(text)
	if c.Report != "" && unwritten == nil {
		fmt.Fprintln(text, "report:", term.Line(filepath.Join(c.Report, report.PageFile)))
	}
	if c.JSON {
		err = plan.WriteJSON(con.out)
	}
	return cmp.Or(err, unwritten, exitWith(plan.State()))
}

func (c *runCmd) write(suite *report.Suite) error {
	if c.Report == "" {
		return nil
	}
	return suite.Write(c.Report)
}

type schemaCmd struct{}

func (*schemaCmd) Help() string {
	return `Example:

	sentproof schema > scenario.schema.json

Then start each scenario with "# yaml-language-server: $schema=scenario.schema.json".`
}

func (*schemaCmd) Run(con console) error {
	_, err := con.out.Write(scenario.Schema())
	return err
}

func newRunner(chromium string) *runner.Runner {
	self, _ := os.Executable() // without it, ${sentproof} is looked for on PATH
	return &runner.Runner{Chromium: chromium, Sentproof: self}
}
