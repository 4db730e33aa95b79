package attachtext

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/sentproof/sentproof/internal/message/htmltext"
)

// Search says whether the text shows a phrase, case and white space aside.
// If it was not found and yet may be there, doubt says why.
func (t Text) Search(phrase string) (found bool, doubt string) {
	text, phrase := htmltext.FoldTyped(t.Text), htmltext.FoldTyped(phrase)
	if strings.Contains(text, phrase) {
		return true, ""
	}
	if !t.laidOut {
		return false, t.Unread
	}
	text, phrase = norm.NFKC.String(text), norm.NFKC.String(phrase)
	switch {
	case strings.Contains(text, phrase), matchesRespaced(text, phrase, false):
		return true, ""
	case matchesRespaced(text, phrase, true):
		return false, "its digits are there, but spaced so that they may be other numbers"
	case strings.ContainsFunc(phrase, isRightToLeft) && strings.ContainsFunc(text, isRightToLeft):
		return false, "a PDF does not keep right-to-left text in reading order"
	}
	return false, t.Unread
}

// matchesRespaced finds a phrase as whole words, whatever spaces and hyphenation the layout put in or left out.
func matchesRespaced(text, phrase string, inNumbers bool) bool {
	runes := []rune(phrase)
	var pattern strings.Builder
	if isSpacedScript(runes[0]) {
		pattern.WriteString(`(?:^|[^\pL\pN])`)
	}
	for i, r := range runes {
		next := runes[min(i+1, len(runes)-1)]
		switch {
		case r == ' ' && !inNumbers && i > 0 && unicode.IsDigit(runes[i-1]) && unicode.IsDigit(next):
			pattern.WriteString(" ")
		case r == ' ':
			pattern.WriteString(" ?")
		case i == len(runes)-1, next == ' ', !inNumbers && unicode.IsDigit(r) && unicode.IsDigit(next):
			pattern.WriteString(regexp.QuoteMeta(string(r)))
		case unicode.IsLetter(r) && unicode.IsLetter(next):
			pattern.WriteString(regexp.QuoteMeta(string(r)) + `(?:[-‐]? )?`)
		default:
			pattern.WriteString(regexp.QuoteMeta(string(r)) + " ?")
		}
	}
	if isSpacedScript(runes[len(runes)-1]) {
		pattern.WriteString(`(?:$|[^\pL\pN])`)
	}
	found, err := regexp.MatchString(pattern.String(), text)
	return found && err == nil
}

func isSpacedScript(r rune) bool {
	return unicode.IsDigit(r) || unicode.IsLetter(r) && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

func isRightToLeft(r rune) bool { return unicode.In(r, unicode.Hebrew, unicode.Arabic) }
