package mask

import "strings"

const space = " \t\r\n"

// hideNamed hides what the text itself shows to be a secret.
func (m *Masker) hideNamed(s string) string {
	edit := editor{text: s}
	for at := 0; at < len(s); {
		if !inKey(s[at]) {
			at++
			continue
		}
		end := at
		for end < len(s) && inKey(s[end]) {
			end++
		}
		if from, to := secretAfter(s, at, end); from < to {
			edit.replace(from, to, m.standIn(s[from:to]))
			end = to
		}
		at = end
	}
	return edit.result()
}

func inKey(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-'
}

// secretAfter finds the secret that the word s[start:end] announces, if any.
func secretAfter(s string, start, end int) (from, to int) {
	word, rest := s[start:end], s[end:]
	switch {
	case strings.HasPrefix(rest, "://"):
		return credentials(s, end+len("://"))
	case strings.HasPrefix(rest, " ") && strings.EqualFold(word, "bearer"):
		if from, to = bare(s, end+1, ""); distinctive(s[from:to]) || strings.HasPrefix(s[from:to], Hidden) {
			return from, to
		}
		return 0, 0
	case strings.HasPrefix(rest, " ") && strings.HasPrefix(word, "--") && !strings.HasPrefix(rest, " -"):
		if secrecyOf(word) == public {
			return 0, 0
		}
		return value(s, end+1, "")
	}
	// An encoded "=" belongs to a URL that is itself a parameter.
	if len(rest) > 3 && strings.EqualFold(rest[:3], "%3D") && secrecyOf(word) != public {
		return encodedValue(s, end+3)
	}

	closed := skip(s, end, `\"']`)
	sign := skip(s, closed, " \t")
	after := skip(s, sign, ":=>")
	if sign := s[sign:after]; sign != ":" && sign != "=" && sign != "=>" && sign != ":=" {
		return 0, 0
	}
	kind, at := secrecyOf(word), skip(s, after, " \t")
	if kind == public || at == len(s) {
		return 0, 0
	}
	inQuery := s[sign:after] == "=" && sign == closed
	switch {
	case inQuery && at > after:
		return 0, 0 // the value is empty, and the next word is not it
	case s[at] == '[' || s[at] == '{':
		return bracketed(s, at)
	case strings.IndexByte(`\"'`, s[at]) >= 0:
		return value(s, at, "")
	case kind == secretLine && closed == end && (!inQuery || isScheme(s[at:until(s, at, space)])):
		return at, until(s, at, "\r\n\"")
	case inQuery && start > 0 && strings.IndexByte("?&;#", s[start-1]) >= 0:
		from, to = bare(s, at, "&#")
	case inQuery:
		from, to = bare(s, at, "&")
	case closed > end:
		from, to = bare(s, at, ",}]")
	default:
		from, to = bare(s, at, "")
	}
	if isHarmless(s[from:to], kind) {
		return 0, 0
	}
	return from, to
}

func isScheme(word string) bool {
	return strings.EqualFold(word, "bearer") || strings.EqualFold(word, "basic")
}

// isHarmless knows unquoted values that hold no secret, as in "Reset your password: https://…".
func isHarmless(value string, kind secrecy) bool {
	switch strings.ToLower(value) {
	case "true", "false", "null", "nil", "none":
		return true
	}
	return strings.HasPrefix(value, "http://") || strings.HasPrefix(value, "https://") ||
		kind == secretText && strings.Trim(value, "0123456789") == ""
}

// credentials finds the password of the URL whose authority starts at the
// offset. A user name that stands alone may be a key, so it counts as one.
func credentials(s string, at int) (from, to int) {
	authority := s[at:until(s, at, space+`/?#"<>\`)]
	end := strings.LastIndexByte(authority, '@')
	if end < 0 {
		return 0, 0
	}
	if colon := strings.IndexByte(authority[:end], ':'); colon >= 0 {
		return at + colon + 1, at + end
	}
	if user := authority[:end]; strings.Contains(user, "@") || strings.Contains(user, "%40") {
		return 0, 0
	}
	return at, at + end
}

// value finds a value in quotes, which may be escaped ones, or else a bare one.
func value(s string, at int, stops string) (from, to int) {
	open := skip(s, at, `\`)
	if open == len(s) || s[open] != '"' && s[open] != '\'' {
		return bare(s, at, stops)
	}
	depth, slashes := open-at, 0
	for to = open + 1; to < len(s) && s[to] != '\n'; to++ {
		if s[to] == s[open] && slashes%(2*depth+2) == depth {
			return open + 1, to - depth
		}
		if slashes++; s[to] != '\\' {
			slashes = 0
		}
	}
	return open + 1, to
}

// bare finds an unquoted value, without the punctuation of the sentence around it.
func bare(s string, at int, stops string) (from, to int) {
	return at, at + len(strings.TrimRight(s[at:until(s, at, space+`"<>\`+stops)], ".,;:)]}'`"))
}

func encodedValue(s string, at int) (from, to int) {
	for to = at; to < len(s) && strings.IndexByte(space+`"'<>\&#`, s[to]) < 0 && !strings.HasPrefix(s[to:], "%26"); {
		to++
	}
	return at, to
}

// bracketed finds the whole of a list or an object, or the rest of the line if it was cut short.
func bracketed(s string, at int) (from, to int) {
	depth := 0
	for to = at; to < len(s) && s[to] != '\n'; to++ {
		switch s[to] {
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth == 0 {
				return at + 1, to
			}
		}
	}
	return at + 1, to
}

// skip returns the offset of the first byte from there on that is not in the set.
func skip(s string, at int, set string) int { return len(s) - len(strings.TrimLeft(s[at:], set)) }

// until returns the offset of the first byte from there on that is in the set.
func until(s string, at int, set string) int {
	if n := strings.IndexAny(s[at:], set); n >= 0 {
		return at + n
	}
	return len(s)
}
