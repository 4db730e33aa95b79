package mask

import (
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
	if !mayHoldLabel(text) {
		return
	}
	// waiting says that a label came last, and alone that it ended a short line.
	waiting, isPassword, alone := false, false, false
	for line := range strings.Lines(strings.ReplaceAll(text, "：", ": ")) {
		words := strings.Fields(line)
		for i, word := range words {
			name := strings.ToLower(strings.Trim(word, ":*_"))
			if password, isLabel := labels[name]; isLabel {
				waiting, isPassword, alone = true, password, i == len(words)-1 && len(words) <= 4
				continue
			}
			if !waiting || slices.Contains([]string{"", "is", "ist", "lautet", "est", "es", "now", "=", "-", "–", "|"}, name) {
				continue
			}
			waiting = false
			value := strings.Trim(strings.TrimRight(word, ".,;"), `"'“”`+"`")
			if isPassword && looksLikePassword(value, alone && len(words) == 1) || opaque(value) && !strings.Contains(value, "://") {
				m.Add(value)
			}
		}
	}
}

func mayHoldLabel(text string) bool {
	text = strings.ToLower(text)
	for label := range labels {
		if strings.Contains(text, label) {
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
