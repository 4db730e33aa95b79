package harness_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"strconv"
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

// fetchFirst reads the oldest mail of the run's mailbox, as an application would.
func (s shop) fetchFirst() string { return s.fetch(1) }

func (s shop) fetch(number int) string {
	conn, err := textproto.Dial("tcp", s.POP3Addr())
	testkit.Must(s.t, err)
	defer conn.Close()
	testkit.Must(s.t, conn.PrintfLine("USER a\r\nPASS b\r\nRETR %d\r\nQUIT", number))
	text, err := io.ReadAll(conn.R)
	testkit.Must(s.t, err)
	return string(text)
}

func (s shop) ask(headers ...string) *harness.Delivery {
	s.send(s.ana, "Shall we book?", "Reply yes.", headers...)
	return s.ExpectMail(harness.Mail{To: s.ana})
}

func TestTheMailbox(t *testing.T) {
	box := harness.Options{Inbound: &harness.Inbound{Mailbox: "shop@example.test"}}
	const stop = "List-Unsubscribe: <mailto:shop+stop@example.test?subject=stop%2042>"
	tryAll(t, []trial{
		{"a reply is read", record.Complete, "", box, func(s shop) {
			s.ask("Reply-To: Shop+" + strings.Repeat("x", 70) + "@example.test").Reply(harness.Reply{Text: "Yes, please"})
			testkit.Contains(s.t, s.fetchFirst(), "Delivered-To: Shop+xxx", "Subject: Re: Shall we book?", "Yes, please")
		}},
		{"a reply is never read", record.Unverified, "never logged in", box, func(s shop) { s.ask().Reply(harness.Reply{Within: brief}) }},
		{"a second reply is never read", record.Unverified, "never fetched this mail", box, func(s shop) {
			mail := s.ask()
			mail.Reply(harness.Reply{Within: brief})
			mail.Reply(harness.Reply{Within: brief})
			s.fetchFirst()
		}},
		{"a reply goes astray", record.Partial, "the application reads shop@example.test", box, func(s shop) {
			s.ask("Reply-To: shop-noreply@example.test").Reply(harness.Reply{})
		}},
		{"a robot is answered", record.SideEffect, "came after the automatic reply", box, func(s shop) {
			s.ask().Reply(harness.Reply{Auto: true})
			s.fetchFirst()
			s.send(s.ana, "Was that a yes?", "Sorry?")
		}},
		{"the person's own reply is answered wrongly", record.Unverified, "the subject differs", box, func(s shop) {
			question := s.ask()
			question.Reply(harness.Reply{Auto: true})
			s.fetchFirst()
			question.Reply(harness.Reply{Text: "Yes"})
			s.send(s.ana, "Was that a yes?", "Sorry?")
			defer func() {
				testkit.Equal(s.t, "the robot is blamed", strings.Contains(fmt.Sprint(s.Close().Checks), "after the automatic reply"), false)
			}()
			s.fetch(2)
			s.ExpectMail(harness.Mail{Subject: "Booked", Within: brief})
		}},
		{"an expected mail follows a robot", record.Complete, "", box, func(s shop) {
			s.ask().Reply(harness.Reply{Auto: true})
			s.fetchFirst()
			s.send(s.ana, "A reminder", "Still there?")
			s.ExpectMail(harness.Mail{Subject: "reminder"})
		}},
		{"a bounce is answered", record.SideEffect, "came after the hard bounce", box, func(s shop) {
			s.ask().Bounce(harness.Bounce{})
			testkit.Contains(s.t, s.fetchFirst(), "Return-Path: <>", "Status: 5.1.1")
			s.send("MAILER-DAEMON@mx.sentproof.invalid", "Your ticket", "Thank you.")
		}},
		{"a new mail", record.Complete, "", box, func(s shop) {
			s.SendMail(harness.SendMail{Subject: "Help", Text: "It broke."})
			testkit.Contains(s.t, s.fetchFirst(), "To: shop@example.test", s.Address("sender"), s.TraceID())
			s.ExpectNoMail(harness.NoMail{})
		}},
		{"mailto", record.Complete, "", box, func(s shop) {
			s.ask(stop).Unsubscribe(harness.Unsubscribe{Via: "mailto"})
			testkit.Contains(s.t, s.fetchFirst(), "Subject: stop 42")
			s.ExpectEffect(harness.Effect{Probe: value(true), Want: true})
		}},
		{"mailto, unproved", record.Unverified, "nothing proves its effect", box, func(s shop) {
			s.ask(stop).Unsubscribe(harness.Unsubscribe{Via: "mailto"})
			s.fetchFirst()
		}},
		{"mailto, unread", record.Unverified, "never logged in", box, func(s shop) {
			again := func(context.Context) error { panic("nothing can be proved yet") }
			s.ask(stop).Unsubscribe(harness.Unsubscribe{Via: "mailto", Within: brief, SendAgain: again, Control: s.Address("bob")})
		}},
		{"mailto, not offered", record.Partial, "no mailto URL", box, func(s shop) { s.ask().Unsubscribe(harness.Unsubscribe{Via: "mailto"}) }},
		{"no event without webhooks", record.Unverified, "set webhooks", box, func(s shop) { s.ask().Delivered(harness.Delivered{}) }},
		{"no way back", record.Unverified, "set inbound", none, func(s shop) { s.ask().Reply(harness.Reply{}) }},
		{"an unknown kind", record.Unverified, `not "hard" or "soft"`, box, func(s shop) { s.ask().Bounce(harness.Bounce{Kind: "firm"}) }},
	})
}

