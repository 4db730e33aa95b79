package server

import (
	"bufio"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestAnotherSiteCannotReadOrDeleteMail(t *testing.T) {
	t.Parallel()
	f := start(t, Config{Hosts: []string{"Mail.example.test", "*.staging.test"}, Origins: []string{"http://localhost:3000/"}})
	f.send("ana@example.test", "kept")
	requests := []string{"GET /api/v1/messages", "DELETE /api/v1/messages", "POST /api/v1/send", "POST /emails", "GET /view/latest.txt", "GET /"}
	for _, headers := range [][]string{
		{"Host", "other.test"}, {"Host", "other.test:8025", "Origin", "http://other.test:8025", "Sec-Fetch-Site", "same-origin"},
		{"Host", "localhost.other.test"}, {"Host", "127.0.0.1.other.test"}, {"Host", "notstaging.test"}, {"Host", "service"},
		{"Origin", "http://other.test"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "http://localhost:30000"},
		{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "no-cors"}, {"Sec-Fetch-Site", "same-site", "Sec-Fetch-Mode", "no-cors"},
	} {
		for _, request := range requests {
			if res := f.want(403, "--allow-", request, "", headers...); res.header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%v may read the answer", headers)
			}
		}
	}
	f.want(403, "another origin", "POST /api/v1/evidence", "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate")
	for _, headers := range [][]string{
		{"Host", "localhost:8025"}, {"Host", "[::1]:8025"}, {"Host", "app.localhost"}, {"Host", "mail.EXAMPLE.test:80"}, {"Host", "a.staging.test"},
		{"Origin", f.addrs.URL}, {"Origin", "https://proxy.test", "Sec-Fetch-Site", "same-origin"},
		{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate"}, {"Sec-Fetch-Mode", "cors"},
	} {
		f.want(200, "kept", "GET /api/v1/messages", "", headers...)
	}
	for request, status := range map[string]int{"OPTIONS /api/v1/messages": 204, "GET /api/v1/messages": 200} {
		res := f.want(status, "", request, "", "Origin", "http://localhost:3000", "Sec-Fetch-Site", "same-site")
		if res.header.Get("Access-Control-Allow-Origin") != "http://localhost:3000" {
			t.Errorf("%s is not shared with the allowed origin", request)
		}
	}
}

func TestAServiceNameWorksBeyondLoopback(t *testing.T) {
	t.Parallel()
	for host, want := range map[string]int{"sentproof:8025": 200, "mail_1": 200, "other.test": 403, "test.": 403} {
		w := httptest.NewRecorder()
		guard{exposed: true}.checkSite(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).
			ServeHTTP(w, httptest.NewRequest(http.MethodGet, "http://"+host+"/", nil))
		if w.Code != want {
			t.Errorf("%s got %d, want %d", host, w.Code, want)
		}
	}
}

func TestBindingBeyondLoopbackNeedsCredentialsOrAFlag(t *testing.T) {
	t.Parallel()
	login := Credentials{"qa", "s3cret"}
	for _, addr := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		for flag, config := range map[string]Config{"--http-auth": {HTTP: addr, IMAPLogin: login}, "--imap-auth": {IMAP: addr, HTTPLogin: login}} {
			if _, err := Start(config); err == nil || !strings.Contains(err.Error(), flag) {
				t.Errorf("%+v: got %v", config, err)
			}
		}
		_, withLogin := Config{}.resolveGuarded("http", addr, login)
		_, withFlag := Config{AllowUnauthenticated: true}.resolveGuarded("http", addr, Credentials{})
		testkit.Must(t, errors.Join(withLogin, withFlag))
	}
}

