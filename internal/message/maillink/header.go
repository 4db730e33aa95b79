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
func (r *Result) readHeader(m Message, found *finding.List) []*Link {
	var links []*Link
	header := m.Header
	if containsAny(header.First(listHeader).Raw(), m.ProviderTags...) {
		found = nil // the header is not yet what readers get
	}
	var ignored Result
	for _, name := range []string{listHeader, "List-Help", "List-Subscribe", "List-Archive", "Archived-At"} {
		for _, field := range header.Named(name) {
			items, heeded := listItems(field.Text())
			if name == listHeader {
				checkListField(field, items, heeded, found)
			}
			for i, item := range items {
				if !hasRoom(links, found) {
					break
				}
				link := newLink(sourceHeader, strings.Join(strings.Fields(item), ""), name)
				links = append(links, link)
				if name != listHeader {
					link.Role = roleFooter
					continue
				}
				link.Role = roleUnsubscribe
				if i < heeded {
					r.offer(link, m.Published, found)
				} else {
					ignored.offer(link, m.Published, found)
				}
			}
		}
	}
	r.checkOneClick(header, ignored.Header != "", found)
	return links
}

// listItems returns the URLs of a list header, and how many of the first a client heeds. RFC 2369, section 2,
// has it stop at the first that is not in angle brackets, or that no comma comes before.
func listItems(value string) (items []string, heeded int) {
	sound, separated := true, true
	for {
		if value = mimetree.SkipComments(value); value == "" {
			return items, heeded
		}
		if value[0] == ',' {
			value, separated = value[1:], true
			continue
		}
		if inner, opened := strings.CutPrefix(value, "<"); opened {
			item, rest, closed := strings.Cut(inner, ">")
			items, value = append(items, item), rest
			if sound = sound && separated && closed; sound {
				heeded++
			}
		} else {
			end := indexAnyOrEnd(value, ",<")
			// Words beside a URL in brackets are no item.
			item := strings.TrimSpace(value[:end])
			if scheme(item) != "" && !strings.HasSuffix(item, ":") || len(items) == 0 && !strings.Contains(value, "<") {
				items = append(items, item)
			}
			sound, value = false, value[end:]
		}
		separated = false
	}
}

func checkListField(field mimetree.Field, items []string, heeded int, found *finding.List) {
	encoded := strings.HasPrefix(field.Raw(), "=?") && field.Raw() != field.Text()
	if encoded {
		found.Add(finding.UnsubscribeEncoded, listPlace, "the header is written as encoded words")
	}
	if len(items) == 0 {
		found.Add(finding.UnsubscribeInvalid, listPlace, "the header is empty")
	}
	for i, item := range items {
		item = strings.TrimSpace(item)
		if i >= heeded && scheme(item) != "" {
			found.AddIf(false, finding.UnsubscribeInvalid, listPlace,
				"clients ignore %s: each URL must be in angle brackets, with only a comma between two", wording.Shorten(item, 200))
		}
		if strings.ContainsAny(item, " \t") && isWeb(item) {
			found.Add(finding.UnsubscribeFolded, listPlace, "%q has white space inside it, which was dropped", wording.Shorten(item, 200))
		}
	}
}

// offer takes a URL of List-Unsubscribe as a way to opt out, if it is one.
func (r *Result) offer(link *Link, published bool, found *finding.List) {
	m, unrendered := placeholder.InURL(link.URL)
	if unrendered {
		found.AddIf(m.Certain, finding.Placeholder, listPlace, "the URL %s has %s in place of a value", link.shown(), m.Text)
	}
	switch name := scheme(link.URL); {
	case isWeb(link.URL) && malformation(link.URL) != "":
		found.Add(finding.UnsubscribeInvalid, listPlace, "%s %s", link.shown(), malformation(link.URL))
	case isWeb(link.URL):
		link.checkAddress(published, found)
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

func (r *Result) checkOneClick(header mimetree.Header, hasIgnoredURL bool, found *finding.List) {
	promises := header.Named(listHeader + "-Post")
	switch {
	case len(promises) == 0 && r.Header != "":
		found.Add(finding.OneClickMissing, listPlace, "the header has a web URL, but does not offer one-click")
	case len(promises) == 0 && r.Mailto != "":
		found.Add(finding.UnsubscribeMailOnly, listPlace, "the header offers only %s", wording.Shorten(r.Mailto, 200))
	case len(promises) == 0:
	case !strings.EqualFold(promises[0].Text(), oneClickValue):
		found.Add(finding.OneClickInvalid, oneClickPlace, "the value is %q, and must be %q", wording.Shorten(promises[0].Text(), 100), oneClickValue)
	case r.Header == "" && hasIgnoredURL:
		found.AddIf(false, finding.OneClickInvalid, oneClickPlace, "one-click is promised, but clients ignore the web URL of List-Unsubscribe")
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
