package view

import (
	"strings"
	"testing"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/mask"
)

// rewritten returns what SafeHTML makes of a mail, without its own head.
func rewritten(source string, options MailOptions, parts ...inbox.Attachment) string {
	return strings.TrimPrefix(SafeHTML(inbox.Content{HTML: source, Attachments: parts}, options), SafeHTML(inbox.Content{}, options))
}

var activeHTML = [][2]string{
	{`<p onclick="x()" class=a>Hi <b>&lt;you&gt;</b></p>`, `<p class="a">Hi <b>&lt;you&gt;</b></p>`},
	{`a<script>x()</script>b<script/>y()</script>c`, `abc`},
	{`<meta http-equiv=refresh content="0;url=http://r.test"><base href="http://r.test">`, ``},
	{`<link rel=preconnect href="http://r.test"><link rel=prefetch href="//r.test">`, ``},
	{`<iframe src="http://r.test">x</iframe><object data="http://r.test"></object><embed src="http://r.test">`, ``},
	{`<img src="http://r.test/a" srcset="http://r.test/b 2x" alt="A" onerror="x()">`, `<img alt="A">`},
	{`<td background="http://r.test/a"><video poster="http://r.test/b">`, `<td>`},
	{`<svg onload="x()"><image href="http://r.test"/></svg>`, ``},
	{`<form action="http://r.test"><input name=a><button formaction="http://r.test">Go</button></form>`, `<button>Go</button>`},
	{`<a href=" javascript:x()" ping="http://r.test">a</a><a href="/ui/delete">b</a>`, `<a>a</a><a>b</a>`},
	{`<a href="https://r.test/?a=1&amp;b" target=_top>a</a>`, `<a href="https://r.test/?a=1&amp;b" target="_blank" rel="noopener noreferrer">a</a>`},
	{`<style><!-- p > b { color: red } --></style>`, `<style> p > b { color: red } </style>`},
	{`<math><style><img src=x onerror=x()></style>`, `<style>\3c img src=x onerror=x()></style>`},
	{`<noscript><p title="</noscript><img src=x>">a</p></noscript>`, `<p title="&lt;/noscript&gt;&lt;img src=x&gt;">a</p>`},
	{`<textarea><script>x()</script></textarea><!--[if mso]><p>a</p><![endif]-->`, `&lt;script&gt;x()&lt;/script&gt;`},
	{`<p data-testid=a aria-label=b data-"x=c>`, `<p data-testid="a" aria-label="b">`},
	{`<title>T</title><template shadowrootmode=open>a</template>`, `<template>a</template>`},
}

func TestSafeHTMLKeepsOnlyLayout(t *testing.T) {
	for _, c := range activeHTML {
		if got := rewritten(c[0], MailOptions{}); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestSafeHTMLOptions(t *testing.T) {
	const source = `<a href="http://a.test/?token=abc">token=abc</a><img src="http://r.test/a"><link rel=preconnect href="http://r.test">`
	if got, want := rewritten(source, MailOptions{Inert: true, Hide: mask.Text}),
		`<a href="about:srcdoc#" title="http://a.test/?token=***">token=***</a><img>`; got != want {
		t.Errorf("inert: got %s", got)
	}
	if got := rewritten(source, MailOptions{Remote: true}); !strings.HasSuffix(got, `</a><img src="http://r.test/a">`) {
		t.Errorf("remote: got %s", got)
	}
	if got := rewritten(source, MailOptions{SameTab: true}); !strings.HasPrefix(got, `<a href="http://a.test/?token=abc">`) {
		t.Errorf("same tab: got %s", got)
	}
	if policy := MailPolicy(false); strings.Contains(policy, "http") || strings.Contains(policy, "allow-scripts") || !strings.Contains(policy, "sandbox") {
		t.Errorf("policy: %s", policy)
	}
}

func TestSafeHTMLInlinesImages(t *testing.T) {
	logo := inbox.Attachment{ContentID: "Logo@x", ContentType: `text/html"><script>`, Data: []byte("abc")}
	got := rewritten(`<img src="CID:logo%40x"><p style="background:url(cid:logo@x)"><img src="cid:other">`, MailOptions{}, logo)
	if want := `<img src="data:image/png;base64,YWJj"><p style="background:url(data:image/png;base64,YWJj)"><img>`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestInlinedImagesAreBounded(t *testing.T) {
	big := inbox.Attachment{ContentID: "big", Data: make([]byte, maxInlined/2+1)}
	if got := strings.Count(rewritten(strings.Repeat(`<img src="cid:big">`, 1000), MailOptions{}, big), "data:"); got != 1 {
		t.Errorf("the image is inlined %d times", got)
	}
}

// FuzzSafeHTML parses the result as a browser would, and finds nothing in it that acts or loads.
func FuzzSafeHTML(f *testing.F) {
	for _, c := range activeHTML {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, source string) {
		safe := rewritten(source, MailOptions{Inert: true})
		root, err := html.Parse(strings.NewReader(safe))
		if err != nil {
			return // nested deeper than this parser goes
		}
		for n := range root.Descendants() {
			if n.Type == html.ElementNode && !isLayout(n.DataAtom) && n.DataAtom != atom.Head && n.DataAtom != atom.Style {
				t.Fatalf("<%s> in %q", n.Data, safe)
			}
			for _, a := range n.Attr {
				if !isLayoutAttribute(a.Key) && a.Key != "style" && a.Val != "about:srcdoc#" && !hasScheme(a.Val, "data:image/") {
					t.Fatalf("%s=%q in %q", a.Key, a.Val, safe)
				}
			}
		}
	})
}
