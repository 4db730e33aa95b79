//go:build interop

package interop

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// TestConsoleExamples runs each "$ " line of the manual. Its output must hold the lines below it.
func TestConsoleExamples(t *testing.T) {
	t.Parallel()
	for _, doc := range testkit.Docs(t, "console") {
		t.Run(filepath.Base(doc), func(t *testing.T) {
			t.Parallel()
			examples := strings.Join(testkit.DocBlocks(t, doc, "console"), "")
			if strings.Contains(examples, "127.0.0.1:8025") {
				server := serve(t)
				examples = strings.NewReplacer(
					"127.0.0.1:1025", server.SMTP, "127.0.0.1:1143", server.IMAP, "http://127.0.0.1:8025", server.URL,
				).Replace(examples)
			}
			env := []string{"PATH=" + filepath.Dir(binary(t)) + ":" + os.Getenv("PATH"), "DIR=" + readersFolder(t, doc)}
			for _, example := range strings.Split("\n"+examples, "\n$ ")[1:] {
				call, shown, _ := strings.Cut(strings.TrimSpace(example), "\n")
				stdout, stderr, exit := runProgram(t, env, "sh", "-c", `cd "$DIR" && `+call)
				if want := shownExit(shown); exit != want {
					t.Errorf("%s exited with %d, and not %d\n%s%s", call, exit, want, stdout, stderr)
				}
				testkit.Shows(t, stdout+stderr, shown)
			}
		})
	}
}

// readersFolder holds what a reader of the page has: testdata/manual, and each scenario of the page and the README
// whose first line is a comment with its file's name.
func readersFolder(t *testing.T, doc string) string {
	t.Helper()
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir, os.DirFS(testkit.Path("testdata", "manual"))))
	testkit.Must(t, os.Mkdir(filepath.Join(dir, "acceptance"), 0o700))
	// Node looks for packages beside the link's target.
	testkit.Must(t, os.Symlink(appPath("agent-node", "agent.mjs"), filepath.Join(dir, "agent.mjs")))
	files := map[string]string{
		"acceptance/review.yaml":  testkit.DocBlocks(t, "README.md", "yaml")[0],
		"acceptance/payment.yaml": testkit.DocBlocks(t, "docs/scenarios.md", "yaml")[0],
	}
	for _, page := range []string{"README.md", doc} {
		text, err := os.ReadFile(testkit.Path(page))
		testkit.Must(t, err)
		for _, block := range namedScenario.FindAllStringSubmatch(string(text), -1) {
			files[block[2]] = block[1]
		}
	}
	for name, text := range files {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

var namedScenario = regexp.MustCompile("(?s)\n```ya?ml\n(# ([\\w-]+\\.yaml)\n.*?\n)```")

// shownExit is the exit status that goes with the output that the manual shows.
func shownExit(shown string) int {
	for _, state := range []struct {
		line string
		exit int
	}{{`^side_effect\b|got \d+ copies|^[1-9]\d* duplicate group`, 4}, {`^partial\b`, 1}, {`^unverified\b`, 3}} {
		if regexp.MustCompile(`(?m)` + state.line).MatchString(shown) {
			return state.exit
		}
	}
	return 0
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

func TestTheExampleOfEvidenceIsOneChain(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	ana := h.Address("ana")
	ours := strings.NewReplacer("4bf92f35", h.TraceID(), "ana@example.test", ana)
	testkit.Must(t, sendSound(h.SMTPAddr(), ana, "How was order 42?", "Tell us."))
	h.Evidence().Write([]byte(ours.Replace(testkit.DocBlocks(t, "docs/evidence.md", "json")[0])))
	h.ExpectCommand(harness.Command{TemplateVersion: "v3"})
	h.ExpectMail(harness.Mail{To: ana})
	h.Drained()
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
