package web

import (
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/publicsuffix"
)

// Chromium's limits on a cookie.
const (
	maxCookieBytes    = 4096
	maxAttributeBytes = 1024
	maxCookieAge      = 400 * 24 * time.Hour
)

// cookie is a stored cookie. Its Domain has no leading dot.
type cookie struct {
	http.Cookie
	hostOnly bool
	created  time.Time
}

// parseCookie reads a Set-Cookie line as Chromium does (RFC 6265bis), and says
// whether it would be kept. Package http drops names and values that browsers take.
// served is the server's own time, by which Chromium corrects Expires.
func parseCookie(line string, from *url.URL, now, served time.Time) (cookie, bool) {
	pair, rest, _ := strings.Cut(line, ";")
	name, value, named := strings.Cut(pair, "=")
	if !named {
		name, value = "", pair
	}
	c := cookie{Cookie: http.Cookie{Name: trimBlank(name), Value: trimBlank(value)}, created: now}
	size := len(c.Name) + len(c.Value)
	if size == 0 || size > maxCookieBytes || strings.ContainsFunc(c.Name+c.Value, isControl) {
		return c, false
	}
	attributes := map[string]string{}
	for attribute := range strings.SplitSeq(rest, ";") {
		if key, text, _ := strings.Cut(attribute, "="); len(trimBlank(text)) <= maxAttributeBytes {
			attributes[strings.ToLower(trimBlank(key))] = trimBlank(text)
		}
	}
	_, c.Secure = attributes["secure"]
	_, c.HttpOnly = attributes["httponly"]
	_, c.Partitioned = attributes["partitioned"]
	c.SameSite = sameSiteModes[strings.ToLower(attributes["samesite"])]
	c.Expires = expiry(attributes, now, served)
	if c.Path = attributes["path"]; !strings.HasPrefix(c.Path, "/") {
		c.Path = defaultPath(from)
	}
	switch {
	case !c.setDomain(attributes["domain"], strings.ToLower(from.Hostname())):
		return c, false
	case c.Secure && !isTrustworthy(from):
		return c, false
	case !c.Secure && (c.SameSite == http.SameSiteNoneMode || c.Partitioned):
		return c, false
	default:
		return c, c.fitsPrefix(attributes["path"] == "/" && c.hostOnly)
	}
}

var sameSiteModes = map[string]http.SameSite{
	"strict": http.SameSiteStrictMode, "lax": http.SameSiteLaxMode, "none": http.SameSiteNoneMode,
}

func trimBlank(s string) string { return strings.Trim(s, " \t") }
func isControl(r rune) bool     { return r < ' ' || r == 0x7f }

func defaultPath(from *url.URL) string {
	path := from.EscapedPath()
	if last := strings.LastIndexByte(path, '/'); last > 0 {
		return path[:last]
	}
	return "/"
}

func (c *cookie) setDomain(declared, host string) bool {
	c.Domain, c.hostOnly = host, true
	domain := strings.ToLower(strings.TrimPrefix(declared, "."))
	if declared == "" {
		return true
	}
	if suffix, _ := publicsuffix.PublicSuffix(domain); suffix == domain || isIP(host) {
		return domain == host
	}
	c.Domain, c.hostOnly = domain, false
	return isWithin(host, domain)
}

func isWithin(host, domain string) bool { return strings.HasSuffix("."+host, "."+domain) }

// fitsPrefix holds the cookie to what a name such as __Host-id promises.
func (c *cookie) fitsPrefix(wholeHost bool) bool {
	name := strings.ToLower(c.Name)
	if name == "" {
		// It would reach the server as a cookie with a name.
		return !strings.Contains(c.Value, "=") && !reservedPrefix.MatchString(c.Value)
	}
	switch {
	case strings.HasPrefix(name, "__host-http-"):
		return c.Secure && c.HttpOnly && wholeHost
	case strings.HasPrefix(name, "__host-"):
		return c.Secure && wholeHost
	case strings.HasPrefix(name, "__http-"):
		return c.Secure && c.HttpOnly
	default:
		return c.Secure || !strings.HasPrefix(name, "__secure-")
	}
}

var reservedPrefix = regexp.MustCompile(`(?i)^__(host|secure|http)-`)

// expiry returns the zero time for a session cookie.
func expiry(attributes map[string]string, now, served time.Time) time.Time {
	if seconds, err := strconv.ParseInt(attributes["max-age"], 10, 64); err == nil {
		return now.Add(time.Duration(min(max(seconds, 0), int64(maxCookieAge/time.Second))) * time.Second)
	}
	if date, ok := cookieDate(attributes["expires"]); ok {
		return now.Add(min(max(date.Sub(served), 0), maxCookieAge))
	}
	return time.Time{}
}

var (
	dateToken = regexp.MustCompile(`[0-9A-Za-z:]+`)
	timeOfDay = regexp.MustCompile(`^(\d\d?):(\d\d?):(\d\d?)`)
)

// cookieDate takes the parts of a date in any order (RFC 6265, 5.1.1).
func cookieDate(text string) (time.Time, bool) {
	day, year, month := -1, -1, time.Month(0)
	var clock []string
	for _, token := range dateToken.FindAllString(text, -1) {
		number, err := strconv.Atoi(token)
		switch {
		case clock == nil && timeOfDay.MatchString(token):
			clock = timeOfDay.FindStringSubmatch(token)
		case err == nil && day < 0 && len(token) <= 2:
			day = number
		case err == nil && year < 0:
			year = number
		case month == 0 && len(token) >= 3:
			if named, err := time.Parse("Jan", token[:3]); err == nil {
				month = named.Month()
			}
		}
	}
	if day < 1 || day > 31 || year < 0 || month == 0 || clock == nil {
		return time.Time{}, false
	}
	if year < 70 {
		year += 2000
	} else if year < 100 {
		year += 1900
	}
	sinceMidnight, _ := time.ParseDuration(clock[1] + "h" + clock[2] + "m" + clock[3] + "s") // they are digits
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Add(sinceMidnight), true
}
