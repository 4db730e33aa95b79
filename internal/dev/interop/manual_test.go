//go:build interop

package interop

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// TestConsoleExamples runs each "$ " line of the manual. Its output must hold the lines below it.
func TestConsoleExamples(t *testing.T) {
	t.Parallel()
	dir, server := t.TempDir(), serve(t)
	testkit.Must(t, os.CopyFS(dir, os.DirFS(testkit.Path("testdata", "manual"))))
	testkit.Must(t, os.Mkdir(filepath.Join(dir, "acceptance"), 0o700))
	for name, doc := range map[string]string{"review.yaml": "README.md", "acceptance/review.yaml": "README.md", "acceptance/payment.yaml": "docs/scenarios.md"} {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(testkit.DocBlocks(t, doc, "yaml")[0]), 0o600))
	}
	ports := strings.NewReplacer("127.0.0.1:1025", server.SMTP, "127.0.0.1:1143", server.IMAP, "http://127.0.0.1:8025", server.URL)
	env := []string{"PATH=" + filepath.Dir(binary(t)) + ":" + os.Getenv("PATH"), "DIR=" + dir}
	for _, doc := range testkit.Docs(t, "console") {
		for _, example := range strings.Split("\n"+strings.Join(testkit.DocBlocks(t, doc, "console"), ""), "\n$ ")[1:] {
			lines := strings.Split(strings.TrimSpace(example), "\n")
			stdout, stderr, exit := runProgram(t, env, "sh", "-c", `cd "$DIR" && `+ports.Replace(lines[0]))
			if found := strings.Contains(lines[0], "diagnose") && exit == 4; exit != 0 && !found {
				t.Errorf("%s: %s exited with %d\n%s%s", doc, lines[0], exit, stdout, stderr)
			}
			testkit.Contains(t, stdout, lines[1:]...)
		}
	}
}

// runModule runs JavaScript that can import the installed packages.
func runModule(t *testing.T, source string, env ...string) string {
	t.Helper()
	return mustRun(t, append(env, "DIR="+appPath("node"), "SOURCE="+source), "sh", "-c", `cd "$DIR" && node --input-type=module -e "$SOURCE"`)
}

func TestLoggerExamples(t *testing.T) {
	t.Parallel()
	for language, run := range map[string]func(source, trace string) string{
		"js":     func(source, trace string) string { return runModule(t, source, trace) },
		"python": func(source, trace string) string { return mustRun(t, []string{trace}, "python3", "-c", source) },
	} {
		h := newHarness(t)
		h.Evidence().Write([]byte(run(testkit.DocBlocks(t, "docs/evidence.md", language)[0], "TRACE="+h.TraceID())))
		line := h.ExpectDecision(harness.Decision{Action: "send_review_request", Input: map[string]int{"order": 42}})
		testkit.Equal(t, language+" has a time", line.Time.IsZero(), false)
		h.Evidence().Write([]byte(`{"evidence":"refusal","reason":"an example","trace_id":"` + h.TraceID() + `"}` + "\n"))
	}
}

func TestProviderSetUpLines(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	runModule(t, `
import mail from '@sendgrid/mail';
import {SESv2Client, SendEmailCommand} from '@aws-sdk/client-sesv2';
import {Resend} from 'resend';
import {ServerClient} from 'postmark';
import Mailgun from 'mailgun.js';
const {URL_OF_SINK: url, TO: to} = process.env, from = 'shop@example.test', text = 'Hello';
const options = {region: 'us-east-1', defaultsMode: 'standard', credentials: {accessKeyId: 'a', secretAccessKey: 'b'}};
mail.setApiKey('SG.anything');
`+testkit.DocBlocks(t, "docs/providers.md", "js")[0]+`
await mail.send({from, to, text, subject: 'sendgrid'});
await ses.send(new SendEmailCommand({FromEmailAddress: from, Destination: {ToAddresses: [to]}, Content: {Simple: {Subject: {Data: 'ses'}, Body: {Text: {Data: text}}}}}));
await resend.emails.send({from, to, text, subject: 'resend'});
await postmark.sendEmail({From: from, To: to, TextBody: text, Subject: 'postmark'});
await mailgun.messages.create('example.test', {from, to, text, subject: 'mailgun'});
`, "URL_OF_SINK="+h.ProviderURL(), "TO="+h.Address("ana"))
	for _, name := range []string{"sendgrid", "ses", "resend", "postmark", "mailgun"} {
		testkit.Equal(t, "provider", h.ExpectMail(harness.Mail{Subject: name}).Provider.Name, name)
	}
	h.Drained()
}

// mcpCall returns the real binary's call, as the manual configures it for an MCP client.
func mcpCall(t *testing.T) []string {
	t.Helper()
	var config struct {
		MCPServers map[string]struct{ Args []string }
	}
	testkit.Must(t, json.Unmarshal([]byte(testkit.DocBlocks(t, "docs/mcp.md", "json")[0]), &config))
	return append([]string{binary(t)}, config.MCPServers["sentproof"].Args...)
}
