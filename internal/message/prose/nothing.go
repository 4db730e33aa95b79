package prose

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/placeholder"
)

// isNothing knows what languages print for a missing value. PHP prints Array for a list, and Odoo False for an empty field.
func isNothing(word string) bool {
	switch word {
	case "undefined", "null", "NULL", "None", "nil", "NaN", "nan", "NaT", "Array", "False":
		return true
	}
	return len(word) > 3 && (word[0] == 'u' || word[0] == 'n' || word[0] == 'N') &&
		(strings.HasPrefix(word, "undefined") && word != "undefinedness" || word == "nullnull" || word == "NoneNone" || strings.HasPrefix(word, "NaN"))
}

func mayBeNothing(first byte) bool {
	return first == 'u' || first|0x20 == 'n' || first == 'A' || first == 'F'
}

func (c *checker) checkNothing(start, end int) {
	before, after := c.around(start, end)
	if c.kind == HTML && strings.TrimSpace(before+after) == "" && c.text[start:end] == "None" {
		// In a table, the label is the cell before.
		above := strings.TrimRight(c.text[max(0, start-reach):start], " \n:")
		before = above[strings.LastIndexByte(above, '\n')+1:] + ": "
	}
	word, s := c.text[start:end], sentenceOf(before, after)
	if c.inAddress(start, end) || placeholder.IsGreeted(c.text, start) || s.isTechnical() {
		return
	}
	var missing bool
	switch word {
	case "null", "NULL", "None", "nil", "nan", "NaT":
		missing = s.wantsValue(word, c.kind)
	case "Array", "False":
		missing = s.greets() && s.endsClause || word == "Array" && s.endsClause && strings.Contains(s.gap(), ":") && s.previous(0) != "type"
	default: // these are hardly ever words
		missing = !s.mentions()
	}
	if missing {
		c.report(finding.Placeholder, start, end, unfilled)
	}
}

// sentence is what stands around a word.
type sentence struct {
	before, after string
	// earlier are the words before it in its sentence, and next the one after it, in lower case.
	earlier    []string
	next       string
	endsClause bool
}

func sentenceOf(before, after string) sentence {
	s := sentence{before: before, after: after}
	for _, end := range []string{". ", "! ", "? "} {
		if i := strings.LastIndex(before, end); i >= 0 {
			before = before[i+len(end):]
		}
	}
	s.earlier = wordsOf(before)
	rest := strings.TrimLeft(after, " \t\u00a0\"'”’")
	first, _ := utf8.DecodeRuneInString(rest)
	s.endsClause = rest == "" || strings.ContainsRune(".,;:!?)]。，！", first) || first == '-' && rest != after
	if later := wordsOf(rest); len(later) > 0 && !s.endsClause {
		s.next = later[0]
	}
	return s
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !isWordRune(r) })
}

// previous returns the word before, passing over so many others, or "".
func (s sentence) previous(skip int) string {
	if skip >= len(s.earlier) {
		return ""
	}
	return s.earlier[len(s.earlier)-1-skip]
}

// In these, NUL stands for the word.
var (
	code = regexp.MustCompile(`\w(?:Error|Exception)\b|(?i:\b(?:cannot|can't|can’t) (?:read|be|set|convert|access|call|destructure)\b)|` +
		`True\b.*False|[=!]=|= ?\x00|\w\(\)|["']: ?\x00|\x00 is not an? `)
	codeVerb = regexp.MustCompile(`(?i)\b(?:fix|fixes|fixed|handles?|returns?|returning|throws?|crash|crashes|defaults|typeof)\b[^.,:]{0,30}\x00`)
)

// isTechnical says whether the line reports an error or speaks of code, as mail from trackers and monitors does.
func (s sentence) isTechnical() bool {
	line := s.before + "\x00" + s.after
	// A shop has returns too, and they are someone's.
	return code.MatchString(line) || codeVerb.MatchString(line) && !slices.Contains(s.earlier, "your")
}

var (
	// identities are what a mail gives, and is no use without.
	identities = setOf(`name username number no id code pin otp password token link url email address order invoice ticket booking
		reservation receipt reference account workspace project team organization organisation company date expires
		bestellung rechnung commande facture pedido factura ordine código`)
	amounts = setOf("total subtotal amount price balance due quantity")
	// offers have a name before them: "the Pro plan".
	offers = setOf("plan subscription membership trial app community newsletter store shop family")
	// optional turns one of those into something that a person may well have none of.
	optional = setOf("promo promotion promotional discount coupon voucher referral gift middle po purchase vat tax phone end expiry expiration")
	units    = setOf(`second seconds minute minutes hour hours day days week weeks month months items points credits seats new unread
		usd eur gbp`)
	greetings    = setOf("hi hello hey dear welcome thanks congratulations morning hallo liebe lieber hola bonjour ciao olá hej")
	copulas      = setOf("is are was were be been being ist lautet est es")
	prepositions = setOf("to from by for on at with until in of")
	deeds        = setOf("invited shared sent commented mentioned added assigned replied requested wants liked joined left accepted posted")
	// termNouns make a term of the word before them.
	termNouns = setOf(`behavior behaviour behaviors behaviours variable variables reference references symbol symbols method function
		index offset constant property properties value values term terms state states type types field fields key keys error errors
		pointer pointers check checks hypothesis result results byte bytes character characters string safety island
		period duration scope role roles territory risk risks`)
	// qualifiers come before an adjective, or before a word that is spoken of.
	qualifiers = setOf(`a an is are was were be been being remain remains remained stay stays left leave leaves still yet otherwise as or and
		not considered become becomes word value keyword string literal s`)
)

