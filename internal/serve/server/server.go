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
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/smtpsink"
)

// Store is what a server and its parts need of a store.
type Store interface {
	inbox.Store
	search.Store
	engine.Index
	store.Editor
	store.Recorder
	// Ready says why the store cannot take mail, or returns nil.
	Ready(context.Context) error
	Close() error
}

// Server is a running server.
type Server struct {
	config Config
	addrs  Addresses

	store  Store
	sink   *smtpsink.Sink
	finder search.Finder
	traces *traces.Keeper
	counts counts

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
	var imapAddr *net.TCPAddr
	var imapErr error
	if c.IMAP != Off {
		imapAddr, imapErr = c.resolveGuarded("imap", c.IMAP, c.IMAPLogin)
	}
	certificate, tlsErr := c.certificate()
	guard, guardErr := c.guard(httpErr == nil && !httpAddr.IP.IsLoopback())
	err := errors.Join(smtpErr, httpErr, imapErr, tlsErr, guardErr)
	if err != nil {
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
	if err := s.startIMAP(imapAddr, certificate); err != nil {
		return err
	}
	if err := s.startSink(smtpAddr, certificate); err != nil {
		return err
	}
	s.traces = &traces.Keeper{Store: s.store, TraceHeaders: c.Store.TraceHeaders, InFlight: s.sink.InFlight}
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
	s.sink, err = smtpsink.Start(smtpsink.Config{
		Addr: addr.String(), TLS: c.SMTPTLS, Certificate: certificate, User: c.SMTPLogin.User, Password: c.SMTPLogin.Password, Store: &s.counts,
	})
	if err != nil {
		return fmt.Errorf("--smtp: %w", err)
	}
	s.stops, s.addrs.SMTP = append(s.stops, s.sink.Close), s.sink.Addr()
	if c.CAFile == "" {
		return nil
	}
	return os.WriteFile(c.CAFile, s.sink.CA(), 0o644)
}

func (s *Server) startIMAP(addr *net.TCPAddr, certificate *tls.Certificate) error {
	if addr == nil {
		return nil
	}
	login := s.config.IMAPLogin
	config := imapserve.Config{
		Addr: addr.String(), Store: s.store, TraceHeaders: s.config.Store.TraceHeaders,
		User: login.User, Password: login.Password, Log: s.config.Log,
	}
	if certificate != nil {
		config.TLS = &tls.Config{Certificates: []tls.Certificate{*certificate}}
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
