package main

import (
	"context"
	"os"

	"github.com/sentproof/sentproof/internal/scenario/demo"
	"github.com/sentproof/sentproof/internal/scenario/notifier"
	"github.com/sentproof/sentproof/scenarios"
)

type demoCmd struct {
	Report string `placeholder:"DIR" help:"Write the report to this folder. The default is a new temporary one."`
}

func (*demoCmd) Help() string {
	return `Examples:

  sentproof demo
  sentproof demo --report sentproof-report

The exit status is 0 only if each verdict is the expected one, and the exploration at the end finds its planted bug.`
}

func (c *demoCmd) Run(ctx context.Context, con console) (err error) {
	if c.Report == "" {
		if c.Report, err = os.MkdirTemp("", "sentproof-demo-"); err != nil {
			return err
		}
	}
	r := newRunner("")
	defer r.Close()
	expected, err := demo.Run(ctx, r, scenarios.Bundled(), c.Report, con.out)
	if err == nil && !expected {
		return exitStatus(1)
	}
	return err
}

// notifierCmd is how the bundled suite starts its application.
type notifierCmd struct{}

func (*notifierCmd) Run(ctx context.Context, con console) error {
	return notifier.Main(ctx, os.Getenv, con.out)
}
