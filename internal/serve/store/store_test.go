package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

func TestEverythingComesBackAsGiven(t *testing.T) {
	conform(t, Options{}, func(t *testing.T, s *Store) {
		at := time.Date(2026, 3, 1, 12, 0, 0, 123456789, time.UTC)
		attempt, message := mailFor("m", "trace", "Ana@example.test")
		message.Raw = append(message.Raw, "bare\nNUL\x00\xff"...)
		message.Received, message.Provider = at, &inbox.Provider{Name: "resend", TemplateData: []byte(`{"a":1}`)}
		attempt.Started, attempt.Body = at, []byte("\x00\xfe")
		attempt.Failures = []inbox.Failure{{At: inbox.StageRcpt, Code: 550, Text: "no", Permanent: true}}
		attempt.Transcript = []inbox.Line{{Time: at, Speaker: inbox.Client, Text: "EHLO app"}}
		testkit.Must(t, s.Add(attempt, message))
		line := []byte(`{ "evidence": "event", "trace_id": "trace", "data": "<b>" }`)
		testkit.Must(t, s.AddEvidence(t.Context(), line))

		message.Cursor = 1
		batch := read(t, s, inbox.Query{TraceID: "trace"})
		equal(t, "messages", batch.Messages, []inbox.Message{message})
		equal(t, "attempts", batch.Attempts, []inbox.Attempt{attempt})
		equal(t, "evidence", fmt.Sprintf("%s", batch.Evidence), "["+string(line)+"]")
		byID, err := s.Attempt(t.Context(), attempt.ID)
		testkit.Must(t, err)
		equal(t, "attempt by ID", byID, attempt)

		_, noMessage := s.Message(t.Context(), attempt.ID)
		_, noAttempt := s.Attempt(t.Context(), "")
		if !errors.Is(noMessage, ErrNotFound) || !errors.Is(noAttempt, ErrNotFound) {
			t.Errorf("unknown IDs gave %v and %v", noMessage, noAttempt)
		}
	})
}

func TestSelections(t *testing.T) {
	conform(t, Options{TraceHeaders: []string{"X-Job"}}, func(t *testing.T, s *Store) {
		first := deliver(t, s, "a", "t-1", "ana@example.test")
		deliver(t, s, "b", "t-10", "diana@example.test", "Bob@example.test")
		attempt, hidden := mailFor("c", "t-1", "bob@example.test")
		hidden.Raw = []byte("To: Team: \"Ana, A\" <ANA@example.test>;\r\nCc: broken <, cc@example.test\r\nX-Job: job-7\r\n\r\n")
		testkit.Must(t, s.Add(attempt, hidden))

		for sel, want := range map[Selection]string{
			{}:                              "a b c",
			{After: first}:                  "b c",
			{TraceID: "t-1"}:                "a",
			{TraceID: "job-7"}:              "c",
			{TraceID: "t-1", After: first}:  "",
			{Recipient: "ana@example.test"}: "a",
			{Recipient: "BOB@example.test"}: "b c",
			{Address: "ana@example.test"}:   "a c",
			{Address: "cc@example.test"}:    "c",
			{Address: "shop@shop.test"}:     "a b",
			{Address: "bounces@shop.test"}:  "a b c",
			{Address: "example.test"}:       "",
			{MessageID: "b@shop.test"}:      "b",
			{Recipient: "bob@example.test", Address: "ana@example.test"}: "c",
			{Recipient: "bob@example.test", TraceID: "t-1"}:              "",
		} {
			equal(t, fmt.Sprintf("%+v", sel), ids(t, s, items(t, s, sel)), want)
		}
	})
}

