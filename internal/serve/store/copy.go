package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
)

// Copy puts all of a data folder in a database that has never held mail, with the same IDs,
// cursors, flags and tags. It is one transaction, so the database gets all of it or nothing.
func Copy(ctx context.Context, dir, database string, log *slog.Logger) (Stats, error) {
	options := Options{Dir: dir, Database: database, Log: cmp.Or(log, slog.New(slog.DiscardHandler))}
	if err := checkDir(dir); err != nil {
		return Stats{}, err
	}
	if _, err := os.Stat(filepath.Join(dir, databaseFile)); err != nil {
		return Stats{}, fmt.Errorf("%s is no data folder: %w", dir, err)
	}
	to, err := openPostgres(options, new(signal), new(outage))
	if err != nil {
		return Stats{}, err
	}
	defer to.close()
	from, err := openFolder(options)
	if err != nil {
		return Stats{}, err
	}
	defer from.close()
	err = to.locked(ctx, func(r pgReader, h head) error {
		if h.end > 0 {
			return fmt.Errorf("database %s has been used, and its cursors would clash with the folder's: copy into a new one", to.name)
		}
		if err := copyRecords(ctx, from, r, options.Log); err != nil {
			return err
		}
		rest := &change{head: from.catalog.head, filter: from.catalog.filter}
		var err error
		if rest.ledger, err = from.shelf.(*folder).wholeLedger(); err != nil {
			return err
		}
		var batch pgx.Batch
		err = queueChange(&batch, rest)
		batch.Queue("UPDATE sentproof_store SET id = $1, uid_validity = $2", from.id.ID, from.id.UIDValidity)
		batch.Queue("NOTIFY " + channel)
		batch.Queue("COMMIT")
		return cmp.Or(err, r.run(ctx, &batch))
	})
	return from.catalog.stats(), err
}

func copyRecords(ctx context.Context, from *local, to pgReader, log *slog.Logger) error {
	all, err := from.find(ctx, filter{})
	logged := time.Now()
	for left := all.rows; len(left) > 0 && err == nil; {
		step := left[:loadable(len(left), func(i int) int { return left[i].Size })]
		left = left[len(step):]
		records, loadErr := loadAll(ctx, from, step)
		keys, keysErr := from.keys(ctx, step)
		if err := errors.Join(loadErr, keysErr); err != nil {
			return err
		}
		for i, r := range records {
			r.keys = keys[i]
		}
		var batch pgx.Batch
		if err = queueRecords(&batch, records); err == nil {
			err = to.run(ctx, &batch)
		}
		if time.Since(logged) >= progressInterval {
			log.Info("copying", "records", fmt.Sprintf("%d of %d", len(all.rows)-len(left), len(all.rows)))
			logged = time.Now()
		}
	}
	return err
}

func (f *folder) wholeLedger() (entries []ledgerEntry, err error) {
	rows, err := f.reader.Query("SELECT key, value, expires FROM ledger")
	if err != nil {
		return nil, f.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		var e ledgerEntry
		var millis int64
		if err := rows.Scan(&e.key, &e.value, &millis); err != nil {
			return nil, f.explain(err)
		}
		e.expires = time.UnixMilli(millis)
		entries = append(entries, e)
	}
	return entries, f.explain(rows.Err())
}
