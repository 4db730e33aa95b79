package scenario

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/transport/web"
)

// Limits restrict scenarios that are not trusted, whatever they say. With the
// zero value one can only listen on a free loopback port and make requests to
// loopback. The caller's own [Loader.Settings] are not restricted, and a file
// may name the hosts that those allow.
type Limits struct {
	// Root is the folder that every file must be under, and where relative paths start.
	Root string
	// Programs allows app.run, run steps and run probes.
	Programs bool
	// Env allows ${env.NAME}.
	Env bool
	// Mailboxes are IMAP URLs and Servers the URLs of servers. A file's must have the scheme, host and port of one.
	Mailboxes, Servers []string
	// Listen are the fixed SMTP addresses that may be listened on.
	Listen []string
}

func (l *Limits) check(file *Settings, caller Settings, report func(key string, err error)) {
	allowed, err := web.NewNetwork(web.Rules{Allow: caller.AllowHosts})
	if err != nil {
		allowed, _ = web.NewNetwork(web.Rules{})
	}
	permit := func(key, host string) {
		if !strings.Contains(host, "://") {
			host = "http://" + host
		}
		// A pattern without a port allows every port, so it is tried with one that nobody names.
		u, err := url.Parse(host)
		if err == nil && key == "allow_hosts" && u.Port() == "" {
			u.Host += ":0"
		}
		if err != nil || allowed.Permits(u) != nil {
			report(key, fmt.Errorf("the host %s is not allowed here", strings.TrimPrefix(host, "http://")))
		}
	}
	for _, host := range file.AllowHosts {
		permit("allow_hosts", host)
	}
	for _, target := range file.MapHosts {
		permit("map_hosts", target)
	}
	if addr, _ := file.SMTP.ListenAddr(); addr != "" && !slices.ContainsFunc(l.Listen, func(other string) bool {
		other, _ = SMTP{Addr: other}.ListenAddr()
		return other == addr
	}) {
		report("smtp", fmt.Errorf("listening on %s is not allowed here", addr))
	}
	if file.Server != "" && !amongOrigins(file.Server, l.Servers) {
		report("server", errors.New("this server is not allowed here"))
	}
	if file.Mailbox.URL != "" && !amongOrigins(file.Mailbox.URL, l.Mailboxes) {
		report("mailbox", errors.New("this mailbox is not allowed here"))
	}
	if file.CAFile != "" {
		report("ca_file", l.PermitPath(file.CAFile))
	}
	for _, log := range file.Logs {
		report("logs", l.PermitPath(log))
	}
}

func amongOrigins(rawURL string, allowed []string) bool {
	u, err := url.Parse(rawURL)
	return err == nil && slices.ContainsFunc(allowed, func(other string) bool {
		o, err := url.Parse(other)
		return err == nil && o.Scheme == u.Scheme && strings.EqualFold(o.Host, u.Host)
	})
}

// PermitPath returns nil if the path stays under the root, through any links.
// It need not exist. Without limits every path is permitted.
func (l *Limits) PermitPath(path string) error {
	if l == nil {
		return nil
	}
	outside := errors.New("this path is outside the folder that is allowed here")
	root, err := realPath(l.Root)
	if err != nil || l.Root == "" {
		return outside
	}
	if path, err = realPath(path); err != nil {
		return outside
	}
	if relative, err := filepath.Rel(root, path); err != nil || !filepath.IsLocal(relative) {
		return outside
	}
	return nil
}

// realPath resolves the links in as much of a path as exists.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != path {
		parent, err := realPath(filepath.Dir(path))
		return filepath.Join(parent, filepath.Base(path)), err
	}
	return filepath.EvalSymlinks(path)
}
