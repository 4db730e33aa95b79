package harness_test

import (
	"cmp"
	"fmt"
	"log/slog"
	"os/exec"
	"regexp"
	"sync"
	"testing"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/scenario/notifier"
	"github.com/sentproof/sentproof/internal/serve/server"
)

func newSink(t *testing.T) *harness.Sink {
	sink, err := harness.NewSink(harness.Options{Settle: brief, Within: patient})
	testkit.Must(t, err)
	t.Cleanup(func() { sink.Close() })
	return sink
}

func TestSoundNotifier200TimesOnOneSink(t *testing.T) {
	sink := newSink(t)
	app, err := notifier.Start(notifier.Config{SMTPAddr: sink.SMTPAddr(), Log: sink.Evidence()})
	testkit.Must(t, err)
	defer app.Close()
	var all sync.WaitGroup
	for range 200 {
		all.Go(func() {
			verdict, s := try(t, harness.Options{Sink: sink, RequireEvidence: true}, func(s shop) {
				app.OrderDelivered(s.TraceID(), s.ana, 42)
				s.ExpectDecision(harness.Decision{Action: "send_review_request"})
				s.ExpectCommand(harness.Command{Template: "review_request", TemplateVersion: "v3"})
				s.ExpectMail(harness.Mail{To: s.ana}).Click(harness.Click{LandsOn: "/reviews/42"})
				s.ExpectEffect(harness.Effect{Probe: harness.ProbeOf(app.CustomerProbe(s.ana)), Path: "reviews.42", Want: "opened"})
				s.Drained()
			})
			if verdict.State != record.Complete {
				t.Error(s.output)
			}
		})
	}
	all.Wait()
	testkit.Must(t, sink.Close())
}

func TestOwnership(t *testing.T) {
	const bob = "bob@example.test"
	served, err := server.Start(server.Config{SMTP: "127.0.0.1:0", IMAP: "127.0.0.1:0", HTTP: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler)})
	testkit.Must(t, err)
	t.Cleanup(func() { served.Close() })
	at := served.Addresses()
	for name, options := range map[string]harness.Options{
		"a shared sink": {Sink: newSink(t)}, "a server": {Server: at.URL}, "a mailbox": {Mailbox: &inbox.IMAPConfig{Addr: at.IMAP, User: "all", Password: "x"}},
	} {
		options.TraceHeaders = []string{"X-Job"}
		send := func(s shop, to, subject string, headers ...string) {
			testkit.Must(s.t, testkit.Send(cmp.Or(s.SMTPAddr(), at.SMTP), testkit.Letter(to, subject+s.ana, "hi", headers...), to))
		}
		t.Run(name, func(t *testing.T) {
			tryAll(t, []trial{
				{"each carrier", record.Complete, "", options, func(s shop) {
					s.Adopt("own-" + s.TraceID())
					send(s, "someone@example.test", "not ours", "X-Trace-ID: "+s.TraceID()+"0")
					send(s, s.ana, "a")
					send(s, bob, "b", "X-Trace-ID: "+s.TraceID())
					send(s, bob, "c", "Traceparent: 00-"+s.TraceID()+"-00f067aa0ba902b7-01")
					send(s, bob, "d", "X-Job: own-"+s.TraceID())
					send(s, bob, "e", "Message-ID: <"+s.TraceID()+"@app>")
					s.log("send", `"message_id":"%s@app","result":"accepted"`, s.TraceID())
					s.ExpectMail(harness.Mail{Count: 5})
				}},
				{"an unclaimed mail", record.SideEffect, "mail to cy@", options, func(s shop) {
					send(s, s.ana, "a")
					send(s, "cy@example.test", "b", "X-Trace-ID: "+s.TraceID())
					s.ExpectMail(harness.Mail{To: s.ana})
				}},
				{"a fault for everyone", record.Unverified, "a fault needs a recipient", options, func(s shop) { s.Fault(harness.Fault{At: "mail", Do: "451"}) }},
			})
		})
	}
}

func TestMailOfNoTestOnAServerIsNoted(t *testing.T) {
	served, err := server.Start(server.Config{SMTP: "127.0.0.1:0", IMAP: server.Off, HTTP: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler)})
	testkit.Must(t, err)
	defer served.Close()
	verdict, _ := try(t, harness.Options{Server: served.Addresses().URL}, func(s shop) {
		s.send("stranger@example.test", "Other", "hi")
		s.mailTo("http://127.0.0.1:1/a")
	})
	testkit.Equal(t, "state", verdict.State, record.Complete)
	testkit.Contains(t, fmt.Sprint(verdict.Checks), "mail with no test's address or trace came meanwhile (1)")
}

func TestServerThatIsGoneIsUnknown(t *testing.T) {
	served, err := server.Start(server.Config{SMTP: "127.0.0.1:0", IMAP: server.Off, HTTP: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler)})
	testkit.Must(t, err)
	verdict, s := try(t, harness.Options{Server: served.Addresses().URL}, func(s shop) {
		s.Drained()
		served.Close()
		s.ExpectNoMail(harness.NoMail{})
	})
	testkit.Equal(t, "state", verdict.State, record.Unverified)
	testkit.Contains(t, s.output, "cannot be read")
}

func TestCarriersThatNameDifferentTests(t *testing.T) {
	options := harness.Options{Sink: newSink(t)}
	outer, _ := try(t, options, func(first shop) {
		inner, _ := try(t, options, func(second shop) {
			first.send(first.ana, "Hi", "hi", "X-Trace-ID: "+second.TraceID())
			second.ExpectNoMail(harness.NoMail{})
		})
		testkit.Equal(t, "the trace's test is green", inner.State == record.Complete, false)
		first.ExpectMail(harness.Mail{Within: brief})
	})
	testkit.Equal(t, "the address's test is green", outer.State == record.Complete, false)
}

func TestSharedSinkReportsLateAndUnownedMail(t *testing.T) {
	sink := newSink(t)
	var ended shop
	verdict, _ := try(t, harness.Options{Sink: sink, Name: "the early test"}, func(s shop) { ended = s; s.ExpectNoMail(harness.NoMail{}) })
	testkit.Equal(t, "state", verdict.State, record.Complete)
	ended.send(ended.ana, "Late", "hi")
	ended.send("bob@example.test", "Stray", "hi")
	ended.log("effect", `"name":"harmless","value":1`)
	testkit.Refused(t, sink.Close(), "the early test got late mail", "side_effect", `"Stray"`, "unowned")
}

func TestHarnessLinksNoHeavyCode(t *testing.T) {
	deps, err := exec.Command("go", "list", "-deps", ".").Output()
	testkit.Must(t, err)
	testkit.Equal(t, "heavy packages", regexp.MustCompile(`sqlite|chromedp|modelcontextprotocol|kong`).FindAllString(string(deps), -1), nil)
}
