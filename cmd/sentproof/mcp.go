package main

import (
	"context"
	"errors"
)

type mcpCmd struct{}

func (c *mcpCmd) Run(context.Context, console) error { return errors.ErrUnsupported }
