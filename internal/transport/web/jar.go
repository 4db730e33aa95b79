package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// laxPostAge is how long Chromium sends a cookie without SameSite in a POST from another site.
	laxPostAge = 2 * time.Minute
	// maxCookies is Chromium's limit on a whole jar. Past it the oldest go.
	maxCookies = 3300
)

// Jar keeps and drops the cookies that Chromium does. It is safe for concurrent use.
type Jar struct {
	now func() time.Time

	mu sync.Mutex
	// cookies are in the order of their making.
	cookies []cookie
}

// Keep stores the cookies that a response sets.
func (j *Jar) Keep(from *url.URL, response http.Header) {
	now := j.now()
	served, err := http.ParseTime(response.Get("Date"))
	if err != nil {
		served = now
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, line := range response.Values("Set-Cookie") {
		if c, ok := parseCookie(line, from, now, served); ok && (isTrustworthy(from) || !j.shadowsSecure(c)) {
			j.store(c, now)
		}
	}
}

// shadowsSecure says whether a cookie would replace or hide a secure one.
func (j *Jar) shadowsSecure(c cookie) bool {
	return slices.ContainsFunc(j.cookies, func(old cookie) bool {
		related := isWithin(c.Domain, old.Domain) || isWithin(old.Domain, c.Domain)
		return old.Secure && old.Name == c.Name && related && isOnPath(c.Path, old.Path)
	})
}

func (j *Jar) store(c cookie, now time.Time) {
	i := slices.IndexFunc(j.cookies, func(old cookie) bool {
		return old.Name == c.Name && old.Domain == c.Domain && old.hostOnly == c.hostOnly && old.Path == c.Path
	})
	switch {
	case i < 0:
		j.cookies = append(j.cookies, c)
	case j.cookies[i].Value == c.Value:
		c.created = j.cookies[i].created
		j.cookies[i] = c
	default:
		j.cookies = append(slices.Delete(j.cookies, i, i+1), c)
	}
	j.cookies = slices.DeleteFunc(j.cookies, func(c cookie) bool { return c.isExpired(now) })
	j.cookies = j.cookies[max(0, len(j.cookies)-maxCookies):]
}

func (c *cookie) isExpired(now time.Time) bool { return !c.Expires.IsZero() && !c.Expires.After(now) }

func isOnPath(path, scope string) bool {
	rest, ok := strings.CutPrefix(path, scope)
	return ok && (rest == "" || rest[0] == '/' || strings.HasSuffix(scope, "/"))
}

// matching returns the cookies for a URL, those with the longest path first.
func (j *Jar) matching(to *url.URL) []cookie {
	now, host, path := j.now(), strings.ToLower(to.Hostname()), cmp.Or(to.EscapedPath(), "/")
	j.mu.Lock()
	defer j.mu.Unlock()
	var found []cookie
	for _, c := range j.cookies {
		onHost := host == c.Domain || !c.hostOnly && isWithin(host, c.Domain)
		if onHost && isOnPath(path, c.Path) && !c.isExpired(now) && (!c.Secure || isTrustworthy(to)) {
			found = append(found, c)
		}
	}
	slices.SortStableFunc(found, func(a, b cookie) int { return len(b.Path) - len(a.Path) })
	return found
}

// header returns the Cookie header of a request.
func (j *Jar) header(to *url.URL, method string, crossSite bool) string {
	var pairs []string
	for _, c := range j.matching(to) {
		switch {
		case crossSite && !c.crossesSites(method, j.now()):
		case c.Name == "":
			pairs = append(pairs, c.Value)
		default:
			pairs = append(pairs, c.Name+"="+c.Value)
		}
	}
	return strings.Join(pairs, "; ")
}

func (c *cookie) crossesSites(method string, now time.Time) bool {
	switch c.SameSite {
	case http.SameSiteNoneMode:
		return true
	case http.SameSiteStrictMode:
		return false
	case http.SameSiteLaxMode:
		return method == http.MethodGet
	default:
		return method == http.MethodGet || now.Sub(c.created) <= laxPostAge
	}
}

// Cookies implements [http.CookieJar]. A cookie has a Domain only if its subdomains get it too.
func (j *Jar) Cookies(to *url.URL) []*http.Cookie {
	var cookies []*http.Cookie
	for _, c := range j.matching(to) {
		if c.hostOnly {
			c.Domain = ""
		}
		cookies = append(cookies, &c.Cookie)
	}
	return cookies
}

// SetCookies implements [http.CookieJar]. It goes by a cookie's Raw line, if it has one.
func (j *Jar) SetCookies(from *url.URL, cookies []*http.Cookie) {
	header := http.Header{}
	for _, c := range cookies {
		header.Add("Set-Cookie", cmp.Or(c.Raw, c.String()))
	}
	j.Keep(from, header)
}
