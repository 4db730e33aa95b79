package htmlcheck

import (
	"path"
	"slices"
	"strings"

	token "github.com/tdewolff/parse/v2/css"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/sentproof/sentproof/internal/message/css"
	"github.com/sentproof/sentproof/internal/message/htmltext"
)

// maxBytes is how much HTML is checked. No mail client shows nearly as much.
const maxBytes = 2 << 20

// detector counts the features of a page. A slug is mostly a prefix and the name in the source; see slugs.go for the rest.
type detector struct {
	uses map[string]int
	// place has the features of the element or rule that is being read, so that each counts once there.
	place    []string
	elements int
}

func detect(source string) (uses map[string]int, elements int) {
	source = source[:min(len(source), maxBytes)]
	d := detector{uses: map[string]int{}}
	hasBody := strings.Contains(strings.ToLower(source), "<body") // a parser adds one
	for n := range htmltext.Parse(source).Descendants() {
		switch {
		case n.Type == html.DoctypeNode && n.Data == "html" && len(n.Attr) == 0:
			d.use("html-doctype")
		case n.Type == html.CommentNode:
			d.use("html-comments")
		case n.Type == html.ElementNode && (n.DataAtom != atom.Body || hasBody):
			d.element(n)
		case n.Type == html.TextNode && n.Parent.DataAtom == atom.Style:
			if css.HasComment(n.Data) {
				d.use("css-comments")
				d.endPlace()
			}
			d.rules(css.Parse(n.Data), false)
		}
		d.endPlace()
	}
	return d.uses, d.elements
}

// use notes a feature, if the data knows it, and says whether it does.
func (d *detector) use(slug string) bool {
	if other, ok := aliases[slug]; ok {
		slug = other
	}
	known := data().bySlug[slug] != nil
	if known && !slices.Contains(d.place, slug) {
		d.place = append(d.place, slug)
	}
	return known
}

func (d *detector) endPlace() {
	for _, slug := range d.place {
		d.uses[slug]++
	}
	d.place = d.place[:0]
}

func (d *detector) element(n *html.Node) {
	if n.DataAtom != atom.Html && n.DataAtom != atom.Head && n.DataAtom != atom.Meta {
		d.elements++
	}
	kind := strings.ToLower(htmltext.Value(n, "type"))
	switch {
	case kind == "" && n.DataAtom == atom.Input:
		d.use("html-input-text")
	case kind == "" && n.DataAtom == atom.Button:
		d.use("html-button-submit")
	case n.DataAtom == atom.Input || n.DataAtom == atom.Button:
		d.use("html-" + n.Data + "-" + kind)
	case n.DataAtom == atom.Meta:
		d.use("html-meta-" + strings.ToLower(htmltext.Value(n, "name")))
	case n.DataAtom != 0 && !slices.Contains(attributes, n.Data):
		d.use("html-" + n.Data)
	}
	for _, a := range n.Attr {
		switch {
		case a.Key == "style":
			d.declarations(css.ParseInline(a.Val))
		case a.Key == "href" && len(a.Val) > 1 && a.Val[0] == '#':
			d.use("html-anchor-links")
		case a.Key == "href" && strings.HasPrefix(strings.ToLower(a.Val), "mailto:"):
			d.use("html-mailto-links")
		case a.Key == "src" && n.DataAtom == atom.Img, a.Key == "background":
			d.image(a.Val)
		case n.DataAtom == atom.Html && (a.Key == "amp4email" || a.Key == "⚡4email"):
			d.use("amp")
		}
		if slices.Contains(attributes, a.Key) {
			d.use("html-" + a.Key)
		}
	}
}

func (d *detector) image(url string) {
	url = strings.ToLower(strings.Trim(url, " \t\n\"'"))
	if format, inline := strings.CutPrefix(url, "data:image/"); inline {
		d.use("image-base64")
		d.use("image-" + format[:max(0, strings.IndexAny(format, "+;,"))])
		return
	}
	url, _, _ = strings.Cut(url, "?")
	d.use("image-" + strings.TrimPrefix(path.Ext(url), "."))
}

