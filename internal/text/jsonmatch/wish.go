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

// Wish is terms that have been checked.
type Wish struct {
	path                    string
	want, forbid, unchanged *any
	// ids is nil if none are asked for.
	ids []string
}

// Outcome is how a value met a wish.
type Outcome struct {
	// Value is the part at the path, if there is one, and Got says what was seen.
	Value json.RawMessage
	Got   string
	Holds bool
	// SideEffect says that there is something that should not be, and Forbidden that waiting cannot mend it.
	SideEffect, Forbidden bool
	Missing, Extra        []string
}

// NewWish checks the terms.
func NewWish(terms Terms) (Wish, error) {
	w := Wish{path: terms.Path}
	var ids *any
	for _, field := range []struct {
		name  string
		given any
		into  **any
	}{{"want", terms.Want, &w.want}, {"ids", terms.IDs, &ids}, {"forbid", terms.Forbid, &w.forbid}, {"unchanged", terms.Unchanged, &w.unchanged}} {
		if field.given == nil {
			continue
		}
		value, err := Of(field.given)
		if err != nil {
			return w, fmt.Errorf("%s is not JSON: %w", field.name, err)
		}
		*field.into = &value
	}
	if ids != nil {
		list, err := IDs(*ids)
		if err != nil {
			return w, fmt.Errorf("ids: %w", err)
		}
		w.ids = append([]string{}, list...)
	}
	return w, nil
}

// Awaits says whether the wish is for something to come about.
func (w Wish) Awaits() bool { return w.want != nil || w.ids != nil }

// Forbids says whether the wish is for something not to happen.
func (w Wish) Forbids() bool { return w.ids != nil || w.forbid != nil || w.unchanged != nil }

// Asks says whether any value could disappoint the wish.
func (w Wish) Asks() bool { return w.Awaits() || w.Forbids() }

func (w Wish) String() string {
	var parts []string
	if w.want != nil {
		parts = append(parts, w.show(*w.want))
	}
	if w.ids != nil {
		parts = append(parts, fmt.Sprintf("%d IDs, each once: %s", len(w.ids), wording.Shorten(strings.Join(w.ids, ", "), maxShown)))
	}
	if w.forbid != nil {
		parts = append(parts, "not "+w.show(*w.forbid))
	}
	if w.unchanged != nil {
		parts = append(parts, "still "+w.show(*w.unchanged))
	}
	if parts == nil {
		parts = []string{"a value"}
	}
	if w.path != "" {
		return strings.Join(parts, " and ") + " at " + w.path
	}
	return strings.Join(parts, " and ")
}

// show masks a value as it would be masked under the last key of its path.
func (w Wish) show(value any) string {
	key := w.path[strings.LastIndexByte(w.path, '.')+1:]
	var masked map[string]json.RawMessage
	_ = json.Unmarshal(mask.JSON(Encode(map[string]any{key: value})), &masked) // masking keeps JSON valid
	return wording.Shorten(string(masked[key]), maxShown)
}

// Try holds a value against the wish. An error means that it cannot be told.
func (w Wish) Try(raw json.RawMessage) (Outcome, error) {
	whole, err := Of(raw)
	if err != nil {
		return Outcome{}, fmt.Errorf("the value is not JSON: %w", err)
	}
	value, err := Pick(whole, w.path)
	if err != nil {
		got := fmt.Sprintf("nothing at %s: %v", w.path, err)
		if !w.Awaits() && w.unchanged == nil {
			// A misspelt path would otherwise satisfy any prohibition.
			return Outcome{}, fmt.Errorf("there is %s", got)
		}
		return Outcome{Got: got, SideEffect: w.unchanged != nil, Forbidden: w.unchanged != nil, Missing: w.ids}, nil
	}

	o := Outcome{Value: Encode(value), Got: w.show(value), Holds: w.want == nil || Matches(*w.want, value)}
	broken := w.forbid != nil && breaks(*w.forbid, value)
	if w.forbid != nil && !broken && !couldBreak(*w.forbid, value) {
		return Outcome{}, fmt.Errorf("%s can never match %s; give forbid the value's shape, or change the path", w.show(*w.forbid), o.Got)
	}
	if broken || w.unchanged != nil && !Equal(*w.unchanged, value) {
		o.Holds, o.SideEffect, o.Forbidden = false, true, true
	}
	if w.ids != nil {
		got, err := IDs(value)
		if err != nil {
			return Outcome{}, fmt.Errorf("%s has no IDs: %w", o.Got, err)
		}
		missing, extra, repeated := CompareIDs(w.ids, got)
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
