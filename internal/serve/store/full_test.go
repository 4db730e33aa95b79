//go:build unix

package store

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// The limit on file size is the whole process's, so no test of this package runs in parallel.
func TestFullDisk(t *testing.T) {
	for name, shrink := range map[string]func(*Store) (restore func()){
		"writes fail": func(*Store) func() {
			var before syscall.Rlimit
			testkit.Must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
			testkit.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 2 << 20, Max: before.Max}))
			return func() { testkit.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before)) }
		},
		"pages run out": func(s *Store) func() {
			limit := func(pages int) {
				_, err := folderOf(s).writer.Exec(fmt.Sprint("PRAGMA max_page_count = ", pages))
				testkit.Must(t, err)
			}
			limit(100)
			return func() { limit(1 << 20) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			s := open(t, Options{Dir: dir})
			restore := shrink(s)
			var acknowledged int
			var err error
			for ; acknowledged < 1000; acknowledged++ {
				attempt, message := mailFor(fmt.Sprint(acknowledged), "t", "ana@example.test")
				message.Raw = append(message.Raw, make([]byte, 100_000)...)
				if err = s.Add(attempt, message); err != nil {
					break
				}
			}
			whileFull, readErr := s.Read(t.Context(), inbox.Query{})
			restore()
			wantError(t, err, "the disk is full")
			testkit.Must(t, readErr)
			equal(t, "messages while full", len(whileFull.Messages), acknowledged)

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
