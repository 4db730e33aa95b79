package server

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/smtp"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestAThousandSendersBesideStalledClients(t *testing.T) {
	f := start(t, Config{IMAP: "127.0.0.1:0"})
	// This is more than the sockets' buffers hold, so a client that does not read stalls its writer.
	testkit.Must(t, f.trySend(letter("big@example.test", "big")+strings.Repeat(strings.Repeat("x", 998)+"\r\n", 12_000), "big@example.test"))
	big := get[listing](f, "/api/v1/messages").Messages[0].ID
	httpAddr := strings.TrimPrefix(f.addrs.URL, "http://")
	for range 3 {
		f.beginSending("stalled@example.test")
		fmt.Fprint(f.dial(f.addrs.SMTP), "EHLO half a li")
		fmt.Fprint(f.dial(f.addrs.IMAP), "a LOGIN all any\r\nb SELECT INBOX\r\nc FETCH 1 BODY[]\r\n")
		fmt.Fprint(f.dial(f.addrs.IMAP), "a LOGIN all any\r\nb SELECT INBOX\r\nc IDLE\r\n")
		fmt.Fprintf(f.dial(httpAddr), "GET /api/v1/message/%s/raw HTTP/1.1\r\nHost: localhost\r\n\r\n", big)
		fmt.Fprint(f.dial(httpAddr), "POST /api/v1/evidence HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{")
	}

	const senders = 1000
	var all errgroup.Group
	release := make(chan struct{})
	for i := range senders {
		to := fmt.Sprintf("u%d@example.test", i)
		client, err := smtp.NewClient(f.dial(f.addrs.SMTP), "localhost")
		testkit.Must(t, err)
		testkit.Must(t, cmp.Or(client.Mail("shop@example.test"), client.Rcpt(to)))
		body, err := client.Data()
		testkit.Must(t, err)
		all.Go(func() error {
			<-release
			_, err := io.WriteString(body, letter(to, "load"))
			return cmp.Or(err, body.Close(), client.Quit())
		})
	}
	close(release)
	testkit.Must(t, all.Wait())

	recipients := map[string]bool{}
	for _, m := range get[listing](f, searchFor("subject:load")+"&limit=2000").Messages {
		recipients[m.Envelope.To[0]] = true
	}
	testkit.Equal(t, "recipients", len(recipients), senders)
	testkit.Equal(t, "messages", get[listing](f, "/api/v1/messages").Total, senders+1)
	f.want(http.StatusOK, "ok", "DELETE /api/v1/messages", "")

	imap := f.dial(f.addrs.IMAP)
	fmt.Fprint(imap, "a LOGIN all any\r\nb SELECT INBOX\r\nc LOGOUT\r\n")
	replies, err := io.ReadAll(imap)
	testkit.Must(t, err)
	testkit.Contains(t, string(replies), "* 0 EXISTS")
}
