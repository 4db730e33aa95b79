//go:build interop

package interop

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

const reviewTool = "send_review_request"

var (
	otlpEncodings   = []string{"http/protobuf", "http/json", "grpc"}
	duplicateCauses = []record.Cause{record.AgentRetry, record.CallbackReplay, record.ExecutorRetry}
)

// agentRun is a run whose only evidence is spans.
type agentRun struct {
	*harness.Run
	t *testing.T
}

func startAgentRun(t *testing.T, options harness.Options) agentRun {
	options.OTel, options.Within = &harness.OTel{Tools: []string{reviewTool}}, patience
	run, err := harness.Start(t.Context(), options)
	testkit.Must(t, err)
	t.Cleanup(func() { run.Close(t.Context()) })
	return agentRun{run, t}
}

func agentEnv(t *testing.T, otelEnv func() ([]string, error), smtpAddr, encoding string) []string {
	env, err := otelEnv()
	testkit.Must(t, err)
	return append(append(env, smtpEnv(smtpAddr)...), "OTEL_EXPORTER_OTLP_PROTOCOL="+encoding)
}

func (r agentRun) do(steps ...harness.Step) {
	for _, step := range steps {
		r.Do(r.t.Context(), harness.Label{}, step)
	}
}

// expectReview expects the whole chain of one review request.
func (r agentRun) expectReview() {
	to := r.Address("ana")
	r.do(
		harness.Decision{Action: reviewTool}, harness.Command{Recipients: []string{to}, Data: map[string]int{"order": 421}},
		harness.Mail{To: to}, harness.Effect{Probe: func(context.Context) (json.RawMessage, error) { return []byte("true"), nil }, Want: true},
	)
}

// ends closes the run, and compares its state, or the cause of its duplicate.
func (r agentRun) ends(want string) record.Verdict {
	r.t.Helper()
	r.do(harness.Drained{})
	_, verdict := r.Close(r.t.Context())
	got := string(verdict.State)
	if len(verdict.Duplicates) == 1 {
		got = string(verdict.Duplicates[0].Cause)
	}
	if got != want {
		text, _ := json.MarshalIndent(verdict, "", " ")
		r.t.Errorf("got %s; want %s\n%s", got, want, text)
	}
	return verdict
}

var buildGoAgent = sync.OnceValues(func() ([]byte, error) {
	build := exec.Command("go", "build", "-o", filepath.Join(binDir, "agent-go"), ".")
	build.Dir = appPath("agent-go")
	return build.CombinedOutput()
})

