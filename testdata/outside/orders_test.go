package outside

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// startOrders starts an application that mails one receipt for each order, and tries until the server has answered for good.
func startOrders(t *testing.T, smtpAddr string) *httptest.Server {
	mailer := &shop{SMTPAddr: smtpAddr, dial: new(net.Dialer).DialContext}
	var seen sync.Map
	var pending atomic.Int32
	send := func(order, to string) {
		defer pending.Add(-1)
		message := fmt.Sprintf("From: shop@example.test\r\nTo: %s\r\nSubject: Your receipt\r\nDate: %s\r\nMessage-ID: <%s@shop.example.test>\r\n\r\nThank you.\r\n",
			to, time.Now().Format(time.RFC1123Z), order)
		for t.Context().Err() == nil {
			err := mailer.submit(to, message)
			if reply, ok := errors.AsType[*textproto.Error](err); err == nil || ok && reply.Code >= 500 {
				return
			}
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /queue", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, pending.Load()) })
	mux.HandleFunc("POST /paid", func(_ http.ResponseWriter, r *http.Request) {
		if _, known := seen.LoadOrStore(r.FormValue("order"), true); !known {
			pending.Add(1)
			go send(r.FormValue("order"), r.FormValue("email"))
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server
}
