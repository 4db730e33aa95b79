package store

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// errSilent ends the work at a database that hangs. Left to their own deadlines, senders would wait one after the other.
var errSilent = errors.New("it does not answer")

// spell is a time in which the database answers. It ends with errSilent.
type spell struct {
	context.Context
	end context.CancelCauseFunc
}

func newSpell() *spell {
	ctx, end := context.WithCancelCause(context.Background())
	return &spell{ctx, end}
}

// within runs a job for at most a time, and only while the database is not known to hang.
func (db *postgres) within(ctx context.Context, limit time.Duration, job func(context.Context) error) error {
	answering := db.answering.Load()
	if answering.Err() != nil {
		return errSilent
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(answering, cancel)()
	err := job(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return errSilent
	}
	return err
}

// keepListening raises the signal at each change that any replica makes, and whenever one may have gone unheard.
func (db *postgres) keepListening(ctx context.Context, changes *signal, missed *outage, log *slog.Logger) {
	for away := false; ; {
		conn, err := pgx.ConnectConfig(ctx, db.pool.Config().ConnConfig)
		switch answering := db.answering.Load(); {
		case ctx.Err() != nil:
		case pgconn.Timeout(err):
			answering.end(errSilent)
		case answering.Err() != nil:
			db.answering.Store(newSpell())
		}
		if err == nil {
			err = listen(ctx, conn, func() {
				if changes.raise(); away {
					away = false
					log.Info("the database is back")
				}
			})
		}
		if ctx.Err() != nil {
			return
		}
		// A balancer may now turn senders away before any reaches this replica. A connection that was only cut is no outage.
		if conn == nil || pgconn.Timeout(err) {
			missed.note()
		}
		if !away {
			away = true
			log.Error("the database is away, and senders are told to try again", "error", db.explain(ctx, err))
			db.pool.Reset() // its connections are broken too
			changes.raise()
			continue
		}
		select {
		case <-time.After(reconnectDelay):
		case <-ctx.Done():
		}
	}
}

// listen returns once the connection fails, and closes it.
func listen(ctx context.Context, conn *pgx.Conn, heard func()) error {
	briefly := func(do func(context.Context) error) error {
		limited, cancel := context.WithTimeout(ctx, pingInterval)
		defer cancel()
		return do(limited)
	}
	defer func() { _ = briefly(conn.Close) }()
	err := briefly(func(ctx context.Context) error { return conn.PgConn().Exec(ctx, "LISTEN "+channel).Close() })
	for news := true; err == nil; {
		if news {
			heard()
		}
		err = briefly(func(ctx context.Context) error {
			_, err := conn.WaitForNotification(ctx)
			return err
		})
		if news = err == nil; pgconn.Timeout(err) && ctx.Err() == nil {
			err = briefly(conn.Ping)
		}
	}
	return err
}
