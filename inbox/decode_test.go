package inbox_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"mime/quotedprintable"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/emersion/go-msgauth/dkim"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

const ana = "ana@example.test"

func decode(raw string) inbox.Content {
	return inbox.Message{Raw: []byte(raw), Via: inbox.ViaSMTP}.Decode()
}

func multipart(kind string, parts ...string) string {
	return "Content-Type: multipart/" + kind + "; boundary=" + kind + "\r\n\r\n--" + kind + "\r\n" + strings.Join(parts, "\r\n--"+kind+"\r\n") + "\r\n--" + kind + "--\r\n"
}

func TestText(t *testing.T) {
	for want, raw := range map[string]string{
		"Grüße":           "Content-Type: text/plain; charset=iso-8859-1\nContent-Transfer-Encoding: quoted-printable\n\nGr=FC=\n=DFe",
		"こんにちは":           "Content-Type: text/plain; charset=Shift_JIS\nContent-Transfer-Encoding: base64\n\ngrGC8YLJgr+CzQ",
		"a_b":             "Content-Transfer-Encoding: quoted-printable\n\na_b",
		"one line\nnext":  "Content-Type: text/plain; format=flowed\n\none \nline\nnext",
		"joined":          "Content-Type: text/plain; format=flowed; delsp=yes\n\njoi \nned",
		"unknown charset": "Content-Type: text/plain; charset=x-none\n\nunknown charset",
		"no end":          "Content-Type: multipart/mixed; boundary=b\n\n--b\n\nno end",
	} {
		testkit.Equal(t, "text", strings.TrimSpace(decode(testkit.CRLF(raw)).Text), want)
	}
}

func TestNamesAndAttachedMessages(t *testing.T) {
	c := decode("Subject: =?utf-8?b?w4Q=?= =?iso-8859-1?q?=D6_x?=\r\nTo: Team: a@example.test, \"B, b\" <b@example.test>;\r\n" + multipart("mixed", "\r\nouter",
		"Content-Disposition: attachment; filename*0*=utf-8''r%C3%A9; filename*1=\"sumé.txt\"\r\n\r\nx",
		"Content-Type: message/rfc822; name=fwd.eml\r\n\r\nSubject: inner\r\n\r\nhttps://inner.example.test/confirm"))
	testkit.Equal(t, "values", []string{c.Subject, c.Text, c.Attachments[0].Filename, c.Attachments[1].Filename}, []string{"ÄÖ x", "outer", "résumé.txt", "fwd.eml"})
	testkit.Equal(t, "to", c.To, []string{"a@example.test", "b@example.test"})
	testkit.Equal(t, "links", c.Links, nil)
}

func TestCallToAction(t *testing.T) {
	const button = ` style="display:inline-block;padding:12px;background:#036;color:#fff"`
	link := func(path, label string, attributes ...string) string {
		return `<p><a href="https://app.example.test/` + path + `"` + strings.Join(attributes, "") + ">" + label + "</a></p>"
	}
	logo := link("", `<img src="https://app.example.test/logo.png" alt="Shop">`)
	for want, body := range map[string]string{
		"en":     link("w", "View in browser") + logo + "<p>Hello there, welcome to the shop.</p>" + link("en", "Confirm") + link("u", "Unsubscribe") + link("p", "Privacy"),
		"de":     link("w", "Im Browser ansehen") + logo + "<p>Hallo</p>" + link("de", "E-Mail bestätigen") + link("u", "Abmelden") + link("i", "Impressum"),
		"fr":     logo + link("h", "Centre d'aide") + link("fr", "Réinitialiser le mot de passe") + link("u", "Se désabonner"),
		"ja":     logo + link("ja", "メールアドレスを確認") + link("u", "配信停止"),
		"seen":   link("x", "Confirm", ` style="display:none"`) + link("seen", "Open"),
		"styled": logo + "<p>Read the " + `<a href="https://app.example.test/g">guide</a> first.</p>` + link("styled", "Onwards", button),
		"marked": link("x", "Confirm", button) + link("marked", "Elsewhere", " data-cta"),
		"inner":  `<a href="https://eur01.safelinks.protection.outlook.com/?url=https%3A%2F%2Fapp.example.test%2Finner&amp;data=1">Confirm</a>`,
		"edit?reset_token=ab": "Someone asked to change your password on Shop (https://app.example.test). You can do this through the link below.\n\n" +
			"<https://app.example.test/edit?reset_token=ab>",
		"plain": "Reset your password:\nhttps://app.example.test/plain\n\nQuestions? See https://app.example.test/help",
	} {
		if c := decode(testkit.Letter(ana, "Hello", body)); c.CTA == nil || c.CTA.URL != "https://app.example.test/"+want {
			t.Errorf("%s: the call to action is %v, among %v", want, c.CTA, c.Links)
		}
	}
	c := decode(testkit.Letter(ana, "Hello", link("y", "Accept", button)+link("n", "Decline", button)))
	if c.CTA != nil || len(c.CTACandidates) != 2 {
		t.Errorf("a choice gives %v, of %v", c.CTA, c.CTACandidates)
	}
}

