package jsonmatch

import (
	"encoding/json"
	"fmt"
	"reflect"
)

// Wanted is [Of] for a value that others must match. It refuses a struct of which JSON keeps nothing, since {} matches any object.
func Wanted(name string, value any) (any, error) {
	plain, err := Of(value)
	if err != nil {
		return nil, fmt.Errorf("%s is not JSON: %w", name, err)
	}
	if t := emptied(reflect.ValueOf(value)); t != nil {
		return nil, fmt.Errorf("%s would match any object, since its %s is {} as JSON: export the fields and drop omitempty, or use a map or a path", name, t)
	}
	return plain, nil
}

// emptied finds such a struct. It does not look inside one, where an empty part is a way to leave that part open.
func emptied(v reflect.Value) reflect.Type {
	switch v.Kind() {
	case reflect.Interface:
		return emptied(v.Elem())
	case reflect.Pointer, reflect.Struct:
		inner := reflect.Indirect(v)
		if inner.Kind() != reflect.Struct {
			return emptied(inner)
		}
		if text, _ := json.Marshal(v.Interface()); inner.NumField() > 0 && string(text) == "{}" {
			return v.Type()
		}
	case reflect.Map, reflect.Slice, reflect.Array:
		for _, item := range v.Seq2() {
			if t := emptied(item); t != nil {
				return t
			}
		}
	default:
	}
	return nil
}
