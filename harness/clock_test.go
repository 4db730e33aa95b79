package harness_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/smtp"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/smtpsink"
)

const day = 24 * time.Hour

func (s shop) schedule(due time.Time) {
	s.log("decision", `"action":"remind"`)
	s.log("command", `"action":"remind","template":"r","template_version":"1","recipients":[%q],"idempotency_key":"k","id":"c1","not_before":%q`,
		s.ana, due.Format(time.RFC3339))
}

func TestAdvance(t *testing.T) {
	hook := harness.Options{Clock: harness.ProviderClock}
	viaResend := func(s shop) (id string) {
		page := s.Open(harness.Request{URL: s.ProviderURL() + "/emails", JSON: map[string]string{
			"from": "shop@example.test", "to": s.ana, "subject": "Soon", "text": "hi", "scheduled_at": time.Now().Add(day).Format(time.RFC3339),
		}})
		return strings.Split(string(page.Body), `"`)[3]
	}
	trials := []trial{
		{"nothing follows the clock", record.Unverified, "nothing moves the application's clock", none, func(s shop) { s.Advance(day) }},
		{"backwards", record.Unverified, "only moves forward", hook, func(s shop) { s.Advance(-day) }},
		{"a hook that fails", record.Unverified, "no seam", harness.Options{Clock: func(context.Context, time.Time) error { return errors.New("no seam") }},
			func(s shop) { s.Advance(day) }},
		{"a scheduled command that a step covers", record.Complete, "", hook, func(s shop) {
			s.schedule(time.Now().Add(day))
			s.ExpectCommand(harness.Command{Scheduled: true})
			s.Drained()
		}},
		{"one that is not ahead", record.Partial, "which has passed", hook, func(s shop) {
			s.schedule(time.Now().Add(-day))
			s.Drained()
			s.ExpectCommand(harness.Command{Scheduled: true, Within: brief})
			s.Drained()
		}},
		{"one whose mail never comes", record.Partial, "day 2", harness.Options{Clock: harness.ProviderClock, Within: brief}, func(s shop) {
			s.schedule(time.Now().Add(day))
			s.ExpectCommand(harness.Command{Scheduled: true})
			s.Advance(2 * day)
			s.Drained()
		}},
		{"a provider holds mail until it is due", record.Complete, "", hook, func(s shop) {
			viaResend(s)
			s.Advance(23 * time.Hour)
			s.ExpectNoMail(harness.NoMail{})
			s.Advance(2 * time.Hour)
			s.ExpectMail(harness.Mail{To: s.ana})
		}},
		{"mail that was not cancelled", record.SideEffect, "Soon", hook, func(s shop) {
			viaResend(s)
			s.Advance(2 * day)
			s.ExpectNoMail(harness.NoMail{})
		}},
		{"a route that the provider's double lacks", record.Unverified, "POST /v3/marketing/singlesends", none, func(s shop) {
			_, _ = s.Fetch(harness.Request{URL: s.ProviderURL() + "/v3/marketing/singlesends", Body: "{}"})(s.t.Context())
			s.ExpectNoMail(harness.NoMail{})
		}},
	}
	for name, options := range map[string]harness.Options{"with a clock": hook, "without": none} {
		trials = append(trials, trial{"cancelled mail " + name, record.Complete, "", options, func(s shop) {
			s.Open(harness.Request{URL: s.ProviderURL() + "/emails/" + viaResend(s) + "/cancel", Method: http.MethodPost})
			s.ExpectNoMail(harness.NoMail{})
		}})
	}
	for name, sink := range map[string]*harness.Sink{"its own sink": nil, "a shared sink": newSink(t)} {
		var told atomic.Pointer[time.Time]
		options := harness.Options{Sink: sink, Clock: func(_ context.Context, now time.Time) error { told.Store(&now); return nil }}
		trials = append(trials, trial{"a reminder on " + name, record.Complete, "", options, func(s shop) {
			due := time.Now().Add(day)
			s.schedule(due)
			s.ExpectCommand(harness.Command{Scheduled: true})
			s.Advance(25 * time.Hour)
			testkit.Equal(s.t, "the hook's time is past due", told.Load().After(due), true)
			s.send(s.ana, "Reminder", "hi", "X-Trace-ID: "+s.TraceID())
			s.ExpectMail(harness.Mail{To: s.ana})
			s.Drained()
		}})
	}
	tryAll(t, trials)
}

// reminders is an application for a bubble. It welcomes a person, and reminds them after a day unless they have confirmed.
type reminders struct {
	h         *harness.Harness
	url, bug  string
	roots     *x509.CertPool
	confirmed atomic.Bool
}

