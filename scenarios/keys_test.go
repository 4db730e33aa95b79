package scenarios_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// mailed is a scenario in which a job mails a text to ana.
func mailed(settings, text, expectation string) string {
	return settings + `
steps:
  - run: [@, mail, "${smtp.addr}", "${address.ana}", "` + text + `"]
  - drained: true
  - mail: {` + expectation + `}`
}

// invented is like mailed, but the job is given only the order's number, and reads its text from a file.
func invented(settings, text string) string {
	return settings + `
app: {setup: [[@, write, "${tmp}/text", "` + text + `"]]}
steps:
  - run: {args: [sh, -c, '"$0" mail "$1" "$2" "$(cat "$3")"', "${sentproof}", "${smtp.addr}", "${address.ana}", "${tmp}/text"], env: {ORDER: 90817263}}
  - drained: true
  - mail:`
}

func attached(expectation string) string {
	return `steps:
  - run: [@, attach, "${smtp.addr}", "${address.ana}", order-42.csv, "id,total"]
  - drained: true
  - mail: {attachments: ` + expectation + `}`
}

func repeated(role, keys string) string {
	return `steps:
  - run: {args: [@, ` + role + `, "${smtp.addr}", "${address.ana}", hello], ` + keys + `}
  - drained: true
  - mail:`
}

const refusedJob = `steps:
  - fault: {at: rcpt, do: 451, always: true}
  - run: {args: [@, mail, "${smtp.addr}", "${address.ana}", hello], exit: any, times: 3}
  - drained: true
  - attempts: {to: "${address.ana}", count: `

const paymentFailed = `  - http: {url: "http://127.0.0.1:${port}/webhook", json: {type: payment.failed, order: 42, email: "${address.ana}"}}
  - mail: {to: "${address.ana}"}
`

const notifierIdle = "idle: {http: 'http://127.0.0.1:${port}/queue', path: drained}\n"

func TestKeys(t *testing.T) {
	for name, c := range map[string]struct {
		state record.State
		text  string
		says  string
	}{
		"not_contains holds":  {record.Complete, mailed("", "final", "not_contains: DRAFT"), ""},
		"not_contains breaks": {record.Partial, mailed("", "a draft", "not_contains: DRAFT"), "DRAFT"},
		"matches holds":       {record.Complete, mailed("", "Total: 9.50", `matches: ['\d\.\d\d']`), ""},
		"matches breaks":      {record.Partial, mailed("", "Total: 9.5", `matches: ['\d\.\d\d']`), `\d`},
		"no attachment":       {record.Complete, mailed("", "hello", "attachments: []"), ""},
		"an attachment":       {record.Complete, attached(`[{filename: "order-*.csv", content_type: text/csv, contains: total}]`), ""},
		"one too many":        {record.Partial, attached("[]"), "order-42.csv"},
		"a wrong attachment":  {record.Partial, attached("[{not_contains: total}]"), "total"},
		"a warning":           {record.Complete, mailed("", "It has no Date", ""), ""},
		"strict":              {record.Partial, mailed("strict: true", "It has no Date", ""), "date_missing"},
		"link_hosts holds":    {record.Complete, mailed("link_hosts: '*.shop.test'", "See https://www.shop.test/a", ""), ""},
		"link_hosts breaks":   {record.Partial, mailed("link_hosts: [shop.test]", "See https://staging.test/a", ""), "staging.test"},
		"grounded in env":     {record.Complete, invented("grounded: true", "Order 90817263 is on its way"), ""},
		"grounded breaks":     {record.Partial, invented("grounded: true", "Order 90817264 is on its way"), "90817264"},
		"grounded is off":     {record.Complete, invented("grounded: false", "Order 90817264 is on its way"), ""},
		"grounded in known":   {record.Complete, invented("grounded: {known: [90817264]}", "Order 90817264 is on its way"), ""},
		"a setup that fails":  {record.Unverified, mailed("app: {setup: [[@, fail, no schema]]}", "hello", ""), "no schema"},
		"attempts hold":       {record.Complete, refusedJob + "3}", ""},
		"attempts break":      {record.Partial, refusedJob + "4}", "3"},

		"a job twice":              {record.SideEffect, repeated("mail", "times: 2"), "2 copies"},
		"a job twice at once":      {record.SideEffect, repeated("mail", "together: true"), "2 copies"},
		"a locked job thrice":      {record.Complete, repeated(`once, "${tmp}/lock"`, "times: 3"), ""},
		"a locked job at once":     {record.Complete, repeated(`once, "${tmp}/lock"`, "together: true"), ""},
		"a locked job again":       {record.Complete, repeated(`once, "${tmp}/lock"`, "") + "\n  - run: {args: [@, fail], again: true}\n  - drained: true", ""},
		"a job that always fails":  {record.Partial, repeated("fail", "times: 2"), "exit status 1"},
		"idle ends the run":        {record.Complete, notifierApp + notifierIdle + "steps:\n" + paymentFailed, "drained"},
		"an idle that never holds": {record.Unverified, notifierApp + "idle: {run: [@, fail], within: 50ms}\nsteps:\n" + paymentFailed, "idle"},
		"no_mail waits for idle":   {record.Complete, notifierApp + notifierIdle + "steps:\n" + paymentFailed + "  - no_mail:", ""},
		"a restart":                {record.Complete, notifierApp + notifierIdle + "steps:\n  - restart: kill\n" + paymentFailed, ""},
		"a replica":                {record.Complete, notifierApp + notifierIdle + "steps:\n  - fault: {do: replica}\n" + paymentFailed, ""},
		"a clock's program": {record.Complete, `clock: {run: [@, write, "${tmp}/offset", "${clock.offset}"]}
steps:
  - advance: 1d1h
  - effect: {run: [@, read, "${tmp}/offset"], want: 90000}`, ""},
		"a clock that fails": {record.Unverified, "clock: {run: [@, fail]}\nsteps:\n- advance: 7d\n- no_mail: {for: 1ms}", "not done: step 2"},
		"otel":               {record.Complete, "otel: true\nsteps:\n- effect: {run: [sh, -c, 'echo $OTEL_EXPORTER_OTLP_ENDPOINT'], want: '${otel.url}'}", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result, text := run(t, c.text)
			if result.Verdict.State != c.state {
				t.Errorf("want %s, got %s", c.state, text)
			}
			testkit.Contains(t, text, c.says)
		})
	}
}

