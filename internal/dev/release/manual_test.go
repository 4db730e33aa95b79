package release

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/scenario/notifier"
)

const imports = `package outside

import (
	"context"
	"log"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/scenarios"
)
`

// userModule makes a module outside the checkout, with the manual's Go examples as its tests.
func userModule(t *testing.T) (dir, examples string) {
	t.Helper()
	dir = t.TempDir()
	testkit.Must(t, os.CopyFS(dir, os.DirFS(testkit.Path("testdata", "outside"))))
	for _, doc := range testkit.Docs(t, "go") {
		examples += strings.Join(testkit.DocBlocks(t, doc, "go"), "\n")
	}
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "manual_test.go"), []byte(imports+examples), 0o600))
	return dir, examples
}

func TestGoExamplesRunInAUsersModule(t *testing.T) {
	t.Parallel()
	dir, examples := userModule(t)
	// The checkout's own requirements need no network.
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(testkit.Path(name))
		testkit.Must(t, err)
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	env := []string{"GOPROXY=off", "GOWORK=off", "CGO_ENABLED=0"}
	run(t, dir, env, "go", "mod", "edit", "-module", "example.test/shop", "-require", module+"@v0.0.0", "-replace", module+"="+testkit.Path())

	out, err := try(t, dir, env, "go", "test", "-v", "-artifacts")
	testkit.Refused(t, err, "exit status 1")
	testkit.Contains(t, out, "--- FAIL: TestASecondCopy", "side_effect", "2 copies")
	testkit.Shows(t, out, testkit.DocBlocks(t, "docs/go-tests.md", "text")[0])
	for _, test := range regexp.MustCompile(`func (Test\w+)\(t `).FindAllStringSubmatch(examples, -1) {
		testkit.Contains(t, out, "--- PASS: "+test[1]+" ")
	}
	if saved, _ := filepath.Glob(filepath.Join(dir, "_artifacts", "*", "*", "*.eml")); len(saved) != 2 {
		t.Errorf("the failed test saved %v\n%s", saved, out)
	}
}

func TestTheReadmeLinksEveryPage(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile(testkit.Path("README.md"))
	testkit.Must(t, err)
	docs, err := filepath.Glob(testkit.Path("docs", "*.md"))
	testkit.Must(t, err)
	for _, doc := range docs {
		if !strings.Contains(string(readme), "(docs/"+filepath.Base(doc)+") |") {
			t.Errorf("the README's tables lack %s", filepath.Base(doc))
		}
	}
}

func TestTheReadmeCountsTheDemosBugs(t *testing.T) {
	t.Parallel()
	testkit.Contains(t, testkit.DocBlocks(t, "README.md", "sh")[0], fmt.Sprintf("catches %d bugs", len(notifier.Bugs())))
}

func TestLinksOfTheManualLeadSomewhere(t *testing.T) {
	t.Parallel()
	docs, err := filepath.Glob(testkit.Path("docs", "*.md"))
	testkit.Must(t, err)
	for _, doc := range append(docs, testkit.Path("README.md")) {
		text, err := os.ReadFile(doc)
		testkit.Must(t, err)
		for _, link := range regexp.MustCompile(`\]\(([^#):]+)#?([\w-]*)\)`).FindAllStringSubmatch(string(text), -1) {
			target := filepath.Join(filepath.Dir(doc), link[1])
			_, err := os.Stat(target)
			page, _ := os.ReadFile(target)
			if err != nil || link[2] != "" && !slices.Contains(anchors(string(page)), link[2]) {
				t.Errorf("%s: %s is broken", doc, link[0])
			}
		}
	}
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}
