package server

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/search"
	"github.com/sentproof/sentproof/internal/serve/store"
)

// inOrder sorts tags as Mailpit does, whatever their case.
func inOrder(tags iter.Seq[string]) []string {
	return orEmpty(slices.SortedFunc(tags, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) }))
}

// tagNames returns every tag that a message has.
func (s *Server) tagNames(ctx context.Context) ([]string, error) {
	counts, err := s.store.Tags(ctx)
	return inOrder(maps.Keys(counts)), err
}

func (s *Server) listTags(x *exchange) error {
	names, err := s.tagNames(x.r.Context())
	if err != nil {
		return err
	}
	return answer(x, names)
}

// setTags replaces the tags of messages. Unlike the routes for all mail, it takes no IDs to mean none.
func (s *Server) setTags(x *exchange) error {
	change, err := decode[struct{ IDs, Tags []string }](x)
	var messages []inbox.Cursor
	if err == nil && len(change.IDs) > 0 {
		messages, err = s.pick(x, change.IDs, search.Query{})
	}
	if err != nil {
		return err
	}
	return s.editTags(x, messages, func(store.Tags) store.Tags { return change.Tags })
}

func (s *Server) renameTag(x *exchange) error {
	change, err := decode[struct{ Name string }](x)
	if err != nil {
		return err
	}
	if len(store.Tags(nil).With(change.Name)) == 0 {
		return badRequest(`give the tag's new name, as {"Name": "orders"}`)
	}
	return s.replaceTag(x, change.Name)
}

func (s *Server) deleteTag(x *exchange) error { return s.replaceTag(x) }

// replaceTag puts others in the place of the path's tag, on every message that has it.
func (s *Server) replaceTag(x *exchange, others ...string) error {
	tag := x.r.PathValue("tag")
	items, err := s.store.Items(x.r.Context(), store.Selection{Tag: tag})
	if err != nil {
		return err
	}
	if len(items) == 0 {
		return badRequest("no message has the tag %q", strings.TrimSpace(tag))
	}
	return s.editTags(x, store.Cursors(items), func(tags store.Tags) store.Tags { return tags.Without(tag).With(others...) })
}

func (s *Server) editTags(x *exchange, messages []inbox.Cursor, edit func(store.Tags) store.Tags) error {
	switch err := s.store.EditTags(x.r.Context(), edit, messages...); {
	case errors.Is(err, store.ErrBadTags):
		return badRequest("%v", err)
	case err != nil:
		return err
	}
	return x.ok()
}
