package attachtext

import (
	"bytes"
	"encoding/hex"
	"errors"
	"iter"
	"regexp"
	"strconv"
	"strings"
)

// operand is a number, a string or a name in a content stream or a CMap. Arrays and dictionaries
// are flattened, with their brackets as operands.
type operand struct {
	kind   byte // '0' for a number, '(' for a string, '/' for a name, or a bracket
	number float64
	text   string
}

const (
	pdfSpace      = "\x00\t\n\f\r "
	pdfDelimiters = pdfSpace + "()<>[]{}/%"
	maxOperands   = 1 << 18
)

var inlineImageEnd = regexp.MustCompile(`[\s>]EI(?:\s|$)`)

// operations yields each operator with its operands. The library's own interpreter fails on
// inline images, and never returns from a hexadecimal string that is left open.
func operations(data []byte) iter.Seq2[string, []operand] {
	return func(yield func(string, []operand) bool) {
		var operands []operand
		for {
			if data = bytes.TrimLeft(data, pdfSpace); len(data) == 0 {
				return
			}
			var next operand
			if next, data = scan(data); next.kind != 'a' {
				if len(operands) == maxOperands {
					panic(errTooMuchWork)
				}
				if next.kind != '%' {
					operands = append(operands, next)
				}
				continue
			}
			if !yield(next.text, operands) {
				return
			}
			operands = operands[:0]
			if next.text == "ID" {
				end := inlineImageEnd.FindIndex(data)
				if end == nil {
					panic(errors.New("an image has no end"))
				}
				data = data[end[1]:]
			}
		}
	}
}

// scan reads one token. An operator has the kind 'a', and a comment '%'.
func scan(data []byte) (token operand, rest []byte) {
	switch c := data[0]; {
	case c == '(':
		return scanString(data[1:])
	case bytes.HasPrefix(data, []byte("<<")):
		return operand{kind: c}, data[2:]
	case c == '<':
		digits, rest, _ := bytes.Cut(data[1:], []byte(">"))
		text, _ := hex.DecodeString(strings.Join(strings.Fields(string(digits)), "") + "0") // an odd digit is dropped
		return operand{kind: '(', text: string(text)}, rest
	case c == '%':
		return operand{kind: c}, data[lengthBefore(data, "\r\n"):]
	case c == '/':
		end := 1 + lengthBefore(data[1:], pdfDelimiters)
		return operand{kind: c, text: unescapeName(string(data[1:end]))}, data[end:]
	case strings.IndexByte(pdfDelimiters, c) >= 0:
		return operand{kind: c}, data[1:]
	}
	end := lengthBefore(data, pdfDelimiters)
	word := string(data[:end])
	if strings.IndexByte("+-.0123456789", word[0]) >= 0 {
		number, _ := strconv.ParseFloat(word, 64) // viewers take a malformed number for 0
		return operand{kind: '0', number: number}, data[end:]
	}
	return operand{kind: 'a', text: word}, data[end:]
}

func lengthBefore(data []byte, stops string) int {
	if i := bytes.IndexAny(data, stops); i >= 0 {
		return i
	}
	return len(data)
}

func unescapeName(name string) string {
	pieces := strings.Split(name, "#")
	for i, piece := range pieces[1:] {
		if code, err := hex.DecodeString(piece[:min(2, len(piece))]); err == nil {
			pieces[i+1] = string(code) + piece[2*len(code):]
		}
	}
	return strings.Join(pieces, "")
}

// scanString reads a literal string after its opening bracket (ISO 32000, 7.3.4.2).
func scanString(data []byte) (token operand, rest []byte) {
	var text []byte
	for i, depth := 0, 1; i < len(data); i++ {
		c := data[i]
		switch {
		case c == '(':
			depth++
		case c == ')':
			if depth--; depth == 0 {
				return operand{kind: '(', text: string(text)}, data[i+1:]
			}
		case c == '\\' && i+1 < len(data):
			i++
			c = data[i]
			octal := data[i:min(i+3, len(data))]
			octal = octal[:len(octal)-len(bytes.TrimLeft(octal, "01234567"))]
			switch named := strings.IndexByte("nrtbf", c); {
			case named >= 0:
				c = "\n\r\t\b\f"[named]
			case len(octal) > 0:
				code, _ := strconv.ParseUint(string(octal), 8, 16)
				c = byte(code)
				i += len(octal) - 1
			case bytes.HasPrefix(data[i:], []byte("\r\n")):
				i++
				continue
			case c == '\r', c == '\n':
				continue
			}
		}
		text = append(text, c)
	}
	panic(errors.New("a string has no end"))
}
