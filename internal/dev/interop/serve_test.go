//go:build interop

package interop

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sentproof/sentproof/internal/dev/bench/smtpload"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/serve/server"
	"github.com/sentproof/sentproof/internal/transport/mailsource"
)

// served is the real binary, serving.
type served struct {
	server.Addresses
	cmd *exec.Cmd
	// log may be read once the process has ended.
	log *bytes.Buffer
}

func serve(t *testing.T, flags ...string) served {
	t.Helper()
	s := served{cmd: exec.Command(binary(t), append([]string{"serve", "--smtp=127.0.0.1:0", "--imap=127.0.0.1:0", "--http=127.0.0.1:0", "--json"}, flags...)...)}
	s.log = new(bytes.Buffer)
	s.cmd.Stderr = s.log
	out, err := s.cmd.StdoutPipe()
	testkit.Must(t, cmp.Or(err, s.cmd.Start()))
	t.Cleanup(s.kill)
	testkit.Must(t, json.NewDecoder(out).Decode(&s.Addresses))
	return s
}

func (s served) kill() { _, _ = s.cmd.Process.Kill(), s.cmd.Wait() }

func TestMailpitClient(t *testing.T) {
	t.Parallel()
	testkit.Equal(t, "output", mustRun(t, nil, "node", appPath("node", "mailpit.mjs"), serve(t).URL), "done\n")
}

func TestIMAPClientsReadTheExactBytes(t *testing.T) {
	t.Parallel()
	s := serve(t, "--data", t.TempDir())
	raw := testkit.Letter("ana@example.test", "Grüße", ".dot\n\xff\xfe "+strings.Repeat("long ", 500), "no header")
	testkit.Must(t, errors.Join(testkit.Send(s.SMTP, raw, "ana@example.test"), testkit.Send(s.SMTP, "other", "bob@example.test")))
	_, port, _ := net.SplitHostPort(s.IMAP)
	testkit.Equal(t, "imaplib", mustRun(t, nil, "python3", appPath("python", "fetch.py"), port, "ana@example.test"), raw)
	testkit.Equal(t, "curl", mustRun(t, nil, "curl", "-sS", "-u", "all:x", "imap://"+s.IMAP+"/INBOX;MAILINDEX=1"), raw)
	testkit.Contains(t, mustRun(t, nil, binary(t), "diagnose", s.URL), "No duplicates", "2 messages")

	testkit.Must(t, s.cmd.Process.Signal(syscall.SIGTERM))
	testkit.Must(t, s.cmd.Wait())
}

func TestKill9LosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	dir, random := t.TempDir(), testkit.Seeded()
	var acknowledged []string
	for round := range 20 {
		s := serve(t, "--data", dir)
		var left atomic.Int64
		left.Store(20 + random.Int64N(400))
		sent, err := smtpload.Load{Addr: s.SMTP, Run: strconv.Itoa(round), Messages: 10_000, Connections: 8, Acked: func(string, time.Time) {
			if left.Add(-1) == 0 {
				s.kill()
			}
		}}.Send(t.Context())
		testkit.Refused(t, err)
		acknowledged = append(acknowledged, sent.Traces...)
	}
	serve(t, "--data", dir).wantOnceEach(t, acknowledged)
}

func (s served) wantOnceEach(t *testing.T, acknowledged []string) {
	kept := map[string]int{}
	for batch, err := range mailsource.Read(t.Context(), []string{s.URL}, nil) {
		testkit.Must(t, err)
		for _, m := range batch.Messages {
			kept[m.TraceIDs()[0]]++
		}
	}
	t.Logf("%d messages were acknowledged", len(acknowledged))
	testkit.Equal(t, "lost or doubled", slices.DeleteFunc(acknowledged, func(trace string) bool { return kept[trace] == 1 }), nil)
}

// TestLimitsHoldUnderAMemoryCap gives each command far too much, with too little memory to take it all in.
func TestLimitsHoldUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	const mail, cappedAt = "Subject: a\r\n\r\nhi\r\n", "ulimit -d 786432; "
	for input, c := range map[string]struct{ command, says string }{
		`printf 'Subject: a\n\n'; yes | head -c 1500M`:                                                           {"inspect -", "128 MiB"},
		`printf '{"evidence":"send","a":"'; head -c 1500M /dev/zero`:                                             {"diagnose " + writeFile(t, "a.eml", mail) + " --log -", "1 MiB"},
		"yes 'steps: a' | head -c 1500M":                                                                         {"run /dev/stdin", "limit"},
		`printf 'Content-Type: multipart/mixed; boundary=b\n\n'; yes -- "$(printf -- '--b\n\nx')" | head -c 40M`: {"inspect -", "limit_exceeded"},
		`printf 'Content-Type: text/html\n\n'; yes '<a href="http://a/">a</a>' | head -c 40M`:                    {"inspect -", "limit_exceeded"},
	} {
		stdout, stderr, _ := runProgram(t, nil, "sh", "-c", "("+input+") | ("+cappedAt+binary(t)+" "+c.command+") | tail -n 50")
		testkit.Contains(t, stdout+stderr, c.says)
	}
}
