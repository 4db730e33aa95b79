package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/PuerkitoBio/goquery"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/message/htmltext"
)

// maxRefreshSeconds is how long a person waits for a page to move on. A later
// refresh is a session timeout, not a redirect.
const maxRefreshSeconds = 10

// Page is a response as a person sees it.
type Page struct {
	record.Page
	Header http.Header
	Body   []byte
	// Glimpsed is the text of the pages that were shown for a moment before they refreshed.
	Glimpsed []string

	doc *goquery.Document // nil unless the body is HTML
	// charset is the HTML's, in which its forms are sent.
	charset string
}

func isHTML(contentType string) bool { return strings.Contains(strings.ToLower(contentType), "html") }

// Load sets the page's body, and reads its text.
func (p *Page) Load(body []byte, contentType string) error {
	p.Body, p.doc, p.Title, p.Text = body, nil, "", ""
	if contentType == "" {
		contentType, _, _ = strings.Cut(http.DetectContentType(body), ";")
	}
	if len(body) == 0 || !isHTML(contentType) {
		p.Text = plainText(body)
		return nil
	}
	text, err := charset.NewReader(bytes.NewReader(body), contentType)
	if err != nil {
		return err
	}
	_, p.charset, _ = charset.DetermineEncoding(body, contentType)
	root, err := html.ParseWithOptions(text, html.ParseOptionEnableScripting(false))
	if err != nil {
		return fmt.Errorf("the page's HTML cannot be read: %w", err)
	}
	p.doc = goquery.NewDocumentFromNode(root)
	p.doc.Find("template").Remove()
	p.Title = strings.TrimSpace(p.doc.Find("head title").First().Text())
	p.Text = htmltext.Visible(root)
	return nil
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// plainText shows JSON with its escapes undone, so that its text can be matched.
func plainText(body []byte) string {
	if json.Valid(body) {
		body = jsonString.ReplaceAllFunc(body, func(quoted []byte) []byte {
			var s string
			_ = json.Unmarshal(quoted, &s) // valid, as the whole is
			return []byte(`"` + s + `"`)
		})
	}
	return strings.ToValidUTF8(string(body), "\uFFFD")
}

// AnyStatus stands for a wanted status that every answer has.
const AnyStatus = -1

// Shows says whether a person saw the text on the way to this page or on it.
func (p *Page) Shows(text string) bool {
	text = htmltext.FoldTyped(text)
	for _, seen := range append([]string{p.Text}, p.Glimpsed...) {
		if strings.Contains(htmltext.FoldTyped(seen), text) {
			return true
		}
	}
	return false
}

// IsAt says whether the page is at a path or a URL. A query or a fragment is
// compared only if want has one, and a final slash is not.
func (p *Page) IsAt(want string) bool {
	at, err := url.Parse(p.URL)
	if err != nil {
		return false
	}
	to, err := parseURL(at, want)
	if err != nil {
		return false
	}
	return to.Scheme == at.Scheme && canonical(to.Hostname()) == canonical(at.Hostname()) && portOf(to) == portOf(at) &&
		strings.TrimSuffix(to.Path, "/") == strings.TrimSuffix(at.Path, "/") &&
		(!strings.Contains(want, "?") || to.Query().Encode() == at.Query().Encode()) &&
		(!strings.Contains(want, "#") || to.Fragment == at.Fragment)
}

// HasScripts says whether the page might look different with JavaScript.
func (p *Page) HasScripts() bool { return p.doc != nil && p.doc.Find("script").Length() > 0 }

var refreshSyntax = regexp.MustCompile(`(?is)^\s*(\d+)[\d.]*\s*[;, ]\s*(?:url\s*=\s*)?['"]?(.*?)['"]?\s*$`)

// redirect returns where the page sends a browser next, if anywhere.
func (p *Page) redirect() (next string, keepsMethod bool) {
	switch p.Status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther:
		return p.Header.Get("Location"), false
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return p.Header.Get("Location"), true
	}
	refresh := p.Header.Get("Refresh")
	if p.doc != nil {
		refresh = p.doc.Find(`meta[http-equiv="refresh" i]`).AttrOr("content", refresh)
	}
	match := refreshSyntax.FindStringSubmatch(refresh)
	if match == nil || match[2] == "" || p.Status/100 != 2 {
		return "", false
	}
	seconds, err := strconv.Atoi(match[1])
	to, badURL := p.resolve(match[2])
	// A page that reloads itself would be a second click.
	if err != nil || badURL != nil || seconds > maxRefreshSeconds || to.String() == p.URL {
		return "", false
	}
	if seconds > 0 {
		p.Glimpsed = append(p.Glimpsed, p.Text)
	}
	return to.String(), false
}

// resolve reads a reference on the page, honouring its base element.
func (p *Page) resolve(ref string) (*url.URL, error) {
	base, err := url.Parse(p.URL)
	if err != nil {
		return nil, err
	}
	if p.doc != nil && ref != "" {
		declared, err := parseURL(base, p.doc.Find("base[href]").AttrOr("href", ""))
		if err == nil && forbids(p.policies(), "base-uri", base, declared, false) == "" {
			base = declared
		}
	}
	return parseURL(base, ref)
}
