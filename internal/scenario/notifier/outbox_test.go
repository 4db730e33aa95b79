package notifier

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/smtpsink"
)

const (
	testTrace = "4bf92f3577b34da6a3ce929d0e0e4736"
	ana       = "ana@example.test"
)

func newSink(t *testing.T) *smtpsink.Sink {
	sink, err := smtpsink.Start(smtpsink.Config{})
	testkit.Must(t, err)
	t.Cleanup(func() { sink.Close() })
	return sink
}

func newNotifier(t *testing.T, config Config) *Notifier {
	n, err := Start(config)
	testkit.Must(t, err)
	t.Cleanup(func() { n.Close() })
	return n
}

// mailOnceIdle returns all the mail, once the outbox has none that is due.
func mailOnceIdle(t *testing.T, n *Notifier, sink *smtpsink.Sink) []inbox.Message {
	for tick := time.Tick(5 * time.Millisecond); n.Pending("") != 0; {
		<-tick
	}
	batch, err := sink.Store().Read(t.Context(), inbox.Query{})
	testkit.Must(t, err)
	return batch.Messages
}

func request(n *Notifier, method, target, body string) string {
	w := httptest.NewRecorder()
	n.ServeHTTP(w, httptest.NewRequest(method, target, strings.NewReader(body)))
	return fmt.Sprint(w.Code, " ", w.Body)
}

// TestMain lets the test binary be the process that is killed.
func TestMain(m *testing.M) {
	if dir := os.Getenv("NOTIFIER_TEST_DIR"); dir != "" {
		config := Config{SMTPAddr: os.Args[1], StateDir: dir}
		for _, bug := range os.Args[2:] {
			config.Bugs = append(config.Bugs, Bug(bug))
		}
		n, err := Start(config)
		if err != nil {
			panic(err)
		}
		n.OrderDelivered(testTrace, ana, 42)
		return
	}
	m.Run()
}

func TestAKilledSenderLosesNothing(t *testing.T) {
	for want, bugs := range [][]string{0: {string(MarksBeforeSending)}, 1: nil} {
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		testkit.Must(t, err)
		defer silent.Close()
		dir, sink := t.TempDir(), newSink(t)
		first := exec.CommandContext(t.Context(), os.Args[0], append([]string{silent.Addr().String()}, bugs...)...)
		first.Env = append(os.Environ(), "NOTIFIER_TEST_DIR="+dir)
		testkit.Must(t, first.Start())
		conn, err := silent.Accept()
		testkit.Must(t, err)
		defer conn.Close()

		second := newNotifier(t, Config{SMTPAddr: sink.Addr(), StateDir: dir})
		testkit.Equal(t, "pending while the first sends", second.Pending(testTrace), 1)
		testkit.Must(t, first.Process.Kill())
		_ = first.Wait()
		testkit.Equal(t, "mails", len(mailOnceIdle(t, second, sink)), want)
		testkit.Contains(t, second.OrderDelivered(testTrace, ana, 42).Refused, "already used")
	}
}

func TestTwoNotifiersShareAnOutbox(t *testing.T) {
	const orders = 10
	sink := newSink(t)
	config := Config{SMTPAddr: sink.Addr(), StateDir: t.TempDir()}
	both := []*Notifier{newNotifier(t, config), newNotifier(t, config)}
	var senders sync.WaitGroup
	for i := range 2 * orders {
		senders.Go(func() { both[i%2].OrderDelivered(testTrace, ana, i/2) })
	}
	senders.Wait()
	mail := mailOnceIdle(t, both[0], sink)
	testkit.Equal(t, "mails", len(mail), orders)
	for _, n := range both {
		testkit.Contains(t, request(n, http.MethodGet, mail[0].Decode().CTA.URL, ""), "Review order")
	}
}

func TestADamagedStateIsNeverIdle(t *testing.T) {
	config := Config{SMTPAddr: "127.0.0.1:1", StateDir: t.TempDir()}
	n := newNotifier(t, config)
	testkit.Must(t, os.WriteFile(filepath.Join(config.StateDir, "notifier.json"), []byte("{"), 0o600))
	testkit.Contains(t, request(n, http.MethodGet, "/queue", ""), "500 ", "notifier.json")
	err := Main(context.Background(), func(name string) string {
		return map[string]string{"SMTP_PORT": "1", "STATE_DIR": config.StateDir}[name]
	}, io.Discard)
	testkit.Refused(t, err, "notifier.json")
}

func TestReminder(t *testing.T) {
	for _, c := range []struct {
		bugs  []Bug
		pays  bool
		mails int
	}{{nil, false, 2}, {nil, true, 1}, {[]Bug{RemindsAnyway}, true, 2}} {
		sink := newSink(t)
		n := newNotifier(t, Config{SMTPAddr: sink.Addr(), Bugs: c.bugs})
		n.Notify(testTrace, Event{Type: "payment.failed", Order: 42, Email: ana, Remind: true})
		request(n, http.MethodPost, "/clock", `{"offset": 82800}`)
		mail := mailOnceIdle(t, n, sink)
		testkit.Equal(t, "mails after 23h", len(mail), 1)
		if c.pays {
			request(n, http.MethodPost, mail[0].Decode().CTA.URL, "")
		}
		request(n, http.MethodPost, "/clock", `{"offset": "90000"}`)
		testkit.Equal(t, fmt.Sprint(c), len(mailOnceIdle(t, n, sink)), c.mails)
	}
}

func TestALinkExpires(t *testing.T) {
	for want, bugs := range map[string][]Bug{"has expired": nil, "Pay for order": {LinkNeverExpires}} {
		sink := newSink(t)
		n := newNotifier(t, Config{SMTPAddr: sink.Addr(), Bugs: bugs})
		n.PaymentFailed(testTrace, ana, 42)
		link := mailOnceIdle(t, n, sink)[0].Decode().CTA.URL
		request(n, http.MethodPost, "/clock", `{"offset": 169200}`)
		testkit.Contains(t, request(n, http.MethodGet, link, ""), "Pay for order")
		testkit.Contains(t, request(n, http.MethodPost, "/clock", `{}`), "400 ")
		request(n, http.MethodPost, "/clock", `{"offset": 176400}`)
		testkit.Contains(t, request(n, http.MethodGet, link, ""), want)
	}
}
