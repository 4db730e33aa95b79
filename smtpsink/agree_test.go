package smtpsink

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

const (
	sendGridPath, sesPath, sesBulkPath, mailgunPath = "/v3/mail/send", "/v2/email/outbound-emails", "/v2/email/outbound-bulk-emails", "/v3/example.test/messages"

	sesBulk = `{"FromEmailAddress":"shop@example.test","DefaultEmailTags":[{"Name":"trace_id","Value":"t-1"}],
		"DefaultContent":{"Template":{"TemplateData":"{\"shop\":\"A&B\"}","TemplateContent":{"Subject":"Hi {{user.name}}","Html":"<p>{{ shop }} {{{n}}}</p>"}}},
		"BulkEmailEntries":[
		{"Destination":{"ToAddresses":["ana@example.test"]},"ReplacementEmailContent":{"ReplacementTemplate":{"ReplacementTemplateData":"{\"user\":{\"name\":\"Ana\"},\"n\":1}"}}},
		{"Destination":{"ToAddresses":["bob@example.test"]}},
		{"Destination":{"ToAddresses":["nobody"]}}]}`
)

// TestProvidersRefuseWhatTheRealOnesDo edits a sound request. An edit with no refusal is a look-alike that must pass.
func TestProvidersRefuseWhatTheRealOnesDo(t *testing.T) {
	const plain, html = `{"type":"text/plain","value":"hello"}`, `{"type":"text/html","value":"<p>hi</p>"}`
	in := func(d time.Duration) time.Time { return time.Now().Add(d) }
	categories := func(n int) string {
		return `"categories":["` + strings.Join(strings.Split("abcdefghijk"[:n], ""), `","`) + `"]`
	}
	// numbered returns n items with commas between them, each with its number in place of the #.
	numbered := func(n int, item string) string {
		items := make([]string, n)
		for i := range items {
			items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
		}
		return strings.Join(items, ",")
	}
	const sesHeader, resendTag = `{"Name":"X-Kind","Value":"a"}`, `{"name":"trace_id","value":"t-1"}`
	sesData := func(n int) string {
		return `"Content":{"Template":{"TemplateName":"a","TemplateData":"{\"a\":\"` + strings.Repeat("ü", n-8) + `\"}"}},"Unused":{`
	}
	for _, c := range []struct{ path, old, new, refusal string }{
		{sendGridPath, plain, plain + `,{"type":"text/html","value":""}`, "content.value"},
		{sendGridPath, plain, html + "," + plain, "text/plain first"},
		{sendGridPath, plain, `{"type":"text/calendar","value":"x"},` + html, "text/plain first"},
		{sendGridPath, plain, plain + `,{"type":"text/x-amp-html","value":"x"},` + html, ""},
		{sendGridPath, "", fmt.Sprintf(`"send_at":%d`, in(73*time.Hour).Unix()), "72 hours"},
		{sendGridPath, "", fmt.Sprintf(`"send_at":%d`, in(0).UnixMilli()), "72 hours"},
		{sendGridPath, "", fmt.Sprintf(`"send_at":%d`, in(71*time.Hour).Unix()), ""},
		{sendGridPath, "", `"send_at":1000`, ""},
		{sendGridPath, "", `"send_at":"tomorrow"`, `"field":"send_at"`},
		{sendGridPath, "X-Kind", "reply-TO", "reserved"},
		{sendGridPath, "X-Kind", "List-Unsubscribe", ""},
		{sendGridPath, "", categories(11), "11 categories"},
		{sendGridPath, "", categories(10), ""},
		{sendGridPath, "", `"categories":["a","a"]`, "twice"},
		{sendGridPath, "", `"categories":["ü"]`, "ASCII"},
		{sendGridPath, `"t-1"`, `1`, "custom_args"},
		{sendGridPath, `t-1`, strings.Repeat("a", 10_001), "10000 bytes"},
		{sendGridPath, `"bcc"`, `"cc":[],"bcc"`, "personalizations.cc"},
		{sendGridPath, `"bcc"`, `"cc":null,"bcc"`, ""},
		{sendGridPath, ana, ana + ", c@example.test", "one address"},
		{sendGridPath, `"t-1"}}]`, `"t-1"},"substitutions":{"a":"b"}}],"template_id":"d-1"`, "dynamic template"},
		{sendGridPath, `"t-1"}}]`, `"t-1"},"substitutions":{"a":"b"}}],"template_id":"legacy"`, ""},
		{sendGridPath, `"bcc"`, `"dynamic_template_data":[],"bcc"`, "must be an object"},
		{sendGridPath, `"aGk="`, `""`, "attachments.content"},
		{sendGridPath, `"aGk="`, `"aGk=","disposition":"inline"`, "content_id"},
		{sendGridPath, `"aGk="`, `"aGk=","disposition":"attached"`, "disposition"},
		{sendGridPath, `a.txt`, `a\n.txt`, "line break"},
		{sendGridPath, "", `"asm":{}`, "group_id"},
		{sendGridPath, "", `"ip_pool_name":"a"`, "IP pool"},
		{sendGridPath, "", `"reply_to":{"email":"a@b.test"},"reply_to_list":[{"email":"a@b.test"}]`, "not both"},
		{sendGridPath, "", `"mail_settings":{"bypass_list_management":{"enable":true},"bypass_spam_management":{"enable":true}}`, "combined"},
		{sendGridPath, `"aGk="`, `"aGk=","type":"text/calendar; method=REQUEST"`, "attachments.type"},
		{sendGridPath, `"a.txt"`, `"a; b.txt","type":"text/calendar"`, ""},
		{sendGridPath, "text/plain", "text/plain; charset=utf-8", "content.type"},
		{sendGridPath, `aGk=`, `aGk=\n`, "without line breaks"},
		{sendGridPath, `aGk=`, `a\/nr`, ""},
		{sendGridPath, `"aGk="`, `{"type":"Buffer","data":[104,105]}`, "base64"},
		{sendGridPath, "Grüße", "Gr\xfc\xdfe", "UTF-8"},
		{sendGridPath, "", `"reply_to":{"email":""}`, "one address"},
		{sendGridPath, "", `"reply_to":null`, ""},
		{sendGridPath, "", `"reply_to_list":[{"email":"a@b.test"},{"email":"a@b.test"}]`, "more than once"},
		{sendGridPath, "", `"reply_to_list":[{"email":"a@b.test"},{"email":"ana@example.test"}]`, ""},
		{sendGridPath, "shop@example.test", "a@b.test, c@b.test", "one address"},
		{sendGridPath, ana, strings.Repeat("a", 314) + "@b.test", "320"},
		{sendGridPath, ana, strings.Repeat("a", 313) + "@b.test", ""},
		{sendGridPath, `"from":{"email":"shop@example.test"},"subject":"Grüße","personalizations":[{`, `"subject":"a","personalizations":[{"from":{"email":"a@b.test"},`, `"field":"from"`},
		{sendGridPath, `"bcc"`, `"from":{"email":"a@b.test"},"bcc"`, ""},
		{sendGridPath, "", `"tracking_settings":{"click_tracking":{"enable":"false"}}`, "click_tracking.enable"},
		{sendGridPath, "", `"tracking_settings":{"click_tracking":{"enable":false}}`, ""},

		{sesPath, "t-1", "order:1", "Invalid tag value"},
		{sesPath, "t-1", "a.b@c", ""},
		{sesPath, "trace_id", "a b", "Invalid tag name"},
		{sesPath, "trace_id", "ses:feedback-id-a", ""},
		{sesPath, ana, "anä@example.test", "not ASCII"},
		{sesPath, ana, "Anä <" + ana + ">", ""},
		{sesPath, ana, "Ana, B <" + ana + ">", "needs quotes"},
		{sesPath, "X-Kind", "Message-ID", "itself"},
		{sesPath, `"Value":"a"`, `"Value":"ä"`, "printable ASCII"},
		{sesPath, `"Content":{`, `"Content":{"Raw":{"Data":"aGk="},`, "one of"},
		{sesPath, "a.txt", "a.JS", "type .JS"},
		{sesPath, "a.txt", "a.js.json", ""},
		{sesPath, `"aGk="`, `"aGk=","ContentDisposition":"inline"`, "INLINE"},
		{sesPath, `"aGk="`, `"aGk=","ContentDisposition":"INLINE"`, ""},
		{sesPath, sesHeader, numbered(16, sesHeader), "limit is 15"},
		{sesPath, sesHeader, numbered(15, sesHeader), ""},
		{sesPath, sesHeader, numbered(2, `{"Name":"List-Unsubscribe","Value":"<mailto:#@b.test>"}`), "Duplicate header"},
		{sesPath, `"Value":"a"`, `"Value":""`, "no value"},
		{sesPath, `"Value":"a"`, `"Value":"a\tb"`, "printable ASCII"},
		{sesPath, `"Body"`, `"Bodies"`, `\"Body\"`},
		{sesPath, bob, "", "not one address"},
		{sesPath, "", `"ReplyToAddresses":["a@b.test, c@b.test"]`, "not one address"},
		{sesPath, "", `"ReplyToAddresses":["ä@b.test"]`, "not ASCII"},
		{sesPath, "", `"ReplyToAddresses":["a@b.test","c@b.test"]`, ""},
		{sesPath, `"Content":{`, sesData(262_145), "262144"},
		{sesPath, `"Content":{`, sesData(262_144), ""},
		{"/", "SendEmail", "SendTemplatedEmail&Template=a", "TemplateData"},
		{"/", "SendEmail", "SendTemplatedEmail&Template=a&TemplateData={}", ""},
		{"/", "t-1", "a+b", "<Code>InvalidParameterValue</Code>"},
		{"/", "hello", strings.Repeat("a", 10<<20), "too large"},

		{"/emails", `{"X-Kind":"a"}`, `[ ]`, ""},
		{"/emails", `{"X-Kind":"a"}`, `["a"]`, "JSON array"},
		{"/emails", `aGk=`, `BEGIN:VCALENDAR\r\nEND:VCALENDAR`, ""},
		{"/emails", `aGk=`, `some text!`, "base64"},
		{"/emails", "t-1", "a.b", "ASCII letters"},
		{"/emails", "", `"template":{"id":"welcome"}`, "together"},
		{"/emails", `"text":"hello"`, `"template":{"id":"welcome"}`, ""},
		{"/emails", "Grüße", `a\nb`, "line break"},
		{"/emails", "", `"scheduled_at":"in 31 days"`, "720 hours"},
		{"/emails", "", `"scheduled_at":"2001-01-01T00:00:00Z"`, "future"},
		{"/emails", "", `"scheduled_at":"Invalid Date"`, "ISO 8601"},
		{"/emails", `"` + bob + `"`, numbered(50, `"#@b.test"`), "limit is 50"},
		{"/emails", `"` + bob + `"`, numbered(49, `"#@b.test"`), ""},
		{"/emails", ana, ana + ", c@b.test", "one address"},
		{"/emails", "", `"reply_to":"a@b.test, c@b.test"`, "one address"},
		{"/emails", ana, `\"Ana, B\" <` + ana + ">", ""},
		{"/emails", resendTag, numbered(76, `{"name":"a#","value":"a"}`), "limit is 75"},
		{"/emails", resendTag, numbered(75, `{"name":"a#","value":"a"}`), ""},
		{"/emails", `"t-1"`, `1`, "JSON number"},
		{"/emails", "Grüße", strings.Repeat("ü", 2001), "2000"},
		{"/emails", "Grüße", strings.Repeat("ü", 1999), ""},
		{"/emails", "a.txt", "a.crt", "invalid_attachment"},
		{"/emails", `"aGk="`, `{"type":"Buffer","data":[104,105]}`, ""},
		{"/emails", `"aGk="`, `[104,105]`, ""},

		{"/email", `{"trace_id":"t-1"}`, `[]`, ""},
		{"/email", "t-1", strings.Repeat("a", 81), "80 characters"},
		{"/email", "trace_id", strings.Repeat("a", 21), "20 characters"},
		{"/email", "a.txt", "a.EXE", `"ErrorCode":411`},
		{"/email", "a.txt", "a.ex", ""},
		{"/email", ana, "ana", "Invalid 'To' address: 'ana'"},
		{"/email", "shop@example.test", "Shop, Inc. <shop@example.test>", "Error parsing 'From'"},
		{"/email", "shop@example.test", `\"Shop, Inc.\" <shop@example.test>`, ""},
		{"/email", ana, "c@b.test, Ana B. <" + ana + ">", ""},
		{"/email", "hello", strings.Repeat("a", 5<<20+1), "5 MB"},
		{"/email", `"aGk="`, `[104,105]`, "base64"},

		{mailgunPath, "hello", "hello&o:deliverytime=soon", "RFC 2822"},
		{mailgunPath, "hello", fmt.Sprint("hello&o:deliverytime=", in(8*24*time.Hour).Unix()), "168 hours"},
		{mailgunPath, "hello", fmt.Sprint("hello&o:deliverytime=", in(time.Hour).Unix()), ""},
		{mailgunPath, "hello", "hello&template=a&html=b", "not both"},
		{mailgunPath, "hello", "hello&template=a", ""},
		{mailgunPath, "t-1", strings.Repeat("a", 17<<10), "16 kB"},
		{mailgunPath, "t-1", strings.Repeat("a", 15<<10), ""},
		{mailgunPath, "hello", strings.Repeat("a", 17<<10), ""},
	} {
		s, body := unlistening(t), with(requests[c.path], c.new)
		if c.old != "" {
			testkit.Contains(t, requests[c.path], c.old)
			body = strings.Replace(requests[c.path], c.old, c.new, 1)
		}
		response := post(s, c.path, body)
		refused := c.refusal != ""
		if (response.Code/100 == 4) != refused || (len(stored(t, s).Messages) == 0) != refused || !strings.Contains(response.Body.String(), c.refusal) {
			t.Errorf("%s with %.80s: %d %.300s, want %q", c.path, c.new, response.Code, response.Body, c.refusal)
		}
	}
}

