package main

import (
	"context"
	"errors"
)

type inspectCmd struct{}

func (c *inspectCmd) Run(context.Context, console) error { return errors.ErrUnsupported }
