// Package search finds stored mail by Mailpit's search syntax, with the
// further filters trace:, rcpt: and header:.
package search

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/serve/store"
)

const (
	// MaxLength is the longest query, in bytes.
	MaxLength = 4096
	// MaxTerms is the most terms that a query may have.
	MaxTerms = 64
)

// Query is a parsed search. All its terms must hold, so the zero value finds every message.
type Query struct {
	conditions []condition
}

// word is a query's text between spaces, with its quotes taken off.
type word struct {
	text    string
	negated bool
	// quoted says that the word had a quote.
	quoted bool
}

// IsEmpty says whether the query has no terms.
func (q Query) IsEmpty() bool { return len(q.conditions) == 0 }

// Parse reads a query. A date that names no time zone is in the given one.
func Parse(text string, zone *time.Location) (Query, error) {
	q, unread, err := ParseLoosely(text, zone)
	if len(unread) > 0 {
		return Query{}, unread[0]
	}
	return q, err
}

// ParseLoosely is [Parse] as in Mailpit, which passes over a filter whose value it cannot read. It
// says what is wrong with each of those. Since that widens a search, nothing may be changed by one.
func ParseLoosely(text string, zone *time.Location) (q Query, unread []error, err error) {
	if len(text) > MaxLength {
		return Query{}, nil, fmt.Errorf("the search is %d bytes long, and the limit is %d", len(text), MaxLength)
	}
	words := joinValues(split(text), zone)
	if len(words) > MaxTerms {
		return Query{}, nil, fmt.Errorf("the search has %d terms, and the limit is %d", len(words), MaxTerms)
	}
	for _, w := range words {
		c, err := w.condition(zone)
		if err != nil {
			unread = append(unread, fmt.Errorf("search term %q: %w", w.text, err))
		}
		// Mailpit takes a filter, a state or a part that it does not know for a word.
		if name, value := w.filter(); err != nil && value != "" && (name == "is" || name == "has" || filter(name, zone) == nil) {
			c, err = anywhere(w.text), nil
		}
		if c.negated = w.negated; err != nil {
			c = condition{onItem: func(store.Item) bool { return true }}
		}
		q.add(c)
	}
	return q, unread, nil
}

// add keeps the terms that decode the body last, so that they see few messages.
func (q *Query) add(c condition) {
	if c.decodes {
		q.conditions = append(q.conditions, c)
	} else {
		q.conditions = slices.Insert(q.conditions, 0, c)
	}
}

func (q Query) matches(m *Mail) bool {
	for _, c := range q.conditions {
		if holds := c.onItem != nil && c.onItem(m.Item()) || c.holds != nil && c.holds(m); holds == c.negated {
			return false
		}
	}
	return true
}

// joinValues reads "subject: Invite" as "subject:Invite".
func joinValues(words []word, zone *time.Location) (joined []word) {
	for i := 0; i < len(words); i++ {
		w := words[i]
		if name, value := w.filter(); filter(name, zone) != nil && value == "" && !w.quoted && i+1 < len(words) {
			if next, _ := words[i+1].filter(); filter(next, zone) == nil && !words[i+1].negated {
				i++
				w.text += words[i].text
			}
		}
		joined = append(joined, w)
	}
	return joined
}

// split ends a quote that is not closed with the text.
func split(text string) []word {
	var words []word
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		var w word
		if len(text) > 1 && (text[0] == '-' || text[0] == '!') && !unicode.IsSpace(rune(text[1])) {
			w.negated, text = true, text[1:]
		}
		var b strings.Builder
		inQuotes, escaped, end := false, false, len(text)
	scan:
		for i, r := range text {
			switch {
			case escaped:
				escaped = false
				b.WriteRune(r)
			case r == '\\' && strings.HasPrefix(text[i+1:], `"`):
				escaped = true
			case r == '"':
				inQuotes, w.quoted = !inQuotes, true
			case unicode.IsSpace(r) && !inQuotes:
				end = i
				break scan
			default:
				b.WriteRune(r)
			}
		}
		w.text, text = b.String(), text[end:]
		words = append(words, w)
	}
	return words
}

// filter returns what stands before and after a word's first colon, if it has one.
func (w word) filter() (name, value string) {
	if name, value, ok := strings.Cut(w.text, ":"); ok {
		return strings.ToLower(name), strings.TrimSpace(value)
	}
	return "", ""
}

// looksLikeFilter tells "subjekt:hello" from text such as "Re:", "10:30" or a URL.
func looksLikeFilter(name, value string) bool {
	return name != "" && value != "" && value[0] != '/' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz-_") == ""
}

func (w word) condition(zone *time.Location) (condition, error) {
	name, value := w.filter()
	switch build := filter(name, zone); {
	case htmltext.Fold(w.text) == "":
		return condition{}, errors.New(`it is empty; write \" to search for a quote`)
	case build == nil && w.negated && !w.quoted && looksLikeFilter(name, value):
		// A misspelt filter would exclude nothing.
		return condition{}, fmt.Errorf("the filter %s: is not covered; put the term in quotes to exclude it as text", name)
	case build == nil:
		return anywhere(w.text), nil
	case htmltext.Fold(value) == "":
		return condition{}, errors.New("it needs a value after the colon")
	default:
		return build(value)
	}
}
