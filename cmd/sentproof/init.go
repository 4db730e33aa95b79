package main

import (
	"context"
	"fmt"

	"github.com/sentproof/sentproof/internal/scenario/starter"
	"github.com/sentproof/sentproof/internal/text/term"
)

type initCmd struct {
	Path string `arg:"" optional:"" default:"." help:"The .yaml file to write, or a folder for scenario.yaml."`
	From string `placeholder:"MAIL" help:"Draft the steps from real mail: an .eml file, an mbox, a folder, or the URL of a serve."`
}

func (*initCmd) Help() string {
	return `Examples:

  sentproof init
  sentproof init acceptance/welcome.yaml --from welcome.eml
  sentproof init --from http://127.0.0.1:8025

Nothing is overwritten.`
}

func (c *initCmd) Run(ctx context.Context, con console) error {
	path, err := starter.Path(c.Path)
	if err != nil {
		return err
	}
	text, next := starter.First, "It passes as it is. Try it, and then change the lines marked CHANGE:"
	if c.From != "" {
		next = "Change the lines marked CHANGE, and then:"
		if text, err = starter.FromMail(ctx, c.From, con.in); err != nil {
			return err
		}
	}
	made, err := starter.Write(path, text)
	for _, file := range made {
		fmt.Fprintln(con.out, "wrote", term.Line(file))
	}
	if err == nil {
		fmt.Fprintf(con.out, "%s\n  sentproof run %s\n", next, term.Line(path))
	}
	return err
}
