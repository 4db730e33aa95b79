package smtpsink

import (
	"bytes"
	"context"
	"io"
	"log"
	"net"

	"github.com/emersion/go-smtp"

	"github.com/sentproof/sentproof/inbox"
)

// runLibrary has go-smtp serve a connection until it ends or turns to TLS. Each
// run has a server of its own, as a shared one cannot be stopped cleanly.
func runLibrary(c *conn) {
	r := &libraryConn{Conn: c.wire.socket, conn: c}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return session{c, r}, nil }))
	server.MaxMessageBytes = int64(c.sink.limits.messageBytes)
	server.MaxLineLength = 0
	server.AllowInsecureAuth, server.EnableSMTPUTF8, server.EnableDSN = true, true, true
	server.ErrorLog = log.New(remarks{c}, "", 0)
	if !c.identity.TLS {
		server.TLSConfig = c.sink.tls // only so that STARTTLS is advertised
	}
	c.command.answered = true // the sender has had its greeting
	_ = server.Serve(&oneConn{r})
	_ = server.Shutdown(context.Background()) // waits for the connection
}

// libraryConn is the connection as go-smtp sees it: plain text, and one command at a
// time, so that the library never holds input that conn has not looked at.
type libraryConn struct {
	net.Conn
	conn *conn
	// pending is what the library has yet to read of the command, and partial what it has written of a line.
	pending string
	partial []byte
	// upgraded says that TLS has begun, and with it a new run of the library.
	upgraded bool
}

func (r *libraryConn) Read(p []byte) (int, error) {
	for r.pending == "" {
		if r.conn.over || r.upgraded {
			return 0, io.EOF
		}
		secure := r.conn.identity.TLS
		r.pending = r.conn.nextCommand()
		r.upgraded = r.conn.identity.TLS != secure
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

func (r *libraryConn) Write(p []byte) (int, error) {
	if r.conn.command.answered {
		return len(p), nil
	}
	r.partial = append(r.partial, p...)
	if line, whole := bytes.CutSuffix(r.partial, []byte("\r\n")); whole {
		r.conn.say(string(line))
		r.partial = r.partial[:0]
	}
	return len(p), nil
}

// Close ends the dialogue. The socket stays open for the replies that are still held.
func (r *libraryConn) Close() error {
	if c := r.conn; !r.upgraded && !c.over {
		c.over, c.lingers = true, c.command.verb != "QUIT"
	}
	return nil
}

// oneConn is a listener that yields one connection.
type oneConn struct{ conn net.Conn }

func (l *oneConn) Accept() (net.Conn, error) {
	conn := l.conn
	if l.conn = nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (*oneConn) Close() error   { return nil }
func (*oneConn) Addr() net.Addr { return nil }

// remarks puts what the library logs, such as a panic in a store, into the transcript.
type remarks struct{ conn *conn }

func (r remarks) Write(p []byte) (int, error) {
	r.conn.attempt.note(inbox.Remark, clipLine(string(p)))
	return len(p), nil
}
