package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

func lost(t *testing.T, s *Store, q inbox.Query) []string {
	t.Helper()
	var lines []string
	for _, loss := range read(t, s, q).Lost {
		lines = append(lines, fmt.Sprintf("%s %v %v: %s", loss.Message, loss.TraceIDs, loss.Recipients, loss.Reason))
	}
	return lines
}

func TestDeletedMailLeavesALoss(t *testing.T) {
	conform(t, Options{}, func(t *testing.T, s *Store) {
		attempt, a := mailFor("a", "t-a", "Ana@example.test")
		_, b := mailFor("b", "t-b", "bob@example.test")
		b.Attempt = attempt.ID
		testkit.Must(t, s.Add(attempt, a, b))
		before := stats(t, s).End

		deleted, err := s.Delete(t.Context(), 1, 1, 3, 99)
		testkit.Must(t, err)
		equal(t, "deleted", deleted, 1)
		testkit.Must(t, s.Wait(t.Context(), before))
		for _, q := range []inbox.Query{{}, {After: before}, {TraceID: "t-a"}, {Recipient: "ana@example.test"}} {
			equal(t, fmt.Sprint("losses of ", q), lost(t, s, q), []string{"a [t-a] [ana@example.test]: deleted"})
		}
		equal(t, "another trace's losses", lost(t, s, inbox.Query{TraceID: "t-b"}), nil)
		equal(t, "attempts while one message is left", stats(t, s).Attempts, 1)

		deleted, err = s.Clear(t.Context())
		testkit.Must(t, err)
		equal(t, "deleted", deleted, 1)
		equal(t, "stats", stats(t, s), Stats{End: 5, Cleared: 4, Revision: 2})
		if _, err := s.Message(t.Context(), "b"); !errors.Is(err, ErrNotFound) {
			t.Errorf("a deleted message gave %v", err)
		}
	})
}

func TestALossIsFoundAsItsMailWas(t *testing.T) {
	conform(t, Options{}, func(t *testing.T, s *Store) {
		must(s.Delete(t.Context(), deliver(t, s, "m", "", "ana@example.test")))(t)
		testkit.Must(t, s.AddEvidence(t.Context(), sendLine("t", "m@shop.test")))
		equal(t, "the trace", closure(t, s, "t"), []string{"m deleted", "send of t"})
	})
}

func TestARerunAfterClearMeetsNothingOld(t *testing.T) {
	for name, header := range map[string]func(trace string) string{
		"traced mail": func(trace string) string { return trace }, "mail that a line names": func(string) string { return "" },
	} {
		t.Run(name, func(t *testing.T) {
			conform(t, Options{}, func(t *testing.T, s *Store) {
				run := func(trace string) inbox.Cursor {
					testkit.Must(t, s.AddEvidence(t.Context(), decision(trace), sendLine(trace, "m@shop.test")))
					return deliver(t, s, "m", header(trace), "ana@example.test")
				}
				must(s.Delete(t.Context(), run("first")))(t)
				run("second")
				testkit.Must(t, s.Add(inbox.Attempt{ID: "refused", Envelope: inbox.Envelope{To: []string{"ana@example.test"}}}))
				testkit.Must(t, s.AddDocuments(t.Context(), engine.DocumentItem(engine.Document{Kind: "run"}, []key{traceKey("second")})))
				attached := stats(t, s).End

				equal(t, "messages cleared", must(s.Clear(t.Context()))(t), 1)
				after := stats(t, s)
				equal(t, "what is left", after, Stats{End: after.End, Cleared: attached, Revision: after.Revision})
				heard := read(t, s, inbox.Query{After: attached}).Lost
				equal(t, "what an attached run hears", heard[len(heard)-1].MessageIDs, []string{"m@shop.test"})
				run("third")
				equal(t, "the rerun", closure(t, s, "third"), []string{"decision of third", "send of third", "m", "attempt-m"})
				equal(t, "the old trace misses its lines", slices.Contains(closure(t, s, "second"), "an evidence line was deleted"), true)
			})
		})
	}
}

func TestALineThatComesAfterClearStillFindsTheLoss(t *testing.T) {
	conform(t, Options{}, func(t *testing.T, s *Store) {
		deliver(t, s, "m", "", "ana@example.test")
		must(s.Clear(t.Context()))(t)
		testkit.Must(t, s.AddEvidence(t.Context(), sendLine("t", "m@shop.test")))
		equal(t, "the trace", closure(t, s, "t"), []string{"m deleted", "send of t"})
	})
}

func TestLimitOnCount(t *testing.T) {
	conform(t, Options{MaxMessages: 2}, func(t *testing.T, s *Store) {
		testkit.Must(t, s.AddEvidence(t.Context(), decision("t-first")))
		for _, id := range strings.Fields("a b c") {
			deliver(t, s, id, "t-"+id, "ana@example.test")
		}
		equal(t, "kept", ids(t, s, items(t, s, Selection{})), "b c")
		equal(t, "losses", lost(t, s, inbox.Query{}), []string{"a [t-a] [ana@example.test]: dropped at the limit of 2 messages"})

		// With two attempts and one line, these reach the limit on the rest.
		testkit.Must(t, s.AddEvidence(t.Context(), slices.Repeat([]json.RawMessage{[]byte(`{}`)}, 2*notesPerMessage+spareNotes-3)...))
		equal(t, "losses at the limit", lost(t, s, inbox.Query{TraceID: "t-first"}), nil)
		testkit.Must(t, s.Add(inbox.Attempt{ID: "refused"}))
		equal(t, "losses past it", lost(t, s, inbox.Query{TraceID: "t-first"}),
			[]string{" [t-first] []: an evidence line was dropped at the limit on attempts and evidence lines"})
	})
}

