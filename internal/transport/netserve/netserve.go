// Package netserve bounds a server's connections, and ends them all when it closes.
package netserve

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
)

// Listener keeps track of the connections that it gives out.
type Listener struct {
	net.Listener
	refusal string
	slots   chan struct{}
	life    context.Context
	end     func()
	serving sync.WaitGroup
}

// Limit wraps a listener. A client past the limit is sent the refusal, and is dropped.
func Limit(inner net.Listener, connections int, refusal string) *Listener {
	l := &Listener{Listener: inner, refusal: refusal, slots: make(chan struct{}, connections)}
	l.life, l.end = context.WithCancel(context.Background())
	return l
}

// Go runs the loop that accepts connections. Call it once, before Stop.
func (l *Listener) Go(serve func()) { l.serving.Go(serve) }

// Accept returns a connection that must be closed when all work on it is done.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		socket, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		select {
		case l.slots <- struct{}{}:
			l.serving.Add(1)
			forget := context.AfterFunc(l.life, func() { socket.Close() })
			return &conn{socket, sync.OnceFunc(func() { forget(); <-l.slots; l.serving.Done() })}, nil
		default:
			io.WriteString(socket, l.refusal)
			socket.Close()
		}
	}
}

// Stop closes the listener and its connections, and waits for those who serve them. Stopping twice is harmless.
func (l *Listener) Stop() error {
	l.end()
	err := l.Close()
	l.serving.Wait()
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}

type conn struct {
	net.Conn
	release func()
}

func (c *conn) Close() error {
	defer c.release()
	return c.Conn.Close()
}
