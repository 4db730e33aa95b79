package maillink

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/placeholder"
	"github.com/sentproof/sentproof/internal/text/weburl"
	"github.com/sentproof/sentproof/internal/text/wording"
)

func isEmpty(link string) bool { return link == "" || link == "#" || link == "about:blank" }

// check reports what is wrong with one link. Nothing is certainly broken about a link that nobody sees.
func (l *Link) check(candidate, published bool, found *finding.List) {
	seen := l.Role != roleHidden
	matters := seen && (l.Role == roleCTA || l.Role == roleUnsubscribe || l.isButton() || urgentActions.In(l.label))
	// A URL in prose may be an example, or someone else's words.
	meant := seen && (l.Source != sourceText || matters || candidate)
	add := func(certain bool, rule finding.Rule, format string, args ...any) {
		found.AddIf(certain, rule, l.place(), format, args...)
	}
	if l.Wrapped != "" {
		add(true, finding.LinkWrapped, "a mail filter has wrapped %s", l.shown())
	}
	if m, ok := placeholder.InURL(l.URL); ok {
		add(m.Certain && meant, finding.Placeholder, "the URL %s has %s in place of a value", l.shown(), m.Text)
		// A path without a host is broken whatever is filled in.
		if m.Certain && meant || !strings.HasPrefix(l.URL, "/") {
			return
		}
	} else if debris := placeholder.DebrisInURL(l.URL); debris != "" {
		add(false, finding.Placeholder, "the URL %s has %s in place of a value", l.shown(), wording.Shorten(debris, 80))
	}
	switch name := scheme(l.written); {
	case isEmpty(l.URL) || l.URL == "mailto:" || l.URL == "tel:":
		add(matters, finding.LinkEmpty, "the link leads nowhere: its href is %q", l.URL)
	case l.URL[0] == '#':
	case slices.Contains([]string{"javascript", "vbscript", "data", "file"}, scheme(l.URL)):
		if l.Source != sourceText {
			add(seen, finding.LinkScript, "mail clients do not follow %s", l.shown())
		}
	case name == "" && scheme(l.URL) != "" && strings.ContainsAny(l.written, "\t\r\n"):
	case name == "":
		// Webmail can resolve a URL that lacks only its scheme, and some clients heed a base element.
		add(seen && !isWeb(l.URL) && !strings.HasPrefix(l.URL, "//"), finding.LinkRelative, "%s is not an absolute URL", wording.Shorten(l.written, 200))
	case isWeb(l.URL):
		l.checkWeb(seen, meant, add)
		l.checkAddress(published, found)
	case isNearWeb(name):
		add(true, finding.LinkScheme, "no browser knows the scheme of %s", l.shown())
	}
}

func (l *Link) checkWeb(seen, meant bool, add func(bool, finding.Rule, string, ...any)) {
	if escape := leftoverEscape(l.URL); escape != "" {
		add(seen, finding.LinkEscapedTwice, "the URL that a reader gets has %q in it: %s", escape, l.shown())
	}
	if strings.ContainsFunc(l.URL, func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) }) {
		add(seen, finding.LinkCorrupted, "%q has bytes that are no text", l.shown())
	} else if fault := malformation(l.URL); fault != "" {
		add(meant, finding.LinkMalformed, "%s %s", l.shown(), fault)
	}
	if hasOriginTwice(l.URL) {
		add(false, finding.LinkMalformed, "%s has its base URL twice", l.shown())
	}
	if strings.ContainsAny(l.written, " \t\r\n") {
		broken := l.Role == roleCTA && strings.Contains(l.written, "\n") && strings.Contains(l.URL, " ")
		add(broken, finding.LinkWhitespace, "%q has white space inside it", wording.Shorten(l.written, 200))
	}
	_, query, _ := strings.Cut(l.URL, "?")
	for pair := range strings.SplitSeq(query, "&") {
		if !strings.Contains(pair, "+") {
			continue
		}
		_, value, _ := strings.Cut(pair, "=")
		local, domain, isAddress := strings.Cut(strings.ReplaceAll(value, "%40", "@"), "@")
		isBase64 := len(value) >= 20 && (strings.HasSuffix(value, "=") || strings.Contains(value, "/") && secretNames.In(l.route()))
		if isAddress && strings.Contains(local, "+") && !strings.Contains(domain, "+") || isBase64 && strings.Contains(value, "+") {
			add(true, finding.LinkPlusUnescaped, "the server will read the + in %s as a space", wording.Shorten(pair, 100))
		}
	}
	if l.Source != sourceText && looksLikeURL(l.Text) && !l.labelAgrees() {
		add(true, finding.LinkLabelDiffers, "the label shows %s but the link leads to %s", wording.Shorten(l.Text, 200), l.shown())
	}
}

// hasOriginTwice finds a base URL that was put before a URL that had it already.
func hasOriginTwice(link string) bool {
	_, rest, _ := strings.Cut(link, "://")
	host, path, _ := strings.Cut(rest, "/")
	scheme, inner, nested := strings.Cut(path, "://")
	innerHost, _, _ := strings.Cut(inner, "/")
	return nested && innerHost == host && (scheme == "http" || scheme == "https")
}

