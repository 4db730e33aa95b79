//go:build interop

package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/pgserver"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// With the tag interop, the conformance suite also runs on a real PostgreSQL.
func init() {
	backends["postgres"] = func(t *testing.T, options *Options) { options.Database = databases.Database(t) }
}

// replicas start together on an empty database.
func replicas(t *testing.T, n int) []*Store {
	database := databases.Database(t)
	stores, errs := make([]*Store, n), make([]error, n)
	var starting sync.WaitGroup
	for i := range n {
		starting.Go(func() {
			if stores[i], errs[i] = Open(Options{Database: database}); errs[i] == nil {
				t.Cleanup(func() { stores[i].Close() })
			}
		})
	}
	starting.Wait()
	testkit.Must(t, errors.Join(errs...))
	return stores
}

func TestAReaderAtOneReplicaSkipsNothingOfTheOthers(t *testing.T) {
	const each = 40
	all := replicas(t, 4)
	var writers sync.WaitGroup
	defer writers.Wait()
	for w, s := range slices.Repeat(all[1:], 2) {
		equal(t, "identity", s.Identity(), all[0].Identity())
		writers.Go(func() {
			for i := range each {
				if err := s.Add(mailFor(fmt.Sprint(w, "-", i), "t", "ana@example.test")); err != nil {
					t.Error(err)
				}
			}
		})
	}
	var after inbox.Cursor
	for seen := 0; seen < 6*each; {
		testkit.Must(t, all[0].Wait(t.Context(), after))
		batch := read(t, all[0], inbox.Query{After: after})
		equal(t, "records up to the next cursor", len(batch.Messages)+len(batch.Attempts), int(batch.Next-after))
		seen, after = seen+len(batch.Messages), batch.Next
	}
}

func TestReplicasTakeTurnsAtTheLedger(t *testing.T) {
	all := replicas(t, 3)
	var writers sync.WaitGroup
	for _, s := range slices.Repeat(all, 10) {
		writers.Go(func() {
			if err := s.Update(t.Context(), "count", patience, func(old []byte) []byte { return append(old, 'x') }); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	equal(t, "updates", len(must(all[0].Get(t.Context(), "count"))(t)), 30)
}

func TestACopyOfAFolderIsTheSameStore(t *testing.T) {
	for _, fixture := range []string{"testdata/format1", "testdata/format2"} {
		dir, database := t.TempDir(), databases.Database(t)
		testkit.Must(t, os.CopyFS(dir, os.DirFS(fixture)))
		equal(t, "messages", must(Copy(t.Context(), dir, database, nil))(t).Messages, 2)
		s := open(t, Options{Database: database})
		testkit.Golden(t, fixture+".golden", describe(t, s))
		end := stats(t, s).End
		equal(t, "the next cursor", deliver(t, s, "new", "t-1", "ana@example.test"), end+1)
		_, err := Copy(t.Context(), dir, database, nil)
		wantError(t, err, "has been used")
	}
	_, err := Copy(t.Context(), t.TempDir(), databases.Database(t), nil)
	wantError(t, err, "is no data folder")
}

// The dump is never made again: every later version must open it.
func TestSchema1OpensWhole(t *testing.T) {
	database := databases.Database(t)
	testkit.Must(t, pgserver.Exec(t.Context(), database, string(must(os.ReadFile("testdata/schema1.sql"))(t))))
	s := open(t, Options{Database: database})
	testkit.Golden(t, "testdata/format2.golden", describe(t, s))
	deliver(t, s, "new", "t-1", "ana@example.test")
}

func TestANewerSchemaIsRefused(t *testing.T) {
	database := databases.Database(t)
	running := open(t, Options{Database: database})
	testkit.Must(t, pgserver.Exec(t.Context(), database, "UPDATE sentproof_store SET schema_version = 2"))
	_, err := Open(Options{Database: database})
	for _, err := range []error{err, running.Ready(t.Context()), running.Add(mailFor("a", "t"))} {
		wantError(t, err, "its tables have version 2, and this sentproof knows up to version 1")
	}
}

func TestAWrongPasswordIsNotRepeated(t *testing.T) {
	database := must(url.Parse(databases.Database(t)))(t)
	database.User = url.UserPassword("sentproof", "hunter2")
	_, err := Open(Options{Database: database.String()})
	wantError(t, err, "password authentication failed")
	equal(t, "the password is shown", strings.Contains(fmt.Sprintf("%v %#v", err, err), "hunter2"), false)
}

// cutter stands between a store and its database. Once armed, it cuts a connection at its next commit of mail.
type cutter struct {
	// before cuts it before the database has heard of the commit, and after before the store has heard the answer.
	before, after atomic.Bool
	// deaf passes nothing on, and closes no connection.
	deaf atomic.Bool
}

func (c *cutter) serve(t *testing.T, database string) string {
	target := must(url.Parse(database))(t)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	var relays sync.WaitGroup
	t.Cleanup(func() { listener.Close(); relays.Wait() })
	host := target.Host
	relays.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			relays.Go(func() { c.relay(client, host) })
		}
	})
	target.Host = listener.Addr().String()
	return target.String()
}

