package htmltext

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"github.com/sentproof/sentproof/internal/message/css"
)

// maxVariableHops bounds a chain of variables that name each other.
const maxVariableHops = 8

// rule is one selector with its declarations.
type rule struct {
	selector css.Selector
	// layer is the path of its cascade layer, each step by order of appearance. It ends in a step
	// that is greater than any, since a layer's own rules beat those of the layers inside it.
	layer []int
	order int
	*block
}

// sheet is all of a page's style sheets.
type sheet struct {
	// The rules are filed under what an element must have to match. The tag "" is any.
	byID, byClass, byTag map[string][]*rule
	layers               map[string]int
	count                int
}

// scope is where in a sheet a rule stands.
type scope struct {
	selectors []css.Selector
	layerName string
	layer     []int
}

func sheetApplies(style *html.Node) bool {
	kind := Value(style, "type")
	return (kind == "" || strings.EqualFold(kind, "text/css")) && css.MediaApplies(Value(style, "media"))
}

func compileSheet(sources []string) *sheet {
	s := &sheet{byID: map[string][]*rule{}, byClass: map[string][]*rule{}, byTag: map[string][]*rule{}, layers: map[string]int{}}
	for _, source := range sources {
		s.read(css.Parse(source), scope{})
	}
	return s
}

func (s *sheet) read(rules []css.Rule, outer scope) {
	for _, r := range rules {
		if r.At != "" && !r.Applies() {
			continue
		}
		in, b := outer, compileBlock(r.Declarations)
		switch {
		case r.At == "layer":
			for _, name := range r.Prelude.Split() {
				in = s.enterLayer(outer, name.String())
			}
		case r.At == "" && (!b.isEmpty() || len(r.Rules) > 0):
			var valid bool
			if in.selectors, valid = css.ParseSelectors(r.Prelude, outer.selectors); !valid {
				continue
			}
		}
		if !b.isEmpty() {
			s.add(b, in)
		}
		s.read(r.Rules, in)
	}
}

func (s *sheet) enterLayer(in scope, dotted string) scope {
	for _, name := range strings.SplitN(dotted, ".", 8) {
		in.layerName += "." + cmp.Or(name, strconv.Itoa(len(s.layers)))
		if _, known := s.layers[in.layerName]; !known {
			s.layers[in.layerName] = len(s.layers)
		}
		in.layer = append(slices.Clip(in.layer), s.layers[in.layerName])
	}
	return in
}

func (s *sheet) add(b *block, in scope) {
	layer := append(slices.Clip(in.layer), math.MaxInt)
	for _, selector := range in.selectors {
		s.count++
		index, key := s.byTag, selector.Key()
		if id, ok := strings.CutPrefix(key, "#"); ok {
			index, key = s.byID, id
		} else if class, ok := strings.CutPrefix(key, "."); ok {
			index, key = s.byClass, class
		}
		index[key] = append(index[key], &rule{selector, layer, s.count, b})
	}
}

// cascade works out the styles of one page's elements.
type cascade struct {
	sheet   *sheet
	matcher css.Matcher
	matched []*rule
}

// match returns the rules that pick an element, the weakest first. The next call overwrites them.
func (c *cascade) match(n *html.Node) []*rule {
	c.matched = c.matched[:0]
	if c.sheet == nil || c.sheet.count == 0 || c.matcher.Spent() {
		return nil
	}
	try := func(rules []*rule) {
		for _, r := range rules {
			if c.matcher.Spent() {
				return
			}
			if c.matcher.Matches(r.selector, n) {
				c.matched = append(c.matched, r)
				c.matcher.Charge(len(r.declarations))
			}
		}
	}
	try(c.sheet.byTag[""])
	try(c.sheet.byTag[n.Data])
	try(c.sheet.byID[Value(n, "id")])
	for class := range strings.FieldsSeq(Value(n, "class")) {
		try(c.sheet.byClass[class])
	}
	if c.matcher.Spent() {
		return nil
	}
	slices.SortFunc(c.matched, func(a, b *rule) int {
		return cmp.Or(slices.Compare(a.layer, b.layer), cmp.Compare(a.selector.Specificity, b.selector.Specificity), a.order-b.order)
	})
	return c.matched
}

// style sets the style of a box whose parent has one.
func (c *cascade) style(box *Box) {
	rules, inline := c.match(box.Node), inlineStyle(Value(box.Node, "style"))
	if len(rules) == 0 && inline.alone != nil {
		box.Style = inline.alone
		return
	}
	box.Style = &Style{}
	// Variables come first, since any declaration may use them.
	inOrder(rules, inline.block, func(b *block, important bool) {
		if len(b.variables) > 0 {
			box.variables = append(box.variables, variables{b.variables, important})
		}
	})
	inOrder(rules, inline.block, func(b *block, important bool) {
		for _, d := range b.declarations {
			if d.important == important {
				*d.property(box.Style) = c.resolve(d.value, box)
			}
		}
	})
}

// inOrder visits an element's blocks, the weakest first: for what is not important, and then for what is.
func inOrder(rules []*rule, inline *block, visit func(b *block, important bool)) {
	for _, r := range rules {
		visit(r.block, false)
	}
	visit(inline, false)
	// Among important declarations the order of layers is reversed.
	for end := len(rules); end > 0; {
		start := end - 1
		for start > 0 && slices.Equal(rules[start-1].layer, rules[end-1].layer) {
			start--
		}
		for _, r := range rules[start:end] {
			visit(r.block, true)
		}
		end = start
	}
	visit(inline, true)
}

// variables are those of one block that have the given importance.
type variables struct {
	byName    map[string]declaration
	important bool
}

// resolve replaces a value that is one variable. It returns "unset" if that has no value.
func (c *cascade) resolve(value string, box *Box) string {
	for range maxVariableHops {
		inner, isVariable := strings.CutPrefix(value, "var(")
		if !isVariable || !strings.HasSuffix(inner, ")") {
			return value
		}
		name, fallback, _ := strings.Cut(inner[:len(inner)-1], ",")
		value = cmp.Or(c.variable(strings.TrimSpace(name), box), strings.TrimSpace(fallback), "unset")
	}
	return "unset"
}

func (c *cascade) variable(name string, box *Box) string {
	for ; box != nil && !c.matcher.Spent(); box = box.Parent {
		c.matcher.Charge(1 + len(box.variables))
		for _, v := range slices.Backward(box.variables) {
			if d, ok := v.byName[name]; ok && d.important == v.important {
				return d.value
			}
		}
	}
	return ""
}
