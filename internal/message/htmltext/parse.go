package htmltext

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	// maxOpen is how deep a tree from [parseFlat] goes.
	maxOpen = 200
	// maxClones bounds how many copies of unclosed formatting elements the HTML algorithm may make.
	maxClones = 200_000
)

// Parse reads any HTML, even what is too deep or too misnested for [html.Parse].
func Parse(source string) *html.Node {
	if !clonesTooMuch(source) {
		if root, err := html.ParseWithOptions(strings.NewReader(source), html.ParseOptionEnableScripting(false)); err == nil {
			return root
		}
	}
	return parseFlat(source)
}

// clonesTooMuch looks for many unclosed tags such as <b>, which a parser must copy into every later block.
func clonesTooMuch(source string) bool {
	if tags := strings.Count(source, "<"); tags*tags/4 < maxClones {
		return false
	}
	open := map[atom.Atom]int{}
	unclosed, clones := 0, 0
	for z := html.NewTokenizer(strings.NewReader(source)); clones <= maxClones; {
		kind := z.Next()
		if kind == html.ErrorToken {
			return false
		}
		name, _ := z.TagName()
		switch tag := atom.Lookup(name); tag {
		case atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U:
			if kind != html.EndTagToken {
				open[tag], unclosed = open[tag]+1, unclosed+1
			} else if open[tag] > 0 {
				open[tag], unclosed = open[tag]-1, unclosed-1
			}
		}
		clones += max(0, unclosed-4)
	}
	return true
}

// parseFlat nests elements by their tags alone. When it is deep, it stops nesting those that hide and link nothing.
func parseFlat(source string) *html.Node {
	root := &html.Node{Type: html.DocumentNode}
	open := []*html.Node{root}
	for z := html.NewTokenizer(strings.NewReader(source)); z.Next() != html.ErrorToken; {
		token, parent := z.Token(), open[len(open)-1]
		switch token.Type {
		case html.TextToken:
			parent.AppendChild(&html.Node{Type: html.TextNode, Data: token.Data})
		case html.StartTagToken, html.SelfClosingTagToken:
			n := &html.Node{Type: html.ElementNode, Data: token.Data, DataAtom: token.DataAtom, Attr: token.Attr}
			parent.AppendChild(n)
			matters := len(n.Attr) > 0 || isUnrendered(n, unstyled)
			if !isVoid(n) && (len(open) < maxOpen/2 || matters && len(open) < maxOpen || n.DataAtom == atom.A && parent.DataAtom != atom.A && len(open) == maxOpen) {
				open = append(open, n)
			}
		case html.EndTagToken:
			for i := len(open) - 1; i > 0; i-- {
				if open[i].Data == token.Data {
					open = open[:i]
					break
				}
			}
		}
	}
	return root
}

func isVoid(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Area, atom.Base, atom.Br, atom.Col, atom.Hr, atom.Img, atom.Input, atom.Link, atom.Meta, atom.Source, atom.Wbr, atom.Head:
		return true
	}
	return false
}
