// Package placeholder finds what a template engine should have replaced, and
// what one writes for a value that it was not given.
package placeholder

import (
	"iter"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/sentproof/sentproof/internal/message/phrase"
)

// longest is the length in bytes of the longest placeholder.
const longest = 120

// Match is one placeholder.
type Match struct {
	Text string
	// At is its offset in the text.
	At int
	// Certain is false where a person may have meant to write it.
	Certain bool
}

// The first group is syntax that only templates use; the second also occurs in prose and code.
var syntax = sync.OnceValue(func() *regexp.Regexp {
	const name = `[A-Za-z_][\w.]*`
	return regexp.MustCompile(`^(?:(` +
		`\{\{\{?[-~]?\s*[#/>^&]?\s*[.$@A-Za-z_][^{}\n]*\}\}\}?|` + // Go, Handlebars, Jinja, Liquid
		`\{%-?\s*[a-z][^{}\n]*%\}|<%[-=]?\s*[@A-Za-z_][^\n]*?%>|<\?(?:php|=)\s|\{!![^{}\n]+!!\}|` +
		`[$#]\{[a-z_][\w.]+\}|\{\$` + name + `\}|\{[a-z]+(?:[_.][a-z]+|[A-Z][a-z]+)+\}|` +
		`\*\|[A-Z][\w:]*\|\*|%%` + name + `%%|%(?:[A-Z][A-Z_]{3,}|[a-z]+(?:[_.][a-z]+)+)%|%\(` + name + `\)[sd]|` +
		`<no value>|%!\w?\([^()\n]*\)|\[object (?:Object|Promise)\]|#ZgotmplZ` +
		`)|(\$?\{` + name + `\}|\{\d\}|\[\[` + name + `\]\]|<nil>))`)
})

var greetings = phrase.NewList("hi |hello |hey |dear |welcome |thanks |hallo |hola |bonjour |ciao |olá |hej |cześć |привет |здравствуйте |")

// providerTags are filled in by an email provider, after the message has left its sender.
var providerTags = phrase.NewList("pm unsubscribe|resend unsubscribe url|amazonsesunsubscribeurl|asm |")

// The bytes that syntax starts with, and those that a missing name does.
var (
	opens         = [256]bool{'{': true, '%': true, '$': true, '#': true, '<': true, '[': true, '*': true}
	startsNothing = [256]bool{'u': true, 'n': true, 'N': true}
)

// InText yields the placeholders of a subject or body.
func InText(text string) iter.Seq[Match] {
	return func(yield func(Match) bool) {
		for i := 0; i < len(text); i++ {
			if !opens[text[i]] && (!startsNothing[text[i]] || i > 0 && text[i-1] > '$') {
				continue
			}
			m := matchSyntax(text, i)
			if m.Text == "" && (i == 0 || text[i-1] == ' ' || text[i-1] == '\n' || text[i-1] == '$') {
				m = matchNothing(text, i)
			}
			if m.Text != "" {
				if !yield(m) {
					return
				}
				i += len(m.Text) - 1
			}
		}
	}
}

func matchSyntax(text string, i int) Match {
	if !mayOpen(text[i:]) {
		return Match{}
	}
	groups := syntax().FindStringSubmatch(text[i:min(len(text), i+longest)])
	if groups == nil {
		return Match{}
	}
	m := Match{Text: strings.TrimSpace(groups[0]), At: i, Certain: groups[1] != "" || followsGreeting(text, i)}
	if text[i] == '%' && strings.Trim(m.Text[1:3], "0123456789ABCDEFabcdef") == "" && !strings.ContainsAny(m.Text, "_.") {
		return Match{} // percent-encoding
	}
	// GitHub Actions writes ${{ x }}, and TeX writes \begin{x}.
	glued := i > 0 && (text[i-1] == '$' && strings.HasPrefix(m.Text, "{{ ") && strings.Contains(m.Text, "."))
	if m.Text[0] == '{' && m.Text[1] != '{' && m.Text[1] != '%' && i > 0 && unicode.IsLetter(rune(text[i-1])) {
		glued = true
	}
	m.Certain = m.Certain && !glued && !providerTags.In(phrase.Of(m.Text))
	return m
}

