package smtpsink

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/textproto"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const ana, bob = "ana@example.test", "bob@example.test"

func started(t testing.TB, config Config, lower ...func(*limits)) *Sink {
	t.Helper()
	l := defaultLimits()
	for _, change := range lower {
		change(&l)
	}
	s, err := start(config, l)
	testkit.Must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// unlistening is a sink without a port, for fuzzing.
func unlistening(t *testing.T) *Sink {
	s := newSink(Config{}, defaultLimits())
	t.Cleanup(s.stop)
	return s
}

func stored(t testing.TB, s *Sink) inbox.Batch {
	t.Helper()
	batch, err := s.Store().Read(context.Background(), inbox.Query{})
	testkit.Must(t, err)
	batch.Attempts = newest(batch.Attempts)
	return batch
}

// newest keeps the last version of each attempt.
func newest(attempts []inbox.Attempt) (kept []inbox.Attempt) {
	for _, a := range attempts {
		kept = append(slices.DeleteFunc(kept, func(old inbox.Attempt) bool { return old.ID == a.ID }), a)
	}
	return kept
}

func awaitFailure(t *testing.T, s *Sink, fits func(inbox.Failure) bool) inbox.Attempt {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for {
		batch := stored(t, s)
		for _, a := range batch.Attempts {
			if slices.ContainsFunc(a.Failures, fits) {
				return a
			}
		}
		if s.Store().Wait(ctx, batch.Next) != nil {
			t.Fatalf("no such failure among %+v", batch.Attempts)
		}
	}
}

func at(stage inbox.Stage) func(inbox.Failure) bool {
	return func(f inbox.Failure) bool { return f.At == stage }
}

func transcript(a inbox.Attempt) (text string) {
	for _, line := range a.Transcript {
		text += string(line.Speaker) + ": " + line.Text + "\n"
	}
	return text
}

// caller speaks raw SMTP.
type caller struct {
	t testing.TB
	net.Conn
	in *textproto.Reader
}

func dial(t testing.TB, s *Sink) *caller {
	t.Helper()
	conn, err := net.Dial("tcp", s.Addr())
	testkit.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	testkit.Must(t, conn.SetDeadline(time.Now().Add(2*time.Minute)))
	return &caller{t, conn, textproto.NewReader(bufio.NewReader(conn))}
}

func greeted(t testing.TB, s *Sink) *caller {
	t.Helper()
	c := dial(t, s)
	c.say("EHLO client\r\n", 220, 250)
	return c
}

func (c *caller) say(text string, codes ...int) (last string) {
	c.t.Helper()
	_, err := io.WriteString(c, text)
	testkit.Must(c.t, err)
	for _, code := range codes {
		if _, last, err = c.in.ReadResponse(code); err != nil {
			c.t.Fatalf("after %.80q: %v, want %d", text, err, code)
		}
	}
	return last
}

const envelope = "MAIL FROM:<shop@example.test>\r\nRCPT TO:<" + ana + ">\r\n"

func (c *caller) data(raw string, code int) string {
	c.t.Helper()
	c.say(envelope+"DATA\r\n", 250, 250, 354)
	return c.say(strings.ReplaceAll("\r\n"+raw, "\r\n.", "\r\n..")[2:]+".\r\n", code)
}
