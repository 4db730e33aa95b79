package harness_test

import (
	"errors"
	"net/smtp"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/report"
	"github.com/sentproof/sentproof/internal/scenario/notifier"
	"github.com/sentproof/sentproof/smtpsink"
)

var none = harness.Options{}

func TestMail(t *testing.T) {
	const bob = "bob@example.test"
	misses := func(name, says string, mail harness.Mail) trial {
		return trial{name, record.Partial, says, none, func(s shop) {
			s.send(bob, "Welcome", `<p>Hello <span style="display:none">hidden</span></p>`, "X-Kind: a")
			s.Drained()
			mail.Within = brief
			s.ExpectMail(mail)
		}}
	}
	tryAll(t, []trial{
		{"all that is asked holds", record.Complete, "", none, func(s shop) {
			raw := testkit.Letter(s.ana, "=?utf-8?q?Gr=C3=BC=C3=9Fe?=  aus\n Wien", "<p>Your <b>code</b>\n is 482913</p>", "Cc: cy@example.test", "X-Kind: a")
			testkit.Must(s.t, testkit.Send(s.SMTPAddr(), raw, s.ana, "cy@example.test", bob))
			mail := s.ExpectMail(harness.Mail{
				To: strings.ToUpper(s.ana), Also: []string{"cy@example.test"}, Bcc: []string{bob}, From: "shop@example.test",
				Subject: "grüße aus wien", Contains: []string{"your code is"}, Headers: map[string]string{"x-kind": "a"},
			})
			testkit.Equal(s.t, "delivery", []string{string(mail.Raw), mail.Codes[0]}, []string{raw, "482913"})
		}},
		misses("a part of an address", "a message went to bob@example.test", harness.Mail{To: "ob@example.test"}),
		misses("subject", "the subject differs", harness.Mail{Subject: "Reset"}),
		misses("hidden text", `does not show "hidden"`, harness.Mail{Contains: []string{"hidden"}}),
		misses("sender", "it is from shop@example.test", harness.Mail{From: "x@example.test"}),
		misses("header", `its X-Kind is ["a"]`, harness.Mail{Headers: map[string]string{"X-Kind": "b"}}),
		misses("count", "1 of 2", harness.Mail{To: bob, Count: 2}),
		{"no mail, and no end", record.Unverified, "nothing of this run has reached the sink", none, func(s shop) { s.ExpectMail(harness.Mail{Within: brief}) }},
		{"nothing checked", record.Unverified, "something was checked", none, func(shop) {}},
		{"a visible Bcc", record.Partial, "as a blind copy", none, func(s shop) {
			s.send(s.ana+","+bob, "Hi", "hi")
			s.ExpectMail(harness.Mail{To: s.ana, Bcc: []string{bob}})
		}},
		{"an unclaimed recipient", record.SideEffect, "mail to bob@example.test", none, func(s shop) {
			s.send(s.ana+","+bob, "Hi", "hi")
			s.ExpectMail(harness.Mail{To: s.ana})
		}},
		{"a second copy under a fresh trace", record.SideEffect, "2 copies", none, func(s shop) {
			s.send(s.ana, "Hi", "Your code is 111222", "X-Trace-ID: first")
			s.ExpectMail(harness.Mail{To: s.ana})
			s.Drained()
			s.send(s.ana, "Hi", "Your code is 333444", "X-Trace-ID: second")
		}},
		{"two that were asked for", record.Complete, "", none, func(s shop) {
			s.send(s.ana, "Hi", "hi")
			s.send(s.ana, "Hi", "hi")
			s.ExpectMail(harness.Mail{To: s.ana, Count: 2})
		}},
		{"two that were asked for, with one Message-ID", record.SideEffect, "a shared Message-ID", none, func(s shop) {
			s.send(s.ana, "Hi", "hi", "Message-ID: <1@a>")
			s.send(s.ana, "Hi", "hi", "Message-ID: <1@a>")
			s.ExpectMail(harness.Mail{To: s.ana, Count: 2})
		}},
		{"silence", record.Complete, "", none, func(s shop) { s.Drained(); s.ExpectNoMail(harness.NoMail{}) }},
		{"broken silence", record.SideEffect, "no mail to", none, func(s shop) { s.send(s.ana, "Hi", "hi"); s.ExpectNoMail(harness.NoMail{To: s.ana}) }},
		{"silence broken later", record.SideEffect, "came after the step", none, func(s shop) { s.ExpectNoMail(harness.NoMail{}); s.send(s.ana, "Hi", "hi") }},
		{"silence of a sender that cannot log in", record.Unverified, "530", harness.Options{SMTP: smtpsink.Config{User: "a", Password: "b"}}, func(s shop) {
			testkit.Refused(s.t, testkit.Send(s.SMTPAddr(), "hi", s.ana), "530")
			s.ExpectNoMail(harness.NoMail{})
		}},
		{"an error finding", record.Partial, "waive the rule placeholder", none, func(s shop) { s.send(s.ana, "Hi {{name}}", "hi"); s.ExpectMail(harness.Mail{}) }},
		{"a waived finding", record.Complete, "", harness.Options{Waive: []string{"placeholder"}}, func(s shop) { s.send(s.ana, "Hi {{name}}", "hi"); s.ExpectMail(harness.Mail{}) }},
		{"no signature", record.Partial, "dkim_missing", harness.Options{DKIMKeys: map[string]string{"s._domainkey.a": "k=ed25519; p=" + strings.Repeat("A", 43) + "="}}, func(s shop) { s.send(s.ana, "Hi", "hi"); s.ExpectMail(harness.Mail{}) }},
		{"refused for good", record.Partial, "550", none, func(s shop) {
			s.Fault(harness.Fault{At: "rcpt", Do: "550"})
			testkit.Refused(s.t, testkit.Send(s.SMTPAddr(), "hi", s.ana), "550")
			s.ExpectMail(harness.Mail{To: s.ana, Within: brief})
		}},
		{"a fault that never fires", record.Unverified, "it never fired", none, func(s shop) { s.Fault(harness.Fault{At: "rcpt", Do: "451"}); s.ExpectNoMail(harness.NoMail{}) }},
		{"a sender that is never drained", record.Unverified, "allow the sender more time", none, func(s shop) { s.Drained(harness.Effect{Probe: value(3), Within: brief}) }},
		{"a transaction that stays open", record.Unverified, "never went quiet", harness.Options{Within: brief}, func(s shop) {
			client, err := smtp.Dial(s.SMTPAddr())
			testkit.Must(s.t, err)
			defer client.Close()
			s.send(s.ana, "Hi", "hi")
			s.ExpectMail(harness.Mail{})
			testkit.Must(s.t, errors.Join(client.Mail(bob), client.Rcpt(s.ana)))
			s.Close()
		}},
		{"a hosted template's content", record.Unverified, "hosts its template", none, func(s shop) {
			s.Open(harness.Request{URL: s.ProviderURL() + "/emails", JSON: map[string]any{"to": s.ana, "template": map[string]string{"id": "welcome"}}})
			s.ExpectMail(harness.Mail{To: s.ana, Subject: "Welcome"})
		}},
		{"control characters", record.SideEffect, `\x1b`, none, func(s shop) { s.send(s.ana, "=?utf-8?q?a=1B[2J?=", "hi"); s.ExpectNoMail(harness.NoMail{}) }},
	})
}

