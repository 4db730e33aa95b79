package main

import (
	"context"
	"os"

	"github.com/sentproof/sentproof/internal/serve/mcpserver"
)

type mcpCmd struct {
	AllowPrograms bool      `help:"Let scenarios start programs (app and run) and read the environment."`
	SMTP          string    `name:"smtp" xor:"source" placeholder:"ADDR" help:"A fixed address for the sink. The default is a free loopback port."`
	Server        string    `xor:"source" placeholder:"URL" help:"A running serve, in place of a sink."`
	Hosts         hostFlags `embed:""`
	Chromium      string    `env:"SENTPROOF_CHROMIUM" placeholder:"PATH" help:"The browser for clicks that ask for one. The default is found on PATH."`
}

func (*mcpCmd) Help() string {
	return `Examples:

  sentproof mcp
  sentproof mcp --allow-programs --smtp 127.0.0.1:2525

Files are read only under the working folder.`
}

func (c *mcpCmd) Run(ctx context.Context, con console) error {
	root, err := os.Getwd()
	if err != nil {
		return err
	}
	r := newRunner(c.Chromium)
	defer r.Close()
	ctx, out := untilClosed(ctx, con.out)
	return mcpserver.Serve(ctx, mcpserver.Config{
		Root: root, Programs: c.AllowPrograms, SMTP: c.SMTP, Server: c.Server,
		AllowHosts: c.Hosts.AllowHost, MapHosts: c.Hosts.MapHost, Runner: r, Version: version(),
	}, con.in, out)
}
