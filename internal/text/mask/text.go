package mask

import "strings"

const space = " \t\r\n"

// hideNamed hides what the text itself shows to be a secret. In a title, such
// as "Forgot password: expired", a colon and a space announce none.
func (m *Masker) hideNamed(s string, title bool) string {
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
		if from, to := secretAfter(s, at, end, title); from < to {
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
func secretAfter(s string, start, end int, title bool) (from, to int) {
	word, rest := s[start:end], s[end:]
	switch {
	case strings.HasPrefix(rest, "://"):
		return credentials(s, end+len("://"))
	case strings.HasPrefix(rest, " ") && strings.EqualFold(word, "bearer"):
		if from, to = bare(s, end+1, ""); distinctive(s[from:to]) || strings.HasPrefix(s[from:to], Hidden) {
			return from, to
		}
	case strings.HasPrefix(rest, " ") && strings.HasPrefix(word, "--") && !strings.HasPrefix(rest, " -"):
		if secrecyOf(word) >= secretText {
			return value(s, end+1, "")
		}
	case hasPrefixFold(rest, "%3D"): // in a URL that is itself a parameter
		if secrecyOf(word) != public {
			return encodedValue(s, end+len("%3D"))
		}
	case !title || !strings.HasPrefix(rest, ": "):
		return assigned(s, start, end)
	}
	return 0, 0
}

// assigned finds the secret that is assigned to the key s[start:end], if any.
func assigned(s string, start, end int) (from, to int) {
	closed := skip(s, end, `\"']`)
	signAt := skip(s, closed, " \t")
	after := skip(s, signAt, ":=>")
	sign := s[signAt:after]
	if sign != ":" && sign != "=" && sign != "=>" && sign != ":=" {
		return 0, 0
	}
	kind, at := secrecyOf(s[start:end]), skip(s, after, " \t")
	tight, rest := sign == "=" && signAt == closed, s[at:]
	inURL := tight && start > 0 && strings.IndexByte("?&;#", s[start-1]) >= 0
	switch {
	case kind == public || kind == secretInURL && !inURL || rest == "":
		return 0, 0
	case tight && at > after:
		return 0, 0 // the value is empty, and the next word is not it
	case hasPrefixFold(rest, "http://") || hasPrefixFold(rest, "https://"):
		return 0, 0 // as in "Reset your password: https://…"
	case s[at] == '[' || s[at] == '{':
		return bracketed(s, at)
	case strings.IndexByte(`\"'`, s[at]) >= 0:
		return value(s, at, "")
	case kind == secretLine && closed == end && (!tight || hasPrefixFold(rest, "bearer ") || hasPrefixFold(rest, "basic ")):
		return at, until(s, at, "\r\n\"")
	case inURL:
		from, to = bare(s, at, "&#")
	case tight:
		from, to = bare(s, at, "&")
	case closed > end:
		from, to = bare(s, at, ",}]")
	default:
		if from, to = bare(s, at, ""); sign == ":" && at > after && inSentence(s, start, from, to) {
			return 0, 0
		}
	}
	if isHarmless(s[from:to], kind) {
		return 0, 0
	}
	return from, to
}

// inSentence knows a key and a plain word with more words on both sides, as in "bad token: it has expired".
func inSentence(s string, key, from, to int) bool {
	isLetter := func(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
	return key >= 2 && s[key-1] == ' ' && isLetter(s[key-2]) && to+1 < len(s) && s[to] == ' ' && isLetter(s[to+1]) &&
		!distinctive(s[from:to]) && strings.Trim(strings.ToLower(s[from:to]), "abcdefghijklmnopqrstuvwxyz") == ""
}

// isHarmless knows unquoted values that hold no secret.
func isHarmless(value string, kind secrecy) bool {
	switch strings.ToLower(value) {
	case "true", "false", "null", "nil", "none", "undefined", "nan":
		return true
	}
	return kind == secretText && strings.Trim(value, "0123456789") == ""
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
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
