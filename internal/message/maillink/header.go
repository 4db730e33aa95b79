package maillink

import (
	"cmp"
	"net/mail"
	"net/netip"
	"net/url"
	"strings"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/mimetree"
	"github.com/sentproof/sentproof/internal/message/placeholder"
	"github.com/sentproof/sentproof/internal/text/wording"
)

const (
	listHeader    = "List-Unsubscribe"
	listPlace     = "header " + listHeader
	oneClickPlace = listPlace + "-Post"
	oneClickValue = "List-Unsubscribe=One-Click"
)

// readHeader returns the links of the list headers (RFC 2369), and checks those that unsubscribe.
func (r *Result) readHeader(header mimetree.Header, found *finding.List) []*Link {
	var links []*Link
	for _, name := range []string{listHeader, "List-Help", "List-Subscribe", "List-Archive", "Archived-At"} {
		for _, field := range header.Named(name) {
			items, bracketed := listItems(field.Text())
			if name == listHeader {
				checkListField(field, items, bracketed, found)
			}
			for _, item := range items {
				if !hasRoom(links, found) {
					break
				}
				link := newLink(sourceHeader, strings.Join(strings.Fields(item), ""), name)
				if link.Role = roleFooter; name == listHeader {
					link.Role = roleUnsubscribe
					r.offer(link, found)
				}
				links = append(links, link)
			}
		}
	}
	r.checkOneClick(header, found)
	return links
}

// listItems returns what stands in angle brackets, or else between commas.
func listItems(value string) (items []string, bracketed bool) {
	if !strings.Contains(value, "<") {
		return strings.FieldsFunc(value, func(r rune) bool { return r == ',' }), false
	}
	bracketed = value[0] == '<' || value[0] == '('
	for {
		_, rest, opened := strings.Cut(value, "<")
		if !opened {
			return items, bracketed
		}
		item, after, closed := strings.Cut(rest, ">")
		items, value, bracketed = append(items, item), after, bracketed && closed
	}
}

func checkListField(field mimetree.Field, items []string, bracketed bool, found *finding.List) {
	encoded := strings.HasPrefix(field.Raw(), "=?") && field.Raw() != field.Text()
	if encoded {
		found.Add(finding.UnsubscribeEncoded, listPlace, "the header is written as encoded words")
	}
	if len(items) == 0 {
		found.Add(finding.UnsubscribeInvalid, listPlace, "the header is empty")
	}
	for _, item := range items {
		item = strings.TrimSpace(item)
		if !bracketed && scheme(item) != "" {
			found.AddIf(false, finding.UnsubscribeInvalid, listPlace, "%s is not in angle brackets, so some clients ignore it", wording.Shorten(item, 200))
		}
		if strings.ContainsAny(item, " \t") && isWeb(item) {
			found.Add(finding.UnsubscribeFolded, listPlace, "%q has white space inside it, which was dropped", wording.Shorten(item, 200))
		}
	}
}

// offer takes a URL of List-Unsubscribe as a way to opt out, if it is one.
func (r *Result) offer(link *Link, found *finding.List) {
	m, unrendered := placeholder.InURL(link.URL)
	if unrendered {
		found.AddIf(m.Certain, finding.Placeholder, listPlace, "the URL %s has %s in place of a value", link.shown(), m.Text)
	}
	switch name := scheme(link.URL); {
	case isWeb(link.URL) && malformation(link.URL) != "":
		found.Add(finding.UnsubscribeInvalid, listPlace, "%s %s", link.shown(), malformation(link.URL))
	case isWeb(link.URL):
		if escape := leftoverEscape(link.URL); escape != "" {
			found.Add(finding.LinkEscapedTwice, listPlace, "a header is not HTML, but %s has %q in it", link.shown(), escape)
		}
		if r.Header == "" || name == "https" && scheme(r.Header) == "http" {
			r.Header = link.URL
		}
	case name == "mailto":
		to, _, _ := strings.Cut(link.URL[len("mailto:"):], "?")
		if _, err := mail.ParseAddressList(unescape(to)); err != nil {
			found.Add(finding.UnsubscribeInvalid, listPlace, "%s names no valid address", link.shown())
			return
		}
		r.Mailto = cmp.Or(r.Mailto, link.URL)
	case !unrendered:
		found.AddIf(name == "", finding.UnsubscribeInvalid, listPlace, "%q is no absolute web or mailto URL", link.shown())
	}
}

func (r *Result) checkOneClick(header mimetree.Header, found *finding.List) {
	promises := header.Named(listHeader + "-Post")
	switch {
	case len(promises) == 0 && r.Header != "":
		found.Add(finding.OneClickMissing, listPlace, "the header has a web URL, but does not offer one-click")
	case len(promises) == 0 && r.Mailto != "":
		found.Add(finding.UnsubscribeMailOnly, listPlace, "the header offers only %s", wording.Shorten(r.Mailto, 200))
	case len(promises) == 0:
	case !strings.EqualFold(promises[0].Text(), oneClickValue):
		found.Add(finding.OneClickInvalid, oneClickPlace, "the value is %q, and must be %q", wording.Shorten(promises[0].Text(), 100), oneClickValue)
	case r.Header == "":
		_, unrendered := placeholder.InURL(header.First(listHeader).Text())
		found.AddIf(!unrendered, finding.OneClickInvalid, oneClickPlace, "one-click is promised, but List-Unsubscribe has no web URL to post to")
	default:
		r.OneClick = true
		if scheme(r.Header) == "http" && !isLoopback(r.Header) {
			found.Add(finding.OneClickInsecure, listPlace, "mailbox providers do not post to %s, which is plain http", wording.Shorten(r.Header, 200))
		}
	}
}

func isLoopback(link string) bool {
	u, err := url.Parse(link)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return ip.IsLoopback() || strings.HasSuffix("."+strings.ToLower(u.Hostname()), ".localhost")
}
