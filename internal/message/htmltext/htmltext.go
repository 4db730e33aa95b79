// Package htmltext gives the text that a person sees in HTML.
package htmltext

import (
	"strings"
	"unicode"
	"unicode/utf8"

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
	var out strings.Builder
	out.Grow(len(s))
	spaced := false
	for _, r := range s {
		switch {
		case r == ' ' || r <= '\r' && r >= '\t' || r == '\u00a0':
			spaced = out.Len() > 0
			continue
		case 'A' <= r && r <= 'Z':
			r |= 0x20
		case r < utf8.RuneSelf:
		case foldsAlone(r):
			r = unicode.ToLower(r)
		default:
			return foldAny(s)
		}
		if spaced {
			out.WriteByte(' ')
		}
		out.WriteRune(r)
		spaced = false
	}
	return out.String()
}

var straightQuotes = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "„", `"`, "‚", "'", "‐", "-", "‑", "-")

// FoldTyped is like [Fold], for a text that a test has typed or that is searched for one.
// Templates curl quotes and apostrophes, and keyboards do not.
func FoldTyped(s string) string {
	if s = Fold(s); strings.Contains(s, "\xe2\x80") {
		return straightQuotes.Replace(s)
	}
	return s
}

// foldsAlone knows the commonest characters that fold to their lower case, whatever stands beside them.
func foldsAlone(r rune) bool {
	return r > '\u00a0' && r <= 'ÿ' && r != 'ß' && r != 'µ' && r != '\u00ad' || r >= 'А' && r <= 'я' ||
		r >= '‐' && r <= '‧' || r == '€' || r >= '一' && r <= '鿿'
}

func foldAny(s string) string {
	return norm.NFC.String(cases.Fold().String(strings.Join(strings.Fields(strings.Map(dropInvisible, s)), " ")))
}

func dropInvisible(r rune) rune {
	if isInvisible(r) {
		return -1
	}
	return r
}

func isInvisible(r rune) bool {
	return r > unicode.MaxASCII && !foldsAlone(r) && unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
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
