package server

import (
	"fmt"
	"io"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/serve/store"
)

func TestMetricsAndReadiness(t *testing.T) {
	t.Parallel()
	f := start(t, Config{Version: "v1"})
	scrape := func() string { return f.do("GET /metrics", "").body }
	f.send("ana@example.test", "one")
	testkit.Contains(t, scrape(), `sentproof_build_info{version="v1"} 1`, "\nsentproof_smtp_accepted_total 1\n", "\nsentproof_messages 1\n", "\nsentproof_ready 1\n")
	f.want(200, "", "GET /readyz", "")

	testkit.Must(t, f.store.Close())
	testkit.Refused(t, f.trySend(letter("ana@example.test", "two"), "ana@example.test"), "451")
	testkit.Contains(t, scrape(), "\nsentproof_smtp_accepted_total 1\n", "\nsentproof_ready 0\n")
	f.want(503, "cannot take mail", "GET /readyz", "")
	f.want(200, "", "GET /livez", "")
}

func TestPOP3ShowsALoginItsOwnMail(t *testing.T) {
	t.Parallel()
	f := start(t, Config{POP3: "127.0.0.1:0", IMAPLogin: Credentials{"qa", "s3cret"}})
	f.send("bob@example.test", "his")
	f.send("ana@example.test", "hers")
	converse := func(commands string) string {
		conn := f.dial(f.addrs.POP3)
		fmt.Fprint(conn, crlf(commands+"\nQUIT\n"))
		replies, err := io.ReadAll(conn)
		testkit.Must(t, err)
		return string(replies)
	}
	testkit.Contains(t, converse("USER qa\nPASS wrong"), "-ERR")
	testkit.Contains(t, converse("USER Ana@example.test\nPASS s3cret\nSTAT\nRETR 1\nDELE 1"), "+OK 1 ", "Subject: hers")
	testkit.Equal(t, "left", get[listing](f, "/api/v1/messages").subjects(), "his")

	_, err := Start(Config{POP3: ":0"})
	testkit.Refused(t, err, "--pop3 :0 would let anyone", "--imap-auth")
}

func TestSearchesThatMailpitAnswersAreAnswered(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	f.send("ana@example.test", "Invite order:42")
	for _, query := range []string{"order:42", `"`, "subject: Invite", `after:"Jan 2, 2026"`, "to:", "invite after:yesterday"} {
		testkit.Equal(t, query, get[listing](f, searchFor(query)).Found, 1)
	}
	testkit.Contains(t, f.do("GET "+searchFor("after:yesterday"), "").header.Get("Warning"), "write a date")
	f.want(400, "needs a value", "DELETE "+searchFor("to:"), "")
	f.want(400, "needs a value", "GET /api/v1/wait?query=to:", "")
}

func TestDeletingAllForgetsIdempotencyKeys(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{"", t.TempDir()} {
		f := start(t, Config{Store: store.Options{Dir: dir}})
		for range 2 {
			for range 2 {
				f.want(200, "id", "POST /emails", `{"from": "a@example.test", "to": "b@example.test", "subject": "s", "text": "t"}`,
					"Idempotency-Key", "order-1", "Authorization", "Bearer re_1", "Content-Type", "application/json")
			}
			testkit.Equal(t, "messages", get[listing](f, "/api/v1/messages").Total, 1)
			f.want(200, "ok", "DELETE /api/v1/messages", "")
		}
	}
}
