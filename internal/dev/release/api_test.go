// Package release tests what a release promises: its Go API, and that it works from a user's module.
package release

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

const module = "github.com/sentproof/sentproof"

// public lists the packages that users import. Each may import only those after it.
var public = []string{"scenarios", "harness/browser", "harness", "harness/record", "smtpsink", "inbox"}

func try(t *testing.T, dir string, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func run(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	out, err := try(t, dir, env, args...)
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, out)
	}
	return out
}

func TestReleasedAPIRemains(t *testing.T) {
	t.Parallel()
	load := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(strings.TrimSpace(run(t, testkit.Path(), nil, "go", "list", "-export", "-f", "{{.Export}}", path)))
	})
	var api []string
	for _, name := range public {
		pkg, err := load.Import(module + "/" + name)
		testkit.Must(t, err)
		for _, member := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(member); object.Exported() {
				api = append(api, promises(name+"."+member, object)...)
			}
		}
	}
	testkit.Promised(t, filepath.Join("testdata", "api.txt"), api)
}

// promises says what a program may rely on, so that an addition changes no line.
func promises(name string, object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("%s const %s = %s", name, spell(object.Type()), object.Val())}
	case *types.TypeName:
		var lines []string
		switch shape := object.Type().Underlying().(type) {
		case *types.Struct:
			lines = append(lines, name+" struct")
			if types.Comparable(shape) {
				lines = append(lines, name+" comparable")
			}
			for i := range shape.NumFields() {
				if field := shape.Field(i); field.Exported() {
					lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s.%s %s %s", name, field.Name(), spell(field.Type()), shape.Tag(i))))
				}
			}
		case *types.Interface:
			// A further method would break whoever implements it.
			var methods []string
			for method := range shape.Methods() {
				if method.Exported() {
					methods = append(methods, method.Name()+" "+spell(method.Type()))
				}
			}
			return []string{name + " interface{" + strings.Join(methods, "; ") + "}"}
		default:
			lines = append(lines, name+" type "+spell(shape))
		}
		for prefix, receiver := range map[string]types.Type{"method": object.Type(), "pointer method": types.NewPointer(object.Type())} {
			for method := range types.NewMethodSet(receiver).Methods() {
				if method.Obj().Exported() {
					lines = append(lines, fmt.Sprintf("%s.%s %s %s", name, method.Obj().Name(), prefix, spell(method.Type())))
				}
			}
		}
		return lines
	default:
		return []string{name + " " + spell(object.Type())}
	}
}

var parameterName = regexp.MustCompile(`([(,] ?)\w+ `)

func spell(t types.Type) string {
	return parameterName.ReplaceAllString(types.TypeString(t, (*types.Package).Name), "$1")
}
