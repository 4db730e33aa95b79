package mask

import (
	"bytes"
	"encoding/json"
	"strings"
)

// JSON is like the function [JSON].
func (m *Masker) JSON(value json.RawMessage) json.RawMessage {
	if len(value) == 0 {
		return value
	}
	if !json.Valid(value) {
		return json.RawMessage(quote(m.Text(string(value))))
	}
	// A secret may stand bare before it stands under its key, so all are learned first.
	named := rewrite(string(value), func(key string, kind secrecy, text string, number bool) string {
		switch {
		case kind >= secret || kind == secretText && !number:
			return m.standIn(text)
		case number:
			return text
		}
		return m.hideNamed(text, key == "name")
	})
	return json.RawMessage(rewrite(named, func(key string, _ secrecy, text string, number bool) string {
		if number || key == "trace_id" {
			return text
		}
		return m.hideKnown(text)
	}))
}

// Value returns a copy of a value with every text in it masked. One that
// JSON cannot hold comes back empty, and never unmasked.
func Value[T any](m *Masker, value T) T {
	var masked T
	if text, err := encode(value); err == nil {
		_ = json.Unmarshal(m.JSON(text), &masked) // a number that became a string is left out
	}
	return masked
}

// rewrite passes each string and number of valid JSON through change, with
// its key and the secrecy of the keys above it. What changes becomes a string.
func rewrite(doc string, change func(key string, kind secrecy, text string, number bool) string) string {
	type level struct {
		key              string
		inherited, under secrecy
		// named is the secrecy that {"name": "token", "value": …} gives its value.
		named secrecy
	}
	edit, levels := editor{text: doc}, []level{{}}
	for at := 0; at < len(doc); {
		top, end := &levels[len(levels)-1], at+1
		switch c := doc[at]; {
		case c == '{' || c == '[':
			levels = append(levels, level{key: top.key, inherited: top.under, under: top.under})
		case c == '}' || c == ']':
			levels = levels[:len(levels)-1]
		case c == '"':
			_, end = value(doc, at, "")
			end++
			text := unquote(doc[at:end])
			if next := skip(doc, end, space); next < len(doc) && doc[next] == ':' {
				top.key, top.under = text, max(top.inherited, secrecyOf(text))
				if strings.EqualFold(text, "value") {
					top.under = max(top.under, top.named)
				}
				break
			}
			if (strings.EqualFold(top.key, "name") || strings.EqualFold(top.key, "key")) && !strings.Contains(text, " ") {
				top.named = secrecyOf(text)
			}
			if changed := change(top.key, top.under, text, false); changed != text {
				edit.replace(at, end, quote(changed))
			}
		case c == '-' || '0' <= c && c <= '9':
			end = until(doc, at, space+",]}")
			if changed := change(top.key, top.under, doc[at:end], true); changed != doc[at:end] {
				edit.replace(at, end, quote(changed))
			}
		}
		at = end
	}
	return edit.result()
}

func unquote(literal string) string {
	text := literal[1 : len(literal)-1]
	if strings.Contains(text, `\`) {
		_ = json.Unmarshal([]byte(literal), &text) // the document is valid
	}
	return text
}

func quote(text string) string {
	literal, _ := encode(text) // a string always encodes
	return string(literal)
}

func encode(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}
