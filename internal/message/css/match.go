package css

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// maxSteps bounds the work of one [Matcher].
const maxSteps = 5_000_000

// Matcher matches selectors against the elements of one page. The zero value is ready.
type Matcher struct {
	steps  int
	anchor *html.Node
}

// Spent says that the matcher has done all the work that it may. Its answers then mean nothing.
func (m *Matcher) Spent() bool { return m.steps > maxSteps }

// Charge counts work that was done with a match.
func (m *Matcher) Charge(steps int) { m.steps += steps }

// Matches says whether the selector picks an element of a page at rest.
func (m *Matcher) Matches(s Selector, n *html.Node) bool { return m.match(s.compounds, n) == matched }

type outcome int

const (
	matched outcome = iota
	failed
	// hopeless says that no ancestor or sibling can match either, which keeps the search from growing exponentially.
	hopeless
)

func (m *Matcher) match(compounds []compound, n *html.Node) outcome {
	c, rest := &compounds[len(compounds)-1], compounds[:len(compounds)-1]
	switch {
	case m.Spent():
		return hopeless
	case !m.fits(c, n):
		return failed
	case len(rest) == 0:
		return matched
	}
	upward := c.combinator == ' ' || c.combinator == '>'
	for {
		if upward {
			n = n.Parent
		} else {
			n = m.previous(n)
		}
		if n == nil || n.Type != html.ElementNode {
			if upward {
				return hopeless
			}
			return failed
		}
		if result := m.match(rest, n); result != failed || c.combinator == '>' || c.combinator == '+' {
			return result
		}
	}
}

func (m *Matcher) previous(n *html.Node) *html.Node {
	for n = n.PrevSibling; n != nil && n.Type != html.ElementNode; n = n.PrevSibling {
		m.steps++
	}
	return n
}

func (m *Matcher) fits(c *compound, n *html.Node) bool {
	m.steps++
	if c.never || c.anchor && n != m.anchor || c.tag != "" && !strings.EqualFold(c.tag, n.Data) {
		return false
	}
	for _, id := range c.ids {
		if m.attribute(n, "id") != id {
			return false
		}
	}
	for _, class := range c.classes {
		if !hasWord(m.attribute(n, "class"), class) {
			return false
		}
	}
	for _, attribute := range c.attributes {
		if m.steps += 1 + len(n.Attr); !attribute.Match(n) {
			return false
		}
	}
	for _, position := range c.positions {
		for sibling := n.PrevSibling; sibling != nil; sibling = sibling.PrevSibling {
			m.steps++
		}
		if m.Spent() || !position.Match(n) {
			return false
		}
	}
	return !slices.ContainsFunc(c.lists, func(l list) bool { return m.inList(l, n) == l.negated })
}

func (m *Matcher) attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if m.steps++; a.Key == name {
			m.steps += len(a.Val) / 16
			return a.Val
		}
	}
	return ""
}

func hasWord(text, word string) bool {
	for field := range strings.FieldsSeq(text) {
		if field == word {
			return true
		}
	}
	return false
}

func (m *Matcher) inList(l list, n *html.Node) bool {
	return slices.ContainsFunc(l.selectors, func(s Selector) bool {
		if l.relative {
			return m.has(s, n)
		}
		return m.Matches(s, n)
	})
}

// has looks for a match inside an element or, if the selector starts with + or ~, after it.
func (m *Matcher) has(s Selector, n *html.Node) bool {
	defer func(outer *html.Node) { m.anchor = outer }(m.anchor)
	m.anchor = n
	if first := s.compounds[1].combinator; first == '+' || first == '~' {
		return m.search(s, n.NextSibling)
	}
	return m.search(s, n.FirstChild)
}

// search tries a node, its later siblings, and all that they hold.
func (m *Matcher) search(s Selector, n *html.Node) bool {
	for ; n != nil && !m.Spent(); n = n.NextSibling {
		if m.steps++; n.Type == html.ElementNode && (m.Matches(s, n) || m.search(s, n.FirstChild)) {
			return true
		}
	}
	return false
}