func TestSESReadsRawMail(t *testing.T) {
	sound := mergeable("Received: a\r\nReceived: b", ana, "Ana")
	for raw, want := range map[string]string{
		sound:                    "MessageId",
		"subject: a\r\n" + sound: "Duplicate header 'Subject'",
		strings.Replace(sound, "a.txt", "a.exe", 1):   "type .exe",
		strings.Replace(sound, "From:", "X-From:", 1): "no From",
	} {
		body := `{"FromEmailAddress":"shop@example.test","Content":{"Raw":{"Data":"` + base64.StdEncoding.EncodeToString([]byte(raw)) + `"}}}`
		testkit.Contains(t, post(unlistening(t), sesPath, body).Body.String(), want)
	}
}

func TestSESHasNoStatusForSize(t *testing.T) {
	s := unlistening(t)
	s.limits.callBytes = 1
	for path, want := range map[string]int{"/": 400, sesPath: 400, sendGridPath: 413} {
		testkit.Equal(t, path, post(s, path, requests[path]).Code, want)
	}
}

func TestSESBulkGoesOnAfterAnEmptyEntry(t *testing.T) {
	s := unlistening(t)
	answer := post(s, "/", "Action=SendBulkTemplatedEmail&Source=shop@example.test&Template=a&DefaultTemplateData={}"+
		"&Destinations.member.1.Destination.ToAddresses.member.1="+ana+"&Destinations.member.3.Destination.ToAddresses.member.1="+bob).Body.String()
	testkit.Equal(t, answer, []int{strings.Count(answer, "Success"), strings.Count(answer, "InvalidParameterValue"), len(stored(t, s).Messages)}, []int{2, 1, 2})
}