func startReminders(t testing.TB, h *harness.Harness, bug string) *reminders {
	pem, err := os.ReadFile(h.CAFile())
	testkit.Must(t, err)
	listener := h.Listen()
	app := &reminders{h: h, url: "http://" + listener.Addr().String(), bug: bug, roots: x509.NewCertPool()}
	app.roots.AppendCertsFromPEM(pem)
	routes := http.NewServeMux()
	routes.HandleFunc("/join", func(_ http.ResponseWriter, r *http.Request) {
		to := r.FormValue("to")
		if app.send(to, "Welcome") != nil {
			time.AfterFunc(45*time.Minute, func() { _ = app.send(to, "Welcome") })
		}
		time.AfterFunc(day, func() {
			if !app.confirmed.Load() || bug == "reminds_anyway" {
				_ = app.send(to, "Reminder")
			}
		})
	})
	routes.HandleFunc("/confirm", func(http.ResponseWriter, *http.Request) { app.confirmed.Store(true) })
	routes.HandleFunc("/state", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, app.confirmed.Load()) })
	go http.Serve(listener, routes) //nolint:errcheck // it ends with the listener
	return app
}

func (app *reminders) send(to, subject string) error {
	conn, err := app.h.Dial(context.Background(), "tcp", app.h.SMTPAddr())
	if err != nil {
		return err
	}
	defer conn.Close()
	client, err := smtp.NewClient(conn, "localhost")
	if err != nil {
		return err
	}
	if err := errors.Join(client.StartTLS(&tls.Config{RootCAs: app.roots, ServerName: "localhost"}), client.Mail("shop@example.test"), client.Rcpt(to)); err != nil {
		return err
	}
	body, err := client.Data()
	if err != nil {
		return err
	}
	fmt.Fprint(body, testkit.Letter(to, subject, "Confirm: "+app.url+"/confirm"))
	return errors.Join(body.Close(), client.Quit())
}

var inMemory = harness.Options{InMemory: true, SMTP: smtpsink.Config{TLS: smtpsink.StartTLS}}

func remindAndConfirm(t testing.TB, h *harness.Harness, bug string) {
	app, ana := startReminders(t, h, bug), h.Address("ana")
	h.Open(harness.Request{URL: app.url + "/join?to=" + ana})
	h.ExpectMail(harness.Mail{To: ana, Subject: "Welcome"})
	h.Advance(23 * time.Hour)
	h.ExpectNoMail(harness.NoMail{})
	h.Advance(2 * time.Hour)
	h.ExpectMail(harness.Mail{To: ana, Subject: "Reminder"}).Click(harness.Click{})
	h.ExpectEffect(harness.Effect{Probe: h.Fetch(harness.Request{URL: app.url + "/state"}), Want: true})
	h.Advance(2 * day)
}

func TestInABubble(t *testing.T) {
	confirms := func(bug string) func(shop) {
		return func(s shop) {
			s.Open(harness.Request{URL: startReminders(s.t, s.Harness, bug).url + "/join?to=" + s.ana})
			s.ExpectMail(harness.Mail{}).Click(harness.Click{})
			s.Advance(3 * day)
		}
	}
	for _, c := range []trial{
		{name: "a reminder", state: record.Complete, body: func(s shop) { remindAndConfirm(s.t, s.Harness, "") }},
		{name: "none once confirmed", state: record.Complete, body: confirms("")},
		{name: "one anyway", state: record.SideEffect, says: `"Reminder", on day 2, 00:00`, body: confirms("reminds_anyway")},
		{name: "a retry after 45 minutes", state: record.SideEffect, says: "lost_ack", body: func(s shop) {
			s.Fault(harness.Fault{At: "ack", Do: "drop"})
			s.Open(harness.Request{URL: startReminders(s.t, s.Harness, "").url + "/join?to=" + s.ana})
			s.ExpectMail(harness.Mail{})
		}},
		{name: "a real socket", state: record.Unverified, says: "waits on a real socket", body: func(s shop) {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			testkit.Must(s.t, err)
			defer listener.Close()
			go listener.Accept() //nolint:errcheck // it ends with the listener
			s.Advance(day)
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				options := inMemory
				options.Settle = time.Hour // the default, which try would shorten
				verdict, s := try(t, options, c.body)
				testkit.Equal(t, s.output, verdict.State, c.state)
				testkit.Contains(t, s.output, c.says)
			})
		})
	}
}

func TestABubblesEndLastsAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run, err := harness.Start(t.Context(), inMemory)
		testkit.Must(t, err)
		rec, _ := run.Close(t.Context())
		testkit.Equal(t, "quiet", rec.Settled, time.Hour)
	})
	_, err := harness.Start(t.Context(), inMemory)
	testkit.Refused(t, err, "synctest.Test")
}

// TestReminderFlow is what "make bench" times, since a benchmark cannot enter a bubble.
func TestReminderFlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { remindAndConfirm(t, harness.New(t, inMemory), "") })
}
