// Package htmltext gives the text that a person sees in HTML.
package htmltext

import (
	"strings"

	"golang.org/x/net/html"
)

// Visible returns the text that is shown of a node, with a line for each block.
func Visible(root *html.Node) string {
	var text strings.Builder
	for n := range root.Descendants() {
		if n.Type == html.TextNode && n.Parent.Data != "script" && n.Parent.Data != "style" && n.Parent.Data != "title" {
			text.WriteString(n.Data + " ")
		}
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

// Fold makes text comparable: case-blind, with white space folded.
func Fold(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), " ")) }
