package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/smtpsink"
)

// The tests of internal/serve/server run the client against the real server. These are about servers that misbehave.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const sink = `{"format": 1, "store": "s", "smtp": "[::]:1025"}`

func serve(t *testing.T, handle http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func answering(t *testing.T, status int, body string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		io.WriteString(w, body)
	})
}

func TestAttachSaysWhatIsWrongAndShowsNoPassword(t *testing.T) {
	for url, want := range map[string]string{
		"127.0.0.1:8025":                          "must look like",
		"http://qa:1/s3cret@127.0.0.1:8025":       "percent-encoded",
		answering(t, 404, "404 page not found"):   "is it the HTTP address",
		answering(t, 503, "<html>"):               "finds no server that is ready",
		answering(t, 302, ""):                     "status 302",
		answering(t, 200, "<html>"):               "does not answer as sentproof serve does",
		answering(t, 200, `{"format": 2}`):        "speaks format 2",
		answering(t, 401, ""):                     AuthVariable,
		answering(t, 403, `{"Error": "no host"}`): "no host",
	} {
		_, err := Attach(t.Context(), strings.Replace(url, "//127", "//qa:s3cret@127", 1))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}

func TestCredentialsComeFromTheURLOrElseTheEnvironment(t *testing.T) {
	t.Setenv(AuthVariable, "env:a:b")
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		fmt.Fprintf(w, `{"format": 1, "smtp": "[::]:1025", "ca": "%s %s %s"}`, user, password, r.URL.Path)
	})
	for url, want := range map[string]string{
		url + "/": "env a:b /api/v1/sink", strings.Replace(url, "//", "//qa:p%40ss@", 1) + "/mail": "qa p@ss /mail/api/v1/sink",
	} {
		client, err := Attach(t.Context(), url)
		testkit.Must(t, err)
		client.Close()
		if got := string(client.CA()); got != want || client.SMTPAddr() != "127.0.0.1:1025" || strings.Contains(client.ProviderURL(), "@") {
			t.Errorf("the server saw %q, want %q; the client has %s and %s", got, want, client.SMTPAddr(), client.ProviderURL())
		}
	}
}

func TestAFeedThatCannotBeReadIsNeverAnEmptyOne(t *testing.T) {
	for feed, want := range map[string]string{
		`{"more": true, "next": 0}`: "does not move on", `{"messages": [`: "does not answer as", `{}`: "does not answer as", `null`: "does not answer as",
	} {
		client, err := Attach(t.Context(), serve(t, func(w http.ResponseWriter, r *http.Request) {
			io.WriteString(w, map[string]string{"/api/v1/sink": sink, "/api/v1/feed": feed}[r.URL.Path])
		}))
		testkit.Must(t, err)
		if _, err := client.Read(t.Context(), inbox.Query{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", feed, err, want)
		}
		client.Close()
	}
}

func TestNewestKeepsTheLastVersionOfEachAttempt(t *testing.T) {
	got := Newest([]inbox.Attempt{{ID: "a"}, {ID: "b"}, {ID: "a", User: "later"}})
	if len(got) != 2 || got[0].ID != "b" || got[1].User != "later" {
		t.Errorf("got %+v", got)
	}
}

func TestAReplicaThatStopsIsPassedOverWhereAskingAgainIsHarmless(t *testing.T) {
	for name, fail := range map[string]http.HandlerFunc{
		"stopping": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"killed":   func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"cut off":  func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") },
	} {
		var requests atomic.Int64
		client, err := Attach(t.Context(), serve(t, func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1)%2 == 1 {
				fail(w, r)
				return
			}
			io.WriteString(w, sink)
		}))
		testkit.Must(t, err)
		_, err = client.InFlight(t.Context())
		testkit.Must(t, errors.Join(err, client.PostRun(t.Context(), []byte("{}"))))
		_, err = client.Inject(t.Context(), smtpsink.Fault{})
		testkit.Equal(t, name+": a fault is sent once", err != nil && requests.Load() == 7, true)

		late, cancel := context.WithTimeout(t.Context(), 0)
		_, err = client.InFlight(late)
		cancel()
		testkit.Refused(t, err, "did not answer in time")
		testkit.Equal(t, "it is the deadline", errors.Is(err, context.DeadlineExceeded), true)
		client.Close()
	}
}
