package inbox_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func attached(contentType, name, data string) string {
	return multipart("mixed", "\r\nhi", "Content-Type: "+contentType+"\r\nContent-Disposition: attachment; filename=\""+name+
		"\"\r\nContent-Transfer-Encoding: base64\r\n\r\n"+encoded(data))
}

func encoded(data string) string { return base64.StdEncoding.EncodeToString([]byte(data)) }

// warnings names the rules that would fail a message under strict, but for headers that the tests leave out.
func warnings(m inbox.Message) string {
	found := slices.DeleteFunc(m.Decode().Findings, func(f inbox.Finding) bool {
		return f.Severity == inbox.SeverityInfo || slices.Contains([]string{"from_missing", "subject_missing", "date_missing", "message_id_missing"}, f.Rule)
	})
	return strings.Join(slices.Compact(rules(found)), " ")
}

func warningsOf(raw string) string { return warnings(inbox.Message{Raw: []byte(raw)}) }

func TestAddressesOfLinks(t *testing.T) {
	for want, links := range map[string]string{
		"link_port":   "https://a.example.test:80/c HTTP://a.example.test:443",
		"link_scheme": "htps://a.example.test/c htp://a.test htttps://a.test ttps://a.test httsp://a.test httos://a.test",
		"link_unreachable": "http://0.0.0.0:3000/c http://[::]:8000/c http://_/c http://169.254.3.4/ http://a.test:0/ http://a.test:587/ " +
			"http://a.test:80800/ http://web.default.svc.cluster.local/c",
		"": "http://127.0.0.1:8080/c http://[::1]:80/ http://localhost:3000/c http://testserver/c http://web:8000/c http://10.0.0.5/ " +
			"https://a.example.test:443/ http://a.test:80/ https://a.test:8443/ https://a.test/?u=http://0.0.0.0:443 " +
			"ftps://a.test/ sftp://a.test/ shop://orders/4 webcal://a.test/c.ics",
	} {
		for link := range strings.FieldsSeq(links) {
			testkit.Equal(t, link, warningsOf(testkit.Letter(ana, "Hi", `<a href="`+link+`">Confirm</a>`)), want)
			testkit.Equal(t, link+" in text", warningsOf(testkit.Letter(ana, "Hi", "Confirm: "+link)), want)
		}
	}
}

func TestALocalLinkIsWrongOnlyInMailThatLeft(t *testing.T) {
	const body, relayed = "Confirm: http://localhost:3000/c", "Received: from a by b"
	testkit.Equal(t, "warnings", []string{
		warningsOf(testkit.Letter("ana@customer.org", "Hi", body, relayed)),
		warningsOf(testkit.Letter("ana@customer.org", "Hi", body)),
		warningsOf(testkit.Letter("ana@example.com", "Hi", body, relayed)),
	}, []string{"link_unreachable", "", ""})
}

func TestThreadHeaders(t *testing.T) {
	for want, headers := range map[string][]string{
		"message_id_malformed": {
			"Message-ID: 1@a.test", "Message-ID: <1>", "Message-ID: <<1@a.test>>", "Message-ID: <1@a.test", "Message-ID: <1@>",
			"Message-ID: <1 2@a.test>", "Message-ID: <1@a.test> <2@a.test>", "Message-ID: <undefined@a.test>", "Message-ID: <1@b@a.test>",
		},
		"thread_broken": {
			"In-Reply-To: 1@a.test", "In-Reply-To: undefined", "In-Reply-To: <>", "References: <1@a.test> 2@a.test",
			"References: <1@a.test>,<2@a.test>", "References: ['<1@a.test>']", "References: =?utf-8?q?=3C1=40a=2Etest=3E?=",
			"In-Reply-To: <2@a.test>\nReferences: <1@a.test>", "Message-ID: <1@a.test>\nIn-Reply-To: <1@a.test>",
		},
		"": {
			"Message-ID:\n <176.12.99@laptop>", "Message-ID: <a/b/issues/1=+@[127.0.0.1]> (added by a relay)", "In-Reply-To: ",
			"In-Reply-To: <2@a.test>", "In-Reply-To: <2@a.test>\nReferences: <1@a.test>\n\t<2@a.test><3@a.test>",
			"Message-ID: <1@a.test>\nReferences: <1@a.test>",
		},
	} {
		for _, header := range headers {
			testkit.Equal(t, header, warningsOf(testkit.Letter(ana, "Re: Hi", "hi", header)), want)
		}
	}
	two := inbox.Envelope{To: []string{ana, "ana+1@example.test"}}
	testkit.Equal(t, "two people", warnings(inbox.Message{Raw: []byte(testkit.Letter(ana, "Hi", "hi")), Envelope: two}), "")
}

