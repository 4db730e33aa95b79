package search

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/pgserver"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/serve/store"
)

const order = `From: Shop Team <shop@example.test>
To: "Lima, Ana" <Ana@example.test>, bo@example.test
Cc: cy@example.test
Reply-To: help@example.test
Subject: =?utf-8?q?Order_42:_caf=C3=A9?= "ready"
Message-ID: <one@example.test>
X-Trace-ID: t-1
X-Tags: Alpha, beta two
X-Campaign: Spring=Sale
Content-Type: multipart/mixed; boundary=m

--m
Content-Type: text/html
Content-Transfer-Encoding: quoted-printable

<style>p{color:red}</style><p>Hel<b>lo</b>
  wor=
ld &amp; all</p><a href=3D"https://example.test/confirm?x=3D1">go</a>
--m
Content-Type: application/pdf; name=invoice.pdf

secretbytes
--m--
`

var databases pgserver.Shared

func TestMain(m *testing.M) {
	defer databases.Close()
	m.Run()
}

var stores = map[string]func(*testing.T) store.Options{
	"memory": func(*testing.T) store.Options { return store.Options{} },
	"folder": func(t *testing.T) store.Options { return store.Options{Dir: t.TempDir()} },
}

func sample(t testing.TB, options store.Options) Finder {
	t.Helper()
	headers := []string{"X-Request-ID"}
	options.TraceHeaders = headers
	s, err := store.Open(options)
	testkit.Must(t, err)
	t.Cleanup(func() { s.Close() })
	for i, m := range []struct{ id, to, raw string }{
		{"order", "Ana@example.test bo@example.test cy@example.test hidden@example.test", order},
		{"diana", "diana@example.test di+promo@example.test", "To: diana@example.test\nSubject: Re: hello\nX-Trace-ID: t-10\n\n100% at 10:30 order:42 your code:123456 5\" 注文を確認 a\x00b\n"},
		{"staged", "qa@example.test", "To: ana@example.test\nX-Request-ID: r-1\nContent-Type: image/png\nContent-ID: <a>\n\n" + strings.Repeat("x", 2000)},
	} {
		testkit.Must(t, s.Add(inbox.Attempt{ID: m.id}, inbox.Message{
			ID: m.id, Raw: []byte(m.raw), Envelope: inbox.Envelope{From: "bounce@example.test", To: strings.Fields(m.to)},
			Received: time.Date(2026, 1, 10+i, 23, 30, 0, 0, time.UTC),
		}))
	}
	testkit.Must(t, s.SetRead(t.Context(), true, 3))
	// With these there is too much mail to be searched without the index.
	for i := range 2 * few {
		id := fmt.Sprint("filler", i)
		testkit.Must(t, s.Add(inbox.Attempt{ID: id}, inbox.Message{ID: id, Raw: []byte("Subject: filler\n\nfiller\n")}))
	}
	return Finder{Store: s, TraceHeaders: headers}
}

// found returns the IDs that a query finds, oldest first, and checks that the indexes change nothing.
func (f Finder) found(t *testing.T, q Query) string {
	t.Helper()
	names := func(items []store.Item, keep func(*Mail) bool) (ids []string) {
		for m, err := range f.Store.Each(t.Context(), items) {
			if testkit.Must(t, err); keep(f.Mail(m)) {
				ids = append(ids, m.ID)
			}
		}
		return ids
	}
	every := func(*Mail) bool { return true }
	all, err := f.Store.Items(t.Context(), store.Selection{})
	testkit.Must(t, err)
	scanned := names(all, q.matches)
	arrived, err := f.After(t.Context(), q, 0)
	testkit.Must(t, err)
	page, err := f.Find(t.Context(), q, 0, len(all))
	testkit.Must(t, err)
	slices.Reverse(page.Items)
	if indexed, awaited := names(page.Items, every), names(arrived, every); !slices.Equal(indexed, scanned) || !slices.Equal(awaited, scanned) || page.Total != len(scanned) {
		t.Errorf("the indexes give %v, %d in all, a wait %v, and a scan %v", indexed, page.Total, awaited, scanned)
	}
	return strings.Join(slices.DeleteFunc(scanned, func(id string) bool { return strings.HasPrefix(id, "filler") }), " ")
}

func TestWhatEachTermFinds(t *testing.T) {
	for name, options := range stores {
		t.Run(name, func(t *testing.T) { checkEachTerm(t, sample(t, options(t))) })
	}
}

