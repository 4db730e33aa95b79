package diagnose

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const masked = "*"

// masker takes out of a text what a second rendering of the same mail would change.
type masker struct{ codes, traces []string }

var (
	urlStart = regexp.MustCompile(`(?i)[a-z][a-z0-9+.-]*://`)
	word     = regexp.MustCompile(`[A-Za-z0-9_-]+`)
	// groupedDigits is how a code is often shown: "123 456".
	groupedDigits = regexp.MustCompile(`\d+(\p{Zs}\d+)+`)
	// reference precedes an identifier that tells a reader which thing a mail is about.
	reference = regexp.MustCompile(`(?i)^\W*(order|invoice|ticket|booking|reservation|tracking|parcel|shipment|package|case|` +
		`receipt|payment|transaction|commit|build|job|incident|ref|reference)(_?id)?\W*$`)
	// filler may stand between the two, as in "order number is".
	filler = regexp.MustCompile(`(?i)^(\W*|(id|no|nr|number|is)\W*)$`)
)

func (m masker) text(s string) string {
	if len(m.codes) > 0 {
		s = groupedDigits.ReplaceAllStringFunc(s, func(groups string) string {
			if slices.Contains(m.codes, strings.Join(strings.Fields(groups), "")) {
				return masked
			}
			return groups
		})
	}
	var out strings.Builder
	out.Grow(len(s))
	var before [3]string
	for w := range strings.FieldsSeq(s) {
		if out.Len() > 0 {
			out.WriteByte(' ')
		}
		w = m.word(w, before)
		out.WriteString(w)
		before = [...]string{before[1], before[2], w}
	}
	return out.String()
}

func (m masker) word(w string, before [3]string) string {
	if strings.Contains(w, "://") {
		if at := urlStart.FindStringIndex(w); at != nil {
			return w[:at[0]] + m.url(w[at[0]:])
		}
	}
	if len(w) < 12 && !m.holdsKnown(w) {
		return w
	}
	return word.ReplaceAllStringFunc(w, func(part string) string {
		if m.isKnown(part) || isToken(part) && !followsReference(before[:]) {
			return masked
		}
		return part
	})
}

func followsReference(before []string) bool {
	for _, w := range slices.Backward(before) {
		if !filler.MatchString(w) {
			return reference.MatchString(w)
		}
	}
	return false
}

func (m masker) holdsKnown(w string) bool {
	within := func(known string) bool { return strings.Contains(w, known) }
	return slices.ContainsFunc(m.codes, within) || slices.ContainsFunc(m.traces, within)
}

func (m masker) isKnown(part string) bool {
	// A short trace ID may well be the order's number.
	return slices.Contains(m.codes, part) || slices.Contains(m.traces, part) && strings.ContainsFunc(part, unicode.IsLetter)
}

func splitOrigin(url string) (origin, rest string) {
	scheme, rest, ok := strings.Cut(url, "://")
	if !ok {
		return "", url
	}
	end := strings.IndexAny(rest+"/", "/?#")
	return scheme + "://" + rest[:end], rest[end:]
}

var (
	// escapedOrigin is that of a URL inside a parameter.
	escapedOrigin = regexp.MustCompile(`(?i)https?(://|%3A%2F%2F)(%3A|[\w.:-])+`)
	urlPart       = regexp.MustCompile(`[^/?&=#;,<>()\[\]"]+`)
	// secretName is a parameter or a folder whose value is a token, however short.
	secretName = regexp.MustCompile(`(?i)(token|secret|signature|nonce|hash|hmac|jwt|otp|expires|timestamp)$|^(sig|code|key|exp|ts)$`)
	secretPath = regexp.MustCompile(`(?i)reset|verif|confirm|activat|magic|login|invit|unsubscribe`)
	epoch      = regexp.MustCompile(`^1[5-9]\d{8}(\d{3})?$`)
)

func (m masker) url(url string) string {
	_, rest := splitOrigin(url)
	if strings.Contains(rest, "http") {
		rest = escapedOrigin.ReplaceAllString(rest, "")
	}
	var out strings.Builder
	before, end := "", 0
	for _, at := range urlPart.FindAllStringIndex(rest, -1) {
		part, separator := rest[at[0]:at[1]], rest[end:at[0]]
		out.WriteString(separator)
		switch {
		case m.isKnown(part), isLinkToken(part),
			separator == "=" && (secretName.MatchString(before) || epoch.MatchString(part)),
			separator == "/" && len(part) >= 6 && !isNumber(part) && (secretName.MatchString(before) || secretPath.MatchString(before)):
			out.WriteString(masked)
		default:
			out.WriteString(part)
		}
		before, end = part, at[1]
	}
	return out.String()
}

func isNumber(s string) bool { return strings.Trim(s, "0123456789") == "" }

var uuid = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func isLongHex(s string) bool { return len(s) >= 8 && strings.Trim(s, "0123456789abcdefABCDEF") == "" }

// isToken says whether a word of the text is too random for a person to read.
func isToken(s string) bool {
	return len(s) >= 12 && !isNumber(s) && (churn(s) >= 4 || isLongHex(s) || strings.Count(s, "-") >= 4 && uuid.MatchString(s)) ||
		len(s) >= 20 && !isNumber(s) && (churn(s) >= 2 || unpronounceable(s))
}

// isLinkToken is bolder than isToken, since nobody reads links. It keeps "41", "order41" and "INV-2026-0041".
func isLinkToken(s string) bool {
	return isToken(s) || len(s) >= 6 && !isNumber(s) && (churn(s) >= 2 || isLongHex(s))
}

// churn counts the turns that words and numbered names seldom take: from a
// digit to a letter, and from a capital to a small letter in mid-word. It adds
// those from a letter to a digit once there is one.
func churn(s string) int {
	odd, toDigit := 0, 0
	for i := 1; i < len(s); i++ {
		a, b := rune(s[i-1]), rune(s[i])
		switch {
		case a > unicode.MaxASCII || b > unicode.MaxASCII || i >= 3 && s[i-3] == '%' || i >= 2 && s[i-2] == '%':
		case unicode.IsDigit(a) && unicode.IsLetter(b):
			odd++
		case unicode.IsLetter(a) && unicode.IsDigit(b):
			toDigit++
		case unicode.IsLower(a) && unicode.IsUpper(b) && !startsWord(s[i+1:]):
			odd++
		}
	}
	if odd == 0 {
		return 0
	}
	return odd + toDigit
}

// startsWord says whether s goes on as the rest of a word in camel case does.
func startsWord(s string) bool {
	return len(s) >= 3 && strings.Trim(s[:3], "abcdefghijklmnopqrstuvwxyz") == "" && strings.ContainsAny(s[:3], "aeiouy")
}

// unpronounceable says whether s is one run of letters and digits with too few vowels for a word.
func unpronounceable(s string) bool {
	vowels := 0
	for _, c := range strings.ToLower(s) {
		if c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) {
			return false
		}
		if strings.ContainsRune("aeiou", c) {
			vowels++
		}
	}
	return len(s) >= 28 || vowels*3 < len(s)
}
