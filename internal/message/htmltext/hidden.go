package htmltext

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	defaultFontSize = 16
	smallestLegible = 3
	// offScreen is how far an element must be moved to be taken for hidden.
	offScreen = -900
)

// inherit works out whether the box can be seen, from its style and its parent.
func (b *Box) inherit() {
	parent := b.Parent
	b.Removed = parent.Removed || isUnrendered(b.Node, b.Style) || b.Style.removes()
	b.FontSize, b.invisible, b.transparent = parent.FontSize, parent.invisible, parent.transparent
	if value := b.Style["font-size"]; value != "" && value != "inherit" {
		size, known := pixels(value, parent.FontSize)
		if b.FontSize = size; !known {
			b.FontSize = defaultFontSize
		}
	} else if b.Style["font"] != "" {
		b.FontSize = shorthandSize(b.Style["font"], parent.FontSize)
	} else if b.Node.DataAtom == atom.Small {
		b.FontSize *= 0.8
	}
	if value := b.Style["visibility"]; value != "" && value != "inherit" {
		b.invisible = value == "hidden" || value == "collapse"
	}
	if value := b.Style["color"]; value != "" && value != "inherit" {
		// Gradient headings are transparent text over a clipped background.
		b.transparent = value == "transparent" && b.Style["background-clip"]+b.Style["-webkit-background-clip"] == ""
	}
}

func shorthandSize(font string, inherited float64) float64 {
	for word := range strings.FieldsSeq(font) {
		word, _, _ = strings.Cut(word, "/")
		if size, known := pixels(word, inherited); known && size < 100 { // 100 and more is a weight
			return size
		}
	}
	return inherited
}

func isUnrendered(n *html.Node, style Style) bool {
	switch n.DataAtom {
	case atom.Head, atom.Title, atom.Script, atom.Style, atom.Template, atom.Noscript, atom.Noembed, atom.Noframes,
		atom.Iframe, atom.Datalist, atom.Video, atom.Audio, atom.Canvas, atom.Desc:
		return true
	case atom.Dialog:
		_, open := Attr(n, "open")
		return !open
	}
	_, hidden := Attr(n, "hidden")
	return hidden && style["display"] == "" || isCollapsed(n)
}

// isCollapsed says whether a node is inside a details element that is closed.
func isCollapsed(n *html.Node) bool {
	if n.Parent == nil || n.Parent.DataAtom != atom.Details || n.DataAtom == atom.Summary {
		return false
	}
	_, open := Attr(n.Parent, "open")
	return !open
}

func (s Style) removes() bool {
	if len(s) == 0 {
		return false
	}
	atMost := func(limit float64, names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			size, known := pixels(s[name], defaultFontSize)
			return known && size <= limit
		})
	}
	clips := s["overflow"] == "hidden" || s["overflow"] == "clip" || s["overflow-y"] == "hidden"
	positioned := s["position"] == "absolute" || s["position"] == "fixed"
	// A box of no height still shows its padding, which is how aspect ratios are kept.
	padded := s["padding-bottom"] != "" && !atMost(0, "padding-bottom")
	return s["display"] == "none" || atMost(0, "opacity") || atMost(offScreen, "text-indent") ||
		clips && !padded && atMost(1, "max-height", "height", "max-width", "width") ||
		positioned && atMost(offScreen, "left", "top")
}

// pixels reads a CSS length. Relative units are taken of the given size.
func pixels(value string, relativeTo float64) (size float64, known bool) {
	number := strings.TrimRight(value, "abcdefghijklmnopqrstuvwxyz%")
	if number == "" {
		return 0, false
	}
	size, err := strconv.ParseFloat(number, 64)
	switch value[len(number):] {
	case "", "px":
	case "pt":
		size *= 4.0 / 3
	case "rem":
		size *= defaultFontSize
	case "em":
		size *= relativeTo
	case "%":
		size *= relativeTo / 100
	default:
		return 0, err == nil && size == 0
	}
	return size, err == nil
}
