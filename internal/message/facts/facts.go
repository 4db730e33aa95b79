// Package facts finds the numbers, amounts, dates, times and addresses in a text, and
// compares them by value with those of other texts, however each is spelled.
package facts

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/sentproof/sentproof/internal/message/phrase"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// Kind is what a fact is, in a word.
type Kind string

// The kinds of fact.
const (
	Number  Kind = "number"
	Amount  Kind = "amount"
	Date    Kind = "date"
	Time    Kind = "time"
	Address Kind = "address"
)

// Fact is one value in a text.
type Fact struct {
	Kind Kind
	// Text is the fact as it was written, but with ASCII digits.
	Text string
	// Group is the run of numbers that the fact is part of, such as a phone number. It may be empty.
	Group string

	source     string
	start, end int
	// values are the ways to read the fact, each a key of a [Set]. The first is the likeliest.
	values []string
	// parts, if there are any, are the separate numbers that the text may be instead: "2 250".
	parts []Fact
	// slight facts, such as a number of two digits, can be given but are not asked for.
	slight bool
	// offsets are the minutes east of UTC that a time's zone may stand for.
	offsets []int
	// instant is set for the time of a timestamp with a zone.
	instant time.Time
}

// The beginnings of the keys of values. A number's key is its plain decimal form.
const (
	keyAddress = "address "
	keyWord    = "word "   // letters and digits together
	keyDigits  = "digits " // a group's digits together
	keyDate    = "date "   // 2026-03-04, ????-03-04 or 2026-03-??
	keyTime    = "time "   // 14:30
)

// letters leaves out the scripts that are written without spaces, whose words would run into an address.
const letters = `\p{Latin}\p{Cyrillic}\p{Greek}`

var (
	addressPattern = regexp.MustCompile(`[` + letters + `\w][` + letters + `\w.+'-]*@(?:[` + letters + `\d-]+\.)+(?:xn--[\w-]+|[` + letters + `]{2,})`)
	// A URL has a scheme, or starts with www, or is a domain with a path.
	urlPattern = regexp.MustCompile(`(?i:[a-z][a-z0-9+]*://|\bwww\.|\b(?:[a-z0-9-]+\.)+[a-z]{2,}(?::\d+)?/)[!#-;=?-~\p{Latin}]*`)
)

// Find returns the facts that a reader would take a text's word for, in order. Those in URLs are left out.
func Find(text string) []Fact {
	s := newScanner(text)
	s.takeURLs()
	return slices.DeleteFunc(s.scan(), func(f Fact) bool { return f.slight })
}

// Amounts returns those of a text's facts that are amounts of money.
func Amounts(text string) []Fact {
	if !newScanner(text).hasUnit() {
		return nil
	}
	return slices.DeleteFunc(Find(text), func(f Fact) bool { return f.Kind != Amount })
}

// Addresses returns the email addresses in a text, in lower case.
func Addresses(text string) []string {
	var found []string
	for word := range strings.FieldsSeq(text) {
		if strings.Contains(word, "@") {
			found = append(found, addressPattern.FindAllString(strings.ToLower(word), -1)...)
		}
	}
	return found
}

// Sentence returns the words around the fact.
func (f Fact) Sentence() string {
	const reach = 100
	before, after := f.source[max(f.start-reach, 0):f.start], f.source[f.end:min(f.end+reach, len(f.source))]
	before = phrase.LastSentence(before[strings.LastIndexByte(before, '\n')+1:])
	after, _, _ = strings.Cut(after, "\n")
	return wording.Excerpt(strings.ToValidUTF8(before+f.Text+phrase.FirstSentence(after), ""), 3*reach)
}

// scanner takes one kind of fact after another out of a text.
type scanner struct {
	source string
	// rest is the source, with zero bytes for what was taken.
	rest  []byte
	found []Fact
}

func newScanner(text string) *scanner {
	source := strings.Map(plainRune, text)
	return &scanner{source: source, rest: []byte(source)}
}

func (s *scanner) scan() []Fact {
	if !strings.ContainsAny(s.source, "0123456789@") {
		return nil
	}
	s.takeAddresses()
	s.takeUUIDs()
	s.takeTimestamps()
	s.takeDates()
	s.takeTimes()
	s.takeNumbers()
	slices.SortStableFunc(s.found, func(a, b Fact) int { return cmp.Compare(a.start, b.start) })
	return s.found
}

func (s *scanner) fact(kind Kind, start, end int, values ...string) Fact {
	return Fact{Kind: kind, Text: s.source[start:end], source: s.source, start: start, end: end, values: values}
}

func (s *scanner) take(f Fact) {
	s.found = append(s.found, f)
	clear(s.rest[f.start:f.end])
}

func (s *scanner) takeURLs() {
	if strings.Contains(s.source, "/") || strings.Contains(s.source, "www.") {
		for _, at := range urlPattern.FindAllIndex(s.rest, -1) {
			clear(s.rest[at[0]:at[1]])
		}
	}
}

func (s *scanner) takeAddresses() {
	if strings.Contains(s.source, "@") {
		for _, at := range addressPattern.FindAllIndex(s.rest, -1) {
			s.take(s.fact(Address, at[0], at[1], keyAddress+strings.ToLower(s.source[at[0]:at[1]])))
		}
	}
}

// plainRune gives digits, separators and spaces their ASCII forms, and drops what is invisible.
func plainRune(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return r
	case unicode.IsDigit(r):
		// Unicode keeps each script's digits together, from zero.
		zero := r
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (r-zero)%10
	case unicode.Is(unicode.Zs, r):
		return ' '
	case unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
		return -1
	case r == '٫':
		return '.'
	case r == '٬':
		return ','
	case r == '’':
		return '\''
	case r == '‐', r == '‑', r == '−':
		return '-'
	case r == '，':
		return r // it ends a clause, and does not group digits
	}
	return cmp.Or(width.LookupRune(r).Folded(), r)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// at returns the byte of what is left at i, or 0 outside the text.
func (s *scanner) at(i int) byte {
	if i < 0 || i >= len(s.rest) {
		return 0
	}
	return s.rest[i]
}

// standsAlone says that a match is not a piece of a longer number or word.
func (s *scanner) standsAlone(start, end int) bool {
	joins := func(i, step int) bool {
		c := s.at(i)
		return isDigit(c) || isLetter(c) && isDigit(s.at(i-step)) || c == '.' && isDigit(s.at(i+step)) && isDigit(s.at(i-step))
	}
	return !joins(start-1, -1) && !joins(end, 1)
}
