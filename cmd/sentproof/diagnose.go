package main

import (
	"context"
	"errors"
)

type diagnoseCmd struct{}

func (c *diagnoseCmd) Run(context.Context, console) error { return errors.ErrUnsupported }
