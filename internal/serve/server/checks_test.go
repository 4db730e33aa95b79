package server

import (
	"bytes"
	"context"
	"fmt"
	"image/jpeg"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sentproof/sentproof/inbox"

	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/message/htmlcheck"
	"github.com/sentproof/sentproof/internal/transport/spamd"
	"github.com/sentproof/sentproof/internal/transport/web"
)

func (f fixture) sendHTML(html string) {
	f.t.Helper()
	testkit.Must(f.t, f.trySend("From: shop@example.test\r\nContent-Type: text/html\r\n\r\n"+html+"\r\n", "ana@example.test"))
}

// site is an application, which remembers what it was asked.
type site struct {
	*httptest.Server
	mu    sync.Mutex
	asked []string
}

func startSite(t *testing.T) *site {
	s := &site{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.asked = append(s.asked, r.Method+" "+r.URL.Path)
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/gone", http.StatusFound)
		case "/gone":
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *site) takeRequests() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() { s.asked = nil }()
	return strings.Join(slices.Sorted(slices.Values(s.asked)), ", ")
}

const linkCheck = "/api/v1/message/latest/link-check"

func (f fixture) linkStatuses(query string) string {
	f.t.Helper()
	report := get[linkReport](f, linkCheck+query)
	var codes []int
	for _, link := range report.Links {
		codes = append(codes, link.StatusCode)
	}
	return fmt.Sprint(codes, " errors: ", report.Errors)
}

func TestLinksAreCheckedOnRequestAndOnlyWhereAllowed(t *testing.T) {
	t.Parallel()
	app := startSite(t)
	rules := web.Rules{Map: map[string]string{"shop.example.test": app.URL}}
	// A name that no rule allows must not get as far as being looked up.
	rules.Dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
		if addr != app.Listener.Addr().String() {
			t.Errorf("dialled %s", addr)
			return nil, net.ErrClosed
		}
		return new(net.Dialer).DialContext(ctx, network, addr)
	}
	f := start(t, Config{Checks: CheckConfig{Links: rules}})
	f.sendHTML(`<a class="button" href="` + app.URL + `/confirm?token=abcdef123456">Confirm your address</a>
		<img src="https://shop.example.test/moved"><img src="https://other.example.test/x">`)
	for _, route := range []string{"", "/html-check", "/headers"} {
		f.want(200, "", "GET /api/v1/message/latest"+route, "")
	}
	f.want(405, "", "HEAD "+linkCheck, "")
	f.want(403, "another site", "GET "+linkCheck, "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate")
	f.want(400, "true or false", "GET "+linkCheck+"?follow=maybe", "")
	testkit.Equal(t, "requests", app.takeRequests(), "")

	for query, want := range map[string][2]string{
		"":             {"[200 302 451] errors: 1", "HEAD /confirm, HEAD /moved"},
		"?follow=true": {"[200 404 451] errors: 2", "HEAD /confirm, HEAD /gone, HEAD /moved"},
		"?spare=true":  {"[0 302 451] errors: 1", "HEAD /moved"},
	} {
		testkit.Equal(t, query, [2]string{f.linkStatuses(query), app.takeRequests()}, want)
	}
	f.want(200, "other.example.test is not allowed, so it was not requested; --allow-link-host", "GET "+linkCheck, "")

	app.Close()
	testkit.Equal(t, "with the application down", f.linkStatuses(""), "[0 0 451] errors: 3")
	f.send("ana@example.test", "no links")
	testkit.Equal(t, "without links", f.linkStatuses(""), "[] errors: 0")
	var many strings.Builder
	for i := range maxLinks + 1 {
		fmt.Fprintf(&many, "<a href=\"%s/%d\">more</a>\r\n", app.URL, i)
	}
	f.sendHTML(many.String())
	f.want(400, "500 at most", "GET "+linkCheck, "")
}

