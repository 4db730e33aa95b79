package scenario

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

type schema = jsonschema.Schema

// Schema returns the JSON Schema of a scenario file.
func Schema() []byte {
	defs := definitions{
		"text":      {Types: []string{"string", "number", "boolean"}},
		"reference": {Type: "string", Pattern: `\$\{.+\}`},
		"duration":  orReference(&schema{Type: "string", Pattern: `^([0-9.]+ ?(ns|us|µs|ms|s|m|h|d) ?)+$`}),
		"texts":     {Types: []string{"object", "null"}, AdditionalProperties: &schema{Types: []string{"string", "number", "boolean", "null"}}},
		"list":      {AnyOf: []*schema{ref("text"), {Type: "array", Items: ref("text")}}},
	}
	root := defs.object(reflect.TypeFor[file]())
	root.Schema, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", "sentproof scenario", defs
	text, _ := json.MarshalIndent(root, "", "  ") // it holds nothing that JSON cannot
	return append(text, '\n')
}

type definitions map[string]*schema

func ref(name string) *schema { return &schema{Ref: "#/definitions/" + name} }

func orReference(s *schema) *schema { return &schema{AnyOf: []*schema{s, ref("reference")}} }

func (defs definitions) of(f field) *schema {
	switch target := reflect.New(f.typ).Interface().(type) {
	case holder:
		f.typ = target.held()
		return defs.of(f)
	case *JSON, *Expected:
		return &schema{}
	case *Earlier, *time.Time:
		return &schema{Type: "string"}
	case *vars:
		return &schema{Types: []string{"object", "null"}}
	case *Save:
		return &schema{AnyOf: []*schema{{Type: "string"}, ref("texts")}}
	case *map[string]string:
		return ref("texts")
	case *[]string:
		if len(f.enum) == 0 {
			return ref("list")
		}
		f.typ = f.typ.Elem()
		return &schema{AnyOf: []*schema{defs.of(f), {Type: "array", Items: defs.of(f)}}}
	case *time.Duration:
		return ref("duration")
	case *bool:
		return orReference(&schema{Type: "boolean"})
	case *int:
		if f.orAny {
			return &schema{AnyOf: []*schema{{Type: "integer", Minimum: new(1.0)}, {Enum: []any{"any"}}, ref("reference")}}
		}
		if f.zero {
			return orReference(&schema{Type: "integer", Minimum: new(0.0)})
		}
		return orReference(&schema{Type: "integer", Minimum: new(1.0)})
	case *string:
		if len(f.enum) == 0 {
			return ref("text")
		}
		choices := &schema{}
		for _, choice := range f.enum {
			choices.Enum = append(choices.Enum, choice)
		}
		return orReference(choices)
	}
	switch f.typ.Kind() {
	case reflect.Slice:
		list := &schema{Type: "array", Items: defs.of(field{typ: f.typ.Elem()})}
		if f.required {
			list.MinItems = new(1)
		}
		return list
	case reflect.Pointer:
		if f.optional {
			return &schema{AnyOf: []*schema{defs.named(f.typ.Elem()), {Type: "boolean"}, ref("reference")}}
		}
		return defs.named(f.typ.Elem())
	default:
		return defs.named(f.typ)
	}
}

// named defines a struct once, with the shorter ways of writing it.
func (defs definitions) named(t reflect.Type) *schema {
	name, object, fields := strings.ToLower(t.Name()), defs.object(t), fieldsOf(t)
	defs[name] = object
	if short := slices.IndexFunc(fields, func(f field) bool { return f.short }); short >= 0 {
		defs[name] = &schema{AnyOf: []*schema{object, defs.of(fields[short])}}
		if len(object.Required) == 0 {
			defs[name].AnyOf = append(defs[name].AnyOf, &schema{Enum: []any{true, nil}})
		}
	} else if t == reflect.TypeFor[Step]() {
		for _, kind := range stepKinds() {
			object.OneOf = append(object.OneOf, &schema{Required: []string{kind}})
		}
	} else if len(object.Required) == 0 {
		defs[name] = &schema{AnyOf: []*schema{object, {Enum: []any{true, nil}}}}
	}
	return ref(name)
}

func (defs definitions) object(t reflect.Type) *schema {
	object := &schema{Type: "object", Properties: map[string]*schema{}, AdditionalProperties: &schema{Not: &schema{}}}
	for _, f := range fieldsOf(t) {
		property := defs.of(f)
		property.Description = f.doc
		object.Properties[f.key], object.PropertyOrder = property, append(object.PropertyOrder, f.key)
		if f.required {
			object.Required = append(object.Required, f.key)
		}
	}
	return object
}