// mentions says whether the word is used as English, as in "the behaviour is undefined".
func (s sentence) mentions() bool {
	if s.isValueOf(identities) || s.isValueOf(amounts) || s.isGlued() || units[s.next] {
		return false
	}
	previous := s.previous(0)
	qualified := qualifiers[previous] || len(previous) > 5 && strings.HasSuffix(previous, "ly") || previous == "it" || previous == "them"
	if previous == "the" || previous == "this" || previous == "some" || previous == "any" {
		return s.next != "" && !identities[s.next] && !offers[s.next]
	}
	return termNouns[s.next] || qualified && !strings.ContainsAny(s.gap(), ":,") && !deeds[s.next]
}

// gap returns what stands between the word and the one before.
func (s sentence) gap() string {
	return s.before[len(strings.TrimRightFunc(s.before, func(r rune) bool { return !isWordRune(r) })):]
}

func (s sentence) isGlued() bool {
	last, _ := utf8.DecodeLastRuneInString(s.before)
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(s.after, " \u00a0"))
	return last == '#' || unicode.Is(unicode.Sc, last) || first == '%' || first == '€' || last == '[' && first == ']' ||
		(last == '-' || last == '_') && first == '.' && len(s.after) > 1 && isLetter(s.after[1]) // a file's name
}

// isValueOf says whether the word is given as one of these things: "Order: x", "your code is x".
func (s sentence) isValueOf(nouns set) bool {
	switch {
	case strings.ContainsAny(s.gap(), ":："):
		return s.endsClause && nouns[s.previous(0)] && !optional[s.previous(1)]
	case copulas[s.previous(0)]:
		yours := slices.ContainsFunc(s.earlier, func(word string) bool { return word == "your" || word == "ihr" || word == "votre" || word == "tu" })
		return yours && slices.ContainsFunc(s.earlier, func(word string) bool { return nouns[word] }) &&
			(s.endsClause && !termNouns[s.previous(1)] || nouns[s.previous(1)] && !s.isIdiom())
	}
	return false
}

// isIdiom finds "null and void", "None of" and "undefined until".
func (s sentence) isIdiom() bool {
	return s.next == "of" || s.next == "other" || s.next == "until" || s.next == "and" && strings.Contains(s.after, "void")
}

func (s sentence) greets() bool {
	return len(s.earlier) <= 3 && slices.ContainsFunc(s.earlier, func(word string) bool { return greetings[word] })
}

// wantsValue says whether a word that is also English stands where a value belongs.
func (s sentence) wantsValue(word string, kind Kind) bool {
	// "Discount: None" and "Balance: nil" are answers.
	isAnswer := word == "None" || word == "nil"
	previous, spaced := s.previous(0), strings.TrimSpace(s.gap()) == ""
	switch {
	case s.isGlued(), s.next == strings.ToLower(word), s.greets() && s.endsClause, s.isValueOf(identities):
		return true
	case word == "nil":
		return spaced && identities[previous] && (s.endsClause || s.next == "has" || copulas[s.next])
	case s.isValueOf(amounts) && (!isAnswer || previous != "balance" && previous != "due"), units[s.next]:
		return true
	case previous == "your" && spaced && (offers[s.next] || identities[s.next]):
		return true
	case termNouns[s.next], s.isIdiom():
		return false
	case len(s.earlier) == 0 && s.endsClause:
		return strings.TrimSpace(s.before+s.after) == "" && (!isAnswer || kind == Subject) || !isAnswer && s.gap() == "("
	case len(s.earlier) == 0:
		later := append(wordsOf(s.after), "", "")
		return deeds[later[0]] && later[1] != "" || later[0] == "has" && deeds[later[1]] || !isAnswer && (later[0] == "has" || later[0] == "s")
	case strings.ContainsAny(s.gap(), ":："):
		return !isAnswer && s.endsClause
	case slices.ContainsFunc(s.earlier, func(word string) bool { return choosing[word] }):
		return false
	case word == "nan": // someone's grandmother
		return spaced && (identities[previous] || amounts[previous])
	}
	if !spaced {
		// It follows a name, and does not gloss a word.
		return !isAnswer && strings.HasSuffix(s.gap(), "(") && strings.HasPrefix(s.after, ")") && !strings.Contains(s.before, previous+" (")
	}
	if word == "None" { // a capital among small letters is Python's
		amongSmall := strings.HasSuffix(strings.TrimSpace(s.before), previous) && !qualifiers[previous] && s.previous(1) != "second"
		return amongSmall || identities[previous]
	}
	return identities[previous] || deeds[s.next] || prepositions[previous] && !s.isGerman()
}

// choosing words speak of a setting, which may well be None.
var choosing = setOf("set sets changed change select selected choose chose pick switch switched option options")

// isGerman says whether "null" may be the number.
func (s sentence) isGerman() bool {
	return s.previous(0) == "in" && !s.endsClause && strings.TrimSpace(s.after) != "" && strings.TrimSpace(s.after)[0] <= 'Z'
}
