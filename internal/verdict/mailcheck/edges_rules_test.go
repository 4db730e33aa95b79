package mailcheck

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/message/finding"
)

func TestAMessageThatWasNotReadWholeNeverPasses(t *testing.T) {
	c := letter(ana, "Hi", "See https://shop.example/a").Decode()
	c.Findings = []inbox.Finding{{Rule: string(finding.LimitExceeded), Message: "too many parts"}}
	expect(t, "links", LinkHosts([]string{"shop.example"}, c), record.Unknown, "not read whole: too many parts")
	check, _ := Attachments(nil, c)
	expect(t, "attachments", check, record.Unknown, "not read whole")
	expect(t, "a foreign link", LinkHosts([]string{"other.example"}, c), record.Fail)
}

func TestAMissingFileMayBeAnInlineImage(t *testing.T) {
	const html, logo = "Content-Type: text/html\n\n<img src=\"cid:logo\">", "Content-Type: image/png\nContent-ID: <logo>\nContent-Disposition: attachment\n\n?"
	terms := attached("terms.txt", "text/plain", "abc")
	for _, c := range []struct {
		wanted int
		parts  []string
		notes  []string
	}{
		{2, []string{html, logo, terms}, []string{"not counted: 1 inline image"}},
		{2, []string{html, terms}, nil},
		{0, []string{html, logo, terms}, nil},
	} {
		check, _ := Attachments(make([]record.AttachmentExpectation, c.wanted), multipart(ana, "mixed", c.parts...).Decode())
		testkit.Equal(t, fmt.Sprint(c.wanted, " wanted of ", len(c.parts)), []any{check.Status, check.Notes}, []any{record.Fail, c.notes})
	}
}

func TestOneFileMeetsOnlyOneExpectation(t *testing.T) {
	c := multipart(ana, "mixed", "\nHi", attached("a.txt", "text/plain", "a"), attached("b.csv", "text/csv", "b")).Decode()
	check, _ := Attachments([]record.AttachmentExpectation{{Filename: "a.txt"}, {Filename: "*.txt"}}, c)
	expect(t, "two for one", check, record.Fail, `missing [the attachment "*.txt"]`, `extra [the attachment "b.csv"`)
}

func TestAFilesNameMayJoinAnAddressWithAnUnderscore(t *testing.T) {
	for name, want := range map[string]string{"invoice_" + ana + ".txt": "attachment_misdirected", "invoice_h" + ana + ".txt": ""} {
		testkit.Equal(t, name, runRules(claimedApart(letter(ana, "Hi", "Hi"), multipart(bob, "mixed", "\nHi", attached(name, "text/plain", "Hi")))), want)
	}
}

func TestWhatLooksLikeAToken(t *testing.T) {
	for value, want := range map[string]bool{
		"4820193746501928":     true,
		"482019374650192":      false,
		"a0Zz9Aa0Zz9Aa0Zz":     true,
		"a0Zz9Aa0Zz9Aa0Z":      false,
		"qwrtzpkmbvcxsdfghjl7": true,
		"qwrtzpkmbvcxsdfghj7":  false,
		"k3j5h7gg-summer-sale": true,
		"k3j5h7g-summer-sale":  false,
	} {
		testkit.Equal(t, value, isOpaque(value), want)
	}
}

func TestWhoMayShareAToken(t *testing.T) {
	button := func(to, query string) inbox.Message {
		return letter(to, "Confirm", `<a class="button" href="https://shop.example/a?`+query+`">Confirm</a>`)
	}
	for query, want := range map[string]string{"token=abc12def": "token_shared", "token=abc12de": "", "token=abc%3A12def": "token_shared", "token=abc%3Adefgh": ""} {
		testkit.Equal(t, query, runRules(claimedApart(button(ana, query), button(bob, query))), want)
	}
	both := button(ana, "token=abc12def")
	both.Envelope.To = []string{ana, bob}
	rec := claimedApart(both)
	testkit.Equal(t, "one message that two steps claim", runRules(rec), "token_shared")
	rec.Steps = []record.Step{{Claims: append(rec.Steps[0].Claims, rec.Steps[1].Claims...)}}
	testkit.Equal(t, "one that one step claims for both", runRules(rec), "")

	const id = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
	rec = claimedApart(button(ana, "order="+id), button(bob, "order="+id))
	rec.Steps[0].Input = "customer=ana-lovelace&order=" + id
	testkit.Equal(t, "an ID that the test sent", runRules(rec), "")
}

func TestInventedValuesAreNamedAsWritten(t *testing.T) {
	noon := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	judge := func(body string) record.Check {
		m := letter(ana, "Hi", body)
		early := record.Evidence{Kind: record.KindEvent, Time: noon, Data: []byte(`{"order":48213}`)}
		return NewGiven(&record.Record{Closed: noon.Add(time.Hour), Evidence: []record.Evidence{early}}).Grounded(m, m.Decode())
	}
	expect(t, "an event before any trigger", judge("Order 48213"), record.Pass)
	expect(t, "a phone number", judge("Call 555-0199."), record.Fail, "555-0199, which it was not given")
	var many []string
	for i := range 12 {
		many = append(many, fmt.Sprint("item ", 700+i))
	}
	testkit.Equal(t, "notes", len(judge(strings.Join(many, ", ")).Notes), maxNotes)
}
