package htmltext

import (
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/sentproof/sentproof/internal/message/css"
)

const (
	smallestLegible = 3
	// offScreen is how far an element must be moved to be taken for hidden.
	offScreen = -900
)

// inherit works out whether the box can be seen, from its style and its parent.
func (b *Box) inherit() {
	parent, s := b.Parent, b.Style
	b.display = displayOf(b)
	b.FontSize = parent.FontSize
	if isOwn(s.fontSize) {
		b.FontSize = fontSize(s.fontSize, parent.FontSize)
	} else if b.Node.DataAtom == atom.Small {
		b.FontSize *= 0.8
	}
	b.Removed = parent.Removed || isUnrendered(b.Node, s) || s != unstyled && b.isStyledAway()
	b.invisible, b.transparent = parent.invisible, parent.transparent
	if isOwn(s.visibility) {
		b.invisible = s.visibility == "hidden" || s.visibility == "collapse"
	}
	if isOwn(s.Color) && s.Color != "currentcolor" {
		// Gradient headings are transparent text over a clipped background.
		b.transparent = isTransparent(s.Color) && s.bgClip == ""
	}
}

// isOwn says whether the value of an inherited property replaces the parent's.
func isOwn(value string) bool {
	return value != "" && value != "inherit" && value != "unset" && !strings.HasPrefix(value, "revert")
}

func fontSize(value string, inherited float64) float64 {
	if share, ok := strings.CutSuffix(value, "%"); ok {
		if percent, err := strconv.ParseFloat(share, 64); err == nil {
			return inherited * percent / 100
		}
	}
	if size, known := css.Pixels(value, inherited); known && size >= 0 {
		return size
	}
	return css.RootFontSize
}

func isTransparent(colour string) bool {
	if colour[0] == '#' {
		return len(colour) == len("#rgba") && colour[4] == '0' || len(colour) == len("#rrggbbaa") && colour[7:] == "00"
	}
	if arguments, ok := strings.CutSuffix(colour, ")"); ok && (strings.Count(colour, ",") == 3 || strings.Contains(colour, "/")) {
		return isAtMost(strings.TrimSpace(arguments[strings.LastIndexAny(arguments, ",/")+1:]), 0)
	}
	return colour == "transparent"
}

func displayOf(b *Box) string {
	switch display := b.Style.Display; display {
	case "", "revert", "revert-layer":
		return defaultDisplay(b.Node)
	case "inherit":
		return b.Parent.display
	case "initial", "unset":
		return "inline"
	default:
		return display
	}
}

func isUnrendered(n *html.Node, style *Style) bool {
	switch n.DataAtom {
	case atom.Head, atom.Title, atom.Script, atom.Style, atom.Template, atom.Noscript, atom.Noembed, atom.Noframes,
		atom.Iframe, atom.Datalist, atom.Video, atom.Audio, atom.Canvas, atom.Desc:
		return true
	case atom.Dialog:
		_, open := Attr(n, "open")
		return !open
	}
	_, hidden := Attr(n, "hidden")
	_, popover := Attr(n, "popover")
	return (hidden || popover) && (style.Display == "" || style.Display == "revert") || isCollapsed(n)
}

// isCollapsed says whether a node is inside a details element that is closed.
func isCollapsed(n *html.Node) bool {
	if n.Parent == nil || n.Parent.DataAtom != atom.Details || n.DataAtom == atom.Summary {
		return false
	}
	_, open := Attr(n.Parent, "open")
	return !open
}

func (b *Box) isStyledAway() bool {
	s := b.Style
	fadesIn := s.animation != "" && s.animation != "none"
	positioned := s.position == "absolute" || s.position == "fixed"
	if b.display == "none" || isAtMost(s.opacity, 0) && !fadesIn ||
		(positioned || s.position == "relative") && (isAtMost(s.left, offScreen) || isAtMost(s.top, offScreen)) {
		return true
	}
	// Sizes and indents do nothing to a run of text, unless something makes a block of it.
	blockified := positioned || s.float == "left" || s.float == "right" ||
		strings.HasSuffix(b.Parent.display, "flex") || strings.HasSuffix(b.Parent.display, "grid")
	if b.display == "inline" && !blockified || b.display == "contents" {
		return false
	}
	// A table grows to fit what it holds.
	return isAtMost(s.textIndent, offScreen) || (blockified || !strings.Contains(b.display, "table")) && s.clipsAll()
}

func (s *Style) clipsAll() bool {
	clips := func(overflow string) bool { return overflow == "hidden" || overflow == "clip" }
	keepsRoom := func(size string) bool {
		return isOwn(size) && size != "auto" && size != "initial" && !isAtMost(size, 1)
	}
	// A box of no height still shows its padding, which is how aspect ratios are kept.
	flat := (isAtMost(s.Height, 1) || isAtMost(s.maxHeight, 1)) && !keepsRoom(s.minHeight) && !keepsRoom(s.paddingBottom)
	narrow := (isAtMost(s.Width, 1) || isAtMost(s.maxWidth, 1)) && !keepsRoom(s.minWidth)
	return clips(s.overflowY) && flat || clips(s.overflowX) && narrow
}

func isAtMost(length string, limit float64) bool {
	size, known := css.Pixels(length, css.RootFontSize)
	return known && size <= limit
}
