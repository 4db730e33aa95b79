//go:build interop

package interop

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/textproto"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/internal/dev/bench/smtpload"
	"github.com/sentproof/sentproof/internal/dev/pgserver"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func startPostgres(t *testing.T) (*pgserver.Server, string) {
	t.Helper()
	postgres, err := pgserver.Start()
	testkit.Must(t, err)
	t.Cleanup(postgres.Close)
	database, err := postgres.NewDatabase(t.Context())
	testkit.Must(t, err)
	return postgres, database
}

// call makes a request such as "GET /readyz", and returns its status and body. Headers come as names and values in turn.
func (s served) call(t *testing.T, request, body string, headers ...string) string {
	t.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(t.Context(), method, s.URL+path, strings.NewReader(body))
	testkit.Must(t, err)
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return err.Error()
	}
	defer res.Body.Close()
	answer, _ := io.ReadAll(res.Body)
	return fmt.Sprintf("%s %s", res.Status, answer)
}

func (s served) send(to, subject string, headers ...string) error {
	return testkit.Send(s.SMTP, testkit.Letter(to, subject, "Hello", headers...), to)
}

// converseWith returns what says a line to a server, if it is given one, and reads up to a line with a prefix.
func converseWith(t *testing.T, addr string) func(line, until string) {
	conn, err := net.Dial("tcp", addr)
	testkit.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	testkit.Must(t, conn.SetDeadline(time.Now().Add(patience)))
	in := textproto.NewReader(bufio.NewReader(conn))
	return func(line, until string) {
		t.Helper()
		if line != "" {
			fmt.Fprint(conn, line, "\r\n")
		}
		for heard := ""; !strings.HasPrefix(heard, until); {
			heard, err = in.ReadLine()
			testkit.Must(t, err)
		}
	}
}

func TestReplicasAreOneServer(t *testing.T) {
	t.Parallel()
	postgres, database := startPostgres(t)
	a, b := serve(t, "--database", database), serve(t, "--database", database)

	t.Run("mail is seen at the other", func(t *testing.T) {
		imap := converseWith(t, b.IMAP)
		imap("a LOGIN ana@example.test x\r\nb SELECT INBOX\r\nc IDLE", "+")
		waited := make(chan string)
		go func() { waited <- b.call(t, "GET /api/v1/wait?query=welcome&timeout=80s", "") }()
		testkit.Must(t, a.send("ana@example.test", "Welcome"))
		testkit.Contains(t, <-waited, "200 OK", `"Subject":"Welcome"`)
		imap("", "* 1 EXISTS")
		testkit.Contains(t, b.call(t, "GET /", ""), "Welcome")
		a.call(t, "GET /api/v1/message/latest", "")
		imap("", `* 1 FETCH (UID 1 FLAGS (\Seen))`)
	})
	t.Run("a test attaches to one and its application sends to the other", func(t *testing.T) {
		h := harness.New(t, harness.Options{Server: b.URL})
		testkit.Must(t, a.send(h.Address("bo"), "Attached"))
		h.ExpectMail(harness.Mail{To: h.Address("bo"), Subject: "Attached"})
	})
	t.Run("a fault fires once", func(t *testing.T) {
		testkit.Contains(t, a.call(t, "POST /api/v1/faults", `{"at": "rcpt", "do": 451, "to": "cy@example.test", "times": 1}`), "200 OK")
		var refused atomic.Int64
		var senders sync.WaitGroup
		for i := range 16 {
			senders.Go(func() {
				if []served{a, b}[i%2].send("cy@example.test", "Race") != nil {
					refused.Add(1)
				}
			})
		}
		senders.Wait()
		testkit.Equal(t, "refused", refused.Load(), 1)
		testkit.Contains(t, b.call(t, "GET /api/v1/faults", ""), `"fired":1`)
	})
	t.Run("an idempotency key holds at both", func(t *testing.T) {
		post := func(s served) string {
			return s.call(t, "POST /emails", `{"from": "a@example.test", "to": "di@example.test", "subject": "s", "text": "t"}`,
				"Idempotency-Key", "order-1", "Authorization", "Bearer re_1")
		}
		testkit.Equal(t, "the second answer", post(a), post(b))
		testkit.Contains(t, b.call(t, "GET /api/v1/search?query=to:di@example.test", ""), `"messages_count":1,`)
	})
	t.Run("mail on its way shows at the other", func(t *testing.T) {
		smtp := converseWith(t, a.SMTP)
		smtp("", "220")
		smtp("HELO app\r\nMAIL FROM:<a@example.test>\r\nRCPT TO:<slow@example.test>\r\nDATA", "354")
		eventually(t, func() bool { return strings.Contains(b.call(t, "GET /api/v1/in-flight", ""), "slow@example.test") })
		smtp("Subject: late\r\n\r\n.", "250")
		testkit.Contains(t, b.call(t, "GET /api/v1/in-flight", ""), `"attempts":[]`)
	})
	t.Run("while the database is away nothing looks empty", func(t *testing.T) {
		expectNoMail := func() func() string {
			run, err := harness.Start(t.Context(), harness.Options{Server: b.URL, Settle: time.Millisecond, Within: 200 * time.Millisecond})
			testkit.Must(t, err)
			return func() string {
				run.Do(t.Context(), harness.Label{}, harness.NoMail{})
				_, verdict := run.Close(t.Context())
				text, _ := json.Marshal(verdict)
				return string(text)
			}
		}
		endsMeanwhile, endsAfterwards := expectNoMail(), expectNoMail()
		testkit.Must(t, a.send("old@example.test", "Before", "X-Trace-ID: before"))
		testkit.Must(t, postgres.Stop("fast"))
		testkit.Contains(t, endsMeanwhile(), `"state":"unverified"`, "cannot be used")
		err := a.send("ana@example.test", "Lost")
		refusal, _ := errors.AsType[*textproto.Error](err)
		testkit.Equal(t, fmt.Sprint("the class of ", err), refusal != nil && refusal.Code/100 == 4, true)
		for _, path := range []string{"/readyz", "/api/v1/messages", "/api/v1/search?query=x", "/api/v1/wait?query=x", "/api/v1/feed", "/api/v1/traces/t"} {
			answer := b.call(t, "GET "+path, "")
			testkit.Contains(t, answer, "503 Service Unavailable")
			testkit.Equal(t, "the password is in "+path, strings.Contains(answer, postgres.Password), false)
		}
		converseWith(t, b.IMAP)("a LOGIN all x\r\nb SELECT INBOX", "b NO")

		testkit.Must(t, postgres.Resume())
		eventually(t, func() bool { return a.send("ana@example.test", "Back") == nil })
		eventually(t, func() bool { return strings.Contains(b.call(t, "GET /api/v1/wait?query=subject:back", ""), "200 OK") })
		testkit.Contains(t, b.call(t, "GET /readyz", ""), "200 OK")
		testkit.Contains(t, endsAfterwards(), `"state":"unverified"`, "may have turned senders away", "run the test again")
		testkit.Contains(t, b.call(t, "GET /api/v1/traces/before?drained=true", ""), "may have turned senders away")
		testkit.Contains(t, a.call(t, "GET /api/v1/in-flight", ""), "200 OK") // by which it has recorded the outage too
		testkit.Contains(t, expectNoMail()(), `"state":"complete"`)
		b.kill()
		testkit.Contains(t, b.log.String(), "the database is away")
		testkit.Equal(t, "the password is in the log", strings.Contains(b.log.String(), postgres.Password), false)
	})
}

