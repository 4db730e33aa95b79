// Package formpages serves pages with forms and notes what is sent back, so that
// our web client and Chromium can be held to the same transcript.
package formpages

import (
	"cmp"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/transport/web"
)

// Case is a page, and what a person does with its form.
type Case struct {
	Name string
	// Origin serves the page. The default is https://app.example.test.
	Origin string
	// Header holds lines such as "Set-Cookie: a=1".
	Header []string
	HTML   string
	Input  web.Input
}

// URL returns the page's address.
func (c Case) URL() string { return cmp.Or(c.Origin, "https://app.example.test") + "/a/page?q=1#top" }

// Compare has visit open and submit each case, and compares what the server got with Chromium's transcript.
func Compare(t *testing.T, visit func(*web.Network, Case)) {
	var s server
	listening := httptest.NewServer(&s)
	defer listening.Close()
	hosts := map[string]string{"*.test": listening.URL, "localhost": listening.URL}
	network, err := web.NewNetwork(web.Rules{Map: hosts})
	testkit.Must(t, err)
	for _, c := range cases {
		s.begin(c)
		visit(network, c)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	testkit.Golden(t, testkit.Path("internal", "dev", "formpages", "testdata", "chromium.golden"), s.transcript.String())
}

type server struct {
	mu         sync.Mutex
	current    Case
	transcript strings.Builder
}

func (s *server) begin(c Case) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = c
	fmt.Fprintf(&s.transcript, "== %s\n", c.Name)
}

// ServeHTTP answers /303 and /307 with a redirect to the query's "to". A query can also set a cookie or a policy.
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	if r.URL.Path == "/favicon.ico" {
		return
	}
	if r.URL.Path == "/a/page" && r.Method == http.MethodGet && r.URL.RawQuery == "q=1" {
		for _, line := range s.current.Header {
			name, value, _ := strings.Cut(line, ": ")
			if name == "Content-Type" {
				w.Header().Del(name)
			}
			w.Header().Add(name, value)
		}
		io.WriteString(w, "<!doctype html>"+s.current.HTML)
		return
	}
	s.note(r)
	query := r.URL.Query()
	w.Header()["Set-Cookie"], w.Header()["Referrer-Policy"] = query["cookie"], query["policy"]
	switch r.URL.Path {
	case "/303":
		http.Redirect(w, r, query.Get("to"), http.StatusSeeOther)
	case "/307":
		http.Redirect(w, r, query.Get("to"), http.StatusTemporaryRedirect)
	default:
		io.WriteString(w, "<!doctype html>Thanks")
	}
}

func (s *server) note(r *http.Request) {
	scheme := cmp.Or(r.Header.Get("X-Forwarded-Proto"), "http")
	fmt.Fprintf(&s.transcript, "%s %s://%s%s\n", r.Method, scheme, r.Host, r.RequestURI)
	for _, name := range []string{"Origin", "Referer", "Sec-Fetch-Site", "Cookie"} {
		if value := r.Header.Get(name); value != "" {
			fmt.Fprintf(&s.transcript, "  %s: %s\n", name, value)
		}
	}
	body, _ := io.ReadAll(r.Body)
	if mediaType, params, err := mime.ParseMediaType(r.Header.Get("Content-Type")); err == nil {
		text := string(body)
		if boundary := params["boundary"]; boundary != "" {
			text = strings.ReplaceAll(text, boundary, "BOUNDARY")
		}
		fmt.Fprintf(&s.transcript, "  %s %q\n", mediaType, text)
	}
}
