package spans

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// object is a JSON object, or a span's attributes.
type object map[string]json.RawMessage

// get returns the first of the keys that has a value.
func (o object) get(keys ...string) json.RawMessage {
	for _, key := range keys {
		if value := o[key]; len(value) > 0 && string(value) != "null" {
			return value
		}
	}
	return nil
}

func (o object) text(keys ...string) string { return textOf(o.get(keys...)) }

// textOf returns a string's text, and any other value as it is written.
func textOf(value json.RawMessage) string {
	if !is(value, '"') {
		return string(value)
	}
	if !slices.Contains(value, '\\') {
		return string(value[1 : len(value)-1])
	}
	var text string
	_ = json.Unmarshal(value, &text) // it is a string
	return text
}

func is(value json.RawMessage, first byte) bool { return len(value) > 1 && value[0] == first }

// unwrapped returns the JSON inside a string that holds an object or an array, and else the value.
func unwrapped(value json.RawMessage) json.RawMessage {
	if is(value, '"') {
		if inner := json.RawMessage(textOf(value)); (is(inner, '{') || is(inner, '[')) && json.Valid(inner) {
			return inner
		}
	}
	return value
}

// objectOf returns nil for any other value.
func objectOf(value json.RawMessage) (o object) {
	if value = unwrapped(value); is(value, '{') {
		_ = json.Unmarshal(value, &o) // it is valid
	}
	return o
}

// itemsOf returns nil for any other value than an array.
func itemsOf(value json.RawMessage) (items []json.RawMessage) {
	if value = unwrapped(value); is(value, '[') {
		_ = json.Unmarshal(value, &items) // it is valid
	}
	return items
}

func objectsOf(value json.RawMessage) []object {
	var objects []object
	for _, item := range itemsOf(value) {
		objects = append(objects, objectOf(item))
	}
	return objects
}

// numbered gathers a flattened list: the keys "prefix0.a" and "prefix1.a" give two objects with the key "a".
func (o object) numbered(prefix string) []object {
	byNumber := map[int]object{}
	for key, value := range o {
		rest, ok := strings.CutPrefix(key, prefix)
		if !ok {
			continue
		}
		digits, rest, _ := strings.Cut(rest, ".")
		if n, err := strconv.Atoi(digits); err == nil {
			if byNumber[n] == nil {
				byNumber[n] = object{}
			}
			byNumber[n][rest] = value
		}
	}
	var list []object
	for _, n := range slices.Sorted(maps.Keys(byNumber)) {
		list = append(list, byNumber[n])
	}
	return list
}

// encode is for values that were read from JSON.
func encode[T object | []message | string](value T) json.RawMessage {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return json.RawMessage(strings.TrimSuffix(out.String(), "\n"))
}