func TestCredentialsGuardAllButTheProbes(t *testing.T) {
	t.Parallel()
	f := start(t, Config{HTTPLogin: Credentials{"qa", "s3cret"}})
	basic := func(text string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(text)) }
	for route := range f.routes() {
		for _, wrong := range []string{"", basic("qa:wrong"), basic("other:s3cret"), "Bearer s3cret"} {
			f.want(401, "--http-auth", pathParameter.ReplaceAllString(route, "x"), "", "Authorization", wrong)
		}
	}
	f.want(401, "", "GET /", "")
	f.want(401, "", "POST /ui/delete", "", "Authorization", "Bearer s3cret")
	f.want(200, "", "GET /livez", "")
	f.want(200, "", "GET /readyz", "")

	const draft = `{"from": "shop@example.test", "to": ["ana@example.test"], "subject": "Hi", "text": "Hello"}`
	for _, key := range [][]string{
		{"Authorization", "Bearer s3cret"}, {"Authorization", basic("api:s3cret")}, {"X-Postmark-Server-Token", "s3cret"},
		{"Authorization", "AWS4-HMAC-SHA256 Credential=s3cret/20260105/eu-west-1/ses/aws4_request, Signature=0"},
	} {
		f.want(200, "", "POST /emails", draft, append(key, "Content-Type", "application/json")...)
	}
	f.want(401, "API key", "POST /emails", draft, "Authorization", "Bearer wrong")
	f.want(200, `"total":4`, "GET /api/v1/messages", "", "Authorization", basic("qa:s3cret"))
}

func TestMailIsSandboxedAndAttachmentsDownload(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	f.sendOrder()
	for _, path := range []string{"/view/latest.html", "/view/latest.html?remote=1", "/view/latest.txt", "/api/v1/message/latest/raw", "/api/v1/message/latest/part/2"} {
		h := f.want(200, "", "GET "+path, "").header
		policy := h.Get("Content-Security-Policy")
		if !strings.Contains(policy, "sandbox") || !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "allow-scripts") ||
			strings.Contains(policy, "allow-same-origin") || strings.Contains(policy, "https:") != strings.Contains(path, "remote") ||
			h.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s has the headers %v", path, h)
		}
	}
	if got := f.do("GET /api/v1/message/latest/part/2", "").header.Get("Content-Disposition"); got != "attachment; filename*=utf-8''%C3%A9%20bill.html" {
		t.Errorf("the attachment is served as %q", got)
	}
	f.want(200, `<a data-testid="go" href="https://example.test/confirm?a=1&amp;b=2">`, "GET /view/latest.html", "")
	page := f.want(200, "data:image/png;base64,UE5H", "GET /view/latest.html", "", "Accept", "text/html,*/*").body
	if strings.Contains(page, "<script") || strings.Contains(page, "/pixel") {
		t.Errorf("a browser gets %s", page)
	}
	f.send("ana@example.test", "plain")
	f.want(404, "no HTML part", "GET /view/latest.html", "")
	f.want(404, "ID.txt", "GET /view/latest.pdf", "")
}

func TestRequestsPastALimitAreRefused(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	status := func(request string) int {
		conn := f.dial(f.addrs.HTTP)
		go io.WriteString(conn, request)
		res, err := http.ReadResponse(bufio.NewReader(conn), nil)
		testkit.Must(t, err)
		return res.StatusCode
	}
	const head = " HTTP/1.1\r\nHost: localhost\r\n"
	for request, want := range map[string]int{
		fmt.Sprintf("POST /api/v1/evidence"+head+"Content-Length: %d\r\n\r\n", maxLogBody+1):                                                                     413,
		fmt.Sprintf("DELETE /api/v1/messages"+head+"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", maxJSONBody+1, strings.Repeat(" ", maxJSONBody+1)): 413,
		"GET /livez" + head + "X: " + strings.Repeat("x", 2*maxHeaderBytes) + "\r\n\r\n":                                                                         431,
	} {
		if got := status(request); got != want {
			t.Errorf("%.60q got %d, want %d", request, got, want)
		}
	}
}

func TestAClientThatStopsReadingIsDropped(t *testing.T) {
	t.Parallel()
	ours, theirs := net.Pipe()
	defer theirs.Close()
	if _, err := (impatientConn{ours, time.Millisecond}).Write([]byte("x")); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
