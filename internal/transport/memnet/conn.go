package memnet

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// window is how much a connection holds for its reader before a writer has to wait.
const window = 1 << 20

var errBrokenPipe = errors.New("broken pipe")

// conn is one end of a connection. Both ends share one lock, and wait on a
// condition variable, which a bubble counts as durably blocked.
type conn struct {
	changed *sync.Cond
	peer    *conn
	local   net.Addr

	unread              bytes.Buffer
	closed, writeClosed bool
	// reset says that the peer closed without reading all that it was sent, which TCP tells the writer.
	reset                       bool
	readDeadline, writeDeadline time.Time
}

func connect(from, to net.Addr) (client, server *conn) {
	changed := sync.NewCond(new(sync.Mutex))
	client = &conn{changed: changed, local: from}
	server = &conn{changed: changed, local: to, peer: client}
	client.peer = server
	return client, server
}

func (c *conn) Read(p []byte) (int, error) {
	c.changed.L.Lock()
	defer c.changed.L.Unlock()
	for {
		switch {
		case c.closed:
			return 0, c.failed("read", net.ErrClosed)
		case passed(c.readDeadline):
			return 0, c.failed("read", os.ErrDeadlineExceeded)
		case c.unread.Len() > 0 || len(p) == 0:
			c.changed.Broadcast()
			return c.unread.Read(p)
		case c.peer.writeClosed:
			return 0, io.EOF
		}
		c.wait(c.readDeadline)
	}
}

func (c *conn) Write(p []byte) (written int, err error) {
	c.changed.L.Lock()
	defer c.changed.L.Unlock()
	for {
		switch {
		case c.closed:
			return written, c.failed("write", net.ErrClosed)
		case passed(c.writeDeadline):
			return written, c.failed("write", os.ErrDeadlineExceeded)
		case c.reset || c.writeClosed:
			return written, c.failed("write", errBrokenPipe)
		case c.peer.closed: // the first write is taken, and answered by a reset
			c.reset = len(p) > 0
			return len(p), nil
		}
		if fits := min(len(p)-written, window-c.peer.unread.Len()); fits > 0 {
			c.peer.unread.Write(p[written : written+fits])
			written += fits
			c.changed.Broadcast()
		}
		if written == len(p) {
			return written, nil
		}
		c.wait(c.writeDeadline)
	}
}

func passed(deadline time.Time) bool { return !deadline.IsZero() && !time.Now().Before(deadline) }

// wait returns when something has changed, or at the deadline.
func (c *conn) wait(deadline time.Time) {
	if !deadline.IsZero() {
		defer time.AfterFunc(time.Until(deadline), func() { _ = c.update(func() {}) }).Stop()
	}
	c.changed.Wait()
}

// update changes an open connection, and wakes all who wait on either end.
func (c *conn) update(change func()) error {
	c.changed.L.Lock()
	defer c.changed.L.Unlock()
	if c.closed {
		return c.failed("set", net.ErrClosed)
	}
	change()
	c.changed.Broadcast()
	return nil
}

func (c *conn) failed(operation string, err error) error {
	return &net.OpError{Op: operation, Net: "tcp", Source: c.local, Addr: c.peer.local, Err: err}
}

func (c *conn) Close() error {
	return c.update(func() {
		c.closed, c.writeClosed = true, true
		c.peer.reset = c.unread.Len() > 0
		c.unread = bytes.Buffer{}
	})
}

// CloseWrite ends what the peer reads, and leaves the other direction open.
func (c *conn) CloseWrite() error { return c.update(func() { c.writeClosed = true }) }

func (c *conn) SetDeadline(t time.Time) error {
	return c.update(func() { c.readDeadline, c.writeDeadline = t, t })
}

func (c *conn) SetReadDeadline(t time.Time) error  { return c.update(func() { c.readDeadline = t }) }
func (c *conn) SetWriteDeadline(t time.Time) error { return c.update(func() { c.writeDeadline = t }) }
func (c *conn) LocalAddr() net.Addr                { return c.local }
func (c *conn) RemoteAddr() net.Addr               { return c.peer.local }
