package store

import (
	"crypto/rand"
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
)

// Format is the version of the data folder that this build reads and writes.
const Format = 1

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
	last_cursor INTEGER NOT NULL
) STRICT;
CREATE TABLE catalog (
	cursor INTEGER PRIMARY KEY,
	kind INTEGER NOT NULL,
	time INTEGER NOT NULL,
	size INTEGER NOT NULL,
	keys BLOB NOT NULL,
	flags TEXT NOT NULL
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
) STRICT;`

// folder is the shelf of a data folder.
type folder struct {
	dir, id              string
	lock, writer, reader *sql.DB
	statements
	closed atomic.Bool
}

// openFolder takes a data folder for this process, and fills the catalog from it.
func openFolder(dir string, c *catalog) (*folder, error) {
	f := &folder{dir: dir}
	if err := f.open(c); err != nil {
		_ = f.close()
		return nil, f.explain(err)
	}
	return f, nil
}

func (f *folder) open(c *catalog) (err error) {
	// Mail holds sign-in links, so the folder is its owner's alone.
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	if err := f.takeLock(); err != nil {
		return err
	}
	if f.writer, err = f.connect(databaseFile, 1, "busy_timeout(5000)", "synchronous(FULL)", "fullfsync(ON)", "journal_size_limit(67108864)"); err != nil {
		return err
	}
	if err := f.checkFormat(); err != nil {
		return err
	}
	if f.reader, err = f.connect(databaseFile, readers, "busy_timeout(5000)", "query_only(ON)", "cache_size(-1024)"); err != nil {
		return err
	}
	if err := f.prepare(); err != nil {
		return err
	}
	return f.fill(c)
}

func (f *folder) connect(name string, connections int, pragmas ...string) (*sql.DB, error) {
	path, err := filepath.Abs(filepath.Join(f.dir, name))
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
	if f.lock, err = f.connect(lockFile, 1, "journal_mode(OFF)"); err != nil {
		return err
	}
	_, err = f.lock.Exec("BEGIN EXCLUSIVE")
	if resultCode(err) == sqlite3.SQLITE_BUSY {
		return errors.New("another sentproof is using it: stop that one, or choose another folder")
	}
	return err
}

// checkFormat refuses a database that is not ours to write, before changing it, and sets up an empty one.
func (f *folder) checkFormat() error {
	var application, format, tables int
	err := f.writer.QueryRow(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&application, &format, &tables)
	empty := application == 0 && tables == 0
	switch {
	case err != nil:
		return err
	case !empty && application != applicationID:
		return fmt.Errorf("its %s is another program's database", databaseFile)
	case format > Format:
		return fmt.Errorf("it has format %d, and this sentproof reads up to format %d: use a newer sentproof, or another folder", format, Format)
	}
	if _, err := f.writer.Exec("PRAGMA page_size = 4096; PRAGMA journal_mode = WAL"); err != nil || !empty {
		return err
	}
	_, err = f.writer.Exec(fmt.Sprintf("BEGIN; %s INSERT INTO store VALUES ('%s', 0); PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
		schema, rand.Text(), applicationID, Format))
	return err
}

func (f *folder) fill(c *catalog) error {
	if err := f.reader.QueryRow("SELECT id, last_cursor FROM store").Scan(&f.id, &c.end); err != nil {
		return err
	}
	var nanos int64
	err := f.reader.QueryRow("SELECT through, time, filter FROM forgotten").Scan(&c.forgotten.through, &nanos, &c.forgotten.filter)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	if err == nil && len(c.forgotten.filter) != filterBytes {
		return errDamaged
	}
	c.forgotten.time = time.Unix(0, nanos)

	rows, err := f.reader.Query("SELECT cursor, kind, time, size, keys, flags FROM catalog ORDER BY cursor")
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var cursor, k, size int64
		var keys sql.RawBytes
		var flags string
		if err := rows.Scan(&cursor, &k, &nanos, &size, &keys, &flags); err != nil {
			return err
		}
		r, err := catalogRow(cursor, k, nanos, size, keys)
		if err != nil {
			return err
		}
		c.add(r)
		if flags != "" {
			c.setFlags(c.find(r.cursor), strings.Split(flags, " "))
		}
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
		err = fmt.Errorf("the disk is full: %w", err)
	case sqlite3.SQLITE_IOERR:
		err = fmt.Errorf("the disk is full or failing: %w", err)
	case sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY:
		err = fmt.Errorf("this user cannot write to it: %w", err)
	case sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT:
		err = fmt.Errorf("%w: %w", errDamaged, err)
	}
	return fmt.Errorf("data folder %s: %w", f.dir, err)
}
