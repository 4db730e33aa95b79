package server

import (
	"net"
	"slices"
	"time"
)

const (
	maxHeaderBytes = 64 << 10
	maxJSONBody    = 8 << 20
	maxLogBody     = 32 << 20
	maxFaults      = 1000

	headerTimeout = 10 * time.Second
	bodyTimeout   = 2 * time.Minute
	idleTimeout   = 2 * time.Minute
	// stallTimeout is how long a client may take to accept each writeChunk of a response.
	stallTimeout  = time.Minute
	writeChunk    = 256 << 10
	shutdownGrace = time.Second

	defaultWait = 5 * time.Second
	maxWait     = 5 * time.Minute
	// A wait may search for waitGrace past its timeout, and for minLook however short that is.
	waitGrace = 250 * time.Millisecond
	minLook   = time.Second
	// defaultPage is Mailpit's. maxPage bounds the answers that hold whole messages.
	defaultPage = 50
	maxPage     = 500

	// maxChecks link and spam checks run at once, each for checkTimeout at most.
	maxChecks    = 8
	checkTimeout = time.Minute
	linkTimeout  = 10 * time.Second
	maxLinks     = 500
	// maxThumbnails are drawn at once, each for thumbnailTimeout at most.
	maxThumbnails    = 2
	thumbnailTimeout = 10 * time.Second

	maxSubscribers = 1000
	pingInterval   = 30 * time.Second
)

// impatientListener drops clients that stop reading. A WriteTimeout would cut off long waits and large downloads too.
type impatientListener struct {
	net.Listener
	patience time.Duration
}

func (l impatientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return impatientConn{conn, l.patience}, nil
}

type impatientConn struct {
	net.Conn
	patience time.Duration
}

func (c impatientConn) Write(b []byte) (written int, err error) {
	for chunk := range slices.Chunk(b, writeChunk) {
		if err := c.SetWriteDeadline(time.Now().Add(c.patience)); err != nil {
			return written, err
		}
		n, err := c.Conn.Write(chunk)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// CloseWrite lets net/http deliver the refusal of a body that it did not read.
func (c impatientConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}