func (d *detector) rules(rules []css.Rule, nested bool) {
	for _, r := range rules {
		if nested {
			d.use("css-nesting")
		}
		if r.At == "" {
			d.selectors(r.Prelude)
		} else {
			d.use("css-at-" + unprefixed(r.At))
			d.mediaFeatures(r.Prelude)
		}
		if r.At != "font-face" { // its descriptors are no properties
			d.declarations(r.Declarations)
		}
		d.endPlace()
		if unprefixed(r.At) != "keyframes" {
			d.rules(r.Rules, nested || r.At == "")
		}
	}
}

func (d *detector) mediaFeatures(prelude css.Values) {
	for _, v := range prelude {
		if words := v.Inner.Words(); len(words) > 0 {
			name := strings.TrimPrefix(strings.TrimPrefix(unprefixed(words[0].Name()), "min-"), "max-")
			d.use("css-at-media-" + strings.TrimPrefix(name, "any-"))
		}
	}
}

func (d *detector) selectors(prelude css.Values) {
	list := prelude.Split()
	if len(list) > 1 {
		d.use("css-selector-grouping")
	}
	for _, values := range list {
		for i, v := range values {
			var before, after css.Value
			if i > 0 {
				before = values[i-1]
			}
			if i+1 < len(values) {
				after = values[i+1]
			}
			d.selectorPart(before, v, after)
		}
	}
}

func (d *detector) selectorPart(before, v, after css.Value) {
	isCombinator := func(v css.Value) bool { return v.Text == ">" || v.Text == "+" || v.Text == "~" }
	switch {
	case before.Type == token.ColonToken && v.Name() != "":
		_ = d.use("css-pseudo-class-"+v.Name()) || d.use("css-pseudo-element-"+v.Name())
	case v.Type == token.IdentToken && before.Text != ".":
		d.use("css-selector-type")
	case v.Type == token.HashToken:
		d.use("css-selector-id")
	case v.Type == token.WhitespaceToken && !isCombinator(before) && !isCombinator(after):
		d.use("css-selector-descendant")
	case v.Text == "." && before.Type == token.IdentToken:
		d.use("css-selector-chaining")
	}
	d.use(selectorMarks[v.Text])
}

func (d *detector) declarations(list []css.Declaration) {
	for _, declaration := range list {
		if declaration.Important {
			d.use("css-important")
		}
		if strings.HasPrefix(declaration.Name, "--") {
			d.use("css-variables")
			continue
		}
		name := unprefixed(declaration.Name)
		if name == "display" {
			d.use("css-display-" + strings.TrimPrefix(declaration.Value.Folded(), "inline-"))
		}
		if name != "flex-direction" || strings.HasPrefix(declaration.Value.Folded(), "column") {
			d.property(name)
		}
		d.values(declaration.Value)
	}
}

// property falls back on the shorthand: the data has margin, and not margin-top.
func (d *detector) property(name string) {
	if strings.HasPrefix(name, "border-") && strings.HasSuffix(name, "-radius") {
		name = "border-radius"
	}
	if !d.use("css-" + name) {
		if i := slices.IndexFunc(shorthands, func(s string) bool { return strings.HasPrefix(name, s+"-") }); i >= 0 {
			d.use("css-" + shorthands[i])
		}
	}
}

func (d *detector) values(values css.Values) {
	for _, v := range values {
		switch v.Type {
		case token.PercentageToken:
			d.use("css-unit-percent")
		case token.DimensionToken:
			d.use("css-unit-" + strings.ToLower(strings.TrimLeft(v.Text, "+-.0123456789")))
		case token.URLToken:
			_, url, _ := strings.Cut(v.Text, "(")
			d.image(strings.TrimSuffix(url, ")"))
		case token.IdentToken:
			d.use(keywords[v.Name()])
		case token.FunctionToken:
			d.use(functions[strings.TrimPrefix(unprefixed(v.Name()), "repeating-")])
			d.values(v.Inner)
		}
	}
}

func unprefixed(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, "-webkit-"), "-moz-")
}