func TestEventWebhooks(t *testing.T) {
	answering := func(statuses ...int) harness.Options {
		var calls atomic.Int32
		url := shop{t: t}.serve(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(statuses[calls.Add(1)-1]) })
		return harness.Options{Webhooks: &harness.Webhooks{Provider: "resend", URL: url}}
	}
	thenMail := func(step func(*harness.Delivery)) func(shop) {
		return func(s shop) {
			step(s.ask())
			s.send(s.ana, "News", "More news")
		}
	}
	twice := func(s shop) { s.ask().Bounce(harness.Bounce{Times: 2}) }
	elsewhere := harness.Options{Webhooks: &harness.Webhooks{Provider: "postmark", URL: "https://app.invalid/hooks"}}
	tryAll(t, []trial{
		{"taken, and then refused as known", record.Complete, "", answering(200, 409), twice},
		{"a redelivery breaks the application", record.Partial, "request 2 of 2: status 500", answering(200, 500), twice},
		{"sent again, and refused as known", record.Complete, "", answering(200, 409), func(s shop) {
			mail := s.ask()
			mail.Complain(harness.Complain{})
			mail.Complain(harness.Complain{Again: true})
		}},
		{"nothing to send again", record.Unverified, "nothing to send again", answering(), func(s shop) {
			s.ask().Complain(harness.Complain{Again: true})
		}},
		{"not believed", record.Partial, "webhook secret", answering(401, 401), twice},
		{"redirected", record.Partial, "follows no redirect", answering(308, 308), twice},
		{"a host that is not allowed", record.Unverified, "allow the host app.invalid", elsewhere, twice},
		{"mail after a hard bounce", record.SideEffect, "came after the hard bounce", answering(200), thenMail(func(d *harness.Delivery) {
			d.Bounce(harness.Bounce{})
		})},
		{"mail after a complaint", record.SideEffect, "came after the complaint", answering(200), thenMail(func(d *harness.Delivery) {
			d.Complain(harness.Complain{})
		})},
	})
}

