package mask

import (
	"regexp"
	"slices"
	"strings"
)

// labels are the words after which a mail or a page gives a secret. A label of several words is known by its last.
var labels = map[string]bool{
	"password": true, "passphrase": true, "passcode": true, "pin": true, "token": false, "secret": false, "key": false,
	"passwort": true, "kennwort": true, "contraseña": true, "senha": true, "passe": true, "wachtwoord": true, "lösenord": true,
	"hasło": true, "пароль": true, "パスワード": true, "密码": true, "密碼": true, "비밀번호": true,
}

// LearnProse is [Masker.Learn] for what people read, where a label and its value may be in two cells or on two lines.
func (m *Masker) LearnProse(text string) {
	m.Learn(text)
	lower := strings.ToLower(text)
	if namesCodeList(lower) {
		m.learnCodeLists(text)
	}
	if !mayHoldLabel(lower) {
		return
	}
	// waiting says that a label came last, and alone that it ended a short line.
	waiting, isPassword, alone := false, false, false
	for line := range strings.Lines(strings.ReplaceAll(text, "：", ": ")) {
		words := strings.Fields(line)
		for i := 0; i < len(words); i++ {
			word := words[i]
			name := strings.ToLower(strings.Trim(word, ":*_"))
			if labels[strings.TrimRight(name, ".,!")] {
				if value := valueBefore(words[:i]); looksLikePassword(value, false) {
					m.Add(value)
				}
			}
			if password, isLabel := labels[name]; isLabel {
				waiting, isPassword, alone = true, password, i == len(words)-1 && len(words) <= 4
				i += bridgeLength(words[i+1:])
				continue
			}
			if !waiting || slices.Contains([]string{"", "is", "ist", "lautet", "est", "es", "now", "=", "-", "–", "|"}, name) {
				continue
			}
			waiting = false
			value := unwrapped(word)
			if isPassword && looksLikePassword(value, alone && len(words) == 1) || opaque(value) && !strings.Contains(value, "://") || isLicenceKey(value) {
				m.Add(value)
			}
		}
	}
}

func unwrapped(word string) string {
	return strings.Trim(strings.TrimRight(word, ".,;"), `"'“”`+"`")
}

var (
	isLicenceKey = regexp.MustCompile(`^[A-Z0-9]{4,6}(-[A-Z0-9]{4,6}){2,}$`).MatchString
	// bridge matches what may stand between a label and its value: "(temporary)", "for Acme is", "has been reset to".
	bridge = regexp.MustCompile(`^(?:\([^)]*\):?|(?:for|für|pour|para)(?: \S*[^\s.!?:]){1,4}?(?: ?:| (?:is|ist|lautet|est|es):?)|` +
		`(?:has been|was) (?:set|reset|changed) to:?) `)
)

// bridgeLength counts the words after a label that only lead to its value.
func bridgeLength(words []string) int {
	const longest = 6
	return strings.Count(bridge.FindString(strings.Join(words[:min(len(words), longest)], " ")+" "), " ")
}

// valueBefore returns the X of "X is your password" and "use X as your new password", given the words before the label.
func valueBefore(words []string) string {
	const mostAdjectives = 2
	for at := len(words) - 1; at >= max(2, len(words)-1-mostAdjectives); at-- {
		if words[at] == "your" && (words[at-1] == "is" || words[at-1] == "as") {
			return unwrapped(words[at-2])
		}
	}
	return ""
}

func mayHoldLabel(lower string) bool {
	for label := range labels {
		if strings.Contains(lower, label) {
			return true
		}
	}
	return false
}

// looksLikePassword takes a plain word only if it has a line to itself, below its label.
func looksLikePassword(value string, alone bool) bool {
	switch {
	case strings.Contains(value, "://") || strings.Contains(value, Hidden) || !anyValue.covers(value):
		return false
	case isDigits(value):
		return len(value) >= Shortest
	case isWord(strings.Trim(value, "!?:()[]")):
		return alone && len(value) >= 6 && isLower(value[0]) && !isCommonWord(value)
	}
	return len(value) >= 6
}
