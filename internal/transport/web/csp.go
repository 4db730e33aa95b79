package web

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// policy is one Content-Security-Policy: the sources of each directive. A page must satisfy all of its policies.
type policy map[string][]string

func (p *Page) policies() []policy {
	policies := parsePolicies(strings.Join(p.Header.Values("Content-Security-Policy"), ","))
	if p.doc == nil {
		return policies
	}
	for _, meta := range p.doc.Find(`head meta[http-equiv="content-security-policy" i]`).EachIter() {
		for _, declared := range parsePolicies(meta.AttrOr("content", "")) {
			delete(declared, "sandbox") // it counts only in a header
			policies = append(policies, declared)
		}
	}
	return policies
}

func parsePolicies(text string) []policy {
	var policies []policy
	for one := range strings.SplitSeq(text, ",") {
		directives := policy{}
		for directive := range strings.SplitSeq(one, ";") {
			words := strings.Fields(directive)
			if len(words) > 0 && directives[strings.ToLower(words[0])] == nil {
				directives[strings.ToLower(words[0])] = words[1:]
			}
		}
		policies = append(policies, directives)
	}
	return policies
}

// sandboxes says whether a policy has a sandbox without the permission.
func sandboxes(policies []policy, permission string) bool {
	return slices.ContainsFunc(policies, func(p policy) bool {
		granted := func(word string) bool { return strings.EqualFold(word, permission) }
		return p["sandbox"] != nil && !slices.ContainsFunc(p["sandbox"], granted)
	})
}

func upgradesRequests(policies []policy) bool {
	return slices.ContainsFunc(policies, func(p policy) bool { return p["upgrade-insecure-requests"] != nil })
}

// forbids returns the directive that keeps a page from using a URL, or "".
func forbids(policies []policy, directive string, self, to *url.URL, redirected bool) string {
	for _, p := range policies {
		allows := func(source string) bool { return sourceAllows(source, self, to, redirected) }
		if sources := p[directive]; sources != nil && !slices.ContainsFunc(sources, allows) {
			return strings.TrimSpace(directive + " " + strings.Join(sources, " "))
		}
	}
	return ""
}

func checkFormAction(policies []policy, self, to *url.URL, redirected bool) error {
	directive := forbids(policies, "form-action", self, to, redirected)
	if directive == "" {
		return nil
	}
	what := "sending it"
	if redirected {
		what = "the redirect that answered it,"
	}
	return &BlockedError{
		Reason: fmt.Sprintf("the page's Content-Security-Policy has %q, which forbids %s to %s", directive, what, to.Redacted()),
		Remedy: "add " + originOf(to) + " to form-action",
	}
}

var hostSource = regexp.MustCompile(`(?i)^(?:([a-z][a-z0-9+.-]*)://)?(\*|(?:\*\.)?[a-z0-9.-]+)(?::(\*|\d+))?(/[^?#]*)?([?#].*)?$`)

// sourceAllows matches one source expression (CSP 3, 6.7.2). A path is not compared after a redirect.
func sourceAllows(source string, self, to *url.URL, redirected bool) bool {
	schemeFits := func(scheme string) bool {
		return strings.EqualFold(scheme, to.Scheme) || strings.EqualFold(scheme, "http") && to.Scheme == "https"
	}
	switch {
	case source == "*":
		return true
	case strings.EqualFold(source, "'self'"):
		source = originOf(self)
		if source == originOf(to) {
			return true
		}
	case strings.HasSuffix(source, ":"):
		return schemeFits(strings.TrimSuffix(source, ":"))
	}
	match := hostSource.FindStringSubmatch(source)
	if match == nil {
		return false
	}
	scheme, host, port, path := strings.ToLower(match[1]), strings.ToLower(match[2]), match[3], match[4]
	if scheme == "" {
		scheme = self.Scheme
	}
	if port == "" {
		port = portOf(&url.URL{Scheme: scheme})
	}
	name := strings.ToLower(to.Hostname())
	hostFits := host == name || strings.HasPrefix(host, "*") && strings.HasSuffix(name, host[1:])
	portFits := port == "*" || port == portOf(to) || port == "80" && portOf(to) == "443"
	if unescaped, err := url.PathUnescape(path); err == nil {
		path = unescaped
	}
	pathFits := redirected || path == "" || path == "/" || path == to.Path ||
		strings.HasSuffix(path, "/") && strings.HasPrefix(to.Path, path)
	return schemeFits(scheme) && hostFits && portFits && pathFits
}
