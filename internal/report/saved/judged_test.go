package saved

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// randomRun has values that are secrets in one place and may come again in any other.
func randomRun(pick func(...string) string) *record.Record {
	const to = "ana@example.test"
	values := []string{"482913", "4821", "Xk3#pq&9Lm", "swordfish", "Gold", "9f86d081884c7d659a2feaa0c55ad015", "tok 7305 x", "abc+9/Qz71"}
	value := func() string { return pick(values...) }
	link := func() string {
		return "http://shop.test/" + pick("r?token=", "reset/", "r?code=", "orders?id=") + url.QueryEscape(pick(values[2], values[5], values[7]))
	}
	data := func() json.RawMessage {
		literal := pick(fmt.Sprintf("%q", value()), "482913", "4821")
		return fmt.Appendf(nil, `{%q:%s,"order":421}`, pick("password", "otp", "token", "code", "note"), literal)
	}
	said := pick("Password: ", "Your code is ", "Season pass: ", "Ticket ") + value()
	at := time.Date(2026, 1, 2, 3, 4, 5, 482913000, time.UTC)
	cta := link()
	command := record.Evidence{
		Kind: record.KindCommand, TraceID: "t1", ID: "c1", Parent: "d1", Action: "send", TemplateVersion: "v1", Recipients: []string{to},
		CTAURL: pick(cta, cta, link()), Data: data(), IdempotencyKey: "token=" + value(),
	}
	rec := &record.Record{
		Name: "random", TraceID: "t1", Started: at, Closed: at.Add(time.Second), End: record.EndDrained,
		Policy:   record.Policy{Grounded: &record.Grounded{}},
		Messages: []inbox.Message{{ID: "m1", Received: at, Raw: []byte(testkit.Letter(to, "Order 421", said+"\n\nCard "+pick("7305", "4821", "421")+"\n\n"+cta))}},
		Evidence: []record.Evidence{{Kind: record.KindDecision, TraceID: "t1", ID: "d1", Action: "send", Input: data()}, command},
		Spans:    []record.Span{{TraceID: "t1", ID: "s1", Attributes: map[string]json.RawMessage{"gen_ai.prompt": data()}}},
		Steps: []record.Step{
			{Kind: record.StepHTTP, Input: "POST http://shop.test/\n" + string(data()), Checks: []record.Check{{Status: record.Pass}}},
			{Kind: record.StepCommand, Line: &command, Expect: &record.Expectation{Line: &record.LineExpectation{
				Data: json.RawMessage(pick(string(command.Data), string(command.Data), string(data()))),
			}}},
			{Kind: record.StepMail, Claims: []record.Delivery{{Message: "m1", Recipient: to}}, Expect: &record.Expectation{Mail: &record.MailExpectation{
				To: to, Contains: []string{pick(said, said, value())}, NotContains: []string{pick("DRAFT", "DRAFT", value())},
			}}},
		},
	}
	// A real step has stored what it saw.
	for _, check := range judge.Judge(rec).Checks {
		if check.Step > 1 {
			rec.Steps[check.Step-1].Checks = []record.Check{check}
		}
	}
	return rec
}

func outcome(v record.Verdict) []string {
	lines := []string{string(v.State)}
	for _, check := range v.Checks {
		lines = append(lines, fmt.Sprint(check.Status, " ", check.Name, " ", check.SideEffect))
	}
	return lines
}

func TestASavedRunIsJudgedTheSame(t *testing.T) {
	random, states := testkit.Seeded(), map[record.State]int{}
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 150 {
		rec := randomRun(pick)
		verdict, dir := judge.Judge(rec), t.TempDir()
		states[verdict.State]++

		packed, err := Pack(rec)
		testkit.Must(t, err)
		posted, err := Unpack(packed, func(inbox.Message) ([]byte, error) { return rec.Messages[0].Raw, nil })
		testkit.Must(t, err)
		testkit.Equal(t, "the verdict of a server", outcome(judge.Judge(posted)), outcome(verdict))

		again := rec
		for range 2 { // a merge saves a run that was read
			testkit.Must(t, WriteRun(dir, again, verdict))
			again, _, err = ReadRun(dir)
			testkit.Must(t, err)
			testkit.Equal(t, "the verdict when read", outcome(judge.Judge(again)), outcome(verdict))
		}
		if t.Failed() {
			t.Fatalf("%s\n%s", rec.Messages[0].Raw, packed)
		}
	}
	if states[record.Complete] < 10 || states[record.Partial] < 10 {
		t.Errorf("the runs are too much alike: %v", states)
	}
}

func TestTheFirstReleasesNotesBecomeCaveats(t *testing.T) {
	notes := []string{"warning no_text (html): there is no plain part", "not checked: a link", "a near miss"}
	rec := &record.Record{End: record.EndDrained, Steps: []record.Step{{Kind: record.StepCheckLinks, Checks: []record.Check{{Status: record.Pass, Notes: notes}}}}}
	dir := t.TempDir()
	testkit.Must(t, WriteRun(dir, rec, record.Verdict{}))
	rec, _, err := ReadRun(dir)
	testkit.Must(t, err)
	testkit.Equal(t, "caveats", judge.Caveats(rec, judge.Judge(rec)), []string{"not checked: a link", "warnings: no_text"})
}

func TestTheFirstReleasesTagsComeOff(t *testing.T) {
	runs, err := filepath.Glob(testkit.Path("testdata", "report-format1", "runs", "*"))
	testkit.Must(t, err)
	for _, dir := range runs {
		testkit.Contains(t, read(t, dir, RunFile), "***~m")
		rec, _, err := ReadRun(dir)
		testkit.Must(t, err)
		if text, _ := json.Marshal(rec); strings.Contains(string(text), "***~m") {
			t.Errorf("%s keeps a tag: %s", dir, text)
		}
	}
}

func TestWhatTheRunSentIsAFileOfItsOwn(t *testing.T) {
	rec, dir := sample(), t.TempDir()
	rec.Sent = []record.Sent{{Raw: []byte("From: robot@example.test\r\n\r\n> " + rawMail)}}
	testkit.Must(t, WriteRun(dir, rec, record.Verdict{}))
	sent, err := os.ReadFile(filepath.Join(dir, "sent-1.eml"))
	testkit.Must(t, err)
	testkit.Equal(t, "the file", sent, rec.Sent[0].Raw)
	testkit.Equal(t, "run.json has the bytes", strings.Contains(read(t, dir, RunFile), `"raw"`), false)

	packed, err := Pack(rec)
	testkit.Must(t, err)
	posted, err := Unpack(packed, func(inbox.Message) ([]byte, error) { return []byte(rawMail), nil })
	testkit.Must(t, err)
	testkit.Equal(t, "what a server gets", string(posted.Sent[0].Raw), "From: robot@example.test\r\n\r\n")
}