func TestLimitOnSizeIsLogged(t *testing.T) {
	var log bytes.Buffer
	conform(t, Options{MaxBytes: 4000, Log: slog.New(slog.NewTextHandler(&log, nil))}, func(t *testing.T, s *Store) {
		log.Reset()
		for _, id := range strings.Fields("a b c d e f") {
			deliver(t, s, id, "t-"+id, "ana@example.test")
		}
		attempt, large := mailFor("large", "t")
		large.Raw = make([]byte, 4000)
		wantError(t, s.Add(attempt, large), "do not fit in a store that is limited to 4000")
		equal(t, "kept", ids(t, s, items(t, s, Selection{})), "d e f")
		equal(t, "losses", lost(t, s, inbox.Query{TraceID: "t-c"}), []string{"c [t-c] [ana@example.test]: dropped at the size limit of 4000 bytes"})
		if want := `"the oldest mail was dropped at the size limit of 4000 bytes" messages=1`; !strings.Contains(log.String(), want) {
			t.Errorf("the log has %q, want %q", &log, want)
		}
	})
}

func TestOnlyMemoryHasADefaultLimit(t *testing.T) {
	equal(t, "in memory", open(t, Options{}).options.MaxBytes, 1<<30)
	equal(t, "on disk", open(t, Options{Dir: t.TempDir()}).options.MaxBytes, 0)
	_, err := Open(Options{MaxAge: -1})
	wantError(t, err, "negative")
}

func TestLimitOnAge(t *testing.T) {
	for _, dir := range []string{"", t.TempDir()} {
		synctest.Test(t, func(t *testing.T) {
			s := open(t, Options{Dir: dir, MaxAge: time.Hour})
			deliver(t, s, "a", "t-a", "ana@example.test")
			time.Sleep(40 * time.Minute)
			deliver(t, s, "b", "t-b", "ana@example.test")
			time.Sleep(22 * time.Minute)
			equal(t, "kept", ids(t, s, items(t, s, Selection{})), "b")
			equal(t, "losses", lost(t, s, inbox.Query{}), []string{"a [t-a] [ana@example.test]: dropped at the age limit of 1h0m0s"})
		})
	}
}

func TestForgottenLossesStillCount(t *testing.T) { conform(t, Options{}, forgetLosses) }

func forgetLosses(t *testing.T, s *Store) {
	deliver(t, s, "first", "t-first", "ana@example.test")
	_, err := s.Clear(t.Context())
	testkit.Must(t, err)
	bulk := make([]inbox.Message, maxLosses)
	for i := range bulk {
		bulk[i] = inbox.Message{ID: fmt.Sprint(i), Raw: fmt.Appendf(nil, "X-Trace-ID: t-%d\n", i)}
	}
	testkit.Must(t, s.Add(inbox.Attempt{}, bulk...))
	doomed := Cursors(items(t, s, Selection{}))
	deliver(t, s, "kept", "t-kept", "bob@example.test")
	_, err = s.Delete(t.Context(), doomed...)
	testkit.Must(t, err)

	const forgotten = ": dropped or deleted so long ago that the details are gone"
	equal(t, "losses kept", must(s.backend.head(t.Context()))(t).count[kindLoss], keptLosses)
	equal(t, "what an old trace leads to", closure(t, s, "t-first"), []string{forgotten[2:]})
	equal(t, "an old trace", lost(t, s, inbox.Query{TraceID: "t-first"}), []string{" [t-first] []" + forgotten})
	equal(t, "a later one", lost(t, s, inbox.Query{TraceID: "t-7"}), []string{" [t-7] []" + forgotten})
	equal(t, "an old recipient", lost(t, s, inbox.Query{Recipient: "ana@example.test"}), []string{" [] [ana@example.test]" + forgotten})
	equal(t, "everything", lost(t, s, inbox.Query{})[0], " [] []"+forgotten)
	equal(t, "a recent trace", lost(t, s, inbox.Query{TraceID: "t-49999"}), []string{"49999 [t-49999] []: deleted"})
	equal(t, "a trace that lost nothing", lost(t, s, inbox.Query{TraceID: "t-kept"}), nil)
	equal(t, "a reader that came later", lost(t, s, inbox.Query{TraceID: "t-first", After: stats(t, s).End}), nil)

	equal(t, "the compacted catalog finds", ids(t, s, items(t, s, Selection{Recipient: "bob@example.test"})), "kept")
	if !must(s.Edits(t.Context(), 0))(t).TooMany {
		t.Error("more edits are known than the log holds")
	}
}
