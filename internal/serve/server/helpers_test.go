package server

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/smtp"
	"net/textproto"
	"net/url"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/transport/remote"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience bounds what is expected to succeed. It is no measure of speed.
const patience = time.Minute

// fixture is a running server. Every response that it gets from the API is held to the OpenAPI file.
type fixture struct {
	*Server
	t      *testing.T
	client *http.Client
}

func start(t *testing.T, config Config) fixture {
	t.Helper()
	s, err := Start(config)
	testkit.Must(t, err)
	client := &http.Client{Timeout: patience, Transport: &http.Transport{}}
	t.Cleanup(func() {
		client.CloseIdleConnections()
		testkit.Must(t, s.Close())
	})
	return fixture{s, t, client}
}

type response struct {
	status int
	header http.Header
	body   string
}

// do makes a request such as "GET /livez". Headers come as names and values in turn.
func (f fixture) do(request, body string, headers ...string) response {
	f.t.Helper()
	method, target, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(f.t.Context(), method, f.addrs.URL+target, strings.NewReader(body))
	testkit.Must(f.t, err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	res, err := f.client.Do(req)
	testkit.Must(f.t, err)
	defer res.Body.Close()
	got, err := io.ReadAll(res.Body)
	testkit.Must(f.t, err)
	holdToOpenAPI(f.t, req, res, got)
	return response{res.StatusCode, res.Header, string(got)}
}

// want makes a request that must get this status, and a body with this text.
func (f fixture) want(status int, text, request, body string, headers ...string) response {
	f.t.Helper()
	res := f.do(request, body, headers...)
	shown := res.body
	if problem := (remote.Problem{}); json.Unmarshal([]byte(res.body), &problem) == nil && problem.Error != "" {
		shown = problem.Error
	}
	if res.status != status || !strings.Contains(shown, text) {
		f.t.Errorf("%.200s %v: got %d %.600s, want %d with %q", request, headers, res.status, shown, status, text)
	}
	return res
}

func get[T any](f fixture, target string) (document T) {
	f.t.Helper()
	res := f.do("GET "+target, "")
	if err := json.Unmarshal([]byte(res.body), &document); err != nil || res.status != http.StatusOK {
		f.t.Fatalf("GET %s: %d %s (%v)", target, res.status, res.body, err)
	}
	return document
}

type listing struct {
	Total, Unread, Count, Start int
	Found                       int `json:"messages_count"`
	FoundUnread                 int `json:"messages_unread"`
	Cursor                      int
	Tags                        []string
	Messages                    []summary
}

func (l listing) subjects() string {
	var subjects []string
	for _, m := range l.Messages {
		subjects = append(subjects, m.Subject)
	}
	return strings.Join(subjects, " ")
}

func searchFor(query string) string { return "/api/v1/search?query=" + url.QueryEscape(query) }

// letter makes a small, sound message.
func letter(to, subject string, headers ...string) string {
	headers = append(headers, "From: shop@example.test", "To: "+to, "Subject: "+subject, "", "About "+subject+".", "")
	return strings.Join(headers, "\r\n")
}

func (f fixture) trySend(raw string, to ...string) error {
	return smtp.SendMail(f.addrs.SMTP, nil, "bounce@example.test", to, []byte(raw))
}

func (f fixture) send(to, subject string, headers ...string) {
	f.t.Helper()
	testkit.Must(f.t, f.trySend(letter(to, subject, headers...), to))
}

func (f fixture) dial(addr string) net.Conn {
	f.t.Helper()
	conn, err := net.Dial("tcp", addr)
	testkit.Must(f.t, err)
	f.t.Cleanup(func() { conn.Close() })
	testkit.Must(f.t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

// beginSending leaves a transaction open after DATA, and returns what ends it with a message.
func (f fixture) beginSending(to string) (finish func(raw string)) {
	f.t.Helper()
	text := textproto.NewConn(f.dial(f.addrs.SMTP))
	say := func(line string, code int) {
		f.t.Helper()
		if line != "" {
			testkit.Must(f.t, text.PrintfLine("%s", line))
		}
		_, _, err := text.ReadResponse(code)
		testkit.Must(f.t, err)
	}
	say("", 220)
	say("EHLO test", 250)
	say("MAIL FROM:<shop@example.test>", 250)
	say(fmt.Sprintf("RCPT TO:<%s>", to), 250)
	say("DATA", 354)
	return func(raw string) { say(raw+".", 250); say("QUIT", 221) }
}

func crlf(text string) string {
	return string(bytes.ReplaceAll([]byte(text), []byte("\n"), []byte("\r\n")))
}