func TestTheApplicationsOwnListener(t *testing.T) {
	t.Parallel()
	app, err := smtpsink.Start(smtpsink.Config{})
	testkit.Must(t, err)
	defer app.Close()
	_, err = app.Inject(smtpsink.Fault{To: "closed@example.test", At: "rcpt", Do: "550"})
	testkit.Must(t, err)
	options := harness.Options{Inbound: &harness.Inbound{SMTP: "mx.app.invalid:25"}}
	steps := func(run *harness.Run) []harness.Step {
		return []harness.Step{
			mailed(t, run, "Order 4711"), harness.Reply{Text: "Make it 12", Times: 2, Together: true},
			harness.SendMail{Raw: []byte("\uFEFFTo: closed@example.test\nSubject: Hi\n\nHello")},
			harness.Reply{Again: true}, harness.Reply{Text: "Make it 12"},
		}
	}
	_, checks := played(t, options, steps)
	testkit.Contains(t, checks[1].Next, "allow the host mx.app.invalid")

	options.MapHosts = map[string]string{"mx.app.invalid:25": app.Addr()}
	rec, checks := played(t, options, steps)
	testkit.Equal(t, "statuses", []record.Status{checks[1].Status, checks[2].Status}, []record.Status{record.Pass, record.Fail})
	testkit.Contains(t, checks[2].Got, "RCPT TO:<closed@example.test> with 550")
	testkit.Equal(t, "the reply's input", rec.Steps[1].Input, "Make it 12")
	testkit.Equal(t, "deliveries", len(rec.Messages), 1)
	testkit.Equal(t, "sent", len(rec.Sent), 5)
	testkit.Equal(t, "a redelivery", rec.Sent[0].Raw, rec.Sent[1].Raw)
	testkit.Equal(t, "a later redelivery", rec.Sent[0].Raw, rec.Sent[3].Raw)
	testkit.Equal(t, "a second reply is the same mail", string(rec.Sent[0].Raw) == string(rec.Sent[4].Raw), false)
	testkit.Equal(t, "taken", []bool{!rec.Sent[0].Taken.IsZero(), !rec.Sent[2].Taken.IsZero()}, []bool{true, false})
}

func TestWebhooksAreSignedOnTheRunsClock(t *testing.T) {
	t.Parallel()
	signed := make(chan string, 1)
	url := shop{t: t}.serve(func(_ http.ResponseWriter, r *http.Request) { signed <- r.Header.Get("Svix-Timestamp") })
	options := harness.Options{
		Clock: func(context.Context, time.Time) error { return nil }, Webhooks: &harness.Webhooks{Provider: "resend", URL: url},
	}
	rec, _ := played(t, options, func(run *harness.Run) []harness.Step {
		return []harness.Step{mailed(t, run, "Hello"), harness.Advance{By: 48 * time.Hour}, harness.Complain{}}
	})
	testkit.Equal(t, "the timestamp", <-signed, strconv.FormatInt(rec.Sent[0].Time.Unix(), 10))
	testkit.Equal(t, "it is after the jump", rec.Sent[0].Time.Sub(rec.Started) >= 48*time.Hour, true)
}

func TestTheEndWaitsForTheMailboxInMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := harness.New(t, harness.Options{InMemory: true, Inbound: &harness.Inbound{Mailbox: "shop@example.test"}})
		h.SendMail(harness.SendMail{Text: "Hello", Within: time.Hour})
		// An application that polls every ten minutes.
		time.AfterFunc(10*time.Minute, func() {
			if conn, err := h.Dial(context.Background(), "tcp", h.POP3Addr()); err == nil {
				defer conn.Close()
				io.WriteString(conn, "USER a\r\nPASS b\r\nRETR 1\r\nQUIT\r\n")
				_, _ = io.ReadAll(conn)
			}
		})
		h.ExpectNoMail(harness.NoMail{})
		h.Drained()
	})
}

func TestAWayBackThatMakesNoSense(t *testing.T) {
	for says, options := range map[string]harness.Options{
		"exactly one":      {Inbound: &harness.Inbound{SMTP: "127.0.0.1:25", Mailbox: "a@example.test"}},
		"no host and port": {Inbound: &harness.Inbound{LMTP: "2525"}},
		"no bare address":  {Inbound: &harness.Inbound{Mailbox: "INBOX"}},
		"must be one of":   {Webhooks: &harness.Webhooks{Provider: "mandrill", URL: "http://127.0.0.1/"}},
		"absolute":         {Webhooks: &harness.Webhooks{Provider: "ses", URL: "/hooks"}},
		"private key":      {Webhooks: &harness.Webhooks{Provider: "ses", URL: "http://127.0.0.1/", Secret: "s3cret"}},
	} {
		_, err := harness.Start(t.Context(), options)
		testkit.Refused(t, err, says)
	}
}
