package scenario

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/sentproof/sentproof/internal/scenario/yamltree"
)

// field is one key of the format.
type field struct {
	key, doc                                           string
	index                                              []int
	typ                                                reflect.Type
	enum                                               []string
	required, short, zero, filled, optional, arguments bool
	// orAny says that a status may be the word "any".
	orAny bool
}

// target returns the type that the key's value is decoded into in the end.
func (f field) target() reflect.Type {
	if h, ok := reflect.New(f.typ).Interface().(holder); ok {
		return h.held()
	}
	if f.typ.Kind() == reflect.Pointer {
		return f.typ.Elem()
	}
	return f.typ
}

// knownFields maps each struct's type to its []field.
var knownFields sync.Map

// fieldsOf lists a struct's keys, with those of the structs that it embeds. Other types have none.
func fieldsOf(t reflect.Type) []field {
	if known, ok := knownFields.Load(t); ok {
		return known.([]field)
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	var fields []field
	for f := range t.Fields() {
		if f.Anonymous {
			for _, inner := range fieldsOf(f.Type) {
				inner.index = slices.Concat(f.Index, inner.index)
				fields = append(fields, inner)
			}
			continue
		}
		if f.Tag.Get("key") == "-" {
			continue // a check fills it
		}
		marks := strings.Split(f.Tag.Get("key"), ",")
		fields = append(fields, field{
			key: marks[0], doc: f.Tag.Get("doc"), index: f.Index, typ: f.Type,
			enum:      strings.FieldsFunc(f.Tag.Get("enum"), func(r rune) bool { return r == ',' }),
			required:  slices.Contains(marks[1:], "required"),
			short:     slices.Contains(marks[1:], "short"),
			zero:      slices.Contains(marks[1:], "zero"),
			filled:    slices.Contains(marks[1:], "filled"),
			optional:  slices.Contains(marks[1:], "optional"),
			arguments: slices.Contains(marks[1:], "arguments"),
			orAny:     slices.Contains(marks[1:], "any"),
		})
	}
	knownFields.Store(t, fields)
	return fields
}

func findField(t reflect.Type, match func(field) bool) (field, bool) {
	fields := fieldsOf(t)
	if i := slices.IndexFunc(fields, match); i >= 0 {
		return fields[i], true
	}
	return field{}, false
}

func fieldOf(t reflect.Type, key string) (field, bool) {
	return findField(t, func(f field) bool { return f.key == key })
}

func shortField(t reflect.Type) (field, bool) {
	return findField(t, func(f field) bool { return f.short })
}

func keysOf(t reflect.Type) []string {
	var keys []string
	for _, f := range fieldsOf(t) {
		keys = append(keys, f.key)
	}
	return keys
}

// holder is any [deferred].
type holder interface {
	hold(*yamltree.Node)
	held() reflect.Type
}

func (d *deferred[T]) hold(n *yamltree.Node) { d.node = n }
func (d *deferred[T]) held() reflect.Type    { return reflect.TypeFor[T]() }
