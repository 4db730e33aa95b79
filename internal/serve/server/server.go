// Package server is "sentproof serve": a lasting sink with IMAP, a web page and
// an HTTP API that Mailpit's clients can use.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/imapserve"
	"github.com/sentproof/sentproof/internal/serve/search"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/serve/traces"
	"github.com/sentproof/sentproof/internal/transport/otlp"
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/smtpsink"
)

// Store is what a server and its parts need of a store.
type Store interface {
	inbox.Store
	search.Store
	engine.Index
	store.Editor
	store.TraceLister
	store.Recorder
	smtpsink.Ledger
	AddWith(key string, value []byte, keep time.Duration, attempt inbox.Attempt, delivered ...inbox.Message) error
	// Ready says why the store cannot take mail, or returns nil.
	Ready(context.Context) error
	RecordOutage(context.Context) error
	Close() error
}

// Server is a running server.
type Server struct {
	config Config
	addrs  Addresses

	store   Store
	replies *replies
	checks  *checker
	sink    *smtpsink.Sink
	finder  search.Finder
	traces  *traces.Keeper
	counts  counts

	// stops undo the steps of starting, and are run last first.
	stops     []func() error
	closeOnce sync.Once
	failed    chan error
}

// Addresses are where a server really listens.
type Addresses struct {
	SMTP string `json:"smtp"`
	// IMAP is empty if it is off.
	IMAP string `json:"imap"`
	POP3 string `json:"pop3,omitempty"`
	HTTP string `json:"http"`
	// URL is that of the web page and the API, from this machine.
	URL string `json:"url"`
}

// Start listens and serves until [Server.Close].
func Start(config Config) (*Server, error) {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	config.Store.Log = config.Log
	s := &Server{config: config, failed: make(chan error, 1)}
	if err := s.start(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) start() error {
	c := s.config
	smtpAddr, smtpErr := resolve("smtp", c.SMTP)
	httpAddr, httpErr := c.resolveGuarded("http", c.HTTP, c.HTTPLogin)
	var imapAddr, pop3Addr *net.TCPAddr
	var imapErr, pop3Err error
	if c.POP3 != "" && c.POP3 != Off {
		pop3Addr, pop3Err = c.resolveGuarded("pop3", c.POP3, c.IMAPLogin)
	}
	if c.IMAP != Off {
		imapAddr, imapErr = c.resolveGuarded("imap", c.IMAP, c.IMAPLogin)
	}
	certificate, tlsErr := c.certificate()
	guard, guardErr := c.guard(httpErr == nil && !httpAddr.IP.IsLoopback())
	err := errors.Join(smtpErr, httpErr, imapErr, pop3Err, tlsErr, guardErr)
	if err != nil {
		return err
	}

	if s.checks, err = newChecker(c.Checks, guard.exposed); err != nil {
		return err
	}
	if s.store, err = store.Open(c.Store); err != nil {
		return err
	}
	s.stops = append(s.stops, s.store.Close)
	s.finder = search.Finder{Store: s.store, TraceHeaders: c.Store.TraceHeaders}
	s.keep(func(ctx context.Context) { s.finder.KeepIndexed(ctx, c.Log) })
	s.counts.Store, s.counts.started = s.store, time.Now()
	// HTTP comes last, so that whoever waits for its port finds the others open.
	var secure *tls.Config
	if certificate != nil {
		secure = &tls.Config{Certificates: []tls.Certificate{*certificate}}
	}
	if err := errors.Join(s.startIMAP(imapAddr, secure), s.startPOP3(pop3Addr, secure)); err != nil {
		return err
	}
	if err := s.startSink(smtpAddr, certificate); err != nil {
		return err
	}
	s.traces = &traces.Keeper{Store: s.store, TraceHeaders: c.Store.TraceHeaders, Flights: s.flights, Tools: c.Tools, Shared: c.isReplica()}
	if c.isReplica() {
		s.keep(s.traces.KeepSpansTogether)
	}
	publish := func(path, contentType string, body []byte) (string, error) {
		return s.addrs.URL + path, s.sink.Publish(path, contentType, body)
	}
	if s.replies, err = openReplies(c.Replies, publish); err != nil {
		return err
	}
	s.stops = append(s.stops, s.replies.close)
	return s.startHTTP(httpAddr, guard)
}

// keep runs a job until the server closes.
func (s *Server) keep(job func(context.Context)) {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { job(ctx) })
	s.stops = append(s.stops, func() error {
		stop()
		running.Wait()
		return nil
	})
}

