package htmltext

import (
	"cmp"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	screenWidth = 1024
	// maxMatchSteps bounds the work of applying style sheets to one page. Past it only style attributes count.
	maxMatchSteps = 5_000_000
)

// Style holds, in lower case, the CSS properties that decide whether an
// element is seen and whether it looks like a button.
type Style map[string]string

type declaration struct {
	name, value string
	important   bool
}

// rule is one selector with its declarations.
type rule struct {
	// compounds runs from the element to its ancestors. A nil between two means "is the child of".
	compounds    []cascadia.Sel
	rank         int
	declarations []declaration
}

// sheet files rules under the class, ID or tag that an element must have.
type sheet struct {
	rules        map[string][]rule
	count, steps int
}

func readSheets(root *html.Node) sheet {
	s := sheet{rules: map[string][]rule{}}
	for n := range root.Descendants() {
		if n.DataAtom == atom.Style && n.FirstChild != nil && mediaApplies(strings.ToLower(Value(n, "media"))) {
			s.read(withoutComments(n.FirstChild.Data))
		}
	}
	return s
}

func withoutComments(css string) string {
	var out strings.Builder
	for css != "" {
		code, comment, _ := strings.Cut(css, "/*")
		out.WriteString(code)
		_, css, _ = strings.Cut(comment, "*/")
	}
	return strings.ReplaceAll(strings.ReplaceAll(out.String(), "<!--", ""), "-->", "")
}

func (s *sheet) read(css string) {
	for {
		prelude, rest, found := strings.Cut(css, "{")
		if !found {
			return
		}
		prelude = strings.TrimSpace(prelude[strings.LastIndexAny(prelude, ";}")+1:])
		query, isMedia := strings.CutPrefix(strings.ToLower(prelude), "@media")
		if isMedia && mediaApplies(query) || strings.HasPrefix(prelude, "@layer") {
			css = rest
			continue
		}
		end := blockEnd(rest)
		if declarations := parseDeclarations(rest[:end]); len(declarations) > 0 && !strings.HasPrefix(prelude, "@") {
			for selector := range strings.SplitSeq(prelude, ",") {
				s.add(selector, declarations)
			}
		}
		css = rest[end:]
	}
}

func blockEnd(css string) int {
	depth := 0
	for i := range len(css) {
		switch css[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return len(css)
}

// mediaApplies says whether a media query holds on a desktop screen in light mode.
func mediaApplies(queries string) bool {
	return slices.ContainsFunc(strings.Split(queries, ","), func(query string) bool {
		for condition := range strings.SplitSeq(query, " and") {
			feature, value, _ := strings.Cut(strings.Trim(condition, " \t\n()"), ":")
			width, _ := pixels(strings.TrimSpace(value), defaultFontSize)
			switch feature = strings.TrimSpace(strings.TrimPrefix(feature, "only ")); {
			case feature == "" || feature == "screen" || feature == "all":
			case feature == "min-width" && width <= screenWidth, feature == "max-width" && width >= screenWidth:
			default:
				return false
			}
		}
		return true
	})
}

func parseDeclarations(block string) []declaration {
	var list []declaration
	for text := range strings.SplitSeq(strings.ToLower(block), ";") {
		name, value, _ := strings.Cut(text, ":")
		switch name = strings.TrimSpace(name); name {
		case "display", "visibility", "opacity", "overflow", "overflow-y", "height", "max-height", "width", "max-width",
			"position", "left", "top", "text-indent", "font", "font-size", "color", "background", "background-color",
			"background-image", "background-clip", "-webkit-background-clip", "border", "border-radius",
			"padding", "padding-top", "padding-bottom", "padding-left":
			value, _, important := strings.Cut(value, "!")
			list = append(list, declaration{name, strings.TrimSpace(value), important})
		}
	}
	return list
}

// add leaves out selectors of states and siblings, which a page at rest hardly needs.
func (s *sheet) add(selector string, declarations []declaration) {
	words := strings.Fields(strings.ReplaceAll(selector, ">", " > "))
	if len(words) == 0 || strings.ContainsAny(selector, ":+~") {
		return
	}
	s.count++
	r := rule{rank: s.count, declarations: declarations}
	for i, word := range slices.Backward(words) {
		compound, err := cascadia.Parse(word)
		switch {
		case word == ">" && i > 0 && i < len(words)-1 && words[i+1] != ">":
			r.compounds = append(r.compounds, nil)
		case err != nil:
			return
		default:
			weight := compound.Specificity()
			r.compounds, r.rank = append(r.compounds, compound), r.rank+(weight[0]<<8+weight[1]<<4+weight[2])<<18
		}
	}
	key, _, _ := strings.Cut(words[len(words)-1], "[")
	key = strings.ToLower(strings.Trim(key[max(0, strings.LastIndexAny(key, ".#")):], "*"))
	s.rules[key] = append(s.rules[key], r)
}

func (s *sheet) matches(r rule, n *html.Node) bool {
	adjacent := true
	for _, compound := range r.compounds {
		if compound == nil {
			adjacent = true
			continue
		}
		for ; n != nil && !compound.Match(n); n = n.Parent {
			if s.steps += 1 + len(n.Attr); adjacent {
				return false
			}
		}
		if s.steps++; n == nil {
			return false
		}
		n, adjacent = n.Parent, false
	}
	return true
}

func (s *sheet) rulesFor(n *html.Node) []rule {
	if len(s.rules) == 0 {
		return nil
	}
	keys := []string{"", n.Data, "#" + Value(n, "id")}
	for class := range strings.FieldsSeq(Value(n, "class")) {
		keys = append(keys, "."+class)
	}
	var matched []rule
	for _, key := range keys {
		for _, r := range s.rules[strings.ToLower(key)] {
			if s.steps > maxMatchSteps {
				return nil
			}
			if s.matches(r, n) {
				matched, s.steps = append(matched, r), s.steps+len(r.declarations)
			}
		}
	}
	slices.SortFunc(matched, func(a, b rule) int { return cmp.Compare(a.rank, b.rank) })
	return matched
}

func (s *sheet) styleOf(n *html.Node) Style {
	matched := s.rulesFor(n)
	if inline := Value(n, "style"); inline != "" {
		matched = append(matched, rule{declarations: parseDeclarations(withoutComments(inline))})
	}
	if len(matched) == 0 {
		return nil
	}
	style := Style{}
	for _, important := range []bool{false, true} {
		for _, r := range matched {
			for _, d := range r.declarations {
				if d.important == important {
					style[d.name] = d.value
				}
			}
		}
	}
	return style
}