func TestUnservedCallIsRecordedAndAnsweredInKind(t *testing.T) {
	const body = `{"to":"ana@example.test","tags":[{"name":"trace_id","value":"t-1"}]}`
	for _, c := range []struct{ path, body, credentials, provider, shape string }{
		{"/v3/marketing/test/send_email", body, "", "sendgrid", `{"errors":[{"message"`},
		{"/api/mail.send.json", body, "Bearer SG.x", "sendgrid", `{"errors":[{"message"`},
		{"/v2/email/outbound-custom-verification-emails", body, "", "ses", `{"message"`},
		{"/", "Action=SendCustomVerificationEmail&EmailAddress=ana%40example.test&trace_id=t-1", "", "ses", "<Code>InvalidAction</Code>"},
		{"/broadcasts", body, "", "resend", `"name":"not_found"`},
		{"/email/bulk", body, "", "postmark", `{"ErrorCode"`},
		{"/v3/lists/x/members", body, "", "mailgun", `{"message"`},
		{"/v3.1/send", body, "", "unknown", "POST /v3/mail/send"},
	} {
		s := unlistening(t)
		response := post(s, c.path, c.body, "Authorization", c.credentials)
		testkit.Equal(t, c.path, response.Code, 404)
		testkit.Contains(t, response.Body.String(), c.shape, "does not serve POST "+c.path)
		a := stored(t, s).Attempts[0]
		testkit.Contains(t, a.Unserved, "POST "+c.path)
		testkit.Equal(t, c.path, append(a.Envelope.To, a.Provider.Name, a.Provider.TraceID), []string{ana, c.provider, "t-1"})
	}
}

