package server

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/transport/remote"
	"github.com/sentproof/sentproof/smtpsink"
)

func (f fixture) attach() *remote.Client {
	f.t.Helper()
	client, err := remote.Attach(f.t.Context(), f.addrs.URL)
	testkit.Must(f.t, err)
	f.t.Cleanup(client.Close)
	return client
}

// begin writes a request, and returns what reads its response.
func (f fixture) begin(target string) func() *http.Response {
	conn := f.dial(f.addrs.HTTP)
	fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", target)
	return func() *http.Response {
		res, err := http.ReadResponse(bufio.NewReader(conn), nil)
		testkit.Must(f.t, err)
		return res
	}
}

func TestWaitGivesMatchesAfterACursor(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	const wait = "/api/v1/wait?query=to:ana@example.test"
	f.want(408, `no message matched "to:ana@example.test" within 1ms`, "GET "+wait+"&timeout=1ms", "")
	f.send("ana@example.test", "first")
	f.send("ana@example.test", "second")
	early := get[arrivals](f, wait+"&timeout=0")
	if len(early.Messages) != 2 || early.Messages[0].Subject != "first" {
		t.Fatalf("got %+v", early)
	}
	next := fmt.Sprintf("%s&after=%d", wait, early.Cursor)
	f.want(408, "2 messages in all", "GET "+next+"&timeout=0.001", "")

	response := f.begin(next + "&timeout=1m")
	f.send("diana@example.test", "other")
	f.send("ana@example.test", "third")
	var late arrivals
	testkit.Must(t, json.NewDecoder(response().Body).Decode(&late))
	if len(late.Messages) != 1 || late.Messages[0].Subject != "third" {
		t.Errorf("got %+v", late)
	}
	f.want(409, "restarted", "GET "+wait+"&after=999", "")
}

func TestWaitPagesWithoutSkipping(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	f.fill(defaultPage + 1)
	page := get[arrivals](f, "/api/v1/wait")
	if rest := get[arrivals](f, fmt.Sprint("/api/v1/wait?after=", page.Cursor)); len(page.Messages) != defaultPage || len(rest.Messages) != 1 {
		t.Errorf("got %d and then %d", len(page.Messages), len(rest.Messages))
	}
}

func (f fixture) fill(n int) {
	for i := range n {
		id := fmt.Sprint("filled-", i)
		testkit.Must(f.t, f.store.Add(inbox.Attempt{ID: id}, inbox.Message{ID: id, Attempt: id, Raw: []byte(letter("bulk@example.test", id))}))
	}
}

func TestAClientReadsAllThatTheServerHolds(t *testing.T) {
	t.Parallel()
	f, ctx := start(t, Config{}), t.Context()
	f.send("old@example.test", "before")
	client := f.attach()
	if client.SMTPAddr() != f.addrs.SMTP || client.ProviderURL() != f.addrs.URL || client.CA() != nil {
		t.Errorf("the client has %s and %s", client.SMTPAddr(), client.ProviderURL())
	}
	short, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
	defer cancel()
	if err := client.Wait(short, client.End()); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("waiting for nothing gave %v", err)
	}

	finish := f.beginSending("ana@example.test")
	if open, err := client.InFlight(ctx); err != nil || len(open) != 1 {
		t.Errorf("in flight: %v, %v", open, err)
	}
	raw := letter("ana@example.test", "caf\xe9", "X-Trace-ID: t-1")
	finish(raw)
	testkit.Must(t, client.Wait(ctx, client.End()))
	f.want(200, "", "POST /api/v1/evidence", `{"evidence": "decision", "trace_id": "t-1", "action": "send"}`)
	f.fill(maxPage + 1)
	f.want(200, "ok", "DELETE "+searchFor("to:old@example.test"), "")
	get[remote.Feed](f, "/api/v1/feed?limit=1")

	for _, c := range []struct {
		inbox.Query
		want string
	}{
		{inbox.Query{After: client.End()}, "502 502 1 1"}, {inbox.Query{TraceID: "t-1"}, "1 1 1 0"},
		{inbox.Query{Recipient: "OLD@example.test"}, "0 0 0 1"}, {inbox.Query{Limit: 1}, "1 1 1 0"},
	} {
		b, err := client.Read(ctx, c.Query)
		if got := fmt.Sprint(len(b.Messages), len(b.Attempts), len(b.Evidence), len(b.Lost)); err != nil || got != c.want {
			t.Errorf("%+v: got %s (%v), want %s", c.Query, got, err, c.want)
		} else if len(b.Messages) > 0 && string(b.Messages[0].Raw) != raw {
			t.Errorf("got the bytes %q", b.Messages[0].Raw)
		}
	}
}

