package harness_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// strict has a short deadline, since its end by quiet lasts that long. Its mail is sent before it is expected.
var strict = harness.Options{Strict: true, Within: brief}

// sendSound sends a mail that has no warning of its own.
func (s shop) sendSound(to, subject, body string, headers ...string) {
	id := fmt.Sprintf("Message-ID: <%x.%d@shop.example.test>", to, time.Now().UnixNano())
	s.send(to, subject, body, append(headers, id, "Date: "+time.Now().Format(time.RFC1123Z), "MIME-Version: 1.0")...)
}

func withFile(name, text string) (body, header string) {
	return "--b\n\nSee the file.\n--b\nContent-Type: text/plain\nContent-Disposition: attachment; filename=" + name +
		"\nContent-Transfer-Encoding: base64\n\n" + base64.StdEncoding.EncodeToString([]byte(text)) + "\n--b--", "Content-Type: multipart/mixed; boundary=b"
}

func TestWhatAMailMustBe(t *testing.T) {
	const receipt = `<p>Thank you for order 421.</p><p>Total: <b>12.50</b> EUR</p><p hidden>preview</p><a href="https://shop.example.com/o?env=qa">Open</a>`
	asks := func(name string, state record.State, says string, options harness.Options, mail harness.Mail) trial {
		return trial{name, state, says, options, func(s shop) {
			s.sendSound(s.ana, "Receipt", receipt)
			mail.To, mail.Within = s.ana, brief
			s.ExpectMail(mail)
		}}
	}
	files := func(name string, state record.State, says string, want ...harness.Attachment) trial {
		return trial{name, state, says, none, func(s shop) {
			body, header := withFile("invoice-42.txt", "Order 42")
			s.sendSound(s.ana, "Invoice", body, header)
			s.ExpectMail(harness.Mail{Attachments: append([]harness.Attachment{}, want...)})
		}}
	}
	grounded := func(name string, state record.State, says, given string) trial {
		return trial{name, state, says, harness.Options{Grounded: &harness.Grounded{Known: []string{"12,50 €"}}}, func(s shop) {
			s.Open(harness.Request{URL: s.serve(func(http.ResponseWriter, *http.Request) {}), Body: given})
			s.sendSound(s.ana, "Receipt", receipt)
			s.ExpectMail(harness.Mail{})
		}}
	}
	tryAll(t, []trial{
		asks("all holds", record.Complete, "", harness.Options{LinkHosts: []string{"*.example.com"}},
			harness.Mail{NotContains: []string{"DRAFT"}, Matches: []string{`Total: \d+\.\d\d EUR`}, Attachments: []harness.Attachment{}}),
		asks("a forbidden word", record.Partial, `the body has it`, none, harness.Mail{NotContains: []string{"THANK you"}}),
		asks("in the subject", record.Partial, `the subject has it`, none, harness.Mail{NotContains: []string{"receipt"}}),
		asks("in hidden text", record.Partial, `hidden text has it`, none, harness.Mail{NotContains: []string{"preview"}}),
		asks("in a link", record.Partial, `a link has it`, none, harness.Mail{NotContains: []string{"env=qa"}}),
		asks("a pattern that does not match", record.Partial, "Total: 12.50 EUR", none, harness.Mail{Matches: []string{`Total: \d+ USD`}}),
		asks("a pattern that is none", record.Unverified, "missing closing )", none, harness.Mail{Matches: []string{`(`}}),
		asks("a foreign link", record.Partial, "shop.example.com", harness.Options{LinkHosts: []string{"example.org"}}, harness.Mail{}),
		asks("another body", record.Partial, `a mail came with the subject "Receipt", but it does not show "Total: 13.50 EUR", but "for order 421. Total: 12.50 EUR`,
			none, harness.Mail{Contains: []string{"Total: 13.50 EUR"}}),
		asks("another subject may be another mail", record.Unverified, `a mail came with the subject "Receipt"`, none, harness.Mail{Subject: "Welcome"}),
		asks("a part of a number", record.Complete, "", none, harness.Mail{Contains: []string{"order 42"}}),
		asks("which strict fails", record.Partial, "number_cut", strict, harness.Mail{Contains: []string{"order 42"}}),
		asks("unless it is waived", record.Complete, "", harness.Options{Strict: true, Within: brief, Waive: []string{"number_cut"}}, harness.Mail{Contains: []string{"order 42"}}),
		asks("a whole number", record.Complete, "", strict, harness.Mail{Contains: []string{"order 421"}}),
		files("the attachment", record.Complete, "", harness.Attachment{Filename: "invoice-*.txt", Contains: []string{"order 42"}}),
		files("one too many", record.Partial, "invoice-42.txt"),
		files("one with other text", record.Partial, "Order 43", harness.Attachment{Contains: []string{"Order 43"}}),
		grounded("a number that was given", record.Complete, "", `{"order": 421}`),
		grounded("one that was invented", record.Partial, "Thank you for order 421", `{"order": 412}`),
		{"people who see each other", record.Partial, "recipients_exposed", strict, func(s shop) {
			s.sendSound(s.ana+","+s.Address("bo"), "Hi", "hi")
			s.ExpectMail(harness.Mail{To: s.ana})
			s.ExpectMail(harness.Mail{To: s.Address("bo")})
		}},
		{"as one expectation wants", record.Complete, "", strict, func(s shop) {
			s.sendSound(s.ana+","+s.Address("bo"), "Hi", "hi")
			s.ExpectMail(harness.Mail{To: s.ana, Also: []string{s.Address("bo")}})
		}},
		{"a check of the test's own", record.Complete, "", none, func(s shop) { s.Check("the row is there", nil) }},
		{"that fails", record.Partial, "no rows", none, func(s shop) { s.Check("the row is there", errors.New("no rows")) }},
	})
}

