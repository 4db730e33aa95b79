package webui

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

const ana = "ana@example.test"

func clean(subject, body string) string {
	return testkit.Letter(ana, subject, body, "Date: Tue, 1 Dec 2026 10:00:00 +0000", "Message-ID: <"+url.PathEscape(subject)+"@example.test>")
}

func TestTheHeaderHasTheCodeAndTheCallToAction(t *testing.T) {
	s := newSite(t)
	page := s.open(messagePath(s.send(clean("Sign in", "Your code is 481516.\n\nSign in: https://shop.example.test/in?t=1&u=2"), ana)), 200)
	s.counts(page, `header .action a[href="https://shop.example.test/in?t=1&u=2"]`, 1)
	s.counts(page, `header [data-copy="481516"], header [data-copy="https://shop.example.test/in?t=1&u=2"], header [data-copy="ana@example.test"]`, 3)
}

func TestOnlyBrokenMailIsMarked(t *testing.T) {
	s := newSite(t)
	sound := s.send(clean("Sound", "Hello Ana, your order has arrived."), ana)
	broken := s.send(clean("Broken", "Hello {{name}}, your parcel is lost."), ana)
	page := s.open(messagePath(broken), 200)
	s.shows(page, ".row:has(.error)", "Broken")
	s.counts(page, ".row .tag", 1)
	s.shows(page, "header .worst", "1 error", "{{name}}")
	s.counts(s.open(messagePath(sound), 200), ".worst", 0)
}

func TestURLsInPlainTextAreLinks(t *testing.T) {
	const text = "See (https://a.test/x?a=1&b=2), <https://b.test/long\n/path> or javascript://c.test/%0Ax(). <b>"
	var whole string
	var links []string
	for _, p := range linked(text) {
		if whole += p.Text; p.URL != "" {
			links = append(links, p.URL)
		}
	}
	testkit.Equal(t, "text", whole, text)
	testkit.Equal(t, "links", links, []string{"https://a.test/x?a=1&b=2", "https://b.test/long/path"})

	s := newSite(t)
	id := s.send(clean("Text", text), ana)
	s.counts(s.open(messagePath(id), 200), "#body > a[rel~=noreferrer]", 2)
	s.counts(s.open(messagePath(id)+"?tab=source", 200), "#body > *", 0)
}

func TestRemoteContentIsNamedOnlyWhereThereIsSome(t *testing.T) {
	for html, want := range map[string]bool{
		`<img src="https://a.test/i.png">`:                           true,
		`<IMG SRC=//a.test/i.png>`:                                   true,
		`<td background="http://a.test/i.png">`:                      true,
		`<p style="background: url('https://a.test/i.png')">`:        true,
		`<style>@import "https://a.test/s.css";</style>`:             true,
		`<style>@font-face { src: url( https://a.test/f ) }</style>`: true,
		`<a href="https://a.test/">src="https://a.test/"</a>`:        false,
		`<img src="cid:logo"><img src="data:image/png;base64,AA">`:   false,
		`<!-- <img src="https://a.test/i.png"> -->`:                  false,
		`<script src="https://a.test/s.js"></script>`:                false,
	} {
		testkit.Equal(t, html, previewOf(html, false).HasRemote, want)
	}
	s := newSite(t)
	s.counts(s.open(messagePath(s.send(clean("Plain", "<p>Hello</p>"), ana)), 200), ".notice", 0)
}

func TestPreviewsSettleTheColourScheme(t *testing.T) {
	s := newSite(t)
	const query = "(prefers-color-scheme: dark)"
	for _, c := range []struct{ html, scheme, want string }{
		{`<meta name="color-scheme" content="light dark"><p>Hello`, "dark", "color-scheme: dark !important"},
		{`<meta name="color-scheme" content="light dark"><p>Hello`, "light", "color-scheme: light !important"},
		{`<style>:root { color-scheme: light dark }</style>`, "dark", "color-scheme: dark !important"},
		{`<meta name="color-scheme" content="light"><p>A dark day`, "dark", "color-scheme: light !important"},
		{`<style>@media ` + query + ` {}</style>`, "dark", "color-scheme: light !important"},
		{`<style>@media ` + query + ` {}</style>` + query, "dark", "@media (min-width: 0) {}</style>" + query},
		{`<style>@media ` + query + ` {}</style>`, "", "@media (max-width: 0)"},
	} {
		_, body := s.do(http.MethodGet, "/ui/html/"+s.send(clean("Scheme", c.html), ana)+"?scheme="+c.scheme, 200)
		testkit.Contains(t, body, c.want)
	}
	testkit.Equal(t, "with dark styles", previewOf(`<style>@media `+query+` {}</style>`, false).HasDark, true)
	testkit.Equal(t, "without", previewOf(`<p>A dark day`, false).HasDark, false)
}

func TestHTMLCheckNamesClientsAndItsData(t *testing.T) {
	s := newSite(t)
	page := s.open(messagePath(s.send(clean("Grid", `<div style="display:grid">Hello</div>`), ana))+"?tab=html-check", 200)
	s.shows(page, ".panel", "Can I email", "Data of 20")
	s.shows(page, `section:first-of-type .card:has(a[href*=grid])`, "unsupported", "Outlook Windows")
	s.counts(s.open(messagePath(s.send(order(1), ana)), 200), `.tabs [href*=html]`, 0)
}

func TestAttachmentsWithoutANameSayWhatTheyAre(t *testing.T) {
	for kind, want := range map[string]string{"message/rfc822": "attached message.eml", "image/svg+xml": "image.svg", "x/y": "unnamed file"} {
		testkit.Equal(t, kind, fileName(inbox.Attachment{Part: "1.5", ContentType: kind}), want)
	}
}

func TestEachRecipientHasAView(t *testing.T) {
	s := newSite(t)
	s.send(clean("One", "First."), ana, "hidden@example.test")
	s.send(order(2), "diana@example.test")
	s.open(messagePath(s.send(clean("Three", "Third."), ana)), 200)
	page := s.open("/ui/recipients", 200)
	s.counts(page, ".people li", 3)
	s.shows(page, ".people li:first-child", ana, "2 messages, 1 unread")
	s.counts(s.open(page.Find(".people a").AttrOr("href", ""), 200), ".row", 2)
	s.shows(s.open(page.Find(".people li:last-child a").AttrOr("href", ""), 200), "#list", "1 of 3 messages", "One")
}

func TestSearchFindsWhatARowOrAHeaderShows(t *testing.T) {
	s := newSite(t)
	s.send(order(1), "ben@example.test")
	s.send("X-Trace-ID: 4bf92f3577b34da6\r\n"+order(2), ana)
	for _, query := range []string{"to:" + ana, "to:ana", "from:shop@example.test to:ana", "4bf92f3577b34da6", " 4bf92f3577b34da6 "} {
		s.shows(s.open("/?q="+url.QueryEscape(query), 200), "#list", "1 of 2 messages", "Order 2")
	}
}
