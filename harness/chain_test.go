package harness_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/scenario/notifier"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

func TestChain(t *testing.T) {
	// chain logs a sound chain with some text replaced, and sends its mail.
	chain := func(replacements ...string) func(shop) {
		return func(s shop) {
			s.send(s.ana, "Hello", "Open https://app.example.test/c", "Message-ID: <1@app>", "X-Template-Version: v3")
			lines := strings.NewReplacer(replacements...).Replace(`some text
{"evidence":"decision","trace_id":"TRACE","id":"d","action":"greet","input":{"n":1,"m":2}}
{"evidence":"command","trace_id":"TRACE","id":"c","parent":"d","action":"greet","template_version":"v3","recipients":["ANA"],"subject":"Hello","cta_url":"https://app.example.test/c"}
{"evidence":"send","trace_id":"TRACE","parent":"c","message_id":"<1@app>","recipients":["ANA"],"result":"accepted"}
`)
			fmt.Fprint(s.Evidence(), strings.NewReplacer("TRACE", s.TraceID(), "ANA", s.ana).Replace(lines))
			s.ExpectMail(harness.Mail{To: s.ana})
			s.Drained()
		}
	}
	then := func(expect func(shop)) func(shop) { return func(s shop) { chain()(s); expect(s) } }
	quick := harness.Options{Within: brief}
	with := func(o harness.Options) harness.Options { o.Within = brief; return o }
	tryAll(t, []trial{
		{"sound", record.Complete, "", quick, then(func(s shop) {
			s.ExpectDecision(harness.Decision{Action: "greet", Input: map[string]int{"n": 1}})
			s.ExpectCommand(harness.Command{TemplateVersion: "v3", Recipients: []string{s.ana}})
		})},
		{"another decision", record.Partial, "action greet", quick, then(func(s shop) { s.ExpectDecision(harness.Decision{Action: "none"}) })},
		{"another input", record.Partial, "input", quick, then(func(s shop) { s.ExpectDecision(harness.Decision{Input: map[string]int{"n": 2}}) })},
		{"another command", record.Partial, "template_version v3", quick, then(func(s shop) { s.ExpectCommand(harness.Command{TemplateVersion: "v4"}) })},
		{"no line", record.Unverified, "no such line", quick, func(s shop) { s.ExpectDecision(harness.Decision{}) }},
		{"an action that is not allowed", record.Partial, "action is allowed", with(harness.Options{Actions: []string{"none"}}), chain()},
		{"too many recipients", record.Partial, "2 recipients", with(harness.Options{MaxRecipients: 1}), chain(`["ANA"],"subject"`, `["ANA","b@example.test"],"subject"`)},
		{"a missing piece", record.Unverified, "no effect", with(harness.Options{RequireEvidence: true}), chain()},
		{"a command of another action", record.Partial, "carried out or refused", quick, chain(`"d","action":"greet","t`, `"d","action":"bill","t`)},
		{"no template version", record.Partial, "no template_version", quick, chain(`"template_version":"v3",`, "")},
		{"another template version", record.Partial, "template version v3", quick, chain(`"v3"`, `"v4"`)},
		{"a malformed trace", record.Partial, `the trace ID "undefined"`, quick, chain("TRACE", "undefined")},
		{"another subject", record.Partial, `subject "Hello"`, quick, chain(`"Hello"`, `"Bye"`)},
		{"another call to action", record.Partial, "a link to", quick, chain(`test/c"`, `test/d"`)},
		{"another recipient", record.SideEffect, "its mail went to", quick, chain(`["ANA"],"subject"`, `["b@example.test"],"subject"`)},
		{"too late", record.SideEffect, "time window", quick, chain(`"subject"`, `"not_after":"2020-01-01T00:00:00Z","subject"`)},
		{"too early", record.SideEffect, "time window", quick, chain(`"subject"`, `"not_before":"2999-01-01T00:00:00Z","subject"`)},
		{"mail after none", record.SideEffect, "no mail came of none", quick, chain(`"greet"`, `"none"`)},
		{"mail after a refusal", record.SideEffect, "no mail came of none", quick, func(s shop) {
			s.log("decision", `"id":"d","action":"greet"`)
			s.log("refusal", `"parent":"d","reason":"no permission"`)
			s.send(s.ana, "Hello", "hi")
			s.ExpectMail(harness.Mail{})
		}},
		{"logged as failed", record.Partial, "logged as failed", quick, chain("accepted", "failed")},
		{"logged as accepted, and refused", record.Partial, "logged as accepted", quick, func(s shop) {
			s.Fault(harness.Fault{At: "body", Do: "554"})
			_ = testkit.Send(s.SMTPAddr(), "hi", s.ana)
			s.log("send", `"recipients":[%q],"result":"accepted"`, s.ana)
		}},
		{"a decision that led nowhere", record.Unverified, "led to neither", quick, func(s shop) { s.log("decision", `"action":"greet"`); s.ExpectNoMail(harness.NoMail{}) }},
		{"a parent that was not logged", record.Unverified, "was not logged", quick, chain(`"parent":"c"`, `"parent":"x"`)},
		{"a malformed line", record.Unverified, "result", quick, chain(`"accepted"`, `"maybe"`)},
		{"one key twice", record.Partial, "under the key k", quick, func(s shop) {
			for _, to := range []string{s.ana, s.Address("bob")} {
				s.log("command", `"action":"greet","template_version":"1","idempotency_key":"k","recipients":[%q]`, to)
				s.send(to, "Hello", "hi")
				s.ExpectMail(harness.Mail{To: to})
			}
		}},
	})
}

