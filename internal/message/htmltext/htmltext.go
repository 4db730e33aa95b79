// Package htmltext gives the text that a person sees in HTML.
package htmltext

import (
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Visible returns the text that is shown of a node, with a line for each block.
// It heeds the node's own styles and the style sheets inside it.
func Visible(root *html.Node) string { return Render(root).Text }

// Fold makes text comparable: case-blind, with white space folded and
// invisible characters dropped.
func Fold(s string) string {
	s = strings.Join(strings.Fields(strings.Map(dropInvisible, s)), " ")
	if strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII }) {
		return norm.NFC.String(cases.Fold().String(s))
	}
	return strings.ToLower(s)
}

func dropInvisible(r rune) rune {
	if isInvisible(r) {
		return -1
	}
	return r
}

func isInvisible(r rune) bool {
	return r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Attr returns the value of an element's attribute, and whether it has it.
func Attr(n *html.Node, name string) (string, bool) {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

// Value returns the value of an element's attribute, or "".
func Value(n *html.Node, name string) string {
	value, _ := Attr(n, name)
	return value
}
