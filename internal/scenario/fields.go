package scenario

import (
	"reflect"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/scenario/yamltree"
)

// field is one key of the format.
type field struct {
	key, doc              string
	index                 []int
	typ                   reflect.Type
	enum                  []string
	required, short, zero bool
}

// fieldsOf lists a struct's keys, with those of the structs that it embeds.
func fieldsOf(t reflect.Type) []field {
	var fields []field
	for f := range t.Fields() {
		if f.Anonymous {
			for _, inner := range fieldsOf(f.Type) {
				inner.index = slices.Concat(f.Index, inner.index)
				fields = append(fields, inner)
			}
			continue
		}
		marks := strings.Split(f.Tag.Get("key"), ",")
		fields = append(fields, field{
			key: marks[0], doc: f.Tag.Get("doc"), index: f.Index, typ: f.Type,
			enum:     strings.FieldsFunc(f.Tag.Get("enum"), func(r rune) bool { return r == ',' }),
			required: slices.Contains(marks, "required"),
			short:    slices.Contains(marks, "short"),
			zero:     slices.Contains(marks, "zero"),
		})
	}
	return fields
}

func keysOf(t reflect.Type) []string {
	var keys []string
	for _, f := range fieldsOf(t) {
		keys = append(keys, f.key)
	}
	return keys
}

// stepKinds are the keys of a step beside its name.
func stepKinds() []string { return keysOf(reflect.TypeFor[Step]())[1:] }

// holder is any [deferred].
type holder interface {
	hold(*yamltree.Node)
	held() reflect.Type
}

func (d *deferred[T]) hold(n *yamltree.Node) { d.node = n }
func (d *deferred[T]) held() reflect.Type    { return reflect.TypeFor[T]() }
