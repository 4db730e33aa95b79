package rpc

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/scenario/notifier"
	"github.com/sentproof/sentproof/internal/scenario/runner"
)

type client struct {
	t       testing.TB
	in      io.WriteCloser
	out     *bufio.Reader
	serving *sync.WaitGroup
}

func connect(t testing.TB) client {
	theirs, in, err := os.Pipe()
	testkit.Must(t, err)
	out, answers, err := os.Pipe()
	testkit.Must(t, err)
	c := client{t, in, bufio.NewReader(out), new(sync.WaitGroup)}
	c.serving.Go(func() { Serve(t.Context(), Config{Runner: &runner.Runner{}}, theirs, answers) })
	t.Cleanup(func() { in.Close(); out.Close(); c.serving.Wait(); theirs.Close(); answers.Close() })
	return c
}

func (c client) send(id int, method, params string, args ...any) {
	fmt.Fprintf(c.in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, fmt.Sprintf(params, args...))
}

func (c client) receive() (r response) {
	c.t.Helper()
	line, err := c.out.ReadBytes('\n')
	testkit.Must(c.t, err)
	testkit.Must(c.t, json.Unmarshal(line, &r))
	return r
}

func ask[T any](c client, method, params string, args ...any) (result T) {
	c.t.Helper()
	c.send(1, method, params, args...)
	answer := c.receive()
	if answer.Error != nil {
		c.t.Fatalf("%s: %v", method, answer.Error)
	}
	testkit.Must(c.t, json.Unmarshal(answer.Result, &result))
	return result
}

func (c client) start() startResult {
	return ask[startResult](c, "start", `{"settings":{"settle":"20ms","within":"1m"}}`)
}

func (c client) step(run startResult, more, step string, args ...any) stepResult {
	c.t.Helper()
	return ask[stepResult](c, "step", `{"run":%q,"step":%s%s}`, run.Run, fmt.Sprintf(step, args...), more)
}

func (c client) passes(run startResult, more, step string, args ...any) stepResult {
	c.t.Helper()
	result := c.step(run, more, step, args...)
	testkit.Equal(c.t, result.Text, result.Status, record.Pass)
	return result
}

func (c client) address(run startResult, name string) string {
	return ask[addressResult](c, "address", `{"run":%q,"name":%q}`, run.Run, name).Address
}

func TestATestActsOnEarlierMailAndPages(t *testing.T) {
	t.Parallel()
	c := connect(t)
	run := c.start()
	app, err := notifier.Start(notifier.Config{SMTPAddr: run.SMTP, Log: io.Discard})
	testkit.Must(t, err)
	defer app.Close()
	ana, bob := c.address(run, "ana"), c.address(run, "bob")
	app.PaymentFailed(run.TraceID, ana, 421)
	app.PaymentFailed(run.TraceID, bob, 422)
	first := c.passes(run, "", `{"mail":{"to":%q}}`, ana).Mail
	second := c.passes(run, "", `{"mail":{"to":"${address.bob}","save":"subject"}}`).Mail
	testkit.Equal(t, "recipients", []string{first.Recipient, second.Recipient}, []string{ana, bob})
	testkit.Equal(t, "saved", ask[valueResult](c, "value", `{"run":%q,"name":"subject"}`, run.Run).Value, second.Subject)
	testkit.Contains(t, string(ask[rawResult](c, "raw", `{"run":%q,"mail":%q}`, run.Run, first.ID).Raw), "Message-I", ana)

	anas := c.passes(run, fmt.Sprintf(`,"on":%q`, first.ID), `{"click":{"sees":"order 421"}}`).Page
	c.passes(run, "", `{"click":{"sees":"order 422"}}`)
	c.passes(run, fmt.Sprintf(`,"on":%q`, anas.ID), `{"submit":{"sees":"Payment retried"}}`)
	c.passes(run, fmt.Sprintf(`,"on":%q`, first.ID), `{"click":{"fresh":true,"sees":"already been used"}}`)
	testkit.Contains(t, anas.Body, "<form")

	dir := filepath.Join(t.TempDir(), "report")
	end := ask[closeResult](c, "close", `{"run":%q,"report":%q}`, run.Run, dir)
	testkit.Equal(t, end.Text, end.State, record.Complete)
	testkit.Equal(t, "files", end.Files, nil)
	testkit.Contains(t, strings.Join(end.Caveats, "\n"), "quiet")
}

