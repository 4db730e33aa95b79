// Package yamltree reads one YAML document into a small tree whose nodes know their place and
// keep their spelling, and writes such a tree. Aliases and merge keys are resolved.
package yamltree

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a document.
const (
	MaxBytes = 1 << 20
	MaxDepth = 64
	// MaxTokens bounds the parser, which is slow on some shapes of document.
	MaxTokens = 50_000
	// MaxNodes counts what an alias stands for each time that it is used.
	MaxNodes = 100_000
)

// Kind is the shape of a node.
type Kind int

// The kinds of node.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// Position is a place in the text. Both numbers count from 1, columns in characters.
type Position struct{ Line, Column int }

// Node is one value. An alias is the same node as its anchor.
type Node struct {
	Position
	Kind Kind
	// Text is a scalar as it was spelled, and Quoted says that it can only be text.
	Text   string
	Quoted bool
	// JSON says that the scalar has the tag !json.
	JSON  bool
	Items []*Node
	Pairs []Pair
	// Comment is written above a document, a key or a list's item. Reading keeps none.
	Comment string

	size, height int
}

// Pair is an entry of a mapping.
type Pair struct{ Key, Value *Node }

// Find returns the entry with the key. Its nodes are nil if there is none.
func (n *Node) Find(key string) Pair {
	if n != nil {
		for _, pair := range n.Pairs {
			if pair.Key.Text == key {
				return pair
			}
		}
	}
	return Pair{}
}

// Problem is something wrong with the text.
type Problem struct {
	Position
	Message string
}

// Document is what was read. Root is nil if a problem stopped the reading.
type Document struct {
	Root     *Node
	Lines    []string
	Problems []Problem
}

// YAML ends a bare word in [...] or {...} at any brace. So that ${name} needs
// no quotes there, the parser gets noncharacters in place of its braces.
var reference = regexp.MustCompile(`\$\{([\w.-]+(?::-[^{}\n]*|:json)?)\}`)

func hideReferences(s string) string { return reference.ReplaceAllString(s, "$$\ufdd0${1}\ufdd1") }

func showReferences(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "\ufdd0", "{"), "\ufdd1", "}")
}

// Parse reads a file's bytes.
func Parse(data []byte) *Document {
	doc := &Document{}
	if len(data) > MaxBytes {
		return doc.refuse(Position{1, 1}, "the file is larger than the limit of %d MiB", MaxBytes>>20)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return doc.refuse(Position{1, 1}, "the file is not text: %v", err)
	}
	doc.Lines = strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	for i, line := range doc.Lines {
		if at := strings.IndexAny(line, "\x00\ufffd"); !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return doc.refuse(Position{i + 1, utf8.RuneCountInString(line[:at]) + 1}, "this is not UTF-8; save the file as UTF-8")
		}
	}
	tokens := lexer.Tokenize(hideReferences(strings.Join(doc.Lines, "\n")))
	if len(tokens) > MaxTokens {
		return doc.refuse(doc.position(tokens[MaxTokens]), "the file has more than the limit of %d keys, values and marks", MaxTokens)
	}
	if deep := tooDeep(tokens); deep != nil {
		return doc.refuse(doc.position(deep), tooDeepMessage, MaxDepth)
	}
	file, err := parser.Parse(splitMappings(tokens), 0, parser.AllowDuplicateMapKey())
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return doc.refuse(doc.position(syntax.GetToken()), "this is not valid YAML: %s", explain(syntax.GetMessage()))
	} else if err != nil {
		return doc.refuse(Position{1, 1}, "this is not valid YAML: %v", err)
	}
	return doc.build(file)
}

func (d *Document) build(file *ast.File) *Document {
	var body ast.Node
	for _, part := range file.Docs {
		if part.Body == nil || part.Body.Type() == ast.DirectiveType {
			continue
		}
		if body != nil {
			return d.refuse(d.position(part.Start), "a second document starts here; give each a file of its own")
		}
		body = part.Body
	}
	b := &builder{doc: d, anchors: map[string]*Node{}}
	if root := b.node(body, 0); !b.stopped {
		d.Root = root
	}
	return d
}

func (d *Document) refuse(at Position, format string, args ...any) *Document {
	d.Problems = append(d.Problems, Problem{at, showReferences(fmt.Sprintf(format, args...))})
	return d
}

// explain adds the usual cause to the parser's commonest complaints.
func explain(message string) string {
	switch {
	case strings.Contains(message, "'\t'"):
		return "indent with spaces, not tabs"
	case strings.Contains(message, "not allowed in this context"):
		return message + `; check the indentation, and put text that holds ": " in quotes`
	case strings.Contains(message, "reserved character"):
		return message + "; put the text in quotes"
	default:
		return message
	}
}