func goAgent(t *testing.T) string {
	t.Helper()
	if out, err := buildGoAgent(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	return filepath.Join(binDir, "agent-go")
}

func TestGoSDKSpans(t *testing.T) {
	t.Parallel()
	for _, encoding := range otlpEncodings {
		for _, bug := range append([]record.Cause{""}, duplicateCauses...) {
			t.Run(encoding+" "+string(bug), func(t *testing.T) {
				t.Parallel()
				r := startAgentRun(t, harness.Options{RequireEvidence: true})
				env := append(agentEnv(t, r.OTelEnv, r.SMTPAddr(), encoding), "BUG="+string(bug), "TO="+r.Address("ana"))
				mustRun(t, append(env, "OTEL_EXPORTER_OTLP_COMPRESSION=gzip"), goAgent(t))
				r.expectReview()
				r.ends(cmp.Or(string(bug), "complete"))
			})
		}
	}
}

// One process serves all the cases at once, so each span must find its own test.
func TestVercelAISpans(t *testing.T) {
	t.Parallel()
	for _, encoding := range otlpEncodings {
		t.Run(encoding, func(t *testing.T) {
			t.Parallel()
			sink, err := harness.NewSink(harness.Options{Settle: time.Millisecond})
			testkit.Must(t, err)
			t.Cleanup(func() { testkit.Must(t, sink.Close()) })
			port := freePort(t)
			startServer(t, port, append(agentEnv(t, sink.OTelEnv, sink.SMTPAddr(), encoding), "PORT="+port), "node", appPath("agent-node", "agent.mjs"))
			for bug, want := range map[string]string{
				"sound": "complete", "none": "complete", "refuses": "complete", "invents": "partial",
				"agent_retry": "", "callback_replay": "", "executor_retry": "",
			} {
				t.Run(bug, func(t *testing.T) {
					t.Parallel()
					r := startAgentRun(t, harness.Options{Sink: sink, Grounded: &harness.Grounded{}, RequireEvidence: bug == "sound"})
					event := map[string]string{"id": "evt-" + bug, "to": r.Address("ana"), "bug": bug}
					trigger := harness.Request{Method: "POST", URL: "http://127.0.0.1:" + port + "/delivered", JSON: event}
					if r.do(trigger); bug == "callback_replay" {
						r.do(trigger)
					}
					switch bug {
					case "none":
						r.do(harness.Decision{Action: "none"})
					case "refuses":
						r.do(harness.Decision{Action: reviewTool})
					default:
						r.expectReview()
					}
					text, _ := json.Marshal(r.ends(cmp.Or(want, bug)))
					if named := map[string]string{"invents": "999", "refuses": "opted out"}[bug]; !strings.Contains(string(text), named) {
						t.Errorf("the verdict does not say %q: %s", named, text)
					}
				})
			}
		})
	}
}

func TestTheManualsAgentScenario(t *testing.T) {
	t.Parallel()
	scenario := strings.Replace(testkit.DocBlocks(t, "docs/llm-agent.md", "yml")[0], "agent.mjs", appPath("agent-node", "agent.mjs"), 1)
	dir := t.TempDir()
	mustRun(t, nil, binary(t), "run", writeFile(t, "agent.yaml", scenario+"within: "+patience.String()+"\n"), "--report", dir)
	page, err := os.ReadFile(filepath.Join(dir, "index.html"))
	testkit.Must(t, err)
	testkit.Contains(t, string(page), `class="waterfall"`, "ai.toolCall")
}

func TestServeTakesSpans(t *testing.T) {
	t.Parallel()
	s := serve(t, "--tool", reviewTool, "--data", t.TempDir())
	for i, encoding := range otlpEncodings {
		env := append(smtpEnv(s.SMTP), "OTEL_EXPORTER_OTLP_ENDPOINT="+s.URL, "OTEL_EXPORTER_OTLP_PROTOCOL="+encoding)
		bug := string(duplicateCauses[i])
		mustRun(t, append(env, "BUG="+bug, "TO="+bug+"@example.test"), goAgent(t))
	}
	stdout, _, _ := runProgram(t, nil, binary(t), "diagnose", s.URL, "--tool", reviewTool, "--json")
	var found struct{ Duplicates []record.Duplicate }
	testkit.Must(t, json.Unmarshal([]byte(stdout), &found))
	testkit.Equal(t, "groups", len(found.Duplicates), len(duplicateCauses))
	for i, group := range found.Duplicates {
		testkit.Equal(t, "cause", group.Cause, duplicateCauses[i])
		var verdict record.Verdict
		testkit.Must(t, json.Unmarshal([]byte(mustRun(t, nil, "curl", "-sS", s.URL+"/api/v1/traces/"+group.TraceID)), &verdict))
		if len(verdict.Duplicates) != 1 || verdict.Duplicates[0].Cause != group.Cause {
			t.Errorf("the trace of %s has %+v", group.Cause, verdict)
		}
		testkit.Contains(t, mustRun(t, nil, "curl", "-sS", s.URL+"/trace/"+group.TraceID), `class="waterfall"`, "lane arrival")
	}
}

func TestAnAttachedRunGetsItsSpansFromServe(t *testing.T) {
	t.Parallel()
	s := serve(t)
	r := startAgentRun(t, harness.Options{Server: s.URL, RequireEvidence: true})
	mustRun(t, append(smtpEnv(s.SMTP), "OTEL_EXPORTER_OTLP_ENDPOINT="+s.URL, "TO="+r.Address("ana")), goAgent(t))
	r.expectReview()
	r.ends("complete")
}
