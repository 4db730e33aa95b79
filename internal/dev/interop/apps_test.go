//go:build interop

package interop

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/smtpsink"
)

func newHarness(t *testing.T, options ...harness.Options) *harness.Harness {
	t.Helper()
	return harness.New(t, append([]harness.Options{{Within: patience}}, options...)...)
}

// startRun is for a verdict that is not meant to be complete.
func startRun(t *testing.T) *harness.Run {
	run, err := harness.Start(t.Context(), harness.Options{Within: patience})
	testkit.Must(t, err)
	t.Cleanup(func() { run.Close(t.Context()) })
	return run
}

func judged(t *testing.T, run *harness.Run, steps ...harness.Step) (record.Verdict, string) {
	for _, step := range steps {
		run.Do(t.Context(), harness.Label{}, step)
	}
	rec, verdict := run.Close(t.Context())
	return verdict, judge.Explain(rec, verdict)
}

// startApp starts one of the applications that take SMTP_PORT and HTTP_PORT, and returns its port.
func startApp(t *testing.T, name, smtpAddr string, env ...string) string {
	port := freePort(t)
	startServer(t, port, slices.Concat(smtpEnv(smtpAddr), env, []string{"HTTP_PORT=" + port, "STATE=" + t.TempDir()}), appPath(name, "start.sh"))
	return port
}

func TestDjangoPasswordReset(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	app, ana := "http://127.0.0.1:"+startApp(t, "django", h.SMTPAddr()), h.Address("ana")
	h.Open(harness.Request{URL: app + "/_state?user=ana&email=" + ana})

	h.Open(harness.Request{URL: app + "/auth/password_reset/"}).Submit(harness.Submit{Fields: map[string]string{"email": ana}})
	mail := h.ExpectMail(harness.Mail{To: ana, Subject: "Password reset"})
	mail.Click(harness.Click{Sees: "New password"}).Submit(harness.Submit{
		Fields: map[string]string{"new_password1": "a-new-one-7", "new_password2": "a-new-one-7"}, Sees: "Your password has been set",
	})
	// Before logging in, which would spend the link anyway.
	mail.Click(harness.Click{Fresh: true, Sees: "link was invalid"})
	h.Open(harness.Request{URL: app + "/auth/login/?next=/whoami"}).Submit(harness.Submit{
		Fields: map[string]string{"username": "ana", "password": "a-new-one-7"}, LandsOn: "/whoami", Sees: "ana",
	})
}

const onCall = "oncall@example.test"

func fireAlert(t *testing.T, port, trace string) {
	mustRun(t, []string{"HTTP_PORT=" + port}, appPath("alertmanager", "fire.sh"), trace)
}

func TestAlertmanagerOverSTARTTLS(t *testing.T) {
	t.Parallel()
	sink, err := harness.NewSink(harness.Options{SMTP: smtpsink.Config{TLS: smtpsink.StartTLSRequired}})
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, sink.Close()) })
	h := newHarness(t, harness.Options{Sink: sink}) // so only the trace header makes the mail this test's
	fireAlert(t, startApp(t, "alertmanager", h.SMTPAddr(), "REQUIRE_TLS=true", "SSL_CERT_FILE="+h.CAFile()), h.TraceID())
	h.ExpectMail(harness.Mail{To: onCall, Subject: "DiskFull", Contains: []string{"disk is full"}})
}

func TestTwoAlertmanagersGiveOneDuplicateGroup(t *testing.T) {
	t.Parallel()
	run := startRun(t)
	for range 2 {
		fireAlert(t, startApp(t, "alertmanager", run.SMTPAddr()), run.TraceID())
	}
	awaitRecord(t, run, func(rec *record.Record) bool { return len(rec.Messages) == 2 })
	verdict, text := judged(t, run, harness.Mail{To: onCall})
	if verdict.State != record.SideEffect || len(verdict.Duplicates) != 1 || verdict.Duplicates[0].Copies != 2 {
		t.Error(text)
	}
}

func awaitRecord(t *testing.T, run *harness.Run, holds func(*record.Record) bool) {
	t.Helper()
	eventually(t, func() bool {
		rec, err := run.Snapshot(t.Context())
		testkit.Must(t, err)
		return holds(rec)
	})
}

func TestAlertmanagerLosesAnAlertAfterA451(t *testing.T) {
	t.Parallel()
	testkit.Contains(t, mustRun(t, nil, "sh", "-c", "prometheus-alertmanager --version 2>&1"), "version 0.25")
	run := startRun(t)
	run.Do(t.Context(), harness.Label{}, harness.Fault{At: inbox.StageBody, Do: "451"})
	port := startApp(t, "alertmanager", run.SMTPAddr())
	fireAlert(t, port, run.TraceID())
	eventually(t, func() bool {
		return strings.Contains(mustRun(t, nil, "curl", "-s", "http://127.0.0.1:"+port+"/metrics"), `alertmanager_notification_latency_seconds_count{integration="email"} 1`)
	})
	verdict, text := judged(t, run, harness.Drained{}, harness.Mail{To: onCall})
	testkit.Equal(t, "state", verdict.State, record.Partial)
	testkit.Contains(t, text, "451", "the mail is lost")
}

func TestScenarioFiles(t *testing.T) {
	t.Parallel()
	out := mustRun(t, nil, binary(t), "run", appPath("django"), appPath("alertmanager"), "--within", patience.String())
	testkit.Contains(t, out, "complete: 3 runs")
}

func TestDovecot(t *testing.T) {
	t.Parallel()
	state, err := os.MkdirTemp("", "dovecot") // short, for its sockets
	testkit.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(state) })
	port := freePort(t)
	startServer(t, port, []string{"IMAP_PORT=" + port, "STATE=" + state}, appPath("dovecot", "start.sh"))
	const user = "qa@example.test"
	curl := func(path string, args ...string) string {
		return mustRun(t, nil, append([]string{"curl", "-sS", "-u", user + ":fixture", "imap://127.0.0.1:" + port + "/" + path}, args...)...)
	}
	deliver := func(folder, raw string) { curl(folder, "-T", writeFile(t, "mail.eml", raw)) }
	curl("", "-X", "CREATE Junk")
	deliver("INBOX", testkit.Letter(user, "Old", "hi"))

	h := newHarness(t, harness.Options{Mailbox: &inbox.IMAPConfig{Addr: "127.0.0.1:" + port, User: user, Password: "fixture"}})
	raw := testkit.Letter(h.Address("ana"), "New", "Grüße")
	deliver("INBOX", testkit.Letter(user, "Someone else's", "hi", "X-Trace-ID: "+h.TraceID()+"0"))
	deliver("INBOX", raw)
	deliver("Junk", testkit.Letter(user, "Filtered", "hi", "X-Trace-ID: "+h.TraceID()))
	testkit.Equal(t, "bytes", string(h.ExpectMail(harness.Mail{To: h.Address("ana")}).Raw), raw)
	testkit.Contains(t, fmt.Sprint(h.ExpectMail(harness.Mail{Subject: "Filtered"}).Findings), "junk")
	h.Close()

	mailbox := "imap://qa%40example.test@127.0.0.1:" + port
	testkit.Contains(t, mustRun(t, []string{"SENTPROOF_IMAP_PASSWORD=fixture"}, binary(t), "inspect", mailbox), "4 messages")
	testkit.Contains(t, mustRun(t, []string{"SENTPROOF_IMAP_PASSWORD=fixture"}, binary(t), "diagnose", mailbox), "No duplicates", "hide")
}
