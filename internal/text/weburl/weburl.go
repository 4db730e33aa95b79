// Package weburl says when two URLs lead to the same place.
package weburl

import (
	"maps"
	"net/url"
	"strings"
)

// Same says whether two URLs have one [Key].
func Same(a, b string) bool { return a == b || Key(a) == Key(b) }

// Key is equal for URLs that differ only in spelling: in escapes, the case of the host, a default port, a final
// slash, the order of parameters, or parameters added for analytics. A fragment counts, as it may hold a token.
func Key(link string) string {
	u, err := url.Parse(strings.TrimSpace(link))
	if err != nil {
		return link
	}
	if query, err := url.ParseQuery(u.RawQuery); err == nil {
		maps.DeleteFunc(query, func(name string, _ []string) bool { return strings.HasPrefix(name, "utm_") })
		u.RawQuery = query.Encode()
	}
	u.Host = strings.ToLower(u.Host)
	switch u.Scheme {
	case "http":
		u.Host = strings.TrimSuffix(u.Host, ":80")
	case "https":
		u.Host = strings.TrimSuffix(u.Host, ":443")
	}
	u.Path = strings.TrimSuffix(u.Path, "/")
	u.RawPath, u.RawFragment, u.ForceQuery = "", "", false
	return u.String()
}
