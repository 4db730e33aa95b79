package view

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/sentproof/sentproof/inbox"
)

// maxInlined bounds the bytes of cid: images in one rendering, since a mail may name one image many times.
const maxInlined = 32 << 20

// MailOptions say how much of a mail's HTML is left working.
type MailOptions struct {
	// Remote lets images, styles and fonts load from other hosts.
	Remote bool
	// Inert makes links lead nowhere, since a click may spend a token.
	Inert bool
	// SameTab leaves links to open in place, and not in a new tab.
	SameTab bool
	// Hide, if set, masks the secrets in a text.
	Hide func(string) string
}

// MailSandbox is the sandbox of a mail whose links work: they open in a new tab, and nothing else is allowed.
const MailSandbox = "allow-popups allow-popups-to-escape-sandbox"

// MailPolicy is the Content-Security-Policy header for what [SafeHTML] returns.
func MailPolicy(remote bool) string {
	return loadPolicy(remote) + "; frame-ancestors 'self'; sandbox " + MailSandbox
}

func loadPolicy(remote bool) string {
	hosts := ""
	if remote {
		hosts = " http: https:"
	}
	return "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'unsafe-inline'" + hosts +
		"; img-src data:" + hosts + "; font-src data:" + hosts
}

// SafeHTML writes a mail's HTML again, with only the tags and attributes that
// lay out text and images, and with its cid: images inlined. It is for a
// sandboxed frame. A policy alone would not do: it does not stop a browser from
// connecting to a host that a link tag or a frame names.
func SafeHTML(content inbox.Content, options MailOptions) string {
	r := rewriter{MailOptions: options, parts: map[string]inbox.Attachment{}, room: maxInlined}
	if r.Hide == nil {
		r.Hide = func(s string) string { return s }
	}
	for _, part := range content.Attachments {
		r.parts[strings.ToLower(strings.Trim(part.ContentID, "<>"))] = part
	}
	r.out.WriteString(`<!doctype html><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="` + loadPolicy(options.Remote) +
		`"><meta name="referrer" content="no-referrer"><meta http-equiv="x-dns-prefetch-control" content="off">`)

	tokens := html.NewTokenizer(strings.NewReader(content.HTML))
	var inside atom.Atom // the element whose raw text comes next
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		switch token.Type {
		case html.StartTagToken, html.SelfClosingTagToken:
			if inside = token.DataAtom; inside == atom.Noscript {
				tokens.NextIsNotRawText()
			}
			r.startTag(token)
		case html.EndTagToken:
			if inside = 0; isLayout(token.DataAtom) {
				r.out.WriteString("</" + token.Data + ">")
			}
		case html.TextToken:
			r.text(token.Data, inside)
		}
	}
	return r.out.String()
}

type rewriter struct {
	MailOptions
	parts map[string]inbox.Attachment
	room  int
	out   strings.Builder
}

func (r *rewriter) text(text string, inside atom.Atom) {
	switch inside {
	case atom.Script, atom.Title, atom.Iframe, atom.Noembed, atom.Noframes:
	case atom.Style:
		// With no "<" left in it, no parser can find a tag there.
		plain := strings.NewReplacer("<!--", "", "-->", "", "<", `\3c `).Replace(text)
		r.out.WriteString("<style>" + r.css(plain) + "</style>")
	default:
		r.out.WriteString(html.EscapeString(r.Hide(text)))
	}
}

func (r *rewriter) startTag(token html.Token) {
	if !isLayout(token.DataAtom) {
		return
	}
	r.out.WriteString("<" + token.Data)
	for _, a := range token.Attr {
		switch {
		case a.Key == "href" && token.DataAtom == atom.A:
			r.link(strings.TrimSpace(a.Val))
		case a.Key == "src" && token.DataAtom == atom.Img, a.Key == "background":
			if source := r.image(strings.TrimSpace(a.Val)); source != "" {
				r.attribute(a.Key, source)
			}
		case a.Key == "style":
			r.attribute(a.Key, r.css(a.Val))
		case isLayoutAttribute(a.Key):
			r.attribute(a.Key, r.Hide(a.Val))
		}
	}
	r.out.WriteString(">")
}

func (r *rewriter) attribute(name, value string) {
	r.out.WriteString(" " + name + `="` + html.EscapeString(value) + `"`)
}

