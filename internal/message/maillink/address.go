package maillink

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/sentproof/sentproof/internal/message/finding"
)

// blockedPorts are those of mail, shells and the like, which browsers refuse (the Fetch standard's "bad ports").
var blockedPorts = []string{"0", "21", "22", "23", "25", "53", "110", "143", "465", "587", "993", "995", "6000", "6666", "10080"}

// checkAddress reports a web URL whose host or port no reader can use.
func (l *Link) checkAddress(published bool, found *finding.List) {
	_, rest, _ := strings.Cut(l.URL, "://")
	authority := rest[:indexAnyOrEnd(rest, "/?#\\")]
	u := url.URL{Host: authority[strings.LastIndexByte(authority, '@')+1:]}
	host, port, name := strings.ToLower(strings.TrimSuffix(u.Hostname(), ".")), u.Port(), scheme(l.URL)
	var ip netip.Addr
	if host != "" && (host[len(host)-1] <= '9' || strings.Contains(host, ":")) {
		ip, _ = netip.ParseAddr(host)
	}
	unreachable := func(why string) { found.Add(finding.LinkUnreachable, l.place(), "%s %s", l.shown(), why) }
	switch {
	case name == "https" && port == "80", name == "http" && port == "443":
		found.Add(finding.LinkPort, l.place(), "%s asks for %s on port %s, which does not speak it", l.shown(), name, port)
	case ip.IsUnspecified(), host == "*", host == "+", host == "_":
		unreachable("has the address that a server listens on, not one that leads to it")
	case ip.IsMulticast(), ip.IsLinkLocalUnicast(), host == "255.255.255.255":
		unreachable("has an address that leads to no web server")
	case slices.Contains(blockedPorts, port), len(port) > 5, len(port) == 5 && port > "65535":
		unreachable("has a port that browsers refuse")
	case strings.HasSuffix(host, ".cluster.local"), strings.HasSuffix(host, ".svc"),
		strings.HasSuffix(host, ".compute.internal"), strings.HasSuffix(host, ".ec2.internal"):
		unreachable("has a name that only the servers beside it know")
	case published && (ip.IsPrivate() || isLoopback(l.URL) || !ip.IsValid() && !strings.Contains(host, ".") || strings.HasSuffix(host, ".internal")):
		unreachable("is on the sender's own network, and the message has left that")
	}
}

func indexAnyOrEnd(text, chars string) int {
	if i := strings.IndexAny(text, chars); i >= 0 {
		return i
	}
	return len(text)
}

// IsPublic says whether an address is at a domain that real people can have, unlike example.com or shop.test.
func IsPublic(address string) bool {
	domain := strings.ToLower(address[strings.LastIndexByte(address, '@')+1:])
	_, listed := publicsuffix.PublicSuffix(domain)
	return listed && !strings.Contains("."+domain, ".example.")
}

// isNearWeb says whether a scheme is http or https with a slip of the hand.
func isNearWeb(name string) bool {
	if name == "http" || name == "https" || len(name) < 3 {
		return false
	}
	ownLetters := strings.Trim(name, "htps") == "" && strings.Contains(name, "t") && strings.Contains(name, "p")
	return ownLetters || oneEditApart(name, "http") || oneEditApart(name, "https")
}

func oneEditApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1
}
