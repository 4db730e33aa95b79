package jsonmatch

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// maxShown is how much of a value a sentence shows.
const maxShown = 400

// Terms are what a user asks of a value. Those that are nil ask nothing.
type Terms struct {
	Path                         string
	Want, IDs, Forbid, Unchanged any
}

// Matcher is terms that have been checked.
type Matcher struct {
	path                    string
	want, forbid, unchanged *any
	// ids is nil if none are asked for.
	ids []string
}

// Outcome is how a value met a matcher.
type Outcome struct {
	// Value is the part at the path, if there is one, and Got says what was seen.
	Value json.RawMessage
	Got   string
	Holds bool
	// SideEffect says that there is something that should not be, and Forbidden that waiting cannot mend it.
	SideEffect, Forbidden bool
	Missing, Extra        []string
}

// NewMatcher checks the terms.
func NewMatcher(terms Terms) (Matcher, error) {
	m := Matcher{path: terms.Path}
	if terms.Want != nil {
		want, err := Wanted("want", terms.Want)
		if err != nil {
			return m, err
		}
		m.want = &want
	}
	var ids *any
	for _, field := range []struct {
		name  string
		given any
		into  **any
	}{{"ids", terms.IDs, &ids}, {"forbid", terms.Forbid, &m.forbid}, {"unchanged", terms.Unchanged, &m.unchanged}} {
		if field.given == nil {
			continue
		}
		value, err := Of(field.given)
		if err != nil {
			return m, fmt.Errorf("%s is not JSON: %w", field.name, err)
		}
		*field.into = &value
	}
	if ids != nil {
		list, err := IDs(*ids)
		if err != nil {
			return m, fmt.Errorf("ids: %w", err)
		}
		m.ids = append([]string{}, list...)
	}
	return m, nil
}

// Awaits says whether the matcher is for something to come about.
func (m Matcher) Awaits() bool { return m.want != nil || m.ids != nil }

// Forbids says whether the matcher is for something not to happen.
func (m Matcher) Forbids() bool { return m.ids != nil || m.forbid != nil || m.unchanged != nil }

// Asks says whether any value could disappoint the matcher.
func (m Matcher) Asks() bool { return m.Awaits() || m.Forbids() }

func (m Matcher) String() string {
	var parts []string
	if m.want != nil {
		parts = append(parts, m.show(*m.want))
	}
	if m.ids != nil {
		parts = append(parts, fmt.Sprintf("%d IDs, each once: %s", len(m.ids), wording.Shorten(strings.Join(m.ids, ", "), maxShown)))
	}
	if m.forbid != nil {
		parts = append(parts, "not "+m.show(*m.forbid))
	}
	if m.unchanged != nil {
		parts = append(parts, "still "+m.show(*m.unchanged))
	}
	if parts == nil {
		parts = []string{"a value"}
	}
	if m.path != "" {
		return strings.Join(parts, " and ") + " at " + m.path
	}
	return strings.Join(parts, " and ")
}

// show hides a value whose path ends in a secret's key, which the text around it would not reveal.
// The matcher's own terms are tagged first, so that a value has the tag of the term that it equals.
func (m Matcher) show(value any) string {
	key := m.path[strings.LastIndexByte(m.path, '.')+1:]
	if !mask.IsSecretKey(key) {
		return wording.Shorten(string(Encode(value)), maxShown)
	}
	masker := mask.Masker{Tag: func(match mask.Match) string { return fmt.Sprint("v", match.Serial) }}
	for _, term := range []*any{m.want, m.forbid, m.unchanged} {
		if term != nil {
			masker.LearnJSON(key, Encode(*term))
		}
	}
	var masked map[string]json.RawMessage
	_ = json.Unmarshal(masker.JSON(Encode(map[string]any{key: value})), &masked) // masking keeps JSON valid
	return wording.Shorten(string(masked[key]), maxShown)
}

// Match holds a value against the matcher. An error means that it cannot be told.
func (m Matcher) Match(raw json.RawMessage) (Outcome, error) {
	whole, err := Of(raw)
	if err != nil {
		return Outcome{}, fmt.Errorf("the value is not JSON: %w", err)
	}
	value, err := Pick(whole, m.path)
	if err != nil {
		got := fmt.Sprintf("nothing at %s: %v", m.path, err)
		if !m.Awaits() && m.unchanged == nil {
			// A misspelt path would otherwise satisfy any prohibition.
			return Outcome{}, fmt.Errorf("there is %s", got)
		}
		return Outcome{Got: got, SideEffect: m.unchanged != nil, Forbidden: m.unchanged != nil, Missing: m.ids}, nil
	}

	o := Outcome{Value: Encode(value), Got: m.show(value), Holds: m.want == nil || Matches(*m.want, value)}
	broken := m.forbid != nil && breaks(*m.forbid, value)
	if m.forbid != nil && !broken && !couldBreak(*m.forbid, value) {
		return Outcome{}, fmt.Errorf("%s can never match %s; give forbid the value's shape, or change the path", m.show(*m.forbid), o.Got)
	}
	if broken || m.unchanged != nil && !Equal(*m.unchanged, value) {
		o.Holds, o.SideEffect, o.Forbidden = false, true, true
	}
	if m.ids != nil {
		got, err := IDs(value)
		if err != nil {
			return Outcome{}, fmt.Errorf("%s has no IDs: %w", o.Got, err)
		}
		missing, extra, repeated := CompareIDs(m.ids, got)
		o.Got = fmt.Sprintf("%d IDs", len(got))
		for i, list := range [][]string{missing, extra, repeated} {
			if len(list) > 0 {
				o.Got += fmt.Sprintf("; %s %s", []string{"missing", "extra", "repeated"}[i], wording.Shorten(strings.Join(list, ", "), maxShown))
			}
		}
		o.Missing, o.Extra = missing, extra
		for _, id := range repeated {
			o.Extra = append(o.Extra, id+" (repeated)")
		}
		o.Holds, o.SideEffect = o.Holds && len(missing)+len(o.Extra) == 0, o.SideEffect || len(o.Extra) > 0
	}
	return o, nil
}

// Encoded returns the terms as JSON. Those that ask nothing are nil.
func (m Matcher) Encoded() (want, ids, forbid, unchanged json.RawMessage) {
	encode := func(term *any) json.RawMessage {
		if term == nil {
			return nil
		}
		return Encode(*term)
	}
	if m.ids != nil {
		ids = Encode(m.ids)
	}
	return encode(m.want), ids, encode(m.forbid), encode(m.unchanged)
}
