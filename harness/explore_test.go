package harness_test

import (
	"context"
	"fmt"
	"net/smtp"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/scenario/notifier"
)

// bugVariable gives the notifier of TestExploreANotifier a bug, in a process whose failure is wanted.
const bugVariable = "EXPLORED_BUG"

func TestExploreANotifier(t *testing.T) {
	t.Parallel()
	harness.Explore(t, func(t *testing.T, h *harness.Harness) {
		config := notifier.Config{SMTPAddr: h.SMTPAddr()}
		if bug := os.Getenv(bugVariable); bug != "" {
			config.Bugs = []notifier.Bug{notifier.Bug(bug)}
		}
		app, err := notifier.Start(config)
		testkit.Must(t, err)
		defer app.Close()
		defer h.Close()
		h.SetIdle(harness.Effect{Probe: h.Fetch(harness.Request{URL: app.URL() + "/queue"}), Path: "pending"})
		ana, bob := h.Address("ana"), h.Address("bob")
		h.Open(harness.Request{URL: app.URL() + "/webhook", JSON: map[string]any{"type": "payment.failed", "order": 42, "email": ana, "also": []string{bob}}})
		mail := h.ExpectMail(harness.Mail{To: ana})
		h.ExpectMail(harness.Mail{To: bob})
		mail.Click(harness.Click{Sees: "Retry payment"}).Submit(harness.Submit{Sees: "Payment retried"})
	}, harness.Options{Within: patient})
}

func TestExploreAProcess(t *testing.T) {
	t.Parallel()
	harness.Explore(t, func(t *testing.T, h *harness.Harness) {
		// It has no lock, and remembers events only in memory.
		h.SkipHazards(record.HazardReplica, record.HazardReplay, record.HazardRace, record.HazardReject, record.HazardTempfail)
		s := shop{h, t, h.Address("ana")}
		s.startOutbox(os.Getenv(bugVariable))("/send")
		h.ExpectMail(harness.Mail{To: s.ana})
	}, harness.Options{Within: patient})
}

func TestExploreInMemorySeesARetryOfMinutes(t *testing.T) {
	t.Parallel()
	harness.Explore(t, func(_ *testing.T, h *harness.Harness) {
		ana := h.Address("ana")
		send := func() error {
			conn, err := h.Dial(context.Background(), "tcp", h.SMTPAddr())
			if err != nil {
				return err
			}
			defer conn.Close()
			client, _ := smtp.NewClient(conn, "localhost")
			_ = client.Mail("shop@example.test")
			if err := client.Rcpt(ana); err != nil {
				return err
			}
			body, _ := client.Data()
			fmt.Fprint(body, testkit.Letter(ana, "Receipt", "hi", "Message-ID: <1@example.test>"))
			return body.Close()
		}
		go func() {
			for err := send(); err != nil && !strings.HasPrefix(err.Error(), "550"); err = send() {
				time.Sleep(15 * time.Minute)
			}
		}()
		h.ExpectMail(harness.Mail{To: ana})
	}, harness.Options{InMemory: true})
}

func TestExploreFailsTheTrialAndPrintsItsPattern(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ test, bug, trial, says string }{
		{"TestExploreANotifier", "batch_replay", "tempfail_step_3_mail_to_bob_at_rcpt", "batch_replay, found by tempfail"},
		{"TestExploreANotifier", "retries_refusal", "reject_step_2_mail_to_ana", "refusal_retried, found by reject"},
		{"TestExploreANotifier", "dead_link", "clean", "partial: fails_clean"},
		{"TestExploreAProcess", "new_id", "crash_step_2_mail_to_ana_at_ack", "crash_replay, found by crash"},
	} {
		t.Run(c.bug, func(t *testing.T) {
			t.Parallel()
			run := func(pattern string) string {
				cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", pattern)
				cmd.Env = append(os.Environ(), bugVariable+"="+c.bug)
				out, err := cmd.CombinedOutput()
				testkit.Refused(t, err, "exit status 1")
				testkit.Contains(t, string(out), c.says, "--- FAIL: "+c.test+"/"+c.trial)
				return string(out)
			}
			pattern := regexp.MustCompile(`go test -run '(.*)'`).FindStringSubmatch(run(c.test + "$/^" + c.trial))
			if pattern == nil {
				t.Fatal("no pattern was printed")
			}
			if again := run(pattern[1]); strings.Count(again, "--- FAIL") != 2 || strings.Count(again, "=== RUN") > 4 {
				t.Errorf("%s runs more than its trial:\n%s", pattern[1], again)
			}
		})
	}
}