func TestEffect(t *testing.T) {
	state := value(map[string]any{"state": "open", "n": 1, "rows": []map[string]int{{"id": 1}, {"id": 2}, {"id": 2}}, "ids": []int{1, 2}})
	forbids := func(name string, want record.State, state string, forbidden any) trial {
		return trial{name, want, "", none, func(s shop) {
			s.ExpectEffect(harness.Effect{Probe: value(json.RawMessage(state)), Forbid: forbidden, Within: brief})
		}}
	}
	expects := func(name string, want record.State, says string, e harness.Effect) trial {
		return trial{name, want, says, none, func(s shop) {
			if e.Within = brief; e.Probe == nil && e.Name == "" {
				e.Probe = state
			}
			s.log("effect", `"name":"paid","value":true`)
			s.ExpectEffect(e)
		}}
	}
	var reads atomic.Int32
	tryAll(t, []trial{
		expects("a subset", record.Complete, "", harness.Effect{Want: map[string]any{"n": 1.0}}),
		expects("a logged one", record.Complete, "", harness.Effect{Name: "paid", Want: true}),
		expects("none logged", record.Unverified, "no effect named", harness.Effect{Name: "sent", Want: true}),
		expects("another value", record.Partial, `"open"`, harness.Effect{Path: "state", Want: "closed"}),
		expects("false is a wish", record.Partial, "true", harness.Effect{Name: "paid", Want: false}),
		expects("no such path", record.Partial, "nope", harness.Effect{Path: "nope", Want: 1}),
		expects("a missing ID", record.Partial, "missing   3", harness.Effect{Path: "ids", IDs: []int{1, 2, 3}}),
		expects("an extra ID", record.SideEffect, "extra     2", harness.Effect{Path: "ids", IDs: []int{1}}),
		expects("a repeated ID", record.SideEffect, "2", harness.Effect{Path: "rows", IDs: []int{1, 2}}),
		forbids("an ID among objects", record.SideEffect, `[{"id":1},{"id":2}]`, []int{2, 9}),
		forbids("a number as text", record.SideEffect, `[1,2]`, "2"),
		forbids("a fraction as text", record.SideEffect, `[42.5]`, "42.50"),
		forbids("a number among texts", record.SideEffect, `["42.5"]`, 42.5),
		forbids("a list as text", record.SideEffect, `[1,2]`, "[2,9]"),
		forbids("an object as text", record.SideEffect, `{"s":"gone"}`, `{"s":"gone"}`),
		forbids("an item of an inner list", record.SideEffect, `{"rows":[{"s":"done"},{"s":"gone"}]}`, json.RawMessage(`{"rows":[{"s":"gone"}]}`)),
		forbids("what is not there", record.Complete, `[{"id":1,"s":"done"}]`, json.RawMessage(`[2,{"s":"gone"},{"id":1,"s":"x"}]`)),
		forbids("an object among texts", record.Unverified, `["gone"]`, map[string]string{"s": "gone"}),
		forbids("a text in place of an object", record.Unverified, `{"s":"gone"}`, "gone"),
		expects("forbidden", record.SideEffect, "open", harness.Effect{Path: "state", Forbid: "open"}),
		expects("changed", record.SideEffect, "1", harness.Effect{Path: "n", Unchanged: 0}),
		expects("unreadable", record.Unverified, "locked", harness.Effect{Want: 1, Probe: harness.ProbeOf(func(context.Context) (int, error) { return 1, errors.New("locked") })}),
		{"it comes in time", record.Complete, "", none, func(s shop) {
			s.ExpectEffect(harness.Effect{Want: 3, Probe: harness.ProbeOf(func(context.Context) (int32, error) { return reads.Add(1), nil })})
		}},
	})
}

