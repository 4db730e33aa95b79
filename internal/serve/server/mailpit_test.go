package server

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/mail"
	"net/smtp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/serve/store"
)

var order = crlf(`From: =?iso-8859-1?q?Caf=E9=2C_Shop?= <shop@example.test>
To: Ana Lima <Ana+promo@example.test>, bo@example.test
Subject: Order =?utf-8?q?n=C2=BA?= 42
Date: Mon, 05 Jan 2026 10:00:00 +0000
message-id: <one@example.test>
X-Trace-ID: t-1
List-Unsubscribe: <mailto:stop@example.test>,
 <https://example.test/stop>
Content-Type: multipart/mixed; boundary=m

--m
Content-Type: multipart/related; boundary=r

--r
Content-Type: text/html

<p>Your code is 482913.</p><script>alert(1)</script><img src="cid:logo"><img src="https://example.test/pixel">
<a data-testid="go" href="https://example.test/confirm?a=1&amp;b=2">Confirm your order</a>
--r
Content-Type: image/png
Content-ID: <logo>

PNG
--r--
--m
Content-Type: text/html
Content-Disposition: attachment; filename="../é bill.html"

<script>alert(2)</script>
--m--
`)

func inBothStores(t *testing.T, test func(t *testing.T, f fixture)) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) { test(t, start(t, Config{})) })
	t.Run("folder", func(t *testing.T) { test(t, start(t, Config{Store: store.Options{Dir: t.TempDir()}})) })
}

func (f fixture) sendOrder() {
	f.t.Helper()
	to := []string{"Ana+promo@example.test", "bo@example.test", "hidden@example.test"}
	testkit.Must(f.t, smtp.SendMail(f.addrs.SMTP, smtp.PlainAuth("", "app", "pw", "127.0.0.1"), "bounce@example.test", to, []byte(order)))
}

func TestAMessageHasMailpitsKeysAndOurs(t *testing.T) {
	inBothStores(t, func(t *testing.T, f fixture) {
		f.sendOrder()
		listed := get[listing](f, "/api/v1/messages")
		row := listed.Messages[0]
		m := get[message](f, "/api/v1/message/"+row.ID)
		const link = "https://example.test/confirm?a=1&b=2"
		for name, pair := range map[string][2]any{
			"from":        {m.From, mail.Address{Name: "Café, Shop", Address: "shop@example.test"}},
			"to":          {m.To, []mail.Address{{Name: "Ana Lima", Address: "Ana+promo@example.test"}, {Address: "bo@example.test"}}},
			"bcc":         {m.Bcc, []mail.Address{{Address: "hidden@example.test"}}},
			"head":        {[]string{m.Subject, m.MessageID, m.ReturnPath, m.Username, m.TraceID}, []string{"Order nº 42", "one@example.test", "bounce@example.test", "app", "t-1"}},
			"date":        {m.Date.Unix(), int64(1767607200)},
			"size":        {m.Size, len(order)},
			"tags":        {listed.Tags, []string{"promo"}},
			"envelope":    {len(m.Envelope.To), 3},
			"unsubscribe": {m.ListUnsubscribe.Links, []string{"mailto:stop@example.test", "https://example.test/stop"}},
			"cta":         {m.CTA, new(link)},
			"codes":       {m.Codes, []string{"482913"}},
			"text":        {strings.Contains(m.Text, "Confirm your order ( "+link+" )"), true},
			"parts":       {[]string{m.Inline[0].PartID, m.Inline[0].Checksums.MD5, m.Attachments[0].PartID}, []string{"1.2", "55505ba281b015ec31f03ccb151b2a34", "2"}},
			"summary":     {fmt.Sprint(row.Attachments, row.Read, " ", row.Snippet), "1 false Your code is 482913. Confirm your order"},
			"same head":   {row.head, m.head},
			"now read":    {get[listing](f, "/api/v1/messages").Unread, 0},
			"raw":         {f.do("GET /api/v1/message/latest/raw", "").body, order},
			"headers":     {get[map[string][]string](f, "/api/v1/message/latest/headers")["Message-Id"], []string{"<one@example.test>"}},
			"inline part": {f.do("GET /api/v1/message/latest/part/1.2", "").body, "PNG"},
		} {
			if diff := cmp.Diff(pair[1], pair[0]); diff != "" {
				t.Errorf("%s (-want +got):\n%s", name, diff)
			}
		}
		f.want(404, `its attachments are ["1.2" "2"]`, "GET /api/v1/message/latest/part/9", "")
		f.want(404, `no message "nope"`, "GET /api/v1/message/nope", "")
	})
}

