package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/smtpsink"
)

// Off is the IMAP address that serves no IMAP.
const Off = "off"

// Config sets up a server. An address that is empty is a free port on loopback.
type Config struct {
	SMTP, IMAP, HTTP                string
	SMTPLogin, IMAPLogin, HTTPLogin Credentials
	// POP3 is served only if it is set, to the logins of IMAP.
	POP3 string
	// AllowUnauthenticated lets HTTP and IMAP listen beyond loopback without credentials.
	AllowUnauthenticated bool
	// Hosts are further names that requests may be addressed to, and Origins the other sites that may use the API.
	Hosts, Origins []string

	SMTPTLS smtpsink.TLSMode
	// CertFile and KeyFile replace the sink's generated certificate, and give IMAP STARTTLS.
	CertFile, KeyFile string
	// CAFile is where to write the certificate that senders must trust.
	CAFile string

	Replies ReplyConfig
	Checks  CheckConfig
	Store   store.Options
	// Tools are the tools of an agent that send mail, as its spans name them.
	Tools   []string
	Version string
	Log     *slog.Logger
}

// isReplica says whether other servers may share the store.
func (c Config) isReplica() bool { return c.Store.Database != "" }

// Credentials are a user and a password. The zero value is none.
type Credentials struct{ User, Password string }

// Set reads a protocol's "user:password". Its error never repeats the text.
func (c *Credentials) Set(protocol, text string) error {
	c.User, c.Password, _ = strings.Cut(text, ":")
	if text != "" && (c.User == "" || c.Password == "") {
		return fmt.Errorf("--%s-auth must be written as user:password", protocol)
	}
	return nil
}

// Size is a number of bytes.
type Size int64

var sizePattern = regexp.MustCompile(`^([0-9.]+) ?(?:([kmgt])(i?))?b?$`)

// UnmarshalText reads a size such as "500MB" or "2GiB".
func (s *Size) UnmarshalText(text []byte) error {
	if parts := sizePattern.FindStringSubmatch(strings.ToLower(string(text))); parts != nil {
		n, err := strconv.ParseFloat(parts[1], 64)
		base := map[string]float64{"": 1000, "i": 1024}[parts[3]]
		if n *= math.Pow(base, float64(strings.Index(" kmgt", parts[2]))); err == nil && n >= 1 && n < 1<<62 {
			*s = Size(n)
			return nil
		}
	}
	return fmt.Errorf("%q is no size; write one such as 500MB or 2GiB", text)
}

// Age is a duration that may also be written in days.
type Age time.Duration

// UnmarshalText reads an age such as "90m" or "7d".
func (a *Age) UnmarshalText(text []byte) error {
	age, err := time.ParseDuration(string(text))
	if days, ok := strings.CutSuffix(string(text), "d"); ok {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		age = time.Duration(n) * 24 * time.Hour
	}
	if err != nil || age < 0 {
		return fmt.Errorf("%q is no age; write one such as 90m, 12h or 7d", text)
	}
	*a = Age(age)
	return nil
}

// resolve returns the address to listen on, so that what is checked is what is bound.
func resolve(name, addr string) (*net.TCPAddr, error) {
	if addr == "" {
		addr = "127.0.0.1:0"
	}
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w; write a host and port, such as 127.0.0.1:0 for any free port", name, err)
	}
	return resolved, nil
}

// resolveGuarded is resolve for a protocol through which mail can be read.
func (c Config) resolveGuarded(name, addr string, login Credentials) (*net.TCPAddr, error) {
	resolved, err := resolve(name, addr)
	if err == nil && !resolved.IP.IsLoopback() && login == (Credentials{}) && !c.AllowUnauthenticated {
		return nil, fmt.Errorf("--%s %s would let anyone on the network read and delete mail: set --%s-auth user:password, "+
			"or --allow-unauthenticated if the network is private", name, addr, strings.Replace(name, "pop3", "imap", 1))
	}
	return resolved, err
}

func (c Config) certificate() (*tls.Certificate, error) {
	switch {
	case c.CAFile != "" && (c.SMTPTLS == "" || c.CertFile != ""):
		return nil, errors.New("--ca-file needs a generated certificate: set --smtp-tls, and no --tls-cert")
	case c.CertFile == "" && c.KeyFile == "":
		return nil, nil
	case c.CertFile == "" || c.KeyFile == "":
		return nil, errors.New("--tls-cert and --tls-key go together")
	}
	certificate, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return &certificate, nil
}

func (c Config) guard(exposed bool) (guard, error) {
	g := guard{exposed: exposed, login: c.HTTPLogin}
	for _, host := range c.Hosts {
		host = strings.ToLower(strings.TrimSpace(host))
		if host != "*" && (host == "" || strings.ContainsAny(strings.TrimPrefix(host, "*."), "*/: ")) {
			return g, fmt.Errorf("--allow-host %q: write a name without a port, such as mail.example.com or *.example.com", host)
		}
		g.hosts = append(g.hosts, host)
	}
	for _, origin := range c.Origins {
		origin = strings.ToLower(strings.TrimSuffix(strings.TrimSpace(origin), "/"))
		if u, err := url.Parse(origin); err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host || strings.Contains(origin, "*") {
			return g, fmt.Errorf("--allow-origin %q: write one origin, such as http://localhost:3000", origin)
		}
		g.origins = append(g.origins, origin)
	}
	return g, nil
}
