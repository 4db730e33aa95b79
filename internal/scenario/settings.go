package scenario

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/dkimkey"
	"github.com/sentproof/sentproof/internal/transport/web"
	"github.com/sentproof/sentproof/internal/verdict/mailcheck"
)

func (s *Settings) check(at *site) {
	if s.CAFile != "" {
		s.CAFile = at.scenario.path(s.CAFile)
	}
	for i, log := range s.Logs {
		s.Logs[i] = at.scenario.path(log)
	}
	refused := map[string]bool{}
	report := func(key string, err error) {
		if err != nil && !refused[key] {
			at.must(key, err)
		}
	}
	if limits := at.scenario.loader.Limits; limits != nil {
		// What is refused is not looked at any further, and so not read.
		limits.check(s, at.scenario.loader.Settings, func(key string, err error) {
			if err != nil && at.has(key) && (at.sure(key) || at.run != nil) {
				at.wrong(key, "%v", err)
			}
			refused[key] = refused[key] || err != nil
		})
	}
	if refused["ca_file"] {
		s.CAFile = ""
	}
	at.atMostOne("smtp", "server", "mailbox")
	s.validate(report)
	checkHeaders(at, "http_headers", s.HTTPHeaders)
}

// validate reports what is wrong with each key that is set.
func (s *Settings) validate(report func(key string, err error)) {
	if _, err := s.SMTP.ListenAddr(); err != nil {
		report("smtp", err)
	}
	if u, err := url.Parse(s.Server); s.Server != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		report("server", errors.New("server must be a URL such as http://127.0.0.1:8025"))
	}
	if _, err := s.Mailbox.Config(); s.Mailbox.URL != "" {
		report("mailbox", err)
	}
	if s.BaseAddress != "" && (strings.Count(s.BaseAddress, "@") != 1 || strings.ContainsAny(s.BaseAddress, " <>,")) {
		report("base_address", fmt.Errorf("base_address must be a bare address such as qa@example.com, not %q", s.BaseAddress))
	}
	_, err := web.NewNetwork(web.Rules{Allow: s.AllowHosts})
	report("allow_hosts", err)
	_, err = web.NewNetwork(web.Rules{Map: s.MapHosts})
	report("map_hosts", err)
	_, err = s.RootCAs()
	report("ca_file", err)
	report("link_hosts", mailcheck.ValidateLinkHosts(s.LinkHosts))
	report("dkim_keys", dkimkey.Check(s.DKIMKeys))
	for _, log := range s.Logs {
		if info, err := os.Stat(log); err == nil && !info.Mode().IsRegular() {
			report("logs", fmt.Errorf("the log %s is not a plain file", log))
		} else if _, err := os.Stat(filepath.Dir(log)); err != nil {
			report("logs", fmt.Errorf("there is no folder %s", filepath.Dir(log)))
		}
	}
	var rules []string
	for _, rule := range inbox.Rules() {
		rules = append(rules, rule.Name)
	}
	for _, name := range s.Waive {
		if !slices.Contains(rules, name) {
			report("waive", fmt.Errorf("there is no rule %q%s", name, suggest(name, "the rules are", rules)))
		}
	}
}

// ListenAddr returns the fixed address to listen on, or nothing.
func (s SMTP) ListenAddr() (string, error) {
	if s.Addr == "" {
		return "", nil
	}
	host, port, err := net.SplitHostPort(s.Addr)
	if err != nil {
		port = s.Addr
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("the SMTP address must be a port, or a host and port such as 127.0.0.1:2525, not %q", s.Addr)
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

// Config returns the mailbox as the IMAP reader takes it.
func (m Mailbox) Config() (inbox.IMAPConfig, error) {
	config, err := inbox.ParseIMAPURL(m.URL)
	config.User, config.Password = cmp.Or(m.User, config.User), cmp.Or(m.Password, config.Password)
	if m.Token != "" {
		config.Token = func(context.Context) (string, error) { return m.Token, nil }
	}
	return config, err
}

// RootCAs reads the certificates to trust. It returns nil for the system's.
func (s *Settings) RootCAs() (*x509.CertPool, error) {
	if s.CAFile == "" {
		return nil, nil
	}
	pem, err := readFile(s.CAFile)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.CAFile, err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", s.CAFile)
	}
	return pool, nil
}

// overlay puts the caller's settings over the file's. Lists and maps are joined.
func (s *Settings) overlay(over Settings) {
	base := reflect.ValueOf(s).Elem()
	for _, key := range over.replaces() {
		f, _ := fieldOf(base.Type(), key)
		base.FieldByIndex(f.index).SetZero()
	}
	overlay(base, reflect.ValueOf(over))
}

// replaces returns the keys of a file that do not count under these settings of a caller.
func (s *Settings) replaces() (keys []string) {
	if s.Server != "" || s.Mailbox.URL != "" {
		keys = []string{"smtp", "server", "mailbox"}
	} else if s.SMTP != (SMTP{}) {
		keys = []string{"server", "mailbox"}
	}
	if s.Actions != nil {
		keys = append(keys, "actions") // to join them would allow more
	}
	return keys
}

func overlay(base, over reflect.Value) {
	switch target := base.Addr().Interface().(type) {
	case *[]string:
		*target = slices.Concat(*target, over.Interface().([]string))
	case *map[string]string:
		if more := over.Interface().(map[string]string); len(more) > 0 {
			joined := map[string]string{}
			maps.Copy(joined, *target)
			maps.Copy(joined, more)
			*target = joined
		}
	case *Settings, *SMTP, *Mailbox:
		for i := range base.NumField() {
			overlay(base.Field(i), over.Field(i))
		}
	default:
		if !over.IsZero() {
			base.Set(over)
		}
	}
}