func TestListPagesNewestFirst(t *testing.T) {
	conform(t, Options{}, func(t *testing.T, s *Store) {
		for i, id := range strings.Fields("a b c d e") {
			cursor := deliver(t, s, id, fmt.Sprint("t", i%2), "ana@example.test")
			testkit.Must(t, s.SetRead(t.Context(), i < 2, cursor))
		}
		for _, c := range []struct {
			trace         string
			offset, limit int
			want          string
		}{
			{"", 0, 2, "e d of 5, 3 unread"}, {"", 4, 2, "a of 5, 3 unread"}, {"", 9, 2, " of 5, 3 unread"}, {"", 0, 0, " of 5, 3 unread"},
			{"t0", 1, 1, "c of 3, 2 unread"}, {"none", 0, 9, " of 0, 0 unread"},
		} {
			page := list(t, s, Selection{TraceID: c.trace}, c.offset, c.limit)
			equal(t, fmt.Sprint(c), fmt.Sprintf("%s of %d, %d unread", ids(t, s, page.Items), page.Total, page.Unread), c.want)
		}
	})
}

func TestEachAllowsWritesAndHonoursItsContext(t *testing.T) {
	conform(t, Options{}, func(t *testing.T, s *Store) {
		a, b := deliver(t, s, "a", "t", "ana@example.test"), deliver(t, s, "b", "t", "ana@example.test")
		deliver(t, s, "c", "t", "ana@example.test")
		deliver(t, s, "d", "t", "ana@example.test")
		all := items(t, s, Selection{})
		must(s.Delete(t.Context(), b))(t)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var seen []string
		for mail, err := range s.Each(ctx, all) {
			if err != nil {
				seen = append(seen, err.Error())
				continue
			}
			seen = append(seen, mail.ID)
			must(s.Delete(t.Context(), a))(t)
			if mail.ID == "c" {
				cancel()
			}
		}
		equal(t, "loaded", seen, []string{"a", "c", "context canceled"})
	})
}

func TestEvidenceAndDocumentsAreFoundByTheirKeys(t *testing.T) {
	conform(t, Options{}, func(t *testing.T, s *Store) {
		wantError(t, s.AddEvidence(t.Context(), []byte(`1`), []byte(`{`)), "line 2 is not JSON")
		testkit.Must(t, s.AddEvidence(t.Context()))
		attempt, untraced := mailFor("m", "", "ana@example.test")
		untraced.Provider = &inbox.Provider{Name: "resend", MessageID: "api-1"}
		testkit.Must(t, s.Add(attempt, untraced))
		testkit.Must(t, s.AddEvidence(t.Context(), sendLine("a", "api-1"), sendLine("b", "api-1"), decision("c")))
		testkit.Must(t, s.AddDocuments(t.Context(), engine.DocumentItem(engine.Document{Kind: "run", Data: []byte(`{ }`)}, []key{traceKey("b")})))

		equal(t, "a's", closure(t, s, "a"), []string{"m", "attempt-m", "send of a", "send of b", "run { }"})
		equal(t, "with a limit", len(must(s.Find(t.Context(), traceKey("b"), 1))(t)), 1)
		equal(t, "the feed of a trace", fmt.Sprintf("%s", read(t, s, inbox.Query{TraceID: "c"}).Evidence), "["+string(decision("c"))+"]")
		equal(t, "the feed of a recipient", len(read(t, s, inbox.Query{Recipient: "ana@example.test"}).Evidence), 0)
		equal(t, "count", stats(t, s).Evidence, 3)
	})
}

func TestTags(t *testing.T) {
	conform(t, Options{}, func(t *testing.T, s *Store) {
		attempt, message := mailFor("a", "t", "ana+promo@example.test")
		message.Raw = append([]byte("X-Tags: Alpha,, beta\x00 two, ALPHA\r\n"), message.Raw...)
		testkit.Must(t, s.Add(attempt, message))
		b := deliver(t, s, "b", "t", "bob@example.test")
		equal(t, "tags on arrival", must(s.Message(t.Context(), "a"))(t).Tags, Tags{"Alpha", "beta two", "promo"})

		testkit.Must(t, s.EditTags(t.Context(), func(tags Tags) Tags { return tags.Without("PROMO").With("Alpha") }, 1, b))
		equal(t, "counts", must(s.Tags(t.Context()))(t), map[string]int{"Alpha": 2, "beta two": 1})
		testkit.Must(t, s.SetRead(t.Context(), true, b))
		for sel, want := range map[Selection]string{
			{Tag: "alpha"}: "a b", {Tag: "alp"}: "", {Tag: " "}: "", {Tag: "promo"}: "", {Tag: "alpha", State: Read}: "b", {State: Unread}: "a",
			{Tag: "Beta two", TraceID: "t"}: "a",
		} {
			equal(t, fmt.Sprintf("%+v", sel), ids(t, s, items(t, s, sel)), want)
			equal(t, fmt.Sprintf("total of %+v", sel), list(t, s, sel, 0, 1).Total, len(strings.Fields(want)))
		}
		tooLong := func(Tags) Tags { return Tags{strings.Repeat("x", maxTagLength+1)} }
		equal(t, "a long tag is refused", errors.Is(s.EditTags(t.Context(), tooLong, b), ErrBadTags), true)
		must(s.Delete(t.Context(), 1))(t)
		equal(t, "counts after a deletion", must(s.Tags(t.Context()))(t), map[string]int{"Alpha": 1})
	})
}