func TestAHeadlineIsNotTheUnsubscribeLink(t *testing.T) {
	c := decode(testkit.Letter(ana, "Digest", `<h2><a href="https://app.example.test/p/1">How to unsubscribe from anything</a></h2><p>A story.</p>
<p style="font-size:11px">To stop receiving these emails, <a href="https://app.example.test/e/9">click here</a>.</p>`))
	testkit.Equal(t, "link", c.Unsubscribe.Link, "https://app.example.test/e/9")
}

func TestCodes(t *testing.T) {
	for body, want := range map[string][]string{
		"認証コード：４８２９１３":                                                              {"482913"},
		"验证码：771204，10分钟内有效":                                                        {"771204"},
		"【商店】您的验证码是771204,5分钟内有效。客服电话4008123":                                       {"771204"},
		"771204是您的登录验证码，请勿泄露。":                                                      {"771204"},
		"771204（登录验证码）。":                                                            {"771204"},
		"订单号100234的确认码为：771204。":                                                    {"771204"},
		"验证码已发送至尾号1234的手机：验证码771204":                                                {"771204"},
		"您的驗證碼為 771204，請於 10 分鐘內輸入。":                                                {"771204"},
		"動態密碼：A7K2P9。":                                                              {"A7K2P9"},
		"認証コードは482913です。10分間有効です。":                                                  {"482913"},
		"確認コード「482913」を入力してください。":                                                   {"482913"},
		"ワンタイムパスワード：482913、有効期限は10分です":                                              {"482913"},
		"【認証番号】482913":                                                              {"482913"},
		"인증번호는 482913입니다.":                                                          {"482913"},
		"[상점] 인증번호 [482913]를 입력해 주세요.":                                              {"482913"},
		"인증 코드: 482913,5분 안에 입력하세요":                                                 {"482913"},
		"订单号：100234，金额：1299元，2026年1月5日发货。":                                          nil,
		"优惠码：SAVE2026，错误代码：50012":                                                   nil,
		"注文番号：100234、商品コード：482913、クーポンコード：771204":                                   nil,
		"주문번호 100234, 쿠폰 코드: 771204":                                                nil,
		"Your verification code is 482913. It is for order 100234, placed in 2026.": {"482913"},
		"Ihr Bestätigungscode lautet: 7310":                                         {"7310"},
		`<p style="color:#123456">Your code:</p><p><b>004521</b></p>`:               {"004521"},
		"Order 482913 has shipped. Copyright 2026. Call 555 0100. Zip code 94107.":  nil,
	} {
		testkit.Equal(t, body, decode(testkit.Letter(ana, "Hello", body)).Codes, want)
	}
}

func TestTraceCarriers(t *testing.T) {
	const id = "4bf92f3577b34da6a3ce929d0e0e4736"
	for _, header := range []string{
		"x-trace-id: " + id, "Traceparent: 00-" + id + "-00f067aa0ba902b7-03", "X-Own: " + id, "X-PM-Metadata-trace_id: " + id,
		"X-SES-MESSAGE-TAGS: a=b, trace_id=" + id, `X-SMTPAPI: {"unique_args":{"trace_id":"` + id + `"}}`, `X-Mailgun-Variables: {"trace_id":"` + id + `"}`,
	} {
		testkit.Equal(t, header, inbox.Message{Raw: []byte(testkit.Letter(ana, "a", "b", header))}.TraceIDs("X-Own"), []string{id})
	}
	for _, invalid := range []string{"ff-" + id + "-00f067aa0ba902b7-01", "00-" + id + "-0000000000000000-01", id} {
		testkit.Equal(t, invalid, inbox.Message{Raw: []byte(testkit.Letter(ana, "a", "X-Trace-ID: body", "Traceparent: "+invalid))}.TraceIDs(), nil)
	}
}

