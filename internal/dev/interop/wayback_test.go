//go:build interop

package interop

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// debianPython has the packages that apt installs.
const debianPython = "/usr/bin/python3"

var withFile = harness.Reply{Text: "Yes, grüß dich", Attachments: []harness.File{{Filename: "note.txt", Data: []byte("table 7")}}}

func portOf(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}

func mailTo(t *testing.T, smtpAddr, to string) harness.Mail {
	testkit.Must(t, testkit.Send(smtpAddr, testkit.Letter(to, "Shall we book?", "Reply yes.", "Message-ID: <1@example.test>"), to))
	return harness.Mail{To: to}
}

func TestProvidersOwnVerifiers(t *testing.T) {
	t.Parallel()
	for provider, want := range map[string][]string{
		"sendgrid": {"delivered", "bounce", "bounce", "spamreport", "received Yes, grüß dich table 7"},
		"resend":   {"email.delivered", "email.bounced", "email.bounced", "email.complained", "received Yes, grüß dich table 7"},
		"ses":      {"Delivery", "Bounce", "Bounce", "Complaint", "Received"},
	} {
		start := func(t *testing.T, path string) (*harness.Run, string) {
			port := freePort(t)
			app := "http://127.0.0.1:" + port
			run, err := harness.Start(t.Context(), harness.Options{
				Within:   patience,
				Webhooks: &harness.Webhooks{Provider: provider, URL: app + path}, Inbound: &harness.Inbound{Provider: provider, URL: app + path},
			})
			testkit.Must(t, err)
			api, err := run.ProviderURL()
			testkit.Must(t, err)
			env := []string{"PROVIDER=" + provider, "SECRET=" + run.WebhookSecret(), "PORT=" + port, "RESEND_BASE_URL=" + api}
			startServer(t, port, env, "node", appPath("webhooks", "verify.mjs"))
			return run, app
		}
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			run, app := start(t, "/")
			_, text := judged(t, run, mailTo(t, run.SMTPAddr(), run.Address("ana")),
				harness.Delivered{}, harness.Bounce{Times: 2}, harness.Complain{}, withFile,
				harness.Effect{Probe: run.Fetch(harness.Request{URL: app}), Want: want}, harness.Drained{})
			testkit.Contains(t, text, "complete: ")

			run, _ = start(t, "/altered")
			_, text = judged(t, run, mailTo(t, run.SMTPAddr(), run.Address("ana")), harness.Bounce{}, harness.Drained{})
			testkit.Contains(t, text, "partial: ", "status 401", "ignature")
		})
	}
}

func TestDjangoWithAnymail(t *testing.T) {
	t.Parallel()
	for provider, c := range map[string]struct{ backend, softBounce string }{
		"sendgrid": {"sendgrid", "bounced"}, "postmark": {"postmark", "bounced"},
		"mailgun": {"mailgun", "deferred"}, "ses": {"amazon_ses", "bounced"},
	} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			port := freePort(t)
			app := "http://127.0.0.1:" + port
			hooks := app + "/anymail/" + c.backend
			h := newHarness(t, harness.Options{
				Webhooks: &harness.Webhooks{Provider: provider, URL: hooks + "/tracking/"},
				Inbound:  &harness.Inbound{Provider: provider, URL: hooks + "/inbound/"},
			})
			env := []string{"PROVIDER=" + c.backend, "PROVIDER_URL=" + h.ProviderURL(), "SECRET=" + h.WebhookSecret(), "PORT=" + port}
			startServer(t, port, env, debianPython, "-B", appPath("anymail", "app.py"))

			h.Open(harness.Request{URL: app + "/ask?to=" + h.Address("ana")})
			mail := h.ExpectMail(harness.Mail{To: h.Address("ana")})
			mail.Delivered(harness.Delivered{})
			mail.Bounce(harness.Bounce{Kind: "soft"})
			mail.Bounce(harness.Bounce{})
			mail.Complain(harness.Complain{})
			mail.Reply(harness.Reply{Text: "No"})
			mail.Reply(withFile)
			const about, thread = " known=True order=42 tags=offer", " | desk+42@example.test | known=True | thread=True"
			h.ExpectEffect(harness.Effect{Probe: h.Fetch(harness.Request{URL: app + "/seen"}), Want: []string{
				"delivered" + about, c.softBounce + about, "bounced" + about, "complained" + about,
				"Re: Shall we book? | No" + thread, "Re: Shall we book? | Yes, grüß dich" + thread + " | note.txt=table 7",
			}})
			h.Drained()
		})
	}
}

func TestRealProgramsReadWhatComesBack(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"IMAP_PORT", "POP3_PORT", "LISTEN_SMTP", "LISTEN_LMTP"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			port, listener := freePort(t), "127.0.0.1:"+freePort(t)
			inbound := map[string]harness.Inbound{"LISTEN_SMTP": {SMTP: listener}, "LISTEN_LMTP": {LMTP: listener}}[way]
			if inbound == (harness.Inbound{}) {
				inbound.Mailbox = "desk@example.test"
			}
			h := newHarness(t, harness.Options{Inbound: &inbound})
			addr := map[string]string{"IMAP_PORT": h.IMAPAddr(), "POP3_PORT": h.POP3Addr(), "LISTEN_SMTP": listener, "LISTEN_LMTP": listener}[way]
			startServer(t, port, append(smtpEnv(h.SMTPAddr()), "PORT="+port, way+"="+portOf(addr)), debianPython, appPath("helpdesk", "desk.py"))
			ask := func(name string) *harness.Delivery {
				h.Open(harness.Request{URL: "http://127.0.0.1:" + port + "/ask/" + h.Address(name)})
				return h.ExpectMail(harness.Mail{To: h.Address(name)})
			}
			ana := ask("ana")
			ana.Reply(harness.Reply{Auto: true})
			ana.Bounce(harness.Bounce{Kind: "soft"})
			ana.Reply(withFile)
			h.ExpectMail(harness.Mail{To: ana.Recipient, Subject: "Booked"})
			ask("bob").Bounce(harness.Bounce{})
			ask("cy").Complain(harness.Complain{})
			ask("di").Unsubscribe(harness.Unsubscribe{Via: "mailto", Effect: &harness.Effect{
				Probe: h.Fetch(harness.Request{URL: "http://127.0.0.1:" + port}), Path: "suppressed",
				Want: []string{h.Address("bob"), h.Address("cy"), h.Address("di")},
			}})
			h.Drained()
		})
	}
}