func TestLedger(t *testing.T) {
	conform(t, Options{}, func(t *testing.T, s *Store) {
		if s.options.Dir+s.options.Database == "" {
			_, err := s.Get(t.Context(), "key")
			wantError(t, err, "has no ledger")
			return
		}
		put := func(key string, keep time.Duration, value []byte) {
			testkit.Must(t, s.Update(t.Context(), key, keep, func(old []byte) []byte { return slices.Concat(old, value) }))
		}
		values := func() (all []string) {
			for _, key := range []string{"faults", "key/1", "key/2", "expired"} {
				all = append(all, string(must(s.Get(t.Context(), key))(t)))
			}
			return all
		}
		put("faults", patience, []byte("a"))
		put("faults", patience, []byte("b"))
		put("key/1", patience, []byte("c"))
		put("expired", -time.Second, []byte("d"))
		attempt, message := mailFor("m", "t")
		testkit.Must(t, s.AddWith("key/2", []byte("e"), patience, attempt, message))
		equal(t, "values", values(), []string{"ab", "c", "e", ""})
		testkit.Must(t, s.Update(t.Context(), "key/1", patience, func([]byte) []byte { return nil }))
		equal(t, "after a removal", values(), []string{"ab", "", "e", ""})
		equal(t, "messages", must(s.Clear(t.Context()))(t), 1)
		equal(t, "after clearing", values(), []string{"ab", "", "", ""})
	})
}

func TestAPasswordIsInNoError(t *testing.T) {
	for _, options := range []Options{
		{Database: "postgres://me:hunter2@127.0.0.1:0/mail"}, {Database: "postgres://me:hunter2@127.0.0.1/mail?sslmode=hunter2"},
		{Database: "postgres://127.0.0.1:12/hunter2@127.0.0.1/mail"}, {Database: "postgres://127.0.0.1:12#hunter2@127.0.0.1/mail"},
		{Database: "postgres://me:hunter2%zz@127.0.0.1/mail"}, {Database: "password='hunter2"}, {Dir: "postgres://me:hunter2@127.0.0.1/mail"},
	} {
		if _, err := Open(options); err == nil || !strings.Contains(err.Error(), "URL") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v gave %v", options, err)
		}
	}
	must(parseDatabase("postgres://me:a%2Fb%40c@127.0.0.1/mail?application_name=me@work"))(t)
}

func TestFlags(t *testing.T) {
	conform(t, Options{}, func(t *testing.T, s *Store) {
		a, b := deliver(t, s, "a", "t", "ana@example.test"), deliver(t, s, "b", "t", "ana@example.test")
		before, changed := stats(t, s), s.Changed()
		testkit.Must(t, s.EditFlags(t.Context(), func(f Flags) Flags { return f.With(`\SEEN`, "$Label", "$label") }, a, a+1, 999))
		<-changed
		mail, err := s.Message(t.Context(), "a")
		testkit.Must(t, err)
		equal(t, "flags", mail.Flags, Flags{Seen, "$Label"})
		equal(t, "unread", stats(t, s).Unread, 1)
		equal(t, "edits", must(s.Edits(t.Context(), before.Revision))(t).Messages, []inbox.Cursor{a})

		var many []string
		for i := range maxFlags + 1 {
			many = append(many, fmt.Sprint("k", i))
		}
		for _, flags := range [][]string{many, {strings.Repeat("x", maxFlagLength+1)}, {"two words"}} {
			if err := s.EditFlags(t.Context(), func(f Flags) Flags { return f.With(flags...) }, b); !errors.Is(err, ErrBadFlags) {
				t.Errorf("flags %q gave %v", flags, err)
			}
		}
		testkit.Must(t, s.EditFlags(t.Context(), func(f Flags) Flags { return f.With(many[1:]...) }, b))
		testkit.Must(t, s.SetRead(t.Context(), false, a))
		equal(t, "unread", stats(t, s).Unread, 2)
	})
}

