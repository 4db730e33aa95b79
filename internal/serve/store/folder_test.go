package store

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

// fillWithEveryKind stores one of each thing that a data folder can hold.
func fillWithEveryKind(t *testing.T, s *Store) {
	at := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	attempt, message := mailFor("read", "t-1", "ana@example.test")
	message.Raw = append(message.Raw, "\x00\xff\n"...)
	attempt.Started, attempt.Transcript = at, []inbox.Line{{Time: at, Speaker: inbox.Server, Text: "250 OK"}}
	testkit.Must(t, s.Add(attempt, message))
	testkit.Must(t, s.EditFlags(t.Context(), func(f Flags) Flags { return f.With(Seen, "$Label") }, 1))
	deliver(t, s, "unread", "t-2", "bob@example.test")
	testkit.Must(t, s.Add(inbox.Attempt{
		ID: "refused", Via: inbox.ViaAPI, Body: []byte("X-Trace-ID: t-1\r\n\r\ncut"), Provider: &inbox.Provider{Name: "resend"},
		Failures: []inbox.Failure{{At: inbox.StageBody, Code: 451, Text: "Try later"}},
	}))
	testkit.Must(t, s.AddEvidence(t.Context(), decision("t-1")))
	testkit.Must(t, s.AddDocuments(t.Context(), engine.DocumentItem(engine.Document{Kind: "run", Data: []byte(`{}`)}, []key{traceKey("t-1")})))
	testkit.Must(t, s.EditTags(t.Context(), func(Tags) Tags { return Tags{"one", "two words"} }, 1))
	_, err := s.Delete(t.Context(), deliver(t, s, "deleted", "t-1", "ana@example.test"))
	testkit.Must(t, err)
}

// describe shows all that a store holds, and what each of its indexes finds.
func describe(t *testing.T, s *Store) string {
	var text strings.Builder
	stats := stats(t, s)
	fmt.Fprintf(&text, "store %s: %d messages, %d unread, %d bytes, end %d\n", s.Identity().ID, stats.Messages, stats.Unread, stats.Bytes, stats.End)
	for _, sel := range []Selection{{TraceID: "t-1"}, {Recipient: "bob@example.test"}, {Address: "shop@shop.test"}, {MessageID: "read@shop.test"}} {
		fmt.Fprintf(&text, "{After:0 TraceID:%s Recipient:%s Address:%s MessageID:%s}: %s\n",
			sel.TraceID, sel.Recipient, sel.Address, sel.MessageID, ids(t, s, items(t, s, sel)))
	}
	mail, err := s.Message(t.Context(), "read")
	testkit.Must(t, err)
	trace := read(t, s, inbox.Query{TraceID: "t-1"})
	fmt.Fprintf(&text, "flags %v, tags %q, t-1 has %d attempts and %d losses\n", mail.Flags, mail.Tags, len(trace.Attempts), len(trace.Lost))
	fmt.Fprintf(&text, "UIDVALIDITY %d, t-1 leads to %q\n", s.Identity().UIDValidity, closure(t, s, "t-1"))
	all, err := json.MarshalIndent(read(t, s, inbox.Query{}), "", "  ")
	testkit.Must(t, err)
	return text.String() + string(all) + "\n"
}

func TestFolderOutlivesItsStore(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "my mail #1 100%")
	s := open(t, Options{Dir: dir})
	fillWithEveryKind(t, s)
	before := describe(t, s)

	// A copy made while the store is open is what a crash leaves.
	crashed := t.TempDir()
	testkit.Must(t, os.CopyFS(crashed, os.DirFS(dir)))
	equal(t, "after a crash", describe(t, open(t, Options{Dir: crashed})), before)

	testkit.Must(t, s.Close())
	equal(t, "after a restart", describe(t, open(t, Options{Dir: dir})), before)
}

// A fixture is never made again: every later version must open it.
func TestEveryFormatOpensWhole(t *testing.T) {
	for _, fixture := range []string{"testdata/format1", "testdata/format2"} {
		dir := t.TempDir()
		testkit.Must(t, os.CopyFS(dir, os.DirFS(fixture)))
		s := open(t, Options{Dir: dir})
		testkit.Golden(t, fixture+".golden", describe(t, s))
		end := stats(t, s).End
		equal(t, "the next cursor", deliver(t, s, "new", "t-1", "ana@example.test"), end+1)
	}
}