// mayOpen is a cheap test that spares most characters the regular expression.
func mayOpen(text string) bool {
	if len(text) < 3 {
		return false
	}
	switch text[0] {
	case '{', '%':
		return text[1] != ' ' && (text[0] == '{' || text[1] > '9' || text[1] < '0')
	case '$', '#':
		return text[1] == '{' || text[1] == 'Z'
	case '<', '[', '*':
		return strings.IndexByte("%?n[o|", text[1]) >= 0
	}
	return false
}

// matchNothing finds what languages print for a missing name. Package prose knows the less certain places.
func matchNothing(text string, i int) Match {
	if c := text[i]; c != 'u' && c != 'n' && c != 'N' && c != '%' {
		return Match{}
	}
	for _, word := range []string{"undefined", "NaN", "null", "None", "nil", "%s"} {
		rest, ok := strings.CutPrefix(text[i:], word)
		if !ok || rest != "" && strings.IndexByte(" \n,.!:", rest[0]) < 0 {
			continue
		}
		endsClause := rest == "" || rest[0] != ' ' || strings.HasPrefix(rest[1:], word)
		if endsClause && followsGreeting(text, i) {
			return Match{Text: word, At: i, Certain: true}
		}
	}
	return Match{}
}

// IsGreeted says whether a missing name stands at an offset, which [InText] yields.
func IsGreeted(text string, at int) bool { return matchNothing(text, at).Text != "" }

func followsGreeting(text string, i int) bool {
	before := strings.TrimRight(text[max(0, i-32):i], " ,")
	word := before[strings.LastIndexAny(before, " \n")+1:]
	return !strings.ContainsAny(word, ".!:") && greetings.In(phrase.Of(word))
}

// secrets are the parameters that a link is useless without.
var secrets = phrase.NewList("token |code |key |id |uid |signature |sig |otp |")

// InURL returns the first placeholder of a URL.
func InURL(link string) (Match, bool) {
	decoded, err := url.PathUnescape(link)
	if err != nil {
		decoded = link
	}
	path, query, _ := strings.Cut(link, "?")
	for _, text := range slices.Compact([]string{link, decoded}) {
		for i := range len(text) {
			if !opens[text[i]] {
				continue
			}
			if m := matchSyntax(text, i); m.Text != "" {
				// A query may carry someone's search or code; a path does not.
				whole := i == 0 || text[i-1] == '/' || text[i-1] == '='
				if m.Text[0] == '{' || m.Text[0] == '$' {
					m.Certain = (m.Certain || whole && (text == link || i < len(path))) && !providerTags.In(phrase.Of(m.Text))
				}
				return m, true
			}
		}
	}
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		if segment, _, _ = strings.Cut(segment, ":"); isNothing(segment) {
			isHost := i == 0 || i == 2 && segments[1] == ""
			return Match{Text: segment, Certain: isHost || segment == "undefined" && !strings.Contains(strings.ToLower(path), "/docs/")}, true
		}
	}
	for pair := range strings.SplitSeq(query, "&") {
		name, value, assigned := strings.Cut(pair, "=")
		if isNothing(value) || assigned && value == "" {
			words := phrase.Of(strings.Replace(name, "Token", " token", 1))
			if secret := secrets.In(words); secret || value == "undefined" {
				return Match{Text: pair, Certain: secret && (value == "undefined" || strings.HasSuffix(string(words), " token ") && value != "" || name == "token")}, true
			}
		}
	}
	return Match{}, false
}

func isNothing(value string) bool {
	return value == "undefined" || value == "null" || value == "None" || value == "nil" || value == "NaN"
}
