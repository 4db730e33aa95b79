package provider

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
)

const (
	traceKey = "trace_id"
	// maxList is the longest list that any provider takes.
	maxList = 1000
	// maxUnix is late in the year 9999, past which JSON has no time.
	maxUnix = 253402300799 - 24*60*60
)

// embeddedName finds the names of our own embedded structs, which encoding/json puts in the path of a field.
var embeddedName = regexp.MustCompile(`\b(?:sendGrid|ses)[A-Z]\w*\.`)

func decode[T any](body []byte, into *T) *Refusal {
	err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return invalid("", "The request body cannot be a JSON %s.", wrong.Value)
		}
		wrong.Field = embeddedName.ReplaceAllString(wrong.Field, "")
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
	*l = list[T]{}
	for err == nil && items.More() {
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

// object is a JSON object, or the empty array that PHP writes for one.
type object map[string]scalar

func (o *object) UnmarshalJSON(data []byte) error {
	if data[0] == '[' && len(bytes.TrimSpace(data[1:len(data)-1])) == 0 {
		return nil
	}
	return json.Unmarshal(data, (*map[string]scalar)(o))
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > '~' })
}

// isTagText reports whether a tag's name or value has only ASCII letters, digits, "_", "-" and what else is allowed.
func isTagText(text, also string) bool {
	return strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"+also) == ""
}

// listed reports whether a word, in any case, is one of those that spaces separate.
func listed(words, word string) bool {
	return !strings.Contains(word, " ") && strings.Contains(" "+words+" ", " "+strings.ToLower(word)+" ")
}

// utf16Length counts characters as JavaScript and .NET do.
func utf16Length(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

// binary is a string in base64.
type binary []byte

func (b *binary) UnmarshalJSON(data []byte) error {
	var encoded string
	if json.Unmarshal(data, &encoded) != nil {
		return errors.New("an attachment or raw message is not a string in base64")
	}
	var err error
	if *b, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n")); err != nil {
		return fmt.Errorf("an attachment or raw message is not base64: %w", err)
	}
	return nil
}

// looseBinary may also be an array of bytes, or a Node.js Buffer as JSON.stringify writes it.
type looseBinary binary

func (b *looseBinary) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '{':
		return json.Unmarshal(data, &struct{ Data *[]byte }{(*[]byte)(b)})
	case '"':
		return (*binary)(b).UnmarshalJSON(data)
	}
	return json.Unmarshal(data, (*[]byte)(b))
}

// pair is a header field, or a tag.
type pair struct {
	Name  string
	Value scalar
}

// pairs returns a map's entries in a stable order.
func pairs[M ~map[string]V, V ~string](m M) []pair {
	var all []pair
	for _, name := range slices.Sorted(maps.Keys(m)) {
		all = append(all, pair{name, scalar(m[name])})
	}
	return all
}

// merged returns the entries of both maps, and the second's where both have one.
func merged[V any](defaults, own map[string]V) map[string]V {
	all := map[string]V{}
	maps.Copy(all, defaults)
	maps.Copy(all, own)
	return all
}

// metadata returns tags by name, or nil if there are none.
func metadata(tags []pair) map[string]string {
	if len(tags) == 0 {
		return nil
	}
	values := map[string]string{}
	for _, tag := range tags {
		values[tag.Name] = string(tag.Value)
	}
	return values
}

// templateData returns JSON that was sent inside a string. What is not JSON is kept as that string.
func templateData(text string) json.RawMessage {
	if text == "" || json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	quoted, _ := json.Marshal(text)
	return quoted
}
