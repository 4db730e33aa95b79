package maillink

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/message/phrase"
	"github.com/sentproof/sentproof/internal/text/wording"
)

const (
	maxLabel = 1000
	// smallFont is the largest size, in pixels, of small print.
	smallFont = 12.5
)

// region is the part of a layout that an element is in, going by its own and its ancestors' names.
type region struct{ footer, brand, marked bool }

// fromPage returns the anchors of rendered HTML.
func fromPage(page *htmltext.Page, found *finding.List) []*Link {
	var links, seen []*Link
	var base *url.URL
	type enclosing struct {
		box *htmltext.Box
		region
	}
	var open []enclosing
	usual := usualFontSize(page)
	for _, box := range page.Boxes {
		for len(open) > 0 && open[len(open)-1].box != box.Parent {
			open = open[:len(open)-1]
		}
		var in region
		if len(open) > 0 {
			in = open[len(open)-1].region
		}
		in = in.enter(box, len(page.Text))
		open = append(open, enclosing{box, in})
		href, hasHref := htmltext.Attr(box.Node, "href")
		if box.Node.DataAtom == atom.Base && base == nil && isWeb(href) {
			base, _ = url.Parse(href)
		}
		if box.Node.DataAtom != atom.A && box.Node.DataAtom != atom.Area {
			continue
		}
		if !hasRoom(links, found) {
			break
		}
		link := anchor(page, box, href)
		if !hasHref && !link.isButton() && (!urgentActions.In(link.label) || htmltext.Value(box.Node, "name")+htmltext.Value(box.Node, "id") != "") {
			continue // a place to jump to
		}
		if base != nil && scheme(link.URL) == "" {
			if ref, err := url.Parse(link.URL); err == nil && ref.Path != "" {
				link.URL = base.ResolveReference(ref).String()
			}
		}
		small := box.FontSize <= smallFont && box.FontSize < usual && !link.isButton() && !link.image && 2*box.Start > len(page.Text)
		link.marked, link.inFooter, link.branding = in.marked, in.footer || small, link.branding || in.brand
		if links = append(links, link); box.Seen {
			seen = append(seen, link)
		}
	}
	describe(seen, page.Text, nil)
	return links
}

func (r region) enter(box *htmltext.Box, pageLength int) region {
	if value, ok := htmltext.Attr(box.Node, "data-cta"); ok {
		r.marked = value != "false"
	}
	// A wrapper of the whole message may be called "with-footer".
	if 2*(box.End-box.Start) > pageLength && box.Start == 0 {
		return r
	}
	r.footer = r.footer || box.Node.DataAtom == atom.Footer
	if name := names(box.Node); name != "" {
		r.footer = r.footer || containsAny(name, "footer", "social", "legal", "contentinfo")
		r.brand = r.brand || containsAny(name, "logo", "masthead", "brand")
	}
	return r
}

func names(n *html.Node) string {
	class, id, role := htmltext.Value(n, "class"), htmltext.Value(n, "id"), htmltext.Value(n, "role")
	if id == "" && role == "" {
		return strings.ToLower(class)
	}
	return strings.ToLower(class + " " + id + " " + role)
}

func containsAny(text string, pieces ...string) bool {
	return slices.ContainsFunc(pieces, func(piece string) bool { return strings.Contains(text, piece) })
}

// usualFontSize is the size of the longest passage.
func usualFontSize(page *htmltext.Page) float64 {
	size, longest := 0.0, 0
	for _, box := range page.Boxes {
		own := box.OwnText
		// Small print is often the longest of all, so the end of the page counts for less.
		if 2*box.Start > len(page.Text) {
			own /= 8
		}
		if own > longest {
			size, longest = box.FontSize, own
		}
	}
	return size
}

func anchor(page *htmltext.Page, box *htmltext.Box, href string) *Link {
	label := oneLine(wording.Shorten(page.Text[box.Start:box.End], maxLabel))
	var picture *html.Node
	var written strings.Builder
	visited := 0
	for n := range box.Node.Descendants() {
		if visited++; visited > 100 {
			break
		}
		if n.DataAtom == atom.Img && picture == nil {
			picture = n
		} else if n.Type == html.TextNode {
			written.WriteString(wording.Shorten(n.Data, maxLabel))
		}
	}
	words := strings.TrimSpace(written.String())
	if !box.Seen {
		label = strings.Join(strings.Fields(words), " ")
	}
	link := newLink(sourceHTML, href, cmp.Or(label, htmltext.Value(box.Node, "aria-label"), htmltext.Value(box.Node, "title")))
	link.Node, link.start, link.end = box.Node, box.Start, box.End
	for link.start < link.end && (page.Text[link.start] == ' ' || page.Text[link.start] == '\n') {
		link.start++
	}
	if picture != nil {
		link.image = words == ""
		link.branding = containsAny(names(picture)+strings.ToLower(wording.Shorten(htmltext.Value(picture, "src"), 300)+htmltext.Value(picture, "alt")), "logo")
	}
	if !box.Seen {
		link.Role = roleHidden
	} else if !link.image && len(label) < 150 {
		link.look, link.filled = buttonLook(box)
	}
	link.notInOutlook = box.Style.MSOHide == "all"
	return link
}

