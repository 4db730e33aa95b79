package exploration

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sentproof/sentproof/internal/report/saved"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// Mark begins the first comment of a written scenario. Only a file that has it is ever replaced.
const Mark = "Written by sentproof explore"

// raceRepeats is how often a race is run to be lost at least once.
const raceRepeats = 10

// Written is a scenario that shows a failure again.
type Written struct {
	YAML []byte
	// Withheld are the vars that hold credentials, which it does not have.
	Withheld []string
	// Path is set once it is saved.
	Path string
}

var (
	notInSlug    = regexp.MustCompile(`[^a-z0-9_]+`)
	plainInShell = regexp.MustCompile(`^[\w./:@+\\][\w./:@+\\-]*$`)
)

func slug(text string) string {
	return strings.Trim(notInSlug.ReplaceAllString(wording.Shorten(strings.ToLower(text), 60), "-"), "-")
}

func (w Written) command(race bool) string {
	if w.Path == "" {
		return ""
	}
	command := "sentproof run " + w.Path
	if !plainInShell.MatchString(w.Path) {
		command = "sentproof run '" + strings.ReplaceAll(w.Path, "'", `'\''`) + "'"
	}
	for _, name := range w.Withheld {
		command += " --var " + name + "=VALUE"
	}
	if race {
		command += fmt.Sprint(" --repeat ", raceRepeats)
	}
	return command
}

// Folder is where written scenarios are saved. It is made when the first one is.
type Folder struct {
	Dir   string
	taken map[string]bool
}

// Save saves the scenario of each of a result's failures, and gives it its path.
func (f *Folder) Save(r *Result) error {
	for i, failure := range r.Failures {
		name := slug(strings.TrimSuffix(filepath.Base(r.File), filepath.Ext(r.File)))
		for _, h := range failure.Trial.Hazards {
			name += "-" + string(h.Kind)
		}
		if len(failure.Trial.Hazards) == 0 {
			name += "-clean"
		}
		path := f.freePath(strings.TrimLeft(name, "-_"))
		if err := errors.Join(os.MkdirAll(f.Dir, 0o755), saved.Replace(path, r.Written[i].YAML)); err != nil {
			return fmt.Errorf("write the scenario of a failure: %w", err)
		}
		r.Written[i].Path = path
	}
	return nil
}

func (f *Folder) freePath(name string) string {
	if f.taken == nil {
		f.taken = map[string]bool{}
	}
	path := filepath.Join(f.Dir, name+".yaml")
	for n := 2; f.taken[path] || isForeign(path); n++ {
		path = filepath.Join(f.Dir, fmt.Sprintf("%s-%d.yaml", name, n))
	}
	f.taken[path] = true
	return path
}

// isForeign says that a file is there which an exploration did not write.
func isForeign(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return err == nil
	}
	text, err := os.ReadFile(path)
	return !errors.Is(err, fs.ErrNotExist) && !bytes.HasPrefix(text, []byte("# "+Mark))
}
