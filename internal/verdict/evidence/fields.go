package evidence

import (
	"encoding/json"
	"fmt"
	"net/mail"
	"strconv"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// fields reads the values of one line, and keeps the first error.
type fields struct {
	values map[string]json.RawMessage
	err    error
}

func fieldsOf(object []byte) (*fields, error) {
	f := new(fields)
	return f, json.Unmarshal(object, &f.values)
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
	err := json.Unmarshal(value, &text)
	return strings.TrimSpace(text), err == nil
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
