package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// doubtTime is how long a writer that lost its connection in a commit keeps asking what became of it.
const doubtTime = 10 * time.Second

// locked runs a job in a transaction that holds off all other writers. Unless the job commits, it is rolled back.
func (db *postgres) locked(ctx context.Context, job func(pgReader, head) error) error {
	var conn *pgxpool.Conn
	err := db.within(ctx, queryTimeout, func(ctx context.Context) (err error) {
		conn, err = db.pool.Acquire(ctx)
		return err
	})
	if err != nil {
		return db.explain(ctx, err)
	}
	defer conn.Release() // which closes a connection that is still in a transaction
	r := pgReader{db, conn}
	var h head
	var begin, end pgx.Batch
	begin.Queue("BEGIN ISOLATION LEVEL READ COMMITTED")
	r.scanHead(begin.Queue(selectHead+" FOR UPDATE"), &h)
	if err := r.send(ctx, &begin); err != nil {
		if errors.Is(err, errSilent) {
			db.blocked.Store(true)
		}
		return db.explain(ctx, err)
	}
	db.blocked.Store(false)
	err = job(r, h)
	if conn.Conn().PgConn().TxStatus() != 'I' {
		end.Queue("ROLLBACK")
		_ = r.send(ctx, &end)
	}
	return err
}

func (db *postgres) write(ctx context.Context, plan func(reader, *change) error) error {
	var doubtful *record
	err := db.locked(ctx, func(r pgReader, h head) error {
		ch := &change{head: h}
		if err := plan(r, ch); err != nil || ch.isEmpty() {
			return err
		}
		var batch pgx.Batch
		if err := queueChange(&batch, ch); err != nil {
			return err
		}
		batch.Queue("NOTIFY " + channel)
		batch.Queue("COMMIT")
		err := r.send(ctx, &batch)
		refusal, answered := errors.AsType[*pgconn.PgError](err)
		if err != nil && len(ch.put) > 0 && (!answered || refusal.SeverityUnlocalized != "ERROR") {
			doubtful = ch.put[len(ch.put)-1]
		}
		return db.explain(ctx, err)
	})
	if doubtful != nil && db.wasCommitted(ctx, doubtful) {
		return nil
	}
	return err
}

// wasCommitted finds out whether a record is stored. To refuse mail that is would have its sender send a copy.
func (db *postgres) wasCommitted(ctx context.Context, r *record) (stored bool) {
	ctx, cancel := context.WithTimeout(ctx, doubtTime)
	defer cancel()
	for ctx.Err() == nil {
		// The lock is free only once the commit in question has ended, one way or the other.
		err := db.locked(ctx, func(reader pgReader, _ head) error {
			var batch pgx.Batch
			scan(batch.Queue("SELECT EXISTS (SELECT FROM sentproof_catalog WHERE cursor = $1 AND time = $2 AND keys = $3)",
				int64(r.Cursor), r.Received.UnixNano(), encodeKeys(r.keys)), &stored)
			return reader.run(ctx, &batch)
		})
		if err == nil {
			return stored
		}
		select {
		case <-time.After(reconnectDelay):
		case <-ctx.Done():
		}
	}
	return false
}

func queueChange(batch *pgx.Batch, ch *change) error {
	if len(ch.remove) > 0 {
		removed := numbers(slices.Sorted(maps.Keys(ch.remove)))
		batch.Queue(`WITH gone AS (DELETE FROM sentproof_catalog WHERE cursor = ANY($1) RETURNING cursor, key_hashes || tag_hashes AS hashes)
			DELETE FROM sentproof_keys WHERE ctid = ANY(ARRAY(
				SELECT (SELECT ctid FROM sentproof_keys WHERE hash = h AND cursor = gone.cursor) FROM gone, unnest(hashes) h))`, removed)
		batch.Queue("DELETE FROM sentproof_contents WHERE cursor = ANY($1)", removed)
		batch.Queue("DELETE FROM sentproof_texts WHERE cursor = ANY($1)", removed)
	}
	for _, item := range ch.marked {
		cursor, tags := int64(item.Cursor), item.Tags.hashes()
		batch.Queue("DELETE FROM sentproof_keys WHERE cursor = $1 AND hash = ANY((SELECT tag_hashes FROM sentproof_catalog WHERE cursor = $1)::bigint[])", cursor)
		batch.Queue("INSERT INTO sentproof_keys SELECT unnest($2::bigint[]), $1", cursor, tags)
		batch.Queue("UPDATE sentproof_catalog SET seen = $2, flags = $3, tags = $4, tag_hashes = $5 WHERE cursor = $1",
			cursor, item.Flags.Has(Seen), item.Flags.encode(), item.Tags.encode(), tags)
	}
	if err := queueRecords(batch, ch.put); err != nil {
		return err
	}
	if edited := ch.edited[max(len(ch.edited)-keptEdits, 0):]; len(edited) > 0 {
		batch.Queue("INSERT INTO sentproof_edits SELECT $1 + n, cursor FROM unnest($2::bigint[]) WITH ORDINALITY AS e (cursor, n)",
			int64(ch.revision)-int64(len(edited)), numbers(edited))
		batch.Queue("DELETE FROM sentproof_edits WHERE revision <= $1", int64(ch.revision)-keptEdits)
	}
	if ch.filter != nil {
		batch.Queue("DELETE FROM sentproof_forgotten")
		batch.Queue("INSERT INTO sentproof_forgotten VALUES ($1)", []byte(ch.filter))
	}
	if ch.clears {
		batch.Queue("DELETE FROM sentproof_ledger WHERE NOT starts_with(key, $1)", faultPrefix)
	}
	for _, e := range ch.ledger {
		// Time is the database's, since the clocks of replicas may differ.
		batch.Queue("DELETE FROM sentproof_ledger WHERE key = $1 OR expires <= now()", e.key)
		if e.value != nil {
			batch.Queue("INSERT INTO sentproof_ledger VALUES ($1, $2, clock_timestamp() + $3)", e.key, e.value, time.Until(e.expires))
		}
	}
	batch.Queue(`UPDATE sentproof_store SET last_cursor = $1, counts = $2, unread = $3, bytes = $4, revision = $5, cleared = $6,
		forgotten_through = $7, forgotten_time = $8`,
		int64(ch.end), ch.count[:], ch.unread, ch.bytes, int64(ch.revision), int64(ch.cleared), int64(ch.forgotten.through), ch.forgotten.time.UnixNano())
	return nil
}

func queueRecords(batch *pgx.Batch, records []*record) error {
	for _, r := range records {
		document, raw, err := r.encode()
		if err != nil {
			return err
		}
		batch.Queue(`WITH listed AS (INSERT INTO sentproof_catalog VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)),
			filed AS (INSERT INTO sentproof_keys SELECT unnest($9::bigint[] || $10::bigint[]), $1)
			INSERT INTO sentproof_contents VALUES ($1, $11, $12)`,
			int64(r.Cursor), int16(r.kind), r.Received.UnixNano(), r.Size, r.Flags.Has(Seen), r.Flags.encode(), r.Tags.encode(),
			encodeKeys(r.keys), hashes(r.keys...), r.Tags.hashes(), document, raw)
	}
	return nil
}
