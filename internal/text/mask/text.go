package mask

import "strings"

const space = " \t\r\n"

// span is the place of a secret in a text.
type span struct {
	from, to int
	reach    reach
	// guessed says that only its shape makes it a secret.
	guessed bool
	// entry is set for a secret that was found by its value.
	entry *entry
}

// scan finds what the text itself shows to be secrets. In a title, such as
// "Forgot password: expired", a colon and a space announce none.
func scan(s string, title bool) []span {
	var found []span
	urlEnd, encodedTo := 0, 0
	for at := 0; at < len(s); {
		if !inKey(s[at]) {
			at++
			continue
		}
		end := at
		for end < len(s) && inKey(s[end]) {
			end++
		}
		if isPlainWord(s, at, end) {
			at = end
			continue
		}
		if at >= urlEnd && strings.HasPrefix(s[end:], "://") {
			var tokens []span
			tokens, urlEnd = urlTokens(s, end+len("://"))
			found = append(found, tokens...)
		} else if at >= urlEnd {
			if token, ok := pathToken(s, at, end); ok {
				found = append(found, token)
			}
		}
		next := span{from: at, to: at + shapedKey(s[at:])}
		if next.to == at && at >= max(encodedTo, urlEnd) {
			var isLong bool
			if encodedTo, isLong = encodedEnd(s, at); isLong {
				next.to = encodedTo
			}
		}
		if next.to == at {
			if next.from, next.to = secretAfter(s, at, end, title); next.from < next.to {
				next.reach = secrecyOf(s[at:end]).reach()
			}
		}
		if next.from < next.to {
			found, end = append(found, next), max(end, next.to)
		}
		at = end
	}
	return found
}

// isPlainWord knows most words of prose, which are too short to be a secret and announce none, since another follows.
func isPlainWord(s string, start, end int) bool {
	const longest = 11 // the shortest key that is known by its shape has 12
	return end-start <= longest && end+1 < len(s) && s[end] == ' ' && isAlnum(s[end+1]) && s[start] != '-' &&
		!strings.EqualFold(s[start:end], "bearer") && s[start:end] != "PLAIN"
}

func inKey(c byte) bool {
	return isAlnum(c) || c == '_' || c == '-'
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
	case strings.HasPrefix(rest, " ") && word == "PLAIN":
		// What follows in capitals is another mechanism that a server offers.
		if from, to = bare(s, end+1, ""); strings.HasSuffix(s[:start], "AUTH ") && distinctive(s[from:to]) && s[from:to] != strings.ToUpper(s[from:to]) {
			return from, to
		}
	case strings.HasPrefix(rest, " ") && (word == "-u" || word == "--user"):
		from, to = value(s, end+1, "")
		if _, password, ok := strings.Cut(s[from:to], ":"); ok && !isDigits(password) && !strings.HasPrefix(password, "//") {
			return to - len(password), to
		}
	case strings.HasPrefix(rest, ">") && strings.HasSuffix(s[:start], "<"):
		if to = until(s, end, "<\n"); strings.HasPrefix(s[to:], "</") && secrecyOf(word) >= secret && !isHarmless(s[end+1:to], secret) {
			return end + 1, to
		}
	case strings.HasPrefix(rest, " ") && strings.HasPrefix(word, "--") && !strings.HasPrefix(rest, " -"):
		if secrecyOf(word) >= secretText {
			return value(s, end+1, "")
		}
	case hasPrefixFold(rest, "%3D"): // in a URL that is itself a parameter
		if start > 0 && s[start-1] == '%' && len(word) > 2 {
			word = word[2:]
		}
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
	// In HTML a key is itself a value, as in name="csrf" value="…".
	for _, attribute := range []string{" value=", " content="} {
		if closed > end && strings.HasPrefix(s[closed:], attribute) && secrecyOf(s[start:end]) >= secret {
			return value(s, closed+len(attribute), "")
		}
	}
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
	case kind == secretIfRandom && !inURL:
		const longest = 512 // a text of many such keys is not read again for each
		if from, to = value(s[:min(len(s), at+longest)], at, "&,}]"); kind.covers(s[from:to], false) {
			return from, to
		}
		return 0, 0
	case s[at] == '[' || s[at] == '{':
		return bracketed(s, at)
	case strings.IndexByte(`\"'`, s[at]) >= 0:
		return value(s, at, "")
	case sign == ":" && at > after && closed == end && isProse(s, start, end, at):
		return 0, 0
	case kind == secretLine && closed == end && (!tight || hasScheme(rest)):
		return at, until(s, at, "\r\n\"")
	case inURL:
		from, to = bare(s, at, "&#")
	case tight:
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

// isProse knows a colon that is only punctuation, as in "Season pass: Gold" and "bad token: it has expired".
func isProse(s string, start, end, at int) bool {
	const longestWord = 40
	from, to := bare(s[:min(len(s), at+longestWord)], at, "")
	word, next := s[start:end], s[from:to]
	afterWord := start >= 2 && s[start-1] == ' ' && isLetter(s[start-2])
	plain := isWord(next) && len(next) < 14 && !hasScheme(s[at:])
	switch {
	case strings.EqualFold(word, "pass"):
		const near = 80
		before := strings.ToLower(s[max(0, start-near):start])
		if strings.Contains(before, "user") || strings.Contains(before, "login") {
			return false
		}
		return afterWord || plain || strings.HasPrefix(next, "Test")
	case secrecyOf(word) == password:
		return afterWord && plain && to+1 < len(s) && s[to] == ' ' && isLetter(s[to+1])
	default:
		return afterWord && plain && isWord(word) && !strings.ContainsAny(word, "_-")
	}
}

func hasScheme(value string) bool {
	return hasPrefixFold(value, "bearer ") || hasPrefixFold(value, "basic ")
}

// isHarmless knows unquoted values that hold no secret.
func isHarmless(value string, kind secrecy) bool {
	switch strings.ToLower(value) {
	case "true", "false", "null", "nil", "none", "undefined", "nan":
		return true
	}
	return kind == secretText && isDigits(value) || kind == secretIfRandom && len(value) < Shortest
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
	for to = at; to < len(s); to++ {
		if c := s[to]; !isAlnum(c) && (strings.IndexByte(space+`"<>\`, c) >= 0 || strings.IndexByte(stops, c) >= 0 || strings.HasPrefix(s[to:], ellipsis)) {
			break
		}
	}
	return at, at + len(strings.TrimRight(s[at:to], ".,;:)]}'`"))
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
