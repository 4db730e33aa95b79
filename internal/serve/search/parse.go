// Package search finds stored mail by Mailpit's search syntax, with the
// further filters trace:, rcpt: and header:.
package search

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/sentproof/sentproof/internal/message/htmltext"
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
	// quoted says that the word began with a quote.
	quoted bool
}

// IsEmpty says whether the query has no terms.
func (q Query) IsEmpty() bool { return len(q.conditions) == 0 }

// Parse reads a query. A date that names no time zone is in the given one.
func Parse(text string, zone *time.Location) (Query, error) {
	if len(text) > MaxLength {
		return Query{}, fmt.Errorf("the search is %d bytes long, and the limit is %d", len(text), MaxLength)
	}
	words, err := split(text)
	if err != nil {
		return Query{}, err
	}
	if len(words) > MaxTerms {
		return Query{}, fmt.Errorf("the search has %d terms, and the limit is %d", len(words), MaxTerms)
	}
	var q Query
	for _, w := range words {
		t, err := w.condition(zone)
		if err != nil {
			return Query{}, fmt.Errorf("search term %q: %w", w.text, err)
		}
		q.add(t, w.negated)
	}
	return q, nil
}

// add keeps the terms that decode the body last, so that they see few messages.
func (q *Query) add(t condition, negated bool) {
	if negated {
		holds := t.holds
		t = condition{holds: func(m *Mail) bool { return !holds(m) }, decodes: t.decodes}
	}
	if t.decodes {
		q.conditions = append(q.conditions, t)
	} else {
		q.conditions = append([]condition{t}, q.conditions...)
	}
}

func (q Query) matches(m *Mail) bool {
	for _, t := range q.conditions {
		if !t.holds(m) {
			return false
		}
	}
	return true
}

func split(text string) ([]word, error) {
	var words []word
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		var w word
		if len(text) > 1 && (text[0] == '-' || text[0] == '!') && !unicode.IsSpace(rune(text[1])) {
			w.negated, text = true, text[1:]
		}
		w.quoted = text[0] == '"'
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
				inQuotes = !inQuotes
			case unicode.IsSpace(r) && !inQuotes:
				end = i
				break scan
			default:
				b.WriteRune(r)
			}
		}
		if inQuotes {
			return nil, errors.New(`the search has a quote that is not closed; write \" to search for one`)
		}
		w.text, text = b.String(), text[end:]
		words = append(words, w)
	}
	return words, nil
}

func (w word) condition(zone *time.Location) (condition, error) {
	name, value, hasColon := strings.Cut(w.text, ":")
	name, value = strings.ToLower(name), strings.TrimSpace(value)
	build := filter(name, zone)
	switch {
	case htmltext.Fold(w.text) == "":
		return condition{}, errors.New("it is empty")
	case hasColon && build != nil && htmltext.Fold(value) == "":
		// Left out, it would widen the search, and a DELETE with it.
		return condition{}, errors.New("it needs a value right after the colon")
	case hasColon && build != nil:
		return build(value)
	case hasColon && !w.quoted && looksLikeFilter(name, value):
		return condition{}, fmt.Errorf("the filter %s: is not covered; use one of %s, or put the term in quotes to search for it as text", name, filterNames)
	default:
		return anywhere(w.text), nil
	}
}

// looksLikeFilter tells "subjekt:hello" from text such as "Re:", "10:30" or a URL.
func looksLikeFilter(name, value string) bool {
	return name != "" && value != "" && value[0] != '/' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz-_") == ""
}
