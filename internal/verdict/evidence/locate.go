package evidence

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
)

const quotedKey = `"evidence"`

var (
	colourCode = regexp.MustCompile("\x1b\\[[0-9;:]*[A-Za-z]")
	// keyAndKind is unmistakable even in a line too damaged to have a structure.
	keyAndKind = regexp.MustCompile(`[{,]\s*"evidence"\s*:\s*"(event|decision|command|refusal|send|effect)"|^\s*"evidence"\s*:`)

	errCutOff  = errors.New("the evidence line is cut off before its closing brace; log each JSON object on one line")
	errDamaged = errors.New("the evidence line is not one JSON object: its start is missing, or other output ran into it")
	errTwo     = errors.New("the line holds two evidence objects; end each with a newline")
)

// locate finds the JSON object that has the evidence key at its top level, and the text before it.
func locate(text []byte) (prefix, object []byte, err error) {
	if !bytes.Contains(text, []byte(quotedKey)) {
		return nil, nil, nil
	}
	for at := 0; at < len(text); {
		start := at + objectStart(text[at:])
		if hasKeyAndKind(text[at:start]) {
			return nil, nil, errDamaged
		}
		size, closed, hasKey := scanObject(text[start:])
		found := text[start : start+size]
		switch {
		case hasKey && !closed:
			return nil, nil, errCutOff
		case hasKey && object != nil:
			return nil, nil, errTwo
		case hasKey:
			prefix, object = text[:start], found
		case hasKeyAndKind(found) && !json.Valid(found):
			return nil, nil, errDamaged
		}
		at = start + size
	}
	return prefix, object, nil
}

func hasKeyAndKind(text []byte) bool {
	return bytes.Contains(text, []byte(quotedKey)) && keyAndKind.Match(text)
}

// objectStart returns the offset of the first brace that a key follows, or else the length.
func objectStart(text []byte) int {
	for i, c := range text {
		if c == '{' && startsWith(text[i+1:], '"') {
			return i
		}
	}
	return len(text)
}

func startsWith(text []byte, c byte) bool {
	text = bytes.TrimLeft(text, " \t")
	return len(text) > 0 && text[0] == c
}

// scanObject follows only strings and brackets, so that it can tell whose key
// "evidence" is in text that a JSON parser gives up on.
func scanObject(text []byte) (size int, closed, hasKey bool) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1, true, hasKey
			}
		case '"':
			if rest, ok := bytes.CutPrefix(text[i:], []byte(quotedKey)); ok && depth == 1 && startsWith(rest, ':') {
				hasKey = true
			}
			i = stringEnd(text, i)
		}
	}
	return len(text), false, hasKey
}

// stringEnd returns the offset of the quote that closes the one at i, or one past the text.
func stringEnd(text []byte, i int) int {
	for i++; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}
