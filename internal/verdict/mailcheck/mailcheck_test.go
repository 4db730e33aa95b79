package mailcheck

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

const ana, bob = "ana@example.test", "bob@example.test"

func letter(to, subject, body string, headers ...string) inbox.Message {
	raw := testkit.Letter(to, subject, body, headers...)
	return inbox.Message{ID: raw, Raw: []byte(raw), Envelope: inbox.Envelope{To: strings.Split(to, ", ")}}
}

func multipart(to, kind string, parts ...string) inbox.Message {
	return letter(to, "Hello", "--b\n"+strings.Join(parts, "\n--b\n")+"\n--b--", "Content-Type: multipart/"+kind+"; boundary=b")
}

func attached(name, contentType, data string) string {
	return fmt.Sprintf("Content-Type: %s\nContent-Disposition: attachment; filename=%q\n\n%s", contentType, name, data)
}

func expect(t *testing.T, name string, check record.Check, status record.Status, says ...string) {
	t.Helper()
	text := strings.Join(slices.Concat([]string{check.Got, check.Next, fmt.Sprint("missing ", check.Missing, " extra ", check.Extra)}, check.Notes), "\n")
	if check.Status != status {
		t.Errorf("%s: %s, want %s:\n%s", name, check.Status, status, text)
	}
	testkit.Contains(t, text, says...)
}

func TestAttachments(t *testing.T) {
	type want = []record.AttachmentExpectation
	invoice, terms := attached("invoice-42.txt", "text/plain", "Order 42"), attached("terms.txt", "text/plain", "abc")
	scan := attached("scan.png", "image/png", "?")
	logo := "Content-Type: image/png\nContent-ID: <logo>\n\n?"
	const abc = "BA7816BF8F01CFEA414140DE5DAE2223B00361A396177A9CB410FF61F20015AD"
	for _, c := range []struct {
		name   string
		want   want
		parts  []string
		status record.Status
		says   string
	}{
		{"none but an inline image", want{}, []string{logo}, record.Pass, "no attachments"},
		{"one too many", want{}, []string{terms}, record.Fail, `extra [the attachment "terms.txt"`},
		{"one too few", want{{Filename: "*.txt"}, {Filename: "*.txt"}}, []string{terms}, record.Fail, `missing [the attachment "*.txt"]`},
		{"a loose one leaves the file to a narrow one", want{{Filename: "*.txt"}, {Contains: []string{"order 42"}}}, []string{invoice, terms}, record.Pass, ""},
		{"type and checksum", want{{ContentType: "Text/Plain; charset=utf-8", SHA256: abc}}, []string{terms}, record.Pass, ""},
		{"another type", want{{ContentType: "application/pdf"}}, []string{terms}, record.Fail, "is of type text/plain, not application/pdf"},
		{"another checksum", want{{SHA256: abc}}, []string{invoice}, record.Fail, "has the SHA-256"},
		{"another name", want{{Filename: "invoice-43.txt"}}, []string{invoice}, record.Fail, `extra [the attachment "invoice-42.txt"`},
		{"another text", want{{Contains: []string{"Order 43"}}}, []string{invoice}, record.Fail, `does not show "Order 43", but "Order 42"`},
		{"a forbidden text", want{{NotContains: []string{"order"}}}, []string{invoice}, record.Fail, `shows "order"`},
		{"unreadable", want{{NotContains: []string{"DRAFT"}}}, []string{scan}, record.Unknown, "image/png cannot be read"},
		{"unreadable, and need not be read", want{{NotContains: []string{"DRAFT"}}, {}}, []string{scan, terms}, record.Pass, ""},
		{"unreadable, and one too many", want{{Contains: []string{"x"}}}, []string{scan, terms}, record.Fail, "terms.txt"},
	} {
		m := multipart(ana, "mixed", append([]string{"\nHello"}, c.parts...)...)
		check, _ := Attachments(c.want, m.Decode())
		expect(t, c.name, check, c.status, c.says)
	}
	for _, bad := range (want{{Filename: "a["}, {SHA256: "abc"}, {ContentType: "pdf"}, {NotContains: []string{" "}}}) {
		if ValidateAttachments(want{bad}) == nil {
			t.Errorf("%+v is taken", bad)
		}
	}
	if err := ValidateAttachments(want{{Filename: "a-*.pdf", SHA256: abc, ContentType: "image/*"}}); err != nil {
		t.Error(err)
	}
}

