package inbox

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/message/placeholder"
	"github.com/sentproof/sentproof/internal/message/prose"
)

// passages is a body in two: its own words, and code and quotations, where someone may have typed anything.
type passages struct{ own, quoted strings.Builder }

func (r *reading) checkWords() {
	var inHTML, inText passages
	inHTML.own.Grow(len(r.page.Text) + 4*len(r.page.Boxes))
	r.splitHTML(r.dom, &inHTML, &inHTML.own)
	inText.splitText(r.Text)
	r.checkPlaceholders(&inHTML)

	prose.Check(r.Subject, prose.Subject, "header Subject", &r.found)
	for _, name := range []string{"From", "To"} {
		if shown, _, named := strings.Cut(r.root.Header.First(name).Text(), "<"); named {
			prose.Check(strings.Trim(shown, ` "`), prose.Subject, "header "+name, &r.found)
		}
	}
	for _, name := range []string{"From", "Reply-To"} {
		for _, address := range addresses(r.root.Header, name) {
			if placeholder.DebrisInURL("mailto:"+address) != "" {
				r.found.AddIf(false, finding.Placeholder, "header "+name, "the address %.100q lacks a value", address)
			}
		}
	}
	prose.Check(inHTML.own.String(), prose.HTML, "html", &r.found)
	prose.CheckEncoding(inHTML.quoted.String(), "html", &r.found)
	if !r.isHTMLAsText() {
		prose.Check(inText.own.String(), prose.Plain, "text", &r.found)
		prose.CheckEncoding(inText.quoted.String(), "text", &r.found)
	}
}

func (r *reading) checkFileName(name, place string) {
	for m := range placeholder.InText(name) {
		r.found.AddIf(false, finding.Placeholder, place, "%s stands in place of a value, in the name %.100q", m.Text, name)
	}
	prose.Check(name, prose.FileName, place, &r.found)
}

// checkSwallowed finds what was printed without escaping, and so is taken for a tag or a comment and leaves a gap.
func (r *reading) checkSwallowed(n *html.Node) {
	switch {
	case n.Type == html.CommentNode && (strings.HasPrefix(n.Data, "?php") || strings.HasPrefix(n.Data, "?=")):
		r.found.AddIf(false, finding.Placeholder, "html", "%.80q was not run, and leaves a gap", "<"+n.Data+">")
	case n.Type != html.ElementNode:
	case n.Data == "nil", n.Data == "queryset", n.Data == "bound", strings.HasSuffix(n.Data, ":"),
		len(n.Attr) > 1 && n.Attr[len(n.Attr)-2].Key == "at" && strings.HasPrefix(n.Attr[len(n.Attr)-1].Key, "0x"):
		r.found.Add(finding.ValueDebris, "html", "a printed object, %.40q, is taken for a tag and leaves a gap", "<"+n.Data)
	}
}

// checkPlaceholders is not certain of one in code or in a quotation.
func (r *reading) checkPlaceholders(inHTML *passages) {
	typed := map[string]bool{}
	report := func(place string, m placeholder.Match, certain bool) {
		r.found.AddIf(m.Certain && certain, finding.Placeholder, place, "%s stands in place of a value", m.Text)
	}
	for m := range placeholder.InText(inHTML.quoted.String()) {
		typed[m.Text] = true
		report("html", m, false)
	}
	for m := range placeholder.InText(inHTML.own.String()) {
		report("html", m, true)
	}
	if strings.Contains(r.HTML, "<no value>") { // a parser takes it for a tag
		report("html", placeholder.Match{Text: "<no value>", Certain: true}, true)
	}
	for _, name := range []string{"Subject", "From", "To"} {
		for m := range placeholder.InText(r.root.Header.First(name).Text()) {
			report("header "+name, m, !typed[m.Text])
		}
	}
	fenced := false
	for line := range strings.Lines(r.Text) {
		fenced = fenced != strings.HasPrefix(line, "```")
		counted, ticks := 0, 0
		for m := range placeholder.InText(line) {
			ticks, counted = ticks+strings.Count(line[counted:m.At], "`"), m.At
			// A URL's own check knows better what belongs in one.
			word := line[max(0, m.At-200):m.At]
			if inURL := strings.Contains(word[strings.LastIndexByte(word, ' ')+1:], "://"); !inURL || strings.Contains(m.Text, " ") || m.Text[0] == '<' {
				report("text", m, !typed[m.Text] && !fenced && line[0] != '>' && ticks%2 == 0)
			}
		}
	}
}

// quotedMark stands in a sentence for code that was taken out of it.
const quotedMark = "…"

func (p *passages) splitText(text string) {
	p.own.Grow(len(text))
	fenced := false
	for line := range strings.Lines(text) {
		if fenced = fenced != strings.HasPrefix(line, "```"); fenced || line[0] == '>' {
			p.quoted.WriteString(line)
			continue
		}
		for strings.Contains(line, "`") {
			own, rest, _ := strings.Cut(line, "`")
			code, rest, closed := strings.Cut(rest, "`")
			if !closed {
				break
			}
			p.own.WriteString(own + quotedMark)
			p.quoted.WriteString(code + "\n")
			line = rest
		}
		p.own.WriteString(line)
	}
}

// splitHTML takes hidden text too, since inboxes show a preheader.
func (r *reading) splitHTML(n *html.Node, p *passages, into *strings.Builder) {
	if n.Type == html.TextNode {
		// The lines and indents of the source are not the reader's.
		for text := n.Data; text != ""; {
			line, rest, broken := strings.Cut(text, "\n")
			into.WriteString(line)
			if broken {
				into.WriteByte(' ')
			}
			for text = rest; text != "" && text[0] <= ' '; {
				text = text[1:]
			}
		}
		return
	}
	inline := false
	switch n.DataAtom {
	case 0:
		r.checkSwallowed(n)
	case atom.Style, atom.Script, atom.Template, atom.Title:
		return
	case atom.Code, atom.Tt, atom.Kbd, atom.Samp:
		into.WriteString(quotedMark)
		into = &p.quoted
	case atom.Pre, atom.Blockquote:
		into = &p.quoted
	case atom.Span:
		// Rails shows a missing key as words, and only marks it.
		if strings.Contains(htmltext.Value(n, "class"), "translation_missing") {
			r.found.Add(finding.TranslationMissing, "html", "a text is marked %.120q", htmltext.Value(n, "title"))
		}
		inline = true
	case atom.B, atom.Strong, atom.I, atom.Em, atom.Font, atom.U, atom.A:
		inline = true
	case atom.Img:
		into.WriteString(htmltext.Value(n, "alt"))
	}
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		r.splitHTML(child, p, into)
	}
	if n.Type == html.ElementNode && !inline {
		into.WriteByte('\n')
	}
}
