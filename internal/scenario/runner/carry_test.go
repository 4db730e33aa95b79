package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/scenario"
)

// goOnly are the fields and steps of package harness that no key sets.
var goOnly = []string{
	"Options.Name", "Options.Sink", "Options.Browser",
	"Config.Certificate", "Config.Store", "Config.Clock", "Config.Listener", "Config.Ledger", "Config.ShareFaults", "Options.InMemory",
}

// madeOf are the fields of package harness that the runner makes of keys of other names. Scenarios test them.
var madeOf = []string{
	"Options.RootCAs", "Options.Mailbox", "Options.Idle", "Options.Clock", "Options.FakeTime", "Effect.Probe", "App.Replica", "Drained.Until",
}

// runnersOwn are the fields of the format that the runner acts on itself. Scenarios test them.
var runnersOwn = []string{
	"Save", "TraceID", "Effect.HTTP", "Effect.Run", "Drained.HTTP", "Drained.Run",
	"File.Path", "File.Text", "File.Base64", "SendMail.Path",
	"Settings.Logs", "Settings.CAFile", "Settings.Mailbox",
}

// fill gives a value and all its parts something other than zero.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString("25")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(7)
	case reflect.Uint8:
		v.SetUint('7')
	case reflect.Map:
		v.Set(reflect.ValueOf(map[string]string{"a": "b"}).Convert(v.Type()))
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(time.Unix(7, 0)))
		}
		for f, part := range v.Fields() {
			if f.IsExported() {
				fill(part)
			}
		}
	}
}

// walk visits the exported fields of a struct and of the structs in it, as "Type.Field", until visit says no.
func walk(v reflect.Value, owner string, visit func(name string, field reflect.Value) bool) {
	for f, part := range v.Fields() {
		if f.Anonymous {
			walk(part, owner, visit)
		} else if f.IsExported() && visit(owner+"."+f.Name, part) {
			if part.Kind() == reflect.Slice && part.Len() > 0 {
				part = part.Index(0)
			}
			if part = reflect.Indirect(part); part.Kind() == reflect.Struct {
				walk(part, part.Type().Name(), visit)
			}
		}
	}
}

func dump(value any) string {
	var b strings.Builder
	walk(reflect.ValueOf(value), "", func(name string, field reflect.Value) bool {
		fmt.Fprintln(&b, name, field.IsZero())
		return true
	})
	return b.String()
}

// checkCarried fills a struct of the format. Each field of what it becomes must then be set, and each of its own must count.
func checkCarried(t *testing.T, from reflect.Value, translate func() any) {
	fill(from)
	whole := translate()
	walk(reflect.ValueOf(whole), reflect.TypeOf(whole).Name(), func(name string, field reflect.Value) bool {
		if slices.Contains(goOnly, name) || slices.Contains(madeOf, name) {
			return false
		}
		if field.IsZero() {
			t.Errorf("no key sets %s of package harness: declare a field of that name in package scenario, or add it to goOnly", name)
		}
		return true
	})
	walk(from, from.Type().Name(), func(name string, field reflect.Value) bool {
		if slices.ContainsFunc(runnersOwn, func(own string) bool { return strings.HasSuffix("."+name, "."+own) }) {
			return false
		}
		kept := reflect.ValueOf(field.Interface())
		field.SetZero()
		if dump(translate()) == dump(whole) {
			t.Errorf("%s of package scenario is not carried over", name)
		}
		field.Set(kept)
		return field.Type() != reflect.TypeFor[*scenario.Call]()
	})
}

func idleSession() *Session {
	return &Session{scenario: &scenario.Scenario{}, run: &harness.Run{}}
}

func TestEveryFieldOfAStepIsCarried(t *testing.T) {
	declared := slices.Clone(goOnly)
	for f := range reflect.TypeFor[scenario.Action]().Fields() {
		var step scenario.Step
		body := reflect.ValueOf(&step.Action).Elem().FieldByIndex(f.Index)
		if fill(body); step.Run != nil || step.Adopt != nil {
			continue
		}
		declared = append(declared, step.GoType().Name())
		checkCarried(t, body.Elem(), func() any { return idleSession().translate(task{step: step}) })
	}
	files, err := filepath.Glob(testkit.Path("harness", "*.go"))
	testkit.Must(t, err)
	found := 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		testkit.Must(t, err)
		for _, match := range regexp.MustCompile(`(?m)^func \((?:\w+ )?([A-Z]\w*)\) kind\(\)`).FindAllSubmatch(source, -1) {
			if found++; !slices.Contains(declared, string(match[1])) {
				t.Errorf("no key does the step harness.%s: declare it in scenario.Action, or add it to goOnly", match[1])
			}
		}
	}
	if found == 0 {
		t.Error("no step of package harness was found")
	}
}

func TestEverySettingIsCarried(t *testing.T) {
	var settings scenario.Settings
	checkCarried(t, reflect.ValueOf(&settings).Elem(), func() any { return idleSession().options(settings) })
}

func TestEveryFieldOfTheAppIsCarried(t *testing.T) {
	var app scenario.App
	checkCarried(t, reflect.ValueOf(&app).Elem(), func() any { return carried[harness.App](idleSession(), app) })
}
