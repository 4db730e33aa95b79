package scenario

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/internal/scenario/yamltree"
)

// encode is the reverse of decoding. It leaves out the keys of a struct that are zero.
func encode(v reflect.Value) *yamltree.Node {
	switch value := v.Interface().(type) {
	case time.Duration:
		return yamltree.Text(durationText(value))
	case time.Time:
		return yamltree.Text(value.Format(time.RFC3339Nano))
	case JSON, Expected:
		n, err := yamltree.FromJSON(v.Bytes())
		if err != nil {
			return &yamltree.Node{Kind: yamltree.Scalar, Text: string(v.Bytes()), JSON: true} // loading tells what is wrong
		}
		return n
	case Earlier:
		return yamltree.Text(string(value))
	}
	switch v.Kind() {
	case reflect.Pointer:
		return encode(v.Elem())
	case reflect.String:
		return yamltree.Text(v.String())
	case reflect.Slice:
		n := &yamltree.Node{Kind: yamltree.List}
		for _, item := range v.Seq2() {
			n.Items = append(n.Items, encode(item))
		}
		return n
	case reflect.Map:
		texts := v.Convert(reflect.TypeFor[map[string]string]()).Interface().(map[string]string)
		n := &yamltree.Node{Kind: yamltree.Map}
		for _, name := range slices.Sorted(maps.Keys(texts)) {
			n.Pairs = append(n.Pairs, yamltree.Pair{Key: yamltree.Text(name), Value: yamltree.Text(texts[name])})
		}
		return n
	case reflect.Struct:
		return encodeStruct(v)
	default:
		return yamltree.Plain(fmt.Sprint(v.Interface()))
	}
}

func encodeStruct(v reflect.Value) *yamltree.Node {
	n := &yamltree.Node{Kind: yamltree.Map}
	var last field
	for _, f := range fieldsOf(v.Type()) {
		if value := v.FieldByIndex(f.index); !value.IsZero() || f.required && f.zero {
			n.Set(f.key, encode(value))
			last = f
		}
	}
	switch {
	case len(n.Pairs) == 0:
		return yamltree.Plain("true")
	case len(n.Pairs) == 1 && last.short:
		return n.Pairs[0].Value
	default:
		return n
	}
}

// durationText is exact, and has no units that are zero at its end.
func durationText(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// Literal returns a text as a scenario must write it, so that nothing in it is taken for a value.
func Literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }
