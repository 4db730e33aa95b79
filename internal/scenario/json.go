package scenario

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/scenario/yamltree"
	"github.com/sentproof/sentproof/internal/text/jsonmatch"
)

// typing says which values become more than text where they stand alone in JSON.
type typing int

const (
	asText typing = iota
	savedTyped
)

func (d *decoder) json(n *yamltree.Node, how typing) json.RawMessage {
	return jsonmatch.Encode(d.jsonValue(n, how))
}

func (d *decoder) jsonValue(n *yamltree.Node, how typing) any {
	switch n.Kind {
	case yamltree.Null:
		return nil
	case yamltree.List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = d.jsonValue(item, how)
		}
		return items
	case yamltree.Map:
		object := map[string]any{}
		for _, pair := range n.Pairs {
			object[d.expand(pair.Key)] = d.jsonValue(pair.Value, how)
		}
		return object
	}
	text, sure := d.text(n, "")
	name, alone := loneReference(n.Text)
	switch saved := d.saved[name]; {
	case !sure:
		return text
	case n.JSON && !json.Valid([]byte(text)):
		d.mistake(n.Position, "this has the tag !json, but %q is not JSON", text)
		return text
	case n.JSON, typedPattern.MatchString(n.Text):
		return json.RawMessage(text)
	case n.Quoted:
		return text
	case alone && how != asText && saved != nil:
		return saved
	case slices.Contains([]string{"true", "True", "TRUE", "false", "False", "FALSE"}, n.Text):
		return strings.EqualFold(text, "true")
	case json.Valid([]byte(n.Text)): // a number; 007 and +4930 are not, so they keep their spelling
		return json.RawMessage(text)
	default:
		return text
	}
}

func (d *decoder) earlier(n *yamltree.Node) Earlier {
	name, alone := loneReference(n.Text)
	if !alone {
		name = n.Text
	}
	value, saved := d.saved[name]
	if !saved {
		d.mistake(n.Position, "unchanged needs the name of a value that an earlier step saved, and %s is none%s",
			describe(n), suggest(name, "saved so far:", slices.Sorted(maps.Keys(d.saved))))
	}
	return Earlier(value)
}
