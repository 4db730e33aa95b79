//go:build interop

package interop

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func blackPNG(t *testing.T, width, height int) string {
	var file bytes.Buffer
	testkit.Must(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, width, height))))
	return base64.StdEncoding.EncodeToString(file.Bytes())
}

func mailForBoth(t *testing.T, site string) []string {
	head := func(n int, subject string) string {
		return fmt.Sprintf("Message-ID: <m%d@example.test>\nDate: Mon, 05 Jan 2026 10:00:00 +0000\nMIME-Version: 1.0\n"+
			"From: =?utf-8?q?Caf=C3=A9?= <shop@example.test>\nSubject: %s\n", n, subject)
	}
	html := `<html><body><div style="border-radius: 4px">Rich` + "\n" + `<img src="cid:logo"> <a href="` + site + `/confirm">Confirm</a>` + "\n" +
		`<a href="` + site + `/moved">Moved</a> <a href="` + site + `/gone">Gone</a></div></body></html>`
	return []string{
		head(0, "Your code:123456") + "To: Ana Lima <ana+promo@example.test>\nCc: bo@example.test\nReply-To: help@example.test\n" +
			"X-Tags: bills, New Year\nList-Unsubscribe: <mailto:stop@example.test>\n\nAbout order:42.\nIt is 5\" long.\n",
		head(1, "Invite =?utf-8?q?n=C2=BA?= 7") + `To: cy@example.test
Content-Type: multipart/mixed; boundary=m

--m
Content-Type: multipart/related; boundary=r

--r
Content-Type: multipart/alternative; boundary=a

--a
Content-Type: text/plain; charset=iso-8859-1
Content-Transfer-Encoding: quoted-printable

Caf=E9=0Aplain
end
--a
Content-Type: text/html; charset=utf-8
Content-Transfer-Encoding: base64

` + base64.StdEncoding.EncodeToString([]byte(html)) + `
--a--
--r
Content-Type: image/png
Content-ID: <logo>
Content-Disposition: inline; filename=logo.png
Content-Transfer-Encoding: base64

` + blackPNG(t, 600, 200) + `
--r--
--m
Content-Type: image/png
Content-Disposition: attachment; filename=banner.png
Content-Transfer-Encoding: base64

` + blackPNG(t, 360, 60) + `
--m
Content-Type: text/csv
Content-Disposition: attachment; filename=bill.csv

a,b
--m--
`,
		// This is SpamAssassin's own test string.
		head(2, "Offer") + "To: di@example.test\n\nXJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X\n",
	}
}