func TestCallsThatSendNothingAreNoAttempts(t *testing.T) {
	s := unlistening(t)
	testkit.Must(t, s.Publish("/emails/receiving/1", "application/json", []byte(`{"id":"1"}`)))
	testkit.Equal(t, "published", call(s, "GET", "/emails/receiving/1", "").Body.String(), `{"id":"1"}`)
	testkit.Equal(t, "a browser's request", call(s, "GET", "/favicon.ico", "").Code, 404)
	testkit.Contains(t, post(s, "/", "Action=GetSendQuota").Body.String(), "<GetSendQuotaResult><Max24HourSend>")
	testkit.Contains(t, call(s, "GET", "/v2/email/account", "").Body.String(), "MaxSendRate")
	testkit.Equal(t, "attempts", stored(t, s).Attempts, nil)
	testkit.Equal(t, "in flight", s.InFlight(), nil)
}

func TestSESRendersAnInlineTemplateForEachEntry(t *testing.T) {
	s := unlistening(t)
	answer := post(s, sesBulkPath, sesBulk).Body.String()
	testkit.Equal(t, answer, []int{strings.Count(answer, "SUCCESS"), strings.Count(answer, "INVALID_PARAMETER")}, []int{2, 1})
	batch := stored(t, s)
	m := batch.Messages[0]
	testkit.Equal(t, "mail", append(m.TraceIDs(), m.Decode().Subject, m.Decode().HTML, m.Provider.Template), []string{"t-1", "Hi Ana", "<p>A&B 1</p>", ""})
	if f := batch.Attempts[0].Failures[0]; len(batch.Messages) != 1 || f.Recipient != bob || !f.Unheard || !strings.Contains(f.Text, "fails to render") {
		t.Errorf("with data missing: %d messages, %+v", len(batch.Messages), f)
	}
	post(s, sesBulkPath, strings.Replace(sesBulk, "{{ shop }}", "{{#if a}}{{a}}{{/if}}", 1))
	testkit.Equal(t, "with a block", stored(t, s).Messages[1].Provider.Template, "(inline)")
}

