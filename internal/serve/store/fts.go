package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/sentproof/sentproof/inbox"
)

// The text index of memory and of a data folder is SQLite's FTS5, with trigrams. It
// is a database of its own, so it holds up no mail, and one that is amiss is built anew.
const (
	indexFile = "sentproof.index"
	// indexVersion changes with what is indexed, and how.
	indexVersion = 2
	// outOfRoomPause leaves the last room of a disk to mail.
	outOfRoomPause = time.Minute
	indexSchema    = `
CREATE TABLE state (owner TEXT NOT NULL, through INTEGER NOT NULL) STRICT;
CREATE TABLE rarity (counts BLOB NOT NULL) STRICT;
CREATE VIRTUAL TABLE texts USING fts5(
	words, subject, sender, recipients, facts, source, -- the first column takes the least room
	tokenize = 'trigram case_sensitive 1', content = '', contentless_delete = 1);
CREATE VIRTUAL TABLE trigrams USING fts5vocab(texts, instance);`
)

func (f TextField) column() string {
	return [...]string{"subject", "sender", "recipients", "facts", "words", "source"}[f]
}

// fts opens its database when it is first used.
type fts struct {
	// dir is the data folder, if there is one.
	dir   string
	store *local
	// owner names the store, and all else that its texts depend on.
	owner string
	// openedAt is where the store ended when it was opened.
	openedAt inbox.Cursor
	turns
	// paused says that the folder's disk is full, and its last room is not for the index.
	paused *atomic.Bool

	// inUse guards the rest. A search stops waiting for it when its time is up.
	inUse   turns
	db      *sql.DB
	through inbox.Cursor
	rarity  rarity
	// unsampled counts the messages since the last sample.
	unsampled int
	// ranOut is when the index last found no room.
	ranOut time.Time
	closed bool
}

func newFTS(l *local, options Options, paused *atomic.Bool) *fts {
	return &fts{
		dir: options.Dir, store: l, owner: fmt.Sprint(l.id.ID, " ", indexVersion, options.TraceHeaders),
		openedAt: l.catalog.end, turns: newTurns(), inUse: newTurns(), paused: paused,
	}
}

// use runs a job on the database. If that shows it to be damaged, it begins an empty one.
func (x *fts) use(ctx context.Context, job func() error) error {
	leave, err := x.inUse.Turn(ctx)
	if err != nil {
		return err
	}
	defer leave()
	if x.closed {
		return ErrClosed
	}
	err = x.open(ctx)
	if err == nil {
		err = job()
	}
	if code := resultCode(err); code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB || errors.Is(err, errStaleIndex) {
		if err = cmp.Or(x.discard(), x.open(ctx)); err == nil {
			err = job()
		}
	}
	if err != nil {
		return fmt.Errorf("the text index: %w", cmp.Or(ctx.Err(), err))
	}
	return nil
}

var errStaleIndex = errors.New("it is of another store or version")

func (x *fts) open(ctx context.Context) (err error) {
	if x.db != nil {
		return nil
	}
	if x.dir == "" {
		// The driver's allocator takes twice the size of a small page for it.
		if x.db, err = sql.Open("sqlite", ":memory:?_pragma=page_size(65536)"); err == nil {
			x.db.SetMaxOpenConns(1)
		}
	} else {
		x.db, err = connect(filepath.Join(x.dir, indexFile), 1, "locking_mode(EXCLUSIVE)", "journal_mode(WAL)", "synchronous(NORMAL)", "cache_size(-1024)")
	}
	if err != nil {
		return err
	}
	if err = x.readState(); err != nil {
		_ = x.db.Close()
		x.db = nil
	}
	return cmp.Or(err, ctx.Err())
}

func (x *fts) readState() error {
	var tables int
	if err := x.db.QueryRow("SELECT count(*) FROM sqlite_schema").Scan(&tables); err != nil {
		return err
	}
	if tables == 0 {
		if _, err := x.db.Exec("BEGIN;"+indexSchema+"INSERT INTO state VALUES (?, 0); COMMIT", x.owner); err != nil {
			return err
		}
	}
	var owner string
	if err := x.db.QueryRow("SELECT owner, through FROM state").Scan(&owner, &x.through); err != nil {
		return errors.Join(errStaleIndex, err)
	}
	// An index that reaches too far is of a database that has since been restored from a copy.
	if owner != x.owner || x.through > x.openedAt {
		return errStaleIndex
	}
	// Without the counts, searches are only slower.
	var counts []byte
	x.rarity = rarity{}
	if x.db.QueryRow("SELECT counts FROM rarity").Scan(&counts) == nil {
		_, _ = binary.Decode(counts, binary.LittleEndian, &x.rarity)
	}
	return nil
}

