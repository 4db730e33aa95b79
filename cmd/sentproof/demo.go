package main

import (
	"context"
	"errors"
)

type demoCmd struct{}

func (c *demoCmd) Run(context.Context, console) error { return errors.ErrUnsupported }
