package server

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/serve/store"
)

const (
	traceA = "4bf92f3577b34da6a3ce929d0e0e4736"
	traceB = "0af7651916cd43dd8448eb211c80319c"
	ana    = "ana@example.test"
)

// chainOf is the log of one sound job, whose mail has the Message-ID <TRACE@example.test>.
func chainOf(trace, event, key string) []string {
	var lines []string
	for _, fields := range []string{
		`"event", "source": "shop", "id": "` + event + `"`,
		`"decision", "action": "welcome"`,
		`"command", "action": "welcome", "template": "welcome", "template_version": "v1", "recipients": ["` + ana + `"], "idempotency_key": "` + key + `"`,
		`"send", "result": "accepted", "recipients": ["` + ana + `"], "message_id": "<` + trace + `@example.test>"`,
	} {
		lines = append(lines, fmt.Sprintf(`{"trace_id": %q, "evidence": %s}`, trace, fields))
	}
	return lines
}

func (f fixture) log(lines ...string) {
	f.t.Helper()
	f.want(200, "", "POST /api/v1/evidence", strings.Join(lines, "\n"))
}

func (f fixture) sendAs(trace, subject string) {
	f.t.Helper()
	f.send(ana, subject, "Message-ID: <"+trace+"@example.test>", "X-Trace-ID: "+trace)
}

func (f fixture) wantState(target string, want record.State, text string) trace {
	f.t.Helper()
	doc := get[trace](f, "/api/v1/traces/"+target)
	if shown := fmt.Sprintf("%+v", doc.Verdict); doc.State != want || !strings.Contains(shown, text) {
		f.t.Errorf("got %s, want %s with %q", shown, want, text)
	}
	return doc
}

func TestASoundTraceIsComplete(t *testing.T) {
	inBothStores(t, func(t *testing.T, f fixture) {
		f.want(404, "no mail and no evidence", "GET /api/v1/traces/"+traceA, "")
		f.log(chainOf(traceA, "e1", "k1")...)
		f.sendAs(traceA, "Welcome")
		f.log(chainOf(traceB, "e2", "k2")...)
		f.sendAs(traceB, "Welcome") // the same words, for another event
		doc := f.wantState(traceA, record.Complete, "End:settled")
		if got := fmt.Sprint(len(doc.Evidence), len(doc.Messages), len(doc.Attempts), len(doc.Chain), len(doc.Joined)); got != "4 1 1 1 0" {
			t.Errorf("got %s", got)
		}
		f.wantState(traceA+"?drained=true", record.Complete, "End:drained")
		if get[trace](f, "/api/v1/traces/"+traceA+"?require_evidence=true").State == record.Complete {
			t.Error("a trace without an effect has all four pieces")
		}
	})
}

func TestACopyUnderAnotherTraceIsFound(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		log     []string
		subject string
		cause   record.Cause
	}{
		"by event":   {slices.Concat(chainOf(traceA, "e1", "k1"), chainOf(traceB, "e1", "k2")), "Hello again", record.CallbackReplay},
		"by key":     {slices.Concat(chainOf(traceA, "e1", "k1")[2:], chainOf(traceB, "e2", "k1")[2:]), "Hello again", ""},
		"by content": {nil, "Welcome", record.Undetermined},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t, Config{})
			f.log(c.log...)
			f.sendAs(traceA, "Welcome")
			f.send(ana, "Something else")
			f.sendAs(traceB, c.subject)
			for id, other := range map[string]string{traceA: traceB, traceB: traceA} {
				doc := f.wantState(id, record.SideEffect, "Cause:"+string(c.cause))
				if len(doc.Duplicates) != 1 || len(doc.Messages) != 2 || !slices.Equal(doc.Joined, []string{other}) {
					t.Errorf("got %d groups and %d messages, joined to %v", len(doc.Duplicates), len(doc.Messages), doc.Joined)
				}
			}
		})
	}
}

func TestASendLineTiesUntracedMailToItsTrace(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	send := func() { f.send(ana, "Welcome", "Message-ID: <"+traceA+"@example.test>") }
	send()
	f.log(chainOf(traceA, "e1", "k1")...)
	f.wantState(traceA, record.Complete, "")
	send()
	copies := f.wantState(traceA, record.SideEffect, "").Messages
	f.want(200, "ok", "DELETE /api/v1/messages", `{"IDs": ["`+copies[len(copies)-1].ID+`"]}`)
	f.wantState(traceA, record.Unverified, "deleted")
}

