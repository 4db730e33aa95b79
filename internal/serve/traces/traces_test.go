package traces

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/internal/verdict/evidence"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/spans"
)

// The tests of internal/serve/server take traces to their verdicts.

const (
	event    = `{"evidence": "event", "trace_id": "t", "id": "e1", "data": {"name": "<é>"}}`
	decision = `{"evidence": "decision", "trace_id": "t", "action": "send", "time": "2026-01-05T10:00:00Z"}`
)

func newKeeper(t *testing.T) *Keeper {
	t.Helper()
	s, err := store.Open(store.Options{})
	testkit.Must(t, err)
	t.Cleanup(func() { s.Close() })
	return &Keeper{Store: s, Flights: func(context.Context) ([]inbox.Attempt, error) { return nil, nil }}
}

func (k *Keeper) after(t *testing.T, log string) (Receipt, *record.Record) {
	t.Helper()
	receipt, err := k.AddLog(t.Context(), []byte(log))
	testkit.Must(t, err)
	rec, err := k.Record(t.Context(), "t", true)
	testkit.Must(t, err)
	return receipt, rec
}

func TestALogGivesTheSameEvidenceHoweverItIsSent(t *testing.T) {
	lines := event + "\n" + decision
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(lines)
	testkit.Must(t, err)
	_, clean := newKeeper(t).after(t, lines+"\n")
	for name, log := range map[string]string{
		"no last newline": lines,
		"Windows":         "\uFEFF" + event + "\r\n\r\n" + decision + " \r\n",
		"UTF-16":          wide,
		"with prefixes":   "app-1  | " + event + "\napp-1  | " + decision,
		"an array":        strings.ReplaceAll("[\n"+event+",\n"+decision+"\n]", ", ", ",\n  "),
		"as jq prints it": strings.ReplaceAll(lines, ", ", ",\n  "),
	} {
		receipt, rec := newKeeper(t).after(t, log)
		if receipt.Stored != 2 || len(rec.Gaps) > 0 || fmt.Sprint(rec.Evidence) != fmt.Sprint(clean.Evidence) {
			t.Errorf("%s: got %+v and %+v", name, receipt, rec.Evidence)
		}
	}
}

func TestMalformedLinesAreGapsInTheirOwnTrace(t *testing.T) {
	long := `{"evidence": "event", "trace_id": "t", "data": "` + strings.Repeat("x", evidence.MaxLine) + `"}`
	others := strings.Repeat(`{"evidence": "decision", "trace_id": "other"}`+"\n", maxReported)
	receipt, rec := newKeeper(t).after(t, long+"\n"+others+`{"evidence": "decision", "trace_id": "t"}`)
	if len(receipt.Malformed) != maxReported || len(rec.Gaps) != 2 || !strings.Contains(receipt.Malformed[0].Error, "longer than") {
		t.Errorf("got %d malformed lines and the gaps %+v", len(receipt.Malformed), rec.Gaps)
	}
}

func TestATraceThatIsTooLargeHasAGap(t *testing.T) {
	_, rec := newKeeper(t).after(t, strings.Repeat(decision+"\n", limit.Items+1))
	if len(rec.Gaps) != 1 || !strings.Contains(rec.Gaps[0].Detail, "more than 10000") {
		t.Errorf("got the gaps %+v", rec.Gaps)
	}
}

func TestATraceStaysOpenWhileItsSenderMayRetry(t *testing.T) {
	for age, want := range map[time.Duration]record.End{-time.Hour: record.EndOpen, engine.Deadline: record.EndSettled} {
		k, at := newKeeper(t), time.Now().Add(-age)
		testkit.Must(t, k.Store.(inbox.Store).Add(
			inbox.Attempt{ID: "a", Started: at, Ended: at, Failures: []inbox.Failure{{At: inbox.StageAck}}},
			inbox.Message{ID: "m", Attempt: "a", Received: at, Raw: []byte("X-Trace-ID: t\r\n\r\n")}))
		if rec, err := k.Record(t.Context(), "t", false); err != nil || rec.End != want {
			t.Errorf("after %s: got %+v, %v", age, rec, err)
		}
	}
}

// FuzzAddLog checks that a line reads the same from the store as it did when it came.
func FuzzAddLog(f *testing.F) {
	f.Add(event + "\n" + decision)
	f.Add(`[{"evidence": "send", "trace_id": "t", "message_id": "<a@b>", "recipients": ["A <a@b.test>"], "result": "accepted"}, 1]`)
	f.Fuzz(func(t *testing.T, log string) {
		k := newKeeper(t)
		receipt, err := k.AddLog(t.Context(), []byte(log))
		if err != nil {
			return
		}
		batch, err := k.Store.(*store.Store).Read(t.Context(), inbox.Query{})
		testkit.Must(t, err)
		for _, text := range batch.Evidence {
			if line, ok, err := evidence.Parse(text); ok && string(encode(line)) == string(text) {
				receipt.Stored--
			} else if err == nil {
				t.Errorf("%s is read back as %+v", text, line)
			}
		}
		if receipt.Stored != 0 {
			t.Errorf("%d lines are not read back", receipt.Stored)
		}
	})
}

func TestStoredSpansAndRunsOfFormat1Open(t *testing.T) {
	k := newKeeper(t)
	span, err := os.ReadFile("testdata/span1.json")
	testkit.Must(t, err)
	testkit.Must(t, k.Store.AddEvidence(t.Context(), span))
	rec, err := k.Record(t.Context(), "4bf92f3577b34da6a3ce929d0e0e4736", true)
	testkit.Must(t, err)
	testkit.Equal(t, "the span", string(spans.Stored(&rec.Spans[0])), strings.TrimSpace(string(span)))

	run, err := os.ReadFile("testdata/run1.json")
	testkit.Must(t, err)
	mail := inbox.Message{ID: "m1", Raw: []byte(testkit.Letter("ana@example.test", "Receipt", "hi"))}
	testkit.Must(t, k.Store.(*store.Store).Add(inbox.Attempt{ID: "a1"}, mail))
	testkit.Must(t, k.AddRun(t.Context(), run))
	rec, err = k.Record(t.Context(), "419f9f33a1b2c3d4e5f60718293a4b5c", false)
	testkit.Must(t, err)
	testkit.Equal(t, "the run", []string{rec.Name, string(judge.Judge(rec).State)}, []string{"TestReceipt", "complete"})
}
