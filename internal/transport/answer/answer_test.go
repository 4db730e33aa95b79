package answer

import (
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/message/compose"
)

var writer = Writer{Now: time.Date(2030, 1, 2, 3, 4, 0, 0, time.UTC)}

func original(header string) Original {
	raw := testkit.CRLF(header + "\n\nShall we book?\n\n> Earlier\n")
	envelope := inbox.Envelope{From: "bounce+42@shop.test", To: []string{"Ana@example.test"}}
	return To("ana@example.test", inbox.Message{Raw: []byte(raw), Envelope: envelope, Via: inbox.ViaSMTP})
}

const header = `From: Shop <shop@shop.test>
Reply-To: desk@shop.test
To: =?utf-8?q?An=C3=A1?= <Ana@example.test>, bob@example.test
Cc: desk@shop.test, cy@example.test
Subject: Table 7
Date: Tue, 01 Jan 2030 15:04:00 +0000
Message-ID: <2@shop.test>
In-Reply-To: <1@shop.test>`

func read(t *testing.T) func(Letter, error) (Letter, inbox.Header, inbox.Content) {
	return func(letter Letter, err error) (Letter, inbox.Header, inbox.Content) {
		t.Helper()
		testkit.Must(t, err)
		m := inbox.Message{Raw: letter.Raw}
		return letter, m.Header(), m.Decode()
	}
}

func TestAReplyLooksLikeAClients(t *testing.T) {
	letter, fields, content := read(t)(writer.Reply(original(header), Reply{Content: Content{HTML: "<b>Yes</b>"}, All: true}))
	testkit.Equal(t, "envelope", append(letter.To, letter.From), []string{"desk@shop.test", "Ana@example.test"})
	testkit.Equal(t, "others", content.Cc, []string{"bob@example.test", "cy@example.test"})
	for name, want := range map[string]string{
		"From": "Aná <Ana@example.test>", "Subject": "Re: Table 7", "Auto-Submitted": "",
		"In-Reply-To": "<2@shop.test>", "References": "<1@shop.test> <2@shop.test>",
	} {
		testkit.Equal(t, name, fields.Get(name), want)
	}
	testkit.Equal(t, "text", content.Text, "Yes\n\nOn Tue, Jan 1, 2030 at 3:04 PM Shop <shop@shop.test> wrote:\n\n> Shall we book?\n>\n>> Earlier\n")
	testkit.Contains(t, content.HTML, "Shop &lt;shop@shop.test&gt; wrote:", "<blockquote", "&gt; Earlier")
	testkit.Equal(t, "unquoted", Unquoted(content.HTML), `<div dir="ltr"><b>Yes</b></div>`)

	letter, fields, content = read(t)(writer.Reply(original("From: shop@shop.test\nCc: cy@example.test\nSubject: RE: Table 7"), Reply{}))
	testkit.Equal(t, "without Reply-To", append(letter.To, content.Cc...), []string{"shop@shop.test"})
	testkit.Equal(t, "subject and thread", fields.Get("Subject")+fields.Get("References"), "RE: Table 7")

	_, fields, content = read(t)(writer.Reply(original(header), Reply{Auto: true}))
	testkit.Equal(t, "Auto-Submitted", fields.Get("Auto-Submitted"), "auto-replied")
	testkit.Equal(t, "an automatic reply", content.Text, outOfOffice)
}

func TestABounceGoesToTheEnvelopesSender(t *testing.T) {
	o := original(header)
	letter, _, _ := read(t)(writer.Bounce(o, UnknownUser))
	testkit.Equal(t, "envelope", append(letter.To, letter.From), []string{"bounce+42@shop.test", ""})
	o.Envelope.From = ""
	_, err := writer.Bounce(o, UnknownUser)
	testkit.Refused(t, err, "no sender")
}

func TestMailto(t *testing.T) {
	letter, fields, content := read(t)(writer.Mailto(original(header), "MAILTO:stop+a%2Fb@shop.test?Subject=stop+me%20now&body=100%&from=eve@example.test"))
	testkit.Equal(t, "envelope", append(letter.To, letter.From), []string{"stop+a/b@shop.test", "Ana@example.test"})
	testkit.Equal(t, "subject and body", fields.Get("Subject")+"|"+content.Text, "stop+me now|100%")
}

func TestASavedMailStaysAsItIs(t *testing.T) {
	letter, _, _ := read(t)(Saved([]byte("\uFEFFFrom a@example.test Tue Jan  1 15:04:00 2030\nFrom: a@example.test\nTo: desk@shop.test\n\nHi"), "", nil))
	testkit.Equal(t, "mail", string(letter.Raw), "From: a@example.test\r\nTo: desk@shop.test\r\n\r\nHi\r\n")
	testkit.Equal(t, "envelope", append(letter.To, letter.From), []string{"desk@shop.test", "a@example.test"})
	_, err := Saved([]byte("Dear desk"), "", nil)
	testkit.Refused(t, err, "no mail")
}

func FuzzTextAddsNoHeader(f *testing.F) {
	f.Add("x\r\nInjected: 1")
	f.Add("=?utf-8?q?x=0D=0AInjected:_1?= <a@example.test>")
	f.Add("a@example.test?subject=x%0D%0AInjected:%201&injected=1")
	f.Add("\"x\r\nInjected: 1\"@example.test")
	f.Fuzz(func(t *testing.T, text string) {
		line := strings.NewReplacer("\r", "", "\n", "").Replace(text)
		o := original("From: " + line + "\nReply-To: a@example.test\nCc: " + line + "\nSubject: " + line + "\nMessage-ID: " + line)
		content := Content{Text: text, HTML: text, Attachments: []compose.Part{{Filename: text, MediaType: text}}}
		check := func(letter Letter, err error) {
			if err == nil && (inbox.Message{Raw: letter.Raw}).Header().Get("Injected") != "" {
				t.Errorf("a header was added:\n%s", letter.Raw)
			}
		}
		check(writer.Reply(o, Reply{Content: content, All: true}))
		check(writer.Mail(text, []string{"a@example.test"}, "", content))
		check(writer.Mail("a@example.test", []string{"a@example.test"}, text, content))
		check(writer.Mailto(o, "mailto:"+text))
		o.Recipient, o.Envelope.From = text, text
		check(writer.Complaint(o))
		check(writer.Bounce(o, MailboxFull))
	})
}
