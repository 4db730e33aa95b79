package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/transport/wayback"
)

func TestNothingIsSentWithoutFlags(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	f.send("ana@example.test", "Hi")
	f.want(200, `"actions":[]`, "GET /api/v1/replies", "")
	for _, action := range []string{"reply", "bounce", "complain", "delivered"} {
		f.want(409, "only where its flags say", "POST /api/v1/message/latest/"+action, "")
	}
}

func TestRepliesGoToTheApplication(t *testing.T) {
	t.Parallel()
	app := start(t, Config{})
	f := start(t, Config{Replies: ReplyConfig{Inbound: wayback.Inbound{SMTP: app.addrs.SMTP}}})
	testkit.Must(t, f.trySend(letter("ana@example.test, bob@example.test", "Hi"), "ana@example.test", "bob@example.test"))
	const reply = "POST /api/v1/message/latest/reply"
	f.want(400, "ana@example.test, bob@example.test", reply, `{"text": "Yes"}`)
	f.want(400, "must name one", reply, `{"recipient": "eve@example.test"}`)
	f.want(403, "", reply, `{"recipient": "bob@example.test"}`, "Origin", "https://other.invalid")
	f.want(200, `"via":"smtp"`, reply, `{"recipient": "Bob@example.test", "text": "Yes"}`)
	testkit.Contains(t, app.do("GET /api/v1/message/latest/raw", "").body, "From: bob@example.test", "Subject: Re: Hi", "Yes")
	f.want(200, "soft_bounce", "POST /api/v1/message/latest/bounce", `{"recipient": "ana@example.test", "kind": "soft"}`)
	app.want(200, "Status: 4.2.2", "GET /api/v1/message/latest/raw", "")
	f.want(200, "Subject: Hi", "GET /api/v1/message/latest/raw", "")
}

func TestEventsGoToTheApplication(t *testing.T) {
	t.Parallel()
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if _, password, _ := r.BasicAuth(); password != "s3cret" || !strings.Contains(string(body), "SpamComplaint") {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer app.Close()
	f := start(t, Config{Replies: ReplyConfig{Webhooks: wayback.Webhooks{Provider: "postmark", URL: app.URL}, Secret: "app:s3cret"}})
	f.send("ana@example.test", "Hi")
	f.want(200, `{"actions":["bounce","complain","delivered"]}`, "GET /api/v1/replies", "")
	f.want(200, "status 200", "POST /api/v1/message/latest/complain", "")
	f.want(502, "status 401", "POST /api/v1/message/latest/delivered", "")
}