func TestAFailureReadsAsInGo(t *testing.T) {
	t.Parallel()
	c := connect(t)
	run := c.start()
	ana := c.address(run, "ana")
	testkit.Must(t, testkit.Send(run.SMTP, testkit.Letter(ana, "Welcome", "A draft"), ana))
	result := c.step(run, `,"place":"signup.spec.ts:12"`, `{"mail":{"to":%q,"not_contains":["draft"]}}`, ana)
	testkit.Equal(t, "status", result.Status, record.Fail)
	testkit.Contains(t, result.Text, "partial: ", "FAIL step 1", "(signup.spec.ts:12)", "wanted", run.TraceID)

	end := ask[closeResult](c, "close", `{"run":%q,"report":%q}`, run.Run, filepath.Join(t.TempDir(), "report"))
	testkit.Equal(t, "state", end.State, record.Partial)
	testkit.Contains(t, strings.Join(end.Files, " "), "index.html", "run.json", "mail-1.eml")
}

func TestWhatFailsARunAtItsEnd(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		copies      int
		check, more string
		state       record.State
	}{
		"nothing":             {1, "", "", record.Complete},
		"a second copy":       {2, "", "", record.SideEffect},
		"a check of its own":  {1, "the row is missing", "", record.Partial},
		"the test's failure":  {1, "", `,"failure":"timed out"`, record.Partial},
		"an end with no wait": {1, "", `,"abandon":true`, record.Unverified},
	} {
		t.Run(name, func(t *testing.T) {
			client := connect(t)
			run := client.start()
			for range c.copies {
				testkit.Must(t, testkit.Send(run.SMTP, testkit.Letter("ana@example.test", "Welcome", "Hello"), "ana@example.test"))
			}
			client.passes(run, "", `{"mail":true}`)
			checked := ask[stepResult](client, "check", `{"run":%q,"name":"the row is there","failure":%q}`, run.Run, c.check)
			testkit.Contains(t, checked.Text, c.check)
			end := ask[closeResult](client, "close", `{"run":%q%s}`, run.Run, c.more)
			testkit.Equal(t, end.Text, end.State, c.state)
		})
	}
}

func TestRequestsGoOnSideBySide(t *testing.T) {
	t.Parallel()
	c := connect(t)
	waiting, other := c.start(), c.start()
	c.send(7, "step", `{"run":%q,"step":{"mail":{"subject":"Late"}}}`, waiting.Run)
	ask[struct{}](c, "evidence", `{"run":%q,"text":%q}`, other.Run, `{"evidence":"decision","action":"none","trace_id":"`+other.TraceID+`"}`)
	testkit.Equal(t, "action", c.passes(other, "", `{"decision":{"action":"none"}}`).Line.Action, "none")
	ana := c.address(waiting, "ana")
	c.send(8, "close", `{"run":%q}`, waiting.Run)
	testkit.Must(t, testkit.Send(waiting.SMTP, testkit.Letter(ana, "Late", "Hello"), ana))
	answers := map[string]string{}
	for range 2 {
		answer := c.receive()
		answers[string(answer.ID)] = string(answer.Result)
	}
	testkit.Contains(t, answers["7"], `"status":"pass"`)
	testkit.Contains(t, answers["8"], `"state":"complete"`)
}

func TestATestEndsBeforeItsApplication(t *testing.T) {
	t.Parallel()
	c := connect(t)
	run := c.start()
	queue := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "0") }))
	defer queue.Close()
	ask[struct{}](c, "idle", `{"run":%q,"probe":{"http":%q}}`, run.Run, queue.URL)
	c.send(1, "await_fault", `{"run":%q}`, run.Run)
	testkit.Refused(t, c.receive().Error, "no fault")
	c.passes(run, "", `{"fault":{"at":"rcpt","do":451}}`)
	testkit.Refused(t, testkit.Send(run.SMTP, testkit.Letter("ana@example.test", "Welcome", "Hello"), "ana@example.test"), "451")
	ask[struct{}](c, "await_fault", `{"run":%q}`, run.Run)
	testkit.Must(t, testkit.Send(run.SMTP, testkit.Letter("ana@example.test", "Welcome", "Hello"), "ana@example.test"))
	c.passes(run, "", `{"mail":{}}`)
	ask[struct{}](c, "settle", `{"run":%q}`, run.Run)
	queue.Close()
	testkit.Contains(t, ask[closeResult](c, "close", `{"run":%q}`, run.Run).Text, "complete: ", "drained")
}

