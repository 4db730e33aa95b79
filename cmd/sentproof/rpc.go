package main

import (
	"context"

	"github.com/sentproof/sentproof/internal/serve/rpc"
)

type rpcCmd struct {
	Chromium string `env:"SENTPROOF_CHROMIUM" placeholder:"PATH" help:"The browser for clicks that ask for one. The default is found on PATH."`
}

func (*rpcCmd) Help() string {
	return `Example:

  echo '{"jsonrpc": "2.0", "id": 1, "method": "start", "params": {}}' | sentproof rpc

It speaks JSON-RPC 2.0, one message a line. When its input ends, it stops all that it has started.`
}

func (c *rpcCmd) Run(ctx context.Context, con console) error {
	r := newRunner(c.Chromium)
	defer r.Close()
	ctx, out := untilClosed(ctx, con.out)
	rpc.Serve(ctx, rpc.Config{Runner: r, Version: version()}, con.in, out)
	return nil
}