func TestTheClocksCallHasTheTimeAndTheHeaders(t *testing.T) {
	t.Parallel()
	calls := make(chan []string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		calls <- []string{r.Header.Get("X-Tenant"), string(body), r.Header.Get("X-Now")}
	}))
	defer server.Close()
	began := time.Now()
	result, text := run(t, strings.ReplaceAll(`http_headers: {X-Tenant: shop}
clock: {http: {url: URL, headers: {X-Now: "${clock.now}"}, json: {ahead: "${clock.offset:json}"}}}
steps:
  - advance: 2d
  - drained: true
  - no_mail:`, "URL", server.URL))
	testkit.Equal(t, text, result.Verdict.State, record.Complete)
	call := <-calls
	testkit.Equal(t, "call", call[:2], []string{"shop", `{"ahead":172800}`})
	now, err := time.Parse(time.RFC3339, call[2])
	testkit.Must(t, err)
	testkit.Equal(t, "days ahead", now.Sub(began).Round(24*time.Hour), 48*time.Hour)
}

func TestWhatStepsSendReachesTheApplication(t *testing.T) {
	t.Parallel()
	bodies := make(chan string, 20)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- r.URL.Path + " " + string(body)
	}))
	defer server.Close()
	result, text := run(t, strings.ReplaceAll(`inbound: {provider: postmark, url: URL/mail}
webhooks: {provider: resend, url: URL/events}
steps:
  - run: [@, mail, "${smtp.addr}", "${address.ana}", hello]
  - run: [@, write, "${tmp}/note.txt", from a file]
  - run: [@, write, "${tmp}/saved.eml", "From: bob@example.test\nTo: help@example.test\nSubject: Saved\n\nhi"]
  - mail:
  - reply: {text: "Yes, please", attachments: ["${tmp}/note.txt", {filename: b.txt, text: inline}]}
  - send_mail: {file: "${tmp}/saved.eml"}
  - delivered: {times: 2}
  - complain:
  - bounce: hard
  - http: {url: URL/secret, body: "${webhook.secret}"}
  - drained: true`, "URL", server.URL))
	testkit.Equal(t, text, result.Verdict.State, record.Complete)
	for _, parts := range [][]string{
		{"/mail", "Yes, please", "note.txt", "ZnJvbSBhIGZpbGU=", "b.txt", "aW5saW5l"}, {"/mail", "Saved"},
		{"/events", "email.delivered"}, {"email.delivered"}, {"email.complained"}, {"email.bounced"}, {"/secret whsec_"},
	} {
		testkit.Contains(t, <-bodies, parts...)
	}
}

func TestTheInboundMailboxIsServed(t *testing.T) {
	t.Parallel()
	result, text := run(t, `inbound: {mailbox: help@example.test}
steps:
  - effect: {run: [@, greeting, "${imap.port}"], want: "* OK"}
  - effect: {run: [@, greeting, "${pop3.port}"], want: "+OK"}`)
	testkit.Equal(t, text, result.Verdict.State, record.Complete)
}
