package inbox

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"
)

// pause idles until there is reason to look, and returns all the requests that are waiting.
func (m *IMAP) pause(ctx context.Context, closing <-chan struct{}, mayIdle bool) (requests []lookRequest, announced bool) {
	waited := m.waited
	var announcements, junk, broken <-chan struct{}
	select {
	case <-waited:
		waited = nil
		if mayIdle && m.conn != nil && m.conn.canIdle {
			announcements, junk, broken = m.announced, m.junkAnnounced, m.conn.Closed()
			defer m.idle(ctx)()
		}
	default:
	}
	select {
	case r := <-m.requests:
		requests = append(requests, r)
	case <-announcements:
		announced = true
	case <-junk:
		announced = true
	case <-broken:
		m.disconnect()
	case <-waited:
	case <-closing:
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
	watched := m.watchJunk(ctx)
	var end func() error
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
		if end, err = conn.startIdle(); isRefusal(err) {
			conn.canIdle = false
			return nil
		}
		return err
	})
	if err != nil {
		m.disconnect()
	}
	if end == nil {
		return func() {}
	}
	if watched && !slices.ContainsFunc(m.folders, func(f *imapFolder) bool { return len(f.pending) > 0 }) {
		m.idling.Store(&idleState{time.Now(), slices.Collect(maps.Values(m.watches))})
	}
	return func() {
		m.idling.Store(nil)
		if conn.do(ctx, end) != nil {
			m.disconnect()
		}
	}
}

func (m *IMAP) announce() { signal(m.announced) }

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// junkWatch is a further connection that idles on a junk folder, since IDLE covers only one folder.
type junkWatch struct {
	conn    *imapConn
	endIdle func() error
}

// watchJunk reports whether every junk folder is watched. One that cannot be, as when
// the server allows no second connection, is not tried again until the first is made anew.
func (m *IMAP) watchJunk(ctx context.Context) (watched bool) {
	for _, folder := range m.folders[1:] {
		w, tried := m.watches[folder]
		if !tried {
			w = m.startWatch(ctx, folder)
			m.watches[folder] = w
		}
		if w == nil {
			return false
		}
	}
	return true
}

func (m *IMAP) startWatch(ctx context.Context, folder *imapFolder) *junkWatch {
	announce := func() { signal(m.junkAnnounced) }
	conn, err := dialIMAP(ctx, m.config, announce)
	if err != nil {
		return nil
	}
	w := &junkWatch{conn: conn}
	err = conn.do(ctx, func() error {
		status, err := conn.examine(folder.name)
		if err != nil {
			return err
		}
		if status.NumMessages != folder.count {
			announce()
		}
		w.endIdle, err = conn.startIdle()
		return err
	})
	if err != nil {
		conn.logOut()
		return nil
	}
	return w
}

// broken reports whether a watch has lost its connection.
func (w *junkWatch) broken() bool {
	select {
	case <-w.conn.Closed():
		return true
	default:
		return false
	}
}

func (w *junkWatch) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), imapGrace)
	defer cancel()
	if w.conn.do(ctx, w.endIdle) == nil {
		w.conn.logOut()
	} else {
		w.conn.close()
	}
}

func (c *imapConn) startIdle() (end func() error, err error) {
	idling, err := c.Idle()
	if err != nil {
		return nil, err
	}
	return func() error { return cmp.Or(idling.Close(), idling.Wait()) }, nil
}

// idleState is what [IMAP.Wait] needs to know that a poll would find nothing.
type idleState struct {
	since   time.Time
	watches []*junkWatch
}

// covered reports whether the server would have announced any new mail.
func (m *IMAP) covered() bool {
	state := m.idling.Load()
	return state != nil && time.Since(state.since) < imapIdleTrust && !slices.ContainsFunc(state.watches, (*junkWatch).broken)
}
