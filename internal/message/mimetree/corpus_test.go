//go:build interop

package mimetree

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// A message is sound if go-message reads it without an error, and we make no repair.
func TestAgreesWithGoMessageOnSoundMail(t *testing.T) {
	paths, err := filepath.Glob(testkit.Path("..", "shared", "corpus", "*", "*.eml"))
	testkit.Must(t, err)
	sound := 0
	for _, path := range paths {
		raw, err := os.ReadFile(path)
		testkit.Must(t, err)
		got, repairs := ours(raw)
		want, err := theirs(raw)
		if err != nil || len(repairs) > 0 {
			continue
		}
		sound++
		testkit.Equal(t, filepath.Base(path), unpadded(got), unpadded(want))
	}
	t.Logf("%d of %d messages are sound", sound, len(paths))
	if 2*sound <= len(paths) {
		t.Error("most of the corpus was not compared")
	}
}

var padding = regexp.MustCompile(`(?m)[ \t]+$`)

// unpadded allows for the one difference. White space that ends a quoted-printable line should have been
// encoded: go-message drops it, and we keep it, since in flowed text it joins the lines.
func unpadded(r reading) reading {
	for i, l := range r.Leaves {
		if isText(l.Type) {
			r.Leaves[i].Content = padding.ReplaceAllString(l.Content, "")
		}
	}
	return r
}
