package web

import (
	"regexp"
	"strings"
)

// patternToken is an escape, the opening of a lookahead, or one character.
var patternToken = regexp.MustCompile(`(?s)\\u[0-9a-fA-F]{4}|\\[upP]\{[^}]*\}|\\.|\(\?[=!]|.`)

// matchPattern matches an input's pattern, which is JavaScript's syntax with the v flag.
// read is false for what RE2 cannot express. Lookaheads at the start, as rules for
// passwords have them, are matched one by one.
func matchPattern(pattern, value string) (matches, read bool) {
	tokens := patternToken.FindAllString(strings.TrimPrefix(pattern, "^"), -1)
	switch valid, plain := checkTokens(tokens); {
	case !plain:
		return false, false
	case !valid:
		return true, true // a browser ignores it
	}
	matches = true
	for len(tokens) > 0 && (tokens[0] == "(?=" || tokens[0] == "(?!") {
		end, _ := scanGroup(tokens[1:])
		ahead, err := regexp.Compile("^(?:" + toRE2(tokens[1:1+end]) + ")")
		if err != nil || 1+end == len(tokens) {
			return false, false
		}
		matches = matches && ahead.MatchString(value) == (tokens[0] == "(?=")
		tokens = tokens[end+2:]
		if _, alternatives := scanGroup(tokens); alternatives {
			return false, false
		}
	}
	whole, err := regexp.Compile("^(?:" + toRE2(tokens) + ")$")
	return err == nil && matches && whole.MatchString(value), err == nil
}

// scanGroup returns where the present group ends, and whether it has alternatives of its own.
func scanGroup(tokens []string) (end int, alternatives bool) {
	depth := 0
	for i, token := range tokens {
		switch {
		case token[0] == '(':
			depth++
		case token == ")" && depth == 0:
			return i, alternatives
		case token == ")":
			depth--
		case token == "|" && depth == 0:
			alternatives = true
		}
	}
	return len(tokens), alternatives
}

// checkTokens says whether the v flag allows the pattern, which refuses much that older
// patterns have, such as [\w.-]. plain is false if it has operations on sets.
func checkTokens(tokens []string) (valid, plain bool) {
	const syntax, punctuation = `^$\.*+?()[]{}|/`, "&-!#%,:;<=>@`~"
	class := -1 // where the members of the open class begin
	for i, token := range tokens {
		next := ""
		if i+1 < len(tokens) {
			next = tokens[i+1]
		}
		switch {
		case len(token) == 2 && token[0] == '\\':
			known := syntax + "bBcdDfknrsStvwWx0123456789"
			if class >= 0 {
				known += punctuation + "q"
			}
			if !strings.Contains(known, token[1:]) {
				return false, true
			}
		case class < 0 && token == "[":
			if class = i + 1; next == "^" {
				class++
			}
		case class < 0 || i < class:
		case token == "]":
			class = -1
		case token == "[", token == next && (token == "-" || token == "&"):
			return false, false
		case token == "-":
			inRange := i > class && next != "]" && !isClassEscape(tokens[i-1]) && !isClassEscape(next)
			if !inRange || i-2 > class && tokens[i-2] == "-" {
				return false, true
			}
		case strings.ContainsAny(token[:1], "(){}/|"), token == next && strings.ContainsAny(token[:1], punctuation+"$*+.?^"):
			return false, true
		}
	}
	return class < 0, true
}

func isClassEscape(token string) bool {
	return len(token) > 1 && token[0] == '\\' && strings.ContainsAny(token[1:2], "dDsSwWpP")
}

func toRE2(tokens []string) string {
	var re2 strings.Builder
	for _, token := range tokens {
		if code, ok := strings.CutPrefix(token, `\u`); ok {
			token = `\x{` + strings.Trim(code, "{}") + `}`
		}
		re2.WriteString(token)
	}
	return re2.String()
}
