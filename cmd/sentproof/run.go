package main

import (
	"context"
	"errors"
)

type runCmd struct{}

func (c *runCmd) Run(context.Context, console) error { return errors.ErrUnsupported }
