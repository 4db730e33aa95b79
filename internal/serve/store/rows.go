package store

import (
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// statements are prepared once. Closing their database closes them.
type statements struct {
	begin, end, insertEntry, insertContents, deleteEntry, deleteContents, updateFlags, updateLast *sql.Stmt
	selectContents, selectKeys                                                                    *sql.Stmt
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
		insertEntry:    on(f.writer, "INSERT INTO catalog VALUES (?, ?, ?, ?, ?, '')"),
		insertContents: on(f.writer, "INSERT INTO contents VALUES (?, ?, ?)"),
		deleteEntry:    on(f.writer, "DELETE FROM catalog WHERE cursor = ?"),
		deleteContents: on(f.writer, "DELETE FROM contents WHERE cursor = ?"),
		updateFlags:    on(f.writer, "UPDATE catalog SET flags = ? WHERE cursor = ?"),
		updateLast:     on(f.writer, "UPDATE store SET last_cursor = ?"),
		selectContents: on(f.reader, "SELECT json, raw FROM contents WHERE cursor = ?"),
		selectKeys:     on(f.reader, "SELECT keys FROM catalog WHERE cursor = ?"),
	}
	return err
}

// commit needs no sql.Tx, which would start a goroutine each time: the writer has one connection and one user.
func (f *folder) commit(ch *change) error {
	var err error
	exec := func(stmt *sql.Stmt, args ...any) {
		if err == nil {
			_, err = stmt.Exec(args...)
		}
	}
	exec(f.begin)
	for cursor, flags := range ch.flags {
		exec(f.updateFlags, strings.Join(flags, " "), int64(cursor))
	}
	for cursor := range ch.remove {
		exec(f.deleteEntry, int64(cursor))
		exec(f.deleteContents, int64(cursor))
	}
	if len(ch.remove) > 0 {
		// The newest record may be among them, and its cursor must not be given out again.
		exec(f.updateLast, int64(ch.end))
	}
	for _, r := range ch.put {
		document, raw, encodeErr := r.encode()
		err = errors.Join(err, encodeErr)
		exec(f.insertEntry, int64(r.cursor), int64(r.kind), r.time.UnixNano(), int64(r.size), encodeKeys(r.keys))
		exec(f.insertContents, int64(r.cursor), string(document), raw)
	}
	if gone := ch.forgotten; gone != nil && err == nil {
		_, err = f.writer.Exec("REPLACE INTO forgotten (rowid, through, time, filter) VALUES (1, ?, ?, ?)",
			int64(gone.through), gone.time.UnixNano(), gone.filter)
	}
	if exec(f.end); err != nil {
		// This fails if SQLite has rolled back by itself.
		_, _ = f.writer.Exec("ROLLBACK")
	}
	return f.explain(err)
}

func (f *folder) load(cursor inbox.Cursor, k kind) (*record, error) {
	var document, raw []byte
	if err := f.selectContents.QueryRow(int64(cursor)).Scan(&document, &raw); err != nil {
		return nil, f.explainRead(err)
	}
	r := &record{cursor: cursor, kind: k}
	if err := r.decode(document, raw); err != nil {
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

// encode returns a record's contents as JSON, with the bytes of the mail apart.
func (r *record) encode() (document, raw []byte, err error) {
	switch r.kind {
	case kindMessage:
		m := *r.message
		raw, m.Raw = m.Raw, nil
		document, err = json.Marshal(&m)
	case kindAttempt:
		a := *r.attempt
		raw, a.Body = a.Body, nil
		document, err = json.Marshal(&a)
	case kindLoss:
		document, err = json.Marshal(r.loss)
	default:
		document = r.evidence
	}
	return document, raw, err
}

func (r *record) decode(document, raw []byte) error {
	switch r.kind {
	case kindMessage:
		r.message = &inbox.Message{Raw: raw}
		return json.Unmarshal(document, r.message)
	case kindAttempt:
		r.attempt = &inbox.Attempt{Body: raw}
		return json.Unmarshal(document, r.attempt)
	case kindLoss:
		r.loss = &inbox.Loss{}
		return json.Unmarshal(document, r.loss)
	default:
		r.evidence = document
		return nil
	}
}

// catalogRow returns a record without its contents.
func catalogRow(cursor, k, nanos, size int64, encodedKeys []byte) (*record, error) {
	keys, err := decodeKeys(encodedKeys)
	if err != nil || cursor <= 0 || k < 0 || k >= int64(kinds) || size < 0 {
		return nil, errDamaged
	}
	return &record{cursor: inbox.Cursor(cursor), kind: kind(k), time: time.Unix(0, nanos), size: int(size), keys: keys}, nil
}

// encodeKeys writes each key as its field's letter, its value's length as a varint, and the value.
func encodeKeys(keys []key) []byte {
	encoded := make([]byte, 0, 48*len(keys))
	for _, k := range keys {
		encoded = append(binary.AppendUvarint(append(encoded, byte(k.field)), uint64(len(k.value))), k.value...)
	}
	return encoded
}

func decodeKeys(encoded []byte) ([]key, error) {
	var keys []key
	for len(encoded) > 0 {
		length, n := binary.Uvarint(encoded[1:])
		if n <= 0 || length > uint64(len(encoded)-1-n) {
			return nil, errDamaged
		}
		end := 1 + n + int(length)
		keys = append(keys, key{field(encoded[0]), string(encoded[1+n : end])})
		encoded = encoded[end:]
	}
	return keys, nil
}