// oneLine takes rendered text, which has one space or line end between words.
func oneLine(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", " ") }

// buttonLook sums up how a link looks if it is drawn as a button: by itself,
// by what it holds, or by the cell that holds nothing else.
func buttonLook(link *htmltext.Box) (look string, filled bool) {
	layers := append(make([]*htmltext.Box, 0, 12), link)
	for box := link; box.FirstChild != nil && len(layers) < 5; layers = append(layers, box) {
		box = box.FirstChild
	}
	inner := len(layers)
	for box := link.Parent; box.Parent != nil && box.Start == link.Start && box.End == link.End && len(layers) < inner+6; box = box.Parent {
		layers = append(layers, box)
	}
	var fill, border string
	var named, padded bool
	cells := 0
	for i, box := range layers {
		name := phrase.Of(names(box.Node))
		named = named || buttonNames.In(name) || box.Node.DataAtom == atom.Button
		if minorNames.In(name) {
			look += "minor "
		}
		if box.Node.DataAtom == atom.Td || box.Node.DataAtom == atom.Div || box.Node.DataAtom == atom.P {
			cells++
		}
		// Further out, or at full width, a colour is that of a band across the page.
		if i >= inner && (cells > 1 || box.Node.DataAtom == atom.Body || isBand(box)) {
			continue
		}
		s := box.Style
		fill = cmp.Or(fill, colour(s.BackgroundColor), colour(s.Background), colour(htmltext.Value(box.Node, "bgcolor")), colour(s.BackgroundImage))
		if isSet(s.Border) {
			border = cmp.Or(border, s.Border)
		}
		padded = padded || isSet(s.Padding) || isSet(s.PaddingTop) || isSet(s.PaddingLeft) || isSet(s.BorderRadius) ||
			isSet(s.Height) || htmltext.Value(box.Node, "height") != "" || i < inner && strings.HasSuffix(s.Display, "block")
	}
	if named || fill != "" && (padded || border != "" || colour(link.Style.Color) == "" && link.Style.Color != "") || border != "" && padded {
		return look + "button " + fill + " " + border, look == "" && (fill != "" || border == "")
	}
	return "", false
}

var (
	buttonNames = phrase.NewList("btn|button|cta |mcnbutton|")
	minorNames  = phrase.NewList("secondary|outline|ghost|tertiary|")
)

// isBand says whether a box spans the page without being drawn as a button.
func isBand(box *htmltext.Box) bool {
	if isSet(box.Style.BorderRadius) || strings.HasPrefix(box.Style.Display, "inline") || box.Node.DataAtom == atom.Span {
		return false
	}
	for range 4 {
		if box.Node.DataAtom == atom.Table {
			return htmltext.Value(box.Node, "width") == "100%" || box.Style.Width == "100%"
		}
		if box.Parent == nil || box.Node.DataAtom == atom.Div || box.Node.DataAtom == atom.P {
			break
		}
		box = box.Parent
	}
	return true
}

// colour returns a colour that stands out from a white page, or "".
func colour(value string) string {
	if value == "" {
		return ""
	}
	switch value = strings.ReplaceAll(strings.ToLower(value), " ", ""); value {
	case "none", "transparent", "inherit", "initial", "unset", "white", "#fff", "#ffffff", "rgb(255,255,255)", "rgba(0,0,0,0)":
		return ""
	}
	return value
}

func isSet(value string) bool {
	if value == "" {
		return false
	}
	first, _, _ := strings.Cut(value, " ")
	zero := strings.Trim(value, "0px ") == "" || (first == "0" || first == "0px") && strings.Contains(value, "solid")
	return !zero && !strings.Contains(value, "none") && value != "auto"
}

func images(page *htmltext.Page) []string {
	urls, seen := []string{}, map[string]bool{}
	for _, box := range page.Boxes {
		src := htmltext.Value(box.Node, "background")
		if box.Node.DataAtom == atom.Img {
			src = htmltext.Value(box.Node, "src")
		}
		if src = strings.TrimSpace(src); isWeb(src) && !seen[src] {
			urls, seen[src] = append(urls, src), true
		}
	}
	return urls
}
