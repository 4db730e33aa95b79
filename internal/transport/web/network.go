// Package web follows links as a person's browser would, and only where allowed.
package web

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// Rules say where requests may go beyond loopback.
type Rules struct {
	// Allow holds "host", "host:port" and "*.domain".
	Allow []string
	// Map sends a host, or a host and port, to a test server's URL or address.
	Map     map[string]string
	RootCAs *x509.CertPool
	// Dial, if set, opens the connections that the rules allow, in place of the system.
	Dial func(ctx context.Context, network, addr string) (net.Conn, error)
	// Now, if set, is the clock by which cookies expire.
	Now func() time.Time
}

// NotAllowedError says that a request was not made because of its host.
type NotAllowedError struct{ Host string }

func (e *NotAllowedError) Error() string {
	return fmt.Sprintf("host %s is not allowed, so it was not requested", e.Host)
}

// Network is an [http.RoundTripper] that enforces the rules when it dials.
type Network struct {
	allow          []hostPattern
	mapped         map[hostPattern]*url.URL
	direct, toTest *http.Transport
	connect        func(ctx context.Context, network, addr string) (net.Conn, error)
	now            func() time.Time
	// reached holds the host and port of each server that took a connection.
	reached sync.Map
}

// hostPattern has an empty port to match any.
type hostPattern struct{ host, port string }

// NewNetwork checks the rules.
func NewNetwork(rules Rules) (*Network, error) {
	n := &Network{mapped: map[hostPattern]*url.URL{}, connect: rules.Dial, now: rules.Now}
	if n.connect == nil {
		n.connect = new(net.Dialer).DialContext
	}
	if n.now == nil {
		n.now = time.Now
	}
	for _, entry := range rules.Allow {
		pattern, err := parsePattern(entry)
		if err != nil {
			return nil, fmt.Errorf("allowed host %w", err)
		}
		n.allow = append(n.allow, pattern)
	}
	for entry, target := range rules.Map {
		pattern, err := parsePattern(entry)
		if err != nil {
			return nil, fmt.Errorf("mapped host %w", err)
		}
		if !strings.Contains(target, "://") {
			target = "http://" + target
		}
		to, err := url.Parse(target)
		if err != nil || !isWeb(to) || strings.Trim(to.Path, "/") != "" {
			return nil, fmt.Errorf("host %s is mapped to %q: want a server such as http://127.0.0.1:8080, without a path", entry, rules.Map[entry])
		}
		n.mapped[pattern] = to
	}
	// A transport sends a GET again if a reused connection breaks, and a click must happen once.
	n.direct = &http.Transport{DisableKeepAlives: true, DialContext: n.Dial, TLSClientConfig: &tls.Config{RootCAs: rules.RootCAs}}
	// A test server's certificate cannot be for the name that it stands in for.
	n.toTest = &http.Transport{DisableKeepAlives: true, DialContext: n.dial, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	n.direct.MaxResponseHeaderBytes, n.toTest.MaxResponseHeaderBytes = maxHeaderBytes, maxHeaderBytes
	return n, nil
}

func parsePattern(entry string) (hostPattern, error) {
	u, err := url.Parse("//" + strings.TrimPrefix(strings.TrimPrefix(entry, "https://"), "http://"))
	if err != nil || u.Hostname() == "" || u.User != nil || strings.Trim(u.Path, "/") != "" ||
		strings.Contains(strings.TrimPrefix(u.Hostname(), "*."), "*") {
		return hostPattern{}, fmt.Errorf("%q: want host, host:port or *.domain", entry)
	}
	return hostPattern{canonical(u.Hostname()), u.Port()}, nil
}

// patternsFor lists the patterns that would match, the most specific first.
func patternsFor(host, port string) []hostPattern {
	host = canonical(host)
	patterns := []hostPattern{{host, port}, {host, ""}}
	for i, c := range host {
		if c == '.' {
			patterns = append(patterns, hostPattern{"*" + host[i:], port}, hostPattern{"*" + host[i:], ""})
		}
	}
	return patterns
}

func canonical(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

func isWeb(u *url.URL) bool { return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" }

func portOf(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Port()
	case u.Scheme == "https":
		return "443"
	default:
		return "80"
	}
}

// IsLoopback says whether a host is this machine. It never asks DNS.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || isLocalhost(host)
}

func isLocalhost(host string) bool { return strings.HasSuffix("."+canonical(host), ".localhost") }

// Permits returns nil if the URL may be requested, and else why not.
func (n *Network) Permits(u *url.URL) error {
	if !isWeb(u) {
		return fmt.Errorf("%q is not an absolute http or https URL", u.Redacted())
	}
	if n.target(u) != nil {
		return nil
	}
	return n.allows(u.Hostname(), portOf(u))
}

func (n *Network) allows(host, port string) error {
	allowed := func(p hostPattern) bool { return slices.Contains(n.allow, p) }
	if IsLoopback(host) || slices.ContainsFunc(patternsFor(host, port), allowed) {
		return nil
	}
	return &NotAllowedError{Host: host}
}

func (n *Network) target(u *url.URL) *url.URL {
	for _, pattern := range patternsFor(u.Hostname(), portOf(u)) {
		if to := n.mapped[pattern]; to != nil {
			return to
		}
	}
	return nil
}

// RoundTrip implements [http.RoundTripper].
func (n *Network) RoundTrip(req *http.Request) (*http.Response, error) {
	to := n.target(req.URL)
	if to == nil {
		return n.direct.RoundTrip(req)
	}
	out := req.Clone(req.Context())
	out.URL.Scheme, out.URL.Host = to.Scheme, to.Host
	if out.Host == "" {
		out.Host = req.URL.Host
	}
	if req.URL.Scheme != to.Scheme {
		out.Header.Set("X-Forwarded-Proto", req.URL.Scheme)
	}
	return n.toTest.RoundTrip(out)
}

// Dial opens a connection, if the rules allow its host or map its host and port.
func (n *Network) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, err
	}
	if to := n.mapped[hostPattern{canonical(host), port}]; to != nil {
		return n.dial(ctx, network, net.JoinHostPort(to.Hostname(), portOf(to)))
	}
	if err := n.allows(host, port); err != nil {
		return nil, err
	}
	return n.dial(ctx, network, addr)
}

// dial keeps names under localhost on this machine, as browsers do.
func (n *Network) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	if host, port, err := net.SplitHostPort(addr); err == nil && isLocalhost(host) {
		addr = net.JoinHostPort("localhost", port)
	}
	conn, err := n.connect(ctx, network, addr)
	if err == nil {
		n.reached.Store(addr, true)
	}
	return conn, err
}

// Gone returns the host and port of each server that was reached earlier, and now refuses a connection.
func (n *Network) Gone(ctx context.Context) []string {
	var gone []string
	for key := range n.reached.Range {
		addr, _ := key.(string)
		conn, err := n.connect(ctx, "tcp", addr)
		if err == nil {
			conn.Close()
		} else if ctx.Err() == nil && !os.IsTimeout(err) {
			gone = append(gone, addr)
		}
	}
	slices.Sort(gone)
	return gone
}
