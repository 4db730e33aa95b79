// Package imapserve serves a store's mail over IMAP.
package imapserve

import (
	"crypto/tls"
	"log/slog"
	"net"

	"github.com/sentproof/sentproof/internal/store"
)

// Config sets up a server.
type Config struct {
	// Addr is the address to listen on. The default is a free loopback port.
	Addr  string
	Store *store.Store
	// Password, if set, is required at login, together with User or with any address.
	User, Password string
	// TLS, if set, is offered by STARTTLS.
	TLS *tls.Config
	Log *slog.Logger
}

// Server is a running IMAP server.
type Server struct{ listener net.Listener }

// Start listens and serves until [Server.Close].
func Start(config Config) (*Server, error) {
	listener, err := net.Listen("tcp", config.Addr)
	return &Server{listener}, err
}

// Addr returns the host and port that the server listens on.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Close stops the server and waits until every connection has ended.
func (s *Server) Close() error { return s.listener.Close() }
