package runner

import (
	"encoding/json"
	"reflect"

	"github.com/sentproof/sentproof/internal/scenario"
)

// carry copies each field of a struct of the format to the field of the same name in a struct of package harness.
// A field without such a twin is for the runner to act on.
func (s *Session) carry(to, from reflect.Value) {
	for f, value := range from.Fields() {
		if f.Anonymous {
			s.carry(to, value)
		} else if twin := to.FieldByName(f.Name); twin.IsValid() && !value.IsZero() {
			s.carryValue(twin, value)
		}
	}
}

func (s *Session) carryValue(to, from reflect.Value) {
	switch value := from.Interface().(type) {
	case scenario.JSON, scenario.Expected, scenario.Earlier:
		to.Set(reflect.ValueOf(json.RawMessage(from.Bytes())))
		return
	case *scenario.Effect:
		to.Set(reflect.ValueOf(s.effect(value)))
		return
	}
	switch {
	case to.Kind() == reflect.Func:
		// What is called back needs the session, so the caller of carry sets it.
	case from.Kind() == reflect.Pointer:
		s.carryValue(to, from.Elem())
	case to.Kind() == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		s.carryValue(to.Elem(), from)
	case from.CanConvert(to.Type()):
		to.Set(from.Convert(to.Type()))
	case from.Kind() == reflect.Slice:
		to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			s.carryValue(to.Index(i), from.Index(i))
		}
	default:
		s.carry(to, from)
	}
}

// carried returns a struct of package harness with the fields of a struct of the format.
func carried[T any](s *Session, from any) T {
	var to T
	s.carryValue(reflect.ValueOf(&to).Elem(), reflect.ValueOf(from))
	return to
}
