package release

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// layers lists the groups of packages. Each may import only itself and those before it.
var layers = []string{
	"internal/text", "internal/message",
	"inbox", "smtpsink", "harness/record",
	"internal/transport", "internal/verdict", "internal/report",
	"harness", "harness/browser",
	"internal/scenario", "internal/serve",
	"scenarios", "cmd/sentproof",
	"internal/dev",
}

// layerOf returns the place of the closest group that holds a package, or -1.
func layerOf(path string) int {
	found := -1
	for i, layer := range layers {
		if strings.HasPrefix(path+"/", module+"/"+layer+"/") && (found < 0 || len(layer) > len(layers[found])) {
			found = i
		}
	}
	return found
}

func TestImportsPointDown(t *testing.T) {
	t.Parallel()
	for line := range strings.Lines(run(t, testkit.Path(), nil, "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		paths := strings.Fields(line)
		own := layerOf(paths[0])
		if own < 0 && !strings.Contains(paths[0], "/node_modules/") {
			t.Errorf("%s is in no group", paths[0])
		}
		for _, imported := range paths[1:] {
			if layerOf(imported) > own {
				t.Errorf("%s imports %s, which is in a later group", paths[0], imported)
			}
		}
	}
}

func TestHarnessLinksNothingHeavy(t *testing.T) {
	t.Parallel()
	heavy := regexp.MustCompile(`sqlite|jackc|chromedp|modelcontextprotocol|kong|google\.golang\.org/grpc`)
	imports := strings.Fields(run(t, testkit.Path(), nil, "go", "list", "-deps", "./harness"))
	if i := slices.IndexFunc(imports, heavy.MatchString); i >= 0 {
		t.Errorf("harness links %s", imports[i])
	}
}
