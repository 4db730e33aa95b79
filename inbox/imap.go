package inbox

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// imapStep is how many messages a look fetches when no reader has asked for more.
	imapStep Cursor = 100
	imapAll  Cursor = math.MaxUint64
	// imapKeptBytes bounds the mail that is kept for a second reading.
	imapKeptBytes = 128 << 20
	// imapLoginPause is how many polls pass before a refused login is tried again, so that no account is locked.
	imapLoginPause = 5
	// imapIdleTrust is how long IDLE stands in for polls. Some servers miss mail in it, and none announces a new junk folder.
	imapIdleTrust = 30 * time.Second
	// imapGrace is how long a server gets to finish a command and take the logout.
	imapGrace = 2 * time.Second
)

var errIMAPClosed = errors.New("the mailbox is closed")

// IMAP is a [Source] that reads a real mailbox, and changes nothing in it. It uses one
// connection, and while it waits another for the junk folder. A connection that breaks is made again.
type IMAP struct {
	config IMAPConfig
	found  fetched

	requests                 chan lookRequest
	announced, junkAnnounced chan struct{}
	// idling is set while the server announces all new mail.
	idling atomic.Pointer[idleState]
	// waited is closed by the first Wait: a reader that never waits has no use for IDLE.
	waited     chan struct{}
	markWaited func()
	// stop asks the worker to log out, and abort cuts its connection.
	stop, abort context.CancelFunc
	stopped     chan struct{}

	// Once OpenIMAP has returned, only the worker touches these.
	conn      *imapConn
	folders   []*imapFolder
	watches   map[*imapFolder]*junkWatch
	delivered map[digest]*deliveries
	refusal   error
	refused   time.Time
}

// lookRequest asks for a look that begins after it was made, and fetches as far as a cursor.
type lookRequest struct {
	upTo Cursor
	done chan error
}

// OpenIMAP logs in to a mailbox and notes where its folders end. The context
// bounds only that. The mailbox must be closed.
func OpenIMAP(ctx context.Context, config IMAPConfig) (*IMAP, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	m := &IMAP{
		config: config, requests: make(chan lookRequest), announced: make(chan struct{}, 1),
		waited: make(chan struct{}), stopped: make(chan struct{}), delivered: map[digest]*deliveries{},
		junkAnnounced: make(chan struct{}, 1), watches: map[*imapFolder]*junkWatch{},
	}
	m.markWaited = sync.OnceFunc(func() { close(m.waited) })
	if err := m.connected(ctx, m.markEnds); err != nil {
		return nil, err
	}
	life, abort := context.WithCancel(context.WithoutCancel(ctx))
	open, stop := context.WithCancel(life)
	m.stop, m.abort = stop, abort
	go m.work(life, open)
	return m, nil
}

// Read implements [Source]. It asks the server each time. With a limit it
// fetches no more than that, so a large mailbox can be read in pages.
func (m *IMAP) Read(ctx context.Context, q Query) (Batch, error) {
	m.found.release(q.After, imapKeptBytes)
	upTo := imapAll
	if q.Limit > 0 {
		upTo = q.After + Cursor(q.Limit)
	}
	if err := m.request(ctx, upTo); err != nil {
		return Batch{}, err
	}
	return m.found.read(ctx, q)
}

// Wait implements [Source]. It also returns nil when a poll fails, since anything
// may then have come: the next Read gives the error, or has connected again.
func (m *IMAP) Wait(ctx context.Context, after Cursor) error {
	m.markWaited()
	for {
		end, changed := m.found.watch()
		if end > after {
			return nil
		}
		select {
		case <-changed:
		case <-time.After(m.config.Poll):
			if !m.covered() && m.request(ctx, end+imapStep) != nil {
				return ctx.Err()
			}
		case <-m.stopped:
			return errIMAPClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Close logs out. Closing twice is harmless.
func (m *IMAP) Close() error {
	m.stop()
	defer m.abort()
	defer time.AfterFunc(imapGrace, m.abort).Stop()
	<-m.stopped
	return nil
}

// request leaves the look to the worker, so that a caller who gives up costs no connection.
func (m *IMAP) request(ctx context.Context, upTo Cursor) error {
	request := lookRequest{upTo, make(chan error, 1)}
	for requests := m.requests; ctx.Err() == nil; {
		select {
		case requests <- request:
			requests = nil
		case err := <-request.done:
			return err
		case <-m.stopped:
			return errIMAPClosed
		case <-ctx.Done():
		}
	}
	return fmt.Errorf("mailbox %s has not answered: %w", m.config, ctx.Err())
}

func (m *IMAP) work(ctx, open context.Context) {
	defer close(m.stopped)
	defer m.disconnect()
	for mayIdle := true; open.Err() == nil; {
		requests, announced := m.pause(ctx, open.Done(), mayIdle)
		if len(requests) == 0 && !announced {
			continue
		}
		before := m.found.end()
		var upTo Cursor
		if announced {
			upTo = before + imapStep
		}
		for _, r := range requests {
			upTo = max(upTo, r.upTo)
		}
		err := m.connected(ctx, func() error { return m.look(upTo) })
		if ctx.Err() != nil {
			return
		}
		for _, r := range requests {
			r.done <- err
		}
		// A server that announces mail and has none must not keep us spinning.
		mayIdle = len(requests) > 0 || m.found.end() > before
	}
}

// connected does work on the connection. If one that was already open fails, a new one gets a second try.
func (m *IMAP) connected(ctx context.Context, work func() error) error {
	if m.conn != nil {
		if m.conn.do(ctx, work) == nil {
			return nil
		}
		m.disconnect()
	}
	if time.Since(m.refused) < imapLoginPause*m.config.Poll {
		return m.refusal
	}
	var err error
	if m.conn, err = dialIMAP(ctx, m.config, m.announce); err == nil {
		err = m.conn.do(ctx, work)
	}
	if err == nil {
		return nil
	}
	m.disconnect()
	err = fmt.Errorf("cannot read mailbox %s: %w", m.config, err)
	if errors.Is(err, errLoginRefused) {
		m.refusal, m.refused = err, time.Now()
	}
	return err
}

func (m *IMAP) disconnect() {
	for _, w := range m.watches {
		if w != nil {
			w.stop()
		}
	}
	clear(m.watches)
	if m.conn != nil {
		m.conn.logOut()
		m.conn = nil
	}
}