func (s *Server) startSink(addr *net.TCPAddr, certificate *tls.Certificate) (err error) {
	c := s.config
	if c.SMTPTLS == "" && certificate != nil {
		c.SMTPTLS = smtpsink.StartTLS
	}
	config := smtpsink.Config{
		Addr: addr.String(), TLS: c.SMTPTLS, Certificate: certificate, User: c.SMTPLogin.User, Password: c.SMTPLogin.Password,
		Store: &s.counts, ShareFaults: c.isReplica(),
	}
	if c.isReplica() || c.Store.Dir != "" {
		config.Ledger = s.store
	}
	if s.sink, err = smtpsink.Start(config); err != nil {
		return fmt.Errorf("--smtp: %w", err)
	}
	s.stops, s.addrs.SMTP = append(s.stops, s.sink.Close), s.sink.Addr()
	if c.isReplica() {
		s.keep(s.postFlights)
	}
	if c.CAFile == "" {
		return nil
	}
	return os.WriteFile(c.CAFile, s.sink.CA(), 0o644)
}

func (s *Server) startIMAP(addr *net.TCPAddr, secure *tls.Config) error {
	if addr == nil {
		return nil
	}
	login := s.config.IMAPLogin
	config := imapserve.Config{
		Addr: addr.String(), Store: s.store, TraceHeaders: s.config.Store.TraceHeaders,
		User: login.User, Password: login.Password, TLS: secure, Log: s.config.Log,
	}
	imap, err := imapserve.Start(config)
	if err != nil {
		return fmt.Errorf("--imap: %w", err)
	}
	s.stops, s.addrs.IMAP = append(s.stops, imap.Close), imap.Addr()
	return nil
}

func (s *Server) startHTTP(addr *net.TCPAddr, guard guard) error {
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	s.addrs.HTTP = listener.Addr().String()
	s.addrs.URL = "http://" + localAddr(s.addrs.HTTP)
	ctx, endWaits := context.WithCancel(context.Background())
	web := &http.Server{
		Protocols:         otlp.Protocols(),
		Handler:           s.handler(guard),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: headerTimeout, ReadTimeout: bodyTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
	var serving sync.WaitGroup
	serving.Go(func() { s.failed <- web.Serve(impatientListener{listener, stallTimeout}) })
	s.stops = append(s.stops, func() error {
		defer serving.Wait()
		endWaits()
		err := s.sink.Close() // first, so that requests which a fault has stalled end
		grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
		defer cancel()
		if web.Shutdown(grace) != nil {
			return errors.Join(err, web.Close())
		}
		return err
	})
	return nil
}

// localAddr turns an address on every interface into one that can be dialled.
func localAddr(addr string) string {
	if host, port, _ := net.SplitHostPort(addr); net.ParseIP(host).IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return addr
}

// Addresses returns where the server listens.
func (s *Server) Addresses() Addresses { return s.addrs }

// Run serves until the context ends, and then closes the server.
func (s *Server) Run(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return s.Close()
	case err := <-s.failed:
		return errors.Join(err, s.Close())
	}
}

// Close stops listening, ends every connection and closes the store. Closing twice is harmless.
func (s *Server) Close() (err error) {
	s.closeOnce.Do(func() {
		for _, stop := range slices.Backward(s.stops) {
			err = errors.Join(err, stop())
		}
	})
	return err
}