func (r *rewriter) link(href string) {
	switch {
	case r.Inert:
		r.attribute("href", "about:srcdoc#")
		r.attribute("title", r.Hide(href))
	case IsWebURL(href) || hasScheme(href, "mailto:"):
		r.attribute("href", href)
		if !r.SameTab {
			r.out.WriteString(` target="_blank" rel="noopener noreferrer"`)
		}
	}
}

// image returns the source to show an image from, or "".
func (r *rewriter) image(source string) string {
	switch {
	case hasScheme(source, "cid:"):
		id := source[len("cid:"):]
		if plain, err := url.PathUnescape(id); err == nil {
			id = plain
		}
		part, ok := r.parts[strings.ToLower(id)]
		if !ok || id == "" || len(part.Data) > r.room {
			return ""
		}
		r.room -= len(part.Data)
		kind := "image/png" // a browser tells bitmaps by their bytes
		if strings.EqualFold(part.ContentType, "image/svg+xml") {
			kind = "image/svg+xml"
		}
		return "data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(part.Data)
	case hasScheme(source, "data:image/"), r.Remote && IsWebURL(source):
		return source
	case r.Remote && strings.HasPrefix(source, "//"):
		return "https:" + source
	}
	return ""
}

var cidInCSS = regexp.MustCompile(`(?i)\bcid:[^\s"')]+`)

// css inlines a style's cid: images. Its remote URLs are left to the policy, which does cover them.
func (r *rewriter) css(style string) string {
	if strings.Contains(style, "?") || strings.Contains(style, "@") {
		style = urlInCSS.ReplaceAllStringFunc(style, r.Hide)
	}
	return cidInCSS.ReplaceAllStringFunc(style, r.image)
}

var urlInCSS = regexp.MustCompile(`(?i)https?://[^\s"')]+`)

// IsWebURL says whether a URL is one that a page may link to.
func IsWebURL(s string) bool { return hasScheme(s, "http://") || hasScheme(s, "https://") }

func hasScheme(s, scheme string) bool {
	return len(s) >= len(scheme) && strings.EqualFold(s[:len(scheme)], scheme)
}

func isLayout(tag atom.Atom) bool {
	switch tag {
	case atom.Html, atom.Body, atom.A, atom.Abbr, atom.Address, atom.Article, atom.Aside, atom.B, atom.Bdi, atom.Bdo,
		atom.Big, atom.Blockquote, atom.Br, atom.Button, atom.Caption, atom.Center, atom.Cite, atom.Code, atom.Col,
		atom.Colgroup, atom.Dd, atom.Del, atom.Details, atom.Div, atom.Dl, atom.Dt, atom.Em, atom.Figcaption, atom.Figure,
		atom.Font, atom.Footer, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Header, atom.Hr, atom.I,
		atom.Img, atom.Ins, atom.Kbd, atom.Label, atom.Li, atom.Main, atom.Mark, atom.Nav, atom.Nobr, atom.Ol, atom.P,
		atom.Pre, atom.Q, atom.Rp, atom.Rt, atom.Ruby, atom.S, atom.Samp, atom.Section, atom.Small, atom.Span, atom.Strike,
		atom.Strong, atom.Sub, atom.Summary, atom.Sup, atom.Table, atom.Tbody, atom.Td, atom.Template, atom.Tfoot, atom.Th,
		atom.Thead, atom.Time, atom.Tr, atom.Tt, atom.U, atom.Ul, atom.Wbr:
		return true
	}
	return false
}

func isLayoutAttribute(name string) bool {
	switch name {
	case "align", "alt", "bgcolor", "border", "bordercolor", "cellpadding", "cellspacing", "class", "clear", "color",
		"colspan", "dir", "face", "height", "hidden", "hspace", "id", "lang", "leftmargin", "link", "marginheight",
		"marginwidth", "name", "nowrap", "open", "role", "rowspan", "size", "span", "start", "text", "title", "topmargin",
		"type", "valign", "vspace", "width":
		return true
	}
	return isLabelAttribute(name)
}

// isLabelAttribute knows the attributes by which browser tests find an element.
var isLabelAttribute = regexp.MustCompile(`^(data|aria)-[a-z0-9_-]+$`).MatchString