func TestWaitAndClose(t *testing.T) {
	conform(t, Options{}, func(t *testing.T, s *Store) {
		woke := make(chan error)
		go func() { woke <- s.Wait(t.Context(), 0) }()
		cursor := deliver(t, s, "a", "t", "ana@example.test")
		testkit.Must(t, <-woke)

		end := stats(t, s).End
		ctx, cancel := context.WithCancel(t.Context())
		go func() { woke <- s.Wait(ctx, end) }()
		testkit.Must(t, s.SetRead(t.Context(), true, cursor))
		cancel()
		equal(t, "a wait through a change of flags", fmt.Sprint(<-woke), "context canceled")

		go func() { woke <- s.Wait(t.Context(), end) }()
		testkit.Must(t, s.Close())
		_, readErr := s.Read(t.Context(), inbox.Query{TraceID: "none"})
		_, getErr := s.Message(t.Context(), "a")
		for i, err := range []error{<-woke, readErr, getErr, s.Add(mailFor("b", "t"))} {
			if !errors.Is(err, ErrClosed) {
				t.Errorf("call %d on a closed store gave %v", i, err)
			}
		}
	})
}

// Writers, a deleter and a reader race. Each read must show every acknowledged message or its loss.
func TestNoMessageGoesMissingUnderLoad(t *testing.T) {
	conform(t, Options{MaxMessages: 20}, func(t *testing.T, s *Store) {
		const writers, each = 8, 25
		var mu sync.Mutex
		var acknowledged []string
		var running sync.WaitGroup
		for w := range writers {
			running.Go(func() {
				for i := range each {
					attempt, message := mailFor(fmt.Sprint(w, "-", i), "t", "ana@example.test")
					if err := errors.Join(s.Add(attempt, message), s.Add(attempt)); err != nil {
						t.Error(err)
					}
					mu.Lock()
					acknowledged = append(acknowledged, message.ID)
					mu.Unlock()
				}
			})
		}
		defer running.Wait()
		for round := 0; ; round++ {
			mu.Lock()
			want := slices.Clone(acknowledged)
			mu.Unlock()
			batch := read(t, s, inbox.Query{TraceID: "t"})
			shown := map[string]int{}
			for _, m := range batch.Messages {
				shown[m.ID]++
			}
			for _, loss := range batch.Lost {
				shown[loss.Message]++
			}
			if at := slices.IndexFunc(want, func(id string) bool { return shown[id] != 1 }); at >= 0 || len(batch.Messages) > 20 {
				t.Fatalf("a read has %d messages and shows %v of %v", len(batch.Messages), shown, want)
			}
			if len(want) == writers*each {
				return
			}
			if round%10 == 0 {
				_, err := s.Clear(t.Context())
				testkit.Must(t, err)
			}
		}
	})
}

func TestPageOfLargeMessagesStaysSmall(t *testing.T) {
	s := open(t, Options{})
	attempt, message := mailFor("m", "t")
	message.Raw = append(message.Raw, make([]byte, maxBatchBytes)...)
	testkit.Must(t, s.Add(attempt, message, message))
	first := read(t, s, inbox.Query{Limit: 10})
	equal(t, "first page", len(first.Messages), 1)
	equal(t, "second page", len(read(t, s, inbox.Query{Limit: 10, After: first.Next}).Messages), 1)
}
