package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestReleasedFlagsRemain(t *testing.T) {
	var flags []string
	for _, command := range newParser(t.Context()).Model.Children {
		flags = append(flags, command.Name)
		for _, flag := range command.Flags {
			flags = append(flags, command.Name+" --"+flag.Name)
			for _, variable := range flag.Envs {
				flags = append(flags, command.Name+" --"+flag.Name+" $"+variable)
			}
		}
	}
	testkit.Promised(t, filepath.Join("testdata", "released", "flags.txt"), flags)
}

// The calls that start a server or need the user's files are only parsed. make interop runs the others.
func TestCallsInTheManualAndTheHelpParse(t *testing.T) {
	examples := description
	for _, doc := range testkit.Docs(t, "sh") {
		examples += "\n" + strings.Join(testkit.DocBlocks(t, doc, "sh"), "")
	}
	for _, command := range newParser(t.Context()).Model.Children {
		if !command.Hidden && !strings.Contains(command.Detail, "sentproof "+command.Name) {
			t.Errorf("the help of %s has no example", command.Name)
		}
		examples += "\n" + command.Detail
	}
	t.Chdir(t.TempDir())
	testkit.Must(t, os.WriteFile("app.log", nil, 0o600))
	word := regexp.MustCompile(`"[^"]*"|\S+`)
	for _, call := range regexp.MustCompile(`(?m)^\s*(?:go run ./cmd/)?sentproof ([a-z][^#>&\n]*[^#>&.\s])\s*(?:[#>&].*)?$`).FindAllStringSubmatch(examples, -1) {
		if _, err := newParser(t.Context()).Parse(word.FindAllString(call[1], -1)); err != nil {
			t.Errorf("sentproof %s: %v", call[1], err)
		}
	}
}

func TestScenariosInTheManualAreComplete(t *testing.T) {
	for _, doc := range testkit.Docs(t, "yaml") {
		for _, block := range testkit.DocBlocks(t, doc, "yaml") {
			file := filepath.Join(t.TempDir(), "example.yaml")
			testkit.Must(t, os.WriteFile(file, []byte(block), 0o600))
			if out, err := exec.CommandContext(t.Context(), "sentproof", "run", file).CombinedOutput(); err != nil {
				t.Errorf("%s: %v\n%s", doc, err, out)
			}
		}
	}
}