func TestAnythingThatWasSentCanBeListedAndShown(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	f.want(404, "no such message yet", "GET /api/v1/message/latest", "")
	for _, raw := range []string{
		"\r\n", "no header at all\r\n", "\x00\xff\xfe\r\n", "From: <<>>, \"\r\nTo: a b c;:\r\nDate: Mon, 05 Jan 2026 10:00:00 +9999\r\n\r\n",
		"Date: Mon, 05 Jan 2026 10:00:00 +2400\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\n--b--\r\n",
	} {
		testkit.Must(t, f.trySend(raw, "ana@example.test"))
		get[listing](f, searchFor("-zebra -has:attachment bcc:ana@example.test"))
		get[message](f, "/api/v1/message/latest")
		get[map[string][]string](f, "/api/v1/message/latest/headers")
		if got := f.do("GET /api/v1/message/latest/raw", "").body; got != raw {
			t.Errorf("sent %q, got %q", raw, got)
		}
	}
}

func TestListingReadingAndDeleting(t *testing.T) {
	inBothStores(t, func(t *testing.T, f fixture) {
		for i, to := range []string{"ana", "bo", "ana", "diana", "ana"} {
			f.send(to+"@example.test", fmt.Sprint("m", i))
		}
		check := func(target, want string) {
			t.Helper()
			l := get[listing](f, target)
			if got := fmt.Sprintf("%s | %d of %d, %d unread, %d in all", l.subjects(), l.Count, l.Found, l.FoundUnread, l.Total); got != want {
				t.Errorf("%s: got %q, want %q", target, got, want)
			}
		}
		const all = "/api/v1/messages"
		check(all+"?start=1&limit=2", "m3 m2 | 2 of 5, 5 unread, 5 in all")
		check(all+"?start=9", " | 0 of 5, 5 unread, 5 in all")
		check(searchFor("to:ana@example.test")+"&start=1&limit=0", "m2 m0 | 2 of 3, 3 unread, 5 in all")
		bo := get[message](f, "/api/v1/message/latest?query=to:bo@example.test")

		f.want(200, "ok", "PUT "+all, `{"Read": true, "Search": "to:diana"}`)
		check(searchFor("is:read"), "m3 m1 | 2 of 2, 0 unread, 5 in all")
		f.want(200, "ok", "PUT "+all, `{"Read": true}`)
		f.want(200, "ok", "PUT "+all, `{"read": false, "ids": ["`+bo.ID+`"]}`)
		check(searchFor("is:unread"), "m1 | 1 of 1, 1 unread, 5 in all")

		f.want(200, "ok", "DELETE "+all, `{"IDs": ["unknown"]}`)
		f.want(200, "ok", "DELETE "+all, `{"IDs": ["`+bo.ID+`"]}`)
		f.want(200, "ok", "DELETE "+searchFor("to:ana@example.test"), "")
		check(all, "m3 | 1 of 1, 0 unread, 1 in all")
		f.want(200, "ok", "DELETE "+all, "")
		check(all, " | 0 of 0, 0 unread, 0 in all")
		if got := get[info](f, "/api/v1/info"); got.Messages != 0 || got.RuntimeStats.SMTPAccepted != 5 || got.RuntimeStats.MessagesDeleted != 5 {
			t.Errorf("info is %+v", got)
		}
	})
}

func TestAFaultyRequestIsRefusedAndDeletesNothing(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	f.send("ana@example.test", "kept")
	for _, c := range []struct{ request, body, want string }{
		{"DELETE /api/v1/messages", `{"ID": "x"}`, `unknown field "ID"`},
		{"DELETE /api/v1/messages", `{"IDs": "x"}`, "not the JSON"},
		{"DELETE /api/v1/messages", `{"IDs": [`, "not the JSON"},
		{"DELETE /api/v1/messages", `{} {"IDs": ["x"]}`, "more than one"},
		{"DELETE /api/v1/messages?query=to:bo", "", "would delete every message"},
		{"DELETE /api/v1/search", "", "no search query"},
		{"DELETE /api/v1/search?query=+", "", "no search query"},
		{"DELETE /api/v1/search?query=to:", "", "needs a value"},
		{"DELETE /api/v1/search?query=-colour:red", "", "colour: is not covered"},
		{"DELETE /api/v1/search?query=100%", "", "percent-encoded"},
		{"DELETE /api/v1/search?query=before:2999-01-01&tz=Mars", "", "time zone"},
		{"PUT /api/v1/messages", `{"Read": true, "Search": "is:old"}`, "is:read"},
		{"PUT /api/v1/messages", `{"Read": true, "Search": "a", "IDs": ["x"]}`, "not both"},
		{"GET /api/v1/messages?limit=-1", "", "limit must be"},
		{"GET /api/v1/messages?start=x", "", "start must be"},
		{"DELETE /api/v1/search?query=is:old", "", "is:read"},
		{"GET /api/v1/wait?timeout=1h", "", "at most 5m"},
		{"GET /view/latest.html?remote=maybe", "", "true or false"},
	} {
		f.want(400, c.want, c.request, c.body)
	}
	if l := get[listing](f, "/api/v1/messages"); l.Total != 1 || l.Unread != 1 {
		t.Errorf("the store changed: %+v", l)
	}
}

