package server

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/sentproof/sentproof/internal/dev/bench/smtpload"
	"github.com/sentproof/sentproof/internal/dev/testkit"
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
