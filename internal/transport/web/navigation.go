package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// maxReferrerBytes is the length past which a browser sends only the origin.
const maxReferrerBytes = 4096

// navigation is what a browser knows of why it loads a page, and tells the server.
type navigation struct {
	// from is the page that began it. It is nil for a link that was opened from outside the browser.
	from *url.URL
	// opaque says that a sandbox took the page's origin away.
	opaque bool
	// byPerson is false for a page that moves on by itself.
	byPerson bool
	policy   string
	// referrer and origin are what the last hop sent. A redirect can only narrow them.
	referrer *url.URL
	origin   string
	// fetchSite is the farthest that any hop has gone, as an index of fetchSites.
	fetchSite int
	// formAction holds a form's redirects too.
	formAction []policy
}

var fetchSites = []string{"same-origin", "same-site", "cross-site"}

// Open returns the request of a person who opens a link from a mail.
func Open(link string) Request { return Request{URL: link, navigation: &navigation{byPerson: true}} }

// navigation begins one from the page.
func (p *Page) navigation() *navigation {
	from, err := url.Parse(p.URL)
	if err != nil {
		return &navigation{}
	}
	from.User, from.Fragment = nil, ""
	n := &navigation{from: from, referrer: from, origin: originOf(from), policy: p.referrerPolicy()}
	if sandboxes(p.policies(), "allow-same-origin") {
		n.opaque, n.origin, n.referrer = true, "null", nil
	}
	return n
}

var referrerPolicies = []string{
	"no-referrer", "no-referrer-when-downgrade", "same-origin", "origin", "strict-origin",
	"origin-when-cross-origin", "strict-origin-when-cross-origin", "unsafe-url",
}

// legacyPolicies count in a meta element, and not in a header.
var legacyPolicies = map[string]string{
	"never": "no-referrer", "none": "no-referrer", "always": "unsafe-url",
	"default": "strict-origin-when-cross-origin", "origin-when-crossorigin": "origin-when-cross-origin",
}

func (p *Page) referrerPolicy() string {
	policy := headerPolicy(p.Header, "strict-origin-when-cross-origin")
	if p.doc == nil {
		return policy
	}
	for _, meta := range p.doc.Find(`meta[name="referrer" i]`).EachIter() {
		content := strings.ToLower(meta.AttrOr("content", ""))
		if slices.Contains(referrerPolicies, content) {
			policy = content
		} else if modern, ok := legacyPolicies[content]; ok {
			policy = modern
		}
	}
	return policy
}

// headerPolicy returns the last known policy of a response, or else the given one.
func headerPolicy(response http.Header, policy string) string {
	for token := range strings.SplitSeq(strings.Join(response.Values("Referrer-Policy"), ","), ",") {
		if token = strings.ToLower(strings.TrimSpace(token)); slices.Contains(referrerPolicies, token) {
			policy = token
		}
	}
	return policy
}

// narrow returns as much of a URL as the policy lets another see, or nil.
func (n *navigation) narrow(from, to *url.URL) *url.URL {
	if from == nil {
		return nil
	}
	same := originOf(from) == originOf(to)
	downgrade := from.Scheme == "https" && to.Scheme != "https"
	switch {
	case n.policy == "no-referrer", n.policy == "same-origin" && !same:
		return nil
	case downgrade && (strings.HasPrefix(n.policy, "strict-") || n.policy == "no-referrer-when-downgrade"):
		return nil
	case n.policy == "origin", n.policy == "strict-origin", len(from.String()) > maxReferrerBytes,
		!same && strings.HasSuffix(n.policy, "-when-cross-origin"):
		return &url.URL{Scheme: from.Scheme, Host: from.Host, Path: "/"}
	default:
		return from
	}
}

// announce sets the headers of the next hop.
func (n *navigation) announce(header http.Header, method string, to *url.URL) {
	if n.referrer = n.narrow(n.referrer, to); n.referrer != nil {
		header.Set("Referer", n.referrer.String())
	}
	if method == http.MethodPost {
		header.Set("Origin", n.origin)
	}
	site := "none"
	if n.from != nil {
		n.fetchSite = max(n.fetchSite, n.distance(to))
		site = fetchSites[n.fetchSite]
	}
	// Servers that check these let a form pass whose Origin is null.
	if isTrustworthy(to) {
		header.Set("Sec-Fetch-Site", site)
		header.Set("Sec-Fetch-Mode", "navigate")
		header.Set("Sec-Fetch-Dest", "document")
		if n.byPerson {
			header.Set("Sec-Fetch-User", "?1")
		}
	}
}

// redirected follows a redirect, unless the page's policy forbids that.
func (n *navigation) redirected(at, to *url.URL, response http.Header) error {
	n.policy = headerPolicy(response, n.policy)
	if originOf(at) != originOf(to) {
		n.origin = "null"
	}
	return checkFormAction(n.formAction, n.from, to, true)
}

// distance returns an index of fetchSites.
func (n *navigation) distance(to *url.URL) int {
	switch {
	case n.opaque || siteOf(n.from) != siteOf(to):
		return 2
	case originOf(n.from) != originOf(to):
		return 1
	default:
		return 0
	}
}

func (n *navigation) isCrossSite(to *url.URL) bool {
	return n != nil && n.from != nil && fetchSites[n.distance(to)] == "cross-site"
}

func originOf(u *url.URL) string {
	host := strings.ToLower(u.Host)
	if portOf(u) == portOf(&url.URL{Scheme: u.Scheme}) {
		host = strings.TrimSuffix(host, ":"+u.Port())
	}
	return u.Scheme + "://" + host
}

func siteOf(u *url.URL) string {
	host := strings.ToLower(u.Hostname())
	if site, err := publicsuffix.EffectiveTLDPlusOne(host); err == nil && !isIP(host) {
		host = site
	}
	return u.Scheme + "://" + host
}

func isIP(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// isTrustworthy says whether a browser treats a URL as it does https.
func isTrustworthy(u *url.URL) bool { return u.Scheme == "https" || IsLoopback(u.Hostname()) }
