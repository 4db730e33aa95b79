package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

// pgReader reads through the pool, or through the connection of a write.
type pgReader struct {
	db   *postgres
	conn interface {
		SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
	}
}

// run sends a batch in one round trip. Outside a write, all of it sees one moment.
func (r pgReader) run(ctx context.Context, batch *pgx.Batch) error {
	return r.db.explain(ctx, r.send(ctx, batch))
}

func (r pgReader) send(ctx context.Context, batch *pgx.Batch) error {
	return r.sendWithin(ctx, queryTimeout+time.Duration(batch.Len())*statementTime, batch)
}

func (r pgReader) sendWithin(ctx context.Context, limit time.Duration, batch *pgx.Batch) error {
	return r.db.within(ctx, limit, func(ctx context.Context) error { return r.conn.SendBatch(ctx, batch).Close() })
}

// each has a query scan each of its rows into the targets, and then call visit.
func each(query *pgx.QueuedQuery, targets []any, visit func() error) {
	query.Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, targets, visit)
		return err
	})
}

func scan(query *pgx.QueuedQuery, targets ...any) { each(query, targets, func() error { return nil }) }

const selectHead = `SELECT schema_version, id, uid_validity, last_cursor, counts, unread, bytes, revision, cleared, forgotten_through, forgotten_time
FROM sentproof_store`

func (r pgReader) scanHead(query *pgx.QueuedQuery, h *head) {
	query.QueryRow(func(row pgx.Row) error {
		var version int
		var id Identity
		var counts []int
		var nanos int64
		err := row.Scan(&version, &id.ID, &id.UIDValidity, &h.end, &counts, &h.unread, &h.bytes, &h.revision, &h.cleared, &h.forgotten.through, &nanos)
		if err == nil {
			r.db.id.Store(&id)
		}
		copy(h.count[:], counts)
		h.forgotten.time = time.Unix(0, nanos)
		// A newer replica may have changed the tables under this one.
		return cmp.Or(err, checkSchema(version))
	})
}

func (r pgReader) head(ctx context.Context) (h head, err error) {
	var batch pgx.Batch
	r.scanHead(batch.Queue(selectHead), &h)
	err = r.run(ctx, &batch)
	return h, err
}

// byTag is a key of the database alone. The value is part of its format.
const byTag engine.Field = 'T'

// hashes are how the database knows keys: among ten million, one look-up in 10^12 meets another key's records.
func hashes(keys ...key) []int64 {
	list := make([]int64, len(keys))
	for i, k := range keys {
		sum := sha256.Sum256(append([]byte{byte(k.Field)}, k.Value...))
		list[i] = int64(binary.BigEndian.Uint64(sum[:]))
	}
	slices.Sort(list)
	return slices.Compact(list)
}

func (t Tags) hashes() []int64 {
	keys := make([]key, len(t))
	for i, tag := range t {
		keys[i] = key{Field: byTag, Value: foldTag(tag)}
	}
	return hashes(keys...)
}

func numbers(cursors []inbox.Cursor) []int64 {
	list := make([]int64, len(cursors))
	for i, c := range cursors {
		list[i] = int64(c)
	}
	return list
}

// sql returns the FROM and WHERE clauses of a filter, with their arguments, and the column to order by.
func (f filter) sql() (clauses string, args []any, order string) {
	arg := func(value any) string {
		args = append(args, value)
		return fmt.Sprint("$", len(args))
	}
	keys := f.keys
	if f.tag != "" {
		keys = append(slices.Clip(keys), key{Field: byTag, Value: f.tag})
	}
	// OFFSET 0 has each row of the catalog looked up by its cursor, whatever the statistics say.
	const lookUp = " k, LATERAL (SELECT * FROM sentproof_catalog WHERE cursor = k.cursor OFFSET 0) c WHERE "
	switch order = "k.cursor"; {
	case len(keys) > 0:
		all := arg(hashes(keys...)) + "::bigint[]"
		rarest := "(" + all + ")[1]"
		if len(keys) > 1 {
			rarest = "(SELECT h FROM unnest(" + all + ") h ORDER BY (SELECT count(*) FROM (SELECT FROM sentproof_keys WHERE hash = h LIMIT 500) n) LIMIT 1)"
		}
		clauses = fmt.Sprintf("FROM sentproof_keys%sk.hash = %s AND c.key_hashes || c.tag_hashes @> %s AND ", lookUp, rarest, all)
	case len(f.anyKey) > 0:
		clauses = fmt.Sprintf("FROM (SELECT DISTINCT cursor FROM sentproof_keys WHERE hash = ANY(%s))%s", arg(hashes(f.anyKey...)), lookUp)
	case len(f.at) > 0:
		clauses = fmt.Sprintf("FROM (SELECT DISTINCT unnest(%s::bigint[]) AS cursor)%s", arg(numbers(f.at)), lookUp)
	default:
		clauses, order = "FROM sentproof_catalog c WHERE ", "c.cursor"
	}
	var among []string
	for k := range kinds {
		if f.kinds.has(k) {
			among = append(among, fmt.Sprint(int(k)))
		}
	}
	clauses += fmt.Sprintf("%s > %s AND c.kind IN (%s)", order, arg(int64(min(f.after, 1<<62))), strings.Join(among, ", "))
	if f.state != 0 {
		clauses += fmt.Sprintf(" AND c.seen = %t", f.state == Read)
	}
	return clauses, args, order
}

