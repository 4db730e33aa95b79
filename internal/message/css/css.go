// Package css reads style sheets as a browser does (CSS Syntax Level 3), and matches their selectors.
//
// tdewolff/parse gives the tokens. Its parser is not used, because it recovers from errors in other
// places than browsers do, and mail is full of errors.
package css

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2"
	token "github.com/tdewolff/parse/v2/css"
)

const (
	// MaxBytes is how much of a sheet or a style attribute is read.
	MaxBytes = 4 << 20
	// maxDepth is how deep brackets may nest. What is deeper reads as empty.
	maxDepth = 32
)

// Value is a token or, for a function or an opening bracket, all that it encloses.
type Value struct {
	Type token.TokenType
	// Text is the token as it was written.
	Text  string
	Inner Values
}

// Values is a run of values, without comments.
type Values []Value

func tokenize(source string) Values {
	source = source[:min(len(source), MaxBytes)]
	type block struct {
		at     int
		closer token.TokenType
	}
	var open []block
	values := make(Values, 0, min(len(source)/3+1, 256))
	closeBlock := func() {
		at := open[len(open)-1].at
		if len(open) <= maxDepth {
			values[at].Inner = slices.Clone(values[at+1:])
		}
		values, open = values[:at+1], open[:len(open)-1]
	}
	lexer := token.NewLexer(parse.NewInputString(source))
	for at := 0; ; {
		kind, data := lexer.Next()
		if kind == token.ErrorToken {
			break
		}
		text := source[at:min(at+len(data), len(source))]
		at += len(text)
		switch {
		case kind == token.CommentToken:
			continue
		case len(open) > 0 && kind == open[len(open)-1].closer:
			closeBlock()
			continue
		case kind == token.LeftBraceToken:
			open = append(open, block{len(values), token.RightBraceToken})
		case kind == token.LeftBracketToken:
			open = append(open, block{len(values), token.RightBracketToken})
		case kind == token.LeftParenthesisToken, kind == token.FunctionToken:
			open = append(open, block{len(values), token.RightParenthesisToken})
		}
		values = append(values, Value{Type: kind, Text: text})
	}
	for len(open) > 0 {
		closeBlock()
	}
	return values
}

// HasComment says whether a sheet has a comment, which a string or a URL is not.
func HasComment(sheet string) bool {
	for lexer := token.NewLexer(parse.NewInputString(sheet)); ; {
		if kind, _ := lexer.Next(); kind == token.CommentToken || kind == token.ErrorToken {
			return kind == token.CommentToken
		}
	}
}

// Name returns an identifier, or the name of a function or an at-rule, unescaped and in lower case.
// For any other value it returns "".
func (v Value) Name() string {
	switch v.Type {
	case token.IdentToken:
		return strings.ToLower(unescape(v.Text))
	case token.FunctionToken:
		return strings.ToLower(unescape(v.Text[:len(v.Text)-1]))
	case token.AtKeywordToken:
		return strings.ToLower(unescape(v.Text[1:]))
	}
	return ""
}

func (v Value) isWord(word string) bool { return v.Type == token.IdentToken && v.Name() == word }

func (v Value) isDelimiter(c string) bool { return v.Type == token.DelimToken && v.Text == c }

func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var out strings.Builder
	for {
		plain, rest, found := strings.Cut(text, `\`)
		out.WriteString(plain)
		if !found || rest == "" {
			return out.String()
		}
		head := rest[:min(6, len(rest))]
		digits := len(head) - len(strings.TrimLeft(head, "0123456789abcdefABCDEF"))
		if digits == 0 {
			out.WriteByte(rest[0])
			text = rest[1:]
			continue
		}
		code, _ := strconv.ParseInt(rest[:digits], 16, 32)
		out.WriteRune(rune(code))
		if text = rest[digits:]; text != "" && text[0] <= ' ' {
			text = text[1:]
		}
	}
}

// String writes the values out again, with one space for each run of white space.
func (vs Values) String() string {
	var out strings.Builder
	vs.write(&out, func(v Value) string { return v.Text })
	return out.String()
}

// Folded is like String, with keywords unescaped and all but the names of variables in lower case.
func (vs Values) Folded() string {
	fold := func(v Value) string {
		switch v.Type {
		case token.IdentToken:
			// An escaped space, as in the hack "none\9", is part of the word.
			return strings.ReplaceAll(v.Name(), " ", `\ `)
		case token.CustomPropertyNameToken:
			return v.Text
		}
		return strings.ToLower(v.Text)
	}
	if len(vs) == 1 && vs[0].closer() == "" {
		return fold(vs[0])
	}
	var out strings.Builder
	vs.write(&out, fold)
	return out.String()
}

func (vs Values) write(out *strings.Builder, spell func(Value) string) {
	for i, v := range vs {
		if v.Type != token.WhitespaceToken {
			out.WriteString(spell(v))
			v.Inner.write(out, spell)
			out.WriteString(v.closer())
		} else if i == 0 || vs[i-1].Type != token.WhitespaceToken {
			out.WriteByte(' ')
		}
	}
}

func (v Value) closer() string {
	switch v.Type {
	case token.LeftBraceToken:
		return "}"
	case token.LeftBracketToken:
		return "]"
	case token.LeftParenthesisToken, token.FunctionToken:
		return ")"
	}
	return ""
}

func (vs Values) trim() Values {
	for len(vs) > 0 && vs[0].Type == token.WhitespaceToken {
		vs = vs[1:]
	}
	for len(vs) > 0 && vs[len(vs)-1].Type == token.WhitespaceToken {
		vs = vs[:len(vs)-1]
	}
	return vs
}

// Words returns the values without the white space between them.
func (vs Values) Words() Values {
	return slices.DeleteFunc(slices.Clone(vs), func(v Value) bool { return v.Type == token.WhitespaceToken })
}

// Split returns what stands between the commas, trimmed. Commas inside brackets do not count.
func (vs Values) Split() []Values {
	var items []Values
	for {
		i := vs.index(token.CommaToken)
		items = append(items, vs[:i].trim())
		if i == len(vs) {
			return items
		}
		vs = vs[i+1:]
	}
}

// index returns the place of the first value of one of the types, or else the length.
func (vs Values) index(types ...token.TokenType) int {
	for i := range vs {
		if slices.Contains(types, vs[i].Type) {
			return i
		}
	}
	return len(vs)
}

// Pixels reads a length in lower case. An em is as long as given. A percentage is not known, unless it is zero.
func Pixels(length string, em float64) (size float64, known bool) {
	end := len(length)
	for end > 0 && (length[end-1] >= 'a' && length[end-1] <= 'z' || length[end-1] == '%') {
		end--
	}
	if end == 0 || length[0] > '9' {
		return 0, false
	}
	size, err := strconv.ParseFloat(length[:end], 64)
	switch length[end:] {
	case "", "px":
	case "pt":
		size *= 4.0 / 3
	case "rem":
		size *= RootFontSize
	case "em":
		size *= em
	case "vw":
		size *= screenWidth / 100.0
	case "vh":
		size *= screenHeight / 100.0
	default:
		return 0, err == nil && size == 0
	}
	return size, err == nil
}
