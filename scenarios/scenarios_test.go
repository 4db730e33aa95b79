package scenarios_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/report"
	"github.com/sentproof/sentproof/internal/scenario/notifier"
	"github.com/sentproof/sentproof/internal/transport/process"
	"github.com/sentproof/sentproof/scenarios"
)

// roleVariable makes the test binary stand in for the programs that scenarios start.
const roleVariable = "SCENARIOS_TEST_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(roleVariable) == "" {
		os.Setenv(roleVariable, "1")
		os.Setenv("GORACE", "atexit_sleep_ms=0")
		os.Exit(m.Run())
	}
	if err := actAs(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func actAs(role string, args []string) error {
	switch role {
	case "notifier":
		if os.Getenv("BUGS") == "does_nothing" {
			return http.ListenAndServe("127.0.0.1:"+os.Getenv("HTTP_PORT"), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, `{"drained":true}`) }))
		}
		return notifier.Main(context.Background(), os.Getenv, os.Stdout)
	case "mail": // address, recipient, body
		return testkit.Send(args[0], testkit.Letter(args[1], "Done", args[2], "X-Job: 7"), args[1])
	case "write":
		return os.WriteFile(args[0], []byte(args[1]), 0o600)
	case "read":
		text, err := os.ReadFile(args[0])
		os.Stdout.Write(text)
		return err
	case "once": // a file that only the first may make, and then a mail's arguments
		lock, err := os.OpenFile(args[0], os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		lock.Close()
		return actAs("mail", args[1:])
	case "attach": // address, recipient, file name, text
		body := "--b\nContent-Type: text/plain\n\nSee the file.\n--b\nContent-Type: text/csv\n" +
			"Content-Disposition: attachment; filename=" + args[2] + "\n\n" + args[3] + "\n--b--"
		return testkit.Send(args[0], testkit.Letter(args[1], "File", body, "Content-Type: multipart/mixed; boundary=b"), args[1])
	case "greeting": // a port
		conn, err := net.Dial("tcp", "127.0.0.1:"+args[0])
		if err == nil {
			_, err = io.CopyN(os.Stdout, conn, 4)
		}
		return err
	case "echo":
		fmt.Println(strings.Join(args, " "))
		return nil
	case "hang":
		time.Sleep(time.Hour)
	}
	return errors.New(strings.Join(args, " "))
}

func options(t *testing.T, vars ...string) scenarios.Options {
	self, err := os.Executable()
	testkit.Must(t, err)
	o := scenarios.Options{Vars: map[string]string{"sentproof": self}, Parallel: 4, Within: time.Minute, Settle: 30 * time.Millisecond}
	for pair := range slices.Chunk(vars, 2) {
		o.Vars[pair[0]] = pair[1]
	}
	return o
}

func TestBundledSuite(t *testing.T) { scenarios.Test(t, ".", options(t)) }

func TestBundledSuiteFailsANotifierThatDoesNothing(t *testing.T) {
	o := options(t, "bugs", "does_nothing")
	o.Within, o.Parallel = time.Second, 8
	results, err := scenarios.Run(t.Context(), ".", o)
	testkit.Must(t, err)
	names, err := fs.Glob(scenarios.Bundled(), "*.yaml")
	testkit.Must(t, err)
	testkit.Equal(t, "runs", len(results), len(names))
	for _, result := range results {
		if result.Verdict.State == record.Complete {
			t.Errorf("%s is complete", result.File)
		}
	}
}

// run runs one scenario, in which @ is the test binary.
func run(t *testing.T, text string) (scenarios.Result, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.yml")
	text = strings.ReplaceAll(text, "[@", `["${sentproof}"`)
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
	o := options(t)
	if !strings.Contains(text, "${sentproof}") {
		o.Vars = nil
	}
	results, err := scenarios.Run(t.Context(), path, o)
	testkit.Must(t, err)
	return results[0], report.Run{Record: results[0].Record, Verdict: results[0].Verdict}.Explain()
}

func batchJob(records string) string {
	return `steps:
  - run: [@, write, "${tmp}/rows", "` + records + `"]
  - run: [@, mail, "${smtp.addr}", "${address.ops}", "12 records were written"]
  - drained: true
  - effect: {run: [@, read, "${tmp}/rows"], ids: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], within: 50ms}
  - mail: {to: "${address.ops}"}
`
}

const notifierApp = `app:
  run: [@, notifier]
  env: {SMTP_PORT: "${smtp.port}", HTTP_PORT: "${port}"}
  ready: tcp://127.0.0.1:${port}
`