func TestASharedServerChecksLoopbackOnlyIfItIsNamed(t *testing.T) {
	t.Parallel()
	app := startSite(t)
	for _, c := range []struct {
		rules web.Rules
		want  web.Outcome
	}{
		{web.Rules{}, web.NotChecked},
		{web.Rules{Allow: []string{"shop.example.test"}}, web.NotChecked},
		{web.Rules{Allow: []string{app.Listener.Addr().String()}}, web.Works},
		{web.Rules{Map: map[string]string{"shop.example.test": app.URL}}, web.Works},
	} {
		checks, err := newChecker(CheckConfig{Links: c.rules}, true)
		testkit.Must(t, err)
		results := checks.network.CheckLinks(t.Context(), inbox.Content{Images: []string{app.URL}}, web.LinkCheck{Timeout: patience})
		testkit.Equal(t, fmt.Sprint(c.rules.Allow, c.rules.Map), results[0].Outcome, c.want)
	}
}

func TestFaultySettingsOfChecksAreRefused(t *testing.T) {
	t.Parallel()
	_, err := Start(Config{Checks: CheckConfig{Spamd: "localhost"}})
	testkit.Refused(t, err, "--spamd", "is no address")
	_, err = Start(Config{Checks: CheckConfig{Links: web.Rules{Allow: []string{"a*b"}}}})
	testkit.Refused(t, err, "--allow-link-host", "a*b")
}

func TestASpamScoreComesFromSpamdOrNotAtAll(t *testing.T) {
	t.Parallel()
	const route = "/api/v1/message/latest/sa-check"
	without := start(t, Config{})
	without.send("ana@example.test", "hi")
	without.want(501, "--spamd", "GET "+route, "")
	testkit.Equal(t, "SpamAssassin", get[features](without, "/api/v1/webui").SpamAssassin, false)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer listener.Close()
	go func() {
		for _, answer := range []string{"SPAMD/1.1 0 EX_OK\r\nSpam: True ; 7.5 / 5.0\r\n\r\n", "SPAMD/1.0 74 EX_IOERR\r\n"} {
			if conn, err := listener.Accept(); err == nil {
				_, _ = io.Copy(io.Discard, conn)
				fmt.Fprint(conn, answer)
				conn.Close()
			}
		}
	}()
	f := start(t, Config{Checks: CheckConfig{Spamd: listener.Addr().String()}})
	f.send("ana@example.test", "hi")
	testkit.Equal(t, "SpamAssassin", get[features](f, "/api/v1/webui").SpamAssassin, true)
	testkit.Equal(t, "report", get[spamd.Report](f, route), spamd.Report{IsSpam: true, Score: 7.5, Threshold: 5, Rules: []spamd.Rule{}})
	f.want(502, "EX_IOERR", "GET "+route, "")
}

func TestHTMLCheckAndThumbnails(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	const route = "/api/v1/message/latest/html-check"
	f.send("ana@example.test", "plain")
	f.want(400, "no HTML part", "GET "+route, "")
	for html, want := range map[string]bool{`<div style="display: grid">a</div>`: true, `<div>display: grid</div>`: false} {
		f.sendHTML(html)
		warns := slices.ContainsFunc(get[htmlcheck.Mailpit](f, route).Warnings, func(w htmlcheck.Warning) bool { return w.Slug == "css-display-grid" })
		testkit.Equal(t, html, warns, want)
	}
	f.want(200, htmlcheck.Credit, "GET "+route, "")

	f.sendOrder()
	res := f.want(200, "", "GET /api/v1/message/latest/part/1.2/thumb", "")
	testkit.Contains(t, res.header.Get("Warning"), "unknown format")
	_, err := jpeg.Decode(bytes.NewReader([]byte(res.body)))
	testkit.Must(t, err)
	f.want(404, "no part", "GET /api/v1/message/latest/part/9/thumb", "")
}

func TestWorkPastItsPlacesIsRefusedUntilOneIsLeft(t *testing.T) {
	t.Parallel()
	one := make(places, 1)
	_, leave, err := one.take(t.Context(), patience)
	testkit.Must(t, err)
	_, _, err = one.take(t.Context(), 0)
	testkit.Refused(t, err, "is busy")
	leave()
	_, leave, err = one.take(t.Context(), patience)
	testkit.Must(t, err)
	leave()
}
