package harness_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/scenario/notifier"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_APP") != "" {
		outboxApp()
		return
	}
	goleak.VerifyTestMain(m)
}

const (
	// brief is the deadline of a step that is meant to run out, and patient of one that is not.
	brief   = 30 * time.Millisecond
	patient = time.Minute
)

// spy is a test that may fail without failing ours.
type spy struct {
	testing.TB
	dir      string
	output   string
	failed   bool
	logged   string
	cleanups []func()
}

func (s *spy) Cleanup(f func())                { s.cleanups = append(s.cleanups, f) }
func (s *spy) ArtifactDir() string             { return s.dir }
func (s *spy) Attr(_, _ string)                {}
func (s *spy) Failed() bool                    { return s.failed }
func (s *spy) FailNow()                        { s.failed = true; runtime.Goexit() }
func (s *spy) Skip(...any)                     { runtime.Goexit() }
func (s *spy) Logf(format string, args ...any) { s.logged += fmt.Sprintf(format, args...) + "\n" }
func (s *spy) Errorf(format string, args ...any) {
	s.failed, s.output = true, s.output+fmt.Sprintf(format, args...)+"\n"
}
func (s *spy) Fatalf(format string, args ...any) { s.Errorf(format, args...); s.FailNow() }

// shop is a test with an application's means at hand.
type shop struct {
	*harness.Harness
	t   testing.TB
	ana string
}

// try runs a test to its end, and returns its verdict and what it printed.
func try(t *testing.T, options harness.Options, body func(shop)) (record.Verdict, *spy) {
	t.Helper()
	s := &spy{TB: t, dir: t.TempDir()}
	var h *harness.Harness
	var wait sync.WaitGroup
	wait.Go(func() {
		h = harness.New(s, harness.Options{Within: patient, Settle: brief}, options)
		body(shop{h, s, h.Address("ana")})
	})
	wait.Wait()
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	if h == nil {
		t.Fatal(s.output)
	}
	verdict := h.Close()
	testkit.Equal(t, "the test failed", s.failed, verdict.State != record.Complete)
	if s.failed && !strings.HasPrefix(s.output, "sentproof: ") {
		t.Errorf("the test's own checks failed: %s", s.output)
	}
	return verdict, s
}

type trial struct {
	name    string
	state   record.State
	says    string
	options harness.Options
	body    func(shop)
}

func tryAll(t *testing.T, trials []trial) {
	for _, c := range trials {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			verdict, s := try(t, c.options, c.body)
			if verdict.State != c.state {
				t.Errorf("the state is %s, want %s\n%s", verdict.State, c.state, s.output)
			}
			testkit.Contains(t, s.output, c.says)
		})
	}
}

func (s shop) send(to, subject, body string, headers ...string) {
	testkit.Must(s.t, testkit.Send(s.SMTPAddr(), testkit.Letter(to, subject, body, headers...), strings.Split(to, ",")...))
}

// log writes an evidence line, whose fields after the kind are JSON.
func (s shop) log(kind, fields string, args ...any) {
	fmt.Fprintf(s.Evidence(), `{"evidence":%q,"trace_id":%q,%s}`+"\n", kind, s.TraceID(), fmt.Sprintf(fields, args...))
}

func (s shop) notifier(bugs ...notifier.Bug) *notifier.Notifier {
	app, err := notifier.Start(notifier.Config{SMTPAddr: s.SMTPAddr(), Log: s.Evidence(), Bugs: bugs})
	testkit.Must(s.t, err)
	s.t.Cleanup(func() { app.Close() })
	return app
}

func (s shop) serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	s.t.Cleanup(server.Close)
	return server.URL
}

// mailTo sends and claims a mail whose call to action is the URL.
func (s shop) mailTo(url string, headers ...string) *harness.Delivery {
	s.send(s.ana, "Please confirm", `<p><a href="`+url+`">Confirm</a></p>`, headers...)
	return s.ExpectMail(harness.Mail{To: s.ana})
}

// page is a mail that leads to a page with the HTML.
func (s shop) page(html string) *harness.Delivery {
	return s.mailTo(s.serve(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		if r.URL.Path != "/echo" {
			io.WriteString(w, html)
			return
		}
		_ = r.ParseMultipartForm(1 << 20)
		fmt.Fprintf(w, "%s [%s]", r.Method, strings.ReplaceAll(r.Form.Encode(), "&", " "))
	}) + "/start")
}

func value[T any](v T) harness.Probe {
	return harness.ProbeOf(func(context.Context) (T, error) { return v, nil })
}