func (c *cutter) relay(client net.Conn, host string) {
	defer client.Close()
	server, err := net.Dial("tcp", host)
	if err != nil {
		return
	}
	var answers sync.WaitGroup
	defer answers.Wait()
	answers.Go(func() {
		_, _ = io.Copy(client, server)
		server.Close()
		client.Close()
	})
	defer func() { _ = server.(*net.TCPConn).CloseWrite() }()
	for buffer := make([]byte, 1<<20); ; {
		n, err := client.Read(buffer)
		hasMail := strings.Contains(string(buffer[:n]), "X-Trace-ID")
		if err != nil || hasMail && c.before.Swap(false) {
			client.Close()
			return
		}
		if hasMail && c.after.Swap(false) {
			client.Close()
		}
		if !c.deaf.Load() {
			_, _ = server.Write(buffer[:n])
		}
	}
}

func TestASenderHearsTheTruthOfACommitThatWasCutOff(t *testing.T) {
	var c cutter
	s := open(t, Options{Database: c.serve(t, databases.Database(t))})
	c.before.Store(true)
	equal(t, "lost on its way is an error", errors.Is(s.Add(mailFor("lost", "t")), ErrUnavailable), true)
	c.after.Store(true)
	testkit.Must(t, s.Add(mailFor("unanswered", "t")))
	equal(t, "both were cut", c.before.Load() || c.after.Load(), false)
	equal(t, "stored", ids(t, s, items(t, s, Selection{})), "unanswered")
}

func TestADatabaseThatHangsEndsEveryWaitAndLeavesALoss(t *testing.T) {
	var c cutter
	database := databases.Database(t)
	s := open(t, Options{Database: c.serve(t, database) + "&connect_timeout=1"})
	db := s.backend.(*postgres)
	waiting := make(chan error)
	go func() {
		waiting <- db.within(t.Context(), patience, func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
	}()
	c.deaf.Store(true)
	// This spares the test the pings by which the listener would find out.
	const cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'sentproof'"
	testkit.Must(t, pgserver.Exec(t.Context(), database, cut))
	wantError(t, <-waiting, "it does not answer")
	_, err := s.Get(t.Context(), "faults")
	for _, err := range []error{err, s.Add(mailFor("refused", "t")), s.Ready(t.Context()), s.RecordOutage(t.Context())} {
		wantError(t, err, "cannot be used: it does not answer")
	}

	c.deaf.Store(false)
	other := open(t, Options{Database: database})
	testkit.Must(t, other.Wait(t.Context(), 0))
	equal(t, "another replica learns of the outage", read(t, other, inbox.Query{}).Lost[0].Outage, true)
	deliver(t, s, "back", "t")
}

func TestAReplicaWhoseWritersWaitInVainIsNotReady(t *testing.T) {
	database := databases.Database(t)
	s := open(t, Options{Database: database})
	holder := must(pgx.Connect(t.Context(), database))(t)
	must(holder.Exec(t.Context(), "BEGIN; SELECT FROM sentproof_store FOR UPDATE"))(t)
	testkit.Must(t, s.Ready(t.Context())) // it may be a commit like any other
	s.backend.(*postgres).blocked.Store(true)
	wantError(t, s.Ready(t.Context()), "it does not answer")
	testkit.Must(t, holder.Close(t.Context()))
	testkit.Must(t, s.Ready(t.Context()))
}
