//go:build linux

package gather

import (
	"archive/zip"
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
)

// writeInput writes an mbox and a log with five lines for each message. One in a hundred is sent twice.
func writeInput(t testing.TB, messages int) Job {
	dir := t.TempDir()
	create := func(name string) (*bufio.Writer, func()) {
		file, err := os.Create(filepath.Join(dir, name))
		testkit.Must(t, err)
		w := bufio.NewWriter(file)
		return w, func() { testkit.Must(t, errors.Join(w.Flush(), file.Close())) }
	}
	mbox, closeMail := create("mail.mbox")
	log, closeLog := create("app.log")
	for i := range messages {
		job := i
		if i%100 == 99 {
			job--
		}
		at, to := time.Date(2026, 1, 1, 0, 0, i, 0, time.UTC), fmt.Sprintf("user%d@example.test", job%(messages/5))
		fmt.Fprintf(mbox, "From shop@example.test %s\n%s\n", at.Format(time.ANSIC), testkit.Letter(to, fmt.Sprint("Order ", job),
			fmt.Sprintf(`<p>%s</p><a href="https://shop.example.test/o/%d?token=%x">Review</a>`, strings.Repeat("Thank you for your order.\n", 40), job, sha256.Sum256([]byte{byte(i)})),
			fmt.Sprintf("Message-ID: <%d@shop>", i), fmt.Sprintf("X-Trace-ID: %032x", i+1), "Date: "+at.Format(time.RFC1123Z)))
		for _, fields := range []string{
			`"event","id":"e%[2]d","data":{"order":%[2]d}`, `"decision","id":"d%[1]d","parent":"e%[2]d","action":"review"`,
			`"command","id":"c%[1]d","parent":"d%[1]d","action":"review","template_version":"v3","idempotency_key":"k%[1]d","recipients":[%[3]q]`,
			`"send","parent":"c%[1]d","message_id":"%[1]d@shop","recipients":[%[3]q],"result":"accepted"`, `"effect","name":"review","value":%[2]d`,
		} {
			fmt.Fprintf(log, `app-1  | {"trace_id":"%032[4]x","time":%[5]q,"evidence":`+fields+"}\r\n", i, job, to, i+1, at.Format(time.RFC3339))
		}
	}
	closeMail()
	closeLog()
	return Job{Sources: []string{filepath.Join(dir, "mail.mbox")}, Logs: []string{filepath.Join(dir, "app.log")}, Window: diagnose.DefaultWindow}
}

func TestOverlappingInputCountsOnce(t *testing.T) {
	job := writeInput(t, 1000)
	job.Sources, job.Logs = slices.Repeat(job.Sources, 2), slices.Repeat(job.Logs, 2)
	calls := 0
	job.Progress = func(int, int) { calls++ }
	r := job.Run(t.Context())
	testkit.Equal(t, "messages, lines, groups and progress", []int{r.Messages, r.Evidence, len(r.Duplicates), calls}, []int{1000, 5000, 10, 6})
	testkit.Equal(t, "cause", r.Duplicates[0].Cause, record.CallbackReplay)
}

func TestALogInAnArchiveIsRead(t *testing.T) {
	job := writeInput(t, 100)
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	testkit.Must(t, errors.Join(w.AddFS(os.DirFS(filepath.Dir(job.Logs[0]))), w.Close()))
	job.Logs, job.Stdin = []string{"-"}, &packed
	r := job.Run(t.Context())
	testkit.Equal(t, "lines, warnings and problems", []int{r.Evidence, len(r.Warnings), len(r.Problems)}, []int{500, 0, 0})
}

// BenchmarkDiagnose runs the real binary, so that peak-MB is all that a user's process holds.
func BenchmarkDiagnose(b *testing.B) {
	binary := filepath.Join(b.TempDir(), "sentproof")
	testkit.Must(b, exec.Command("go", "build", "-o", binary, testkit.Path("cmd", "sentproof")).Run())
	for _, messages := range []int{10_000, 100_000} {
		job := writeInput(b, messages)
		b.Run(strconv.Itoa(messages), func(b *testing.B) {
			for b.Loop() {
				cmd := exec.Command(binary, "diagnose", job.Sources[0], "--log", job.Logs[0])
				out, _ := cmd.Output()
				testkit.Equal(b, "groups", bytes.Count(out, []byte(": callback_replay\n")), messages/100)
				b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6, "peak-MB")
			}
		})
	}
}