func TestTheManualsBookingDesk(t *testing.T) {
	t.Parallel()
	scenario := testkit.DocBlocks(t, "docs/replies.md", "yml")[0]
	scenario = strings.Replace(scenario, "python3, desk.py", debianPython+", "+appPath("helpdesk", "desk.py"), 1)
	play := func(text string) (string, int) {
		stdout, stderr, exit := runProgram(t, nil, binary(t), "run", writeFile(t, "desk.yaml", text), "--within", patience.String())
		return stdout + stderr, exit
	}
	output, exit := play(scenario)
	testkit.Equal(t, output, exit, 0)

	output, exit = play(strings.Replace(scenario, "env: {", `env: {ANSWERS_ROBOTS: "1", `, 1))
	testkit.Equal(t, output, exit, 4)
	output = regexp.MustCompile(`ana\.\w+@`).ReplaceAllString(output, "ana@")
	for line := range strings.Lines(testkit.DocBlocks(t, "docs/replies.md", "text")[0]) {
		testkit.Contains(t, output, strings.TrimSpace(line))
	}
}

func TestFetchmailReadsTheMailbox(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]string{"IMAP": {"--idle"}, "POP3": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHarness(t, harness.Options{Inbound: &harness.Inbound{Mailbox: "shop@example.test"}})
			mail := h.ExpectMail(mailTo(t, h.SMTPAddr(), h.Address("ana")))
			out := filepath.Join(t.TempDir(), "out")
			addr := map[string]string{"IMAP": h.IMAPAddr(), "POP3": h.POP3Addr()}[name]
			rc := writeFile(t, "rc", "poll 127.0.0.1 protocol "+name+" service "+portOf(addr)+` user shop password any sslproto "" mda "cat >>`+out+`"`)
			env, command := []string{"FETCHMAILHOME=" + t.TempDir()}, append([]string{"fetchmail", "-f", rc, "--pidfile", rc + ".pid"}, options...)
			holds := func(text string) {
				h.ExpectEffect(harness.Effect{Want: true, Probe: harness.ProbeOf(func(context.Context) (bool, error) {
					got, _ := os.ReadFile(out) // it is not there at first
					return strings.Contains(string(got), text), nil
				})})
			}
			mail.Reply(harness.Reply{Text: ".first"})
			if name == "POP3" {
				mustRun(t, env, command...)
				holds("\n.first")
			} else {
				// It never ends, so only IDLE can tell it of the second.
				startServer(t, portOf(addr), env, command...)
				holds("\n.first")
				mail.Reply(harness.Reply{Text: "second"})
				holds("\nsecond")
			}
			h.Drained()
		})
	}
}

func TestSisimaiAndFluflReadTheReports(t *testing.T) {
	t.Parallel()
	run, err := harness.Start(t.Context(), harness.Options{Within: patience, Inbound: &harness.Inbound{Mailbox: "shop@example.test"}})
	testkit.Must(t, err)
	ana := run.Address("ana")
	for _, step := range []harness.Step{
		mailTo(t, run.SMTPAddr(), ana), harness.Bounce{}, harness.Bounce{Kind: "soft"}, harness.Complain{}, harness.Reply{Auto: true},
	} {
		run.Do(t.Context(), harness.Label{}, step)
	}
	rec, err := run.Snapshot(t.Context())
	testkit.Must(t, err)
	ended, cancel := context.WithCancel(t.Context())
	cancel() // nobody will read the mailbox
	run.Close(ended)

	const sisimai = `print join " ", $_->recipient->address, $_->reason, $_->deliverystatus || $_->feedbacktype, $_->softbounce
for @{Sisimai->make($ARGV[0], vacation => 1)}`
	const flufl = `import email, sys, flufl.bounce
print(*map(len, flufl.bounce.all_failures(email.message_from_file(open(sys.argv[1])))))`
	for i, want := range []struct {
		kind           record.SentKind
		sisimai, flufl string
	}{
		{record.SentHardBounce, "userunknown 5.1.1 0", "0 1\n"},
		{record.SentSoftBounce, "mailboxfull 4.2.2 1", "1 0\n"},
		{record.SentComplaint, "feedback abuse -1", "0 0\n"},
		{record.SentAutoReply, "vacation  -1", "0 0\n"},
	} {
		testkit.Equal(t, "kind", rec.Sent[i].Kind, want.kind)
		file := writeFile(t, "report.eml", string(rec.Sent[i].Raw))
		testkit.Equal(t, "Sisimai", mustRun(t, nil, "perl", "-MSisimai", "-e", sisimai, file), ana+" "+want.sisimai)
		testkit.Equal(t, "flufl's temporary and permanent failures", mustRun(t, nil, debianPython, "-c", flufl, file), want.flufl)
	}
}
