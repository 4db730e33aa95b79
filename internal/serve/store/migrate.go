package store

import (
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

// A migration from format 1 changes the tables in one commit, and then files the records
// under the new keys, a step in each commit. One that was cut off goes on where it stopped.
const (
	migrationStep    = 500
	progressInterval = time.Second
)

// beginMigration marks the folder with the new format at once, so that no older sentproof opens it half done.
func (f *folder) beginMigration() error {
	var id string
	if err := f.writer.QueryRow("SELECT id FROM store").Scan(&id); err != nil {
		return err
	}
	// Format 1 made UIDVALIDITY of the ID, and IMAP clients have it in their caches.
	validity := max(crc32.ChecksumIEEE([]byte(id))>>1, 1)
	_, err := f.writer.Exec(fmt.Sprintf(`BEGIN;
		ALTER TABLE store ADD COLUMN uid_validity INTEGER NOT NULL DEFAULT %d;
		ALTER TABLE store ADD COLUMN cleared INTEGER NOT NULL DEFAULT 0;
		ALTER TABLE store ADD COLUMN migrated INTEGER;
		ALTER TABLE catalog ADD COLUMN tags TEXT NOT NULL DEFAULT '';
		%s
		UPDATE store SET migrated = 0;
		PRAGMA user_version = 2;
		COMMIT`, validity, ledgerSchema))
	return err
}

func (f *folder) finishMigration(options Options) error {
	var through sql.Null[inbox.Cursor]
	if err := f.reader.QueryRow("SELECT migrated FROM store").Scan(&through); err != nil || !through.Valid {
		return err
	}
	var done, total int
	if err := f.reader.QueryRow("SELECT count(*) FILTER (WHERE cursor <= ?), count(*) FROM catalog", int64(through.V)).Scan(&done, &total); err != nil {
		return err
	}
	var logged time.Time
	for after := through.V; done < total; done += migrationStep {
		if time.Since(logged) >= progressInterval {
			options.Log.Info("migrating the data folder to format 2", "records", fmt.Sprintf("%d of %d", done, total))
			logged = time.Now()
		}
		var step []*record
		if err := f.eachRow(after, migrationStep, func(r *record) { step = append(step, r) }); err != nil {
			return err
		}
		after = step[len(step)-1].Cursor
		if err := f.transact(func() error { return f.refile(step, options.TraceHeaders) }); err != nil {
			return err
		}
		if err := f.checkpoint("PASSIVE"); err != nil {
			return err
		}
	}
	// This lets the file give back the room of deleted mail. It needs room for a copy, and the folder works without it.
	options.Log.Info("compacting the data folder")
	if err := f.compact(); err != nil {
		options.Log.Warn("the data folder was not compacted, so it reuses the room of deleted mail, and gives it back only once the disk is full and most of the mail is deleted", "error", err)
	}
	if err := f.checkpoint("TRUNCATE"); err != nil {
		return err
	}
	if _, err := f.writer.Exec("UPDATE store SET migrated = NULL"); err != nil {
		return err
	}
	options.Log.Info("the data folder has format 2", "records", total)
	return nil
}

// refile works out the keys and tags of records anew.
func (f *folder) refile(step []*record, traceHeaders []string) error {
	update, err := f.writer.Prepare("UPDATE catalog SET keys = ?, tags = ? WHERE cursor = ?")
	if err != nil {
		return err
	}
	defer update.Close()
	for _, old := range step {
		r, err := f.load(old.row)
		if errors.Is(err, ErrNotFound) {
			return errDamaged
		} else if err != nil {
			return err
		}
		switch r.kind {
		case kindMessage:
			r = messageRecord(*r.message, traceHeaders, old.Received)
		case kindAttempt:
			r = attemptRecord(*r.attempt, nil, traceHeaders, old.Received)
		case kindEvidence:
			r = evidenceRecord(r.evidence, old.Received)
		default:
			r = lossRecord(*r.loss)
		}
		// Some traces cannot be worked out again: those of an attempt's mail, and of headers that an earlier server was told of.
		for _, trace := range having(old.keys, engine.ByTrace) {
			if !slices.Contains(r.keys, trace) {
				r.keys = append(r.keys, trace)
			}
		}
		if _, err := update.Exec(encodeKeys(r.keys), r.Tags.encode(), int64(old.Cursor)); err != nil {
			return err
		}
	}
	_, err = f.writer.Exec("UPDATE store SET migrated = ?", int64(step[len(step)-1].Cursor))
	return err
}