func TestMailIsSyncedAfterFlagsWereNot(t *testing.T) {
	s := open(t, Options{Dir: t.TempDir()})
	testkit.Must(t, s.SetRead(t.Context(), true, deliver(t, s, "a", "t")))
	deliver(t, s, "b", "t")
	var level int
	testkit.Must(t, folderOf(s).writer.QueryRow("PRAGMA synchronous").Scan(&level))
	equal(t, "synchronous is FULL", level, 2)
}

func TestCursorsAreNeverGivenOutTwice(t *testing.T) {
	dir := t.TempDir()
	s := open(t, Options{Dir: dir})
	testkit.Must(t, s.Add(inbox.Attempt{ID: "refused"}))
	testkit.Must(t, s.write(t.Context(), func(p *plan) error { p.discard(row{Item{Cursor: 1}, kindAttempt}); return nil }))
	testkit.Must(t, s.Close())
	equal(t, "cursor", deliver(t, open(t, Options{Dir: dir}), "a", "t"), 2)
}

func TestForgottenLossesOutliveTheStore(t *testing.T) {
	dir := t.TempDir()
	s := open(t, Options{Dir: dir})
	testkit.Must(t, s.write(t.Context(), func(p *plan) error {
		p.add(lossRecord(inbox.Loss{Time: time.Now()}))
		p.filter = make(bloom, filterBytes)
		p.forget(p.put[0].row, []key{traceKey("t-old")})
		return nil
	}))
	testkit.Must(t, s.Close())
	s = open(t, Options{Dir: dir})
	equal(t, "losses of the old trace", len(lost(t, s, inbox.Query{TraceID: "t-old"})), 1)
	equal(t, "losses of another", len(lost(t, s, inbox.Query{TraceID: "t-new"})), 0)
	equal(t, "the filter's bits, which are part of the format", probes(traceKey("t-old")), [filterProbes]uint32{17311160, 18678830, 2776766, 16622784})
}

func TestLowerLimitAppliesAtOpening(t *testing.T) {
	dir := t.TempDir()
	s := open(t, Options{Dir: dir})
	fillWithEveryKind(t, s)
	testkit.Must(t, s.Close())
	s = open(t, Options{Dir: dir, MaxMessages: 1})
	equal(t, "kept", ids(t, s, items(t, s, Selection{})), "unread")
}

func TestFolderInUseIsRefused(t *testing.T) {
	dir := t.TempDir()
	s := open(t, Options{Dir: dir})
	for range 2 {
		_, err := Open(Options{Dir: dir})
		wantError(t, err, "data folder "+dir+": another sentproof is using it")
	}
	deliver(t, s, "a", "t")
}

func TestFolderThatIsNotOursIsRefusedUntouched(t *testing.T) {
	execute := func(statements string) func(string) error {
		return func(path string) error {
			db, err := sql.Open("sqlite", path)
			testkit.Must(t, err)
			defer db.Close()
			_, err = db.Exec(statements)
			return err
		}
	}
	for want, spoil := range map[string]func(path string) error{
		"it has format 3, and this sentproof reads up to format 2": execute("PRAGMA user_version = 3"),
		"another program's database":                               execute("PRAGMA application_id = 0; PRAGMA journal_mode = DELETE"),
		"damaged or is no database: restore":                       execute("UPDATE catalog SET keys = x'74ff'"),
		"file is not a database":                                   func(path string) error { return os.WriteFile(path, []byte(strings.Repeat("notes\n", 200)), 0o600) },
		"malformed":                                                func(path string) error { return os.Truncate(path, 5000) },
	} {
		dir := t.TempDir()
		testkit.Must(t, os.CopyFS(dir, os.DirFS("testdata/format2")))
		path := filepath.Join(dir, databaseFile)
		testkit.Must(t, spoil(path))
		before, err := os.ReadFile(path)
		testkit.Must(t, err)
		_, err = Open(Options{Dir: dir})
		wantError(t, err, want)
		after, err := os.ReadFile(path)
		testkit.Must(t, err)
		equal(t, want+": the file is unchanged", string(after) == string(before), true)

		_, err = Open(Options{Dir: path})
		wantError(t, err, "data folder "+path)
	}
}

func FuzzDecodeKeys(f *testing.F) {
	f.Add(encodeKeys([]key{traceKey("t"), traceKey(strings.Repeat("\xff", 300))}))
	f.Add([]byte("t\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		keys, err := decodeKeys(encoded)
		if err != nil {
			return
		}
		again, err := decodeKeys(encodeKeys(keys))
		testkit.Must(t, err)
		equal(t, "keys", fmt.Sprint(again), fmt.Sprint(keys))
	})
}
