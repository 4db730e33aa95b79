package css

import (
	"slices"
	"strings"

	token "github.com/tdewolff/parse/v2/css"
)

// The screen that conditions are judged on: a desktop's, in light mode.
const (
	screenWidth  = 1024
	screenHeight = 768
	// RootFontSize is the size of text that nothing styles, in pixels.
	RootFontSize = 16
)

// truth has a third value, because the opposite of an unknown feature does not hold either.
type truth int

const (
	no truth = iota
	unknown
	yes
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

// Applies says whether what is inside an at-rule styles the page.
func (r Rule) Applies() bool {
	switch r.At {
	case "media":
		return mediaHolds(r.Prelude)
	case "supports":
		return condition(r.Prelude.Words(), supported) == yes
	}
	return r.At == "layer"
}

// MediaApplies says whether the queries of a media attribute hold.
func MediaApplies(queries string) bool { return queries == "" || mediaHolds(tokenize(queries).trim()) }

func mediaHolds(queries Values) bool {
	return len(queries) == 0 || slices.ContainsFunc(queries.Split(), func(query Values) bool {
		words := query.Words()
		if len(words) > 0 && words[0].isWord("only") {
			words = words[1:]
		}
		return condition(words, mediaFeature) == yes
	})
}

// condition judges terms that are joined by "and" or "or", with "not" before them all.
func condition(words Values, feature func(Values) truth) truth {
	if len(words) > 1 && words[0].isWord("not") && !words[1].isWord("not") {
		return yes - condition(words[1:], feature)
	}
	if len(words)%2 == 0 {
		return unknown
	}
	result := term(words[0], feature)
	for i := 1; i < len(words); i += 2 {
		switch {
		case words[i].isWord("and"):
			result = min(result, term(words[i+1], feature))
		case words[i].isWord("or"):
			result = max(result, term(words[i+1], feature))
		default:
			return unknown
		}
	}
	return result
}

func term(v Value, feature func(Values) truth) truth {
	words := v.Inner.Words()
	switch {
	case v.Type == token.IdentToken:
		return truthOf(v.isWord("screen") || v.isWord("all"))
	case v.Type == token.FunctionToken && v.Name() == "selector":
		_, valid := ParseSelectors(v.Inner, nil)
		return truthOf(valid)
	case v.Type != token.LeftParenthesisToken || len(words) == 0:
		return unknown
	case words[0].Type == token.LeftParenthesisToken || words[0].isWord("not"):
		return condition(words, feature)
	}
	return feature(words)
}

// supported takes the browser for one that knows all but the properties and values of other vendors.
func supported(declaration Values) truth {
	text := declaration.Folded()
	foreign := func(prefix string) bool { return strings.HasPrefix(text, prefix) || strings.Contains(text, ":"+prefix) }
	return truthOf(!slices.ContainsFunc([]string{"-moz-", "-ms-", "-o-", "mso-", "-webkit-touch-callout"}, foreign))
}

var (
	screenSizes = map[string]float64{
		"width": screenWidth, "device-width": screenWidth, "height": screenHeight, "device-height": screenHeight,
		"device-pixel-ratio": 1, "color": 8,
	}
	screenTraits = map[string]string{
		"orientation": "landscape", "prefers-color-scheme": "light", "prefers-reduced-motion": "no-preference",
		"hover": "hover", "any-hover": "hover", "pointer": "fine", "any-pointer": "fine", "forced-colors": "none",
	}
)

func mediaFeature(words Values) truth {
	name := strings.TrimPrefix(words[0].Name(), "-webkit-")
	trait, isTrait := screenTraits[name]
	switch {
	case len(words) == 1 && isTrait:
		return truthOf(trait != "none" && trait != "no-preference")
	case len(words) != 3 || words[1].Type != token.ColonToken:
		return inRange(words)
	case isTrait:
		return truthOf(words[2].isWord(trait))
	}
	relation := "="
	if rest, ok := strings.CutPrefix(name, "min-"); ok {
		name, relation = rest, ">="
	} else if rest, ok := strings.CutPrefix(name, "max-"); ok {
		name, relation = rest, "<="
	}
	return compare(name, relation, words[2:].Folded())
}

// inRange judges a feature such as "400px <= width < 700px".
func inRange(words Values) truth {
	result := unknown
	for first := true; len(words) > 1; first = false {
		end := 1
		for end < len(words)-1 && words[end].Type == token.DelimToken {
			end++
		}
		holds := compare(words[:1].Folded(), words[1:end].String(), words[end:end+1].Folded())
		if first || holds < result {
			result = holds
		}
		words = words[end:]
	}
	return result
}

func compare(left, relation, right string) truth {
	size := func(operand string) (float64, bool) {
		if size, known := screenSizes[operand]; known {
			return size, true
		}
		return Pixels(operand, RootFontSize)
	}
	a, knownA := size(left)
	b, knownB := size(right)
	if !knownA || !knownB {
		return unknown
	}
	has := func(sign string) bool { return strings.Contains(relation, sign) }
	return truthOf(a < b && has("<") || a > b && has(">") || a == b && has("="))
}