func TestLinkHosts(t *testing.T) {
	hosts := []string{"shop.example.com", "*.cdn.example", "bücher.example", "127.0.0.1:8080"}
	const wrapper = "https://eur01.safelinks.protection.outlook.com/?url="
	for status, links := range map[record.Status][]string{
		record.Pass: {"https://SHOP.example.com./a%zz", "http://a.b.cdn.example:81/", "https://xn--bcher-kva.example", "http://127.0.0.1:8080/",
			"mailto:a@other.example", "tel:123", wrapper + "https%3A%2F%2Fshop.example.com%2F"},
		record.Fail: {"https://staging.shop.example.com", "https://cdn.example", "https://shop.example.com.other.example", "http://localhost:3000",
			"https://shop.example.com@other.example", `https://other.example\@shop.example.com`, "//other.example/a", "https:other.example",
			"http://127.0.0.1:9/", wrapper + "https%3A%2F%2Fother.example%2F"},
	} {
		for _, link := range links {
			expect(t, link, LinkHosts(hosts, letter(ana, "Hi", `<a href="`+link+`">Go</a>`).Decode()), status)
		}
	}
	for name, m := range map[string]inbox.Message{
		"Outlook": letter(ana, "Hi", `<p>Hi<!--[if mso]><v:roundrect href="https://other.example/">Go</v:roundrect><![endif]-->`),
		"header":  letter(ana, "Hi", "Hi", "List-Unsubscribe: <https://other.example/u>"),
		"text":    letter(ana, "Hi", "See https://other.example/u."),
	} {
		expect(t, name, LinkHosts(hosts, m.Decode()), record.Fail, "links to other.example")
	}
	testkit.Refused(t, ValidateLinkHosts([]string{"a.example/path"}), "want host")
}

func rulesOf(found []inbox.Finding) string {
	var rules []string
	for _, f := range found {
		rules = append(rules, f.Rule)
	}
	return strings.Join(rules, " ")
}

func TestTextFindings(t *testing.T) {
	for _, c := range []struct{ contains, text, html, want string }{
		{"order 42", "Order 421", "", "number_cut"},
		{"order 42", "Order 421 follows order 42.", "", ""},
		{"order 42", "Order 42", "Order 421", "number_cut"},
		{"250.50 EUR", "1,250.50 EUR", "", "number_cut"},
		{"Total: 12", "Total: 12.50", "", "number_cut"},
		{"Total: 12", "Total: 12,000", "", "number_cut"},
		{"19.99", "Total: -$19.99", "", "number_cut"},
		{"42", "INV-42", "", ""},
		{"42", "Order - 42", "", ""},
		{"subscribed", "You are unsubscribed", "", "word_cut"},
		{"refundable", "Non-refundable", "", "word_cut"},
		{"valid until 2", "Invalid until 23", "", "word_cut"},
		{"paid", "Unpaid before, paid now", "", ""},
		{"paid", "Prepaid", "", ""},
		{"progress", "In progress, or in-progress", "", ""},
		{"bestätigung", "Bestellbestätigung", "", ""},
		{"Total: 12", "Total: 12.00, 3 items", "", ""},
		{"Total: 12", "Total: 12", "Total:", "parts_differ"},
		{"/orders/7", "https://a.example/orders/7", `<a href="https://a.example/orders/7">Go</a>`, ""},
		{"thanks", "Hi", "Thanks", ""},
		{"total", "Total 4.95 EUR, shipping 4.95 EUR", "Total 1250.50 EUR, shipping 4.95 EUR", "parts_differ"},
		{"total", "Total $12.00, shipping $4.95", "Total $4.95, shipping $4.95", "parts_differ"},
		{"total", "Total $12.00", "Total $13.00, shipping $4.95", "parts_differ"},
		{"total", "Total 1.250,50 €", "Total 1,250.50 EUR", ""},
		{"total", "Total $12.00", "Total $12.00, shipping $4.95", ""},
		{"total", "Total $12.00, shipping $4.95", "Total $12.00", ""},
	} {
		m := multipart(ana, "alternative", "\n"+c.text, "Content-Type: text/html\n\n"+c.html)
		testkit.Equal(t, fmt.Sprint(c), rulesOf(TextFindings(record.MailExpectation{Contains: []string{c.contains}}, m.Decode())), c.want)
	}
	testkit.Equal(t, "subject", rulesOf(TextFindings(record.MailExpectation{Subject: "order 42"}, letter(ana, "Order 421", "Hi").Decode())), "number_cut")
}

