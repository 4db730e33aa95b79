package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestTheManualShowsWhatExplorePrintsAndWrites(t *testing.T) {
	t.Parallel()
	const doc = "docs/explore.md"
	dir := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "receipt.yaml"), []byte(testkit.DocBlocks(t, doc, "yaml")[0]), 0o600))
	cmd := exec.CommandContext(t.Context(), "sentproof", "explore", "receipt.yaml", "--var", "bugs=marks_before_sending", "--depth", "1")
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	testkit.Refused(t, err, "exit status 1")
	took := regexp.MustCompile(` in \S+\s*$`)
	testkit.Equal(t, "output", took.ReplaceAllString(string(out), ""), took.ReplaceAllString(testkit.DocBlocks(t, doc, "text")[0], ""))

	written, err := os.ReadFile(filepath.Join(dir, "_failures", "receipt-crash.yaml"))
	testkit.Must(t, err)
	testkit.Contains(t, string(written), testkit.DocBlocks(t, doc, "yml")[0])
}