func TestTheAPIAnswersAsMailpitDoes(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/gone", http.StatusFound)
		case "/gone":
			http.NotFound(w, r)
		}
	}))
	defer site.Close()
	mailpit, ours := startPeers(t)
	compare := func(what string, theirs, our any, passOver ...string) {
		t.Helper()
		for _, difference := range lacking("", theirs, our, append(passOver, "Created", "Size", "Snippet", "Version")) {
			t.Errorf("%s: %s", what, difference)
		}
	}
	// same asks both. Of a key in passOver only the presence is compared, and with a "-" not even that.
	same := func(request, body string, passOver ...string) (theirs, our any) {
		t.Helper()
		theirStatus, theirs := mailpit.ask(t, request, body)
		ourStatus, our := ours.ask(t, request, body)
		if theirStatus != ourStatus {
			t.Errorf("%s: Mailpit answers %d %.200v, and we %d %.200v", request, theirStatus, theirs, ourStatus, our)
		} else if ourStatus == http.StatusOK {
			compare(request, theirs, our, passOver...)
		}
		return theirs, our
	}
	same("GET /api/v1/messages", "")
	same("GET /api/v1/message/latest", "")
	theirEvent, ourEvent := mailpit.subscribe(t), ours.subscribe(t)
	sameEvent := func(kind string) { t.Helper(); compare("the event "+kind, theirEvent(kind), ourEvent(kind)) }

	recipients := [][]string{{"ana+promo@example.test", "bo@example.test", "hidden@example.test"}, {"cy@example.test"}, {"di@example.test"}}
	for i, raw := range mailForBoth(t, site.URL) {
		mailpit.deliver(t, raw, recipients[i]...)
		ours.deliver(t, raw, recipients[i]...)
		compare("the event new", theirEvent("new"), ourEvent("new"), "Tags") // here alone, Mailpit sorts them by case
	}

	same("GET /api/v1/messages", "")
	same("GET /api/v1/messages?start=2&limit=1", "")
	for _, query := range []string{
		"order:42", "subject:Your code:123456", `5"`, `"`, "subject: Invite", `after:"Jan 2, 2026"`, `before:"Jan 2, 2026"`, "nothing",
		"to:cy@example.test", "from:café", "bcc:hidden", "cc:bo", "reply-to:help", "addressed:bo@example.test", "-subject:offer", "!tag:bills",
		`tag:"new year"`, "is:tagged", "is:unread", "has:attachment", "has:inline", "message-id:m1@", "larger:1.3k", "bill.csv",
	} {
		same("GET /api/v1/search?query="+url.QueryEscape(query), "")
	}
	same("GET /api/v1/message/<0>", "")
	sameEvent("update")
	for _, id := range []string{"<1>", "latest", "nope"} {
		same("GET /api/v1/message/"+id, "")
		same("GET /view/"+id+".txt", "")
		same("GET /view/"+id+".html", "")
	}
	sameEvent("update")
	sameEvent("update")
	same("GET /api/v1/message/<0>/headers", "", "-Received")
	same("GET /api/v1/message/<1>/headers", "", "-Received")
	same("GET /view/latest?query=subject:invite", "")
	for _, part := range []string{"1.2", "2", "3"} {
		same("GET /api/v1/message/<1>/part/"+part, "")
		same("GET /api/v1/message/<1>/part/"+part+"/thumb", "")
	}

	same("GET /api/v1/message/<1>/link-check", "")
	same("GET /api/v1/message/<1>/link-check?follow=true", "")
	same("GET /api/v1/message/<0>/html-check", "")
	theirs, our := same("GET /api/v1/message/<1>/html-check", "", "Warnings", "Platforms", "Tests", "Nodes", "Supported", "Partial", "Unsupported")
	compare("a warning", itemWith(t, theirs, "Warnings", "Slug", "css-border-radius"), itemWith(t, our, "Warnings", "Slug", "css-border-radius"),
		"Description", "Keywords", "Tags", "Results", "NotesByNumber", "Supported", "Partial", "Unsupported")
	same("GET /api/v1/message/<0>/sa-check", "", "Score", "Rules")
	theirs, our = same("GET /api/v1/message/<2>/sa-check", "", "Score", "Rules")
	compare("a spam rule", itemWith(t, theirs, "Rules", "Name", "GTUBE"), itemWith(t, our, "Rules", "Name", "GTUBE"))
	testkit.Equal(t, "IsSpam", our.(map[string]any)["IsSpam"], any(true))

	same("PUT /api/v1/tags", `{"IDs": ["<1>"], "Tags": ["bills", "by hand"]}`)
	sameEvent("update")
	for _, change := range [][2]string{
		{"PUT /api/v1/tags/bills", `{"Name": "invoices"}`}, {"DELETE /api/v1/tags/promo"}, {"PUT /api/v1/tags", `{"Tags": ["nobody"]}`},
		{"PUT /api/v1/tags/unknown", `{"Name": "x"}`}, {"DELETE /api/v1/tags/unknown"},
		{"PUT /api/v1/messages", `{"Read": false, "Search": "tag:invoices"}`},
	} {
		same(change[0], change[1])
		same("GET /api/v1/tags", "")
		same("GET /api/v1/messages", "")
	}
	same("GET /api/v1/info", "", "Database", "DatabaseSize", "Uptime", "Memory", "SMTPAcceptedSize")
	same("GET /api/v1/webui", "")

	for _, chaos := range []string{
		`{"Sender": {"ErrorCode": 452, "Probability": 100}}`, `{"Recipient": {"ErrorCode": 550, "Probability": 100}}`,
		`{"Sender": {"ErrorCode": 250}}`, `{"Authentication": {"Probability": 100}}`,
	} {
		same("PUT /api/v1/chaos", chaos)
		same("GET /api/v1/chaos", "")
		code := func(p *peer) string { return fmt.Sprintf("%.3v", p.send("Subject: refused\n\n", "ana@example.test")) }
		compare(chaos, code(mailpit), code(ours))
	}
	same("PUT /api/v1/chaos", `{}`)

	same("DELETE /api/v1/messages", `{"IDs": ["<2>"]}`)
	sameEvent("delete")
	same("DELETE /api/v1/search?query=to:cy@example.test", "")
	sameEvent("delete")
	same("GET /api/v1/messages", "")
	same("DELETE /api/v1/messages", "")
	sameEvent("truncate")

	same("POST /api/v1/send", `{"From": {"Email": "shop@example.test", "Name": "Shop"}, "To": [{"Email": "ana@example.test"}],
		"Bcc": ["bo@example.test"], "Subject": "Héllo", "Text": "one\ntwo", "HTML": "<p>one</p>\n<p>two</p>", "Tags": ["api"],
		"Attachments": [{"Filename": "a.txt", "ContentType": "text/plain", "Content": "data:text/plain;base64,aGk="}]}`, "ID")
	same("GET /api/v1/message/latest", "", "ID", "MessageID", "Date")
	same("POST /api/v1/send", `{"To": [{"Email": "no address"}]}`)
}

