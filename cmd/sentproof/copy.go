package main

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/text/wording"
)

type copyCmd struct {
	Data     string `required:"" env:"SENTPROOF_DATA" placeholder:"DIR" help:"The data folder to copy. Stop its server first."`
	Database string `required:"" env:"SENTPROOF_DATABASE" placeholder:"URL" help:"A PostgreSQL database that has never held mail."`
}

func (*copyCmd) Help() string {
	return `Example:

	sentproof copy --data ./mail --database postgres://sentproof@db.internal/mail`
}

func (c *copyCmd) Run(ctx context.Context, con console) error {
	copied, err := store.Copy(ctx, c.Data, c.Database, slog.New(slog.NewTextHandler(con.err, nil)))
	if err != nil {
		return err
	}
	fmt.Fprintf(con.out, "Copied %s, %s and %s.\n",
		wording.Plural(copied.Messages, "message"), wording.Plural(copied.Attempts, "attempt"), wording.Plural(copied.Evidence, "evidence line"))
	return nil
}