func mergeable(header, to, name string) string {
	return header + "\r\nFrom: shop@example.test\r\nTo: " + to + "\r\nSubject: Hi " + name + "\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n" +
		"--b\r\nContent-Type: text/plain; charset=iso-8859-1\r\nContent-Transfer-Encoding: base64\r\n\r\n" + base64.StdEncoding.EncodeToString([]byte("F\xfcr "+name)) +
		"\r\n--b\r\nContent-Type: text/plain\r\nContent-Disposition: attachment; filename=a.txt\r\n\r\n" + name + "\r\n--b--\r\n"
}

func TestBatchesBecomeAMailForEachRecipient(t *testing.T) {
	const variables = `{"ana@example.test":{"name":"Ana"}, "bob@example.test":{"name":"Zoë"}}`
	overSMTP := func(raw string) func(*Sink) {
		return func(s *Sink) {
			greeted(t, s).say(envelope+"RCPT TO:<"+bob+">\r\nDATA\r\n"+raw+".\r\n", 250, 250, 250, 354, 250)
		}
	}
	for name, send := range map[string]func(*Sink){
		"Mailgun's MIME": func(s *Sink) {
			raw := mergeable("X-Trace-ID: t-1", "%recipient%", "%recipient.name%")
			post(s, mailgunPath+".mime", url.Values{"to": {ana, bob}, "message": {raw}, "recipient-variables": {variables}}.Encode())
		},
		"Mailgun's SMTP": overSMTP(mergeable("X-Trace-ID: t-1\r\nX-Mailgun-Recipient-Variables: "+variables, "%recipient%", "%recipient.name%")),
		"X-SMTPAPI": func(s *Sink) {
			header := `X-SMTPAPI: {"to":["ana@example.test",` + "\r\n " + `"Bob <bob@example.test>"],"sub":{"-n-":["Ana","-z-"]},"section":{"-z-":"Zoë"},"unique_args":{"trace_id":"t-1"},"filters":[]}`
			greeted(t, s).say("MAIL FROM:<shop@example.test>\r\nRCPT TO:<unused@example.test>\r\nDATA\r\n"+mergeable(header, "unused@example.test", "-n-")+".\r\n", 250, 250, 354, 250)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := started(t, Config{})
			send(s)
			batch := stored(t, s)
			testkit.Equal(t, "named", batch.Attempts[0].Envelope.To, []string{ana, bob})
			for i, want := range [][2]string{{ana, "Ana"}, {bob, "Zoë"}} {
				m, c := batch.Messages[i], batch.Messages[i].Decode()
				testkit.Equal(t, "mail", append(m.TraceIDs(), c.Subject, c.Text), []string{"t-1", "Hi " + want[1], "Für " + want[1]})
				testkit.Equal(t, "recipients", m.Envelope.To, []string{want[0]})
				testkit.Contains(t, m.Header().Get("To"), want[0])
				if other := []string{bob, ana}[i]; strings.Contains(string(m.Raw), other) || strings.Contains(string(c.Attachments[0].Data), want[1]) {
					t.Errorf("it shows %s, or its attachment was changed:\n%s", other, m.Raw)
				}
			}
		})
	}
}

