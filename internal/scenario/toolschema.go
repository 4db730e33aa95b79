package scenario

import (
	"reflect"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// The schemas of this file are for a model's tools. They have no references, which not every client follows, and are
// short, since they take up the model's context. They describe and do not validate: decoding explains mistakes better.

// SettingsSchema describes the top keys of a scenario but its steps.
func SettingsSchema() *jsonschema.Schema { return describeKeys(reflect.TypeFor[Head]()) }

// StepSchema describes a step, and names the keys of each kind.
func StepSchema() *jsonschema.Schema { return describeKeys(reflect.TypeFor[Step]()) }

// KeysSchema describes the keys of one of the format's structs, such as [Mail].
func KeysSchema[T any]() *jsonschema.Schema { return describeKeys(reflect.TypeFor[T]()) }

func describeKeys(t reflect.Type) *schema {
	object := &schema{Type: "object", Properties: map[string]*schema{}}
	for _, f := range fieldsOf(t) {
		property := describeType(f.target())
		property.Description = f.doc
		if len(f.enum) > 0 {
			property.Description += " One of: " + strings.Join(f.enum, ", ") + "."
		}
		inner := f.target()
		if inner.Kind() == reflect.Slice {
			inner = inner.Elem()
		}
		if inner != reflect.TypeFor[time.Time]() && inner.Kind() == reflect.Struct {
			property.Description += " Keys: " + strings.Join(keysOf(inner), ", ") + "."
		}
		object.Properties[f.key], object.PropertyOrder = property, append(object.PropertyOrder, f.key)
	}
	return object
}

func describeType(t reflect.Type) *schema {
	switch reflect.Zero(t).Interface().(type) {
	case time.Duration, time.Time, Earlier, string:
		return &schema{Type: "string"}
	case JSON, Expected:
		return &schema{Types: []string{"object", "array", "string", "number", "boolean", "null"}}
	case Save:
		return &schema{Types: []string{"object", "string"}}
	case int:
		return &schema{Type: "integer"}
	case bool:
		return &schema{Type: "boolean"}
	}
	switch t.Kind() {
	case reflect.Slice:
		return &schema{Type: "array", Items: describeType(t.Elem())}
	case reflect.Map:
		return &schema{Type: "object"}
	default:
		object := &schema{Types: []string{"object", "boolean", "null"}}
		if short, ok := shortField(t); ok {
			long := describeType(short.typ)
			object.Types, object.Items = append(object.Types, long.Type), long.Items
		}
		return object
	}
}
