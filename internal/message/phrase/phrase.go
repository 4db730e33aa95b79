// Package phrase finds known phrases in the text of mail, in any script.
package phrase

import (
	"strings"
	"unicode"

	"github.com/sentproof/sentproof/internal/message/htmltext"
)

// Text is folded text with one space for each run of punctuation, and at both ends.
type Text string

// Of prepares text for matching.
func Of(text string) Text {
	words := strings.FieldsFunc(htmltext.Fold(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
	})
	return Text(" " + strings.Join(words, " ") + " ")
}

// Words returns the words of the text.
func (t Text) Words() []string { return strings.Fields(string(t)) }

// List is phrases in folded form, each followed by "|". A phrase matches at the
// start of a word, so a stem finds its inflections; a final space asks for a whole word.
type List string

// unspaced is the first byte in UTF-8 of Hebrew and of all later scripts, many
// of which write particles, or whole sentences, without spaces.
const unspaced = 0xD7

// In says whether the text has one of the phrases.
func (l List) In(text Text) bool {
	if len(text) <= len("  ") {
		return false
	}
	var starts [256]bool
	for i := 1; i < len(text); i++ {
		if text[i-1] == ' ' || text[i] >= unspaced {
			starts[text[i]] = true
		}
	}
	for phrase := range strings.SplitSeq(string(l), "|") {
		if phrase != "" && starts[phrase[0]] && has(string(text), phrase) {
			return true
		}
	}
	return false
}

func has(text, phrase string) bool {
	for from := 1; ; {
		i := strings.Index(text[from:], phrase)
		if i < 0 {
			return false
		}
		if text[from+i-1] == ' ' || phrase[0] >= unspaced {
			return true
		}
		from += i + 1
	}
}

// LastSentence returns the sentence that text ends in.
func LastSentence(text string) string {
	start := 0
	for i, r := range text {
		if endsSentence(text, i, r) {
			start = i + len(string(r))
		}
	}
	return text[start:]
}

// FirstSentence returns the sentence that text starts with.
func FirstSentence(text string) string {
	for i, r := range text {
		if endsSentence(text, i, r) {
			return text[:i]
		}
	}
	return text
}

func endsSentence(text string, i int, r rune) bool {
	switch r {
	case '.', '!':
		return i+1 == len(text) || text[i+1] == ' ' || text[i+1] == '\n'
	case '。', '！', '|', '•', '·':
		return true
	case '\n':
		return strings.HasPrefix(text[i:], "\n\n")
	}
	return false
}