func TestAttempts(t *testing.T) {
	tries := func(name string, state record.State, says string, at harness.Fault, before, after, want int) trial {
		return trial{name, state, says, none, func(s shop) {
			s.Fault(at)
			try := func(n int) {
				for range n {
					_ = testkit.Send(s.SMTPAddr(), "hi", s.ana)
				}
			}
			try(before)
			s.ExpectAttempts(harness.Attempts{To: s.ana, Count: want, Within: brief})
			try(after)
		}}
	}
	busy := harness.Fault{At: "rcpt", Do: "451", Always: true}
	tryAll(t, []trial{
		tries("as many as wanted", record.Complete, "", busy, 3, 0, 3),
		tries("before a recipient is named", record.Complete, "", harness.Fault{At: "mail", Do: "451", Always: true}, 2, 0, 2),
		tries("too many", record.Partial, "3 attempts", busy, 3, 0, 2),
		tries("one more after the step", record.Partial, "3 attempts", busy, 2, 1, 2),
		tries("too few so far", record.Unverified, "allow the sender more time", busy, 1, 0, 2),
		{"too few for good", record.Partial, "gave up", none, func(s shop) {
			s.SetIdle(harness.Effect{Probe: value(0)})
			s.ExpectAttempts(harness.Attempts{Count: 1, Within: brief})
		}},
	})
}

