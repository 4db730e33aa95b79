// Package imapserve serves a store's mail over IMAP.
//
// There is one folder, INBOX, and a message's UID is its cursor in the store.
// A session holds no lock while it talks to its client.
package imapserve

import (
	"cmp"
	"context"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"

	"github.com/sentproof/sentproof/internal/serve/search"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/transport/netserve"
)

// DefaultMaxConnections is how many clients are served at once unless told otherwise.
const DefaultMaxConnections = 2000

// Store is what the server needs of a store.
type Store interface {
	search.Store
	store.Editor
}

// Config sets up a server.
type Config struct {
	// Addr is the address to listen on. The default is a free loopback port.
	Addr  string
	Store Store
	// TraceHeaders are those of the store's options.
	TraceHeaders []string
	// Password, if set, is required at login, together with User or with any address.
	User, Password string
	// TLS, if set, is offered by STARTTLS.
	TLS            *tls.Config
	MaxConnections int
	// Log hears of broken connections, at the debug level.
	Log *slog.Logger
}

// Login checks credentials. It returns whose mail they show, in lower case, or "" for all.
func (c Config) Login(user, password string) (recipient string, err error) {
	if strings.Contains(user, "@") {
		recipient = strings.ToLower(user)
	}
	knownUser := recipient != "" || c.User == "" || user == c.User
	if c.Password != "" && (subtle.ConstantTimeCompare([]byte(password), []byte(c.Password)) != 1 || !knownUser) {
		return "", errors.New("the user or the password is wrong")
	}
	return recipient, nil
}

// Server is a running IMAP server.
type Server struct {
	listener *netserve.Listener
	stop     context.CancelFunc
	watching sync.WaitGroup
}

// Start listens and serves until [Server.Close].
func Start(config Config) (*Server, error) {
	if config.Store == nil {
		return nil, errors.New("an IMAP server needs a store")
	}
	if config.User != "" && config.Password == "" {
		return nil, errors.New("the IMAP user needs a password")
	}
	socket, err := net.Listen("tcp", cmp.Or(config.Addr, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("cannot serve IMAP: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	limit := cmp.Or(config.MaxConnections, DefaultMaxConnections)
	s := &Server{stop: stop, listener: netserve.Limit(socket, limit, fmt.Sprintf("* BYE [LIMIT] The limit of %d connections is reached\r\n", limit))}
	log := cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	finder := search.Finder{Store: config.Store, TraceHeaders: config.TraceHeaders}
	selected := newMailboxes(config.Store)
	s.watching.Go(func() { selected.watch(ctx) })
	protocol := imapserver.New(&imapserver.Options{
		NewSession: func(*imapserver.Conn) (imapserver.Session, *imapserver.GreetingData, error) {
			return &session{ctx: ctx, config: config, store: config.Store, finder: finder, mailboxes: selected}, nil, nil
		},
		Caps: imap.CapSet{
			imap.CapIMAP4rev1: {}, imap.CapUIDPlus: {}, imap.CapESearch: {}, imap.CapNamespace: {}, imap.CapStatusSize: {},
		},
		TLSConfig:    config.TLS,
		InsecureAuth: true,
		Logger:       slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	})
	s.listener.Go(func() {
		if err := protocol.Serve(s.listener); err != nil {
			log.Error("the IMAP server has stopped", "error", err)
		}
	})
	return s, nil
}

// Addr returns the host and port that the server listens on.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Close stops the server and waits until every connection has ended. Closing twice is harmless.
func (s *Server) Close() error {
	s.stop()
	defer s.watching.Wait()
	return s.listener.Stop()
}
