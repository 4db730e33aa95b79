package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/internal/dev/bench/smtpload"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// BenchmarkClients times drainedTest beside the same test in JavaScript and Python. .ci/bench-clients runs it.
func BenchmarkClients(b *testing.B) {
	if os.Getenv("SENTPROOF_BINARY") == "" {
		b.Skip("it needs the clients and the program; run .ci/bench-clients")
	}
	const rounds, samples, mostExtraMillis = 5, 50, 20
	mail := loadMail(b)
	client := func(program, script string) func() (float64, error) {
		return func() (millis float64, err error) {
			cmd := exec.CommandContext(b.Context(), program, testkit.Path(script), strconv.Itoa(samples), mail.Recipient, string(mail.Raw))
			cmd.Stderr = os.Stderr
			out, err := cmd.Output()
			if err == nil {
				_, err = fmt.Sscan(string(out), &millis)
			}
			return millis, err
		}
	}
	inGo := func() (float64, error) {
		return medianTime(samples, func() error { return drainedTest(b.Context()) })
	}
	medians, err := interleave(rounds, inGo, client("node", "clients/js/bench.mjs"), client("python3", "clients/python/bench.py"))
	testkit.Must(b, err)

	b.ReportMetric(0, "ns/op")
	for i, language := range []string{"go", "javascript", "python"} {
		b.ReportMetric(medians[i], language+"-ms")
		if medians[i]-medians[0] > mostExtraMillis {
			b.Errorf("%s takes %.1f ms and Go %.1f ms; the target is at most %d ms more", language, medians[i], medians[0], mostExtraMillis)
		}
	}
}

// loadMail returns the mail that drainedTest sends.
func loadMail(b *testing.B) *harness.Delivery {
	b.Helper()
	h := harness.New(b)
	defer h.Close()
	_, err := smtpload.Load{Addr: h.SMTPAddr(), Run: "test", Messages: 1, Connections: 1}.Send(b.Context())
	testkit.Must(b, err)
	mail := h.ExpectMail(harness.Mail{})
	h.Drained()
	return mail
}
