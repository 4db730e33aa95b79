package mcpserver

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/scenario/notifier"
	"github.com/sentproof/sentproof/internal/scenario/runner"
	"github.com/sentproof/sentproof/internal/text/jsonmatch"
)

func (a agent) newTrace(arguments string) (trace newTraceResult) {
	a.t.Helper()
	result := a.call("new_trace", "%s", arguments)
	if json.Unmarshal([]byte(result), &trace) != nil {
		a.t.Fatal(result)
	}
	return trace
}

func TestToolsHaveEveryKey(t *testing.T) {
	tools, err := connect(t).session.ListTools(t.Context(), nil)
	testkit.Must(t, err)
	schemas := map[string]string{}
	for _, tool := range tools.Tools {
		schemas[tool.Name] = string(jsonmatch.Encode(tool.InputSchema))
	}
	for tool, keys := range map[string][]string{
		"new_trace":     scenario.SettingsSchema().PropertyOrder,
		"do_step":       scenario.StepSchema().PropertyOrder,
		"wait_for_mail": scenario.KeysSchema[scenario.Mail]().PropertyOrder,
		"follow_link":   append(scenario.KeysSchema[scenario.Click]().PropertyOrder, scenario.KeysSchema[scenario.Submit]().PropertyOrder...),
	} {
		for _, key := range keys {
			testkit.Contains(t, schemas[tool], `"`+key+`":`)
		}
	}
}

func TestSettingsAndKeysCount(t *testing.T) {
	a := connect(t)
	for _, c := range []struct{ settings, subject, keys, status string }{
		{`{"waive":["placeholder"]}`, "Only ${price}", `"subject":"${price}","to":"","contains":[]`, "pass"},
		{`{}`, "Hello", `"from":"shop@example.test","not_contains":["final"],"attachments":[],"matches":["dr.ft"]`, "pass"},
		{`{}`, "Hello", `"not_contains":["draft"]`, "fail"},
		{`{}`, "Hello", `"attachments":[{"filename":"a.pdf"}]`, "fail"},
		{`{"strict":true}`, "Hello", `"count":1`, "fail"},
		{`{"strict":true,"waive":["date_missing","message_id_missing"]}`, "Hello", `"count":1`, "pass"},
	} {
		trace := a.newTrace(`{"settings":` + c.settings + `}`)
		to := trace.Addresses["user"]
		testkit.Must(t, testkit.Send(trace.SMTPAddr, testkit.Letter(to, c.subject, "A draft"), to))
		testkit.Contains(t, a.call("wait_for_mail", `{"trace_id":%q,%s}`, trace.TraceID, c.keys), `"status":"`+c.status+`"`)
	}
	id := a.newTrace(`{}`).TraceID
	testkit.Contains(t, a.call("wait_for_mail", `{"trace_id":%q,"subjet":"a"}`, id), "error: ", "subjet")
	testkit.Contains(t, a.call("do_step", `{"trace_id":%q,"step":{"mial":{}}}`, id), "error: ", `did you mean "mail"`)
	testkit.Contains(t, a.call("do_step", `{"trace_id":%q,"step":{"run":["true"]}}`, id), "error: ", "--allow-programs")
	testkit.Contains(t, a.call("new_trace", `{"settings":{"allow_hosts":["app.invalid"]}}`), "error: ", "not allowed here")
	testkit.Contains(t, a.call("new_trace", `{"values":["env.HOME"]}`), "error: ", "not allowed here")
	testkit.Contains(t, a.call("new_trace", `{"settings":{"inbound":{"mailbox":"a@b.test"}},"values":["imap.port"]}`), `"imap.port":"`)
}

func TestATraceIsDrivenToItsVerdict(t *testing.T) {
	a := connect(t)
	trace := a.newTrace(`{"names":["ana","bob"],"settings":{"settle":"20ms","within":"1m"}}`)
	id := trace.TraceID
	app, err := notifier.Start(notifier.Config{SMTPAddr: trace.SMTPAddr, Log: io.Discard})
	testkit.Must(t, err)
	defer app.Close()
	testkit.Contains(t, a.call("do_step", `{"trace_id":%q,"step":{"fault":{"at":"rcpt","do":"451","to":"${address.ana}"}}}`, id), `"status":"pass"`)
	app.PaymentFailed(id, trace.Addresses["ana"], 421)
	app.PaymentFailed(id, trace.Addresses["bob"], 422)
	var first stepResult
	testkit.Must(t, json.Unmarshal([]byte(a.call("do_step", `{"trace_id":%q,"step":{"mail":{"to":"${address.ana}"}}}`, id)), &first))
	testkit.Contains(t, a.call("wait_for_mail", `{"trace_id":%q}`, id), "order 422")
	testkit.Contains(t, a.call("follow_link", `{"trace_id":%q,"message":%q,"sees":"order 421","not_sees":"order 422","submit":{"sees":"retried","not_sees":"failed"}}`, id, first.Message.ID), `"text":"Payment retried"`)
	testkit.Contains(t, a.call("do_step", `{"trace_id":%q,"step":{"attempts":{"to":"${address.ana}","count":2}}}`, id), `"status":"pass"`)
	testkit.Contains(t, a.call("end_trace", `{"trace_id":%q}`, id), `"state":"complete"`, "quiet")
	testkit.Contains(t, a.call("wait_for_mail", `{"trace_id":%q}`, id), "error: ", "has ended")
	testkit.Contains(t, a.call("inspect_message", `{"trace_id":%q}`, id), `"total":2`)
}

func TestBadLinesAreAnsweredAndLongWaitsShowProgress(t *testing.T) {
	t.Parallel()
	ours, theirs := net.Pipe()
	served := make(chan error)
	go func() {
		served <- Serve(context.Background(), Config{Root: t.TempDir(), Runner: &runner.Runner{}}, theirs, theirs)
	}()
	answers := bufio.NewReader(ours)
	exchange := func(line string) string {
		fmt.Fprintln(ours, line)
		answer, err := answers.ReadString('\n')
		testkit.Must(t, err)
		return answer
	}
	testkit.Contains(t, exchange("{oops"), "-32700")
	exchange(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"a","version":"1"}}}`)
	const ping = `{"jsonrpc":"2.0","id":2,"method":"ping"}`
	for _, line := range []string{"[]", "[" + ping + "]", "7", "null", "{}", `{"id":3,"method":"ping"}`, `{"jsonrpc":"2.0","id":{},"method":"ping"}`} {
		testkit.Contains(t, exchange(line), "-32600")
	}
	testkit.Contains(t, exchange(ping+" \r"), `"result"`)
	testkit.Contains(t, exchange(`{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"_meta":{"progressToken":"p"},`+
		`"name":"run_scenario","arguments":{"yaml":"steps: [no_mail: {for: 10m}]"}}}`), "notifications/progress", `"progressToken":"p"`)
	ours.Close()
	<-served
}