func checkEachTerm(t *testing.T, f Finder) {
	const all = "order diana staged"
	for query, want := range map[string]string{
		``: all, `to:ana`: all, `TO:ANA@example.test`: "order staged", `to:@example.test`: all, `to:"lima, ana"`: "order",
		`to:<ana@example.test>`: "order staged", `to:hidden`: "order", `to:cy@example.test`: "order", `cc:cy@example.test`: "order",
		`bcc:hidden@example.test`: "order", `bcc:+promo@example.test`: "diana", `bcc:bo@`: "", `from:"shop team"`: "order", `from:bounce`: all, `from:bounce@example.test`: all, `from:ounce@example.test`: "",
		`reply-to:help@example.test`: "order", `addressed:shop@example.test`: "order", `addressed:qa@`: "staged",
		`rcpt:ana@example.test`: "order", `rcpt:qa`: "staged", `rcpt:ana@example.test rcpt:bo@example.test`: "order",
		`rcpt:ana@example.test rcpt:qa@example.test`: "", `-rcpt:ana@example.test`: "diana staged",
		`trace:t-1`: "order", `trace:T-1`: "", `trace:r-1`: "staged", `!trace:t-1`: "diana staged", `trace:t-1 trace:t-10`: "", `trace:t-1 is:read`: "",
		`subject:CAFÉ`: "order", `subject:"42:   café"`: "order", `"subject:order 42"`: "order", `subject:"\"ready\""`: "order", `subject:Re:`: "diana",
		`-subject:"order 42"`: "diana staged", `message-id:one@example.test`: "order", `message-id:<one@`: "order",
		`header:x-campaign`: "order", `header:X-Campaign:spring=sale`: "order", `header:X-Campaign=winter`: "", `header:"X-Campaign: spring"`: "order",
		`tag:alpha`: "order", `tag:alp`: "", `tag:"beta two"`: "order", `tag:promo`: "diana", `-is:tagged`: "staged",
		`is:read`: "diana", `is:unread`: "order staged", `has:attachment`: "order", `has:inline`: "staged",
		`larger:1.5K`: "staged", `smaller:200`: "diana", `larger:1mb`: "",
		`before:2026/01/11`: "order", `after:2026-01-11 before:01/12/2026`: "diana", `after:"2026/01/12 23:30"`: "staged", `after:2026-01-12T23:30:00-01:00`: "",
		`hello`: "order diana", `hello -world`: "diana", `"hello world & all"`: "order", `"world hello"`: "", `invoice.pdf`: "order", `bounce@`: all,
		`https://example.test/confirm?x=1`: "order", `secretbytes`: "", `"color:red"`: "", `100% 10:30`: "diana", `Re:`: "diana", `_`: "", `- hello`: "order diana",
		`order:42`: "diana", `subject:hello code:123456`: "diana", `subject: hello`: "diana", `subject: "order 42" to: bo@`: "order", `"hello wor`: "order",
		`5\"`: "diana", `after:"Jan 12, 2026"`: "staged", `before:"11 January 2026 1:00 AM"`: "order", `after:1768219200`: "staged",
		`r-1`: "staged", `t-10`: "diana", `注文`: "diana", `確`: "diana", `文を確`: "diana", `注認`: "", `%`: "diana", `subject:42 is:unread`: "order",
		`-hello`: "staged", `-"hello world"`: "diana staged", `-has:attachment -to:qa`: "diana", `cc:cy`: "order", `-cc:cy@example.test`: "diana staged",
		`example.test/confirm`: "order", `confirm/example.test`: "", `hello trace:t-10`: "diana", `hello tag:alpha`: "order", "a\x00b": "diana", "a\uFFFDb": "",
	} {
		q, err := Parse(query, time.UTC)
		if err != nil {
			t.Errorf("%s: %v", query, err)
		} else if got := f.found(t, q); got != want {
			t.Errorf("%s finds %q, want %q", query, got, want)
		}
	}
	q, err := Parse("before:2026-01-11", time.FixedZone("east", 3600))
	if testkit.Must(t, err); f.found(t, q) != "" {
		t.Error("a date is not read in the given zone")
	}
}

func TestATermThatIsNotCoveredIsAnError(t *testing.T) {
	for query, want := range map[string]string{
		`-colour:red`: "colour: is not covered", `-is:starred`: "is:read", `has:pdf`: "has:attachment",
		`to:`: "needs a value", `subject: to:ana`: "needs a value", `to:"" hello`: "needs a value", `""`: "empty", `"`: "empty",
		`after:yesterday`: "write a date", `larger:big`: "write a size", `larger:1bk`: "write a size", `smaller:NaN`: "write a size", `header::x`: "header:NAME",
		strings.Repeat("a", MaxLength+1): "the limit is 4096", strings.Repeat("a ", MaxTerms+1): "the limit is 64",
	} {
		if _, err := Parse(query, time.UTC); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", query, err, want)
		}
	}
}

func TestALooseSearchPassesOverWhatMailpitDoes(t *testing.T) {
	f := sample(t, store.Options{})
	for query, want := range map[string]string{`hello "`: "order diana", `hello after:yesterday`: "order diana", `hello -to:`: "order diana", `is:starred`: ""} {
		q, unread, err := ParseLoosely(query, time.UTC)
		if got := f.found(t, q); err != nil || len(unread) != 1 || got != want {
			t.Errorf("%s finds %q, with %v and %v", query, got, unread, err)
		}
	}
}

func TestTracesAndWholeAddressesUseTheIndexes(t *testing.T) {
	for query, want := range map[string]store.Selection{
		`hello trace:t-1`: {TraceID: "t-1"}, `rcpt:Ana@example.test`: {Recipient: "ana@example.test"},
		`to:ana@example.test`: {Address: "ana@example.test"}, `to:ana -trace:t-1`: {},
	} {
		q, err := Parse(query, time.UTC)
		if got, _ := q.selection(); err != nil || got != want {
			t.Errorf("%s selects %+v, want %+v (%v)", query, got, want, err)
		}
	}
}

func TestACancelledSearchIsAnErrorNotAnEmptyList(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	q, _ := Parse("hello", time.UTC)
	if _, err := sample(t, store.Options{}).Find(ctx, q, 0, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`to:ana@example.test -subject:"a \"b" x`, `!"a b"`, `rcpt:bo@example.test trace:t-1`, `larger:1k after:2026/1/1 header:a=b`} {
		f.Add(seed)
	}
	finder := sample(f, store.Options{})
	f.Fuzz(func(t *testing.T, query string) {
		if q, err := Parse(query, time.UTC); err == nil {
			finder.found(t, q)
			if q.IsEmpty() != (strings.TrimSpace(query) == "") {
				t.Errorf("%q has %d terms", query, len(q.conditions))
			}
		}
	})
}
