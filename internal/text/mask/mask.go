// Package mask hides secrets in what is shown or saved. It finds them by the key or label beside
// them, by their shape and by their place in a URL, and then hides each by value wherever it stands.
package mask

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Hidden is shown in place of a secret. A tilde and a tag of letters and digits may follow, to tell one secret from another.
const Hidden = "***"

var tagged = regexp.MustCompile(`\*\*\*~([0-9]*)[0-9a-z]*`)

// Text hides the secrets in text, which may hold URLs, headers, JSON or log lines.
func Text(s string) string { return new(Masker).Text(s) }

// JSON hides the secrets in a JSON value, and keeps its order and layout.
// What is not JSON is treated as text, and comes back as a JSON string.
func JSON(value json.RawMessage) json.RawMessage { return new(Masker).JSON(value) }

// Find returns what a text itself shows to be secrets.
func Find(s string) []string {
	var found []string
	for _, at := range scan(s, false) {
		found = append(found, s[at.from:at.to])
	}
	return found
}

// Match is one appearance of a secret.
type Match struct {
	// Secret is the value as it was first seen, and Serial counts the secrets in that order.
	Secret string
	Serial int
	// Text is how it is written here: escaped, say, or cut short.
	Text string
	// Number says that it is a number of JSON.
	Number bool
}

// Masker remembers secrets, and hides them wherever they stand. The zero value
// shows every secret as [Hidden] alone. It is not safe for concurrent use.
type Masker struct {
	// Tag, if set, names a secret in its stand-in.
	Tag func(Match) string

	known dictionary
	kept  map[string]bool
	// Serials are given out when the first secret is hidden, so that they avoid those of stand-ins that were seen.
	unnumbered []*entry
	taken      map[int]bool
	serial     int
}

// New returns a masker that numbers secrets, so that different values look different.
func New() *Masker {
	return &Masker{Tag: func(match Match) string { return strconv.Itoa(match.Serial) }}
}

// Keep names values that look like tokens and are none, such as trace IDs.
func (m *Masker) Keep(values ...string) {
	if m.kept == nil {
		m.kept = map[string]bool{}
	}
	for _, value := range values {
		m.kept[value] = true
	}
}

// Add makes a value a secret, whatever it looks like.
func (m *Masker) Add(secret string, otherSpellings ...string) {
	if !isHidden(secret) {
		m.known.index(m.note(secret, anyValue), append(Spellings(secret), otherSpellings...))
	}
}

// Knows says whether a value was learned as a secret.
func (m *Masker) Knows(value string) bool { return m.known.entries[value] != nil }

// Learn remembers the secrets that a text shows.
func (m *Masker) Learn(s string) { m.learn(s, scan(s, false)) }

func (m *Masker) learn(s string, found []span) {
	m.reserve(s)
	for _, at := range found {
		// What was cut short is the beginning of a secret, which may be known whole.
		if text := s[at.from:at.to]; !isHidden(text) && !m.isKept(text, at) && !strings.HasPrefix(s[at.to:], ellipsis) {
			m.note(text, at.reach)
		}
	}
}

func (m *Masker) isKept(text string, at span) bool { return at.guessed && m.kept[text] }

func (m *Masker) note(secret string, reach reach) *entry {
	e, isNew := m.known.add(secret)
	if isNew {
		m.unnumbered = append(m.unnumbered, e)
	}
	if !e.everywhere && !m.kept[secret] && reach.covers(secret) {
		m.known.index(e, Spellings(secret))
		// The token of "Bearer TOKEN" also stands alone.
		if _, token, _ := strings.Cut(secret, " "); hasScheme(secret) && distinctive(token) {
			m.known.index(e, Spellings(token))
		}
	}
	return e
}

func (m *Masker) reserve(s string) {
	if !strings.Contains(s, Hidden+"~") {
		return
	}
	if m.taken == nil {
		m.taken = map[int]bool{}
	}
	for _, match := range tagged.FindAllStringSubmatch(s, -1) {
		serial, _ := strconv.Atoi(match[1]) // 0 is nobody's
		m.taken[serial] = true
	}
}

// Text is like the function [Text].
func (m *Masker) Text(s string) string { return m.text(s, false) }

func (m *Masker) text(s string, title bool) string {
	found := scan(s, title)
	m.learn(s, found)
	found = slices.DeleteFunc(found, func(at span) bool { return m.isKept(s[at.from:at.to], at) })
	found = append(found, m.known.find(s)...)
	slices.SortStableFunc(found, func(a, b span) int { return cmp.Or(a.from-b.from, b.to-a.to) })
	edit := editor{text: s}
	for i := 0; i < len(found); {
		whole := found[i]
		for i++; i < len(found) && found[i].from < whole.to; i++ {
			if found[i].to > whole.to {
				whole.to, whole.entry = found[i].to, nil
			} else if found[i].to == whole.to && found[i].from == whole.from {
				whole.entry = cmp.Or(whole.entry, found[i].entry)
			}
		}
		edit.replace(whole.from, whole.to, m.standIn(whole.entry, s[whole.from:whole.to], false))
	}
	return edit.result()
}

// Found returns the known secrets of a text, as they are written there.
func (m *Masker) Found(s string) []string {
	var texts []string
	for _, at := range m.known.find(s) {
		texts = append(texts, s[at.from:at.to])
	}
	return texts
}

// Field masks the value of a header field or of a form's field.
func (m *Masker) Field(name, value string) string {
	if kind := secrecyOf(name); kind.covers(value, false) {
		return m.standIn(m.noteValue(value, kind), value, false)
	}
	return m.Text(value)
}

func (m *Masker) noteValue(value string, kind secrecy) *entry {
	if m.reserve(value); isHidden(value) {
		return nil
	}
	return m.note(value, kind.reach())
}

// standIn returns what is shown for a secret, which is new if its entry is nil.
func (m *Masker) standIn(e *entry, text string, number bool) string {
	if isHidden(text) {
		return text
	}
	if m.Tag == nil {
		return Hidden
	}
	if e == nil {
		e = m.note(text, distinctValue)
	}
	m.Number()
	return Hidden + "~" + m.Tag(Match{Secret: e.secret, Serial: e.serial, Text: text, Number: number})
}

// Number gives the secrets that are known by now their serials, which no stand-in that is seen later can change.
func (m *Masker) Number() {
	for _, next := range m.unnumbered {
		for m.serial++; m.taken[m.serial]; {
			m.serial++
		}
		next.serial = m.serial
	}
	m.unnumbered = nil
}

// isHidden says that a text has nothing left to hide.
func isHidden(s string) bool {
	return strings.Trim(s, "*") == "" || strings.HasPrefix(s, Hidden) && tagged.FindString(s) == s
}

// Untag puts secrets back into masked JSON. find returns a tag's text, and whether that is a number.
func Untag(doc json.RawMessage, find func(tag string) (match Match, ok bool)) json.RawMessage {
	s := string(doc)
	edit := editor{text: s}
	for _, at := range tagged.FindAllStringIndex(s, -1) {
		from, to := at[0], at[1]
		switch match, ok := find(s[from+len(Hidden)+1 : to]); {
		case !ok:
		case match.Number && from > edit.done && to < len(s) && s[from-1] == '"' && s[to] == '"':
			edit.replace(from-1, to+1, match.Text)
		default:
			edit.replace(from, to, inQuotes(quote(match.Text)))
		}
	}
	return json.RawMessage(edit.result())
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
