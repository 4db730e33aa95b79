package main

import (
	"context"
	"errors"
)

type serveCmd struct{}

func (c *serveCmd) Run(context.Context, console) error { return errors.ErrUnsupported }