// breaches has a message for each rule that one can show without keys.
func breaches() map[string]string {
	const url = "https://app.example.test/confirm"
	body := func(text string, headers ...string) string { return testkit.Letter(ana, "Hello", text, headers...) }
	href := func(to string) string { return body(`<a href="` + to + `">Confirm</a>`) }
	const post = "List-Unsubscribe-Post: List-Unsubscribe=One-Click"
	const button = `<a href="` + url + `" style="display:inline-block;padding:12px;background:#036;color:#fff;mso-hide:all">Confirm</a>`
	vml := func(attribute string) string {
		return body(`<div><!--[if mso]><v:roundrect ` + attribute + `><center>Confirm</center></v:roundrect><![endif]-->` + button + "</div>")
	}
	return map[string]string{
		"placeholder": body("Hello {{name}}"), "link_empty": href(""), "link_relative": href("/confirm"), "link_script": href("javascript:go()"),
		"link_malformed": href("https:///confirm"), "link_escaped_twice": href(url + "?a=1&amp;amp;b=2"),
		"link_corrupted":  body("Confirm: "+url+"?token=41bc&id=07", "Content-Transfer-Encoding: quoted-printable"),
		"link_whitespace": href(url + "?t=a b"), "link_entity_name": href(url + "?a=1&timestamp=2"), "link_plus_unescaped": href(url + "?to=a+b@example.test"),
		"link_label_differs": body(`<a href="` + url + `">https://bank.example.test/</a>`),
		"link_wrapped":       href("https://eur01.safelinks.protection.outlook.com/?url=https%3A%2F%2Fapp.example.test%2Fconfirm"),
		"image_source":       body(`<p>Hi <img src="cid:gone"></p>`),
		"parts_differ":       multipart("alternative", "\r\nConfirm: "+url+"Thanks", href(url)),
		"outlook_differs":    vml(`href="` + url + `2"`), "outlook_link_missing": vml(""), "outlook_comments_lost": body(button),
		"cta_ambiguous":       body(`<p><a data-cta href="` + url + `">A</a><a data-cta href="` + url + `2">B</a></p>`),
		"unsubscribe_invalid": body("hi", "List-Unsubscribe: /stop"), "unsubscribe_encoded": body("hi", "List-Unsubscribe: =?us-ascii?Q?=3Chttps=3A//a.test/u=3E?="),
		"unsubscribe_folded": body("hi", "List-Unsubscribe: <https://a.test/u\n ?t=1>"), "unsubscribe_mailto_only": body("hi", "List-Unsubscribe: <mailto:stop@a.test>"),
		"one_click_invalid": body("hi", post), "one_click_insecure": body("hi", "List-Unsubscribe: <http://a.test/u>", post), "one_click_missing": body("hi", "List-Unsubscribe: <https://a.test/u>"),
		"bcc_header": body("hi", "Bcc: bob@example.test"), "from_missing": "\r\nhi", "subject_missing": "Subject: =?utf-8?q?_?=\r\n\r\nhi", "date_missing": body("hi", "Date: Mon, 05 Jan 2026 10:00:00 +2400"), "message_id_missing": body("hi"),
		"header_repeated": body("hi", "Subject: again"), "header_malformed": body("hi", "no colon here", "X-A: b"),
		"boundary_missing": body("hi", "Content-Type: multipart/mixed; boundary=b"), "mime_malformed": body("--b\n\nhi", "Content-Type: multipart/mixed; boundary=b"),
		"encoding_malformed": body("aGk*!", "Content-Transfer-Encoding: base64"), "charset_unknown": body("hi", "Content-Type: text/plain; charset=x-none"),
		"charset_wrong": body("Gr\xfc\xdfe", "Content-Type: text/plain; charset=utf-8"), "line_too_long": body(strings.Repeat("a ", 600)),
		"bare_line_feed": "Subject: a\n\nhi\n", "dot_stuffing": body("https://app=\n..example.test/", "Content-Transfer-Encoding: quoted-printable"),
		"body_empty": body(""), "html_as_text": "\r\n<html>hi</html>", "html_clipped": body(strings.Repeat("<p>hello</p>\n", 9000)),
		"translation_missing": body(`<span class="translation_missing" title="translation missing: en.hi">Hi</span>`),
		"value_debris":        body("Due on Invalid Date"), "entity_shown": body("<p>Q&amp;amp;A</p>"), "markup_shown": body("<p>&lt;b&gt;Ana&lt;/b&gt;</p>"),
		"text_garbled": body("<pre>CafÃ©</pre>"), "link_scheme": href("htps://app.example.test/"), "link_port": href("https://app.example.test:80/"),
		"link_unreachable": href("http://0.0.0.0:3000/"), "message_id_malformed": body("hi", "Message-ID: 7"),
		"thread_broken": body("hi", "In-Reply-To: 7@example.test"), "recipient_repeated": body("hi"),
		"attachment_empty": attached("application/pdf", "a.pdf", ""), "attachment_encoded_twice": attached("application/pdf", "a.pdf", "JVBERi0xLjQK"),
		"attachment_type_wrong": attached("application/pdf", "a.pdf", "<html>"), "invitation_invalid": attached("text/calendar", "a.ics", "hi"),
		"limit_exceeded": strings.Repeat("X-A: b\r\n", 300_000) + "\r\nhi",
	}
}

