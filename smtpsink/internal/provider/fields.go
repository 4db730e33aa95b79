package provider

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	traceKey = "trace_id"
	// maxList is the longest list that any provider takes.
	maxList = 1000
)

func decode[T any](body []byte, into *T) *Refusal {
	err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return invalid("", "The request body cannot be a JSON %s.", wrong.Value)
		}
		return invalid(wrong.Field, "The %q field cannot be a JSON %s.", wrong.Field, wrong.Value)
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return &Refusal{Reason: Malformed, Text: "The request body is not valid JSON: " + err.Error() + "."}
	}
	if err != nil {
		return invalid("", "The request cannot be read: %v.", err)
	}
	return nil
}

// list is a JSON array of bounded length, so that a few bytes an item cannot become gigabytes.
type list[T any] []T

func (l *list[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*[]T)(l))
	}
	items := json.NewDecoder(bytes.NewReader(data))
	_, err := items.Token()
	for *l = nil; err == nil && items.More(); {
		if len(*l) == maxList {
			return fmt.Errorf("a list has more than %d items", maxList)
		}
		var item T
		err = items.Decode(&item)
		*l = append(*l, item)
	}
	return err
}

// scalar is a value that should be a string, where senders also put numbers and the like.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == 'n' {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

// binary is base64, an array of bytes, or a Node.js Buffer as JSON.stringify writes it.
type binary []byte

func (b *binary) UnmarshalJSON(data []byte) error {
	var encoded string
	switch data[0] {
	case '{':
		return json.Unmarshal(data, &struct{ Data *[]byte }{(*[]byte)(b)})
	case '"':
		err := json.Unmarshal(data, &encoded)
		if err == nil {
			*b, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
		}
		if err != nil {
			return fmt.Errorf("an attachment or raw message is not base64: %w", err)
		}
		return nil
	}
	return json.Unmarshal(data, (*[]byte)(b))
}

// pair is a header field, or a tag.
type pair struct {
	Name  string
	Value scalar
}

// pairs returns a map's entries in a stable order.
func pairs(m map[string]scalar) []pair {
	var all []pair
	for _, name := range slices.Sorted(maps.Keys(m)) {
		all = append(all, pair{name, m[name]})
	}
	return all
}

func traceOf(tags []pair) string {
	for _, tag := range tags {
		if tag.Name == traceKey {
			return string(tag.Value)
		}
	}
	return ""
}

// templateData returns JSON that was sent inside a string. What is not JSON is kept as that string.
func templateData(text string) json.RawMessage {
	if text == "" || json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	quoted, _ := json.Marshal(text)
	return quoted
}
