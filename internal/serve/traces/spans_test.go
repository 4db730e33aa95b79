package traces

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/serve/store"
)

var exportsBegan = time.Now().Add(-time.Hour)

func minute(n int) time.Time { return exportsBegan.Add(time.Duration(n) * time.Minute) }

func traceID(n int) string { return fmt.Sprintf("%032x", n) }

// export posts a span that lasts two minutes, and returns the status. With a recipient it is a run of the tool.
func (k *Keeper) export(trace, id, start int, to string) int {
	attributes := ""
	if to != "" {
		attributes = fmt.Sprintf(`{"key":"ai.toolCall.name","value":{"stringValue":"send"}},
			{"key":"ai.toolCall.args","value":{"stringValue":%q}}`, `{"to":"`+to+`"}`)
	}
	request := httptest.NewRequest(http.MethodPost, "/v1/traces", strings.NewReader(fmt.Sprintf(
		`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":%q,"spanId":"%016x","startTimeUnixNano":%d,"endTimeUnixNano":%d,"attributes":[%s]}]}]}]}`,
		traceID(trace), id, minute(start).UnixNano(), minute(start+2).UnixNano(), attributes)))
	request.Header.Set("Content-Type", "application/json")
	answer := httptest.NewRecorder()
	k.OTLP().ServeHTTP(answer, request)
	return answer.Code
}

func TestUntracedMailJoinsTheOneToolThatWasRunning(t *testing.T) {
	k := newKeeper(t)
	k.Tools = []string{"send"}
	const ana = "ana@example.test"
	for trace, start := range map[int]int{1: 0, 2: 10, 3: 10} {
		testkit.Equal(t, "status", k.export(trace, 1, start, ana), http.StatusOK)
	}
	for _, at := range []int{1, 5, 11} {
		m := inbox.Message{
			ID: fmt.Sprint(at), Received: minute(at), Via: inbox.ViaSMTP, Envelope: inbox.Envelope{To: []string{ana}},
			Raw: []byte(testkit.Letter(ana, fmt.Sprint("Order ", at), "Hello")),
		}
		testkit.Must(t, k.Store.(*store.Store).Add(inbox.Attempt{ID: "a" + m.ID}, m))
	}
	for trace, want := range map[int]string{1: "1 mail, 0 gaps", 2: "0 mail, 1 gaps"} {
		rec, err := k.Record(t.Context(), traceID(trace), true)
		testkit.Must(t, err)
		testkit.Equal(t, "trace", fmt.Sprintf("%d mail, %d gaps", len(rec.Messages), len(rec.Gaps)), want)
	}
}

// flakyStore counts the lines that it takes.
type flakyStore struct {
	Store
	down  bool
	lines int
}

func (s *flakyStore) AddEvidence(ctx context.Context, lines ...json.RawMessage) error {
	if s.down {
		return errors.New("the database is away")
	}
	s.lines += len(lines)
	return s.Store.AddEvidence(ctx, lines...)
}

func TestSpansAreStoredOnceTheyAreWantedAndNeverLost(t *testing.T) {
	k := newKeeper(t)
	s := &flakyStore{Store: k.Store}
	k.Store = s
	testkit.Equal(t, "other spans", []int{k.export(1, 1, 0, ""), k.export(2, 1, 0, ""), s.lines}, []int{200, 200, 0})
	s.down = true
	testkit.Equal(t, "while the store is down", k.export(1, 2, 0, "ana@example.test"), http.StatusServiceUnavailable)
	s.down = false
	testkit.Equal(t, "sent again", k.export(1, 2, 0, "ana@example.test"), http.StatusOK)
	testkit.Equal(t, "stored", s.lines, 2)
	rec, err := k.Record(t.Context(), traceID(2), true)
	testkit.Must(t, err)
	testkit.Equal(t, "a trace that is asked for", len(rec.Spans), 1)
}

func TestATracesSpansMeetWhicheverReplicaGetsThem(t *testing.T) {
	a := newKeeper(t)
	b := &Keeper{Store: a.Store, Flights: a.Flights}
	a.Shared, b.Shared = true, true
	ctx, stop := context.WithCancel(t.Context())
	var following sync.WaitGroup
	following.Go(func() { b.KeepSpansTogether(ctx) })
	defer following.Wait()
	defer stop()
	stored := func() int {
		stats, err := a.Store.Stats(t.Context())
		testkit.Must(t, err)
		return stats.Evidence
	}

	testkit.Equal(t, "spans that nobody wants", []int{b.export(1, 1, 0, ""), b.export(2, 1, 0, ""), stored()}, []int{200, 200, 0})
	a.export(1, 2, 0, "ana@example.test")
	testkit.Must(t, a.Store.(*store.Store).Wait(t.Context(), 1))
	testkit.Equal(t, "with the span that came before the tool's", stored(), 2)

	stop()
	following.Wait()
	a.export(3, 1, 0, "ana@example.test")
	testkit.Equal(t, "with one that comes after it", []int{b.export(3, 2, 0, ""), stored()}, []int{200, 4})
	rec, err := a.Record(t.Context(), traceID(1), true)
	testkit.Must(t, err)
	testkit.Equal(t, "spans at the other replica", len(rec.Spans), 2)
}
