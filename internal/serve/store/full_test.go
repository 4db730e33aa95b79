//go:build unix

package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

// limitFiles stands in for a full disk. The limit is the whole process's, so no test of this package runs in parallel.
func limitFiles(t *testing.T) (lift func()) {
	var before syscall.Rlimit
	testkit.Must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	testkit.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 2 << 20, Max: before.Max}))
	lift = func() { testkit.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before)) }
	t.Cleanup(lift)
	return lift
}

// fillDisk adds mail until it is refused, and returns how much was taken.
func fillDisk(t *testing.T, s *Store, run string) (acknowledged int) {
	t.Helper()
	for ; acknowledged < 1000; acknowledged++ {
		attempt, message := mailFor(fmt.Sprint(run, acknowledged), "t", "ana@example.test")
		message.Raw = append(message.Raw, make([]byte, 40_000)...)
		if err := s.Add(attempt, message); err != nil {
			wantError(t, err, "the disk is full")
			equal(t, "it is not ready", errors.Is(s.Ready(t.Context()), ErrFull), true)
			return acknowledged
		}
	}
	t.Fatal("the disk did not fill")
	return 0
}

func TestAFullDiskLosesNothing(t *testing.T) {
	for name, shrink := range map[string]func(*testing.T, *Store) (restore func()){
		"writes fail": func(t *testing.T, _ *Store) func() { return limitFiles(t) },
		"pages run out": func(t *testing.T, s *Store) func() {
			limit := func(pages int) { must(folderOf(s).writer.Exec(fmt.Sprint("PRAGMA max_page_count = ", pages)))(t) }
			limit(100)
			return func() { limit(1 << 20) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			s := open(t, Options{Dir: dir})
			restore := shrink(t, s)
			acknowledged := fillDisk(t, s, "m")
			equal(t, "messages while full", len(read(t, s, inbox.Query{}).Messages), acknowledged)

			restore()
			testkit.Must(t, s.Ready(t.Context()))
			deliver(t, s, "after", "t", "ana@example.test")
			testkit.Must(t, s.Close())
			s = open(t, Options{Dir: dir})
			batch := read(t, s, inbox.Query{TraceID: "t"})
			equal(t, "messages and attempts", []int{len(batch.Messages), len(batch.Attempts)}, []int{acknowledged + 1, acknowledged + 1})
			var integrity string
			testkit.Must(t, folderOf(s).reader.QueryRow("PRAGMA integrity_check").Scan(&integrity))
			equal(t, "integrity", integrity, "ok")
		})
	}
}

func TestAFullDiskCanBeClearedFromInside(t *testing.T) {
	options := Options{Dir: t.TempDir()}
	s := open(t, options)
	limitFiles(t)
	for name, makeRoom := range map[string]func(){
		"delete all": func() { must(s.Clear(t.Context()))(t) },
		"delete some, as over IMAP": func() {
			some := Cursors(items(t, s, Selection{}))[:30]
			testkit.Must(t, s.EditFlags(t.Context(), func(f Flags) Flags { return f.With(`\Deleted`) }, some...))
			equal(t, "deleted", must(s.Delete(t.Context(), some...))(t), 30)
		},
		"restart with a limit": func() {
			testkit.Must(t, s.Close())
			limited := open(t, Options{Dir: options.Dir, MaxMessages: 5})
			equal(t, "kept", stats(t, limited).Messages, 5)
			testkit.Must(t, limited.Close())
			s = open(t, options)
		},
	} {
		fillDisk(t, s, name)
		makeRoom()
		if err := errors.Join(s.Ready(t.Context()), s.Add(mailFor("after "+name, "t"))); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
	}
}

func TestAFullDiskLeavesALossThatIsAnyones(t *testing.T) {
	s := open(t, Options{Dir: t.TempDir()})
	lift := limitFiles(t)
	deliver(t, s, "a", "t")
	testkit.Must(t, s.RecordOutage(t.Context()))
	equal(t, "losses while there is room", len(lost(t, s, inbox.Query{})), 0)
	fillDisk(t, s, "m")
	wantError(t, s.RecordOutage(t.Context()), "the disk is full")
	lift()
	testkit.Must(t, s.RecordOutage(t.Context()))
	end := stats(t, s).End
	testkit.Must(t, s.RecordOutage(t.Context()))
	equal(t, "it is recorded once", stats(t, s).End, end)
	last := read(t, s, inbox.Query{After: end - 1}).Lost
	equal(t, "the last record is an outage", len(last) == 1 && last[0].Outage && engine.LossItem(last[0]).IsAnyones(), true)
}

func TestAFolderThatWasNeverCompactedGivesBackItsRoom(t *testing.T) {
	options := Options{Dir: t.TempDir()}
	s := open(t, options)
	must(folderOf(s).writer.Exec("PRAGMA auto_vacuum = NONE; VACUUM"))(t) // as a migration on a full disk leaves it
	attempt, message := mailFor("large", "t")
	message.Raw = append(message.Raw, make([]byte, 6<<20)...)
	testkit.Must(t, s.Add(attempt, message))
	deliver(t, s, "kept", "t")
	must(s.Delete(t.Context(), 1))(t)
	testkit.Must(t, s.Close())

	limitFiles(t)
	s = open(t, options)
	deliver(t, s, "new", "t")
	equal(t, "stored", ids(t, s, items(t, s, Selection{})), "kept new")
	equal(t, "the file has shrunk", must(os.Stat(filepath.Join(options.Dir, databaseFile)))(t).Size() < 1<<20, true)
}
