package yamltree

import (
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// The parser's time and memory grow with the square of a block mapping's size. So a long mapping, such as
// thousands of vars, is handed to it in pieces, each under the same key token, and is joined again afterwards.

const pieceSize = 50

// openKey is a key whose value is the block mapping that is being read.
type openKey struct {
	// tokens are the key and its colon.
	tokens token.Tokens
	// column is that of the mapping's own keys, and entries counts them.
	column, entries int
}

// splitMappings leaves out comments, as the parser would.
func splitMappings(all token.Tokens) token.Tokens {
	var tokens, out token.Tokens
	for _, t := range all {
		if t.Type != token.CommentType {
			tokens = append(tokens, t)
		}
	}
	startsLine := func(i int) bool { return i == 0 || tokens[i-1].Position.Line < tokens[i].Position.Line }
	isKey := func(i int) bool {
		return i+1 < len(tokens) && tokens[i+1].Type == token.MappingValueType && tokens[i].Type == token.StringType && startsLine(i)
	}
	var open []openKey
	flow := 0
	for i, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			flow++
		case token.SequenceEndType, token.MappingEndType:
			flow--
		}
		for len(open) > 0 && startsLine(i) && t.Position.Column < open[len(open)-1].column {
			open = open[:len(open)-1]
		}
		if flow == 0 && isKey(i) {
			if last := len(open) - 1; last >= 0 && open[last].column == t.Position.Column {
				if open[last].entries++; open[last].entries%pieceSize == 0 {
					out = append(out, open[last].tokens...)
				}
			}
			if isKey(i+2) && tokens[i+2].Position.Column > t.Position.Column {
				open = append(open, openKey{tokens: tokens[i : i+2], column: tokens[i+2].Position.Column})
			}
		}
		out = append(out, t)
	}
	return out
}

// joinPieces undoes [splitMappings] for the entries of one mapping.
func joinPieces(entries []*ast.MappingValueNode) []*ast.MappingValueNode {
	var joined []*ast.MappingValueNode
	for _, entry := range entries {
		if last := len(joined) - 1; last >= 0 && joined[last].Key.GetToken() == entry.Key.GetToken() {
			whole, isWhole := joined[last].Value.(*ast.MappingNode)
			if piece, isPiece := entry.Value.(*ast.MappingNode); isWhole && isPiece {
				whole.Values = append(whole.Values, piece.Values...)
				continue
			}
		}
		joined = append(joined, entry)
	}
	return joined
}
