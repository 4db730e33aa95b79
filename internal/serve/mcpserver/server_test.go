package mcpserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/scenario/notifier"
	"github.com/sentproof/sentproof/internal/scenario/runner"
	"github.com/sentproof/sentproof/internal/text/jsonmatch"
)

type agent struct {
	t       *testing.T
	root    string
	session *mcp.ClientSession
}

func connect(t *testing.T) agent {
	a := agent{t: t, root: t.TempDir()}
	ours, theirs := net.Pipe()
	var serving sync.WaitGroup
	serving.Go(func() {
		_ = Serve(t.Context(), Config{Root: a.root, Runner: &runner.Runner{}}, theirs, theirs)
		theirs.Close()
	})
	t.Cleanup(func() { ours.Close(); serving.Wait() })
	var err error
	a.session, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: ours, Writer: ours}, nil)
	testkit.Must(t, err)
	return a
}

// call returns a tool's result as text, which starts with "error: " if it is one.
func (a agent) call(tool, arguments string, args ...any) string {
	a.t.Helper()
	result, err := a.session.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(fmt.Sprintf(arguments, args...))})
	testkit.Must(a.t, err)
	if text := result.Content[0].(*mcp.TextContent).Text; result.IsError {
		return "error: " + text
	}
	return string(jsonmatch.Encode(result.StructuredContent))
}

func TestAgentChecksItsOwnMail(t *testing.T) {
	a := connect(t)
	var trace newTraceResult
	testkit.Must(t, json.Unmarshal([]byte(a.call("new_trace", `{}`)), &trace))
	id := trace.TraceID
	testkit.Contains(t, a.call("wait_for_mail", `{"trace_id":%q,"seconds":0.01}`, id), `"status":"unknown"`)

	log, err := os.Create(filepath.Join(a.root, "app.log"))
	testkit.Must(t, err)
	defer log.Close()
	app, err := notifier.Start(notifier.Config{SMTPAddr: trace.SMTPAddr, Log: log, Bugs: []notifier.Bug{notifier.AgentRetry}})
	testkit.Must(t, err)
	defer app.Close()
	app.PaymentFailed(id, trace.Addresses["user"], 42)

	testkit.Contains(t, a.call("wait_for_mail", `{"trace_id":%q}`, id), `"status":"fail"`, "2 copies", "Payment for order 42", "untrusted")
	testkit.Contains(t, a.call("inspect_message", `{"trace_id":%q}`, id), `"total":2`, `"role":"cta"`)
	testkit.Contains(t, a.call("follow_link", `{"trace_id":%q,"submit":{"sees":"retried"}}`, id), `"text":"Payment retried"`)
	testkit.Contains(t, a.call("follow_link", `{"trace_id":%q,"sees":"Pay for"}`, id), `"status":"fail"`)
	testkit.Contains(t, a.call("diagnose_trace", `{"trace_id":%q}`, id), `"cause":"undetermined"`)
	testkit.Contains(t, a.call("diagnose_trace", `{"trace_id":%q,"logs":["app.log"]}`, id), `"cause":"agent_retry"`)
	testkit.Contains(t, a.call("wait_for_mail", `{"trace_id":"nope"}`), "error: ", "new_trace")

	testkit.Must(t, testkit.Send(trace.SMTPAddr, testkit.Letter("a@example.test", "Away", "Confirm: https://app.invalid/c", "X-Trace-ID: "+id), "a@example.test"))
	testkit.Contains(t, a.call("wait_for_mail", `{"trace_id":%q,"subject":"Away"}`, id), `"status":"pass"`)
	testkit.Contains(t, a.call("follow_link", `{"trace_id":%q}`, id), "not allowed")
}

