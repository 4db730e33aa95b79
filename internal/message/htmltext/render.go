package htmltext

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/sentproof/sentproof/internal/message/css"
)

// Page is HTML as it is shown on a desktop screen.
type Page struct {
	Text string
	// Boxes has one box for each element, in document order.
	Boxes []*Box
	// Partial says that the style sheets were too big or too costly to apply whole.
	Partial bool
}

// Box is how one element is shown.
type Box struct {
	Node               *html.Node
	Parent, FirstChild *Box
	// Start and End delimit the element's text in [Page.Text].
	Start, End int
	// OwnText is how many of those bytes are in none of its children.
	OwnText int
	Style   *Style
	// FontSize is in pixels.
	FontSize float64
	// Seen says that the element shows some text or an image.
	Seen bool
	// Removed says that nothing inside the element can be shown.
	Removed bool

	// These are inherited, and a descendant can undo them.
	invisible, transparent bool
	display                string
	variables              []variables
}

// TextOf returns the text that is shown of an element, on one line.
func (p *Page) TextOf(b *Box) string {
	return strings.Join(strings.Fields(p.Text[b.Start:b.End]), " ")
}

type renderer struct {
	cascade cascade
	// room is where the boxes are.
	room  []Box
	boxes []*Box
	text  strings.Builder
	// gap is what must come before the next character: nothing, a space or a line end.
	gap byte
}

// Render lays out a node.
func Render(root *html.Node) *Page {
	var s survey
	s.visit(root, true)
	sheet, whole := sheetOf(s.sheets)
	r := renderer{cascade: cascade{sheet: sheet}, room: make([]Box, s.elements), boxes: make([]*Box, 0, s.elements)}
	r.text.Grow(s.textBytes)
	r.node(root, &Box{Node: &html.Node{}, Style: unstyled, FontSize: css.RootFontSize, display: "block"}, false)
	return &Page{Text: r.text.String(), Boxes: r.boxes, Partial: !whole || r.cascade.matcher.Spent()}
}

// survey is what must be known of a page before it is laid out.
type survey struct {
	sheets              []string
	elements, textBytes int
}

func (s *survey) visit(n *html.Node, live bool) {
	switch {
	case n.Type == html.ElementNode:
		s.elements++
	case n.Type != html.TextNode:
	case n.Parent == nil || n.Parent.DataAtom != atom.Style:
		s.textBytes += len(strings.TrimSpace(n.Data)) + 1
	case live && sheetApplies(n.Parent):
		s.sheets = append(s.sheets, n.Data)
	}
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		s.visit(child, live && n.DataAtom != atom.Template)
	}
}

func (r *renderer) node(n *html.Node, parent *Box, preformatted bool) {
	switch n.Type {
	case html.TextNode:
		if !isCollapsed(n) {
			r.write(n.Data, parent, preformatted)
		}
	case html.ElementNode:
		r.element(n, parent, preformatted || n.DataAtom == atom.Pre)
	case html.DocumentNode:
		for child := range n.ChildNodes() {
			r.node(child, parent, preformatted)
		}
	}
}

func (r *renderer) element(n *html.Node, parent *Box, preformatted bool) {
	box := &r.room[len(r.boxes)]
	box.Node, box.Parent, box.Start = n, parent, r.text.Len()
	r.cascade.style(box)
	box.inherit()
	r.boxes = append(r.boxes, box)
	if parent.FirstChild == nil {
		parent.FirstChild = box
	}

	r.separate(box)
	switch n.DataAtom {
	case atom.Img, atom.Area:
		if box.Seen = !box.Removed && !box.invisible && !isPixel(n); box.Seen {
			r.put(Value(n, "alt"), box, false)
		}
	case atom.Input:
		r.write(inputText(n), box, false)
	}
	for child := range n.ChildNodes() {
		r.node(child, box, preformatted)
	}
	r.separate(box)
	box.End = r.text.Len()
	box.OwnText += box.End - box.Start
	parent.OwnText -= box.End - box.Start
	parent.Seen = parent.Seen || box.Seen
}

func (r *renderer) write(text string, in *Box, preformatted bool) {
	if !in.Removed && !in.invisible && !in.transparent && in.FontSize >= smallestLegible {
		r.put(text, in, preformatted)
	} else if !in.Removed && text != "" {
		r.gap = cmp.Or(r.gap, ' ') // it still takes room
	}
}

func (r *renderer) put(text string, in *Box, preformatted bool) {
	for text != "" {
		size := plainRun(text)
		c := rune(text[0])
		if size == 0 {
			c, size = utf8.DecodeRuneInString(text)
		}
		switch {
		case c == '\n' && preformatted:
			r.gap = '\n'
		case unicode.IsSpace(c):
			r.gap = cmp.Or(r.gap, ' ')
			if !preformatted {
				for size < len(text) && (text[size] == ' ' || text[size] == '\n') {
					size++
				}
			}
		case isInvisible(c) && (r.gap != 0 || !in.Seen || c == '\u00ad' || c == '\u200b'):
			// Joiners inside a word belong to it; the rest is padding.
		default:
			if r.gap != 0 && r.text.Len() > 0 {
				r.text.WriteByte(r.gap)
			}
			if c == utf8.RuneError {
				r.text.WriteRune(c)
			} else {
				r.text.WriteString(text[:size])
			}
			r.gap, in.Seen = 0, true
		}
		text = text[size:]
	}
}

// plainRun returns how much of the text is shown as it is: ASCII words with single spaces between.
func plainRun(text string) (size int) {
	for size < len(text) {
		if c := text[size]; c-'!' <= '~'-'!' {
			size++
		} else if c == ' ' && size > 0 && size+1 < len(text) && text[size+1]-'!' <= '~'-'!' {
			size += 2
		} else {
			break
		}
	}
	return size
}

// separate keeps an element's text apart from its neighbours', unless it is inline.
func (r *renderer) separate(box *Box) {
	if box.Removed {
		return
	}
	switch display := box.display; {
	case box.Node.DataAtom == atom.Br:
		r.gap = '\n'
	case display == "inline" || display == "contents":
	case display == "table-cell" || strings.HasPrefix(display, "inline"):
		r.gap = cmp.Or(r.gap, ' ')
	default:
		r.gap = '\n'
	}
}

func defaultDisplay(n *html.Node) string {
	switch n.DataAtom {
	case atom.Td, atom.Th:
		return "table-cell"
	case atom.Button, atom.Input, atom.Select, atom.Textarea, atom.Img, atom.Area:
		return "inline-block"
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Body, atom.Caption, atom.Center, atom.Dd, atom.Details,
		atom.Dialog, atom.Div, atom.Dl, atom.Dt, atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer, atom.Form, atom.H1, atom.H2,
		atom.H3, atom.H4, atom.H5, atom.H6, atom.Header, atom.Hr, atom.Legend, atom.Li, atom.Main, atom.Nav, atom.Ol, atom.Option,
		atom.P, atom.Pre, atom.Section, atom.Summary, atom.Table, atom.Tr, atom.Ul:
		return "block"
	}
	return "inline"
}

func inputText(n *html.Node) string {
	switch strings.ToLower(Value(n, "type")) {
	case "submit", "button", "reset":
		return Value(n, "value")
	case "image":
		return Value(n, "alt")
	}
	return ""
}

func isPixel(n *html.Node) bool {
	return isAtMost(Value(n, "width"), 1)
}
