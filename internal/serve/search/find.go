package search

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
)

// few is how many messages are read sooner than looked up in the text index.
const few = 8

// Store is what a search reads.
type Store interface {
	store.Watcher
	store.Lister
	store.Loader
	TextIndex() store.TextIndex
}

// Finder searches one store.
type Finder struct {
	Store Store
	// TraceHeaders are those of the store's options.
	TraceHeaders []string
}

// Mail prepares a stored message for reading.
func (f Finder) Mail(m store.Mail) *Mail { return &Mail{Mail: m, traceHeaders: f.TraceHeaders} }

// candidates are messages among which are all that a query finds. Each list is oldest first.
type candidates struct {
	// sure ones are known to match.
	sure, unsure []store.Item
}

// Find returns up to limit of the matches, newest first, after skipping offset of them.
func (f Finder) Find(ctx context.Context, q Query, offset, limit int) (store.Page, error) {
	selection, enough := q.selection()
	if enough {
		return f.Store.List(ctx, selection, offset, limit)
	}
	c, err := f.narrow(ctx, q, selection, true)
	if err != nil {
		return store.Page{}, err
	}
	matches, err := f.check(ctx, q, c)
	if err != nil {
		return store.Page{}, err
	}
	slices.Reverse(matches)
	rest := matches[min(offset, len(matches)):]
	page := store.Page{Items: rest[:min(limit, len(rest))], Total: len(matches)}
	for _, item := range matches {
		if !item.Flags.Has(store.Seen) {
			page.Unread++
		}
	}
	return page, nil
}

// After returns the matches that came after a cursor, oldest first. It never waits
// for the index. If its time runs out, it returns the newest matches with the error.
func (f Finder) After(ctx context.Context, q Query, after inbox.Cursor) ([]store.Item, error) {
	selection, enough := q.selection()
	if selection.After = after; enough {
		return f.Store.Items(ctx, selection)
	}
	c, err := f.narrow(ctx, q, selection, false)
	if err != nil {
		return nil, err
	}
	return f.check(ctx, q, c)
}

// Candidates returns, oldest first, messages among which are all the selected ones that have the terms.
func (f Finder) Candidates(ctx context.Context, selection store.Selection, terms ...store.Term) ([]store.Item, error) {
	var q Query
	for _, term := range terms {
		q.add(condition{term: &term})
	}
	c, err := f.narrow(ctx, q, selection, true)
	return merge(c.sure, c.unsure), err
}

// narrow uses the indexes, and reads no message. What the text index does not reach is unsure.
func (f Finder) narrow(ctx context.Context, q Query, selection store.Selection, catchUp bool) (c candidates, err error) {
	terms := q.terms()
	if !slices.ContainsFunc(q.conditions, func(c condition) bool { return c.term != nil }) {
		items, err := f.Store.Items(ctx, selection)
		return q.sort(items, nil, q.isKnownBy(selection, false)), err
	}
	if items, err := f.Store.Oldest(ctx, selection, few+1); err != nil || len(items) <= few {
		return q.sort(nil, items, false), err
	}
	indexed, err := f.match(ctx, q, selection, catchUp)
	if err != nil {
		return c, err
	}
	var items []store.Item
	// The item itself shows its state and tags, and an address has a term or is checked. The other keys are known only to the store.
	if selection.TraceID+selection.Recipient != "" || len(terms) == 0 {
		items, err = f.Store.Items(ctx, selection)
		items = slices.DeleteFunc(items, func(item store.Item) bool { return item.Cursor <= indexed.Through && !indexed.has(item.Cursor) })
	} else {
		items, err = f.Store.ItemsAt(ctx, indexed.Cursors...)
		late, lateErr := f.Store.Items(ctx, store.Selection{After: max(selection.After, indexed.Through)})
		items, err = append(items, late...), cmp.Or(err, lateErr)
	}
	reach, _ := slices.BinarySearchFunc(items, indexed.Through+1, func(item store.Item, c inbox.Cursor) int { return cmp.Compare(item.Cursor, c) })
	return q.sort(items[:reach], items[reach:], indexed.Exact && q.isKnownBy(selection, true)), err
}

type matches struct{ store.Matches }

