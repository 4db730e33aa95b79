package gather

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/transport/mailsource"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
	"github.com/sentproof/sentproof/internal/verdict/spans"
)

func letter(id, to string) string {
	return testkit.Letter(to+"@example.test", "Hello", "Hi", "Message-ID: <"+id+"@app>", "X-Trace-ID: t"+id, "Date: Sun, 01 Mar 2026 08:00:00 GMT")
}

const decision = `{"evidence":"decision","trace_id":"logged","action":"none"}` + "\n"

// inFolder runs the rest of a test among some mail and logs.
func inFolder(t *testing.T) {
	export, err := os.ReadFile("../../spans/testdata/ai7-sends.jsonl")
	testkit.Must(t, err)
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"ana.eml": letter("1", "ana"), "bob.eml": letter("2", "bob"), "copy.eml": letter("3", "ana"),
		"app.log": decision, "other.log": "started\n", "spans.log": string(export),
		"20.log": strings.Repeat(`{"evidence":"send"}`+"\n", 20), "23.log": strings.Repeat(`{"evidence":"send"}`+"\n", 23),
	} {
		testkit.Must(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func TestADiagnosisIsCompleteOnlyIfAllWasRead(t *testing.T) {
	inFolder(t)
	list := strings.Fields
	for name, c := range map[string]struct {
		Job
		state   record.State
		problem string
	}{
		"sound mail":            {Job{Sources: list("ana.eml bob.eml")}, record.Complete, ""},
		"a copy":                {Job{Sources: list("ana.eml copy.eml")}, record.SideEffect, ""},
		"a missing file":        {Job{Sources: list("gone.eml")}, record.Unverified, "gone.eml"},
		"a missing log":         {Job{Sources: list("ana.eml"), Logs: list("gone.log")}, record.Unverified, "gone.log"},
		"no mail":               {Job{Logs: list("app.log")}, record.Unverified, "there is no mail to diagnose"},
		"a trace of the mail":   {Job{Sources: list("ana.eml"), Trace: "t1"}, record.Complete, ""},
		"a trace of the log":    {Job{Sources: list("ana.eml"), Logs: list("-"), Trace: "logged"}, record.Complete, ""},
		"a trace of neither":    {Job{Sources: list("ana.eml"), Trace: "t9"}, record.Unverified, `has the trace "t9"`},
		"standard input, twice": {Job{Sources: list("ana.eml -"), Logs: list("-")}, record.Unverified, "but not both"},
	} {
		c.Window, c.Stdin = diagnose.DefaultWindow, strings.NewReader(decision)
		r := c.Run(t.Context())
		testkit.Equal(t, name, r.State(), c.state)
		testkit.Contains(t, strings.Join(r.Problems, "\n"), c.problem)
		testkit.Equal(t, name+" says that copies may be unseen", strings.Contains(r.String(), "Not all could be read"), c.state == record.Unverified)
	}
}

func TestTheSummaryNamesWhatWasRead(t *testing.T) {
	inFolder(t)
	summary := func(r Result) string { return strings.TrimPrefix(r.String(), r.Report.String()) }
	for sources, want := range map[string]string{
		"ana.eml":         "Read 1 message from ana.eml.\n",
		"ana.eml bob.eml": "Read 2 messages from ana.eml (1) and bob.eml (1).\n",
	} {
		testkit.Equal(t, sources, summary(Job{Sources: strings.Fields(sources)}.Run(t.Context())), want)
	}
	var g gathering
	g.addBatch(mailsource.Batch{Source: "logo.png", NotMail: true})
	testkit.Equal(t, "a file that is no mail", []any{summary(g.Result), len(g.Read)}, []any{"Not mail: logo.png.\n", 0})
}

func TestWarningsAboutLogs(t *testing.T) {
	inFolder(t)
	for _, c := range []struct {
		log, tool string
		count     int
		last      string
	}{
		{"app.log", "", 0, ""},
		{"other.log", "", 1, `other.log holds no line with an "evidence" key`},
		{"20.log", "", 20, "20.log:20: malformed evidence line"},
		{"23.log", "", 21, "3 more evidence lines are malformed"},
		{"spans.log", "", 1, "the spans call send_review_request; name the tools"},
		{"spans.log", "send_review_request", 0, ""},
		{"app.log", "send_review_request", 1, "no span in the logs calls a tool"},
	} {
		got := Job{Logs: []string{c.log}, Tools: strings.Fields(c.tool)}.Run(t.Context()).Warnings
		if len(got) != c.count || c.count > 0 && !strings.Contains(got[c.count-1], c.last) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestARunsLinesCountUnlessALogIsGiven(t *testing.T) {
	inFolder(t)
	seen := &record.Record{Evidence: []record.Evidence{{Kind: record.KindEvent, TraceID: "t", ID: "1"}, {Kind: record.KindEvent, TraceID: "t", ID: "2"}}}
	testkit.Equal(t, "alone", Job{Seen: seen}.Run(t.Context()).Evidence, 2)
	testkit.Equal(t, "with a log", Job{Seen: seen, Logs: []string{"app.log"}}.Run(t.Context()).Evidence, 1)
}

func TestWhatAServerDroppedIsAProblemOfItsTrace(t *testing.T) {
	lost := []inbox.Loss{{TraceIDs: []string{"a"}}, {TraceIDs: []string{"b"}}, {TraceIDs: []string{"c"}}, {}}
	for trace, want := range map[string]string{"": "dropped 4 items", "a": "dropped 2 items", "d": "dropped 1 item,"} {
		g := gathering{Job: Job{Trace: trace}}
		g.addBatch(mailsource.Batch{Batch: inbox.Batch{Lost: lost}})
		g.conclude()
		testkit.Contains(t, g.Problems[0], want)
	}
}

func TestAServersSpansYieldToItsLines(t *testing.T) {
	tool := record.Span{TraceID: "t", ID: "x", Name: "send", Attributes: map[string]json.RawMessage{"gen_ai.operation.name": []byte(`"execute_tool"`)}}
	g := gathering{Job: Job{Tools: []string{"send"}}}
	g.addBatch(mailsource.Batch{Batch: inbox.Batch{Evidence: []json.RawMessage{spans.Stored(&tool)}}})
	g.addLine(record.Evidence{Kind: record.KindDecision, TraceID: "t", Action: "send"})
	g.inferFromSpans()
	testkit.Equal(t, "the logged decision and the inferred command", g.collector.Report("").Evidence, 2)
}
