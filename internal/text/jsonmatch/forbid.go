package jsonmatch

import (
	"encoding/json"
	"slices"

	"golang.org/x/text/unicode/norm"
)

// breaks says whether got is, or holds, what is forbidden. It is more generous
// than [Matches], because a prohibition that misses is a false pass.
func breaks(forbidden, got any) bool {
	if Matches(forbidden, got) {
		return true
	}
	if value, ok := spelled(forbidden); ok && breaks(value, got) {
		return true
	}
	if several, ok := forbidden.([]any); ok {
		return slices.ContainsFunc(several, func(one any) bool { return breaks(one, got) })
	}
	fields, wantsObject := forbidden.(map[string]any)
	switch got := got.(type) {
	case []any:
		return slices.ContainsFunc(got, func(item any) bool { return breaks(forbidden, item) })
	case map[string]any:
		if !wantsObject {
			return got["id"] != nil && breaks(forbidden, got["id"])
		}
		for key, value := range fields {
			if have, has := member(got, key, norm.NFC.String); !has || !breaks(value, have) {
				return false
			}
		}
		return true
	default:
		value, ok := spelled(got)
		return ok && Matches(forbidden, value)
	}
}

// spelled returns the value that a text is the JSON of. A scenario's values are all put in as text.
func spelled(value any) (any, bool) {
	text, ok := value.(string)
	if !ok || !json.Valid([]byte(text)) {
		return nil, false
	}
	value, err := Of(json.RawMessage(text))
	return value, err == nil
}

// couldBreak says whether a value of got's shape can be the forbidden one. Null and an empty list have no shape.
func couldBreak(forbidden, got any) bool {
	if several, ok := forbidden.([]any); ok {
		return len(several) == 0 || slices.ContainsFunc(several, func(one any) bool { return couldBreak(one, got) })
	}
	_, wantsObject := forbidden.(map[string]any)
	switch got := got.(type) {
	case nil:
		return true
	case []any:
		return len(got) == 0 || slices.ContainsFunc(got, func(item any) bool { return couldBreak(forbidden, item) })
	case map[string]any:
		return wantsObject || forbidden == nil || got["id"] != nil
	default:
		return !wantsObject
	}
}
