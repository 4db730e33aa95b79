package maillink

import (
	"strings"

	"github.com/sentproof/sentproof/internal/message/phrase"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// topProse is how many bytes of text may stand above a logo or a menu.
const topProse = 40

// assignRoles gives every role but that of the call to action.
func assignRoles(links []*Link, headerURL string) {
	for i, link := range links {
		switch {
		case link.Role == roleHidden:
		case link.unsubscribes() > 0, link.URL == headerURL && headerURL != "" && !link.isButton() && link.invites() == 0:
			link.Role = roleUnsubscribe
		case link.isWebView():
			link.Role = roleWebView
		case link.isLogo(i == 0 || links[i-1].Role != roleContent):
			link.Role = roleLogo
		case link.isSmallPrint():
			link.Role = roleFooter
		}
	}
}

// isMute says whether the label leaves it to the sentence to say what the link does.
func (l *Link) isMute() bool {
	return l.label == "" || pointers.In(l.label) && len(l.label.Words()) <= 4
}

// says returns the words that tell what the link does.
func (l *Link) says() phrase.Text {
	if l.knownSays == "" {
		if l.knownSays = l.label; l.isMute() {
			l.knownSays += l.sentence
		}
	}
	return l.knownSays
}

// route returns the words of the URL after its host, and without the values of its query.
func (l *Link) route() phrase.Text {
	if l.knownRoute != "" {
		return l.knownRoute
	}
	_, rest, _ := strings.Cut(l.URL, "://")
	_, rest, _ = strings.Cut(rest, "/")
	path, query, _ := strings.Cut(wording.Shorten(rest, 300), "?")
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); name == "action" || name == "do" {
			path += " " + value
		} else {
			path += " " + name
		}
	}
	l.knownRoute = phrase.Of(path)
	return l.knownRoute
}

// invites says how strongly the link asks to be followed: 0, 2 or 3.
func (l *Link) invites() int {
	switch says := l.says(); {
	case urgentActions.In(says):
		return 3
	case actions.In(says), l.label != "" && pointers.In(l.label):
		return 2
	}
	return 0
}

// unsubscribes says how sure it is that the link opts out, from 0 to 3.
func (l *Link) unsubscribes() int {
	switch {
	case unsubscribing.In(l.label):
		if l.alone && !l.inFooter && len(l.label.Words()) > 4 && !unsubscribing.In(l.route()) {
			return 1 // it may be a headline
		}
		return 3
	case l.isButton() && !l.inFooter:
		return 0
	case l.isMute() && unsubscribing.In(l.sentence), unsubscribing.In(l.route()):
		return 2
	case unwanted.In(l.label + l.sentence):
		if l.isMute() || smallPrint.In(l.label) || !l.alone && !urgentActions.In(l.label) && !helping.In(l.label) {
			return 1
		}
	}
	return 0
}

// unsubscribeURL returns the surest web link that opts out, from the first version that has one.
func unsubscribeURL(versions ...[]*Link) string {
	for _, links := range versions {
		best, sureness := "", -1
		for _, link := range links {
			if link.Role != roleUnsubscribe || !isWeb(link.URL) {
				continue
			}
			sure := 2 * link.unsubscribes()
			if link.inFooter {
				sure++
			}
			if sure > sureness {
				best, sureness = link.URL, sure
			}
		}
		if best != "" {
			return best
		}
	}
	return ""
}

func (l *Link) isWebView() bool {
	says := l.says()
	if !webViews.In(says) || copying.In(says) || urgentActions.In(says) || urgentActions.In(l.route()) {
		return false
	}
	// "Open this link in your browser" asks for more than a better view.
	return !l.isMute() || l.prose < 4*topProse && !strings.Contains(string(says), " link ")
}

func (l *Link) isLogo(first bool) bool {
	if l.Source == sourceText {
		return first && l.prose < topProse && l.isHome() && l.Text != "" && l.invites() == 0
	}
	if l.label != "" && l.invites() > 0 && !strings.Contains(string(l.label), " logo ") && (!l.branding || len(l.label.Words()) > 1) {
		return false
	}
	atTop := l.prose < topProse
	return l.branding && (l.image || atTop) || l.image && (atTop && first || l.isHome()) ||
		l.prose == 0 && first && l.alone && !l.isButton() && l.isHome() && l.label != ""
}

func (l *Link) isHome() bool {
	_, rest, _ := strings.Cut(l.key(), "://")
	return !strings.ContainsAny(rest, "/?#") && isWeb(l.URL)
}

func (l *Link) isSmallPrint() bool {
	says := l.says()
	switch {
	case l.isButton():
		return l.inFooter && l.invites() < 3 || containsAny(string(says), " app store ", " google play ") || socialNames.In(says) && len(says.Words()) <= 3
	case l.inFooter:
		// The URL to copy is often set small, and so is a notification's only link.
		return !copying.In(l.sentence) || !looksLikeURL(l.Text)
	case l.label == "" && urgentActions.In(says):
		return false
	}
	return smallPrint.In(says) && (!urgentActions.In(says) || l.isMute()) || socialNames.In(l.label) && len(l.label.Words()) <= 4 || isSocial(l.URL)
}

func isSocial(link string) bool {
	_, rest, _ := strings.Cut(link, "://")
	host, path, _ := strings.Cut(strings.TrimPrefix(rest, "www."), "/")
	switch host {
	case "twitter.com", "x.com", "facebook.com", "instagram.com", "tiktok.com", "pinterest.com", "youtube.com":
		return !strings.ContainsAny(strings.TrimSuffix(path, "/"), "/?") // a profile
	}
	return host == "apps.apple.com" || host == "play.google.com" || host == "linkedin.com" && strings.HasPrefix(path, "company/")
}
