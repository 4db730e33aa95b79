package yamltree

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// FromJSON reads one JSON value. Its nodes have no positions.
func FromJSON(data []byte) (*Node, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return readJSON(decoder, 0)
}

func readJSON(decoder *json.Decoder, depth int) (*Node, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case nil:
		return &Node{}, nil
	case string:
		return Text(token), nil
	case json.Delim:
		if depth == MaxDepth {
			return nil, fmt.Errorf(tooDeepMessage, MaxDepth)
		}
		return readJSONParts(decoder, token == '{', depth)
	default:
		return Plain(fmt.Sprint(token)), nil
	}
}

func readJSONParts(decoder *json.Decoder, isObject bool, depth int) (*Node, error) {
	var parts []*Node
	for decoder.More() {
		part, err := readJSON(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	if !isObject {
		return &Node{Kind: List, Items: parts}, nil
	}
	n, seen := &Node{Kind: Map}, map[string]bool{}
	for i := 0; i < len(parts); i += 2 {
		if seen[parts[i].Text] {
			return nil, fmt.Errorf("the key %q is there twice", parts[i].Text)
		}
		seen[parts[i].Text] = true
		n.Pairs = append(n.Pairs, Pair{parts[i], parts[i+1]})
	}
	return n, nil
}
