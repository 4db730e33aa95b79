package search

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
)

// Store is what a search reads.
type Store interface {
	store.Lister
	store.Loader
}

// Finder searches one store.
type Finder struct {
	Store Store
	// TraceHeaders are those of the store's options.
	TraceHeaders []string
}

// Mail prepares a stored message for reading.
func (f Finder) Mail(m store.Mail) *Mail { return &Mail{Mail: m, traceHeaders: f.TraceHeaders} }

// Find returns up to limit of the matches, newest first, after skipping offset of them.
func (f Finder) Find(ctx context.Context, q Query, offset, limit int) (store.Page, error) {
	selection, enough := q.selection()
	if enough {
		return f.Store.List(ctx, selection, offset, limit)
	}
	candidates, err := f.Store.Items(ctx, selection)
	if err != nil {
		return store.Page{}, err
	}
	slices.Reverse(candidates)
	var page store.Page
	for m, err := range f.matches(ctx, q, candidates) {
		if err != nil {
			return store.Page{}, err
		}
		if page.Total >= offset && len(page.Items) < limit {
			page.Items = append(page.Items, m.Item())
		}
		page.Total++
		if !m.Read() {
			page.Unread++
		}
	}
	return page, nil
}

// After yields the matches that came after a cursor, oldest first. An error is the last thing yielded.
func (f Finder) After(ctx context.Context, q Query, after inbox.Cursor) iter.Seq2[*Mail, error] {
	selection, _ := q.selection()
	selection.After = after
	candidates, err := f.Store.Items(ctx, selection)
	if err != nil {
		return func(yield func(*Mail, error) bool) { yield(nil, err) }
	}
	return f.matches(ctx, q, candidates)
}

func (f Finder) matches(ctx context.Context, q Query, candidates []store.Item) iter.Seq2[*Mail, error] {
	return func(yield func(*Mail, error) bool) {
		for stored, err := range f.Store.Each(ctx, candidates) {
			if m := f.Mail(stored); (err != nil || q.matches(m)) && !yield(m, err) {
				return
			}
		}
	}
}

// selection narrows a search by the store's indexes. If that is enough, no message need be loaded.
func (q Query) selection() (all store.Selection, enough bool) {
	enough = true
	for _, c := range q.conditions {
		only := all == store.Selection{}
		all.TraceID = cmp.Or(all.TraceID, c.index.TraceID)
		all.Recipient = cmp.Or(all.Recipient, c.index.Recipient)
		all.Address = cmp.Or(all.Address, c.index.Address)
		enough = enough && only && c.index.TraceID+c.index.Recipient != ""
	}
	return all, enough
}
