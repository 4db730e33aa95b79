package jsonmatch

import (
	"encoding/json"
	"slices"
	"strconv"
)

// breaks says whether got is, or holds, what is forbidden. It is more generous
// than [Matches], because a prohibition that misses is a false pass.
func breaks(forbidden, got any) bool {
	if Matches(forbidden, got) {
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
			return sameText(forbidden, got["id"])
		}
		for key, value := range fields {
			if have, has := got[key]; !has || !breaks(value, have) {
				return false
			}
		}
		return true
	default:
		return sameText(forbidden, got)
	}
}

func sameText(a, b any) bool {
	x, okA := textOf(a)
	y, okB := textOf(b)
	return okA && okB && x == y
}

func textOf(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case json.Number:
		return canonical(value), true
	case bool:
		return strconv.FormatBool(value), true
	default:
		return "", false
	}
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