func TestOneClickNeedsAHeaderThatClientsHeed(t *testing.T) {
	const web, mailto = "https://a.test/u?a=1,2", "mailto:stop@a.test"
	for header, want := range map[string]inbox.Unsubscribe{
		"<" + mailto + ">, <" + web + ">":                 {Header: web, OneClick: true, Mailto: mailto},
		"(stop) <" + mailto + "> (a, b),\n <" + web + ">": {Header: web, OneClick: true, Mailto: mailto},
		"<" + web + "> <" + mailto + ">":                  {Header: web, OneClick: true},
		"<" + mailto + "> <" + web + ">":                  {Mailto: mailto},
		"<" + mailto + ">; <" + web + ">":                 {Mailto: mailto},
		"<" + mailto + ">, " + web:                        {Mailto: mailto},
		mailto + ", <" + web + ">":                        {},
		"Stop: <" + web + ">":                             {},
		"<" + web:                                         {},
		web:                                               {},
	} {
		c := decode(testkit.Letter(ana, "Hi", "hi", "List-Unsubscribe: "+header, "List-Unsubscribe-Post: List-Unsubscribe=One-Click"))
		testkit.Equal(t, header, c.Unsubscribe, want)
		testkit.Equal(t, header+" warns", slices.Contains(rules(c.Findings), "unsubscribe_invalid"), !want.OneClick || want.Mailto == "")
		testkit.Equal(t, header+" is no error", c.Findings[0].Severity, inbox.SeverityWarning)
	}
}

func TestAttachments(t *testing.T) {
	const pdf, png, csv = "%PDF-1.4\n%%EOF\n", "\x89PNG\r\n\x1a\n\x00\x00", "id,total\n42,19.99\n"
	const xlsx = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
	for want, files := range map[string][][3]string{
		"attachment_empty": {{"text/csv", "a.csv", ""}, {"text/calendar", "a.ics", ""}},
		"attachment_encoded_twice": {
			{"application/octet-stream", "a.PDF", encoded(pdf)}, {"image/png", "a", "data:image/png;base64," + encoded(png)},
			{"text/csv", "a.csv", encoded(csv)}, {"text/csv", "a.csv", encoded(strings.Repeat("é,", 5000))},
		},
		"attachment_type_wrong": {
			{"application/pdf", "a.pdf", `{"error": "timeout"}`}, {"application/octet-stream", "a.pdf", "[object Promise]"},
			{"image/jpeg", "a.jpg", png}, {"image/png", "a.png", "\uFFFDPNG\r\n"}, {"text/plain", "a.pdf", pdf},
			{xlsx, "a.xlsx", csv}, {"text/csv", "a.csv", "<!DOCTYPE html><title>Sign in"}, {"application/pdf", "a.zip", pdf},
		},
		"": {
			{"application/pdf", "a.pdf", "\uFEFF\n" + pdf}, {"application/octet-stream", "a.png", png}, {xlsx, "a.xlsx", "PK\x03\x04"},
			{"application/vnd.ms-excel", "a.csv", csv}, {"text/plain", "codes.txt", "abcd1234\nefgh5678\n"},
			{"text/plain", "a.txt", "RIFF is a format"}, {"text/plain", "a.b64", encoded(csv)}, {"text/html", "a.html", "<html>"},
			{"message/rfc822", "a.eml", attached("application/pdf", "a.pdf", "")},
		},
	} {
		for _, file := range files {
			raw := attached(file[0], file[1], file[2])
			testkit.Equal(t, strings.Join(file[:2], " "), strings.TrimSpace(strings.Replace(warningsOf(raw), "line_too_long", "", 1)), want)
		}
	}
}

func TestAPlainMailsOnlyLinkIsItsCallToAction(t *testing.T) {
	const link = "https://app.example.test/enter"
	for body, want := range map[string]bool{
		"Your code is 482913. Go to " + link:                                   true,
		"Questions? See " + link + "\nUnsubscribe: https://app.example.test/u": true,
		"Our privacy policy has changed: " + link:                              true,
		"It has shipped.\nUnsubscribe: " + link:                                false,
		"Your code is 482913.\n-- \nShop " + link:                              false,
	} {
		cta := decode(testkit.Letter(ana, "Hi", body)).CTA
		testkit.Equal(t, body, cta != nil && cta.URL == link, want)
	}
}

