package web

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestRaceSendsNothingUntilAllAreConnected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dialled, connected, early atomic.Int32
		network, err := NewNetwork(Rules{Dial: func(context.Context, string, string) (net.Conn, error) {
			time.Sleep(time.Duration(dialled.Add(1)) * time.Millisecond) // on the bubble's clock
			ours, theirs := net.Pipe()
			connected.Add(1)
			go func() {
				defer theirs.Close()
				if _, _ = theirs.Read(make([]byte, 1)); connected.Load() < 3 {
					early.Add(1)
				}
			}()
			return ours, nil
		}})
		testkit.Must(t, err)
		Race(t.Context(), 3, func(ctx context.Context, _ int) {
			_, _ = network.NewClient().Do(ctx, Request{URL: "http://localhost/"}) // it gets no answer
		})
		testkit.Equal(t, "connections", connected.Load(), 3)
		testkit.Equal(t, "requests that left early", early.Load(), 0)
	})
}

func TestGoneNamesServersThatWereReached(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	network, err := NewNetwork(Rules{})
	testkit.Must(t, err)
	_, err = network.NewClient().Do(t.Context(), Request{URL: server.URL})
	testkit.Must(t, err)
	testkit.Equal(t, "gone while it runs", network.Gone(t.Context()), nil)
	server.Close()
	testkit.Equal(t, "gone", network.Gone(t.Context()), []string{server.Listener.Addr().String()})
}

func TestCookiesExpireOnTheGivenClock(t *testing.T) {
	now := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	jar, site := &Jar{now: func() time.Time { return now }}, &url.URL{Scheme: "https", Host: "app.test"}
	jar.Keep(site, http.Header{
		"Date":       {"Tue, 01 Jan 2030 00:00:00 GMT"},
		"Set-Cookie": {"session=1", "age=1; Max-Age=60", "date=1; Expires=Tue, 01 Jan 2030 00:01:00 GMT"},
	})
	testkit.Equal(t, "at first", jar.header(site, http.MethodPost, true), "session=1; age=1; date=1")
	now = now.Add(time.Hour)
	testkit.Equal(t, "later", jar.header(site, http.MethodGet, true), "session=1")
	testkit.Equal(t, "later, in a POST from another site", jar.header(site, http.MethodPost, true), "")
}

func FuzzHeadersAndPatterns(f *testing.F) {
	f.Add(`a=1; Expires=Thu, 01-Jan-70 00:00:01 GMT; Domain=app.test`)
	f.Add(`form-action 'self' *.a.test:*/b; sandbox`)
	f.Add(`^(?=.*\d)[^a-z\-]{2}\u0041`)
	f.Fuzz(func(t *testing.T, text string) {
		site := &url.URL{Scheme: "https", Host: "app.test"}
		if c, kept := parseCookie(text, site, time.Now(), time.Now()); kept && !isWithin("app.test", c.Domain) {
			t.Errorf("a cookie for %q", c.Domain)
		}
		_ = checkFormAction(parsePolicies(text), site, site, false)
		matchPattern(text, "a")
	})
}