// claimedApart returns a run in which each delivery has a step of its own.
func claimedApart(messages ...inbox.Message) *record.Record {
	rec := &record.Record{Messages: messages}
	for _, m := range messages {
		for _, to := range m.Recipients() {
			rec.Steps = append(rec.Steps, record.Step{Kind: record.StepMail, Claims: []record.Delivery{{Message: m.ID, Recipient: to}}})
		}
	}
	return rec
}

func runRules(rec *record.Record) string {
	var all []inbox.Finding
	found := RunFindings(rec, inbox.Message.Decode)
	for _, m := range rec.Messages {
		all = append(all, found[m.ID]...)
	}
	return rulesOf(all)
}

func TestRecipientsExposed(t *testing.T) {
	both := letter(ana+", "+bob, "Hi", "Hi")
	testkit.Equal(t, "two steps", runRules(claimedApart(both)), "recipients_exposed")
	together := claimedApart(both)
	together.Steps = []record.Step{{Claims: append(together.Steps[0].Claims, together.Steps[1].Claims...)}}
	testkit.Equal(t, "one step", runRules(together), "")
	blind := letter(ana, "Hi", "Hi")
	blind.Envelope = both.Envelope
	testkit.Equal(t, "a blind copy", runRules(claimedApart(blind)), "")
}

func TestTokenShared(t *testing.T) {
	const hex, uuid = "0967115f2813a3541eaef77de9d9d577", "550e8400-e29b-41d4-a716-446655440000"
	const order = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
	// WHO and OWN differ from person to person.
	for want, paths := range map[string][]string{
		"token_shared": {"/confirm/" + hex, "/a/" + uuid, "/r?t=Zk3_qP9x-Lm2Vb8RwT0yHg", "/reset/OWN?token=abc123def", "/#/invite/" + hex,
			"/confirm/" + hex + "?u=WHO", "/in/MZXW6YTBOJRGC6TCMFZGM33PMJ", "/in/eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.x8Kq2LmZp0"},
		"": {"/confirm/OWN", "/products/iphone-15-pro-max-256gb-blue", "/sale?utm_campaign=" + hex, "/campaigns/" + uuid, "/go?campaign_id=" + uuid,
			"/SummerSale2026LaunchParty", "/weihnachtsschmuckangebote-2026", "/c/" + hex + "/OWN", "/cart?code=WELCOME2026", "/orders/" + order, "/a/202603041200"},
	} {
		for _, path := range paths {
			mail := func(to, own string) inbox.Message {
				link := "https://shop.example" + strings.NewReplacer("WHO", to[:3], "OWN", own).Replace(path)
				return letter(to, "Confirm", `<a class="button" href="`+link+`">Confirm</a>`)
			}
			rec := claimedApart(mail(ana, "1a"+hex), mail(bob, "2b"+hex))
			rec.Steps[0].Input = `{"order":"` + order + `"}`
			testkit.Equal(t, path, runRules(rec), want)
		}
	}
	leave := func(to, subject, query string) inbox.Message {
		return letter(to, subject, "Hi", "List-Unsubscribe: <https://shop.example/u/"+hex+query+">")
	}
	testkit.Equal(t, "unsubscribe", runRules(claimedApart(leave(ana, "A", ""), leave(bob, "A", ""))), "token_shared")
	testkit.Equal(t, "a list and a member", runRules(claimedApart(leave(ana, "A", "?m=1"), leave(bob, "A", "?m=2"))), "")
	testkit.Equal(t, "one person", runRules(claimedApart(leave(ana, "A", ""), leave(ana, "B", ""))), "")
}

func TestAttachmentMisdirected(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.txt", "Invoice for Ana@example.test.", "attachment_misdirected"},
		{"invoice-" + ana + ".txt", "Invoice", "attachment_misdirected"},
		{"a.txt", "Invoice for " + bob, ""},
		{"a.txt", "Guests: " + ana + ", " + bob, ""},
		{"a.txt", "Ask hana@example.test", ""},
	} {
		rec := claimedApart(letter(ana, "Hi", "Hi"), multipart(bob, "mixed", "\nHi", attached(c.name, "text/plain", c.text)))
		testkit.Equal(t, c.text, runRules(rec), c.want)
	}
}

