package evidence

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/mail"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// fields reads the values of one line, and keeps the first error.
type fields struct {
	values map[string]json.RawMessage
	err    error
}

// spare saves each line a map, which would be most of what reading it allocates.
var spare = sync.Pool{New: func() any { return &fields{values: map[string]json.RawMessage{}} }}

// release gives up f. The values that were taken from it stay good.
func (f *fields) release() {
	clear(f.values)
	f.err = nil
	spare.Put(f)
}

func fieldsOf(object []byte) (*fields, error) {
	f := spare.Get().(*fields)
	if !startsWith(object, '{') || !json.Valid(object) {
		return f, json.Unmarshal(object, &f.values)
	}
	// The decoder would take twice as long, and a log may have millions of lines.
	rest := bytes.Clone(object[bytes.IndexByte(object, '{')+1:])
	for {
		var key, value []byte
		if key, rest = cutValue(rest); len(key) == 0 {
			return f, nil
		}
		value, rest = cutValue(rest)
		name, _ := unquote(key)
		f.values[name] = value
	}
}

// cutValue cuts valid JSON after its next key or value, which is empty at the end of the object.
func cutValue(text []byte) (value, rest []byte) {
	text = bytes.TrimLeft(text, " \t\r\n,:")
	var end int
	switch text[0] {
	case '{', '[':
		end, _, _ = scanObject(text)
	case '"':
		end = stringEnd(text, 0) + 1
	default:
		end = bytes.IndexAny(text, " \t\r\n,}")
	}
	return text[:end:end], text[end:]
}

func unquote(value []byte) (text string, ok bool) {
	if value[0] == '"' && bytes.IndexByte(value, '\\') < 0 && utf8.Valid(value) {
		return string(value[1 : len(value)-1]), true
	}
	var decoded string
	err := json.Unmarshal(value, &decoded)
	return decoded, err == nil
}

func (f *fields) reject(key, want string) {
	if f.err == nil {
		f.err = fmt.Errorf("the evidence line's %q is %s; want %s", key, wording.Shorten(term.Line(string(f.values[key])), 60), want)
	}
}

// json returns a value as it was written. Null counts as absent.
func (f *fields) json(key string) json.RawMessage {
	if value := f.values[key]; string(value) != "null" {
		return value
	}
	return nil
}

func (f *fields) isObject(key string) bool { return startsWith(f.values[key], '{') }

// scalar returns a string's text, or a number digit for digit.
func scalar(value json.RawMessage) (text string, ok bool) {
	if len(value) == 0 || value[0] == '-' || '0' <= value[0] && value[0] <= '9' {
		return string(value), true
	}
	text, ok = unquote(value)
	return strings.TrimSpace(text), ok
}

func (f *fields) text(key string) string {
	text, ok := scalar(f.json(key))
	if !ok {
		f.reject(key, "a string or a number")
	}
	return text
}

func (f *fields) required(key string) string {
	text := f.text(key)
	if text == "" && f.err == nil {
		f.err = fmt.Errorf("the evidence line has no %q", key)
	}
	return text
}

func (f *fields) count(key string) int {
	text := f.text(key)
	n, err := strconv.Atoi(strings.TrimSuffix(text, ".0"))
	if text != "" && (err != nil || n < 0) {
		f.reject(key, "a whole number")
	}
	return n
}

func (f *fields) result() record.SendResult {
	result := record.SendResult(strings.ToLower(f.text("result")))
	switch result {
	case "", record.SendAccepted, record.SendFailed, record.SendUnknown:
	default:
		f.reject("result", "accepted, failed or unknown")
	}
	return result
}

// addresses returns bare addresses in lower case. Repeats stay: they are evidence.
func (f *fields) addresses(key string) []string {
	var entries []string
	if text, ok := scalar(f.json(key)); ok {
		entries = []string{text}
	} else if json.Unmarshal(f.values[key], &entries) != nil {
		f.reject(key, "a list of addresses")
	}
	var addresses []string
	for _, entry := range entries {
		addresses = append(addresses, Addresses(entry)...)
	}
	return addresses
}

// Addresses returns the bare addresses of a list, in lower case.
func Addresses(list string) []string {
	return bareAddresses(strings.ToLower(strings.TrimSpace(list)))
}

// bareAddresses keeps what it cannot read as it is, so that the judge can show it.
func bareAddresses(entry string) []string {
	if entry == "" {
		return nil
	}
	if !strings.ContainsAny(entry, "<,;( ") {
		return []string{entry}
	}
	if list, err := mail.ParseAddressList(strings.ReplaceAll(entry, ";", ",")); err == nil {
		addresses := make([]string, len(list))
		for i, parsed := range list {
			addresses[i] = parsed.Address
		}
		return addresses
	}
	// Applications join a name and an address without quoting the name.
	if _, address, ok := strings.Cut(entry, "<"); ok && strings.Count(address, "@") == 1 {
		return []string{strings.TrimSuffix(address, ">")}
	}
	return []string{entry}
}
