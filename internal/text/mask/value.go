package mask

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Value returns a copy of plain data with every text in it masked. Bytes, and named string types such as statuses, stay as they are.
func Value[T any](m *Masker, value T) T {
	// A secret may stand bare before it stands under its key, so all are learned first.
	LearnValue(m, value)
	return Rewrite(value, Rewriter{
		Text: func(at Place, s string) string {
			if at.Key != "" {
				return m.Field(at.Key, s)
			}
			return m.text(s, at.Field == "Name")
		},
		JSON: func(at Place, doc json.RawMessage) json.RawMessage { return m.hideJSON(at.Key, doc) },
	})
}

// LearnValue remembers the secrets of plain data.
func LearnValue[T any](m *Masker, value T) {
	Rewrite(value, Rewriter{
		Text: func(at Place, s string) string {
			if kind := secrecyOf(at.Key); kind.covers(s, false) {
				m.noteValue(s, kind)
			} else {
				m.learn(s, scan(s, at.Field == "Name"))
			}
			return s
		},
		JSON: func(at Place, doc json.RawMessage) json.RawMessage { m.LearnJSON(at.Key, doc); return doc },
	})
}

// Place is where a text stands in plain data.
type Place struct {
	// Field is a struct's. Key is the data's own: a map's, or the Name beside a Value.
	Field, Key string
}

// Rewriter changes the parts of plain data. Bytes may be nil.
type Rewriter struct {
	Text  func(Place, string) string
	JSON  func(Place, json.RawMessage) json.RawMessage
	Bytes func(Place, []byte) []byte
}

// Rewrite returns a changed copy of plain data, and leaves the original alone.
func Rewrite[T any](data T, r Rewriter) T {
	r.visit(reflect.ValueOf(&data).Elem(), Place{})
	return data
}

func (r Rewriter) visit(v reflect.Value, at Place) {
	if v.IsZero() {
		return
	}
	switch value := v.Addr().Interface().(type) {
	case *string:
		*value = r.Text(at, *value)
	case *json.RawMessage:
		*value = r.JSON(at, *value)
	case *[]byte:
		if r.Bytes != nil {
			*value = r.Bytes(at, *value)
		}
	case *map[string]string:
		*value = rewriteMap(*value, r.Text)
	case *map[string]json.RawMessage:
		*value = rewriteMap(*value, r.JSON)
	default:
		r.visitParts(v, at)
	}
}

func (r Rewriter) visitParts(v reflect.Value, at Place) {
	switch v.Kind() {
	case reflect.Pointer:
		copied := reflect.New(v.Type().Elem())
		copied.Elem().Set(v.Elem())
		r.visit(copied.Elem(), at)
		v.Set(copied)
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			r.visit(v.Index(i), at)
		}
	case reflect.Struct:
		name := ""
		for i := range v.NumField() {
			part := v.Field(i)
			if !part.CanSet() || part.IsZero() {
				continue
			}
			switch at = (Place{Field: v.Type().Field(i).Name}); {
			case at.Field == "Name" && part.Kind() == reflect.String:
				name = part.String()
			case at.Field == "Value" && !strings.Contains(name, " "):
				at.Key = name
			}
			r.visit(part, at)
		}
	default:
	}
}

func rewriteMap[V any](values map[string]V, change func(Place, V) V) map[string]V {
	copied := make(map[string]V, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		copied[key] = change(Place{Key: key}, values[key])
	}
	return copied
}