// itemWith returns the object of an answer's list that has a value under a key.
func itemWith(t *testing.T, answer any, list, key, value string) any {
	t.Helper()
	items, _ := answer.(map[string]any)[list].([]any)
	i := slices.IndexFunc(items, func(item any) bool { return item.(map[string]any)[key] == value })
	if i < 0 {
		t.Fatalf("no %s of %.2000v is %s", key, fmt.Sprint(answer), value)
	}
	return items[i]
}

func TestEventsTagsAndChaosCrossReplicas(t *testing.T) {
	t.Parallel()
	_, database := startPostgres(t)
	first, second := serve(t, "--database", database), serve(t, "--database", database)
	a, b := &peer{smtp: first.SMTP, url: first.URL}, &peer{smtp: second.SMTP, url: second.URL}
	next := b.subscribe(t)
	for range 2 {
		a.deliver(t, "Subject: Hello\n\n", "ana@example.test")
		b.ids = a.ids
		testkit.Contains(t, fmt.Sprint(next("new")), "Subject:Hello")
	}
	a.ask(t, "PUT /api/v1/tags", `{"IDs": ["<0>"], "Tags": ["kept"]}`)
	testkit.Equal(t, "update", fmt.Sprint(next("update")), "map[ID:<0> Read:false Tags:[kept]]")
	a.ask(t, "DELETE /api/v1/messages", `{"IDs": ["<0>"]}`)
	testkit.Equal(t, "delete", fmt.Sprint(next("delete")), "map[ID:<0>]")
	a.ask(t, "DELETE /api/v1/messages", "")
	next("truncate")

	a.ask(t, "PUT /api/v1/chaos", `{"Recipient": {"ErrorCode": 550, "Probability": 100}}`)
	testkit.Refused(t, b.send("Subject: refused\n\n", "ana@example.test"), "550")
	b.ask(t, "PUT /api/v1/chaos", `{}`)
	testkit.Must(t, a.send("Subject: taken\n\n", "ana@example.test"))
}

func TestPOP3GivesARecipientsMailAsItWasSent(t *testing.T) {
	t.Parallel()
	s := serve(t, "--pop3=127.0.0.1:0")
	raw := testkit.Letter("ana@example.test", "Hello", "Hello")
	testkit.Must(t, cmp.Or(s.send("bo@example.test", "Other"), testkit.Send(s.SMTP, raw, "ana@example.test")))
	testkit.Equal(t, "curl", mustRun(t, nil, "curl", "-sS", "-u", "ana@example.test:x", "pop3://"+s.POP3+"/1"), raw)
}