func rules(findings []inbox.Finding) (names []string) {
	for _, f := range findings {
		names = append(names, f.Rule)
	}
	return names
}

// runWide are the rules that the judge raises, and tests.
var runWide = []string{"recipients_exposed", "token_shared", "attachment_misdirected", "number_cut", "word_cut", "app_stopped_early"}

func TestEachRuleFindsItsBreach(t *testing.T) {
	all := breaches()
	doc, err := os.ReadFile(testkit.Path("docs", "links-and-findings.md"))
	testkit.Must(t, err)
	for _, rule := range inbox.Rules() {
		testkit.Equal(t, rule.Name+" is in the docs", bytes.Contains(doc, fmt.Appendf(nil, "| `%s` | %s |", rule.Name, rule.Severity)), true)
		if strings.HasPrefix(rule.Name, "dkim_") || slices.Contains(runWide, rule.Name) {
			continue
		}
		twice := inbox.Envelope{To: []string{ana, strings.ToUpper(ana)}}
		found := inbox.Message{Raw: []byte(all[rule.Name]), Via: inbox.ViaSMTP, Junk: rule.Name == "junk", Envelope: twice}.Decode().Findings
		if !slices.ContainsFunc(found, func(f inbox.Finding) bool {
			return f.Rule == rule.Name && f.Severity == rule.Severity && f.Place != "" && f.Remedy != ""
		}) {
			t.Errorf("%s (%s): got %v", rule.Name, rule.Severity, rules(found))
		}
	}
}

func TestGoodMailHasNoError(t *testing.T) {
	for _, body := range []string{
		`<style>a{color:red} @media (max-width:600px){p{margin:0}}</style><p>Save 20% on {3} items, or $5. <a href="#top">Top</a> <a href="mailto:a@example.test">Write</a> <a href="tel:+15550100">Call</a></p>`,
		`<p><a name="x"></a><a href="https://app.example.test/c?a=1&amp;b=%7B%22x%22%3A1%7D">Confirm</a></p>`,
		`<p>Open the <a href="shop://orders/4">app</a>. In templates, write <code>{{ name }}</code>.</p>`,
		`The payload was {"user":{"id":1}}. See (https://app.example.test/a_(b)).`,
	} {
		for _, f := range decode(testkit.Letter(ana, "100% [ready]", body)).Findings {
			if f.Severity == inbox.SeverityError {
				t.Errorf("%s: %+v", body, f)
			}
		}
	}
}

func TestLimitsGiveAFinding(t *testing.T) {
	var deep strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&deep, "Content-Type: multipart/mixed; boundary=b%d_\r\n\r\n--b%d_\r\n", i, i)
	}
	for name, raw := range map[string]string{
		"depth": deep.String(), "parts": multipart("mixed", slices.Repeat([]string{"\r\nx"}, 100_000)...),
		"HTML size": testkit.Letter(ana, "a", strings.Repeat("<p>x</p>\n", 1_000_000)),
	} {
		if found := rules(decode(raw).Findings); !slices.Contains(found, "limit_exceeded") {
			t.Errorf("%s: %v", name, found)
		}
	}
}

func TestDeepHTMLIsStillRead(t *testing.T) {
	testkit.Equal(t, "text", decode(testkit.Letter(ana, "a", strings.Repeat("<div>", 100_000)+"x")).Visible, "x")
}

