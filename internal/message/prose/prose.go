// Package prose finds what a reader should never see in the words of a message: keys that were not translated,
// the debris of values, markup, and text that was encoded once too often.
//
// People write of all these things too, so each check asks what stands around its match.
package prose

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// Kind says where a text stands.
type Kind int

// The kinds of text.
const (
	// Subject is a subject, or a name in a header.
	Subject Kind = iota
	Plain
	// HTML is the text of an HTML body, with a line for each block.
	HTML
	// FileName is the name of an attachment.
	FileName
)

const (
	// reach is how many bytes on each side of a word are its context.
	reach = 120
	// maxURL is how far back the start of a URL is looked for.
	maxURL = 2000
	// maxSuspects bounds how many places of one text are looked at closely, by each check.
	maxSuspects = 2000
)

// checker reads one text.
type checker struct {
	text, place string
	kind        Kind
	found       *finding.List
	reported    []string
}

// Check reports the faults of a text that has no code or quotations in it.
func Check(text string, kind Kind, place string, found *finding.List) {
	c := checker{text: text, place: place, kind: kind, found: found}
	c.checkPatterns()
	c.checkWords()
	CheckEncoding(text, place, found)
}

// around returns the rest of the line on each side of a match, as far as it is in reach.
func (c *checker) around(start, end int) (before, after string) {
	before = c.text[max(0, start-reach):start]
	after, _, _ = strings.Cut(c.text[end:min(len(c.text), end+reach)], "\n")
	return before[strings.LastIndexByte(before, '\n')+1:], after
}

// report gives a match once, with the words around it, so that it can be found in the template.
func (c *checker) report(rule finding.Rule, start, end int, what string) {
	const shown = 40
	match := wording.Shorten(strings.TrimSpace(c.text[start:end]), 80)
	if slices.Contains(c.reported, match) {
		return
	}
	c.reported = append(c.reported, match)
	before, after := c.around(start, end)
	before = strings.ToValidUTF8(before[max(0, len(before)-shown):], "")
	context := wording.Excerpt(before+c.text[start:end]+wording.Shorten(after, shown), 160)
	// A person may have meant any of this, so nothing is certain.
	if context == match {
		c.found.AddIf(false, rule, c.place, "%q %s", match, what)
	} else {
		c.found.AddIf(false, rule, c.place, "%q %s, in %q", match, what, context)
	}
}

// wordUpTo returns the start of the word that an offset is in.
func (c *checker) wordUpTo(at int) string {
	before := c.text[max(0, at-maxURL):at]
	return before[strings.LastIndexAny(before, " \t\n\"<>")+1:]
}

// inURL says whether an offset is inside a URL, which has its own checks.
func (c *checker) inURL(at int) bool {
	before := c.wordUpTo(at)
	return strings.Contains(before, "://") || strings.HasPrefix(before, "www.") || len(before) == maxURL
}

// inAddress says whether a word is inside a URL or an email address.
func (c *checker) inAddress(start, end int) bool {
	_, after := c.around(start, end)
	after, _, _ = strings.Cut(after, " ")
	return c.inURL(start) || strings.Contains(c.wordUpTo(start)+after, "@")
}

// set is a set of words in lower case.
type set map[string]bool

func setOf(words string) set {
	s := set{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isAlphanumeric(c byte) bool { return (c|0x20)-'a' < 26 || c-'0' < 10 }