func TestWhatIsNotKnownIsNeverComplete(t *testing.T) {
	t.Parallel()
	chain := chainOf(traceA, "e1", "k1")
	for want, spoil := range map[string]func(fixture){
		"has begun and not ended": func(f fixture) { f.beginSending(ana) },
		"limit of 2 messages": func(f fixture) {
			f.sendAs(traceA, "Welcome")
			f.send("bo@example.test", "Pushes the first copy out")
		},
		"every evidence line is well-formed": func(f fixture) {
			f.want(422, "line 1", "POST /api/v1/evidence", `{"trace_id": "`+traceA+`", "evidence": "send", "result": `)
		},
		"Status:unknown": func(f fixture) {
			f.log(`{"trace_id": "` + traceA + `", "evidence": "decision", "action": "remind"}`) // no command follows
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			f := start(t, Config{Store: store.Options{MaxMessages: 2}})
			f.log(chain...)
			f.sendAs(traceA, "Welcome")
			f.beginSending("stranger@example.test")
			f.wantState(traceA, record.Complete, "")
			spoil(f)
			f.wantState(traceA, record.Unverified, want)
		})
	}
}

func TestEvidenceIsAcknowledgedLineByLine(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	chain := chainOf(traceA, "e1", "k1")
	res := f.want(422, "line 3: ", "POST /api/v1/evidence", strings.Join([]string{chain[0], "listening on :80", `{"evidence": "sent"}`, "", chain[1]}, "\n"))
	if !strings.Contains(res.body, `"stored":2,"ignored":1,"malformed":[{"line":3,`) {
		t.Errorf("got %s", res.body)
	}
	f.want(415, "compressed", "POST /api/v1/evidence", "\x1f\x8b\x08")
	testkit.Must(t, f.store.Close())
	f.want(503, "stopping", "POST /api/v1/evidence", chain[2])
}

func TestDeletedMailLeavesItsTraceUnverified(t *testing.T) {
	inBothStores(t, func(t *testing.T, f fixture) {
		f.log(chainOf(traceA, "e1", "k1")...)
		f.sendAs(traceA, "Welcome")
		sent := f.wantState(traceA, record.Complete, "").Messages[0]
		f.want(200, "ok", "DELETE /api/v1/messages", `{"IDs": ["`+sent.ID+`"]}`)
		verdict := f.wantState(traceA+"?drained=true", record.Unverified, "it was deleted").Verdict
		if shown := fmt.Sprint(verdict); verdict.RetrySafe || strings.Contains(shown, "send it to") {
			t.Errorf("it advises sending again: %s", shown)
		}
	})
}

func TestDeletingAllClearsEvidenceToo(t *testing.T) {
	inBothStores(t, func(_ *testing.T, f fixture) {
		for _, trace := range []string{traceA, traceB} {
			f.want(200, "ok", "DELETE /api/v1/messages", "")
			f.log(chainOf(trace, "e1", "k1")...)
			f.sendAs(trace, "Welcome")
			f.wantState(trace, record.Complete, "")
		}
	})
}

func TestTheIDThatAProviderReturnedTiesMailToItsTrace(t *testing.T) {
	inBothStores(t, func(t *testing.T, f fixture) {
		answer := f.want(200, "id", "POST /emails", `{"from": "shop@example.test", "to": "`+ana+`", "subject": "Welcome", "text": "hi"}`, "Content-Type", "application/json")
		id := strings.Split(answer.body, `"`)[3]
		f.log(strings.ReplaceAll(strings.Join(chainOf(traceA, "e1", "k1"), "\n"), "<"+traceA+"@example.test>", id))
		testkit.Equal(t, "mail", len(f.wantState(traceA, record.Complete, "").Messages), 1)
	})
}

func TestTheListAndTheTraceAgreeOnMailThatOnlySendLinesTie(t *testing.T) {
	t.Parallel()
	for event, want := range map[string]record.State{"e1": record.SideEffect, "e2": record.Complete} {
		f := start(t, Config{})
		f.log(slices.Concat(chainOf(traceA, "e1", "k1"), chainOf(traceB, event, "k2"))...)
		f.send(ana, "Welcome", "Message-ID: <"+traceA+"@example.test>")
		f.send(ana, "Welcome", "Message-ID: <"+traceB+"@example.test>")
		f.wantState(traceA, want, "")
		testkit.Equal(t, "the list marks copies", strings.Contains(f.want(200, "", "GET /", "").body, "2 copies"), want == record.SideEffect)
	}
}
