package prose

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/sentproof/sentproof/internal/message/finding"
)

// CheckEncoding reports UTF-8 that was read as Latin-1 or Windows-1252 and encoded again, and characters that were lost.
// Code and quotations are no excuse for either, and [Check] includes it.
func CheckEncoding(text, place string, found *finding.List) {
	c := checker{text: text, place: place, found: found}
	if i := strings.Index(text, "\uFFFD"); i >= 0 {
		c.report(finding.TextGarbled, i, i+len("\uFFFD"), "stands for a character that was lost")
	}
	// The bytes that start a character in UTF-8 are all letters from Â on, and those start with this byte.
	const lead = 0xC3
	for at := 0; ; at++ {
		i := strings.IndexByte(text[at:], lead)
		if i < 0 {
			return
		}
		at += i
		if meant, size := misread(text[at:]); size > 0 && isGarbled(meant, text[:at], text[at:at+size], text[at+size:]) {
			c.report(finding.TextGarbled, at, at+size, "is UTF-8 that was encoded twice, and should be "+string(meant))
			return // one shows the fault, and the text is full of them
		}
	}
}

// misread returns the character whose bytes text starts with, one letter for each, and the size of those letters.
func misread(text string) (meant rune, size int) {
	var bytes [utf8.UTFMax]byte
	for n := 0; n < len(bytes) && size < len(text); n++ {
		r, width := utf8.DecodeRuneInString(text[size:])
		b, ok := byte(r), r <= 0xFF
		if !ok {
			b, ok = charmap.Windows1252.EncodeRune(r)
		}
		if !ok || b < utf8.RuneSelf {
			break
		}
		bytes[n] = b
		size += width
		if meant, length := utf8.DecodeRune(bytes[:n+1]); length > 1 {
			return meant, size
		}
	}
	return 0, 0
}

// closing marks may follow a word.
const closing = "”“»«’‘›‹…–—®™©°²³†\u00a0\u00ad"

// isGarbled rules out a word that ends in an accent before a mark, as in „groß“, « été » and “IRMÃ”.
func isGarbled(meant rune, before, letters, after string) bool {
	first, size := utf8.DecodeRuneInString(letters)
	second, _ := utf8.DecodeRuneInString(letters[size:])
	previous, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	if _, more := misread(after); more > 0 {
		return true
	}
	switch first {
	case 'Â', 'Ã':
		return !unicode.IsUpper(previous) || unicode.IsLower(next) || !strings.ContainsRune(closing, second)
	case 'Ä', 'Å':
		return unicode.IsLower(previous) || unicode.IsLower(next) && second != '\u00a0' && second != '’'
	case 'ä', 'å', 'æ', 'ç', 'è', 'é', 'ã', 'ë', 'ì', 'í': // Chinese, Japanese and Korean
		return !strings.ContainsRune(closing, second) && !unicode.IsLetter(second) // Czech has "éšť"
	case 'â':
		return second != '\u00a0' && second != '…'
	}
	return meant >= 0x1F000 && meant < 0x20000 || meant >= 0xFE00 && meant <= 0xFFFF || first == 'á' && (second == 'º' || second == '»')
}