func TestSendStoresAMessage(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	res := f.want(200, "ID", "POST /api/v1/send",
		`{"From": {"Email": "shop@example.test"}, "To": [{"Email": "ana@example.test"}], "Subject": "Hi", "Text": "Hello \nyou\r\n", "Tags": ["api"]}`,
		"Content-Type", "application/json")
	var sent struct{ ID string }
	testkit.Must(t, json.Unmarshal([]byte(res.body), &sent))
	if m := get[message](f, "/api/v1/message/"+sent.ID); m.Subject != "Hi" || m.Text != "Hello \nyou\r\n" || get[listing](f, searchFor("tag:api")).Found != 1 {
		t.Errorf("got %+v", m)
	}
}

func TestBodiesKeepTheLineEndsThatTheyWereSentWith(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) + "\r\n" }
	for _, c := range []struct{ charset, encoding, body, want string }{
		{"utf-8", "7bit", "a\r\nb\r\n", "a\r\nb\r\n"},
		{"utf-8", "base64", encoded("a\nb\n"), "a\nb\n"},
		{"utf-8", "base64", encoded("a\r\nb\nc\rd"), "a\r\nb\nc\rd"},
		{"iso-8859-1", "quoted-printable", "=E9=0Ab=\r\nc\r\n", "é\nbc\r\n"},
		{"utf-8", "quoted-printable", "a=3D=\r\nb\r\nc\r\n", "a=b\r\nc\r\n"},
		{"utf-8", "BASE64", encoded("a\nb"), "a\nb"},
		{"utf-16le", "base64", encoded("a\x00\r\x00\n\x00b\x00\n\x00"), "a\r\nb\n"},
	} {
		for _, kind := range []string{"plain", "html"} {
			head := fmt.Sprintf("Content-Type: text/%s; charset=%s\r\nContent-Transfer-Encoding: %s\r\n\r\n", kind, c.charset, c.encoding)
			testkit.Must(t, f.trySend(head+c.body, "ana@example.test"))
			m := get[message](f, "/api/v1/message/latest")
			got := map[string][]string{
				"plain": {m.Text, f.do("GET /view/latest.txt", "").body}, "html": {m.HTML, f.do("GET /view/latest.html", "").body},
			}
			testkit.Equal(t, head, got[kind], []string{c.want, c.want})
		}
	}
}

func TestHeadersAndViewsAreCompletedAsInMailpit(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	f.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	opens := func(target string) string { return f.want(302, "", "GET "+target, "").header.Get("Location") }
	headers := func() map[string][]string { return get[map[string][]string](f, "/api/v1/message/latest/headers") }
	testkit.Equal(t, "with no mail", opens("/view/latest"), "/")

	f.sendOrder()
	id := get[message](f, "/api/v1/message/latest").ID
	testkit.Equal(t, "Bcc", headers()["Bcc"], []string{"hidden@example.test"})
	testkit.Equal(t, "Return-Path", headers()["Return-Path"], []string{"<bounce@example.test>"})
	f.want(200, `<img src="/api/v1/message/`+id+`/part/1.2">`, "GET /view/latest.html", "")

	testkit.Must(t, f.trySend(letter("ana@example.test", "both", "Bcc: Bo <bo@example.test>"), "bo@example.test", "cy@example.test"))
	testkit.Equal(t, "Bcc", headers()["Bcc"], []string{"Bo <bo@example.test>, cy@example.test"})
	f.send("ana@example.test", "none hidden")
	testkit.Equal(t, "Bcc", headers()["Bcc"], nil)

	testkit.Equal(t, "by a search", opens("/view/latest?query=subject:order"), "/message/"+id)
	testkit.Equal(t, "by ID", opens("/view/"+id), "/message/"+id)
	f.want(404, "no message", "GET /view/nope", "")
}

func TestOnlyReferencesToPartsBecomePaths(t *testing.T) {
	t.Parallel()
	parts := []inbox.Attachment{{Part: "1.2", ContentID: "Logo@shop"}, {Part: "1.3"}}
	const path = "/api/v1/message/m/part/2"
	for html, want := range map[string]string{
		`<img src=CID:logo%40shop>`:                   `<img src=` + path + `>`,
		`<p style="background: url('cid:logo@shop')"`: `<p style="background: url('` + path + `')"`,
		`<img src="cid:logo@shop2"> cid:logo@shop`:    `<img src="cid:logo@shop2"> cid:logo@shop`,
	} {
		testkit.Equal(t, html, withPartURLs(html, "m", parts), want)
	}
}

func TestSendTakesAttachmentsInEachFormThatOpenAPINames(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	for _, content := range []string{`"aGk="`, `"data:text/plain;base64,aGk="`, `[104, 105]`, `{"type": "Buffer", "data": [104, 105]}`} {
		f.want(200, "ID", "POST /api/v1/send", `{"from": {"email": "Shop <shop@example.test>"}, "Bcc": ["ana@example.test"], "Text": "Hello",
			"Headers": {"X-Order": 42}, "Attachments": [{"Filename": "a.txt", "Content": `+content+`}]}`, "Content-Type", "application/json")
		testkit.Equal(t, content, f.do("GET /api/v1/message/latest/part/2", "").body, "hi")
	}
}
