//go:build interop

package release

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// TestInstallFromAGitURL runs the manual's commands against a repository made of the checkout's files.
func TestInstallFromAGitURL(t *testing.T) {
	root := t.TempDir()
	repository := filepath.Join(root, "sentproof.git")
	downloads := filepath.Join(strings.TrimSpace(run(t, root, nil, "go", "env", "GOMODCACHE")), "cache", "download")
	// With the Makefile's -trimpath, the dependencies are not compiled again for the new module cache.
	env := []string{
		"GIT_URL=file://" + repository, "GIT_CONFIG_GLOBAL=" + filepath.Join(root, "gitconfig"), "GOBIN=" + root,
		"GOMODCACHE=" + filepath.Join(root, "modules"),
		"GOFLAGS=-modcacherw " + os.Getenv("GOFLAGS"), "GOPROXY=file://" + downloads, "GOSUMDB=off", "CGO_ENABLED=0",
	}
	run(t, root, env, "git", "init", "-q", "--bare", "-b", "main", repository)
	git := []string{"git", "--git-dir", repository, "--work-tree", ".", "-c", "user.name=test", "-c", "user.email=test@example.test"}
	run(t, testkit.Path(), env, append(git, "add", ".")...)
	run(t, testkit.Path(), env, append(git, "commit", "-qm", "Release")...)

	dir := filepath.Join(root, "shop")
	testkit.Must(t, os.CopyFS(dir, os.DirFS(testkit.Path("testdata", "outside"))))
	example := "package outside\nimport (\"log/slog\"; \"testing\"; \"" + module + "/harness\")\n" +
		testkit.DocBlocks(t, "README.md", "go")[0] + testkit.DocBlocks(t, "docs/evidence.md", "go")[0]
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "reset_test.go"), []byte(example), 0o600))
	run(t, dir, env, "go", "mod", "init", "example.test/shop")
	run(t, dir, env, "sh", "-ec", testkit.DocBlocks(t, "docs/go-tests.md", "sh")[0])

	testkit.Contains(t, run(t, dir, env, "go", "test", "-v", "-run", "PasswordReset"), "--- PASS: TestPasswordReset")
	testkit.Contains(t, run(t, dir, env, filepath.Join(root, "sentproof"), "--version"), "sentproof v0.0.0-")
	testkit.Contains(t, run(t, dir, env, filepath.Join(root, "sentproof"), "demo", "--report", "report"), "verdicts are the expected ones")
}
