// Package pop3 serves mail over POP3 (RFC 1939), with UIDL, TOP, SASL and STLS.
package pop3

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"

	"github.com/sentproof/sentproof/internal/transport/netserve"
)

// DefaultMaxConnections is how many clients are served at once unless told otherwise.
const DefaultMaxConnections = 2000

// Message is an entry of a [Maildrop].
type Message struct {
	// ID is the message's for good: at most 70 printable ASCII characters, without spaces.
	ID   string
	Size int
}

// Maildrop is the mail that one login shows. Several sessions may use it at once.
type Maildrop interface {
	// List returns the messages, oldest first. A session asks once, at login.
	List() ([]Message, error)
	// Read returns a message. It is called for RETR and for TOP.
	Read(id string) ([]byte, error)
	// Delete is called when a client that has deleted messages quits. Some may be gone already.
	Delete(ids []string) error
}

// Config sets up a server.
type Config struct {
	// Login is given a password or a bearer token. Its error is shown to the client.
	Login func(user, secret string) (Maildrop, error)
	// TLS, if set, is offered by STLS.
	TLS            *tls.Config
	MaxConnections int
}

// Server is a running POP3 server.
type Server struct{ listener *netserve.Listener }

// Serve serves on a listener until [Server.Close].
func Serve(inner net.Listener, config Config) *Server {
	limit := cmp.Or(config.MaxConnections, DefaultMaxConnections)
	listener := netserve.Limit(inner, limit, fmt.Sprintf("-ERR [SYS/TEMP] The limit of %d connections is reached\r\n", limit))
	listener.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				converse(conn, config)
			}()
		}
	})
	return &Server{listener}
}

// Addr returns the host and port that the server listens on.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Close stops the server and waits until every connection has ended. Closing twice is harmless.
func (s *Server) Close() error { return s.listener.Stop() }