func TestBadLinesGetErrors(t *testing.T) {
	t.Parallel()
	c := connect(t)
	run := c.start()
	request := func(method, params string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":"a","method":%q,"params":%s}`, method, strings.ReplaceAll(params, "RUN", `"run":"`+run.Run+`"`))
	}
	for line, want := range map[string]Error{
		"{oops":                          {codeParse, "not JSON"},
		"\n\n[1]\r":                      {CodeInvalidRequest, "one request"},
		`{"id":1,"method":"start"}`:      {CodeInvalidRequest, "one request"},
		strings.Repeat("x", maxLine+999): {CodeInvalidRequest, "16 MiB"},

		request("strat", `{}`):                                     {codeNoMethod, "there are address"},
		request("start", `[]`):                                     {codeInvalidParams, "must be an object"},
		request("start", `{"strict":true}`):                        {codeInvalidParams, `"strict"`},
		request("start", `{"settings":{"strikt":true}}`):           {codeInvalidParams, `did you mean "strict"`},
		request("start", `{"settings":{"steps":[]}}`):              {codeInvalidParams, `unknown key "steps"`},
		request("start", `{"settings":{"smtp":"`+run.SMTP+`"}}`):   {codeFailed, "in use"},
		request("step", `{"run":"nope"}`):                          {codeInvalidParams, "no run"},
		request("step", `{"run":1}`):                               {codeInvalidParams, "must be a string"},
		request("step", `{RUN}`):                                   {codeInvalidParams, "no step"},
		request("step", `{RUN,"step":{"mail":{"subjet":"a"}}}`):    {codeInvalidParams, `did you mean "subject"`},
		request("step", `{RUN,"step":{"mail":{"to":"${ana}"}}}`):   {codeInvalidParams, "${ana}"},
		request("step", `{RUN,"step":{"click":{}},"on":"mail-9"}`): {codeInvalidParams, "mail-9"},
		request("step", `{RUN,"step":{"advance":"1d"}}`):           {codeInvalidParams, "clock"},
	} {
		io.WriteString(c.in, line+"\n")
		got := c.receive().Error
		testkit.Refused(t, got, want.Message)
		testkit.Equal(t, want.Message, got.Code, want.Code)
	}
	c.passes(run, "", `{"drained":true}`)
}

func TestAnApplicationThatDoesNotStartIsAnError(t *testing.T) {
	t.Parallel()
	c := connect(t)
	c.send(1, "start", `{"settings":{"app":{"run":["sh","-c","echo no database; exit 1"],"ready":"tcp://127.0.0.1:${port}"}}}`)
	testkit.Refused(t, c.receive().Error, "exit status 1", "no database")
}

func TestTheEndOfInputStopsEverything(t *testing.T) {
	t.Parallel()
	c := connect(t)
	run := ask[startResult](c, "start", `{"settings":{"app":{"run":["sh","-c","echo $$ >${tmp}/pid; exec sleep 600"]}}}`)
	output := c.passes(run, "", `{"run":["sh","-c","until grep . ${tmp}/pid; do :; done"]}`).Output
	pid, err := strconv.Atoi(strings.TrimSpace(*output))
	testkit.Must(t, err)
	app, err := os.FindProcess(pid)
	testkit.Must(t, err)
	c.send(2, "step", `{"run":%q,"step":{"mail":{"within":"10m"}}}`, run.Run)
	c.in.Close()
	c.serving.Wait()
	testkit.Refused(t, app.Signal(syscall.Signal(0)), "finished")
}

func FuzzLines(f *testing.F) {
	f.Add([]byte("{\"jsonrpc\":\"2.0\",\"id\":[],\"method\":\"a\"}\r\n\n{\n\uFEFF1"))
	f.Fuzz(func(t *testing.T, input []byte) {
		for line, refusal := range Lines(bytes.NewReader(input)) {
			if refusal == nil {
				_, refusal = readRequest(line)
			}
			var answer bytes.Buffer
			(&Writer{Out: &answer}).Refuse(line, refusal)
			if !json.Valid(answer.Bytes()) || bytes.Count(answer.Bytes(), []byte("\n")) != 1 {
				t.Errorf("the answer is not one line of JSON: %q", answer.Bytes())
			}
		}
	})
}

func BenchmarkDrainedTest(b *testing.B) {
	c := connect(b)
	for b.Loop() {
		run := c.start()
		ana := c.address(run, "ana")
		testkit.Must(b, testkit.Send(run.SMTP, testkit.Letter(ana, "Welcome", "Hello"), ana))
		c.passes(run, "", `{"mail":{"to":%q}}`, ana)
		c.passes(run, "", `{"drained":true}`)
		ask[closeResult](c, "close", `{"run":%q}`, run.Run)
	}
}
