package store

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/sentproof/sentproof/inbox"
)

// Format is the version of the data folder that this build reads and writes.
const Format = 2

const (
	databaseFile = "sentproof.db"
	lockFile     = "sentproof.lock"
	// applicationID marks the database as ours: "sprf".
	applicationID = 0x73707266
	readers       = 4
)

// The catalog is a table of its own so that opening a folder reads no mail.
const schema = `
CREATE TABLE store (
	id TEXT NOT NULL,
	last_cursor INTEGER NOT NULL,
	uid_validity INTEGER NOT NULL,
	cleared INTEGER NOT NULL,
	migrated INTEGER -- the last cursor that an unfinished migration has done
) STRICT;
CREATE TABLE catalog (
	cursor INTEGER PRIMARY KEY,
	kind INTEGER NOT NULL,
	time INTEGER NOT NULL,
	size INTEGER NOT NULL,
	keys BLOB NOT NULL,
	flags TEXT NOT NULL,
	tags TEXT NOT NULL
) STRICT;
CREATE TABLE contents (
	cursor INTEGER PRIMARY KEY,
	json TEXT NOT NULL,
	raw BLOB
) STRICT;
CREATE TABLE forgotten (
	through INTEGER NOT NULL,
	time INTEGER NOT NULL,
	filter BLOB NOT NULL
) STRICT;` + ledgerSchema

const ledgerSchema = `
CREATE TABLE ledger (
	key TEXT PRIMARY KEY,
	value BLOB NOT NULL,
	expires INTEGER NOT NULL -- Unix milliseconds
) STRICT;
CREATE INDEX ledger_expires ON ledger (expires);`

// folder is the shelf of a data folder.
type folder struct {
	dir                  string
	lock, writer, reader *sql.DB
	statements
	space    space
	unsynced bool
	closed   atomic.Bool
}

// openFolder takes a data folder for this process, and reads its catalog.
func openFolder(options Options) (*local, error) {
	if err := checkDir(options.Dir); err != nil {
		return nil, err
	}
	f := &folder{dir: options.Dir}
	l := &local{shelf: f, catalog: newCatalog()}
	err := f.open(options)
	if err == nil {
		l.id, err = f.fill(l.catalog)
	}
	if err != nil {
		_ = f.close()
		if err = f.explain(err); errors.Is(err, ErrFull) {
			err = fmt.Errorf("%w; nothing is lost: free a few MB on it or move the folder, and start again; "+
				"or delete the folder, if its mail is not wanted", err)
		}
		return nil, err
	}
	f.setFull(f.makeRoom())
	l.texts = newFTS(l, options, &f.space.isFull)
	return l, nil
}

// checkDir keeps a URL, and so a password, from becoming the name of a folder.
func checkDir(dir string) error {
	if strings.Contains(dir, "://") {
		return errors.New("a data folder is a path, not a URL: a database's URL goes with --database")
	}
	return nil
}

func (f *folder) open(options Options) (err error) {
	// Mail holds sign-in links, so the folder is its owner's alone.
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	if err := f.takeLock(); err != nil {
		return err
	}
	// Opening takes a little room of its own.
	f.releaseReserve()
	f.writer, err = connect(filepath.Join(f.dir, databaseFile), 1,
		"busy_timeout(5000)", "synchronous(FULL)", "fullfsync(ON)", "journal_size_limit(67108864)", "wal_autocheckpoint(0)")
	if err != nil {
		return err
	}
	format, err := f.checkFormat()
	if err != nil {
		return err
	}
	if f.reader, err = connect(filepath.Join(f.dir, databaseFile), readers, "busy_timeout(5000)", "query_only(ON)", "cache_size(-256)"); err != nil {
		return err
	}
	if format == 1 {
		if err := f.beginMigration(); err != nil {
			return err
		}
	}
	if err := f.prepare(); err != nil {
		return err
	}
	return f.finishMigration(options)
}

func connect(path string, connections int, pragmas ...string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// As a URI, a path may hold ? and #. On Windows it gains the slash before its drive.
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: url.Values{"_pragma": pragmas}.Encode()}
	db, err := sql.Open("sqlite", uri.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db, nil
}

