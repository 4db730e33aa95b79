package server

import (
	"net/smtp"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestChaosRefusesAllMailOrNone(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	const route = "/api/v1/chaos"
	send := func() error {
		return smtp.SendMail(f.addrs.SMTP, smtp.PlainAuth("", "app", "pw", "127.0.0.1"), "shop@example.test", []string{"ana@example.test"}, []byte("hi"))
	}
	f.want(200, "", "POST /api/v1/faults", `{"at": "rcpt", "do": 550, "to": "bo@example.test", "always": true}`)
	testkit.Equal(t, "at first", get[triggers](f, route), triggers{trigger{451, 0}, trigger{451, 0}, trigger{535, 0}})
	for body, code := range map[string]string{
		`{"Sender": {"ErrorCode": 452, "Probability": 100}}`:    "452",
		`{"Recipient": {"ErrorCode": 551, "Probability": 100}}`: "551",
		`{"Authentication": {"Probability": 100}}`:              "535",
	} {
		set := f.want(200, code, "PUT "+route, body)
		f.want(400, "0 or 100, not 50", "PUT "+route, `{"Sender": {"Probability": 50}}`)
		f.want(400, "400 to 599", "PUT "+route, `{"Sender": {"ErrorCode": 250}}`)
		f.want(200, set.body, "GET "+route, "")
		testkit.Refused(t, send(), code)
		testkit.Refused(t, send(), code)
	}
	f.want(200, "", "PUT "+route, `{"Sender": {"ErrorCode": 421}}`)
	testkit.Equal(t, "off", get[triggers](f, route).Sender, trigger{421, 0})
	testkit.Must(t, send())
	testkit.Refused(t, f.trySend("hi", "bo@example.test"), "550")

	f.want(200, "", "PUT "+route, `{"Sender": {"Probability": 100}}`)
	f.want(200, "ok", "DELETE /api/v1/faults", "")
	testkit.Equal(t, "with the faults cleared", get[triggers](f, route).Sender, trigger{451, 0})
}

func TestChaosAlsoRefusesCallsToTheAPI(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	f.want(200, "", "PUT /api/v1/chaos", `{"Sender": {"Probability": 100}}`)
	res := f.do("POST /api/v1/send", `{"From": {"Email": "shop@example.test"}, "To": [{"Email": "ana@example.test"}]}`)
	testkit.Equal(t, res.body, res.status >= 400, true)
	testkit.Equal(t, "stored", get[listing](f, "/api/v1/messages").Total, 0)
}
