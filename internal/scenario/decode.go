package scenario

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/internal/scenario/yamltree"
	"github.com/sentproof/sentproof/internal/transport/web"
)

// decoder fills the format's structs from YAML. It goes on after a mistake, so as to find them all.
type decoder struct {
	*Binding
	mistakes Mistakes
	// early says that the run has not started, so it has no trace or sink yet.
	early bool
	// unsure counts the values met so far that are wrong or, in a preflight, not yet known.
	unsure int
	// saves are the names that what was decoded will save under.
	saves []string
	expansion
}

func (d *decoder) mistake(at yamltree.Position, format string, args ...any) {
	d.unsure++
	d.mistakes = append(d.mistakes, d.scenario.mistake(at, fmt.Sprintf(format, args...)))
}

func (d *decoder) decode(n *yamltree.Node, f field, into reflect.Value) {
	switch target := into.Addr().Interface().(type) {
	case holder:
		target.hold(n)
	case *JSON:
		*target = JSON(d.json(n, asText))
	case *Expected:
		*target = Expected(d.json(n, savedTyped))
	case *Earlier:
		*target = d.earlier(n)
	case *Save:
		*target = d.save(n)
	case *map[string]string:
		*target = d.texts(n, f.key)
	case *[]string:
		*target = d.list(n, f)
	case *string, *int, *bool, *time.Duration, *time.Time:
		d.scalar(n, f, target)
	default:
		d.composite(n, f, into)
	}
}

func (d *decoder) composite(n *yamltree.Node, f field, into reflect.Value) {
	switch into.Kind() {
	case reflect.Pointer:
		if f.optional && n.Kind == yamltree.Scalar {
			var on bool
			if d.scalar(n, f, &on); !on {
				return
			}
			n = &yamltree.Node{Position: n.Position}
		}
		into.Set(reflect.New(into.Type().Elem()))
		d.object(n, f.key, into.Elem())
	case reflect.Slice:
		if n.Kind != yamltree.List && n.Kind != yamltree.Null {
			d.mistake(n.Position, `%s must be a list: start each item with "- "`, f.key)
		}
		into.Set(reflect.MakeSlice(into.Type(), len(n.Items), len(n.Items)))
		for i, item := range n.Items {
			d.decode(item, f, into.Index(i))
		}
	default:
		d.object(n, f.key, into)
	}
}

func (d *decoder) object(n *yamltree.Node, name string, into reflect.Value) {
	fields := fieldsOf(into.Type())
	at := site{decoder: d, node: n, name: name, given: map[string]given{}}
	pairs := n.Pairs
	if n.Kind != yamltree.Map {
		switch short, hasShort := shortField(into.Type()); {
		case isBare(n):
		case hasShort:
			pairs = []yamltree.Pair{{Key: &yamltree.Node{Position: n.Position, Text: short.key}, Value: n}}
		default:
			d.mistake(n.Position, "%s takes keys, not %s; they are %s", name, describe(n), strings.Join(keysOf(into.Type()), ", "))
			return
		}
	}
	for _, pair := range pairs {
		i := slices.IndexFunc(fields, func(f field) bool { return f.key == pair.Key.Text })
		if i < 0 {
			at.unknownKey(pair.Key, keysOf(into.Type()))
			continue
		}
		f, before := fields[i], d.unsure
		if n.Kind != yamltree.Map {
			f.key = name // a short form's own key is not in the file
		}
		d.decode(pair.Value, f, into.FieldByIndex(f.index))
		at.given[pair.Key.Text] = given{pair, d.unsure == before}
	}
	for _, f := range fields {
		if f.required && !at.has(f.key) {
			at.lacks("%s needs %q", name, f.key)
		}
	}
	if checked, ok := into.Addr().Interface().(interface{ check(*site) }); ok {
		checked.check(&at)
	}
}

// isBare says that a node stands for a struct with no keys.
func isBare(n *yamltree.Node) bool {
	return n.Kind == yamltree.Null || !n.Quoted && strings.EqualFold(n.Text, "true")
}

func describe(n *yamltree.Node) string {
	switch n.Kind {
	case yamltree.List:
		return "a list"
	case yamltree.Map:
		return "a mapping"
	case yamltree.Null:
		return "nothing"
	default:
		return strconv.Quote(n.Text)
	}
}

