package clientgen

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/inspect"
)

// These are the results of docs/rpc.md.
type (
	messageData struct {
		ID        string `json:"id"`
		Recipient string `json:"recipient"`
		inspect.Message
		// The step has the name unsubscribe, so the clients rename the key.
		UnsubscribeURL *string `json:"unsubscribe_url"`
	}
	pageData struct {
		ID string `json:"id"`
		record.Page
		Body string `json:"body"`
	}
	verdict struct {
		record.Verdict
		Text    string   `json:"text"`
		Caveats []string `json:"caveats"`
		Files   []string `json:"files"`
	}
)

// leftOut are the keys of a message that a step never fills, and the one that is renamed.
var leftOut = []string{"source", "link_checks", "html_check", "unsubscribe"}

// results are the types that the clients return.
type results struct {
	language
	objects []object
}

func readResults(l language) []object {
	r := &results{language: l}
	for _, root := range []any{messageData{}, pageData{}, record.Evidence{}, verdict{}} {
		r.typeOf(reflect.TypeOf(root))
	}
	return r.objects
}

func (r *results) typeOf(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[json.RawMessage]():
		return r.json
	case t == reflect.TypeFor[time.Time](), kind == reflect.String:
		return r.text
	case kind == reflect.Bool:
		return r.boolean
	case kind == reflect.Float64:
		return r.number
	case kind == reflect.Int, kind == reflect.Int64:
		return r.integer
	case kind == reflect.Pointer:
		return r.typeOf(t.Elem())
	case kind == reflect.Slice:
		return fmt.Sprintf(r.list, r.typeOf(t.Elem()))
	case kind == reflect.Struct:
		return r.addObject(t)
	default:
		return r.json
	}
}

func (r *results) addObject(t reflect.Type) string {
	o := object{name: pascal(t.Name())}
	if slices.ContainsFunc(r.objects, func(known object) bool { return known.name == o.name }) {
		return o.name
	}
	at := len(r.objects)
	r.objects = append(r.objects, o) // first, since a type may hold itself
	for _, f := range reflect.VisibleFields(t) {
		key, flags, _ := strings.Cut(f.Tag.Get("json"), ",")
		if key == "" || key == "-" || t == reflect.TypeFor[messageData]() && slices.Contains(leftOut, key) {
			continue
		}
		o.fields = append(o.fields, field{key: key, typ: r.typeOf(f.Type), required: flags == "" && f.Type.Kind() != reflect.Pointer})
	}
	r.objects[at] = o
	return o.name
}
