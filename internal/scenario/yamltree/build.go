package yamltree

import (
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

const tooDeepMessage = "this is nested deeper than the limit of %d levels"

// tooDeep finds runaway nesting before the parser recurses into it.
func tooDeep(tokens token.Tokens) *token.Token {
	flow, block := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			flow++
		case token.SequenceEndType, token.MappingEndType:
			flow--
		case token.SequenceEntryType, token.MappingKeyType:
			block++
		}
		if flow+block > MaxDepth {
			return t
		}
		if t.Next != nil && t.Next.Position.Line != t.Position.Line {
			block = 0
		}
	}
	return nil
}

// position corrects the lexer's column, which tabs and trailing spaces put off.
func (d *Document) position(t *token.Token) Position {
	if t == nil || t.Position == nil {
		return Position{1, 1}
	}
	at := Position{min(max(t.Position.Line, 1), len(d.Lines)), max(t.Position.Column, 1)}
	line := d.Lines[at.Line-1]
	if len(line) < 1000 && (strings.HasSuffix(line, " ") || strings.Contains(line, "\t")) {
		word := showReferences(strings.TrimSpace(t.Origin))
		if before, _, _ := strings.Cut(line, word); strings.Count(line, word) == 1 {
			at.Column = utf8.RuneCountInString(before) + 1
		}
	}
	return at
}

type builder struct {
	doc     *Document
	anchors map[string]*Node
	stopped bool
}

func (b *builder) stop(at Position, format string, args ...any) {
	if !b.stopped {
		b.doc.refuse(at, format, args...)
	}
	b.stopped = true
}

func (b *builder) node(source ast.Node, depth int) *Node {
	n := &Node{Position: Position{1, 1}, size: 1}
	if source == nil || b.stopped {
		return n
	}
	n.Position = b.doc.position(source.GetToken())
	switch source := source.(type) {
	case *ast.NullNode:
	case *ast.AnchorNode:
		n = b.node(source.Value, depth)
		b.anchors[source.Name.GetToken().Value] = n
	case *ast.AliasNode:
		name := source.Value.GetToken().Value
		if anchor := b.anchors[name]; anchor == nil {
			b.stop(n.Position, "no anchor &%s comes before this alias; put text that starts with * in quotes", name)
		} else if depth+anchor.height > MaxDepth {
			b.stop(n.Position, tooDeepMessage, MaxDepth)
		} else {
			return anchor
		}
	case *ast.TagNode:
		return b.tagged(source, depth)
	case *ast.MappingKeyNode:
		return b.node(source.Value, depth)
	case *ast.LiteralNode:
		n.Kind, n.Text, n.Quoted = Scalar, showReferences(source.Value.Value), true
	case *ast.SequenceNode:
		n.Kind = List
		for _, item := range source.Values {
			n.Items = append(n.Items, b.child(n, item, depth))
		}
	case *ast.MappingNode:
		b.mapping(n, source.Values, depth)
	case *ast.MappingValueNode:
		b.mapping(n, []*ast.MappingValueNode{source}, depth)
	default:
		t := source.GetToken()
		n.Kind, n.Text = Scalar, showReferences(t.Value)
		n.Quoted = t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType
	}
	return n
}

// child builds a part of a list or mapping, and counts it against the limits.
func (b *builder) child(parent *Node, source ast.Node, depth int) *Node {
	if depth == MaxDepth {
		b.stop(parent.Position, tooDeepMessage, MaxDepth)
	}
	n := b.node(source, depth+1)
	parent.size, parent.height = parent.size+n.size, max(parent.height, n.height+1)
	if parent.size > MaxNodes {
		b.stop(parent.Position, "with its aliases written out, this has more than the limit of %d values", MaxNodes)
	}
	return n
}

func (b *builder) tagged(source *ast.TagNode, depth int) *Node {
	n := *b.node(source.Value, depth)
	switch tag := source.Start.Value; {
	case tag == "!json" && n.Kind == Scalar:
		n.JSON = true
	case tag == "!!str":
		n.Quoted = true
	case tag == "!!int", tag == "!!float", tag == "!!bool", tag == "!!null", tag == "!!map", tag == "!!seq":
	default:
		b.stop(b.doc.position(source.Start), "the tag %s means nothing here; put text that starts with ! in quotes", tag)
	}
	return &n
}

func (b *builder) mapping(n *Node, entries []*ast.MappingValueNode, depth int) {
	n.Kind = Map
	var merged []*Node
	seen := map[string]*Node{}
	for i, entry := range joinPieces(entries) {
		key, value := b.child(n, entry.Key, depth), b.child(n, entry.Value, depth)
		if i == 0 {
			n.Position = key.Position
		}
		if entry.Key.Type() == ast.NullType {
			key.Kind, key.Text = Scalar, entry.Key.GetToken().Value
		}
		switch {
		case b.stopped:
			return
		case entry.Key.IsMergeKey() && value.Kind == List:
			merged = append(merged, value.Items...)
		case entry.Key.IsMergeKey():
			merged = append(merged, value)
		case key.Kind != Scalar:
			b.doc.refuse(key.Position, "a key must be text; put text that starts with { or [ in quotes")
		case seen[key.Text] != nil:
			b.doc.refuse(key.Position, "the key %q is already on line %d", key.Text, seen[key.Text].Line)
		default:
			seen[key.Text], n.Pairs = key, append(n.Pairs, Pair{key, value})
		}
	}
	for _, other := range merged {
		if other.Kind != Map {
			b.doc.refuse(n.Position, "<< merges only mappings")
		}
		for _, pair := range other.Pairs {
			if seen[pair.Key.Text] == nil {
				seen[pair.Key.Text], n.Pairs = pair.Key, append(n.Pairs, pair)
			}
		}
	}
}
