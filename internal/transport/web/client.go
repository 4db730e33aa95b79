package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
)

// The limits of one request.
const (
	MaxRedirects = 20
	MaxPageBytes = 16 << 20
	// maxHeaderBytes is Chromium's limit on a response's header.
	maxHeaderBytes = 256 << 10
)

// ErrTooLarge says that a response is over [MaxPageBytes].
var ErrTooLarge = fmt.Errorf("the response is larger than the limit of %d MiB", MaxPageBytes>>20)

// Request is one request, before any redirect.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        []byte
	// Stay returns a redirect instead of following it.
	Stay bool
	// Discard leaves a body that is not a web page unread.
	Discard bool
	// Private names further headers that a redirect must not carry to another host.
	Private []string

	// navigation is set for what a person does in a browser, and not for a call of an API.
	navigation *navigation
}

// Client is one person's browser, without JavaScript.
type Client struct {
	Network *Network
	Jar     *Jar
}

// NewClient returns a client with no cookies.
func (n *Network) NewClient() *Client {
	return &Client{Network: n, Jar: &Jar{now: n.now}}
}

// Do makes the request once and follows its redirects. The page is never nil:
// after an error it holds the hops that were made.
func (c *Client) Do(ctx context.Context, req Request) (*Page, error) {
	page := &Page{}
	page.URL = req.URL
	at, err := parseURL(nil, req.URL)
	if err != nil {
		return page, err
	}
	req.Method = cmp.Or(req.Method, http.MethodGet)
	req.Header = req.Header.Clone()
	if req.navigation != nil {
		own := *req.navigation // the request may be made again
		req.navigation = &own
	}
	for {
		page.URL = at.String()
		if err := c.fetch(ctx, req, at, page); err != nil {
			return page, err
		}
		next, keepsMethod := page.redirect()
		if next == "" || req.Stay {
			return page, nil
		}
		if len(page.Hops) > MaxRedirects {
			return page, fmt.Errorf("stopped after the limit of %d redirects", MaxRedirects)
		}
		to, err := parseURL(at, next)
		if err != nil {
			return page, fmt.Errorf("bad redirect: %w", err)
		}
		if err := req.follow(page, at, to, keepsMethod); err != nil {
			return page, err
		}
		at = to
	}
}

// follow turns the request into the one that a page's redirect or refresh calls for.
func (req *Request) follow(page *Page, at, to *url.URL, keepsMethod bool) error {
	if !keepsMethod && req.Method != http.MethodHead {
		req.Method, req.Body = http.MethodGet, nil
		req.Header.Del("Content-Type")
		req.Header.Del("Origin")
	}
	if to.Host != at.Host {
		for _, private := range append([]string{"Authorization", "Cookie", "Host"}, req.Private...) {
			req.Header.Del(private)
		}
	}
	switch {
	case req.navigation == nil:
		return nil
	case page.Status/100 == 2:
		req.navigation = page.navigation()
		return nil
	default:
		return req.navigation.redirected(at, to, page.Header)
	}
}

func (c *Client) fetch(ctx context.Context, req Request, at *url.URL, page *Page) error {
	page.Status = 0
	if err := c.Network.Permits(at); err != nil {
		return err
	}
	out, err := http.NewRequestWithContext(ctx, req.Method, at.String(), bytes.NewReader(req.Body))
	if err != nil {
		return err
	}
	out.Header.Set("User-Agent", "Mozilla/5.0 (compatible; sentproof)")
	out.Header.Set("Accept", "text/html,application/xhtml+xml,*/*;q=0.8")
	if req.navigation != nil {
		req.navigation.announce(out.Header, req.Method, at)
	}
	maps.Copy(out.Header, req.Header)
	out.Host = cmp.Or(out.Header.Get("Host"), out.Host)
	if password, ok := at.User.Password(); ok {
		out.SetBasicAuth(at.User.Username(), password)
	}
	if kept := c.Jar.header(at, req.Method, req.navigation.isCrossSite(at)); kept != "" {
		out.Header.Set("Cookie", strings.Join(append(slices.Clone(out.Header.Values("Cookie")), kept), "; "))
	}
	resp, err := c.Network.RoundTrip(out)
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	defer resp.Body.Close()
	c.Jar.Keep(at, resp.Header)
	page.Status, page.Header = resp.StatusCode, resp.Header
	page.Hops = append(page.Hops, record.Hop{Method: req.Method, URL: at.Redacted(), Status: resp.StatusCode})

	var body []byte
	if !req.Discard || isHTML(resp.Header.Get("Content-Type")) {
		if body, err = io.ReadAll(io.LimitReader(resp.Body, MaxPageBytes+1)); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		if len(body) > MaxPageBytes {
			return ErrTooLarge
		}
	}
	return page.Load(body, resp.Header.Get("Content-Type"))
}

// parseURL cleans a reference as browsers do, and resolves it against base, if any.
func parseURL(base *url.URL, ref string) (*url.URL, error) {
	u, err := url.Parse(withoutBreaks(strings.TrimSpace(ref)))
	if err != nil {
		return nil, fmt.Errorf("%q is not a URL: %w", ref, errors.Unwrap(err))
	}
	if base != nil {
		u = base.ResolveReference(u)
	}
	var query strings.Builder
	for _, b := range []byte(u.RawQuery) {
		if b <= ' ' || b > '~' || strings.IndexByte(`"<>`, b) >= 0 {
			fmt.Fprintf(&query, "%%%02X", b)
		} else {
			query.WriteByte(b)
		}
	}
	u.RawQuery = query.String()
	return u, nil
}

var withoutBreaks = strings.NewReplacer("\t", "", "\r", "", "\n", "").Replace
