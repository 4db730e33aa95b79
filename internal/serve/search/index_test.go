package search

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/serve/store"
)

func add(t *testing.T, f Finder, id, raw string) {
	t.Helper()
	testkit.Must(t, f.Store.(inbox.Store).Add(inbox.Attempt{ID: id}, inbox.Message{ID: id, Raw: []byte(raw)}))
}

func (f Finder) search(t *testing.T, query string) string {
	t.Helper()
	q, err := Parse(query, time.UTC)
	testkit.Must(t, err)
	return f.found(t, q)
}

func (f Finder) backlog(t *testing.T) int {
	t.Helper()
	n, err := f.Backlog(t.Context())
	testkit.Must(t, err)
	return n
}

// Mail comes and goes between searches, so the index is now ahead of a match and now behind it.
func TestTheIndexFindsWhatAScanDoes(t *testing.T) {
	for name, options := range stores {
		t.Run(name, func(t *testing.T) {
			f, random := sample(t, options(t)), testkit.Seeded()
			text := func(n int) (s string) {
				for range 1 + random.IntN(n) {
					s += []string{"a", "B", "ab", " ", "/", "?", "é", "注", "文", "%", "_", "'", "*", ".", "&"}[random.IntN(15)]
				}
				return s
			}
			for i := range 60 {
				add(t, f, fmt.Sprint(i), fmt.Sprintf("Subject: %s\nX-Note: %s\nContent-Type: text/plain; charset=utf-8\n\n%s\n", text(9), text(9), text(40)))
				if i%7 == 0 {
					_, err := f.Store.(store.Editor).Delete(t.Context(), inbox.Cursor(random.IntN(2*i+9)))
					testkit.Must(t, errors.Join(err, f.Store.TextIndex().Prune(t.Context())))
				}
				for _, filter := range []string{"", "-", "subject:", "header:X-Note:"} {
					query := fmt.Sprintf(`%s"%s" "%s"`, filter, text(4), text(2))
					if q, err := Parse(query, time.UTC); err == nil {
						if f.found(t, q); t.Failed() {
							t.Fatal(query)
						}
					}
				}
			}
		})
	}
}

// In a store of this size the index asks for rare trigrams first.
func TestRareWordsAreFoundAmongMany(t *testing.T) {
	f := sample(t, store.Options{})
	for i := range 700 {
		add(t, f, fmt.Sprint(i), fmt.Sprintf("Subject: order %05d\nX-Job: job%d\nContent-Type: text/plain; charset=utf-8\n\n番号%d です\n", 7*i, i, i))
	}
	for query, want := range map[string]string{
		"00707": "101", `subject:"order 00707"`: "101", "subject:00708": "", `"番号101 です"`: "101", "header:X-Job:job699": "699",
		"subject:0070 -00700": "10 101", "00707 00714": "", "zebra": "",
	} {
		testkit.Equal(t, query, f.search(t, query), want)
	}
}

// counting counts the messages that are loaded.
type counting struct {
	Store
	loaded *int
}

func (c counting) Each(ctx context.Context, items []store.Item) iter.Seq2[store.Mail, error] {
	*c.loaded += len(items)
	return c.Store.Each(ctx, items)
}

func TestAnIndexedSearchReadsOnlyWhatItMust(t *testing.T) {
	for name, options := range stores {
		t.Run(name, func(t *testing.T) {
			f, loaded := sample(t, options(t)), 0
			f.search(t, "hello")
			f.Store = counting{f.Store, &loaded}
			for query, most := range map[string]int{
				"filler": 0, "注文": 0, "subject:filler": 0, "is:unread": 0, "has:attachment": 0, "-hello": 0, "to:ana": 0, "tag:alpha larger:1": 0,
				`"hello world"`: 1, "header:X-Campaign": 1,
			} {
				q, _ := Parse(query, time.UTC)
				loaded = 0
				if page, err := f.Find(t.Context(), q, 0, 1); err != nil || page.Total == 0 || loaded > most {
					t.Errorf("%s found %d and read %d: %v", query, page.Total, loaded, err)
				}
			}
		})
	}
}

func TestAnIndexThatIsAmissIsBuiltAgain(t *testing.T) {
	dir, other := t.TempDir(), t.TempDir()
	for _, folder := range []string{dir, other} {
		f := sample(t, store.Options{Dir: folder})
		add(t, f, "own", "Subject: "+map[string]string{dir: "needle", other: "straw"}[folder]+"\n\n")
		f.search(t, "hello")
		testkit.Must(t, f.Store.(*store.Store).Close())
	}
	foreign, err := os.ReadFile(filepath.Join(other, "sentproof.index"))
	testkit.Must(t, err)
	for _, index := range [][]byte{foreign, []byte(strings.Repeat("notes\n", 999)), foreign[:len(foreign)/2], nil} {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, "sentproof.index"), index, 0o600))
		s, err := store.Open(store.Options{Dir: dir, TraceHeaders: []string{"X-Request-ID"}})
		testkit.Must(t, err)
		f := Finder{Store: s}
		testkit.Equal(t, "found", f.search(t, "needle"), "own")
		testkit.Equal(t, "backlog", f.backlog(t), 0)
		testkit.Must(t, s.Close())
	}
}

func TestMailIsIndexedUnasked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := sample(t, store.Options{})
		ctx, stop := context.WithCancel(t.Context())
		var indexing sync.WaitGroup
		indexing.Go(func() { f.KeepIndexed(ctx, slog.Default()) })
		for i := range 2 * batchMessages {
			add(t, f, fmt.Sprint(i), "Subject: more\n\n")
		}
		time.Sleep(time.Minute)
		testkit.Equal(t, "backlog", f.backlog(t), 0)

		_, err := f.Store.(store.Editor).Clear(t.Context())
		testkit.Must(t, err)
		time.Sleep(time.Minute)
		left, err := f.Store.TextIndex().Match(t.Context(), 0)
		testkit.Must(t, err)
		testkit.Equal(t, "deleted messages in the index", len(left.Cursors), 0)
		stop()
		indexing.Wait()
	})
}

// slow takes a second over each load.
type slow struct{ Store }

func (s slow) Each(ctx context.Context, items []store.Item) iter.Seq2[store.Mail, error] {
	time.Sleep(time.Second)
	return s.Store.Each(ctx, items)
}

func TestASearchThatRunsOutOfTimeHasTheNewestMatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := sample(t, store.Options{})
		for i := range 3 * batchMessages {
			add(t, f, fmt.Sprint(i), "Subject: more\n\n")
		}
		add(t, f, "newest", "Subject: hello\n\n")
		f.Store = slow{f.Store}
		ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer cancel()
		q, _ := Parse("hello", time.UTC)
		if found, err := f.After(ctx, q, 0); len(found) != 1 || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, %v", found, err)
		}
	})
}
