package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sentproof/sentproof/inbox"
)

const selectMatches = "SELECT rowid FROM texts WHERE texts MATCH ? AND rowid > ?"

func (x *fts) Match(ctx context.Context, after inbox.Cursor, terms ...Term) (m Matches, err error) {
	q := newFTSQuery(after, terms)
	err = x.use(ctx, func() (err error) {
		m = Matches{Through: x.through}
		if rare := x.rarity.rarest(q.texts); len(rare) > 0 && !slices.ContainsFunc(terms, func(t Term) bool { return t.Excludes }) {
			for i := range rare {
				rare[i] = quote(rare[i])
			}
			expression := strings.Join(rare, " AND ")
			if q.hasSource {
				expression += " OR source: " + quote(overflow)
			}
			m.Cursors, err = x.cursors(selectMatches+" ORDER BY 1 LIMIT ?", expression, int64(after), fewCandidates+1)
			if err != nil || len(m.Cursors) <= fewCandidates {
				return err
			}
		}
		m.Cursors, err = x.cursors(q.sql, q.args...)
		m.Exact = q.exact
		return err
	})
	return m, err
}

// ftsQuery is some terms as SQL.
type ftsQuery struct {
	sql   string
	args  []any
	exact bool
	// texts are in every message that it finds, unless they are of a source that was too large to index.
	texts     []string
	hasSource bool
}

func newFTSQuery(after inbox.Cursor, terms []Term) ftsQuery {
	q := ftsQuery{exact: true}
	var phrases, selects []string
	ask := func(form, text string) {
		phrases = append(phrases, fmt.Sprintf(form, quote(text)))
		q.texts = append(q.texts, text)
	}
	for _, t := range terms {
		text := storable(t.Text)
		q.exact = q.exact && t.isExact()
		switch {
		case t.In == Source:
			q.hasSource = true
			for run := range runs(text) {
				ask("({words source}: %s OR source: "+quote(overflow)+")", run)
			}
		case t.In == Words && strings.ContainsFunc(text, isBetweenPieces):
			q.exact = false
			for _, piece := range pieces(text) {
				ask("words: %s", piece)
			}
		case utf8.RuneCountInString(text) >= 3:
			ask(t.In.column()+": %s", text)
		default:
			// A word of one or two characters, as many in Chinese are, is the beginning of some trigrams.
			selects = append(selects, "SELECT DISTINCT doc FROM trigrams WHERE term >= ? AND term <= ? AND col = ? AND doc > ?")
			q.args = append(q.args, text, text+"\U0010FFFF\U0010FFFF", t.In.column(), int64(after))
		}
	}
	if len(phrases) > 0 {
		selects = append(selects, selectMatches)
		q.args = append(q.args, strings.Join(phrases, " AND "), int64(after))
	}
	if len(selects) == 0 {
		selects, q.args = []string{"SELECT id FROM texts_docsize WHERE id > ?"}, []any{int64(after)}
	}
	q.sql = strings.Join(selects, " INTERSECT ") + " ORDER BY 1"
	return q
}

// pieces returns those of a text that hold a trigram. Where the text has a break, a piece has a space, as in the index.
func pieces(text string) []string {
	all := strings.Split(strings.Map(func(r rune) rune {
		if isBetweenPieces(r) {
			return ' '
		}
		return r
	}, text), " ")
	for i := range all {
		if i > 0 {
			all[i] = " " + all[i]
		}
		if i < len(all)-1 {
			all[i] += " "
		}
	}
	return slices.DeleteFunc(all, func(piece string) bool { return utf8.RuneCountInString(piece) < 3 })
}

func quote(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }
