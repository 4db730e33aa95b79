package judge_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

const (
	buyer   = "ana@example.test"
	receipt = `<p>Thank you for order 421.</p><p>Total: <b>12.50</b> EUR</p><p hidden>preview</p><style>p{color:red}</style>` +
		`<a href="https://shop.example.com/o?env=qa">Open</a>`
)

func soundLetter(subject, body string, headers ...string) []byte {
	return []byte(testkit.Letter(buyer, subject, body, append(headers, "Message-ID: <1@shop.example.test>", "Date: Mon, 5 Jan 2026 09:00:00 +0000", "MIME-Version: 1.0")...))
}

// expecting is a drained run with a mail, a command and a value, each of which a step has found as it wanted.
func expecting() *record.Record {
	at := time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)
	command := record.Evidence{
		Kind: record.KindCommand, TraceID: "4bf92f3577b34da6a3ce929d0e0e4736", ID: "c1", Action: "mail", Template: "receipt", TemplateVersion: "v3",
		Recipients: []string{buyer}, Data: json.RawMessage(`{"order":421,"total":"12.50"}`),
	}
	passed := []record.Check{{Status: record.Pass}}
	return &record.Record{
		Format: record.Format, TraceID: command.TraceID, Started: at, Closed: at.Add(time.Minute), End: record.EndDrained,
		Evidence: []record.Evidence{command},
		Messages: []inbox.Message{{ID: "m", Attempt: "a", Via: inbox.ViaSMTP, Received: at, Envelope: inbox.Envelope{To: []string{buyer}},
			Raw: soundLetter("Receipt", receipt, "X-Trace-ID: "+command.TraceID)}},
		Attempts: []inbox.Attempt{{ID: "a", Started: at, Ended: at, Envelope: inbox.Envelope{To: []string{buyer}}, Delivered: []string{"m"}}},
		Steps: []record.Step{
			{Kind: record.StepMail, Checks: passed, Started: at, Ended: at, Recipients: []string{buyer}, Claims: []record.Delivery{{Message: "m", Recipient: buyer}},
				Expect: &record.Expectation{Mail: &record.MailExpectation{To: buyer, Subject: "receipt", Contains: []string{"order 421"}}}},
			{Kind: record.StepCommand, Checks: passed, Started: at, Ended: at, Line: &command,
				Expect: &record.Expectation{Line: &record.LineExpectation{TemplateVersion: "v3", Data: json.RawMessage(`{"order":421}`)}}},
			{Kind: record.StepEffect, Checks: passed, Started: at, Ended: at, Proves: true, Value: json.RawMessage(`["a"]`),
				Expect: &record.Expectation{Value: &record.ValueExpectation{IDs: json.RawMessage(`["a"]`)}}},
			{Kind: record.StepAttempts, Checks: passed, Started: at, Ended: at, Expect: &record.Expectation{Attempts: &record.AttemptsExpectation{To: buyer, Count: 1}}},
		},
	}
}

func TestExpectationsAreMatchedAgainstTheRecord(t *testing.T) {
	type rec = *record.Record
	mail := func(r rec) *record.MailExpectation { return r.Steps[0].Expect.Mail }
	line := func(r rec) *record.LineExpectation { return r.Steps[1].Expect.Line }
	rewrite := func(r rec, from, to string) {
		r.Messages[0].Raw = []byte(strings.Replace(string(r.Messages[0].Raw), from, to, 1))
	}
	refused := func(r rec, after time.Duration, to ...string) {
		r.Attempts = append(r.Attempts, inbox.Attempt{ID: "b", Started: r.Started.Add(after), Envelope: inbox.Envelope{To: to},
			Failures: []inbox.Failure{{At: inbox.StageMail, Code: 550, Text: "no", Scripted: true, Permanent: true}}})
	}
	for name, c := range map[string]struct {
		edit  func(rec)
		state record.State
		says  string
	}{
		"as it was":                 {func(rec) {}, record.Complete, `mail to ana@example.test, subject "Receipt"`},
		"broken bytes":              {func(r rec) { r.Messages[0].Raw = []byte("\xff\x00") }, record.Partial, "the mail that this step claimed is another"},
		"another body":              {func(r rec) { rewrite(r, "order 421", "order 422") }, record.Partial, `but "Thank you for order 422. Total: 12.50 EUR"`},
		"a body with nothing alike": {func(r rec) { mail(r).Contains = []string{"zzz"} }, record.Partial, `but "Thank you for order 421. Total: 12.50 EUR Open"`},
		"another sender":            {func(r rec) { mail(r).From = "x@example.test" }, record.Partial, "it is from shop@example.test"},
		"the sender":                {func(r rec) { mail(r).From = "shop@example.test" }, record.Complete, "from shop@example.test"},
		"another header":            {func(r rec) { mail(r).Headers = map[string]string{"X-Kind": "a"} }, record.Partial, "its X-Kind is []"},
		"another recipient":         {func(r rec) { mail(r).Also = []string{"bo@example.test"} }, record.Partial, "not to bo@example.test"},
		"a blind copy that shows":   {func(r rec) { mail(r).Bcc = []string{buyer} }, record.Partial, "as a blind copy"},
		"a placeholder":             {func(r rec) { rewrite(r, "Thank you", "Thank {{name}}") }, record.Partial, "waive the rule placeholder"},
		"that is waived":            {func(r rec) { rewrite(r, "Thank you", "Thank {{name}}"); r.Policy.Waive = []string{"placeholder"} }, record.Complete, ""},
		"a warning":                 {func(r rec) { mail(r).Contains = []string{"order 42"} }, record.Complete, "warnings: number_cut"},
		"under strict":              {func(r rec) { mail(r).Contains, r.Policy.Strict = []string{"order 42"}, true }, record.Partial, "number_cut"},
		"a stored finding": {func(r rec) {
			r.Steps[0].Findings = []inbox.Finding{{Rule: "dkim_missing", Severity: inbox.SeverityError}}
		},
			record.Partial, "dkim_missing"},
		"a forbidden word": {func(r rec) { mail(r).NotContains = []string{"thank"} }, record.Partial, "the body has it"},
		"a hidden one":     {func(r rec) { mail(r).NotContains = []string{"preview"} }, record.Partial, "hidden text has it"},
		"one in the AMP part": {func(r rec) {
			rewrite(r, "text/html", "text/x-amp-html")
			mail(r).Contains, mail(r).NotContains = nil, []string{"thank"}
		}, record.Partial, "the text/x-amp-html part has it"},
		"an AMP part, which is no attachment": {func(r rec) {
			rewrite(r, "text/html", "text/x-amp-html")
			mail(r).Contains, mail(r).Attachments, r.Policy.Waive = nil, []record.AttachmentExpectation{}, []string{"body_empty"}
		}, record.Complete, ""},
		"one in a link":          {func(r rec) { mail(r).NotContains = []string{"env=qa"} }, record.Partial, "a link has it"},
		"one in a style sheet":   {func(r rec) { mail(r).NotContains = []string{"color"} }, record.Complete, ""},
		"a pattern over a break": {func(r rec) { mail(r).Matches = []string{`421\. Total: \d+`} }, record.Complete, ""},
		"a pattern that fails":   {func(r rec) { mail(r).Matches = []string{`Total: \d+ USD`} }, record.Partial, "Total: 12.50 EUR"},
		"a pattern that is none": {func(r rec) { mail(r).Matches = []string{`(`} }, record.Unverified, "missing closing"},
		"a missing attachment":   {func(r rec) { mail(r).Attachments = []record.AttachmentExpectation{{Filename: "a.pdf"}} }, record.Partial, "a.pdf"},
		"a foreign link":         {func(r rec) { r.Policy.LinkHosts = []string{"example.org"} }, record.Partial, "shop.example.com"},
		"a hosted template":      {func(r rec) { r.Messages[0].Provider = &inbox.Provider{Template: "t"} }, record.Unverified, "hosts its template t"},
		"of which nothing is asked": {func(r rec) {
			r.Messages[0].Provider, *mail(r) = &inbox.Provider{Template: "t"}, record.MailExpectation{To: buyer}
			r.Evidence, r.Steps = nil, r.Steps[:1]
		}, record.Complete, ""},
		"a schedule without a clock": {func(r rec) { r.Messages[0].Provider = &inbox.Provider{Scheduled: "noon"} }, record.Complete, "hold it until noon"},
		"one too few":                {func(r rec) { mail(r).Count = 2 }, record.Partial, "the sender is drained"},
		"a claim of nothing":         {func(r rec) { r.Steps[0].Claims[0].Message = "x" }, record.Unverified, "not in the record"},
		"a step of the first release": {func(r rec) {
			rewrite(r, "order 421", "order 422")
			r.Steps[0].Expect = nil
			r.Evidence, r.Steps = nil, r.Steps[:1]
		},
			record.Complete, ""},
		"a masked expectation": {func(r rec) { mail(r).Contains = []string{"code ***"} }, record.Complete, ""},
		"a masked mail":        {func(r rec) { rewrite(r, "Receipt", "***") }, record.Complete, ""},
		"a stored caveat": {func(r rec) {
			r.Steps[0].Checks = []record.Check{{Status: record.Pass, Caveats: []record.Caveat{{Kind: record.CaveatNotChecked, Text: "whose"}}}}
		}, record.Complete, "not checked: whose"},

		"another version": {func(r rec) { line(r).TemplateVersion = "v2" }, record.Partial, "a command with template_version v3"},
		"accents written apart": {func(r rec) {
			r.Evidence[0].Scope, r.Steps[1].Line.Scope, line(r).Scope = "caf\u00e9", "caf\u00e9", "cafe\u0301"
		}, record.Complete, ""},
		"a line that a later span revised": {func(r rec) { r.Steps[1].Line.ID, r.Steps[1].Line.Span, r.Evidence[0].Span = "c0", "s0", "s1" }, record.Complete, ""},
		"a line that is gone":              {func(r rec) { r.Steps[1].Line.ID, r.Steps[1].Line.Span = "c0", "s0" }, record.Unverified, "not in the record"},
		"other data":                       {func(r rec) { line(r).Data = json.RawMessage(`{"order":7}`) }, record.Partial, `data {"order":421`},
		"a field that is none":             {func(r rec) { line(r).Scope = "all" }, record.Partial, "no scope"},
		"not scheduled":                    {func(r rec) { line(r).Scheduled = true }, record.Partial, "no not_before"},
		"another value":                    {func(r rec) { r.Steps[2].Value = json.RawMessage(`[]`) }, record.Partial, "add only what is missing"},
		"one too many":                     {func(r rec) { r.Steps[2].Value = json.RawMessage(`["a","b"]`) }, record.SideEffect, "what made this change"},
		"no list":                          {func(r rec) { r.Steps[2].Value = json.RawMessage(`{`) }, record.Unverified, "by other means"},

		"a further attempt":  {func(r rec) { refused(r, time.Second, buyer) }, record.Partial, "2 attempts"},
		"one without a name": {func(r rec) { refused(r, time.Second) }, record.Partial, "550 no"},
		"one for another":    {func(r rec) { refused(r, time.Second, "bo@example.test") }, record.Complete, ""},
		"too few for good":   {func(r rec) { r.Steps[3].Expect.Attempts.Count = 2 }, record.Partial, "gave up"},
		"too few so far":     {func(r rec) { r.Steps[3].Expect.Attempts.Count, r.End = 2, record.EndSettled }, record.Unverified, "more time"},
		"one for a later job": {func(r rec) {
			refused(r, 2*time.Second, buyer)
			r.Steps = append(r.Steps, record.Step{Kind: record.StepRun, Started: r.Started.Add(time.Second)})
		}, record.Complete, ""},

		"numbers that were given":   {func(r rec) { r.Policy.Grounded = &record.Grounded{Known: []string{"421", "12,50 €"}} }, record.Complete, "the mail is grounded"},
		"that only the command has": {func(r rec) { r.Policy.Grounded = &record.Grounded{Known: []string{"12,50 €"}} }, record.Partial, "order 421"},
		"a prompt that never came": {func(r rec) {
			r.Policy.Grounded, r.Policy.Tools = &record.Grounded{Known: []string{"12,50 €"}}, []string{"mail"}
		}, record.Unverified, "may be from a prompt"},
		"a server that was gone": {func(r rec) { r.Gone = []string{"127.0.0.1:80"} }, record.Complete, "warnings: app_stopped_early"},
		"gone under strict":      {func(r rec) { r.Gone, r.Policy.Strict = []string{"127.0.0.1:80"}, true }, record.Partial, "127.0.0.1:80 was gone"},
		"gone after a lost answer": {func(r rec) {
			r.Gone, r.Attempts[0].Failures = []string{"127.0.0.1:80"}, []inbox.Failure{{At: inbox.StageAck}}
		}, record.Unverified, "could try again"},
		"gone, and waived": {func(r rec) {
			r.Gone, r.Policy.Strict, r.Policy.Waive = []string{"a:1"}, true, []string{"app_stopped_early"}
		}, record.Complete, ""},
		"a call that is not served": {func(r rec) { r.Attempts = append(r.Attempts, inbox.Attempt{ID: "u", Unserved: "POST /v9"}) }, record.Unverified, "POST /v9"},
		"mail that is still held": {func(r rec) {
			r.Attempts = append(r.Attempts, inbox.Attempt{ID: "h", Held: []inbox.HeldMail{{ID: "n", To: []string{"bo@example.test"}, Due: r.Closed.Add(time.Hour)}}})
		}, record.Complete, "which the provider holds until"},
		"an end by quiet": {func(r rec) { r.End, r.Settled = record.EndSettled, 2*time.Second }, record.Complete, "rests on 2s of quiet"},
	} {
		r := expecting()
		c.edit(r)
		before, _ := json.Marshal(r)
		verdict := judge.Judge(r)
		shown := fmt.Sprint(verdict.Checks, judge.Caveats(r, verdict))
		if verdict.State != c.state || !strings.Contains(shown, c.says) {
			t.Errorf("%s: want %s with %q, got %s %s", name, c.state, c.says, judge.Explain(r, verdict), shown)
		}
		after, _ := json.Marshal(r)
		testkit.Equal(t, name+": the record", string(after), string(before))
	}
}
