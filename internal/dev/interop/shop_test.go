//go:build interop

package interop

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// shopScenario returns one of the shop's scenarios, with pairs of old and new text replaced.
func shopScenario(t *testing.T, name string, edits ...string) string {
	text, err := os.ReadFile(appPath("shop", name))
	testkit.Must(t, err)
	edits = append(edits, "app.py", appPath("shop", "app.py"))
	return writeFile(t, name, strings.NewReplacer(edits...).Replace(string(text)))
}

func runShop(t *testing.T, file, bug string, want record.State, says string, flags ...string) {
	t.Helper()
	out, errs, exit := runProgram(t, nil, append([]string{binary(t), "run", file, "--var", "bug=" + bug, "--within", "20s"}, flags...)...)
	if exit != want.ExitCode() || !strings.Contains(out, says) {
		t.Errorf("exit status %d, want %s with %q:\n%s%s", exit, want, says, out, errs)
	}
}

func TestShopsContentBugs(t *testing.T) {
	t.Parallel()
	for bug, c := range map[string]struct {
		want record.State
		says string
	}{
		"":                     {record.Complete, "complete"},
		"everyone_in_to":       {record.Partial, "recipients_exposed"},
		"shared_token":         {record.Partial, "token_shared"},
		"attachment_carried":   {record.Partial, "attachment_misdirected"},
		"twice_with_timestamp": {record.SideEffect, "2 copies"},
	} {
		t.Run(bug, func(t *testing.T) {
			t.Parallel()
			runShop(t, appPath("shop", "receipt.yaml"), bug, c.want, c.says, "--strict")
		})
	}
	t.Run("late_copy", func(t *testing.T) {
		t.Parallel()
		undrained := shopScenario(t, "receipt.yaml", `- drained: {http: "${base}/queue", path: pending}`, "", "steps:", "settle: 6s\nsteps:")
		runShop(t, undrained, "late_copy", record.SideEffect, "2 copies")
	})
}

func TestShopsTimeBugs(t *testing.T) {
	t.Parallel()
	const hook = `clock: {http: {url: "${base}/clock", json: {offset: "${clock.offset:json}"}}}`
	for how, clock := range map[string]string{"hook": hook, "faketime": "clock: faketime"} {
		for bug, c := range map[string]struct {
			want record.State
			says string
		}{
			"":                   {record.Complete, "complete"},
			"reminds_anyway":     {record.SideEffect, "Please confirm order 42"},
			"link_never_expires": {record.Partial, "Is this your order"},
		} {
			t.Run(how+" "+bug, func(t *testing.T) {
				t.Parallel()
				runShop(t, shopScenario(t, "time.yaml", "clock: faketime", clock), bug, c.want, c.says)
			})
		}
	}
}

func TestFakeTimeWakesNodesTimers(t *testing.T) {
	t.Parallel()
	h := newHarness(t, harness.Options{FakeTime: true, Settle: 200 * time.Millisecond})
	_, smtpPort, _ := net.SplitHostPort(h.SMTPAddr())
	app := "http://127.0.0.1:" + h.StartApp(harness.App{
		Run: []string{"node", appPath("timers", "remind.mjs")}, Ready: "http://127.0.0.1:${port}",
		Env: map[string]string{"SMTP_PORT": smtpPort, "HTTP_PORT": "${port}"},
	})
	h.Open(harness.Request{URL: app + "/?to=" + h.Address("ana")})
	h.Advance(23 * time.Hour)
	h.ExpectNoMail(harness.NoMail{})
	h.Advance(2 * time.Hour)
	mail := h.ExpectMail(harness.Mail{To: h.Address("ana")})
	testkit.Equal(t, "it came tomorrow", time.Until(mail.Received) > 24*time.Hour, true)
}

func TestAGoProgramUnderFakeTimeIsNeverAPass(t *testing.T) {
	t.Parallel()
	scenario := func(run string) string {
		return writeFile(t, "go.yaml", `name: go
clock: faketime
app:
  run: `+run+`
  env: {SMTP_PORT: "${smtp.port}", HTTP_PORT: "${port}", SELF: "${sentproof}"}
  ready: http://127.0.0.1:${port}/healthz
steps:
  - advance: 1d
  - no_mail: {for: 1ms}
`)
	}
	for file, want := range map[string]int{scenario(`[` + binary(t) + `, notifier]`): 2, scenario(`[sh, -c, "$SELF notifier; true"]`): 3} {
		out, errs, exit := runProgram(t, nil, binary(t), "run", file)
		testkit.Equal(t, out+errs, exit, want)
		testkit.Contains(t, out+errs, "is a Go program")
	}
	missing := []string{"SENTPROOF_LIBFAKETIME=" + filepath.Join(t.TempDir(), "none.so")}
	_, errs, exit := runProgram(t, missing, binary(t), "run", appPath("shop", "time.yaml"))
	testkit.Equal(t, errs, exit, 2)
	testkit.Contains(t, errs, "apt-get install faketime")
}
