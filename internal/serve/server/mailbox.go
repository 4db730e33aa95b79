package server

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"
	_ "time/tzdata" // containers often have no zone files

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/search"
	"github.com/sentproof/sentproof/internal/serve/store"
)

// query reads a search, with its dates in the zone that tz names.
func (x *exchange) query(text string) search.Query {
	zone, err := time.LoadLocation(cmp.Or(x.params.Get("tz"), "Local"))
	if err != nil {
		x.fail(badRequest("tz must name a time zone such as Europe/Lisbon, not %q", x.params.Get("tz")))
		return search.Query{}
	}
	q, unread, err := search.ParseLoosely(text, zone)
	for _, problem := range unread {
		// Mailpit's clients get Mailpit's answer. A wider search must not delete more, or end a wait.
		if x.r.Method != http.MethodGet || x.r.URL.Path == "/api/v1/wait" {
			err = cmp.Or(err, problem)
		}
		x.warn(problem)
	}
	if err != nil {
		x.fail(badRequest("%v", err))
	}
	return q
}

func (x *exchange) requiredQuery(text string) search.Query {
	q := x.query(text)
	if q.IsEmpty() {
		x.fail(badRequest("there is no search query: add one such as ?query=to:ana@example.test"))
	}
	return q
}

func (s *Server) listMessages(x *exchange) error { return s.list(x, search.Query{}) }

func (s *Server) search(x *exchange) error { return s.list(x, x.requiredQuery(x.params.Get("query"))) }

// list writes one summary at a time, so that a page of any length takes little memory.
func (s *Server) list(x *exchange, q search.Query) error {
	start, limit := x.number("start", 0), cmp.Or(x.number("limit", defaultPage), math.MaxInt)
	if x.err != nil {
		return x.err
	}
	stats, err := s.store.Stats(x.r.Context())
	if err != nil {
		return err
	}
	page, err := s.finder.Find(x.r.Context(), q, start, limit)
	if err != nil {
		return err
	}
	tags, err := s.tagNames(x.r.Context())
	if err != nil {
		return err
	}
	if q.IsEmpty() {
		stats.Messages, stats.Unread = page.Total, page.Unread
	}
	x.w.Header().Set("Content-Type", "application/json")
	out := bufio.NewWriter(x.w)
	encoder := json.NewEncoder(out)
	fmt.Fprintf(out, `{"total":%d,"unread":%d,"messages_count":%d,"messages_unread":%d,"start":%d,"cursor":%d,"messages":[`,
		stats.Messages, stats.Unread, page.Total, page.Unread, start, stats.End)
	count := 0
	for m, err := range s.store.Each(x.r.Context(), page.Items) {
		if err != nil && count == 0 {
			return err
		}
		if count++; count > 1 {
			fmt.Fprint(out, ",")
		}
		if err == nil {
			err = encoder.Encode(s.summary(s.finder.Mail(m)))
		}
		if err != nil {
			panic(http.ErrAbortHandler) // a list that is cut short must not look whole
		}
	}
	fmt.Fprintf(out, `],"count":%d,"tags":`, count)
	_ = encoder.Encode(tags)
	fmt.Fprintln(out, "}")
	_ = out.Flush() // the client has left
	return nil
}

func (s *Server) setRead(x *exchange) error {
	change, err := decode[struct {
		IDs    []string
		Read   bool
		Search string
	}](x)
	if err != nil {
		return err
	}
	q := x.query(change.Search)
	if len(change.IDs) > 0 && !q.IsEmpty() {
		return badRequest("give IDs or Search, not both")
	}
	messages, err := s.pick(x, change.IDs, q)
	if err == nil {
		err = s.store.SetRead(x.r.Context(), change.Read, messages...)
	}
	if err != nil {
		return err
	}
	return x.ok()
}

func (s *Server) deleteMessages(x *exchange) error {
	if x.params.Has("query") {
		return badRequest("this route would delete every message; DELETE /api/v1/search takes a query")
	}
	picked, err := decode[struct{ IDs []string }](x)
	if err != nil {
		return err
	}
	if len(picked.IDs) > 0 {
		return s.delete(x, picked.IDs, search.Query{})
	}
	if _, err := (&clearer{s.store, s}).Clear(x.r.Context()); err != nil {
		return err
	}
	return x.ok()
}

// clearer is the store with "delete all" as the whole server means it.
type clearer struct {
	Store
	server *Server
}

func (c *clearer) Clear(ctx context.Context) (int, error) {
	deleted, err := c.Store.Clear(ctx)
	c.server.sink.Forget()
	c.server.counts.deleted.Add(int64(deleted))
	return deleted, err
}

func (s *Server) deleteFound(x *exchange) error {
	return s.delete(x, nil, x.requiredQuery(x.params.Get("query")))
}

func (s *Server) delete(x *exchange, ids []string, q search.Query) error {
	messages, err := s.pick(x, ids, q)
	if err != nil {
		return err
	}
	deleted, err := s.store.Delete(x.r.Context(), messages...)
	if err != nil {
		return err
	}
	s.counts.deleted.Add(int64(deleted))
	return x.ok()
}

// pick returns those of the IDs that the store has or, without IDs, all that the query finds.
func (s *Server) pick(x *exchange, ids []string, q search.Query) ([]inbox.Cursor, error) {
	if x.err != nil {
		return nil, x.err
	}
	if len(ids) == 0 {
		page, err := s.finder.Find(x.r.Context(), q, 0, math.MaxInt)
		return store.Cursors(page.Items), err
	}
	var cursors []inbox.Cursor
	for _, id := range ids {
		if m, err := s.store.Message(x.r.Context(), id); err == nil {
			cursors = append(cursors, m.Cursor)
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return cursors, nil
}
