package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/sentproof/sentproof/internal/dev/bench/smtpload"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/serve/store"
)

// BenchmarkSendToSeen has the client and the server in one process, so that one profile shows both.
func BenchmarkSendToSeen(b *testing.B) {
	s, err := Start(Config{})
	testkit.Must(b, err)
	defer s.Close()
	defer http.DefaultClient.CloseIdleConnections()
	_, err = smtpload.Load{Addr: s.addrs.SMTP, Run: "seen", Messages: b.N, Connections: 1, Acked: func(trace string, _ time.Time) {
		res, err := http.Get(s.addrs.URL + searchFor("to:"+smtpload.Recipient(trace)))
		if err != nil {
			b.Error(err)
			return
		}
		defer res.Body.Close()
		if _, err := io.Copy(io.Discard, res.Body); err != nil {
			b.Error(err)
		}
	}}.Send(b.Context())
	testkit.Must(b, err)
}

// filled starts a server on a data folder, with b.N messages.
func filled(b *testing.B) (*Server, []store.Item) {
	s, err := Start(Config{Store: store.Options{Dir: b.TempDir()}})
	testkit.Must(b, err)
	b.Cleanup(func() { s.Close() })
	_, err = smtpload.Load{Addr: s.addrs.SMTP, Run: "fill", Messages: b.N, Connections: 8}.Send(b.Context())
	testkit.Must(b, err)
	items, err := s.store.Items(b.Context(), store.Selection{})
	testkit.Must(b, err)
	return s, items
}

func BenchmarkOpen(b *testing.B) {
	s, items := filled(b)
	api := s.handler(guard{})
	b.ResetTimer()
	for m, err := range s.store.Each(b.Context(), items) {
		testkit.Must(b, err)
		api.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "http://localhost/api/v1/message/"+m.ID, nil))
	}
}

// BenchmarkIndex times a search that must first let the index catch up.
func BenchmarkIndex(b *testing.B) {
	s, _ := filled(b)
	b.ResetTimer()
	_, err := s.finder.Candidates(b.Context(), store.Selection{}, store.Term{In: store.Words, Text: "absent"})
	testkit.Must(b, err)
}
