package webui

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
)

// welcome is what the empty inbox shows.
type welcome struct {
	Host, Port string
	// TraceID is one that no deleted mail had, since a trace that has lost mail is never complete.
	TraceID string
}

func (p *inboxPage) home(r *http.Request, s *screen) error {
	host, port, _ := net.SplitHostPort(p.SMTPAddr)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = (&url.URL{Host: r.Host}).Hostname()
	}
	stats, err := p.Store.Stats(r.Context())
	s.Welcome = &welcome{host, port, fmt.Sprint("hello-", stats.End+1)}
	return err
}

// Addr is the sink's address as a URL has it.
func (w welcome) Addr() string { return net.JoinHostPort(w.Host, w.Port) }
