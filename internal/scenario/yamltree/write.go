package yamltree

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// lineWidth is how long a line may get before its list or mapping is spread over several.
const lineWidth = 110

var (
	// plainInFlow is text that needs no quotes anywhere, and plainInBlock none outside [...] and {...}.
	plainInFlow  = regexp.MustCompile(`^(-?[\pL\pN_+]|\.{0,2}/|--\pL)[\pL\pN_./@+=-]*( [\pL\pN_][\pL\pN_./@+=-]*)*$`)
	plainInBlock = regexp.MustCompile(`^([\pL\pN_/]|\$\{)([\pL\pN_./@+=?&%,'!()${}-]|:[\pL\pN/$-]| [\pL\pN$(])*$`)
	// typed is text that would be more than text without its quotes.
	typed = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|y|n|null|[-+]?[0-9][0-9a-fxo_.:+-]*|\$\{[\w-]+\})$`)
	// keepsType is a scalar that would lose its type in quotes.
	keepsType = regexp.MustCompile(`^\$\{[\w-]+\}$`)
)

// Text returns a scalar that can only be text.
func Text(text string) *Node { return &Node{Kind: Scalar, Text: text, Quoted: true} }

// Plain returns a scalar as it would be read without quotes, such as a number.
func Plain(text string) *Node { return &Node{Kind: Scalar, Text: text} }

// Clone returns a copy that shares no node with n, and in which no node is used twice.
func (n *Node) Clone() *Node {
	clone := *n
	clone.Items, clone.Pairs = nil, nil
	for _, item := range n.Items {
		clone.Items = append(clone.Items, item.Clone())
	}
	for _, pair := range n.Pairs {
		clone.Pairs = append(clone.Pairs, Pair{pair.Key.Clone(), pair.Value.Clone()})
	}
	return &clone
}

// Set gives a mapping's key a value, or removes the key if the value is nil. A new key comes last.
func (n *Node) Set(key string, value *Node) {
	switch i := slices.IndexFunc(n.Pairs, func(pair Pair) bool { return pair.Key.Text == key }); {
	case i >= 0 && value == nil:
		n.Pairs = slices.Delete(n.Pairs, i, i+1)
	case i >= 0:
		n.Pairs[i].Value = value
	case value != nil:
		n.Pairs = append(n.Pairs, Pair{Text(key), value})
	}
}

// Write returns a mapping as a YAML document that [Parse] reads with the same meaning.
func Write(root *Node) []byte {
	var w writer
	w.comment(root.Comment, "")
	w.pairs(root, "", "")
	return []byte(w.String())
}

type writer struct{ strings.Builder }

func (w *writer) comment(text, indent string) {
	for line := range strings.Lines(text) {
		printable := strings.Map(func(r rune) rune {
			if strconv.IsPrint(r) {
				return r
			}
			return ' '
		}, line)
		w.WriteString(strings.TrimRight(indent+"# "+printable, " ") + "\n")
	}
}

// pairs writes a mapping's entries. The first one follows lead, which may hold a list's dash.
func (w *writer) pairs(n *Node, lead, indent string) {
	for _, pair := range n.Pairs {
		w.comment(pair.Key.Comment, indent)
		w.value(pair.Value, lead+flowKey(pair.Key)+":", indent)
		lead = indent
	}
}

func (w *writer) value(n *Node, head, indent string) {
	if n.Kind == Scalar {
		w.WriteString(head + " " + scalar(n, plainInBlock) + "\n")
		return
	}
	line, fits := flow(n, lineWidth-len(head))
	spread := len(n.Items) > 0 && n.Items[0].Kind == Map && indent == ""
	if fits && !spread || len(n.Items)+len(n.Pairs) == 0 {
		w.WriteString(head + " " + line + "\n")
		return
	}
	w.WriteString(head + "\n")
	indent += "  "
	w.pairs(n, indent, indent)
	for _, item := range n.Items {
		w.comment(item.Comment, indent)
		if len(item.Pairs) > 0 {
			w.pairs(item, indent+"- ", indent+"  ")
		} else {
			w.value(item, indent+"-", indent)
		}
	}
}

// flow returns a node on one line, and whether it can be written so within the width.
func flow(n *Node, width int) (line string, fits bool) {
	var parts []string
	fits = n.Comment == ""
	add := func(prefix string, child *Node) {
		if !fits {
			return
		}
		part, ok := flow(child, width-len(prefix))
		parts = append(parts, prefix+part)
		width -= len(prefix) + len(part) + 2
		fits = ok && width >= 0
	}
	switch n.Kind {
	case Null:
		return "null", fits
	case Scalar:
		return scalar(n, plainInFlow), fits && (n.Quoted || !keepsType.MatchString(n.Text))
	case List:
		for _, item := range n.Items {
			add("", item)
		}
		return "[" + strings.Join(parts, ", ") + "]", fits
	default:
		for _, pair := range n.Pairs {
			fits = fits && pair.Key.Comment == ""
			add(flowKey(pair.Key)+": ", pair.Value)
		}
		return "{" + strings.Join(parts, ", ") + "}", fits
	}
}

func flowKey(key *Node) string { return scalar(Text(key.Text), plainInFlow) }

func scalar(n *Node, plain *regexp.Regexp) string {
	if n.JSON {
		return "!json " + strconv.Quote(n.Text)
	}
	if (plain.MatchString(n.Text) || plainInFlow.MatchString(n.Text)) && (!n.Quoted || !typed.MatchString(n.Text)) {
		return n.Text
	}
	return strconv.Quote(n.Text) // Go's escapes are all among YAML's
}
