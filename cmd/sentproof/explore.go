package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"
	"time"

	"github.com/sentproof/sentproof/internal/report/exploration"
	"github.com/sentproof/sentproof/internal/scenario/explore"
	"github.com/sentproof/sentproof/internal/text/term"
)

// failuresFolder starts with _, so that a later run of the folder above it passes it over.
const failuresFolder = "_failures"

type exploreCmd struct {
	Paths       []string      `arg:"" name:"path" help:"A scenario file that passes, or a folder of them."`
	Only        []string      `placeholder:"HAZARD" help:"Try only these hazards."`
	Skip        []string      `placeholder:"HAZARD" help:"Leave out these hazards."`
	Depth       int           `default:"2" placeholder:"N" help:"1 for single hazards, or 2, the default, for pairs too."`
	Budget      time.Duration `default:"2m" placeholder:"TIME" help:"How long trials may begin, for each scenario. The default is 2m."`
	Parallel    int           `placeholder:"N" help:"Do N trials at once. The default is two for each core if the scenario uses $${tmp}, and else one."`
	Guarantee   string        `enum:",at_least_once,at_most_once,exactly_once" default:"" placeholder:"NAME" help:"at_least_once, at_most_once or exactly_once, in place of the files' own. The default is at_least_once."`
	AllowRemote bool          `help:"Repeat triggers even if the application is not started by the run, and is beyond loopback."`
	JSON        bool          `name:"json" help:"Print one JSON document. All else goes to standard error."`
	Report      string        `placeholder:"DIR" help:"Write a page, JSON and JUnit XML to this folder."`
	Out         string        `placeholder:"DIR" help:"Write the scenarios of failures to this folder. The default is _failures, here or in the report."`

	Scenario scenarioFlags `embed:""`
}

func (*exploreCmd) Help() string {
	return `The hazards are replay, race, restart, tempfail, reject, lost_ack, crash, replica and scanner.

Examples:

  sentproof explore receipt.yaml
  sentproof explore receipt.yaml --only crash,replica --depth 1
  sentproof explore acceptance/ --budget 5m --report exploration

The exit status is that of the worst trial: 0 complete, 1 partial, 3 unverified, 4 side effect. 2 is a mistake in a file.`
}

func (c *exploreCmd) Run(ctx context.Context, con console) error {
	if c.Depth < 1 || c.Budget <= 0 {
		return errors.New("--depth is 1 or 2, and --budget must be more than 0")
	}
	loader, err := c.Scenario.loader()
	if err != nil {
		return err
	}
	loader.Settings.Guarantee = c.Guarantee
	r := newRunner(c.Scenario.Chromium)
	defer r.Close()
	all, err := r.Load(loader, c.Paths)
	if err != nil {
		return err
	}
	text := con.out
	if c.JSON {
		text = con.err
	}
	ctx, text = untilClosed(ctx, text)
	config := explore.Config{
		Only: c.Only, Skip: c.Skip, Depth: c.Depth, Budget: c.Budget, Parallel: c.Parallel, AllowRemote: c.AllowRemote, Progress: statusLine(text),
	}
	if err := config.Check(all); err != nil {
		return err
	}
	if err := c.write(nil); err != nil {
		return err
	}

	var results []*exploration.Result
	var unwritten error
	folder := exploration.Folder{Dir: cmp.Or(c.Out, filepath.Join(c.Report, failuresFolder))}
	for i, s := range all {
		result := explore.Run(ctx, r, s, config)
		results, unwritten = append(results, result), cmp.Or(unwritten, folder.Save(result))
		if term.Status(text, ""); i > 0 {
			fmt.Fprintln(text)
		}
		result.WriteText(text)
	}
	if unwritten = cmp.Or(c.write(results), unwritten); c.Report != "" && unwritten == nil {
		fmt.Fprintln(text, "report:", term.Line(filepath.Join(c.Report, exploration.PageFile)))
	}
	doc := exploration.NewDocument(results)
	if c.JSON {
		err = doc.Write(con.out)
	}
	return cmp.Or(err, unwritten, exitWith(doc.State))
}

func (c *exploreCmd) write(results []*exploration.Result) error {
	if c.Report == "" {
		return nil
	}
	return exploration.Write(c.Report, results)
}

// statusLine returns a function that shows a text on a terminal's last line, and that trials can share.
func statusLine(w io.Writer) func(string) {
	var mu sync.Mutex
	return func(text string) {
		mu.Lock()
		defer mu.Unlock()
		term.Status(w, text)
	}
}
