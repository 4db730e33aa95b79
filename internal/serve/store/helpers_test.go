package store

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/pgserver"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

// patience bounds what is expected to last. It is no measure of speed.
const patience = time.Hour

var databases pgserver.Shared

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		databases.Close()
		os.Exit(code)
	}))
}

func open(t testing.TB, options Options) *Store {
	t.Helper()
	s, err := Open(options)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, s.Close()) })
	return s
}

// backends set up the options for each kind of store.
var backends = map[string]func(*testing.T, *Options){
	"memory": func(*testing.T, *Options) {},
	"folder": func(t *testing.T, options *Options) { options.Dir = t.TempDir() },
}

// conform runs a test of the conformance suite on each kind of store.
func conform(t *testing.T, options Options, test func(*testing.T, *Store)) {
	for name, setUp := range backends {
		t.Run(name, func(t *testing.T) {
			options := options
			setUp(t, &options)
			test(t, open(t, options))
		})
	}
}

func mailFor(id, trace string, to ...string) (inbox.Attempt, inbox.Message) {
	envelope := inbox.Envelope{From: "bounces@shop.test", To: to}
	raw := fmt.Sprintf("From: Shop <shop@shop.test>\r\nTo: %s\r\nMessage-ID: <%s@shop.test>\r\nX-Trace-ID: %s\r\n\r\nHello\r\n",
		strings.Join(to, ", "), id, trace)
	return inbox.Attempt{ID: "attempt-" + id, Via: inbox.ViaSMTP, Envelope: envelope, Delivered: []string{id}},
		inbox.Message{ID: id, Raw: []byte(raw), Envelope: envelope, Via: inbox.ViaSMTP, Attempt: "attempt-" + id}
}

func deliver(t testing.TB, s *Store, id, trace string, to ...string) inbox.Cursor {
	t.Helper()
	testkit.Must(t, s.Add(mailFor(id, trace, to...)))
	mail, err := s.Message(t.Context(), id)
	testkit.Must(t, err)
	return mail.Cursor
}

func read(t testing.TB, s inbox.Source, q inbox.Query) inbox.Batch {
	t.Helper()
	batch, err := s.Read(t.Context(), q)
	testkit.Must(t, err)
	return batch
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		testkit.Must(t, err)
		return value
	}
}

func stats(t testing.TB, s *Store) Stats { return must(s.Stats(t.Context()))(t) }

func items(t testing.TB, s *Store, sel Selection) []Item { return must(s.Items(t.Context(), sel))(t) }

func list(t testing.TB, s *Store, sel Selection, offset, limit int) Page {
	return must(s.List(t.Context(), sel, offset, limit))(t)
}

func folderOf(s *Store) *folder { return s.backend.(*local).shelf.(*folder) }

func traceKey(id string) key { return key{Field: engine.ByTrace, Value: id} }

func decision(trace string) json.RawMessage {
	return fmt.Appendf(nil, `{"evidence":"decision","trace_id":%q,"action":"none"}`, trace)
}

func sendLine(trace, messageID string) json.RawMessage {
	return fmt.Appendf(nil, `{"evidence":"send","trace_id":%q,"message_id":%q,"recipients":["ana@example.test"],"result":"accepted"}`,
		trace, messageID)
}

// closure names all that a trace leads to.
func closure(t testing.TB, s *Store, trace string) (names []string) {
	t.Helper()
	c := engine.Closure{Index: s}
	testkit.Must(t, c.Follow(t.Context(), traceKey(trace)))
	for _, it := range c.Items() {
		switch {
		case it.Message != nil:
			names = append(names, it.Message.ID)
		case it.Attempt != nil:
			names = append(names, it.Attempt.ID)
		case it.Line != nil:
			names = append(names, string(it.Line.Kind)+" of "+it.Line.TraceID)
		case it.Loss != nil:
			names = append(names, strings.TrimSpace(it.Loss.Message+" "+it.Loss.Reason))
		case it.Document != nil:
			names = append(names, it.Document.Kind+" "+string(it.Document.Data))
		}
	}
	return names
}

func ids(t testing.TB, s *Store, items []Item) string {
	t.Helper()
	var found []string
	for mail, err := range s.Each(t.Context(), items) {
		testkit.Must(t, err)
		found = append(found, mail.ID)
	}
	return strings.Join(found, " ")
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("error = %v, want one with %q", err, text)
	}
}