func TestProviderTagsAreNotTheSendersFault(t *testing.T) {
	const header = "List-Unsubscribe: <%unsubscribe_url%>"
	for _, body := range []string{`<p>Hi. <a href="%unsubscribe_url%">Unsubscribe</a></p>`, "Unsubscribe: %unsubscribe_url%"} {
		raw := []byte(testkit.Letter(ana, "Hi", body, header, "List-Unsubscribe-Post: List-Unsubscribe=One-Click"))
		testkit.Equal(t, "through Mailgun", warnings(inbox.Message{Raw: raw, Provider: &inbox.Provider{Name: "mailgun"}}), "")
		testkit.Contains(t, warnings(inbox.Message{Raw: raw}), "placeholder")
	}
}

func TestCodeAndQuotationsAreNotTheTemplates(t *testing.T) {
	for _, body := range []string{
		"<p>Ana wrote:</p><blockquote>Order undefined, on Invalid Date</blockquote><p>Try <code>&lt;br&gt;</code> or <code>null</code>.</p>",
		"Ana wrote:\n> Order undefined &amp; more\nTry `<br>` or\n```\nemails.welcome.subject\n```",
		"<p>The behaviour is <a href=\"https://a.test/\">undefined</a>. Q&amp;A</p>",
	} {
		testkit.Equal(t, body, warningsOf(testkit.Letter(ana, "Hi", body)), "")
	}
}

func TestDebrisInLinks(t *testing.T) {
	for want, links := range map[string]string{
		"placeholder": "@/orders/:id/review @/orders/[id] @/reset/%s @/reset/b'MTI'/x @/r/Optional[12] @/r?t=Some(12) @/r?t=HASH(0x55d0c8a3b2a0) " +
			"@/r?t=%5Bobject+Object%5D @/r?u=%23%3CUser:0x7f%3E @/reset#token=undefined @/#/orders/:id @undefined/x mailto:undefined tel:null",
		"link_malformed":            "@/@/reset",
		"link_relative placeholder": "/reset?id=null /orders/:id",
		"": "@/:w:/g/doc @/wiki/:en:Mail @/x#:~:text=hi @/?q=:smile @/?f[id]=1 @/b'nai-mitzvah @/a%20b @/docs#undefined @/https://b.test/ " +
			"@/login?next=@/home http://[::1]:3000/ mailto:null%40a.test mailto:nan@a.test",
	} {
		for link := range strings.FieldsSeq(links) {
			if !strings.HasPrefix(link, "mailto:") {
				link = strings.ReplaceAll(link, "@", "https://a.test")
			}
			got := strings.Fields(warningsOf(testkit.Letter(ana, "Hi", `<a href="`+link+`">Confirm</a>`)))
			testkit.Equal(t, link, strings.Join(slices.Sorted(slices.Values(got)), " "), want)
		}
	}
}

func TestDebrisOutsideTheWords(t *testing.T) {
	file := func(name string) string { return attached("text/plain", name, "hi") }
	body := func(html string) string { return testkit.Letter(ana, "Hi", "<p>Your total is "+html+"</p>") }
	replyTo := func(address string) string { return testkit.Letter(ana, "Hi", "hi", "Reply-To: "+address) }
	for want, messages := range map[string][]string{
		"placeholder": {
			file("invoice-undefined.txt"), file("invoice_None.txt"), file("invoice-{{id}}.txt"), file("undefined.txt"),
			body("<?php echo $total; ?>"), replyTo("help@undefined"), replyTo("None@a.test"),
		},
		"value_debris": {body("<nil>"), body("<Order: 42>"), body("<shop.Order object at 0x7f8b1c0a>"), file("report 1970-01-01.txt")},
		"": {
			file("null-hypothesis.txt"), file("welcome_email_title"), file("emails.march.body.txt"), file("Q&A (1) 50%.txt"),
			body("5<o:p></o:p><my-note>!</my-note><!-- php -->"), body(`5<?xml:namespace prefix="o" ?>`), replyTo("null@a.test"),
		},
	} {
		for _, raw := range messages {
			testkit.Equal(t, raw, warningsOf(raw), want)
		}
	}
}
