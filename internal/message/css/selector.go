package css

import (
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	token "github.com/tdewolff/parse/v2/css"
)

// cascadia reads attribute selectors and positions among siblings. The rest is here, since cascadia lacks
// :is, :where and nesting, and its matching has no bound on its work.

// maxCompounds bounds the length of a selector, and so the depth of matching it.
const maxCompounds = 64

// The weights of specificity.
const (
	tagWeight   = 1
	classWeight = 1 << 10
	idWeight    = 1 << 20
)

// Selector is one selector of a list.
type Selector struct {
	// Specificity is greater for the selector that wins.
	Specificity int
	// compounds ends with the one for the element itself.
	compounds []compound
}

// compound is all that is asked of one element.
type compound struct {
	// combinator joins it to the compound before: a space, >, + or ~.
	combinator byte
	tag        string
	ids        []string
	classes    []string
	attributes []cascadia.Sel
	positions  []cascadia.Sel
	lists      []list
	// never is set for a state that a page at rest is not in, and for a pseudo-element.
	never bool
	// anchor stands for the element that :has is asked of.
	anchor bool
}

// list is the argument of :is, :not or :has.
type list struct {
	selectors         []Selector
	negated, relative bool
}

// Key returns a "#id", a ".class" or a tag that an element must have to match, or else "".
func (s Selector) Key() string {
	switch c := s.compounds[len(s.compounds)-1]; {
	case len(c.ids) > 0:
		return "#" + c.ids[0]
	case len(c.classes) > 0:
		return "." + c.classes[0]
	default:
		return c.tag
	}
}

// ParseSelectors reads the prelude of a style rule, which is nested in a rule with the parent's
// selectors if there are any. One invalid selector makes the whole list invalid.
func ParseSelectors(prelude Values, parent []Selector) (selectors []Selector, valid bool) {
	for _, values := range prelude.Split() {
		if parent != nil && !hasNesting(values) {
			values = append(Values{{Type: token.DelimToken, Text: "&"}, {Type: token.WhitespaceToken}}, values...)
		}
		s, ok := parseSelector(values, parent, false)
		if !ok {
			return nil, false
		}
		selectors = append(selectors, s)
	}
	return selectors, true
}

func hasNesting(values Values) bool {
	return slices.ContainsFunc(values, func(v Value) bool { return v.isDelimiter("&") || hasNesting(v.Inner) })
}

func isCombinator(v Value) bool {
	return v.isDelimiter(">") || v.isDelimiter("+") || v.isDelimiter("~")
}

func parseSelector(values Values, parent []Selector, relative bool) (s Selector, ok bool) {
	if relative {
		s.compounds = []compound{{anchor: true}}
	}
	for len(values) > 0 && len(s.compounds) < maxCompounds {
		c := compound{combinator: ' '}
		if isCombinator(values[0]) && len(s.compounds) > 0 {
			c.combinator, values = values[0].Text[0], values[1:].trim()
		}
		end := slices.IndexFunc(values, func(v Value) bool { return v.Type == token.WhitespaceToken || isCombinator(v) })
		if end < 0 {
			end = len(values)
		}
		weight, ok := c.parse(values[:end], parent)
		if !ok {
			return s, false
		}
		s.compounds = append(s.compounds, c)
		s.Specificity += weight
		if values = values[end:].trim(); len(values) == 0 {
			return s, true
		}
	}
	return s, false
}

func (c *compound) parse(values Values, parent []Selector) (weight int, ok bool) {
	for i := 0; i < len(values); i++ {
		v, next := values[i], Value{}
		if i+1 < len(values) {
			next = values[i+1]
		}
		switch {
		case i == 0 && v.isDelimiter("*"):
		case i == 0 && v.Type == token.IdentToken:
			c.tag = v.Name()
			weight += tagWeight
		case v.Type == token.HashToken && (v.Text[1] < '0' || v.Text[1] > '9'):
			c.ids = append(c.ids, unescape(v.Text[1:]))
			weight += idWeight
		case v.isDelimiter(".") && (next.Type == token.IdentToken || next.Type == token.CustomPropertyNameToken):
			c.classes = append(c.classes, unescape(next.Text))
			weight += classWeight
			i++
		case v.isDelimiter("&"):
			c.lists = append(c.lists, list{selectors: parent})
			weight += heaviest(parent)
		case v.Type == token.LeftBracketToken:
			attribute, err := cascadia.Parse(values[i : i+1].String())
			if err != nil {
				return 0, false
			}
			c.attributes = append(c.attributes, attribute)
			weight += classWeight
		case v.Type == token.ColonToken && next.Type == token.ColonToken:
			c.never = true
			return weight, i+2 < len(values) && !isForeign(values[i+2].Name())
		case v.Type == token.ColonToken:
			more, ok := c.parsePseudoClass(next, parent)
			if !ok {
				return 0, false
			}
			weight += more
			i++
		default:
			return 0, false
		}
	}
	return weight, len(values) > 0
}

func isForeign(name string) bool {
	return name == "" || name[0] == '-' && !strings.HasPrefix(name, "-webkit-")
}

func (c *compound) parsePseudoClass(v Value, parent []Selector) (weight int, ok bool) {
	switch name := v.Name(); name {
	case "is", "where", "not", "has":
		l := list{negated: name == "not", relative: name == "has"}
		for _, values := range v.Inner.Split() {
			if s, ok := parseSelector(values, parent, l.relative); ok {
				l.selectors = append(l.selectors, s)
			} else if l.negated || l.relative { // the other two forgive
				return 0, false
			}
		}
		c.lists = append(c.lists, l)
		if name == "where" {
			return 0, true
		}
		return heaviest(l.selectors), true
	case "hover", "active", "focus", "focus-visible", "focus-within", "visited", "target", "host", "modal", "popover-open",
		"fullscreen", "autofill", "-webkit-autofill", "user-valid", "user-invalid", "indeterminate",
		"before", "after", "first-line", "first-letter":
		c.never = true
	case "valid", "invalid", "in-range", "out-of-range", "placeholder-shown", "read-only", "read-write", "default", "dir":
		c.never = true // valid, but not worked out here
	case "defined":
	default:
		return classWeight, c.delegate(name, v)
	}
	return classWeight, true
}

// spelledOut gives pseudo-classes that cascadia knows by another spelling.
var spelledOut = map[string]string{
	"any-link": ":link", "scope": ":root", "open": "[open]", "required": "[required]", "optional": ":input:not([required])",
}

func (c *compound) delegate(name string, v Value) (ok bool) {
	into := &c.attributes
	text := ":" + Values{v}.Folded()
	switch {
	case spelledOut[name] != "":
		text = spelledOut[name]
	case strings.HasSuffix(name, "-child"), strings.HasSuffix(name, "-of-type"):
		into = &c.positions
	case !slices.Contains([]string{"link", "root", "empty", "lang", "checked", "enabled", "disabled"}, name):
		return false // cascadia has some that no browser has
	}
	parsed, err := cascadia.Parse(text)
	*into = append(*into, parsed)
	return err == nil
}

func heaviest(selectors []Selector) (weight int) {
	for _, s := range selectors {
		weight = max(weight, s.Specificity)
	}
	return weight
}