// text returns a scalar with its values put in, and whether those are the real ones.
func (d *decoder) text(n *yamltree.Node, key string) (text string, sure bool) {
	before := d.unsure
	if n.Kind == yamltree.List || n.Kind == yamltree.Map {
		d.mistake(n.Position, "%s takes one value, not %s; put text that starts with [ or { or holds \": \" in quotes", key, describe(n))
	}
	text = d.expand(n)
	return text, d.unsure == before
}

// filled is like text, but an empty value is a mistake: it would switch a check off.
func (d *decoder) filled(n *yamltree.Node, key string) (text string, sure bool) {
	if text, sure = d.text(n, key); sure && strings.TrimSpace(text) == "" {
		d.mistake(n.Position, "%s is empty; give it a value, in quotes if that starts with #, or leave the key out", key)
		return "", false
	}
	return text, sure
}

func (d *decoder) scalar(n *yamltree.Node, f field, target any) {
	text, sure := d.filled(n, f.key)
	var wanted string
	var err error
	switch target := target.(type) {
	case *string:
		if *target = text; sure && len(f.enum) > 0 && !slices.Contains(f.enum, text) {
			d.mistake(n.Position, "%s cannot be %q%s", f.key, text, suggest(text, "it is one of", f.enum))
		}
	case *int:
		if f.orAny && text == "any" {
			*target = web.AnyStatus
		} else if *target, err = strconv.Atoi(text); err != nil || *target < 0 || *target == 0 && !f.zero {
			wanted = "a whole number from 1"
		}
	case *bool:
		*target = slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(text))
		if !*target && !slices.Contains([]string{"false", "no", "off"}, strings.ToLower(text)) {
			wanted = "true or false"
		}
	case *time.Duration:
		if *target, err = parseDuration(text); err != nil || *target <= 0 {
			wanted = "a time above zero with its unit, such as 500ms, 5s, 2m or 7d"
		}
	case *time.Time:
		if *target, err = time.Parse(time.RFC3339, text); err != nil {
			wanted = "a time such as 2026-01-31T09:00:00Z"
		}
	}
	if sure && wanted != "" {
		d.mistake(n.Position, "%s must be %s, not %q", f.key, wanted, text)
	}
}

var daysPattern = regexp.MustCompile(`^([0-9]{1,5}(?:\.[0-9]+)?)d([0-9].*)?$`)

// parseDuration takes Go's durations, with days of 24 hours before them.
func parseDuration(text string) (time.Duration, error) {
	text = strings.ReplaceAll(text, " ", "")
	match := daysPattern.FindStringSubmatch(text)
	if match == nil {
		return time.ParseDuration(text)
	}
	return time.ParseDuration(strings.Repeat(match[1]+"h", 24) + match[2])
}

// list takes one value for a list of one. Only a program's arguments may be empty.
func (d *decoder) list(n *yamltree.Node, f field) []string {
	items := n.Items
	if n.Kind != yamltree.List {
		items = []*yamltree.Node{n}
	} else if len(items) == 0 && (f.filled || f.arguments) {
		d.mistake(n.Position, "%s is an empty list; fill it or leave the key out", f.key)
	}
	list := make([]string, len(items))
	for i, item := range items {
		if i > 0 && f.arguments {
			before := d.unsure
			mistakes := len(d.mistakes)
			if list[i], _ = d.text(item, f.key); len(d.mistakes) == mistakes {
				d.unsure = before // the program can be looked for without its arguments
			}
		} else {
			d.scalar(item, f, &list[i])
		}
	}
	return list
}

func (d *decoder) texts(n *yamltree.Node, key string) map[string]string {
	if n.Kind != yamltree.Map && n.Kind != yamltree.Null {
		d.mistake(n.Position, `%s takes "name: value" pairs, not %s`, key, describe(n))
	}
	texts := map[string]string{}
	for _, pair := range n.Pairs {
		name, _ := d.filled(pair.Key, "a name")
		texts[name], _ = d.text(pair.Value, pair.Key.Text)
	}
	return texts
}

func (d *decoder) save(n *yamltree.Node) Save {
	pairs := n.Pairs
	if n.Kind != yamltree.Map {
		pairs = []yamltree.Pair{{Key: n, Value: &yamltree.Node{}}}
	}
	save := Save{}
	for _, pair := range pairs {
		name := pair.Key.Text
		if d.isVar(name) {
			d.mistake(pair.Key.Position, "%q is already in vars; save under another name", name)
		} else if d.checkName(pair.Key) {
			save[name], _ = d.text(pair.Value, name)
			d.saves = append(d.saves, name)
		}
	}
	return save
}
