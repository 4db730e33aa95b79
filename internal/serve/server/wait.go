package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/transport/remote"
)

// maxWaitBytes ends a wait's answer early, so that one of large messages stays small.
const maxWaitBytes = 32 << 20

// arrivals is the answer to a wait.
type arrivals struct {
	Messages []message `json:"messages"`
	// Cursor is the one to wait after next.
	Cursor inbox.Cursor `json:"cursor"`
	// Partial says that the time ran out before the oldest messages were searched.
	Partial bool `json:"partial,omitempty"`
}

// after reads a cursor. One of another store would hide mail, so it is refused.
func (s *Server) after(x *exchange) inbox.Cursor {
	after := inbox.Cursor(x.number("after", 0))
	stats, err := s.store.Stats(x.r.Context())
	if id := x.params.Get("store"); err != nil {
		x.fail(err)
	} else if (id != "" && id != s.store.Identity().ID) || after > stats.End {
		x.fail(problemf(http.StatusConflict, "the cursor is not of this store: the server was restarted and has lost its mail, which --data prevents"))
	}
	return after
}

// wait gives every match so far, not just the first, so that a second copy shows.
func (s *Server) wait(x *exchange) error {
	q, after, timeout := x.query(x.params.Get("query")), s.after(x), x.timeout()
	if x.err != nil {
		return x.err
	}
	waiting, cancel := context.WithTimeout(x.r.Context(), timeout)
	defer cancel()
	// What came in time is still looked at, for a moment.
	looking, stopLooking := context.WithTimeout(x.r.Context(), max(timeout+waitGrace, minLook))
	defer stopLooking()
	for {
		late := waiting.Err()
		stats, err := s.store.Stats(x.r.Context())
		if err != nil {
			return err
		}
		matches, err := s.finder.After(looking, q, after)
		cut := err != nil && errors.Is(looking.Err(), context.DeadlineExceeded)
		if err != nil && !cut {
			return err
		}
		switch found, err := s.arrivals(x.r.Context(), matches); {
		case err != nil:
			return err
		case len(found.Messages) > 0:
			found.Partial = cut
			return answer(x, found)
		case cut:
			return problemf(http.StatusRequestTimeout, "no message matched %q within %s, but the oldest of the server's %d messages "+
				"were not yet searched: ask again, or give the cursor to wait after", x.params.Get("query"), timeout, stats.Messages)
		case errors.Is(late, context.DeadlineExceeded):
			return problemf(http.StatusRequestTimeout, "no message matched %q within %s; the server has %d messages in all",
				x.params.Get("query"), timeout, stats.Messages)
		}
		after = stats.End
		if err := s.store.Wait(waiting, after); err != nil && waiting.Err() == nil || x.r.Context().Err() != nil {
			return cmp.Or(err, x.r.Context().Err())
		}
	}
}

func (s *Server) arrivals(ctx context.Context, matches []store.Item) (found arrivals, err error) {
	size := 0
	for m, err := range s.store.Each(ctx, matches) {
		if err != nil {
			return found, err
		}
		found.Messages, found.Cursor = append(found.Messages, s.message(s.finder.Mail(m))), m.Cursor
		if size += len(m.Raw); len(found.Messages) == defaultPage || size > maxWaitBytes {
			break
		}
	}
	return found, nil
}

func (s *Server) describe(x *exchange) error {
	_ = s.store.RecordOutage(x.r.Context()) // one that is over is not this client's
	stats, err := s.store.Stats(x.r.Context())
	if err != nil {
		return err
	}
	return answer(x, remote.Sink{
		Format: remote.Format, Store: s.store.Identity().ID, End: stats.End, SMTP: s.addrs.SMTP, IMAP: s.addrs.IMAP, CA: string(s.sink.CA()),
	})
}

func (s *Server) feed(x *exchange) error {
	q := inbox.Query{After: s.after(x), TraceID: x.params.Get("trace_id"), Recipient: x.params.Get("recipient"), Limit: x.number("limit", 0)}
	if x.err != nil {
		return x.err
	}
	if q.Limit == 0 || q.Limit > maxPage {
		q.Limit = maxPage
	}
	stats, err := s.store.Stats(x.r.Context())
	if err != nil {
		return err
	}
	b, err := s.store.Read(x.r.Context(), q)
	if err != nil {
		return err
	}
	b.Messages, b.Attempts, b.Evidence, b.Lost = orEmpty(b.Messages), orEmpty(b.Attempts), orEmpty(b.Evidence), orEmpty(b.Lost)
	return answer(x, remote.Feed{Batch: b, More: b.Next < stats.End})
}

func (s *Server) waitForChange(x *exchange) error {
	after, timeout := s.after(x), x.timeout()
	if x.err != nil {
		return x.err
	}
	waiting, cancel := context.WithTimeout(x.r.Context(), timeout)
	defer cancel()
	err := s.store.Wait(waiting, after)
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return answer(x, remote.Change{Changed: err == nil})
}

func (s *Server) inFlight(x *exchange) error {
	if s.after(x); x.err != nil {
		return x.err
	}
	// A test asks this before it concludes that no more mail came.
	if err := s.store.RecordOutage(x.r.Context()); err != nil {
		return err
	}
	open, err := s.flights(x.r.Context())
	if err != nil {
		return err
	}
	return answer(x, remote.Attempts{Attempts: orEmpty(open)})
}