func (r pgReader) find(ctx context.Context, f filter) (result found, err error) {
	var batch pgx.Batch
	r.scanHead(batch.Queue(selectHead), &result.head)
	clauses, args, order := f.sql()
	if f.newestFirst {
		order += " DESC"
	}
	query := fmt.Sprintf("SELECT c.cursor, c.kind, c.time, c.size, c.flags, c.tags %s ORDER BY %s OFFSET $%d LIMIT nullif($%d::bigint, 0)",
		clauses, order, len(args)+1, len(args)+2)
	var next row
	var nanos int64
	var flags, tags string
	each(batch.Queue(query, append(slices.Clip(args), f.offset, f.limit)...), []any{&next.Cursor, &next.kind, &nanos, &next.Size, &flags, &tags},
		func() error {
			next.Received = time.Unix(0, nanos)
			next.Flags, next.Tags = decodeMarks(flags, tags)
			result.rows = append(result.rows, next)
			return nil
		})
	if f.count && !f.isCountedByHead() {
		scan(batch.Queue("SELECT count(*), count(*) FILTER (WHERE NOT c.seen) "+clauses, args...), &result.total, &result.unread)
	}
	if err := r.run(ctx, &batch); err != nil {
		return found{}, err
	}
	if f.isCountedByHead() {
		result.total, result.unread = result.head.totals(f.state)
	}
	return result, nil
}

func cursorsOf(rows []row) []int64 {
	list := make([]int64, len(rows))
	for i, r := range rows {
		list[i] = int64(r.Cursor)
	}
	return list
}

// inOrder selects from the rows of a table that are at some cursors. The first column is a row's place among those, from 0.
func inOrder(columns, table string) string {
	return fmt.Sprintf(`SELECT place - 1, %s FROM unnest($1::bigint[]) WITH ORDINALITY AS wanted (at, place),
		LATERAL (SELECT * FROM %s WHERE cursor = at OFFSET 0) r ORDER BY place`, columns, table)
}

func (r pgReader) load(ctx context.Context, rows []row) (records []*record, err error) {
	if len(rows) == 0 {
		return nil, nil
	}
	var batch pgx.Batch
	var place int
	var document, raw []byte
	each(batch.Queue(inOrder("json, raw", "sentproof_contents"), cursorsOf(rows)), []any{&place, &document, &raw}, func() error {
		loaded, err := decodeRecord(rows[place], document, raw)
		records = append(records, loaded)
		return err
	})
	if err := r.run(ctx, &batch); err != nil {
		return nil, err
	}
	return records, nil
}

func (r pgReader) keys(ctx context.Context, rows []row) (all [][]key, err error) {
	var batch pgx.Batch
	var encoded []byte
	each(batch.Queue(inOrder("keys", "sentproof_catalog"), cursorsOf(rows)), []any{nil, &encoded}, func() error {
		keys, err := decodeKeys(encoded)
		all = append(all, keys)
		return err
	})
	if err = r.run(ctx, &batch); err == nil && len(all) < len(rows) {
		err = ErrNotFound
	}
	return all, err
}

// cachedFilter saves reading 4 MiB for each look at a trace.
type cachedFilter struct {
	through inbox.Cursor
	bloom   bloom
}

func (r pgReader) forgottenFilter(ctx context.Context, h head) (bloom, error) {
	if cached := r.db.filter.Load(); cached != nil && cached.through >= h.forgotten.through {
		return cached.bloom, nil
	}
	var batch pgx.Batch
	var filter []byte
	scan(batch.Queue("SELECT filter FROM sentproof_forgotten"), &filter)
	if err := r.run(ctx, &batch); err != nil {
		return nil, err
	}
	r.db.filter.Store(&cachedFilter{h.forgotten.through, filter})
	return filter, nil
}

func (r pgReader) value(ctx context.Context, key string) (value []byte, err error) {
	var batch pgx.Batch
	scan(batch.Queue("SELECT value FROM sentproof_ledger WHERE key = $1 AND expires > clock_timestamp()", key), &value)
	err = r.run(ctx, &batch)
	return value, err
}

func (db *postgres) edits(ctx context.Context, since Revision) (e Edits, err error) {
	var batch pgx.Batch
	var cursor inbox.Cursor
	scan(batch.Queue("SELECT revision FROM sentproof_store"), &e.Revision)
	each(batch.Queue("SELECT cursor FROM sentproof_edits WHERE revision > $1 ORDER BY revision", int64(since)), []any{&cursor}, func() error {
		e.Messages = append(e.Messages, cursor)
		return nil
	})
	if err := db.run(ctx, &batch); err != nil {
		return Edits{}, err
	}
	if Revision(len(e.Messages)) != e.Revision-since {
		e.Messages, e.TooMany = nil, true
	}
	return e, nil
}

func (db *postgres) tags(ctx context.Context) (map[string]int, error) {
	var batch pgx.Batch
	var tag string
	var n int
	counts, names := map[string]int{}, map[string]string{}
	query := `SELECT tag, count(*) FROM sentproof_catalog, unnest(string_to_array(tags, E'\n')) tag WHERE tags <> '' GROUP BY tag ORDER BY tag`
	each(batch.Queue(query), []any{&tag, &n}, func() error {
		names[foldTag(tag)] = cmp.Or(names[foldTag(tag)], tag)
		counts[names[foldTag(tag)]] += n
		return nil
	})
	return counts, db.run(ctx, &batch)
}