func (m matches) has(cursor inbox.Cursor) bool {
	_, found := slices.BinarySearch(m.Cursors, cursor)
	return found
}

// match asks the text index. One that fails, as on a full disk, reaches nothing, and the search goes on without it.
func (f Finder) match(ctx context.Context, q Query, selection store.Selection, catchUp bool) (matches, error) {
	if catchUp {
		stats, err := f.Store.Stats(ctx)
		if err != nil {
			return matches{}, err
		}
		_ = f.catchUp(ctx, stats.End)
	}
	index := f.Store.TextIndex()
	found, err := index.Match(ctx, selection.After, q.terms()...)
	for _, c := range q.conditions {
		if !c.negated || c.term == nil || err != nil {
			continue
		}
		if len(found.Cursors) <= few {
			found.Exact = false // the term may be in most of the mail
			break
		}
		var excluded matches
		excluded.Matches, err = index.Match(ctx, selection.After, store.Term{In: c.term.In, Text: c.term.Text, Excludes: true})
		if excluded.Exact && c.exact && excluded.Through >= found.Through {
			found.Cursors = slices.DeleteFunc(found.Cursors, excluded.has)
		} else {
			found.Exact = false
		}
	}
	if err != nil {
		return matches{}, ctx.Err()
	}
	return matches{found}, nil
}

// check reads the unsure candidates, newest first, and returns all that match.
func (f Finder) check(ctx context.Context, q Query, c candidates) ([]store.Item, error) {
	slices.Reverse(c.unsure)
	var matched []store.Item
	var err error
	for batch := range batches(c.unsure) {
		holds := make([]bool, len(batch))
		err = f.visit(ctx, batch, runtime.GOMAXPROCS(0), func(i int, m *Mail) { holds[i] = q.matches(m) })
		for i, item := range batch {
			if holds[i] {
				matched = append(matched, item)
			}
		}
		if err != nil {
			break
		}
	}
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return nil, err
	}
	slices.Reverse(matched)
	return merge(c.sure, matched), err
}

// merge joins the sure candidates with others, which are never older.
func merge(sure, later []store.Item) []store.Item { return append(slices.Clip(sure), later...) }

// sort leaves out what an item itself shows not to match. Of the rest, the first list is sure if known is set.
func (q Query) sort(first, unsure []store.Item, known bool) candidates {
	fails := func(item store.Item) bool {
		return slices.ContainsFunc(q.conditions, func(c condition) bool { return c.onItem != nil && c.onItem(item) == c.negated })
	}
	first, unsure = slices.DeleteFunc(first, fails), slices.DeleteFunc(unsure, fails)
	if known {
		return candidates{first, unsure}
	}
	return candidates{nil, merge(first, unsure)}
}

// terms returns what the text index can narrow the search by.
func (q Query) terms() (terms []store.Term) {
	for _, c := range q.conditions {
		if c.term != nil && !c.negated {
			terms = append(terms, *c.term)
		}
	}
	return terms
}

// isKnownBy says whether every condition is settled by the item itself, by a selection, or by the text index if that was exact.
func (q Query) isKnownBy(selection store.Selection, text bool) bool {
	return !slices.ContainsFunc(q.conditions, func(c condition) bool { return c.onItem == nil && !c.isSettledBy(selection) && (!text || !c.exact) })
}

func (c condition) isSettledBy(all store.Selection) bool {
	return !c.negated && c.index != store.Selection{} && c.index.Address == "" && narrowed(c.index, all) == all
}

// narrowed returns a selection with what another adds to it.
func narrowed(a, b store.Selection) store.Selection {
	return store.Selection{
		After: max(a.After, b.After), TraceID: cmp.Or(a.TraceID, b.TraceID), Recipient: cmp.Or(a.Recipient, b.Recipient),
		Address: cmp.Or(a.Address, b.Address), Tag: cmp.Or(a.Tag, b.Tag), State: cmp.Or(a.State, b.State),
	}
}

// selection narrows a search by the store's keys. If that is enough, no message need be looked at.
func (q Query) selection() (all store.Selection, enough bool) {
	for _, c := range q.conditions {
		if !c.negated {
			all = narrowed(all, c.index)
		}
	}
	return all, !slices.ContainsFunc(q.conditions, func(c condition) bool { return !c.isSettledBy(all) })
}
