package inbox

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/message/placeholder"
)

// checkPlaceholders is not certain of one in code or in a quotation, where someone may have typed it.
func (r *reading) checkPlaceholders() {
	prose, quoted := r.htmlPassages()
	typed := map[string]bool{}
	report := func(place string, m placeholder.Match, certain bool) {
		r.found.AddIf(m.Certain && certain, finding.Placeholder, place, "%s stands in place of a value", m.Text)
	}
	for m := range placeholder.InText(quoted) {
		typed[m.Text] = true
		report("html", m, false)
	}
	for m := range placeholder.InText(prose) {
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

// htmlPassages splits the HTML's text in two. Hidden text is part of it, since inboxes show a preheader.
func (r *reading) htmlPassages() (prose, quoted string) {
	var passages [2]strings.Builder
	var walk func(n *html.Node, into *strings.Builder)
	walk = func(n *html.Node, into *strings.Builder) {
		inline := false
		switch n.DataAtom {
		case atom.Style, atom.Script, atom.Template, atom.Title:
			return
		case atom.Code, atom.Pre, atom.Tt, atom.Kbd, atom.Samp, atom.Blockquote:
			into = &passages[1]
		case atom.Span, atom.B, atom.Strong, atom.I, atom.Em, atom.Font:
			inline = true
		case atom.Img:
			into.WriteString(htmltext.Value(n, "alt"))
		}
		if n.Type == html.TextNode {
			into.WriteString(strings.ReplaceAll(n.Data, "\n", " "))
		}
		for child := range n.ChildNodes() {
			walk(child, into)
		}
		if n.Type == html.ElementNode && !inline {
			into.WriteByte('\n')
		}
	}
	walk(r.dom, &passages[0])
	return passages[0].String(), passages[1].String()
}