func TestAWrongArgumentGetsTheRightOnes(t *testing.T) {
	a := connect(t)
	testkit.Contains(t, a.call("new_trace", `{"strict":true}`), `"strict"`, "new_trace takes names, adopt, settings")
	testkit.Contains(t, a.call("wait_for_mail", `{"trace_id":"t","notContains":["a"]}`), "wait_for_mail takes", "not_contains")
	testkit.Contains(t, a.call("follow_link", `{"trace_id":"t","submit":{"feilds":{}}}`), "submit {", "fields")
	testkit.Contains(t, a.call("explore_scenario", `{"paths":[]}`), "explore_scenario takes path")
	testkit.Equal(t, "another mistake", strings.Contains(a.call("end_trace", `{"trace_id":"t"}`), "takes"), false)
}

func TestScenarios(t *testing.T) {
	a := connect(t)
	schema, err := a.session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: schemaURI})
	testkit.Must(t, err)
	testkit.Contains(t, schema.Contents[0].Text, "no_mail")
	testkit.Contains(t, a.call("validate_scenario", `{"yaml":"steps:\n- mial:"}`), `"valid":false`, `"line":2`)
	testkit.Contains(t, a.call("run_scenario", `{"yaml":"steps:\n- drained: true\n- no_mail:"}`), `"state":"complete"`)
	testkit.Contains(t, a.call("run_scenario", `{"yaml":"steps:\n- drained: true\n- mail:"}`), `"state":"partial"`, "scenario.yaml:3")

	testkit.Must(t, os.WriteFile(filepath.Join(a.root, "start.sh"), []byte("#!/bin/sh\n"), 0o700))
	_, err = scenario.Loader{}.Load(nil, scenario.Source{File: filepath.Join(a.root, "example.yaml"), Text: []byte(example)})
	testkit.Must(t, err)
}

func TestGuards(t *testing.T) {
	a := connect(t)
	outside := filepath.Join(t.TempDir(), "secret.eml")
	testkit.Must(t, os.WriteFile(outside, []byte("Subject: secret\n\nhi"), 0o600))
	testkit.Must(t, errors.Join(os.Mkdir(filepath.Join(a.root, "mail"), 0o700), os.Symlink(outside, filepath.Join(a.root, "mail", "link.eml"))))
	relative, err := filepath.Rel(a.root, outside)
	testkit.Must(t, err)
	for _, path := range []string{outside, relative, "mail/link.eml"} {
		testkit.Contains(t, a.call("inspect_message", `{"file":%q}`, path), "error: ", "outside")
		testkit.Contains(t, a.call("diagnose_trace", `{"logs":[%q]}`, path), "error: ", "outside")
		testkit.Contains(t, a.call("run_scenario", `{"path":%q}`, path), "error: ", "outside")
	}
	testkit.Contains(t, a.call("inspect_message", `{"file":"mail"}`), "error: ", "is a link")
	testkit.Contains(t, a.call("inspect_message", `{"file":"http://127.0.0.1:1"}`), "error: ", "no such file")
	for text, says := range map[string]string{
		"app: {run: [true]}\nsteps:\n- mail:":                                               "--allow-programs",
		"steps:\n- effect: {run: [true], want: 1}":                                          "--allow-programs",
		"steps:\n- mail: {subject: '${env.HOME}'}":                                          "not allowed here",
		"allow_hosts: [app.invalid]\nsteps:\n- mail:":                                       "not allowed here",
		"map_hosts: {a: app.invalid}\nsteps:\n- mail:":                                      "not allowed here",
		"mailbox: imap://app.invalid\nsteps:\n- mail:":                                      "not allowed here",
		"dir: ..\nsteps:\n- mail:":                                                          "outside",
		"app: {setup: [[true]]}\nsteps:\n- mail:":                                           "--allow-programs",
		"idle: {run: [true]}\nsteps:\n- mail:":                                              "--allow-programs",
		"clock: {run: [true]}\nsteps:\n- mail:":                                             "--allow-programs",
		"inbound: {smtp: 'app.invalid:25'}\nsteps:\n- mail:":                                "not loopback",
		"inbound: {mailbox: a@b.test}\nsteps:\n- send_mail: {file: mail/link.eml}\n- mail:": "outside",
		"logs: ['" + outside + "']\nsteps:\n- mail:":                                        "outside",
	} {
		testkit.Contains(t, a.call("run_scenario", `{"yaml":%q}`, text), "error: ", says)
	}
}
