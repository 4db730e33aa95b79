package inbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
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
)

var errIMAPClosed = errors.New("the mailbox is closed")

// IMAP is a [Source] that reads a real mailbox over one connection, and
// changes nothing in it. A connection that breaks is made again.
type IMAP struct {
	config IMAPConfig
	found  fetched

	requests  chan lookRequest
	announced chan struct{}
	// waited is closed by the first Wait: a reader that never waits has no use for IDLE.
	waited     chan struct{}
	markWaited func()
	stop       context.CancelFunc
	stopped    chan struct{}

	// Once OpenIMAP has returned, only the worker touches these.
	conn      *imapConn
	folders   []*imapFolder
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
	}
	m.markWaited = sync.OnceFunc(func() { close(m.waited) })
	if err := m.connected(ctx, m.markEnds); err != nil {
		return nil, err
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	m.stop = stop
	go m.work(life)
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
			if m.request(ctx, end+imapStep) != nil {
				return ctx.Err()
			}
		case <-m.stopped:
			return errIMAPClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Close ends the connection. Closing twice is harmless.
func (m *IMAP) Close() error {
	m.stop()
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

func (m *IMAP) work(ctx context.Context) {
	defer close(m.stopped)
	defer m.disconnect()
	for mayIdle := true; ctx.Err() == nil; {
		requests, announced := m.pause(ctx, mayIdle)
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

// pause idles until there is reason to look, and returns all the requests that are waiting.
func (m *IMAP) pause(ctx context.Context, mayIdle bool) (requests []lookRequest, announced bool) {
	waited := m.waited
	var announcements, broken <-chan struct{}
	select {
	case <-waited:
		waited = nil
		if mayIdle && m.conn != nil && m.conn.canIdle {
			announcements, broken = m.announced, m.conn.Closed()
			defer m.idle(ctx)()
		}
	default:
	}
	select {
	case r := <-m.requests:
		requests = append(requests, r)
	case <-announcements:
		announced = true
	case <-broken:
		m.disconnect()
	case <-waited:
	case <-ctx.Done():
	}
	for {
		select {
		case r := <-m.requests:
			requests = append(requests, r)
		default:
			return requests, announced
		}
	}
}

// idle has the server announce mail in the main folder until stop is called. It is only a hint, so it reports no error.
func (m *IMAP) idle(ctx context.Context) (stop func()) {
	conn, folder := m.conn, m.folders[0]
	end := func() error { return nil }
	select {
	case <-m.announced:
	default:
	}
	err := conn.do(ctx, func() error {
		status, err := conn.examine(folder.name)
		if err != nil {
			return err
		}
		// Mail that came since the last look will not be announced.
		if status.NumMessages != folder.count {
			m.announce()
			return nil
		}
		idling, err := conn.Idle()
		if isRefusal(err) {
			conn.canIdle = false
			return nil
		}
		end = func() error { return cmp.Or(idling.Close(), idling.Wait()) }
		return err
	})
	if err != nil {
		m.disconnect()
		return func() {}
	}
	return func() {
		if conn.do(ctx, end) != nil {
			m.disconnect()
		}
	}
}

func (m *IMAP) announce() {
	select {
	case m.announced <- struct{}{}:
	default:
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
	if m.conn != nil {
		m.conn.close()
		m.conn = nil
	}
}
