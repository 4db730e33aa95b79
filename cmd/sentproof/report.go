package main

import (
	"context"
	"errors"
)

type reportCmd struct{}

func (c *reportCmd) Run(context.Context, console) error { return errors.ErrUnsupported }
