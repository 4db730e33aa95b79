// Package maillink finds the links of a message, tells what each is for, and
// reports what is wrong with them. It makes no requests.
package maillink

import (
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/message/mimetree"
	"github.com/sentproof/sentproof/internal/message/phrase"
	"github.com/sentproof/sentproof/internal/text/weburl"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// MaxLinks bounds the links that are read from each version of a message.
const MaxLinks = 5000

// The sources and roles, as package inbox names them.
const (
	sourceHTML    = "html"
	sourceOutlook = "outlook"
	sourceText    = "text"
	sourceHeader  = "header"

	roleCTA         = "cta"
	roleUnsubscribe = "unsubscribe"
	roleWebView     = "web_view"
	roleLogo        = "logo"
	roleFooter      = "footer"
	roleHidden      = "hidden"
	roleContent     = "content"
)

// Link is one occurrence of a link.
type Link struct {
	URL, Wrapped, Text string
	Source, Role       string
	// Node is the element of a link in the HTML.
	Node *html.Node

	// written is the URL before white space was dropped and a base applied.
	written string
	// label is what the link says, and sentence what is said around it. A bare URL has no label.
	label, sentence phrase.Text
	// start and end place the link in the visible text, after prose bytes that are in no link.
	start, end, prose int
	// look sums up a button's colours. It is empty for other links.
	look                                   string
	marked, filled, alone, image, branding bool
	inFooter, notInOutlook                 bool
	// These are worked out when they are first needed.
	knownKey              string
	knownRoute, knownSays phrase.Text
}

// Message is what the links are read from.
type Message struct {
	Header              mimetree.Header
	Subject, Text, HTML string
	// Page is the rendered HTML.
	Page *htmltext.Page
	// HasCode says that the message gives a one-time code, and so needs no link.
	HasCode bool
	// Published says that the message has reached someone outside the sender's network.
	Published bool
	// ProviderTags stand for URLs that the provider fills in.
	ProviderTags []string
}

// Result is what was found.
type Result struct {
	Links  []*Link
	Images []string
	// CTA is nil if there is none, or if there are several Candidates.
	CTA        *Link
	Candidates []*Link
	// The ways to unsubscribe.
	Header, Mailto, Link string
	OneClick             bool
}

// versions holds the links of each version of a message.
type versions struct {
	html, outlook, text []*Link
	// spelled are the URLs that the HTML shows as text.
	spelled []*Link
}

// Read finds and checks the links.
func Read(m Message, found *finding.List) Result {
	var r Result
	v := versions{
		html:    fromPage(m.Page, found),
		outlook: fromSource(m.HTML, found),
		text:    fromText(m.Text, found),
		spelled: fromText(m.Page.Text, found),
	}
	header := r.readHeader(m, found)
	unlinked := without(v.spelled, v.html)
	for _, links := range [][]*Link{v.html, v.outlook, v.text, unlinked} {
		assignRoles(links, r.Header)
	}
	r.Link = unsubscribeURL(v.html, v.text, unlinked)
	r.chooseCTA(m, v, unlinked, found)
	r.compare(m, v, found)

	r.Links = append(append(append(r.Links, v.html...), v.outlook...), v.text...)
	r.Links = append(r.Links, without(unlinked, v.text)...)
	for _, link := range r.Links {
		if !slices.Contains(m.ProviderTags, link.written) {
			link.check(slices.Contains(r.Candidates, link), m.Published, found)
		}
	}
	r.Links = append(r.Links, header...)
	r.Images = images(m.Page)
	return r
}

func newLink(source, written, text string) *Link {
	link := &Link{Source: source, Role: roleContent, Text: text, written: strings.TrimSpace(written)}
	link.URL = link.written
	for _, dropped := range []string{"\t", "\n", "\r"} { // by browsers too
		link.URL = strings.ReplaceAll(link.URL, dropped, "")
	}
	if inner := unwrap(link.URL); inner != link.URL {
		link.URL, link.Wrapped = inner, link.URL
	}
	if source != sourceText && !looksLikeURL(text) {
		link.label = phrase.Of(wording.Shorten(text, 200))
	}
	return link
}

func hasRoom(links []*Link, found *finding.List) bool {
	if len(links) >= MaxLinks {
		found.Add(finding.LimitExceeded, "message", "there are more than %d links; the later ones were not read", MaxLinks)
	}
	return len(links) < MaxLinks
}

// place says where a link is, for a finding.
func (l *Link) place() string {
	if l.Text == "" || l.Source == sourceText {
		return l.Source + " link"
	}
	return l.Source + ` link "` + wording.Shorten(l.Text, 40) + `"`
}

func (l *Link) isButton() bool { return l.look != "" }

// shown is the URL, short enough for a finding.
func (l *Link) shown() string { return wording.Shorten(l.URL, 200) }

// scheme returns a URL's scheme in lower case, or "".
func scheme(link string) string {
	if strings.HasPrefix(link, "https://") {
		return "https"
	}
	name, rest, ok := strings.Cut(link, ":")
	port, _, _ := strings.Cut(rest, "/")
	hostAndPort := port != "" && strings.Trim(port, "0123456789") == "" && (name == "localhost" || strings.Contains(name, ".") || port != rest)
	if !ok || hostAndPort || name == "" || strings.TrimFunc(name, isSchemeRune) != "" || name[0] < 'A' {
		return ""
	}
	return strings.ToLower(name)
}

func isSchemeRune(r rune) bool { return isAlphanumeric(r) || r == '+' || r == '-' || r == '.' }

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func isWeb(link string) bool {
	name := scheme(link)
	return name == "http" || name == "https"
}

func looksLikeURL(text string) bool {
	return !strings.Contains(text, " ") && (isWeb(text) || strings.HasPrefix(text, "www."))
}

// key is the same for links that lead to the same place.
func (l *Link) key() string {
	if l.knownKey == "" {
		l.knownKey = weburl.Key(l.URL)
	}
	return l.knownKey
}

// leadsWith says whether one of the others leads to the same place.
func (l *Link) leadsWith(others []*Link) bool {
	return slices.ContainsFunc(others, func(other *Link) bool { return other.URL == l.URL || other.key() == l.key() })
}

func targets(links []*Link) map[string]bool {
	set := make(map[string]bool, len(links))
	for _, link := range links {
		set[link.key()] = true
	}
	return set
}

// without returns the links that lead elsewhere than the others do.
func without(links, others []*Link) []*Link {
	if len(links) == 0 {
		return nil
	}
	var kept []*Link
	known := targets(others)
	for _, link := range links {
		if !known[link.key()] {
			kept = append(kept, link)
		}
	}
	return kept
}