// takeLock holds a transaction open on an empty database. That is a file lock
// on every system, and it ends with the process however the process ends.
func (f *folder) takeLock() (err error) {
	if f.lock, err = connect(filepath.Join(f.dir, lockFile), 1, "journal_mode(OFF)"); err != nil {
		return err
	}
	_, err = f.lock.Exec("BEGIN EXCLUSIVE")
	if resultCode(err) == sqlite3.SQLITE_BUSY {
		return errors.New("another sentproof is using it: stop that one, or choose another folder")
	}
	return err
}

// checkFormat refuses a database that is not ours to write, before changing it, and sets up an empty one.
func (f *folder) checkFormat() (format int, err error) {
	var application, tables int
	err = f.writer.QueryRow(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&application, &format, &tables)
	empty := application == 0 && tables == 0
	switch {
	case err != nil:
		return 0, err
	case !empty && application != applicationID:
		return 0, fmt.Errorf("its %s is another program's database", databaseFile)
	case format > Format:
		return 0, fmt.Errorf("it has format %d, and this sentproof reads up to format %d: use a newer sentproof, or another folder", format, Format)
	case !empty:
		_, err = f.writer.Exec("PRAGMA journal_mode = WAL")
		return format, err
	}
	id := newIdentity()
	_, err = f.writer.Exec(fmt.Sprintf(`PRAGMA page_size = 4096; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
		BEGIN; %s INSERT INTO store VALUES ('%s', 0, %d, 0, NULL); PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT`,
		schema, id.ID, id.UIDValidity, applicationID, Format))
	return Format, err
}

func (f *folder) fill(c *catalog) (id Identity, err error) {
	err = f.reader.QueryRow("SELECT id, uid_validity, last_cursor, cleared FROM store").Scan(&id.ID, &id.UIDValidity, &c.end, &c.cleared)
	if err != nil {
		return id, err
	}
	var nanos int64
	err = f.reader.QueryRow("SELECT through, time, filter FROM forgotten").Scan(&c.forgotten.through, &nanos, (*[]byte)(&c.filter))
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return id, err
	}
	if err == nil && len(c.filter) != filterBytes {
		return id, errDamaged
	}
	c.forgotten.time = time.Unix(0, nanos)
	return id, f.eachRow(0, -1, func(r *record) {
		c.add(r)
		c.tally(r.row, 1)
		c.end = max(c.end, r.Cursor)
	})
}

// eachRow visits up to limit records after a cursor, without their contents. A limit of -1 is none.
func (f *folder) eachRow(after inbox.Cursor, limit int, visit func(*record)) error {
	rows, err := f.reader.Query("SELECT cursor, kind, time, size, keys, flags, tags FROM catalog WHERE cursor > ? ORDER BY cursor LIMIT ?",
		int64(after), limit)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var cursor, k, nanos, size int64
		var encoded sql.RawBytes
		var flags, tags string
		if err := rows.Scan(&cursor, &k, &nanos, &size, &encoded, &flags, &tags); err != nil {
			return err
		}
		keys, err := decodeKeys(encoded)
		if err != nil || k < 0 || k >= int64(kinds) || size < 0 {
			return errDamaged
		}
		r := newRecord(kind(k), time.Unix(0, nanos), int(size), keys)
		r.Cursor = inbox.Cursor(cursor)
		r.Flags, r.Tags = decodeMarks(flags, tags)
		visit(r)
	}
	return rows.Err()
}

func (f *folder) close() error {
	f.closed.Store(true)
	var errs []error
	// The writer closes after the readers, to fold the write-ahead log into the database.
	for _, db := range []*sql.DB{f.reader, f.writer, f.lock} {
		if db != nil {
			errs = append(errs, db.Close())
		}
	}
	return f.explain(errors.Join(errs...))
}

var errDamaged = errors.New("its " + databaseFile + " is damaged or is no database: restore it from a copy, or choose another folder")

func resultCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return sqlite3.SQLITE_OK
}

// explain names the folder in an error, and says what SQLite's codes mean for its owner.
func (f *folder) explain(err error) error {
	if err == nil {
		return nil
	}
	switch resultCode(err) {
	case sqlite3.SQLITE_FULL:
		err = fmt.Errorf("%w: %w", ErrFull, err)
	case sqlite3.SQLITE_IOERR:
		err = fmt.Errorf("%w or failing: %w", ErrFull, err)
	case sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY:
		err = fmt.Errorf("this user cannot write to it: %w", err)
	case sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT:
		err = fmt.Errorf("%w: %w", errDamaged, err)
	}
	return fmt.Errorf("data folder %s: %w", f.dir, err)
}
