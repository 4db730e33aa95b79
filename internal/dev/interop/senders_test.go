//go:build interop

package interop

import (
	"slices"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/smtpsink"
)

func senderEnv(smtpAddr, to, trace string, more ...string) []string {
	return slices.Concat(smtpEnv(smtpAddr), []string{"TO=" + to, "TRACE=" + trace}, more)
}

func TestSenders(t *testing.T) {
	t.Parallel()
	h := newHarness(t, harness.Options{SMTP: smtpsink.Config{TLS: smtpsink.StartTLS}})
	raw := testkit.Letter(h.Address("curl"), "Hi", ".a line with a dot\n..and two")
	for name, args := range map[string][]string{
		"nodemailer": {"node", appPath("node", "send.mjs")},
		"smtplib":    {"python3", appPath("python", "send.py")},
		"swaks": {"swaks", "--server", h.SMTPAddr(), "--to", h.Address("swaks"), "--from", "a@example.test", "--helo", "client", "--pipeline",
			"--tls", "--auth", "CRAM-MD5", "--auth-user", "a", "--auth-password", "b"},
		"curl": {"curl", "-sS", "smtp://" + h.SMTPAddr(), "--ssl-reqd", "--cacert", h.CAFile(), "-u", "a:b", "--login-options", "AUTH=LOGIN",
			"--mail-from", "a@example.test", "--mail-rcpt", h.Address("curl"), "-T", writeFile(t, "mail.eml", raw)},
	} {
		mustRun(t, senderEnv(h.SMTPAddr(), h.Address(name), h.TraceID(), "NODE_EXTRA_CA_CERTS="+h.CAFile(), "SMTP_USER=a", "SMTP_PASS=b"), args...)
		if mail := h.ExpectMail(harness.Mail{To: h.Address(name)}); name == "curl" {
			testkit.Equal(t, "bytes", string(mail.Raw), raw)
		}
	}
	h.Drained()
}

func TestTemplateLibraries(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	for _, kind := range []string{"mjml", "react"} {
		mustRun(t, senderEnv(h.SMTPAddr(), h.Address(kind), h.TraceID(), "HTTP_PORT=1"), "node", appPath("node", "send.mjs"), kind)
		mail := h.ExpectMail(harness.Mail{To: h.Address(kind), Contains: []string{"Grüße"}})
		testkit.Equal(t, kind, []string{mail.CTA.URL, mail.Content.Unsubscribe.Link},
			[]string{"http://127.0.0.1:1/confirm?token=" + strings.Repeat("a1B2", 16) + "&next=%2Fhome", "http://127.0.0.1:1/unsubscribe?u=42&sig=abc"})
	}
	h.Drained()
}

func TestRetryAfterADroppedReplyIsLostAck(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"node", appPath("node", "send.mjs")}, {"python3", appPath("python", "send.py")}, {"node", appPath("node", "provider.mjs"), "ses"}} {
		run := startRun(t)
		url, err := run.ProviderURL()
		testkit.Must(t, err)
		run.Do(t.Context(), harness.Label{}, harness.Fault{At: inbox.StageAck, Do: "drop"})
		mustRun(t, senderEnv(run.SMTPAddr(), run.Address("ana"), run.TraceID(), "RETRY=1", "ATTEMPTS=3", "PROVIDER_URL="+url, "BCC="+run.Address("bob")), args...)
		verdict, text := judged(t, run, harness.Mail{To: run.Address("ana")}, harness.Drained{})
		if len(verdict.Duplicates) == 0 || verdict.Duplicates[0].Cause != record.LostAck || !slices.Contains(verdict.Duplicates[0].Differences, "Message-ID") {
			t.Errorf("%v: %s", args, text)
		}
	}
}

func TestProviderSDKs(t *testing.T) {
	t.Parallel()
	server := serve(t)
	for name, errorType := range map[string]string{
		"sendgrid": "ResponseError", "ses": "TooManyRequestsException", "resend": "rate_limit_exceeded", "postmark": "RateLimitExceededError", "mailgun": "MailgunAPIError",
	} {
		t.Run(name, func(t *testing.T) {
			// Only the trace makes mail to these addresses the test's.
			h, to, bcc := newHarness(t, harness.Options{Server: server.URL}), name+"@example.test", "archive@example.test"
			send := func() string {
				return mustRun(t, []string{"PROVIDER_URL=" + h.ProviderURL(), "TO=" + to, "BCC=" + bcc, "TRACE=" + h.TraceID()}, "node", appPath("node", "provider.mjs"), name)
			}
			h.Fault(harness.Fault{At: inbox.StageBody, Do: "429", To: to})
			testkit.Equal(t, "the scripted error", send(), errorType+" 429\n")
			testkit.Equal(t, "the next try", send(), "sent\n")
			mail := h.ExpectMail(harness.Mail{To: to, Bcc: []string{bcc}, Subject: "Grüße", Contains: []string{"invoice is attached"}})
			testkit.Equal(t, "attachment", mail.Attachments[0].Filename+" "+string(mail.Attachments[0].Data), "invoice.txt total: 42")
			h.Drained()
		})
	}
}

func TestMCPClient(t *testing.T) {
	t.Parallel()
	for bug, want := range map[string]string{"": `"state":"complete"`, "inert_link": `"state":"partial"`} {
		client := []string{"node", appPath("node", "mcp.mjs"), testkit.Path("scenarios"), `{"path":"review-request.yaml","vars":{"bugs":"` + bug + `"}}`}
		testkit.Contains(t, mustRun(t, nil, append(client, mcpCall(t)...)...), want)
	}
}
