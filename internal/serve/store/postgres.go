package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	connectTimeout = 5 * time.Second
	// queryTimeout bounds each read and each commit, so that a database that hangs is one that is away.
	queryTimeout = 20 * time.Second
	// statementTime is added for each statement of a batch, and indexTimeout is for one of texts, which may be very long.
	statementTime = 2 * time.Millisecond
	indexTimeout  = 5 * time.Minute
	// pingInterval is how long the listener hears nothing before it asks, and how long it waits for the answer.
	pingInterval   = 2 * time.Second
	reconnectDelay = 200 * time.Millisecond
	poolSize       = 8

	// channel is where replicas tell each other that the store has changed.
	channel = "sentproof"
)

// sessionSettings make a batch of reads see one moment, a 250 mean synced, and a frozen replica give up its lock.
// The planner is kept to the indexes, since a plan that is made while the tables are small is kept while they grow.
// That inflates its estimates, for which it would compile queries and start workers.
const sessionSettings = `
SET default_transaction_isolation = 'repeatable read';
SET idle_in_transaction_session_timeout = '10s';
SET enable_seqscan = off;
SET jit = off;
SET max_parallel_workers_per_gather = 0;
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

// postgres is the backend that replicas share. It keeps nothing of its own but caches.
type postgres struct {
	pgReader
	turns
	pool *pgxpool.Pool
	// name says which database it is, without the credentials.
	name string

	id     atomic.Pointer[Identity]
	filter atomic.Pointer[cachedFilter]
	closed atomic.Bool
	// blocked says that the last writer did not get the lock.
	blocked   atomic.Bool
	answering atomic.Pointer[spell]

	stopListening context.CancelFunc
	listening     sync.WaitGroup
}

// strayAt finds a URL whose password has a bare /, ? or #, and would in part be taken for a name.
var strayAt = regexp.MustCompile(`^[a-z]+://[^/?#]*(/[^?]*|[/?][^=]*|.*#.*)@`)

func parseDatabase(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil || strayAt.MatchString(url) {
		// The library's error would repeat the URL.
		return nil, errors.New("the database's URL cannot be read: write postgres://USER:PASSWORD@HOST:5432/NAME, " +
			"with any of : / ? # @ % in the password percent-encoded, and check its parameters")
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, connectTimeout)
	config.ConnConfig.RuntimeParams["application_name"] = cmp.Or(config.ConnConfig.RuntimeParams["application_name"], "sentproof")
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = poolSize
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionSettings)
		return err
	}
	return config, nil
}

func openPostgres(options Options, changes *signal, missed *outage) (*postgres, error) {
	config, err := parseDatabase(options.Database)
	if err != nil {
		return nil, err
	}
	c := config.ConnConfig
	db := &postgres{turns: newTurns(), name: net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))) + "/" + cmp.Or(c.Database, c.User)}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if db.pool, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
		return nil, db.explain(ctx, err)
	}
	db.pgReader = pgReader{db, db.pool}
	db.answering.Store(newSpell())
	if err = db.explain(ctx, db.setUp(ctx)); err == nil {
		_, err = db.head(ctx)
	}
	if err != nil {
		db.pool.Close()
		return nil, err
	}
	listening, stop := context.WithCancel(context.Background())
	db.stopListening = stop
	db.listening.Go(func() { db.keepListening(listening, changes, missed, options.Log) })
	return db, nil
}

func (db *postgres) identity() Identity { return *db.id.Load() }

func (db *postgres) textIndex() TextIndex { return db }

// ready also fails for a database that can only be read, such as a standby, or whose writers wait in vain.
func (db *postgres) ready(ctx context.Context) error {
	var version int
	var readOnly bool
	err := db.within(ctx, pingInterval, func(ctx context.Context) error {
		if db.blocked.Load() {
			if err := db.locked(ctx, func(pgReader, head) error { return nil }); err != nil {
				return err
			}
		}
		return db.pool.QueryRow(ctx, "SELECT schema_version, current_setting('transaction_read_only')::boolean FROM sentproof_store").
			Scan(&version, &readOnly)
	})
	if err == nil && readOnly {
		err = errors.New("it can only be read")
	}
	return db.explain(ctx, cmp.Or(err, checkSchema(version)))
}

func (db *postgres) close() error {
	db.closed.Store(true)
	db.stopListening()
	db.listening.Wait()
	db.pool.Close()
	return nil
}

// explain names the database in an error, and keeps the password out of it.
func (db *postgres) explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case db.closed.Load():
		return ErrClosed
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, ErrUnavailable):
		return err
	}
	// Only the text is kept. The library's errors hold the whole configuration.
	text := strings.Join(strings.Fields(err.Error()), " ")
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == "53100" {
		return fmt.Errorf("database %s: %w: %s", db.name, ErrFull, text)
	}
	return fmt.Errorf("database %s %w: %s", db.name, ErrUnavailable, text)
}
