package store

import (
	"database/sql"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// statements are prepared once. Closing their database closes them.
type statements struct {
	begin, end                                               *sql.Stmt
	insertEntry, insertContents, deleteEntry, deleteContents *sql.Stmt
	updateMarks, updateStore                                 *sql.Stmt
	selectContents, selectKeys                               *sql.Stmt
}

func (f *folder) prepare() (err error) {
	on := func(db *sql.DB, query string) (stmt *sql.Stmt) {
		if err == nil {
			stmt, err = db.Prepare(query)
		}
		return stmt
	}
	f.statements = statements{
		begin:          on(f.writer, "BEGIN IMMEDIATE"),
		end:            on(f.writer, "COMMIT"),
		insertEntry:    on(f.writer, "INSERT INTO catalog VALUES (?, ?, ?, ?, ?, '', ?)"),
		insertContents: on(f.writer, "INSERT INTO contents VALUES (?, ?, ?)"),
		deleteEntry:    on(f.writer, "DELETE FROM catalog WHERE cursor = ?"),
		deleteContents: on(f.writer, "DELETE FROM contents WHERE cursor = ?"),
		updateMarks:    on(f.writer, "UPDATE catalog SET flags = ?, tags = ? WHERE cursor = ?"),
		updateStore:    on(f.writer, "UPDATE store SET last_cursor = ?, cleared = ?"),
		selectContents: on(f.reader, "SELECT json, raw FROM contents WHERE cursor = ?"),
		selectKeys:     on(f.reader, "SELECT keys FROM catalog WHERE cursor = ?"),
	}
	return err
}

// setSynced says whether commits wait for the disk. Those of flags and tags alone do not,
// so that opening a message is quick. They outlive the process, but not a loss of power.
func (f *folder) setSynced(synced bool) (err error) {
	if synced == f.unsynced {
		if _, err = f.writer.Exec("PRAGMA synchronous = " + map[bool]string{true: "FULL", false: "NORMAL"}[synced]); err == nil {
			f.unsynced = !synced
		}
	}
	return err
}

// transact needs no sql.Tx, which would start a goroutine each time: the writer has one connection and one user.
func (f *folder) transact(write func() error) error {
	_, err := f.begin.Exec()
	if err == nil {
		err = write()
	}
	if err == nil {
		_, err = f.end.Exec()
	}
	if err != nil {
		// This fails if SQLite has rolled back by itself.
		_, _ = f.writer.Exec("ROLLBACK")
	}
	return err
}

func (f *folder) writeRows(ch *change) (err error) {
	exec := func(stmt *sql.Stmt, args ...any) {
		if err == nil {
			_, err = stmt.Exec(args...)
		}
	}
	for _, item := range ch.marked {
		exec(f.updateMarks, item.Flags.encode(), item.Tags.encode(), int64(item.Cursor))
	}
	for _, cursor := range slices.Sorted(maps.Keys(ch.remove)) {
		exec(f.deleteEntry, int64(cursor))
		exec(f.deleteContents, int64(cursor))
	}
	if len(ch.remove) > 0 || ch.clears {
		// The newest record may be among them, and its cursor must not be given out again.
		exec(f.updateStore, int64(ch.end), int64(ch.cleared))
	}
	for _, r := range ch.put {
		document, raw, encodeErr := r.encode()
		err = errors.Join(err, encodeErr)
		exec(f.insertEntry, int64(r.Cursor), int64(r.kind), r.Received.UnixNano(), int64(r.Size), encodeKeys(r.keys), r.Tags.encode())
		exec(f.insertContents, int64(r.Cursor), string(document), raw)
	}
	if ch.filter != nil && err == nil {
		_, err = f.writer.Exec("REPLACE INTO forgotten (rowid, through, time, filter) VALUES (1, ?, ?, ?)",
			int64(ch.forgotten.through), ch.forgotten.time.UnixNano(), []byte(ch.filter))
	}
	if err != nil {
		return err
	}
	return f.writeLedger(ch)
}

func (f *folder) writeLedger(ch *change) (err error) {
	exec := func(query string, args ...any) {
		if err == nil {
			_, err = f.writer.Exec(query, args...)
		}
	}
	if ch.clears {
		exec("DELETE FROM ledger WHERE key NOT GLOB ?", faultPrefix+"*")
	}
	for _, e := range ch.ledger {
		exec("DELETE FROM ledger WHERE key = ? OR expires <= ?", e.key, time.Now().UnixMilli())
		if e.value != nil {
			exec("INSERT INTO ledger VALUES (?, ?, ?)", e.key, e.value, e.expires.UnixMilli())
		}
	}
	return err
}

func (f *folder) value(key string) (value []byte, err error) {
	err = f.reader.QueryRow("SELECT value FROM ledger WHERE key = ? AND expires > ?", key, time.Now().UnixMilli()).Scan(&value)
	if err == nil || errors.Is(err, sql.ErrNoRows) {
		return value, nil
	}
	return nil, f.explainRead(err)
}

func (f *folder) load(at row) (*record, error) {
	var document, raw []byte
	if err := f.selectContents.QueryRow(int64(at.Cursor)).Scan(&document, &raw); err != nil {
		return nil, f.explainRead(err)
	}
	r, err := decodeRecord(at, document, raw)
	if err != nil {
		return nil, f.explain(errors.Join(errDamaged, err))
	}
	return r, nil
}

func (f *folder) keys(cursor inbox.Cursor) ([]key, error) {
	var encoded []byte
	if err := f.selectKeys.QueryRow(int64(cursor)).Scan(&encoded); err != nil {
		return nil, f.explainRead(err)
	}
	keys, err := decodeKeys(encoded)
	return keys, f.explain(err)
}

func (f *folder) explainRead(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return ErrNotFound
	}
	if f.closed.Load() {
		return ErrClosed
	}
	return f.explain(err)
}
