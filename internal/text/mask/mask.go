// Package mask hides secrets in what is shown or saved: credentials in URLs
// and headers, and the values of keys such as password, token and secret.
package mask

import (
	"encoding/json"
	"iter"
	"regexp"
	"strings"
)

// Hidden is shown in place of a secret. A [Masker] may add a tilde and a tag
// of letters and digits, to tell one secret from another.
const Hidden = "***"

var tagged = regexp.MustCompile(`\*\*\*~[0-9a-z]+`)

// Text hides the secrets in text, which may hold URLs, headers, JSON or log lines.
func Text(s string) string { return new(Masker).Text(s) }

// JSON hides the secrets in a JSON value, and keeps its order and layout.
// What is not JSON is treated as text, and comes back as a JSON string.
func JSON(value json.RawMessage) json.RawMessage { return new(Masker).JSON(value) }

// Masker remembers the secrets that it has hidden, and hides them too where
// they later stand without their key. It is not safe for concurrent use.
type Masker struct {
	// Tag, if set, names a secret in its stand-in, and stand-ins keep the tags that they have.
	Tag   func(secret string) string
	known map[string]bool
}

// Text is like the function [Text].
func (m *Masker) Text(s string) string { return m.hideKnown(m.hideNamed(s, false)) }

// Field masks the value of a header field.
func (m *Masker) Field(name, value string) string {
	if secrecyOf(name) >= secret {
		return m.standIn(value)
	}
	return m.Text(value)
}

// Untag replaces each tagged stand-in whose secret is found.
func Untag(s string, find func(tag string) (secret string, ok bool)) string {
	if !strings.Contains(s, Hidden+"~") {
		return s
	}
	return tagged.ReplaceAllStringFunc(s, func(standIn string) string {
		if secret, ok := find(standIn[len(Hidden)+1:]); ok {
			return secret
		}
		return standIn
	})
}

// Candidates returns all that a [Masker] could hide in the text, whatever it had seen before.
func Candidates(s string) []string {
	var found []string
	(&Masker{Tag: func(secret string) string { found = append(found, secret); return "0" }}).hideNamed(s, false)
	for _, word := range words(s) {
		if distinctive(word) {
			found = append(found, word)
		}
	}
	return found
}

func (m *Masker) standIn(secret string) string {
	if secret == "" || secret == Hidden {
		return secret
	}
	if strings.HasPrefix(secret, Hidden) && tagged.FindString(secret) == secret {
		if m.Tag == nil {
			return Hidden
		}
		return secret
	}
	if distinctive(secret) {
		if m.known == nil {
			m.known = map[string]bool{}
		}
		m.known[secret] = true
	}
	if m.Tag == nil {
		return Hidden
	}
	return Hidden + "~" + m.Tag(secret)
}

func (m *Masker) hideKnown(s string) string {
	if m.Tag == nil {
		s = Untag(s, func(string) (string, bool) { return Hidden, true })
	}
	if len(m.known) == 0 {
		return s
	}
	edit := editor{text: s}
	for at, word := range words(s) {
		if m.known[word] {
			edit.replace(at, at+len(word), m.standIn(word))
		}
	}
	return edit.result()
}

// distinctive says that a secret is unlikely to be an ordinary word or an
// address too, so that hiding it everywhere hides nothing else.
func distinctive(s string) bool {
	if _, domain, ok := strings.Cut(s, "@"); ok && strings.Contains(domain, ".") {
		return false
	}
	return len(s) >= 14 || len(s) >= 6 && strings.ContainsAny(s, "0123456789")
}

// words yields the words of prose and the parts of URLs, with their offsets.
func words(s string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := 0; at < len(s); {
			end := until(s, at, space+"\"'`/?&=#,;:()[]{}<>\\")
			if word := strings.TrimRight(s[at:end], "."); word != "" && !yield(at, word) {
				return
			}
			at = end + 1
		}
	}
}

// editor replaces stretches of a text, from left to right.
type editor struct {
	text string
	out  strings.Builder
	done int
}

func (e *editor) replace(from, to int, with string) {
	e.out.WriteString(e.text[e.done:from])
	e.out.WriteString(with)
	e.done = to
}

func (e *editor) result() string {
	if e.done == 0 {
		return e.text
	}
	return e.out.String() + e.text[e.done:]
}
