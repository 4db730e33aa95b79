package server

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

type event struct {
	Type string
	Data struct {
		ID, Subject   string
		Read          bool
		Tags          []string
		Total, Unread int
	}
}

// subscribe returns what reads the websocket up to the next event of a type. Only stats may come before it.
func (f fixture) subscribe() (conn *websocket.Conn, next func(kind string) event) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), patience)
	f.t.Cleanup(cancel)
	conn, _, err := websocket.Dial(ctx, f.addrs.URL+"/api/events", &websocket.DialOptions{HTTPClient: f.client})
	testkit.Must(f.t, err)
	f.t.Cleanup(func() { _ = conn.CloseNow() })
	return conn, func(kind string) (e event) {
		f.t.Helper()
		for e.Type != kind {
			e = event{}
			if err := wsjson.Read(ctx, conn, &e); err != nil || e.Type != kind && e.Type != "stats" {
				f.t.Fatalf("got %+v (%v), want %q", e, err, kind)
			}
		}
		return e
	}
}

func TestEventsTellOfEachChange(t *testing.T) {
	inBothStores(t, func(t *testing.T, f fixture) {
		f.send("ana@example.test", "before")
		conn, next := f.subscribe()
		testkit.Must(t, conn.Write(t.Context(), websocket.MessageText, []byte("ignored")))
		f.send("ana+promo@example.test", "after")
		arrived := next("new").Data
		testkit.Equal(t, "new", fmt.Sprint(arrived.Subject, arrived.Tags), "after[promo]")
		testkit.Equal(t, "total", next("stats").Data.Total, 2)

		f.want(200, "", "GET /api/v1/message/latest", "")
		testkit.Equal(t, "read", next("update").Data.Read, true)
		f.want(200, "ok", "PUT /api/v1/tags", `{"IDs": ["`+arrived.ID+`"], "Tags": ["kept"]}`)
		testkit.Equal(t, "tags", next("update").Data.Tags, []string{"kept"})
		f.want(200, "ok", "DELETE "+searchFor("tag:kept"), "")
		testkit.Equal(t, "deleted", next("delete").Data.ID, arrived.ID)

		f.want(200, "ok", "DELETE /api/v1/messages", "")
		next("truncate")
		f.send("ana@example.test", "again")
		testkit.Equal(t, "new", next("new").Data.Subject, "again")
	})
}

func TestASubscriberThatLagsHearsOfAllMailInOrder(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	conn, next := f.subscribe()
	for i := range maxNamed + 5 {
		f.send("ana@example.test", fmt.Sprint(i))
	}
	for i := range maxNamed + 5 {
		testkit.Equal(t, "subject", next("new").Data.Subject, fmt.Sprint(i))
	}
	f.want(200, "ok", "PUT /api/v1/messages", `{"Read": true}`)
	next("prune")

	testkit.Must(t, f.Close())
	for err := error(nil); err == nil; { // stopping the server ends the websocket
		_, _, err = conn.Read(t.Context())
	}
}

func TestEventsAreGuardedLikeTheRest(t *testing.T) {
	t.Parallel()
	f := start(t, Config{HTTPLogin: Credentials{"qa", "s3cret"}, Origins: []string{"http://localhost:3000"}})
	login := "Basic " + base64.StdEncoding.EncodeToString([]byte("qa:s3cret"))
	for _, c := range []struct {
		origin, login string
		want          int
	}{
		{f.addrs.URL, login, 101}, {"http://localhost:3000", login, 101},
		{f.addrs.URL, "", 401}, {"http://other.example.test", login, 403}, {"null", login, 403},
	} {
		options := &websocket.DialOptions{HTTPClient: f.client, HTTPHeader: http.Header{"Origin": {c.origin}, "Authorization": {c.login}}}
		conn, res, err := websocket.Dial(t.Context(), f.addrs.URL+"/api/events", options)
		if err == nil {
			testkit.Must(t, conn.Close(websocket.StatusNormalClosure, ""))
		}
		testkit.Equal(t, c.origin+" "+strings.ToLower(c.login), res.StatusCode, c.want)
	}
	f.want(400, "is a websocket", "GET /api/events", "", "Authorization", login)
}
