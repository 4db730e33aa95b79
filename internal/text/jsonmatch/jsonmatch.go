// Package jsonmatch compares users' JSON values. Numbers are compared exactly,
// whatever their spelling.
package jsonmatch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Of turns a Go value, or a [json.RawMessage], into the form that this package compares.
func Of(value any) (any, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var plain any
	err = decoder.Decode(&plain)
	return plain, err
}

// Encode writes a value that [Of] gave.
func Encode(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON
	return bytes.TrimSpace(out.Bytes())
}

// Matches says whether got equals want, where objects match as subsets. An accent
// may be a character of its own in one and not in the other, since nobody can see that.
func Matches(want, got any) bool { return matches(want, got, norm.NFC.String) }

// Equal says whether two values are the same, down to how their accents are written.
func Equal(a, b any) bool {
	asIs := func(text string) string { return text }
	return matches(a, b, asIs) && matches(b, a, asIs)
}

func matches(want, got any, form func(string) string) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		for key, value := range want {
			if have, has := member(object, key, form); !has || !matches(value, have, form) {
				return false
			}
		}
		return ok
	case []any:
		items, ok := got.([]any)
		return ok && slices.EqualFunc(want, items, func(a, b any) bool { return matches(a, b, form) })
	case json.Number:
		number, ok := got.(json.Number)
		return ok && canonical(want) == canonical(number)
	case string:
		text, ok := got.(string)
		return ok && form(want) == form(text)
	default:
		return want == got
	}
}

// member returns the value of a key, or else that of the first key with the same form.
func member(object map[string]any, key string, form func(string) string) (any, bool) {
	if value, ok := object[key]; ok {
		return value, true
	}
	for _, other := range slices.Sorted(maps.Keys(object)) {
		if form(other) == form(key) {
			return object[other], true
		}
	}
	return nil, false
}

func canonical(n json.Number) string {
	// A huge exponent would take all memory.
	if _, exponent, _ := strings.Cut(strings.ToLower(string(n)), "e"); len(exponent) <= 4 {
		if exact, ok := new(big.Rat).SetString(string(n)); ok {
			return exact.RatString()
		}
	}
	return string(n)
}

var index = regexp.MustCompile(`\[(-?\d+|\*)\]`)

// Pick returns the part of a value at a path such as "a.0.b" or "$.a[*].b".
func Pick(value any, path string) (any, error) {
	path = index.ReplaceAllString(strings.TrimPrefix(path, "$"), ".$1")
	return pick(value, strings.FieldsFunc(path, func(r rune) bool { return r == '.' }))
}

func pick(value any, keys []string) (any, error) {
	if len(keys) == 0 {
		return value, nil
	}
	key, rest := keys[0], keys[1:]
	switch value := value.(type) {
	case map[string]any:
		if inner, ok := member(value, key, norm.NFC.String); ok {
			return pick(inner, rest)
		}
		return nil, fmt.Errorf("no key %q among %q", key, slices.Sorted(maps.Keys(value)))
	case []any:
		if key == "*" {
			picked := make([]any, len(value))
			for i, item := range value {
				var err error
				if picked[i], err = pick(item, rest); err != nil {
					return nil, err
				}
			}
			return picked, nil
		}
		i, err := strconv.Atoi(key)
		if i < 0 {
			i += len(value)
		}
		if err != nil || i < 0 || i >= len(value) {
			return nil, fmt.Errorf("no item %q in a list of %d", key, len(value))
		}
		return pick(value[i], rest)
	default:
		return nil, fmt.Errorf("no %q in a value that is neither an object nor a list", key)
	}
}

// IDs returns the IDs that a value lists: a list's items, the "id" of its
// objects, or the lines of a text. A number and its text are the same ID.
func IDs(value any) ([]string, error) {
	var ids []string
	switch value := value.(type) {
	case nil: // an empty list, in Go
	case json.Number: // a text of one line
		ids = append(ids, canonical(value))
	case string:
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); line != "" {
				ids = append(ids, norm.NFC.String(line))
			}
		}
	case []any:
		for _, item := range value {
			if object, ok := item.(map[string]any); ok {
				item = object["id"]
			}
			switch id := item.(type) {
			case string:
				ids = append(ids, norm.NFC.String(id))
			case json.Number:
				ids = append(ids, canonical(id))
			default:
				return nil, fmt.Errorf("item %d is neither an ID nor an object with an \"id\"", len(ids))
			}
		}
	default:
		return nil, errors.New("not a list")
	}
	return ids, nil
}

// CompareIDs says which of the wanted IDs are missing, and which of those got are extra or repeated.
func CompareIDs(want, got []string) (missing, extra, repeated []string) {
	wanted, count := map[string]bool{}, map[string]int{}
	for _, id := range want {
		wanted[id] = true
	}
	for _, id := range got {
		count[id]++
		if count[id] == 1 && !wanted[id] {
			extra = append(extra, id)
		} else if count[id] == 2 {
			repeated = append(repeated, id)
		}
	}
	for _, id := range want {
		if count[id] == 0 {
			missing = append(missing, id)
		}
	}
	return missing, extra, repeated
}
