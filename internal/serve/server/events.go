package server

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
)

// maxNamed is how many changed or deleted messages are named at once. For more, "prune" tells a client to list again.
const maxNamed = 200

// subscriber is a client of Mailpit's websocket. It follows the store at its own
// pace, so it holds nobody up and hears of what other replicas do.
type subscriber struct {
	*Server
	conn *websocket.Conn
	// told is the store as the client knows it.
	told store.Stats
}

// events returns the route of the websocket.
func (s *Server) events() handler {
	subscribers := make(places, maxSubscribers)
	return func(x *exchange) error {
		if !strings.EqualFold(x.r.Header.Get("Upgrade"), "websocket") {
			return badRequest("this route is a websocket; /api/v1/wait waits for mail over plain HTTP")
		}
		select {
		case subscribers <- struct{}{}:
			defer func() { <-subscribers }()
		default:
			return problemf(http.StatusServiceUnavailable, "the server has %d websockets open, which is the limit", maxSubscribers)
		}
		// This comes before the handshake, so that a client misses nothing that it does once connected.
		stats, err := s.store.Stats(x.r.Context())
		if err != nil {
			return err
		}
		// The guard has checked the origin. Accept answers a faulty handshake itself.
		if conn, err := websocket.Accept(x.w, x.r, &websocket.AcceptOptions{InsecureSkipVerify: true}); err == nil {
			(&subscriber{s, conn, stats}).serve(x.r.Context())
		}
		return nil
	}
}

// serve closes the websocket if the store cannot be read, so that silence always means that nothing happened.
func (s *subscriber) serve(ctx context.Context) {
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	defer func() { _ = s.conn.CloseNow() }()
	go func() {
		defer leave()
		for { // what a client says is ignored, but its pings and its goodbye need a reader
			if _, _, err := s.conn.Read(ctx); err != nil {
				return
			}
		}
	}()
	ping := time.Tick(pingInterval)
	for err := error(nil); err == nil; {
		changed := s.store.Changed()
		if err = s.catchUp(ctx); err != nil {
			return
		}
		select {
		case <-changed:
		case <-ping:
			patience, cancel := context.WithTimeout(ctx, stallTimeout)
			err = s.conn.Ping(patience)
			cancel()
		case <-ctx.Done():
			return
		}
	}
}

func tell[T any](ctx context.Context, s *subscriber, kind string, data T) error {
	return wsjson.Write(ctx, s.conn, struct {
		Type string
		Data T
	}{kind, data})
}

func (s *subscriber) catchUp(ctx context.Context) error {
	now, err := s.store.Stats(ctx)
	if err != nil {
		return err
	}
	before := s.told
	cleared := now.Cleared != before.Cleared
	if cleared {
		s.told.Cleared, s.told.End = now.Cleared, max(before.End, now.Cleared)
		err = tell[*struct{}](ctx, s, "truncate", nil)
	}
	for err == nil && s.told.End < now.End {
		err = s.tellFeed(ctx, cleared)
	}
	if err == nil && s.told.Revision < now.Revision {
		err = s.tellEdits(ctx, cleared)
	}
	if err != nil || !cleared && now.Messages == before.Messages && now.Unread == before.Unread {
		return err
	}
	s.told.Messages, s.told.Unread = now.Messages, now.Unread
	return tell(ctx, s, "stats", struct {
		Total, Unread int
		Version       string
	}{now.Messages, now.Unread, s.config.Version})
}

// tellFeed tells of one page of arrivals and losses.
func (s *subscriber) tellFeed(ctx context.Context, cleared bool) error {
	batch, err := s.store.Read(ctx, inbox.Query{After: s.told.End, Limit: maxNamed + 1})
	if err != nil {
		return err
	}
	s.told.End = batch.Next
	if err := s.tellArrivals(ctx, batch.Messages); err != nil || cleared {
		return err
	}
	deleted := slices.DeleteFunc(batch.Lost, func(loss inbox.Loss) bool { return loss.Message == "" })
	if len(deleted) > maxNamed {
		return tell[*struct{}](ctx, s, "prune", nil)
	}
	for _, loss := range deleted {
		if err := tell(ctx, s, "delete", struct{ ID string }{loss.Message}); err != nil {
			return err
		}
	}
	return nil
}

func (s *subscriber) tellArrivals(ctx context.Context, messages []inbox.Message) error {
	cursors := make([]inbox.Cursor, len(messages))
	for i, m := range messages {
		cursors[i] = m.Cursor
	}
	items, err := s.store.ItemsAt(ctx, cursors...)
	for _, m := range messages {
		mail := store.Mail{Message: m}
		if len(items) > 0 && items[0].Cursor == m.Cursor { // it may have gone since
			mail.Flags, mail.Tags, items = items[0].Flags, items[0].Tags, items[1:]
		}
		if err == nil {
			err = tell(ctx, s, "new", s.summary(s.finder.Mail(mail)))
		}
	}
	return err
}

// tellEdits tells of messages that were marked or tagged. The store does not say which of the two, so both are given.
func (s *subscriber) tellEdits(ctx context.Context, cleared bool) error {
	edits, err := s.store.Edits(ctx, s.told.Revision)
	if err != nil {
		return err
	}
	s.told.Revision = edits.Revision
	items, err := s.store.ItemsAt(ctx, slices.Compact(slices.Sorted(slices.Values(edits.Messages)))...)
	if err != nil {
		return err
	}
	if edits.TooMany && !cleared || len(items) > maxNamed {
		return tell[*struct{}](ctx, s, "prune", nil)
	}
	for m, err := range s.store.Each(ctx, items) {
		if err == nil {
			err = tell(ctx, s, "update", struct {
				ID   string
				Read bool
				Tags []string
			}{m.ID, m.Flags.Has(store.Seen), inOrder(slices.Values(m.Tags))})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
