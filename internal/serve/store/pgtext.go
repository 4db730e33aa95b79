package store

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sentproof/sentproof/inbox"
)

// The text index of PostgreSQL is a table of the texts themselves, under pg_trgm. Any replica may extend it.

func (db *postgres) Through(ctx context.Context) (through inbox.Cursor, err error) {
	var batch pgx.Batch
	scan(batch.Queue("SELECT through FROM sentproof_indexed"), &through)
	err = db.run(ctx, &batch)
	return through, err
}

func (db *postgres) Extend(ctx context.Context, after, through inbox.Cursor, texts []Text) error {
	cursors := make([]int64, len(texts))
	var columns [textFields][]string
	for i, t := range texts {
		cursors[i], t.Fields[Source] = int64(t.Cursor), t.sourceRuns()
		for field, text := range t.Fields {
			columns[field] = append(columns[field], storable(text))
		}
	}
	var batch pgx.Batch
	batch.Queue("BEGIN ISOLATION LEVEL READ COMMITTED")
	batch.Queue("SET LOCAL synchronous_commit = off") // what a crash loses is indexed again
	// Of two replicas that index the same mail, the second finds that the row has moved on.
	batch.Queue(`WITH moved AS (UPDATE sentproof_indexed SET through = $2 WHERE through = $1 RETURNING 1)
		INSERT INTO sentproof_texts SELECT t.* FROM moved,
		unnest($3::bigint[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[]) t`,
		int64(after), int64(through), cursors, columns[Subject], columns[Sender], columns[Recipients], columns[Facts], columns[Words], columns[Source])
	// Some may have been deleted since they were read.
	batch.Queue(`DELETE FROM sentproof_texts t WHERE cursor = ANY($1) AND NOT EXISTS (SELECT FROM sentproof_catalog WHERE cursor = t.cursor OFFSET 0)`, cursors)
	batch.Queue("COMMIT")
	return db.explain(ctx, db.sendWithin(ctx, indexTimeout, &batch))
}

// Prune has nothing to do: a text is deleted with its message.
func (db *postgres) Prune(context.Context) error { return nil }

// recentRecords is how many are read sooner than the trigrams, which know no cursor and find all old mail with a common word.
const recentRecords = 1000

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

func (db *postgres) Match(ctx context.Context, after inbox.Cursor, terms ...Term) (Matches, error) {
	m, texts := Matches{Exact: true}, "sentproof_texts"
	if after > 0 {
		through, err := db.Through(ctx)
		if err != nil {
			return m, err
		}
		if through <= after+recentRecords {
			texts = "(SELECT * FROM sentproof_texts WHERE cursor > $1 OFFSET 0) recent"
		}
	}
	args, conditions := []any{int64(after)}, []string{"cursor + 0 > $1"} // the sum keeps the planner to the trigrams
	like := func(text string) string {
		args = append(args, "%"+likeEscaper.Replace(text)+"%")
		return fmt.Sprintf("LIKE $%d", len(args))
	}
	for _, t := range terms {
		m.Exact = m.Exact && t.isExact()
		if t.In != Source {
			conditions = append(conditions, t.In.column()+" "+like(storable(t.Text)))
			continue
		}
		for run := range runs(storable(t.Text)) {
			conditions = append(conditions, fmt.Sprintf("(words %[1]s OR source %[1]s OR source LIKE '%s')", like(run), overflow))
		}
	}
	var batch pgx.Batch
	var cursor inbox.Cursor
	scan(batch.Queue("SELECT through FROM sentproof_indexed"), &m.Through)
	query := "SELECT cursor + 0 FROM " + texts + " WHERE " + strings.Join(conditions, " AND ") + " ORDER BY 1"
	each(batch.Queue(query, args...), []any{&cursor}, func() error {
		m.Cursors = append(m.Cursors, cursor)
		return nil
	})
	err := db.run(ctx, &batch)
	return m, err
}
