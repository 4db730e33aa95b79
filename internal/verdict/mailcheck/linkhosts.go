package mailcheck

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/web"
)

// ValidateLinkHosts returns what is wrong with the setting link_hosts, if anything.
func ValidateLinkHosts(hosts []string) error {
	if _, err := web.ParseHosts(hosts); err != nil {
		return fmt.Errorf("link host %w", err)
	}
	return nil
}

// LinkHosts checks that every web link leads to one of the hosts: hidden links, Outlook's
// and those of the headers too. A filter's wrapper is judged by the link inside it.
func LinkHosts(hosts []string, c inbox.Content) record.Check {
	check := record.Check{
		Name: "every link leads to a listed host", Status: record.Pass, Want: "links only to " + wording.List(hosts, maxNotes, ""),
	}
	listed, err := web.ParseHosts(hosts)
	if err != nil {
		check.Status, check.Got, check.Next = record.Unknown, "the link host "+err.Error(), "mend link_hosts"
		return check
	}
	var foreign []string
	seen := map[string]bool{}
	for _, link := range c.Links {
		origin, ok := originOf(link.URL)
		if !ok || seen[link.URL] {
			continue
		}
		seen[link.URL] = true
		if !listed.Match(origin) {
			foreign = append(foreign, origin.Host)
			check.Extra = append(check.Extra, fmt.Sprintf("a link to %s (%s, %q)", wording.Shorten(link.URL, 120), link.Source, wording.Excerpt(link.Text, 40)))
		}
	}
	if foreign == nil {
		check.Got = wording.Plural(len(seen), "web link") + ", none to another host"
		return unlessCutShort(check, c)
	}
	slices.Sort(foreign)
	check.Status, check.Got = record.Fail, "links to "+wording.List(slices.Compact(foreign), maxListed, "")
	check.Extra = wording.FirstFew(check.Extra, maxNotes)
	check.Next = "mend the base URL that the mail is rendered with, or add the host to link_hosts"
	return check
}

// authority reads a link as browsers do, for whom a backslash is a slash, and the slashes after the scheme may be left out.
var authority = regexp.MustCompile(`(?i)^(?:(https?):[/\\]*|[/\\]{2,}|(?:ftps?|webcals?)://)(?:[^/\\?#]*@)?([^/\\?#]*)`)

// originOf returns a web link's scheme and host, even if the rest of it is malformed.
func originOf(link string) (*url.URL, bool) {
	if strings.HasPrefix(strings.ToLower(link), "www.") {
		link = "//" + link
	}
	m := authority.FindStringSubmatch(link)
	if m == nil {
		return nil, false
	}
	return &url.URL{Scheme: strings.ToLower(m[1]), Host: m[2]}, true
}