func TestReplicasAndDatabaseDieUnderLoad(t *testing.T) {
	t.Parallel()
	postgres, database := startPostgres(t)
	random, steady := testkit.Seeded(), serve(t, "--database", database)
	var mu sync.Mutex
	var acknowledged []string
	for round, blow := range []string{"replica", "fast", "replica", "immediate", "replica", "immediate"} {
		victim := serve(t, "--database", database)
		eventually(t, func() bool { return strings.HasPrefix(steady.call(t, "GET /readyz", ""), "200") })
		var left atomic.Int64
		left.Store(20 + random.Int64N(100))
		due, strike := context.WithCancel(t.Context())
		load, endLoad := context.WithCancel(t.Context())
		var senders sync.WaitGroup
		for i, s := range []served{steady, victim} {
			senders.Go(func() {
				defer strike()
				sent, _ := smtpload.Load{Addr: s.SMTP, Run: fmt.Sprint(round, "x", i), Messages: 10_000, Connections: 4, Acked: func(string, time.Time) {
					if left.Add(-1) == 0 {
						strike()
					}
				}}.Send(load)
				mu.Lock()
				defer mu.Unlock()
				acknowledged = append(acknowledged, sent.Traces...)
			})
		}
		if <-due.Done(); blow == "replica" {
			victim.kill()
		} else {
			testkit.Must(t, errors.Join(postgres.Stop(blow), postgres.Resume()))
		}
		strike()
		endLoad()
		senders.Wait()
		victim.kill()
	}
	eventually(t, func() bool { return strings.HasPrefix(steady.call(t, "GET /readyz", ""), "200") })
	if len(acknowledged) < 120 {
		t.Errorf("only %d messages were acknowledged", len(acknowledged))
	}
	steady.wantOnceEach(t, acknowledged)
}
