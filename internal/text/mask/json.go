package mask

import (
	"bytes"
	"encoding/json"
	"strings"
)

// JSON is like the function [JSON].
func (m *Masker) JSON(value json.RawMessage) json.RawMessage { return Value(m, value) }

// LearnJSON remembers the secrets of a JSON value that stands under a key, which may be empty.
func (m *Masker) LearnJSON(key string, value json.RawMessage) {
	if !json.Valid(value) {
		m.Learn(string(value))
		return
	}
	rewrite(key, string(value), func(key string, kind secrecy, text string, number bool) string {
		if kind.covers(text, number) {
			m.noteValue(text, kind)
		} else if !number {
			m.learn(text, scan(text, key == "name"))
		}
		return text
	})
}

func (m *Masker) hideJSON(key string, value json.RawMessage) json.RawMessage {
	if len(value) == 0 {
		return value
	}
	if !json.Valid(value) {
		return json.RawMessage(quote(m.Text(string(value))))
	}
	return json.RawMessage(rewrite(key, string(value), func(key string, kind secrecy, text string, number bool) string {
		switch {
		case kind.covers(text, number):
			return m.standIn(m.noteValue(text, kind), text, number)
		case number && m.known.spellings[text] != nil:
			return m.standIn(m.known.spellings[text], text, true)
		case number || key == "trace_id":
			return text
		}
		return m.text(text, key == "name")
	}))
}

// rewrite passes each string and number of valid JSON through change, with
// its key and the secrecy of the keys above it. What changes becomes a string.
func rewrite(key, doc string, change func(key string, kind secrecy, text string, number bool) string) string {
	type level struct {
		key              string
		inherited, under secrecy
		// named is the secrecy that {"name": "token", "value": …} gives its value.
		named secrecy
	}
	edit, levels := editor{text: doc}, []level{{key: key, under: secrecyOf(key)}}
	for at := 0; at < len(doc); {
		top, end := &levels[len(levels)-1], at+1
		switch c := doc[at]; {
		case c == '{' || c == '[':
			next := level{key: top.key, under: top.under}
			if top.under >= secretText {
				next.inherited = top.under
			}
			levels = append(levels, next)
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