func TestGrounded(t *testing.T) {
	start := time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)
	judge := func(m inbox.Message, change func(*record.Record)) record.Check {
		rec := &record.Record{
			Policy: record.Policy{Grounded: &record.Grounded{Known: []string{"555 0100"}}}, Closed: start.Add(time.Hour),
			Steps: []record.Step{
				{Kind: record.StepHTTP, Started: start, Input: `POST http://127.0.0.1:8025/hook {"order":48213}`},
				{Kind: record.StepMail, Claims: []record.Delivery{{Message: m.ID, Recipient: ana}}},
				{Kind: record.StepSubmit, Started: start.Add(time.Minute), Input: "later=901"},
			},
			Evidence: []record.Evidence{
				{Kind: record.KindEvent, Time: start, Data: json.RawMessage(`{"total":1250.5,"amount":1999,"currency":"EUR"}`)},
				{Kind: record.KindDecision, Input: json.RawMessage(`{"agent":"kim@example.test"}`)},
				{Kind: record.KindCommand, Data: json.RawMessage(`{"refund":777}`)},
				{Kind: record.KindEvent, Time: start.Add(2 * time.Minute), Data: json.RawMessage(`{"later":902}`)},
			},
		}
		if change != nil {
			change(rec)
		}
		return NewGiven(rec).Grounded(m, m.Decode())
	}
	says := func(body string) inbox.Message { return letter(ana, "Order 48213", body) }
	expect(t, "sound", judge(says("1.250,50 € for "+ana+". Ask kim@example.test, shop@example.test or 555-0100.\n\n"+
		"Your sign-in code is 771 204.\n\nhttps://shop.example/4711"), nil), record.Pass)
	expect(t, "an order", judge(says("Hello. Order 48231 is late. Sorry."), nil), record.Fail,
		`"Order 48231 is late"`, "nearest given value is 48213 (order in step 1)", `known: ["48231"]`)
	expect(t, "the subject", judge(letter(ana, "Order 999", "Hi"), nil), record.Fail, "(subject)")
	expect(t, "the plain part", judge(multipart(ana, "alternative", "\n$5", "Content-Type: text/html\n\nHi"), nil), record.Fail, "(text)")
	expect(t, "a command", judge(says("We refund 777."), nil), record.Fail)
	expect(t, "an address", judge(says("Write to help@example.test."), nil), record.Fail)
	expect(t, "given too late", judge(says("901 and 902"), nil), record.Fail, "901 and 902,")
	expect(t, "cents", judge(says("19,99 €"), nil), record.Pass, "not checked: whether 1999 (amount in the event) is in minor units")
	expect(t, "nothing given", judge(says("Hi"), func(r *record.Record) { *r = record.Record{} }), record.Unknown, "nothing to compare with")
	expect(t, "no prompt", judge(says("777"), func(r *record.Record) {
		r.Evidence = []record.Evidence{{Kind: record.KindDecision, Span: "1"}}
	}), record.Unknown, "capture")
}

func TestANumberThatIsCutInAnAttachment(t *testing.T) {
	for _, c := range []struct{ name, text, contains, want string }{
		{"a.txt", "Order 421", "Order 42", "number_cut"},
		{"a.txt", "Total 1,250", "250", "number_cut"},
		{"a.txt", "Order 42.", "Order 42", ""},
		{"a.csv", "3,771,12", "77", "number_cut"},
		{"a.csv", "3,77,12", "77", ""},
		{"a.csv", "3,77,12", "3,77", ""},
	} {
		content := inbox.Content{Attachments: []inbox.Attachment{{Filename: c.name, ContentType: "text/plain", Data: []byte(c.text)}}}
		check, found := Attachments([]record.AttachmentExpectation{{Contains: []string{c.contains}}}, content)
		testkit.Equal(t, fmt.Sprint(c), []string{string(check.Status), rulesOf(found)}, []string{string(record.Pass), c.want})
	}
}

func TestQuotesMatchInAnyShape(t *testing.T) {
	testkit.Equal(t, "shown", []bool{
		Shows("We couldn’t charge “Pro”", `couldn't charge "Pro"`), Shows("We couldn't", "couldn’t"), Shows("e‑mail", "e-mail"), Shows("We’re", "were"),
	}, []bool{true, true, true, false})
}
