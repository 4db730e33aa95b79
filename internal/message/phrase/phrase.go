// Package phrase finds known phrases in the text of mail, in any script.
package phrase

import (
	"bytes"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/sentproof/sentproof/internal/message/htmltext"
)

// Text is folded text with one space for each run of punctuation, and at both ends.
type Text string

// Of prepares text for matching.
func Of(text string) Text {
	var room [256]byte
	out := append(room[:0], ' ')
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9':
			out = append(out, c)
		case 'A' <= c && c <= 'Z':
			out = append(out, c|0x20)
		case c >= utf8.RuneSelf:
			// Folding may join this character to those before, so it takes the whole word.
			start := bytes.LastIndexByte(out, ' ') + 1
			end := len(text)
			if n := strings.IndexAny(text[i:], " \n"); n >= 0 {
				end = i + n
			}
			out = appendWords(out[:start], htmltext.Fold(string(out[start:])+text[i:end]))
			i = end - 1
		default:
			out = endWord(out)
		}
	}
	if len(out) == 1 {
		return "  "
	}
	return Text(endWord(out))
}

func appendWords(out []byte, folded string) []byte {
	for _, r := range folded {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) {
			out = utf8.AppendRune(out, r)
		} else {
			out = endWord(out)
		}
	}
	return out
}

func endWord(out []byte) []byte {
	if out[len(out)-1] == ' ' {
		return out
	}
	return append(out, ' ')
}

// Words returns the words of the text.
func (t Text) Words() []string { return strings.Fields(string(t)) }

// List is phrases to look for.
type List struct{ index func() *index }

// index files phrases under their first two bytes.
type index [256][]string

func slot(text string) byte { return text[0]*31 + text[1] }

// NewList takes phrases in folded form, each followed by "|". A phrase matches at the start
// of a word, so a stem finds its inflections; a final space asks for a whole word.
func NewList(phrases string) List {
	return List{sync.OnceValue(func() *index {
		var filed index
		for phrase := range strings.SplitSeq(strings.TrimSuffix(phrases, "|"), "|") {
			filed[slot(phrase)] = append(filed[slot(phrase)], phrase)
		}
		return &filed
	})}
}

// unspaced is the first byte in UTF-8 of Hebrew and of all later scripts, many
// of which write particles, or whole sentences, without spaces.
const unspaced = 0xD7

// In says whether the text has one of the phrases.
func (l List) In(text Text) bool {
	filed := l.index()
	for i := 1; i < len(text)-1; i++ {
		if text[i-1] != ' ' && text[i] < unspaced {
			continue
		}
		rest := string(text[i:])
		for _, phrase := range filed[slot(rest)] {
			if strings.HasPrefix(rest, phrase) {
				return true
			}
		}
	}
	return false
}

// LastSentence returns the sentence that text ends in.
func LastSentence(text string) string {
	for end := len(text); end > 0; {
		r, size := rune(text[end-1]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeLastRuneInString(text[:end])
		}
		if endsSentence(text, end-size, r) {
			return text[end:]
		}
		end -= size
	}
	return text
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