func TestRelayLeavesOtherMailAlone(t *testing.T) {
	s := started(t, Config{})
	for i, header := range []string{`X-SMTPAPI: {"unique_args":{"a":"b"},"sub":[]}`, "X-SMTPAPI: {"} {
		raw := testkit.Letter(ana, "hi", "hello", header)
		greeted(t, s).data(raw, 250)
		testkit.Equal(t, "bytes", string(stored(t, s).Messages[i].Raw), raw)
	}
	testkit.Contains(t, greeted(t, s).data(testkit.Letter(ana, "hi", "hello", `X-SMTPAPI: {"to":["nobody"]}`), 554), "nobody")
}

func TestWhatTheProviderFillsInIsMarked(t *testing.T) {
	mark := func(m inbox.Message) string { return fmt.Sprint(m.ProviderUnsubscribes(), m.ProviderTags()) }
	for _, c := range []struct{ path, body, want string }{
		{sendGridPath, requests[sendGridPath], "false []"},
		{sendGridPath, with(requests[sendGridPath], `"asm":{"group_id":1}`), "true [<%asm_group_unsubscribe_raw_url%>"},
		{sendGridPath, with(requests[sendGridPath], `"tracking_settings":{"subscription_tracking":{"enable":true,"substitution_tag":"[out]"}}`), "true [[out]"},
		{sendGridPath, with(requests[sendGridPath], `"tracking_settings":{"subscription_tracking":{"enable":false,"substitution_tag":"[out]"}}`), "false []"},
		{mailgunPath, requests[mailgunPath], "false [%unsubscribe_url%"},
		{mailgunPath, requests[mailgunPath] + "&html=" + strings.Repeat("a", 68) + "%25unsubscribe_url%25", "true [%unsubscribe_url%"},
		{"/email", with(postmarkMail, `"MessageStream":"broadcast"`), "true [{{{ pm:unsubscribe }}}"},
		{sesPath, with(requests[sesPath], `"ListManagementOptions":{"ContactListName":"a"}`), "true [{{amazonSESUnsubscribeUrl}}"},
		{"/emails", strings.Replace(resendMail, "hello", "%unsubscribe_url%", 1), "false []"},
	} {
		s := unlistening(t)
		post(s, c.path, c.body)
		testkit.Contains(t, mark(stored(t, s).Messages[0]), c.want)
	}
	for header, want := range map[string]string{
		`X-SMTPAPI: {"asm_group_id":1}`: "true [<%asm", "X-Mailgun-Tag: a": "true [%unsubscribe_url%", "X-Other: a": "false []",
		`X-SMTPAPI: {"filters":{"subscriptiontrack":{"settings":{"enable":1,"replace":"[out]"}}}}`: "true [[out]",
	} {
		testkit.Contains(t, mark(inbox.Message{Raw: []byte(testkit.Letter(ana, "hi", "%unsubscribe_url%", header))}), want)
	}
}

func FuzzRelayedMail(f *testing.F) {
	f.Add(mergeable(`X-SMTPAPI: {"to":["ana@example.test"],"sub":{"-n-":["A"]},"send_each_at":[1]}`, "a@b.test", "-n-"))
	f.Add(mergeable(`X-Mailgun-Recipient-Variables: {"ana@example.test":{"n":1}}`, "%recipient%", "%recipient.n%"))
	f.Fuzz(func(t *testing.T, raw string) {
		c := &conn{sink: unlistening(t)}
		c.attempt = draft{sink: c.sink, Attempt: inbox.Attempt{Body: []byte(raw)}}
		if messages, to, refused := c.expand([]string{ana}); refused == nil && (len(messages) == 0 || len(to) == 0) {
			t.Error("the mail is accepted, and lost")
		}
	})
}
