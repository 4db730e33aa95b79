package htmltext

import (
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/message/css"
)

// Style holds, in lower case, the CSS properties that decide whether an element is seen and whether it
// looks like a button. Elements may share one, so it must not be changed.
type Style struct {
	Display, Width, Height, Color                string
	Background, BackgroundColor, BackgroundImage string
	Border, BorderRadius                         string
	// MSOHide is mso-hide, which only Outlook heeds.
	MSOHide                          string
	Padding, PaddingTop, PaddingLeft string

	visibility, opacity, animation, overflowX, overflowY     string
	maxHeight, maxWidth, minHeight, minWidth, paddingBottom  string
	position, float, left, top, textIndent, fontSize, bgClip string
}

// unstyled is the style of an element that nothing styles.
var unstyled = &Style{}

// property returns where a style keeps one property.
type property func(*Style) *string

var properties = map[string]property{
	"display":                 func(s *Style) *string { return &s.Display },
	"width":                   func(s *Style) *string { return &s.Width },
	"height":                  func(s *Style) *string { return &s.Height },
	"color":                   func(s *Style) *string { return &s.Color },
	"background":              func(s *Style) *string { return &s.Background },
	"background-color":        func(s *Style) *string { return &s.BackgroundColor },
	"background-image":        func(s *Style) *string { return &s.BackgroundImage },
	"background-clip":         func(s *Style) *string { return &s.bgClip },
	"-webkit-background-clip": func(s *Style) *string { return &s.bgClip },
	"border":                  func(s *Style) *string { return &s.Border },
	"border-radius":           func(s *Style) *string { return &s.BorderRadius },
	"padding":                 func(s *Style) *string { return &s.Padding },
	"padding-top":             func(s *Style) *string { return &s.PaddingTop },
	"padding-left":            func(s *Style) *string { return &s.PaddingLeft },
	"padding-bottom":          func(s *Style) *string { return &s.paddingBottom },
	"mso-hide":                func(s *Style) *string { return &s.MSOHide },
	"visibility":              func(s *Style) *string { return &s.visibility },
	"opacity":                 func(s *Style) *string { return &s.opacity },
	"animation":               func(s *Style) *string { return &s.animation },
	"animation-name":          func(s *Style) *string { return &s.animation },
	"overflow-x":              func(s *Style) *string { return &s.overflowX },
	"overflow-y":              func(s *Style) *string { return &s.overflowY },
	"max-height":              func(s *Style) *string { return &s.maxHeight },
	"max-width":               func(s *Style) *string { return &s.maxWidth },
	"min-height":              func(s *Style) *string { return &s.minHeight },
	"min-width":               func(s *Style) *string { return &s.minWidth },
	"position":                func(s *Style) *string { return &s.position },
	"float":                   func(s *Style) *string { return &s.float },
	"left":                    func(s *Style) *string { return &s.left },
	"top":                     func(s *Style) *string { return &s.top },
	"text-indent":             func(s *Style) *string { return &s.textIndent },
	"font-size":               func(s *Style) *string { return &s.fontSize },
}

// block is what one rule or style attribute says of those properties, and of variables.
type block struct {
	declarations []declaration
	variables    map[string]declaration
}

type declaration struct {
	property  property
	value     string
	important bool
}

func compileBlock(declarations []css.Declaration) *block {
	b := &block{}
	for _, d := range declarations {
		b.add(d)
	}
	return b
}

func (b *block) isEmpty() bool { return len(b.declarations) == 0 && len(b.variables) == 0 }

// add spells a shorthand out, so that it and its longhands override each other in their order.
func (b *block) add(d css.Declaration) {
	set := func(name string, value css.Values) {
		if p := properties[name]; p != nil {
			if text := value.Folded(); isValid(name, text) {
				b.declarations = append(b.declarations, declaration{p, text, d.Important})
			}
		}
	}
	switch {
	case strings.HasPrefix(d.Name, "--"):
		if b.variables == nil {
			b.variables = map[string]declaration{}
		}
		if d.Important || !b.variables[d.Name].important {
			b.variables[d.Name] = declaration{value: d.Value.Folded(), important: d.Important}
		}
	case d.Name == "overflow":
		words := d.Value.Words()
		set("overflow-x", words[:1])
		set("overflow-y", words[len(words)-1:])
	case d.Name == "font":
		set("font-size", sizeInFont(d.Value.Words()))
	case d.Name == "padding":
		words := d.Value.Words()
		bottom := 2 * min((len(words)-1)/2, 1) // the third of three or four sides, or else the first
		set("padding", d.Value)
		set("padding-bottom", words[bottom:bottom+1])
	default:
		set(d.Name, d.Value)
	}
}

// sizeInFont picks the size from the font shorthand, where a bare number other than 0 is a weight.
func sizeInFont(words css.Values) css.Values {
	for i := range words {
		text := words[i : i+1].Folded()
		_, isLength := css.Pixels(text, 1)
		isWeight := text != "0" && strings.Trim(text, "0123456789") == ""
		if isLength && !isWeight || strings.HasSuffix(text, "%") || slices.Contains(wideKeywords, text) {
			return words[i : i+1]
		}
	}
	return css.Values{{Text: "medium"}}
}

var (
	wideKeywords = []string{"inherit", "initial", "unset", "revert", "revert-layer"}
	displays     = strings.Fields(`none contents block inline inline-block flow flow-root flex inline-flex grid inline-grid
		list-item ruby ruby-text math table inline-table table-row table-cell table-caption table-column table-column-group
		table-row-group table-header-group table-footer-group -webkit-box -webkit-inline-box -webkit-flex -webkit-inline-flex`)
)

// isValid rules out the values that a browser drops, so that an earlier declaration stands.
func isValid(name, value string) bool {
	switch {
	case value == "" || !strings.Contains(value, "(") && strings.ContainsAny(value, "\\\t\x00\uFFFD"):
		return false
	case slices.Contains(wideKeywords, value) || strings.HasPrefix(value, "var("):
		return true
	case name == "display":
		outer, inner, two := strings.Cut(value, " ")
		return slices.Contains(displays, outer) && (!two || outer != "none" && inner != "none" && slices.Contains(displays, inner))
	case name == "visibility":
		return value == "visible" || value == "hidden" || value == "collapse"
	}
	return true
}