func TestTheEndOfATest(t *testing.T) {
	stopsEarly := func(fault bool) func(shop) {
		return func(s shop) {
			app := httptest.NewServer(http.NotFoundHandler())
			defer app.Close()
			s.Open(harness.Request{URL: app.URL, Status: http.StatusNotFound, Within: patient})
			if fault {
				s.Fault(harness.Fault{At: "quit", Do: "drop"})
			}
			_ = testkit.Send(s.SMTPAddr(), testkit.Letter(s.ana, "Hi", "hi", "Message-ID: <1@a.test>", "Date: "+time.Now().Format(time.RFC1123Z)), s.ana)
			s.ExpectMail(harness.Mail{Within: patient})
		}
	}
	tryAll(t, []trial{
		{"an application that stops early", record.Complete, "", none, stopsEarly(false)},
		{"under strict", record.Partial, "app_stopped_early", strict, stopsEarly(false)},
		{"after a lost answer", record.Unverified, "app_stopped_early", harness.Options{Within: time.Second}, stopsEarly(true)},
		{"one that outlives the test's end", record.Complete, "", strict, func(s shop) {
			app := httptest.NewServer(http.NotFoundHandler())
			defer app.Close()
			defer s.Close()
			s.Open(harness.Request{URL: app.URL, Status: http.StatusNotFound, Within: patient})
			s.ExpectNoMail(harness.NoMail{})
		}},
		{"idle waits for the queue", record.SideEffect, "2 copies", none, func(s shop) {
			var asked atomic.Int32
			s.SetIdle(harness.Effect{Probe: harness.ProbeOf(func(context.Context) (bool, error) {
				if asked.Add(1) == 3 {
					s.send(s.ana, "Hi", "hi")
				}
				return asked.Load() > 3, nil
			})})
			s.send(s.ana, "Hi", "hi")
			s.ExpectMail(harness.Mail{})
		}},
		{"idle confirms an absence", record.Partial, "the sender is drained", harness.Options{Idle: &harness.Effect{Probe: value(0)}}, func(s shop) {
			s.ExpectMail(harness.Mail{Within: brief})
		}},
		{"a queue that never empties", record.Unverified, "the sender is idle", harness.Options{Idle: &harness.Effect{Probe: value(1), Within: brief}}, func(s shop) {
			s.ExpectNoMail(harness.NoMail{})
		}},
	})
}

func TestAPassSaysWhatItRestsOn(t *testing.T) {
	t.Parallel()
	body := func(s shop) { s.send(s.ana, "Hi", "hi"); s.ExpectMail(harness.Mail{}) }
	_, quiet := try(t, none, body)
	testkit.Contains(t, quiet.logged, "rests on", "idle or a drained step", "warnings: date_missing")
	verdict, idle := try(t, harness.Options{Idle: &harness.Effect{Probe: value(true)}}, body)
	testkit.Equal(t, "the end, and whether quiet is named", fmt.Sprint(verdict.End, strings.Contains(idle.logged, "rests on")), "drainedfalse")
}

func TestATestsOwnFailureIsNotCalledUnknown(t *testing.T) {
	t.Parallel()
	s := &spy{TB: t, dir: t.TempDir()}
	h := harness.New(s, harness.Options{Settle: brief})
	s.Errorf("mine")
	testkit.Equal(t, "state", h.Close().State, record.Partial)
	testkit.Equal(t, "advice to wait", strings.Contains(s.output, "query or wait"), false)
}

func TestAPageThatMatchesLessWellThanItSeems(t *testing.T) {
	t.Parallel()
	opens := func(name string, state record.State, says string, strict bool, page string, q harness.Request) trial {
		return trial{name, state, says, harness.Options{Strict: strict, Within: brief}, func(s shop) {
			q.Within = patient
			q.URL = s.serve(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>" + page)) })
			s.sendSound(s.ana, "Hi", "hi")
			s.ExpectMail(harness.Mail{Within: patient})
			s.Open(q)
			s.Drained()
		}}
	}
	const script = `<script src="/app.js"></script>`
	tryAll(t, []trial{
		opens("a longer number", record.Partial, "number_cut", true, "Order 421", harness.Request{Sees: "Order 42"}),
		opens("the opposite", record.Partial, "word_cut", true, "Invalid token", harness.Request{Sees: "valid token"}),
		opens("which only warns", record.Complete, "", false, "Invalid token", harness.Request{Sees: "valid token"}),
		opens("the whole", record.Complete, "", true, "A valid token for order 42.", harness.Request{Sees: "valid token for order 42"}),
		opens("a closed popover", record.Partial, "it shows", false, "Hi <p popover>Saved", harness.Request{Sees: "Saved"}),
		opens("a curled apostrophe", record.Partial, "does not show", false, "We couldn&rsquo;t", harness.Request{NotSees: "couldn't"}),
		opens("text that a script would write", record.Unverified, "until its scripts run", false, script, harness.Request{NotSees: "Error"}),
		opens("text beside a script", record.Complete, "", false, "Done"+script, harness.Request{NotSees: "Error"}),
	})
}