func TestDKIM(t *testing.T) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	known := func(string) ([]string, error) {
		return []string{"v=DKIM1; k=ed25519; p=" + base64.StdEncoding.EncodeToString(key.Public().(ed25519.PublicKey))}, nil
	}
	raw := testkit.Letter(ana, "Hello", "hi", "List-Unsubscribe: <https://a.test/u>", "List-Unsubscribe-Post: List-Unsubscribe=One-Click")
	sign := func(headers ...string) string {
		var signed strings.Builder
		testkit.Must(t, dkim.Sign(&signed, strings.NewReader(raw), &dkim.SignOptions{Domain: "example.test", Selector: "s", Signer: key, HeaderKeys: headers}))
		return signed.String()
	}
	verify := func(raw string, lookup func(string) ([]string, error)) string {
		return strings.Join(rules(inbox.Message{Raw: []byte(raw)}.VerifyDKIM(lookup)), " ")
	}
	testkit.Equal(t, "findings",
		[]string{verify(sign(), known), verify(strings.ReplaceAll(sign(), "\r", ""), known), verify(sign()+"x", known), verify(sign(), nil), verify(raw, known), verify(sign("From", "List-Unsubscribe"), known)},
		[]string{"dkim_valid", "dkim_valid", "dkim_invalid", "dkim_unverified", "dkim_missing", "dkim_unsubscribe_unsigned dkim_valid"})

	records, _ := known("")
	for record, want := range map[string]string{
		`"` + records[0][:30] + `" "` + records[0][30:] + `"`: "dkim_valid",
		records[0][:30]: "dkim_unverified",
		"v=DKIM1; p=":   "dkim_invalid",
	} {
		testkit.Equal(t, record, verify(sign(), func(string) ([]string, error) { return []string{record}, nil }), want)
	}
}

func FuzzDecode(f *testing.F) {
	for _, raw := range breaches() {
		if len(raw) < 2000 {
			f.Add([]byte(raw))
		}
	}
	f.Add([]byte(testkit.Letter(ana, "=?utf-8?q?a?=", `<style>.a,p>b{display:none}</style><table><td bgcolor=red><a class=a href="http://a">Your code is 1234</a></table>`)))
	f.Fuzz(func(t *testing.T, raw []byte) {
		m := inbox.Message{Raw: bytes.Clone(raw), Via: inbox.ViaSMTP}
		c := m.Decode()
		m.TraceIDs()
		m.Recipients()
		m.VerifyDKIM(nil)
		if _, err := json.Marshal(c); err != nil || !bytes.Equal(m.Raw, raw) || !utf8.ValidString(c.Subject+c.Text+c.HTML+c.Visible) {
			t.Errorf("%v: %+v", err, c)
		}
	})
}

// BenchmarkDecode shows whether ten times the input costs about ten times as much.
func BenchmarkDecode(b *testing.B) {
	for name, unit := range map[string]string{
		"links": `<p><a href="https://a.test/c?n=%d">Open</a></p>`, "text": "See https://a.test/%d and code 1234.\n",
		"styles": "<style>.c%[1]d{color:red}</style><b class=c%[1]d>x</b>", "braces": "{{ %d ${ <%% ", "one line": "%d ",
		"debris": "Order null &amp; a.b_%d on 1970-01-01 Ã©\n", "inline styles": `<p style="width:%dpx">x</p>`,
	} {
		for _, n := range []int{1000, 10_000} {
			var body strings.Builder
			for i := range n {
				fmt.Fprintf(&body, unit, i)
			}
			raw := testkit.Letter(ana, "a", body.String())
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					decode(raw)
				}
			})
		}
	}
}

// BenchmarkDecodeOrder reads a usual message: 10 KB of HTML in quoted-printable, with a plain part.
func BenchmarkDecodeOrder(b *testing.B) {
	var page bytes.Buffer
	quoted := quotedprintable.NewWriter(&page)
	fmt.Fprint(quoted, `<h1>Thanks for your order</h1><p>Your code is <b>482913</b>.</p><a href="https://a.test/confirm/7">Confirm</a><table>`)
	for i := 0; page.Len() < 10_000; i++ {
		fmt.Fprintf(quoted, `<tr><td style="padding:12px 24px;color:#111827"><a href="https://a.test/p/%d?utm_source=email&amp;utm_medium=order">View item</a>`+
			"<p>%s</p></td><td>€%[1]d.99</td></tr>\n", i, strings.Repeat("a handmade café mug that ships within two days ", 8))
	}
	testkit.Must(b, quoted.Close())
	raw := "Subject: Confirm your order\r\n" + multipart("alternative", "\r\nConfirm: https://a.test/confirm/7",
		"Content-Type: text/html; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n"+page.String())
	b.ReportAllocs()
	for b.Loop() {
		decode(raw)
	}
}