func TestVerdicts(t *testing.T) {
	t.Setenv("APP_PASSWORD", "hunter2-hunter2")
	for name, c := range map[string]struct {
		state record.State
		text  string
		says  []string
	}{
		"12 records":        {record.Complete, batchJob("[1,2,3,4,5,6,7,8,9,10,11,12]"), nil},
		"9 records":         {record.Partial, batchJob("[1,2,3,4,5,6,7,8,9]"), []string{"missing   10, 11, 12", "do not send the mail again"}},
		"a repeated record": {record.SideEffect, batchJob("[1,2,3,4,5,6,7,8,9,10,11,12,12]"), []string{"12"}},
		"unreadable":        {record.Unverified, strings.Replace(batchJob("[]"), `read, "${tmp}/rows`, `read, "${tmp}/gone`, 1), []string{"the probe failed", "gone"}},
		"saved values": {record.Complete, `steps:
  - run: [@, mail, "${smtp.addr}", "${address.ana}", "Your code is 004521. Confirm: http://127.0.0.1:1/c?t=1"]
  - mail: {save: {code: code, next: link, job: header.X-Job}}
  - run: {args: [@, echo, '{"a": {"b": 5}}'], save: {five: a.b}}
  - effect: {run: [@, echo, "${code} ${next} ${job} ${five}"], want: "004521 http://127.0.0.1:1/c?t=1 7 5", save: all}
  - effect: {run: [@, echo, "${all}"], unchanged: all}
  - drained: true`, nil},
		"nothing to save": {record.Partial, `steps:
  - run: [@, mail, "${smtp.addr}", "${address.ana}", hello]
  - mail: {save: code}
  - run: [@, echo, "${code}"]`, []string{"save code", "the mail has none", "not done: step 3"}},
		"a failed job is still observed": {record.Partial, `steps:
  - run: [@, fail, the disk is full]
  - effect: {run: [@, echo, "[1]"], ids: [1, 2], within: 50ms}
  - run: [@, echo]
  - effect: {run: [@, echo, "1"], want: 1}`, []string{"exit status 1", "output    the disk is full", "missing   2", "not done: step 3 (run), step 4 (effect)"}},
		"any exit":              {record.Complete, "steps:\n- run: {args: [@, fail], exit: any}\n- drained: true\n- no_mail:", nil},
		"a program that hangs":  {record.Unverified, "steps:\n- run: {args: [@, hang], within: 50ms}\n- drained: true\n- no_mail:", []string{"was stopped", "not done: step 2"}},
		"an app that dies":      {record.Unverified, "app: {run: [@, fail, no database], ready: 'tcp://127.0.0.1:${port}'}\nsteps:\n- mail:", []string{"exit status 1", "output    no database"}},
		"an app never ready":    {record.Unverified, "app: {run: [@, hang], ready: 'http://127.0.0.1:${port}', within: 100ms}\nsteps:\n- mail:", []string{"was not ready after"}},
		"a review":              {record.Unverified, "steps:\n- run: [@, echo]\n- review: Does it read well?", []string{"REVIEW", "Does it read well?"}},
		"a secret in an output": {record.Partial, "steps:\n- run: [@, fail, 'bad ${env.APP_PASSWORD}']\n- no_mail: {for: 1ms}", []string{"bad ***"}},
		"a log file": {record.Complete, `logs: ["${tmp}/app.log"]
steps:
  - run: [@, write, "${tmp}/app.log", '{"evidence": "decision", "trace_id": "${trace}", "action": "none"}']
  - decision: {action: none}`, nil},
		"a page as the effect": {record.Partial, notifierApp + `steps:
  - effect: {http: {url: "http://127.0.0.1:${port}/healthz", sees: ok}}
  - effect: {http: {url: "http://127.0.0.1:${port}/healthz", sees: verified}, within: 50ms}`, []string{"FAIL step 2"}},
		"unsubscribing proved by sending again": {record.Complete, notifierApp + `steps:
  - http: {url: "http://127.0.0.1:${port}/webhook", json: {type: order.delivered, order: 9, email: "${address.ana}"}}
  - mail:
  - unsubscribe:
      control: ${address.bob}
      send_again:
        http:
          url: http://127.0.0.1:${port}/webhook
          json: {type: order.delivered, order: !json "${round}", email: "${address.bob}", also: ["${address.ana}"]}`, nil},
		"silence without a trigger proves no unsubscribe": {record.Unverified, notifierApp + `steps:
  - http: {url: "http://127.0.0.1:${port}/webhook", json: {type: order.delivered, order: 9, email: "${address.ana}"}}
  - mail:
  - unsubscribe:
  - no_mail: {for: 1ms}`, []string{"nothing proves its effect"}},
	} {
		t.Run(name, func(t *testing.T) {
			result, text := run(t, c.text)
			if result.Verdict.State != c.state {
				t.Errorf("want %s, got %s", c.state, text)
			}
			testkit.Contains(t, text, c.says...)
		})
	}
}

func TestRunsTakeTurnsAtAFixedAddress(t *testing.T) {
	port, release, err := process.ReservePort()
	testkit.Must(t, err)
	defer release()
	dir := t.TempDir()
	for _, name := range []string{"a.yaml", "b.yaml", "c.yaml"} {
		text := "smtp: " + port + "\nsteps:\n- run: ['${sentproof}', mail, '127.0.0.1:" + port + "', a@example.test, hi]\n- mail:\n"
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	t.Run("free", func(t *testing.T) { scenarios.Test(t, dir, options(t)) })
	taken, err := net.Listen("tcp", "127.0.0.1:"+port)
	testkit.Must(t, err)
	defer taken.Close()
	_, err = scenarios.Run(t.Context(), dir, options(t))
	testkit.Refused(t, err, "a.yaml:1:1: the sink cannot have its address")
}

func TestSchemaIsPublished(t *testing.T) {
	testkit.Golden(t, "scenario.schema.json", string(scenarios.Schema()))
	var schema jsonschema.Schema
	testkit.Must(t, json.Unmarshal(scenarios.Schema(), &schema))
	resolved, err := schema.Resolve(nil)
	testkit.Must(t, err)
	validate := func(text []byte) error {
		var value any
		asJSON, err := yaml.YAMLToJSON(text)
		testkit.Must(t, cmp.Or(err, json.Unmarshal(asJSON, &value)))
		return resolved.Validate(value)
	}
	names, err := fs.Glob(scenarios.Bundled(), "*")
	testkit.Must(t, err)
	for _, name := range names {
		text, err := fs.ReadFile(scenarios.Bundled(), name)
		testkit.Must(t, cmp.Or(err, validate(text)))
	}
	testkit.Refused(t, validate([]byte("steps: [{mail: {subjet: a}}]")))
}
