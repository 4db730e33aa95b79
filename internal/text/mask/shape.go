package mask

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// reach says which values of some origin are hidden without their key too.
type reach int

const (
	distinctValue reach = iota
	// wordValue is for passwords, which may be plain words.
	wordValue
	anyValue
)

func (r reach) covers(value string) bool {
	if _, domain, ok := strings.Cut(value, "@"); ok && isHostName(domain) {
		return false
	}
	return r == anyValue || distinctive(value) || r == wordValue && (isDigits(value) || len(value) >= 6 && !isCommonWord(value))
}

var isHostName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*\.[a-zA-Z]{2,}$`).MatchString

// distinctive says that a value is unlikely to be an ordinary word, so that hiding it everywhere hides nothing else.
func distinctive(s string) bool { return len(s) >= 14 || len(s) >= 6 && !isWord(s) }

// isWord knows words, capitalised or not, and words that hyphens, underscores or apostrophes join.
func isWord(s string) bool {
	for i := range len(s) {
		if isDigit(s[i]) || i > 0 && isUpper(s[i]) && isLower(s[i-1]) || s[i] < 0x80 && !inKey(s[i]) && s[i] != '\'' && s[i] != ' ' {
			return false
		}
	}
	return true
}

// isCommonWord knows what forms and logs say of a password, and what tests use for one.
func isCommonWord(s string) bool {
	return slices.Contains([]string{
		"password", "secret", "changed", "updated", "expired", "expires", "invalid", "required", "missing", "incorrect", "confirm",
		"unchanged", "hidden", "redacted", "filtered", "example", "pending", "please", "success", "failed", "forgot", "change",
		"continue", "submit", "remember", "username", "instructions", "recovery", "requested", "request", "security", "requirements",
	}, strings.ToLower(s))
}

var isUUID = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`).MatchString

// opaque tells a random token from words, slugs and numbers: it keeps changing between digits, capitals and small letters.
func opaque(s string) bool {
	const shortest, longestWord = 16, 24
	if len(s) < shortest {
		return false
	}
	changes, run := 0, 0
	mixed := false
	for i := range len(s) {
		if !isAlnum(s[i]) {
			run, mixed = 0, false
			continue
		}
		if run++; run > 1 && (isDigit(s[i]) != isDigit(s[i-1]) || isUpper(s[i]) && isLower(s[i-1])) {
			changes++
			mixed = mixed || isDigit(s[i]) != isDigit(s[i-1])
		}
		if run >= shortest && mixed || run > longestWord {
			return true
		}
	}
	return 4*changes >= len(s) || isUUID(s)
}

// keyShape matches the keys whose issuers give them a prefix, and private keys.
var keyShape = regexp.MustCompile(`^(?:[sr]k_(?:live|test)_\w{4,}|sk-[\w-]{20,}|whsec_[\w+/]{8,}=*|gh[pousr]_\w{16,}|github_pat_\w{16,}|` +
	`glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|SG\.[\w-]{8,}\.[\w-]{8,}|key-[0-9a-f]{32}|` +
	`eyJ[\w-]{6,}\.[\w-]{6,}\.[\w-]*|-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\]*(?:-----END [A-Z ]*PRIVATE KEY-----)?)`)

// shapedKey returns the length of the key with which a text begins, or 0.
func shapedKey(s string) int {
	if len(s) >= 3 {
		switch s[:3] {
		case "sk_", "rk_", "sk-", "whs", "ghp", "gho", "ghu", "ghs", "ghr", "git", "glp", "xox", "AKI", "ASI", "AIz", "SG.", "key", "eyJ", "---":
			return len(keyShape.FindString(s))
		}
	}
	return 0
}

// minEncoded is the length from which base64 is hidden unread, since it may be a whole mail.
const minEncoded = 256

// encodedEnd returns the end of the base64 at an offset, which a form may have escaped.
func encodedEnd(s string, at int) (end int, isLong bool) {
	for end = at; end < len(s) && (isAlnum(s[end]) || s[end] == '+' || s[end] == '/' || s[end] == '%'); {
		end++
	}
	// In a form's text, a plus is a space.
	return end, end-at >= minEncoded && strings.Count(s[at:end], "+")+strings.Count(s[at:end], "%") < (end-at)/12 && !isWord(s[at:end])
}

// urlTokens finds the tokens in the path, the query and the fragment of the URL whose authority starts at an offset.
func urlTokens(s string, at int) (found []span, end int) {
	end = until(s, at, space+"\"'<>\\`")
	announced := false
	for at = until(s[:end], at, "/?#"); at < end; {
		inPath := s[at] == '/'
		from := at + 1
		at = until(s[:end], from, "/?#&;")
		if name := strings.IndexByte(s[from:at], '='); name >= 0 && !inPath {
			from += name + 1
		}
		part, _, _ := strings.Cut(s[from:at], ellipsis)
		part = strings.TrimRight(part, ".,:)]}!")
		switch lower := strings.ToLower(part); {
		case strings.Contains(part, "@") || strings.Contains(part, "%40") || strings.Contains(part, Hidden) || isFileName(lower):
		case !inPath && (strings.HasPrefix(lower, "http%3a") || strings.HasPrefix(lower, "https%3a")):
			found = append(found, nestedTokens(s, from, from+len(part))...)
		case opaque(part), announced && inPath && len(part) >= 6 && strings.ContainsAny(part, "0123456789") && !isSlug(part):
			found = append(found, span{from: from, to: from + len(part), guessed: true})
		default:
			announced = announced || announcesToken(lower)
		}
	}
	return found, end
}

var escapedDelimiter = regexp.MustCompile(`(?i)%(2F|3F|26|3D|23)`)

// nestedTokens finds the tokens of a URL that is itself a parameter.
func nestedTokens(s string, from, to int) (found []span) {
	start := from
	for _, next := range append(escapedDelimiter.FindAllStringIndex(s[from:to], -1), []int{to - from, to - from}) {
		if opaque(s[start : from+next[0]]) {
			found = append(found, span{from: start, to: from + next[0], guessed: true})
		}
		start = from + next[1]
	}
	return found
}

func announcesToken(part string) bool {
	return slices.ContainsFunc([]string{
		"reset", "passw", "verif", "confirm", "activat", "invit", "magic", "token", "login", "signin", "sign-in", "auth", "recover", "unlock", "unsub",
	}, func(stem string) bool { return strings.Contains(part, stem) })
}

func isFileName(part string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".ico", ".css", ".js", ".woff", ".woff2"}, path.Ext(part))
}

var isSlug = regexp.MustCompile(`^([a-z]+[-_])+\d{1,4}$`).MatchString

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isUpper(c byte) bool    { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool    { return 'a' <= c && c <= 'z' }
func isLetter(c byte) bool   { return isLower(c) || isUpper(c) }
func isAlnum(c byte) bool    { return isLetter(c) || isDigit(c) }
func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
