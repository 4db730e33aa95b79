package mailcheck

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/finding"
)

var (
	// secretName is a parameter that lets its holder act, and publicName one, or a folder, that names a thing for all.
	secretName = regexp.MustCompile(`(?i)token|secret|ticket|nonce|^(?:\w+[_-])?(?:key|auth|otp|code)$`)
	publicName = regexp.MustCompile(`(?i)^(?:utm_|mc_cid$|cid$|gclid$|ref$|list$|v$|d$|p$|dp$)|campaign|product|article|newsletter|promo|coupon|` +
		`^(?:posts?|blog|news|items?|sku|events?|videos?|docs?|documents?|files?|assets?|commits?|issues?|forms?|list_?id|api_?key|client_?id)$`)
	tokenChars = regexp.MustCompile(`[\w+=.~-]{8,}`)
	hexToken   = regexp.MustCompile(`(?i)^(?:[0-9a-f]{12,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$`)
	consonants = regexp.MustCompile(`(?i)[^aeiouy\d]{5}`)
)

// isOpaque says whether a value looks random, as a slug, a word or a date does not.
func isOpaque(value string) bool {
	const digits = "0123456789"
	if hexToken.MatchString(value) {
		return strings.Trim(value, digits) != "" || len(value) >= 16
	}
	if len(value) < 16 || tokenChars.FindString(value) != value {
		return false
	}
	class := func(c byte) int {
		return slices.IndexFunc([]string{"09", "az", "AZ"}, func(span string) bool { return span[0] <= c && c <= span[1] })
	}
	// A capital and then a small letter start a word. Any other change of class is rare in one.
	changes, longest := 0, 0
	for piece := range strings.FieldsFuncSeq(value, func(r rune) bool { return class(byte(r)) < 0 }) {
		if len(piece) >= 20 && (hexToken.MatchString(piece) || strings.ContainsAny(piece, digits) && consonants.MatchString(piece)) {
			return true
		}
		longest = max(longest, len(piece))
		for i := 1; i < len(piece); i++ {
			if from, to := class(piece[i-1]), class(piece[i]); from != to && (from != 2 || to != 1) {
				changes++
			}
		}
	}
	return longest >= 8 && changes >= 5 && 5*changes >= len(value)
}

// tokenIndex remembers who first got each token.
type tokenIndex struct {
	first map[string]holder
	// given holds the words of the triggers. An ID that the test itself sent names a thing, such as an order.
	given map[string]bool
}

type holder struct {
	claim
	message string
}

func newTokenIndex(rec *record.Record) *tokenIndex {
	x := &tokenIndex{first: map[string]holder{}, given: map[string]bool{rec.TraceID: true}}
	for _, step := range rec.Steps {
		for _, word := range tokenChars.FindAllString(strings.ReplaceAll(step.Input, "=", " "), -1) {
			x.given[word] = true
		}
	}
	return x
}

// shared reports the links whose token someone else has too. People whom one step expects to share a message may.
func (x *tokenIndex) shared(message string, claims []claim, c inbox.Content) (found []inbox.Finding) {
	cta := ""
	if c.CTA != nil {
		cta = c.CTA.URL
	}
	reported := map[string]bool{}
	for _, link := range []struct{ what, url string }{
		{"call to action", cta}, {"unsubscribe link", c.Unsubscribe.Link}, {"unsubscribe link", c.Unsubscribe.Header},
	} {
		for _, token := range x.tokensOf(link.url, link.url != cta) {
			first, known := x.first[token]
			if !known {
				first = holder{claims[0], message}
				x.first[token] = first
			}
			i := slices.IndexFunc(claims, func(c claim) bool {
				return c.recipient != first.recipient && (message != first.message || c.step != first.step)
			})
			if i >= 0 && !reported[link.what] {
				reported[link.what] = true
				found = append(found, warning(finding.TokenShared, link.what,
					"%s and %s got the same token, so each can act for the other: %s", first.recipient, claims[i].recipient, link.url))
			}
		}
	}
	return found
}

// tokensOf returns what must be one person's alone in a link: each parameter that is named as a secret, and the
// other opaque values taken together, since a list's ID may stand beside a member's.
func (x *tokenIndex) tokensOf(link string, unsubscribes bool) (tokens []string) {
	u, err := url.Parse(link)
	if err != nil {
		return nil
	}
	var opaque, plain []string
	isToken := false
	add := func(name, value string) {
		switch {
		case publicName.MatchString(name):
		case isOpaque(value):
			opaque, isToken = append(opaque, value), isToken || !x.given[value]
		default:
			plain = append(plain, value)
		}
	}
	folder := ""
	for piece := range strings.FieldsFuncSeq(u.EscapedPath()+"/"+u.RawQuery+"/"+u.EscapedFragment(), func(r rune) bool { return strings.ContainsRune("/&?", r) }) {
		name, value, isParameter := strings.Cut(piece, "=")
		if !isParameter || strings.Trim(value, "=") == "" {
			name, value = folder, piece
		}
		folder = piece
		if decoded, err := url.PathUnescape(value); err == nil {
			value = strings.NewReplacer("/", "_", ":", ".").Replace(decoded)
		}
		// A code that is not opaque is a coupon's.
		looksSecret := isOpaque(value) || len(value) >= 8 && strings.ContainsAny(value, "0123456789") && !strings.HasSuffix(strings.ToLower(name), "code")
		if isParameter && looksSecret && secretName.MatchString(name) && !publicName.MatchString(name) {
			tokens = append(tokens, value)
		}
		add(name, value)
	}
	// Whoever unsubscribes may be named in plain beside the list's ID.
	if unsubscribes {
		opaque = append(opaque, plain...)
	}
	if isToken {
		tokens = append(tokens, strings.Join(opaque, " "))
	}
	return tokens
}
