package css

import token "github.com/tdewolff/parse/v2/css"

// Rule is a style rule or an at-rule.
type Rule struct {
	// At is the name of an at-rule, such as "media". It is empty for a style rule.
	At string
	// Prelude is what stands before the block: the selectors, or the condition.
	Prelude      Values
	Declarations []Declaration
	Rules        []Rule
}

// Declaration sets a property.
type Declaration struct {
	// Name is in lower case, unless it is that of a variable.
	Name      string
	Value     Values
	Important bool
}

// Parse returns the rules of a style sheet. It never fails: it drops what a browser drops.
func Parse(sheet string) []Rule {
	var rules []Rule
	for values := tokenize(sheet); len(values) > 0; {
		switch values[0].Type {
		case token.WhitespaceToken, token.CDOToken, token.CDCToken:
			values = values[1:]
		default:
			rules, values = appendRule(rules, values, false)
		}
	}
	return rules
}

// ParseInline returns the declarations of a style attribute.
func ParseInline(style string) []Declaration {
	declarations, _ := parseBlock(tokenize(style))
	return declarations
}

// appendRule reads the rule that values start with. Outside a block, a semicolon does not end a selector.
func appendRule(rules []Rule, values Values, nested bool) (more []Rule, rest Values) {
	var r Rule
	isAtRule := values[0].Type == token.AtKeywordToken
	if isAtRule {
		r.At, values = values[0].Name(), values[1:]
	}
	var end int
	if isAtRule || nested {
		end = values.index(token.LeftBraceToken, token.SemicolonToken)
	} else {
		end = values.index(token.LeftBraceToken)
	}
	r.Prelude, rest = values[:end].trim(), values[min(end+1, len(values)):]
	if end < len(values) && values[end].Type == token.LeftBraceToken {
		r.Declarations, r.Rules = parseBlock(values[end].Inner)
	} else if !isAtRule {
		return rules, rest
	}
	return append(rules, r), rest
}

func parseBlock(values Values) (declarations []Declaration, rules []Rule) {
	for len(values) > 0 {
		if kind := values[0].Type; kind == token.WhitespaceToken || kind == token.SemicolonToken {
			values = values[1:]
			continue
		}
		// "a:hover{...}" starts like a declaration, so the braces decide. Only a variable may hold them.
		end := values.index(token.SemicolonToken, token.LeftBraceToken)
		if values[0].Type == token.CustomPropertyNameToken {
			end = values.index(token.SemicolonToken)
		}
		if values[0].Type == token.AtKeywordToken || end < len(values) && values[end].Type == token.LeftBraceToken {
			rules, values = appendRule(rules, values, true)
			continue
		}
		if d, ok := parseDeclaration(values[:end]); ok {
			if declarations == nil {
				declarations = make([]Declaration, 0, min(len(values)/4+1, 16))
			}
			declarations = append(declarations, d)
		}
		values = values[end:]
	}
	return declarations, rules
}

func parseDeclaration(values Values) (d Declaration, ok bool) {
	switch values[0].Type {
	case token.IdentToken:
		d.Name = values[0].Name()
	case token.CustomPropertyNameToken:
		d.Name = values[0].Text
	default:
		return d, false
	}
	values = values[1:].trim()
	if len(values) == 0 || values[0].Type != token.ColonToken {
		return d, false
	}
	d.Value = values[1:].trim()
	for i, v := range d.Value {
		switch {
		case v.Type == token.BadStringToken, v.Type == token.BadURLToken:
			return d, false
		case v.isDelimiter("!"):
			flag := d.Value[i+1:].trim()
			d.Value, d.Important = d.Value[:i].trim(), true
			return d, len(d.Value) > 0 && len(flag) == 1 && flag[0].isWord("important")
		}
	}
	return d, len(d.Value) > 0
}