// TestVerdictProperties changes the record of a sound run, and judges it again.
func TestVerdictProperties(t *testing.T) {
	recordOf := func(bugs ...notifier.Bug) record.Record {
		run, err := harness.Start(t.Context(), harness.Options{RequireEvidence: true, Within: patient})
		testkit.Must(t, err)
		app, err := notifier.Start(notifier.Config{SMTPAddr: run.SMTPAddr(), Log: run.Evidence(), Bugs: bugs})
		testkit.Must(t, err)
		defer app.Close()
		app.OrderDelivered(run.TraceID(), run.Address("ana"), 42)
		for _, step := range []harness.Step{harness.Mail{}, harness.Click{}, harness.Drained{}} {
			run.Do(t.Context(), harness.Label{}, step)
		}
		rec, _ := run.Close(t.Context())
		return *rec
	}
	sound, random := recordOf(), testkit.Seeded()
	testkit.Equal(t, "sound", judge.Judge(&sound).State, record.Complete)

	for _, rec := range []record.Record{sound, recordOf(notifier.CallbackReplay), recordOf(notifier.ConcurrentWorkers), recordOf(notifier.WrongRecipient)} {
		want := judge.Judge(&rec)
		for range 25 {
			random.Shuffle(len(rec.Evidence), reflect.Swapper(rec.Evidence))
			testkit.Equal(t, "the verdict on shuffled lines", judge.Judge(&rec), want)
		}
	}
	for range 200 {
		rec := sound
		gone := []record.Kind{record.KindDecision, record.KindCommand, record.KindEffect, "message"}[random.IntN(4)]
		rec.Evidence = slices.DeleteFunc(slices.Clone(rec.Evidence), func(e record.Evidence) bool { return e.Kind == gone || random.IntN(5) == 0 })
		if gone == "message" {
			rec.Messages = nil
		}
		if judge.Judge(&rec).State == record.Complete {
			t.Fatalf("complete without a %s", gone)
		}

		rec = sound
		extra := rec.Messages[0]
		extra.ID, extra.Received = "extra", extra.Received.Add(time.Duration(random.IntN(200)-100)*time.Hour)
		if random.IntN(2) == 0 {
			extra.Envelope.To = []string{"bob@example.test"}
		}
		if random.IntN(2) == 0 {
			extra.Raw = []byte(testkit.Letter(extra.Envelope.To[0], "Other", strconv.Itoa(random.Int())))
		}
		rec.Messages = slices.Insert(slices.Clone(rec.Messages), random.IntN(2), extra)
		testkit.Equal(t, "with an unclaimed delivery", judge.Judge(&rec).State, record.SideEffect)
	}
}

func TestWhatAChainCannotShow(t *testing.T) {
	soon := harness.Options{Within: time.Second}
	tryAll(t, []trial{
		{"a parent that never comes", record.Unverified, "which was not logged", soon, func(s shop) {
			s.log("send", `"parent":"cmd_1","result":"accepted","recipients":[%q]`, s.ana)
			s.mailTo("http://127.0.0.1:1/a")
		}},
		{"a mail that the provider holds back", record.Unverified, "scheduled at the provider for in 2 days", none, func(s shop) {
			s.log("command", `"template_version":"v1","recipients":[%q],"not_after":%q`, s.ana, time.Now().Add(time.Hour).Format(time.RFC3339))
			s.Open(harness.Request{URL: s.ProviderURL() + "/emails", JSON: map[string]string{
				"from": "shop@example.test", "to": s.ana, "subject": "Hi", "text": "hi", "scheduled_at": "in 2 days",
			}})
			s.ExpectMail(harness.Mail{To: s.ana})
		}},
	})
}
