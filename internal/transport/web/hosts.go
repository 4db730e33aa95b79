package web

import (
	"net/url"
	"strings"

	"golang.org/x/net/idna"
)

// Hosts is a list of "host", "host:port" and "*.domain". Unlike [Rules], it permits nothing, and loopback is not implied.
type Hosts map[hostPattern]bool

// ParseHosts checks the entries.
func ParseHosts(entries []string) (Hosts, error) {
	hosts := Hosts{}
	for _, entry := range entries {
		pattern, err := parsePattern(entry)
		if err != nil {
			return nil, err
		}
		hosts[hostPattern{toASCII(pattern.host), pattern.port}] = true
	}
	return hosts, nil
}

// Match says whether a URL's host is on the list.
func (h Hosts) Match(u *url.URL) bool {
	for _, pattern := range patternsFor(toASCII(u.Hostname()), portOf(u)) {
		if h[pattern] {
			return true
		}
	}
	return false
}

func toASCII(host string) string {
	if ascii, err := idna.ToASCII(strings.ToLower(host)); err == nil {
		return ascii
	}
	return host
}