func TestAClientOutlivesARestartOnlyWithADataFolder(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{"", t.TempDir()} {
		before := start(t, Config{Store: store.Options{Dir: dir}})
		before.send("ana@example.test", "kept")
		id := get[remote.Sink](before, "/api/v1/sink").Store
		client := before.attach()
		testkit.Must(t, before.Close())
		if _, err := client.Read(t.Context(), inbox.Query{}); err == nil || !strings.Contains(err.Error(), "cannot reach") {
			t.Errorf("reading a stopped server gave %v", err)
		}
		after := start(t, Config{Store: store.Options{Dir: dir}})
		for _, route := range []string{"feed", "feed/wait", "in-flight"} {
			if request := "GET /api/v1/" + route + "?store=" + id; dir == "" {
				after.want(409, "restarted", request, "")
			} else {
				after.want(200, "", request, "")
			}
		}
	}
}

func TestFaultsCanBeSetAndCleared(t *testing.T) {
	t.Parallel()
	f, ctx := start(t, Config{}), t.Context()
	client := f.attach()
	refused := func(to string) bool { return f.trySend(letter(to, "hi"), to) != nil }
	id, err := client.Inject(ctx, smtpsink.Fault{At: inbox.StageRcpt, Do: "550", To: "ana@example.test", Times: 9})
	testkit.Must(t, err)
	f.want(200, `"do":"451"`, "POST /api/v1/faults", `{"at": "body", "do": 451, "to": "bo@example.test", "times": 9}`)
	f.want(200, `"for":2000000000`, "POST /api/v1/faults", `{"do": "greylist", "to": "cy@example.test", "for": "2s"}`)
	if !refused("ana@example.test") || !refused("bo@example.test") || refused("di@example.test") {
		t.Error("the faults do not fire as they were set")
	}
	if fired, err := client.Fired(ctx, id); fired != 1 || err != nil || get[info](f, "/api/v1/info").RuntimeStats.SMTPRejected != 2 {
		t.Errorf("fired %d, %v", fired, err)
	}
	testkit.Must(t, errors.Join(client.Remove(ctx, id), client.Remove(ctx, id)))
	if _, err := client.Fired(ctx, id); err == nil || refused("ana@example.test") || !refused("bo@example.test") {
		t.Errorf("one fault was not removed alone: %v", err)
	}
	f.want(200, "ok", "DELETE /api/v1/faults", "")
	f.want(200, `{"faults":[]}`, "GET /api/v1/faults", "")
	if refused("bo@example.test") {
		t.Error("a cleared fault still fires")
	}

	f.want(400, "", "POST /api/v1/faults", `{"at": "never", "do": "drop"}`)
	f.want(400, `"time"`, "POST /api/v1/faults", `{"at": "mail", "do": "drop", "time": 2}`)
	f.want(400, `such as "2s"`, "POST /api/v1/faults", `{"at": "mail", "do": "stall", "for": "long"}`)
	for range maxFaults {
		_, err := f.sink.Inject(smtpsink.Fault{At: inbox.StageMail, Do: "drop"})
		testkit.Must(t, err)
	}
	f.want(409, "the limit", "POST /api/v1/faults", `{"at": "mail", "do": "drop"}`)
}
