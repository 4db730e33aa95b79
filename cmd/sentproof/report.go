package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report"
	"github.com/sentproof/sentproof/internal/text/term"
)

type reportCmd struct {
	Dirs   []string `arg:"" name:"dir" help:"A report folder, a folder that a failed Go test saved, or a folder above several."`
	Report string   `placeholder:"DIR" help:"Write all the runs as one report to this folder. Without it, a single folder is rendered again in place."`
	JSON   bool     `name:"json" help:"Print one JSON document, as run --json does."`
	Pass   []string `placeholder:"REVIEW" sep:"none" help:"Record that a review passed. Name it by its ID or its step's name."`
	Fail   []string `placeholder:"REVIEW" sep:"none" help:"Record that a review failed."`
	By     string   `placeholder:"NAME" help:"Who answered."`
	Note   string   `placeholder:"TEXT" help:"What they saw."`
}

func (c *reportCmd) Help() string {
	return `Examples:

	sentproof report sentproof-report
	sentproof report shard-1 shard-2 --report merged
	sentproof report sentproof-report --pass 4bf92f35.6 --by ana --note "reads well"

The exit status is that of the worst run. A missing, repeated or foreign shard makes it at least 3.`
}

func (c *reportCmd) answers() (map[string]record.Answer, error) {
	answers := map[string]record.Answer{}
	for i, name := range append(c.Pass, c.Fail...) {
		if _, twice := answers[name]; twice {
			return nil, fmt.Errorf("the review %s is answered twice", name)
		}
		answers[name] = record.Answer{Pass: i < len(c.Pass), By: c.By, Note: c.Note, Time: time.Now()}
	}
	if len(answers) == 0 && c.By+c.Note != "" {
		return nil, errors.New("--by and --note go with --pass or --fail")
	}
	return answers, nil
}

func (c *reportCmd) Run(_ context.Context, streams console) error {
	answers, err := c.answers()
	if err != nil {
		return err
	}
	archive, err := report.OpenFor(c.Report, c.Dirs...)
	if err != nil {
		return err
	}
	if err := archive.Answer(answers); err != nil {
		return err
	}

	written, doc := c.Report, archive.Document
	if written != "" {
		if err := archive.Write(written); err != nil {
			return err
		}
		doc = archive.Suite.Document
	} else if dirs := archive.Folders(); len(dirs) == 1 {
		// A folder that cannot be written can still be judged.
		if err := archive.Refresh(); err != nil {
			fmt.Fprintln(streams.err, "sentproof:", term.Block(err.Error()))
		} else {
			written = dirs[0]
		}
	}

	if c.JSON {
		if err := doc().Write(streams.out); err != nil {
			return err
		}
	} else {
		archive.WriteRuns(streams.out)
		archive.WriteSummary(streams.out)
		if written == "" {
			fmt.Fprintln(streams.out, "add --report DIR to write these runs as one report")
		} else {
			fmt.Fprintln(streams.out, "report:", term.Line(filepath.Join(written, report.PageFile)))
		}
	}
	return exitWith(archive.State())
}
