// Package testkit is what the project's own tests share: its files, golden
// files, the examples in its docs, and real programs to run.
package testkit

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// root is found from the folder that the test starts in, which holds under -trimpath too.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Path returns the absolute path of a file, given from the root of the checkout.
func Path(parts ...string) string { return filepath.Join(append([]string{root}, parts...)...) }

// Golden compares got with a file. With UPDATE_GOLDEN=1 it writes the file.
func Golden(t testing.TB, path, got string) {
	t.Helper()
	if os.Getenv("UPDATE_GOLDEN") != "" {
		Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		Must(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	Must(t, err)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs (-want +got); UPDATE_GOLDEN=1 rewrites it:\n%s", path, diff)
	}
}

// Promised fails for each line of a file that is no longer among the current
// ones, and for each current one that the file lacks. UPDATE_GOLDEN=1 adds
// those, but never removes a line.
func Promised(t testing.TB, path string, current []string) {
	t.Helper()
	text, err := os.ReadFile(path)
	Must(t, err)
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	for _, line := range promised {
		if !slices.Contains(current, line) {
			t.Errorf("this was released, and no longer holds: %s", line)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(promised, current))))
	Golden(t, path, strings.Join(all, "\n")+"\n")
}

// Docs returns the README and the pages of the manual that have a block of the language.
func Docs(t testing.TB, language string) []string {
	t.Helper()
	root := os.DirFS(Path())
	pages, err := fs.Glob(root, "docs/*.md")
	Must(t, err)
	return slices.DeleteFunc(append([]string{"README.md"}, pages...), func(page string) bool {
		text, err := fs.ReadFile(root, page)
		Must(t, err)
		return !strings.Contains(string(text), "\n```"+language+"\n")
	})
}

// DocBlocks returns a doc's fenced blocks of one language. There must be some.
func DocBlocks(t testing.TB, doc, language string) []string {
	t.Helper()
	text, err := os.ReadFile(Path(doc))
	Must(t, err)
	var blocks []string
	for _, rest := range strings.Split(string(text), "\n```"+language+"\n")[1:] {
		block, _, _ := strings.Cut(rest, "\n```")
		blocks = append(blocks, block+"\n")
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no %s block", doc, language)
	}
	return blocks
}

// Must stops the test if there is an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