func (x *fts) discard() error {
	if x.db != nil {
		_ = x.db.Close() // it is about to be removed
	}
	x.db, x.through = nil, 0
	for _, suffix := range []string{"-wal", "-shm", ""} {
		if x.dir == "" {
			break
		}
		if err := os.Remove(filepath.Join(x.dir, indexFile+suffix)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (x *fts) close() {
	leave, _ := x.inUse.Turn(context.Background())
	defer leave()
	if x.closed = true; x.db != nil {
		_ = x.db.Close() // what it has not written is indexed again
	}
}

func (x *fts) Through(ctx context.Context) (through inbox.Cursor, err error) {
	err = x.use(ctx, func() error {
		through = x.through
		return nil
	})
	return through, err
}

// Of the words, only the distinct pieces are indexed. Mail repeats itself, and its links most of all.
func isBetweenPieces(r rune) bool { return r == ' ' || r == '\n' || r == '/' || r == '?' || r == '&' }

func (x *fts) Extend(ctx context.Context, after, through inbox.Cursor, texts []Text) error {
	for i, t := range texts {
		t.Fields[Words] = distinct(strings.FieldsFuncSeq(t.Fields[Words], isBetweenPieces), map[string]bool{})
		t.Fields[Source] = t.sourceRuns()
		texts[i] = t
	}
	return x.use(ctx, func() error {
		if x.paused.Load() || time.Since(x.ranOut) < outOfRoomPause {
			return ErrFull
		}
		if x.through != after {
			return nil
		}
		err := x.transact("INSERT INTO texts (rowid, subject, sender, recipients, facts, words, source) VALUES (?, ?, ?, ?, ?, ?, ?)",
			through, len(texts), func(i int) []any {
				args := []any{int64(texts[i].Cursor)}
				for _, text := range texts[i].Fields {
					args = append(args, storable(text)+"\n\n") // so that every character begins a trigram
				}
				return args
			})
		switch resultCode(err) {
		case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR:
			x.ranOut = time.Now()
			_, _ = x.db.Exec("PRAGMA wal_checkpoint(TRUNCATE)") // to give back what the failed write took
		}
		if err == nil {
			x.through = through
			x.sample(texts)
		}
		return err
	})
}

func (x *fts) sample(texts []Text) {
	for _, t := range texts {
		// An uneven step, since mail that is numbered repeats itself at even ones.
		if x.unsampled++; x.unsampled < sampleEvery+int(x.rarity.Samples%3) {
			continue
		}
		x.unsampled = 0
		if x.rarity.sample(t); x.rarity.Samples%minSamples == 0 {
			counts, _ := binary.Append(nil, binary.LittleEndian, &x.rarity) // it has a fixed size
			_, _ = x.db.Exec("REPLACE INTO rarity (rowid, counts) VALUES (1, ?)", counts)
		}
	}
}

// transact runs a statement n times, and notes how far the index reaches.
// It takes no context: the driver drops a connection that was interrupted, and a database in memory with it.
func (x *fts) transact(statement string, through inbox.Cursor, n int, args func(i int) []any) error {
	tx, err := x.db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	prepared, err := tx.Prepare(statement)
	if err != nil {
		return err
	}
	defer prepared.Close()
	for i := range n {
		if _, err := prepared.Exec(args(i)...); err != nil {
			return err
		}
	}
	if _, err := tx.Exec("UPDATE state SET through = ?", int64(through)); err != nil {
		return err
	}
	return tx.Commit()
}

func (x *fts) Prune(ctx context.Context) error {
	return x.use(ctx, func() error {
		var indexed int
		if err := x.db.QueryRow("SELECT count(*) FROM texts_docsize").Scan(&indexed); err != nil {
			return err
		}
		h, err := x.store.head(ctx)
		switch live := h.count[kindMessage]; {
		case err != nil || indexed <= live+live/4:
			return err
		case indexed > 4*live || x.paused.Load():
			return x.discard() // building it anew is less work, and needs no room
		}
		all, err := x.cursors("SELECT id FROM texts_docsize")
		if err != nil {
			return err
		}
		var gone []inbox.Cursor
		err = x.store.look(ctx, func(c *catalog) {
			gone = slices.DeleteFunc(all, func(cursor inbox.Cursor) bool { return c.at(cursor) != nil })
		})
		return cmp.Or(err, x.transact("DELETE FROM texts WHERE rowid = ?", x.through, len(gone), func(i int) []any { return []any{int64(gone[i])} }))
	})
}

func (x *fts) cursors(query string, args ...any) (cursors []inbox.Cursor, err error) {
	rows, err := x.db.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var cursor int64
		if err := rows.Scan(&cursor); err != nil {
			return nil, err
		}
		cursors = append(cursors, inbox.Cursor(cursor))
	}
	return cursors, rows.Err()
}
