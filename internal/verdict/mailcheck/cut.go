package mailcheck

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/htmltext"
)

// reach is how many bytes beside a match are looked at.
const reach = 40

var (
	numberBefore = regexp.MustCompile(`(?:\p{Nd}+[.,']?)+$|\B[-−]\p{Sc}?$`)
	numberAfter  = regexp.MustCompile(`^(?:[.,']?\p{Nd}+)+`)
	zeroFraction = regexp.MustCompile(`^[.,]00?$`)
	// negations turn the word that they start into its opposite.
	negations = strings.Fields("un in im il ir non non- dis de des dé dés on nie не")
)

// CutFindings warns of a text that has a part only inside a longer number, or inside the part's opposite.
func CutFindings(place, text, part string) []inbox.Finding {
	folded := htmltext.FoldTyped(part)
	if folded == "" {
		return nil
	}
	first, _ := utf8.DecodeRuneInString(folded)
	last, _ := utf8.DecodeLastRuneInString(folded)
	text = htmltext.FoldTyped(text)
	var found []inbox.Finding
	for from := 0; ; {
		i := strings.Index(text[from:], folded)
		if i < 0 {
			return found
		}
		start, end := from+i, from+i+len(folded)
		rule, before, after := finding.NumberCut, text[max(start-reach, 0):start], ""
		if unicode.IsDigit(first) {
			before = numberBefore.FindString(before)
		} else if before = negation(before, first); before != "" {
			rule = finding.WordCut
		}
		if unicode.IsDigit(last) {
			after = numberAfter.FindString(text[end:min(end+reach, len(text))])
		}
		if before == "" && (after == "" || zeroFraction.MatchString(after)) {
			return nil
		}
		if found == nil {
			found = append(found, warning(rule, place, "%q matched only as a part of %q", part, before+folded+after))
		}
		from = start + 1
	}
}

// negation returns the prefix that a text ends in, if that negates the word that follows.
func negation(text string, next rune) string {
	prefix := text[len(strings.TrimRightFunc(strings.TrimSuffix(text, "-"), unicode.IsLetter)):]
	if unicode.IsLetter(next) && slices.Contains(negations, prefix) {
		return prefix
	}
	return ""
}