func leftoverEscape(link string) string {
	if !strings.Contains(link, ";") && !strings.Contains(link, "%3") {
		return ""
	}
	lower := strings.ToLower(link)
	for _, escape := range []string{"&amp;", "&amp%3b", "&#38;", "&#038;", "&#x26;", "&#x3d;", "&#61;", "&#x2f;", "&#47;", "&#43;", "&#x2b;"} {
		if strings.Contains(lower, escape) {
			return escape
		}
	}
	return ""
}

// malformation says why no browser could follow a web URL, or returns "".
func malformation(link string) string {
	_, rest, slashed := strings.Cut(link, "://")
	authority, path := rest, ""
	if end := strings.IndexAny(rest, "/?#\\"); end >= 0 {
		authority, path = rest[:end], rest[end:]
	}
	if slashed && isPlainHost(authority) {
		return ""
	}
	u, err := url.Parse("//" + authority[strings.LastIndexByte(authority, '@')+1:])
	switch {
	case !slashed || authority == "":
		return "has no host"
	case err != nil || u.Hostname() == "" || strings.Contains(u.Host, "..") || u.Host[0] == '.' || strings.ContainsAny(u.Host, `,;"'<>`):
		return "has a host or port that is not valid"
	case (u.Hostname() == "http" || u.Hostname() == "https") && strings.HasPrefix(path, "//"):
		return "has its scheme twice"
	}
	return ""
}

// isPlainHost knows a name such as shop.example.com, which needs no parser.
func isPlainHost(host string) bool {
	return strings.IndexByte(host, '.') > 0 && !strings.Contains(host, "..") &&
		!strings.ContainsFunc(host, func(r rune) bool { return !isAlphanumeric(r) && r != '.' && r != '-' })
}

// labelAgrees allows a label to be the start of the URL, as a shortened one is.
func (l *Link) labelAgrees() bool {
	bare := func(link string) string {
		link = strings.ToLower(link)
		if _, rest, ok := strings.Cut(link, "://"); ok {
			link = rest
		}
		return strings.TrimPrefix(link, "www.")
	}
	label, _, shortened := strings.Cut(strings.ReplaceAll(bare(l.Text), "...", "…"), "…")
	label = strings.TrimRight(label, "/.")
	return slices.ContainsFunc([]string{l.URL, l.Wrapped, html.UnescapeString(l.URL), unescape(l.URL)}, func(link string) bool {
		rest, ok := strings.CutPrefix(bare(link), label)
		return ok && (shortened || rest == "" || strings.IndexByte("/?#&", rest[0]) >= 0)
	})
}

// compare reports where the text and the Outlook version lead elsewhere than the HTML.
func (r *Result) compare(m Message, v versions, found *finding.List) {
	strays := without(v.outlook, v.html)
	byLabel := map[string]*Link{}
	for i := len(v.html) - 1; i >= 0 && len(strays) > 0; i-- {
		byLabel[string(v.html[i].label)] = v.html[i]
	}
	for _, link := range strays {
		twin := byLabel[string(link.label)]
		if twin == nil && link.isButton() {
			twin = r.CTA
		}
		if twin != nil && twin.Source == sourceHTML {
			found.Add(finding.OutlookDiffers, link.place(), "Outlook leads to %s, and other clients to %s", link.shown(), twin.shown())
		}
	}
	if r.CTA == nil || r.CTA.Source != sourceHTML {
		return
	}
	if r.CTA.notInOutlook && !containsAny(m.HTML, "v:roundrect", "v:rect") && len(v.outlook) == 0 {
		found.Add(finding.OutlookCommentsLost, r.CTA.place(), "the button is hidden from Outlook, and no conditional comment stands in for it")
	}
	if strings.TrimSpace(m.Text) == "" || !isWeb(r.CTA.URL) {
		return
	}
	if !r.CTA.leadsWith(v.text) {
		found.Add(finding.PartsDiffer, "text", "the HTML leads to %s, but the text %s", r.CTA.shown(), instead(r.CTA, v.text))
	}
	if other := unsubscribeURL(v.text); other != "" && !targets(v.html)[weburl.Key(other)] && other != r.Link {
		found.Add(finding.PartsDiffer, "text", "the HTML unsubscribes at %s, but the text at %s", wording.Shorten(r.Link, 200), wording.Shorten(other, 200))
	}
}

func instead(cta *Link, inText []*Link) string {
	for _, link := range inText {
		if glued, ok := strings.CutPrefix(link.URL, cta.URL); ok && !cta.isHome() {
			return `has "` + wording.Shorten(glued, 40) + `" glued to the end of that URL`
		}
	}
	for _, link := range inText {
		if link.Role == roleCTA {
			return "to " + link.shown()
		}
	}
	return "does not have that URL"
}