func TestOptionsThatCannotWork(t *testing.T) {
	for says, options := range map[string]harness.Options{
		`cannot waive "nope"`: {Waive: []string{"nope"}}, "one place": {Server: "http://127.0.0.1:1", SMTP: smtpsink.Config{User: "a"}},
		"negative": {Within: -1}, "bare address": {BaseAddress: "qa"}, "allowed host": {AllowHosts: []string{"*"}},
	} {
		_, err := harness.Start(t.Context(), options)
		testkit.Refused(t, err, says)
	}
}

// steady takes out of a failure what differs from run to run.
func steady(text string) string {
	for _, rule := range [][2]string{
		{`record: \S+`, "record: DIR"}, {`\b[0-9a-f]{16,}\b`, "HEX"}, {`(sp|_)[0-9a-f]{12,}`, "${1}HEX"}, {`127\.0\.0\.1:\d+`, "HOST"},
		{`\d\d:\d\d:\d\d\.\d+`, "hh:mm:ss.sss"}, {`\d{4}-\d\d-\d\d`, "DATE"}, {`(?m)^ +waited .*\n`, ""}, {`\b[\d.]+(µs|ms|s)\b`, "TIME"}, {`\.go:\d+`, ".go:N"},
		{`Message-ID, Date,`, "Message-ID,"},
	} {
		text = regexp.MustCompile(rule[0]).ReplaceAllString(text, rule[1])
	}
	return text
}

func TestFailureText(t *testing.T) {
	for name, body := range map[string]func(shop){
		"near_miss": func(s shop) {
			s.send("bob@example.test", "Password reset", "hi")
			s.Fault(harness.Fault{At: "rcpt", Do: "550"})
			_ = testkit.Send(s.SMTPAddr(), "hi", s.ana)
			s.ExpectMail(harness.Mail{To: s.ana, Subject: "Password reset", Within: brief})
		},
		"duplicate": func(s shop) {
			s.notifier(notifier.AgentRetry).OrderDelivered(s.TraceID(), s.ana, 42)
			s.ExpectMail(harness.Mail{To: s.ana})
			s.Drained()
		},
		"dead_link": func(s shop) {
			s.notifier(notifier.DeadLink).OrderDelivered(s.TraceID(), s.ana, 42)
			s.Drained()
			s.ExpectMail(harness.Mail{To: s.ana}).Click(harness.Click{Sees: "Review order"})
		},
	} {
		verdict, s := try(t, none, body)
		testkit.Golden(t, "testdata/"+name+".golden", steady(s.output))
		mails, err := filepath.Glob(filepath.Join(s.dir, "sentproof-"+verdict.TraceID, "*", "*.eml"))
		testkit.Must(t, err)
		beside, _ := filepath.Glob(filepath.Join(s.dir, "*", "*.eml"))
		archive, err := report.Open(s.dir)
		testkit.Must(t, err)
		if len(mails)+len(beside) == 0 || archive.State() != verdict.State {
			t.Errorf("%s: the artifacts are %s, with the mail %v", name, archive.State(), mails)
		}
	}
}
