package scenario

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/scenario/yamltree"
)

// Loader reads scenarios and finds their mistakes. It triggers nothing.
type Loader struct {
	// Vars take the place of the files' vars of the same names.
	Vars map[string]string
	// Settings go over the files' own.
	Settings Settings
	// Limits, if set, restrict what the files may do.
	Limits *Limits
	// FindBrowser, if set, is called for each click that needs Chromium, and says why there is none.
	FindBrowser func() error
}

// Source is the text of a scenario. Paths in it start at the folder of File.
type Source struct {
	File string
	Text []byte
}

// Load reads files, and the .yaml and .yml files in and below folders, as well
// as scenarios that are given as text. Its error is [Mistakes].
func (l Loader) Load(paths []string, texts ...Source) ([]*Scenario, error) {
	found := finder{loader: &l, seen: map[string]bool{}}
	l.checkCaller(&found.mistakes)
	for _, path := range paths {
		before := len(found.sources) + len(found.mistakes) + found.repeated
		if found.add(filepath.Clean(path)); len(found.sources)+len(found.mistakes)+found.repeated == before {
			found.refuse(path, errors.New("the suite is empty: there is no .yaml or .yml file in this folder"))
		}
	}
	if len(paths)+len(texts) == 0 {
		found.refuse("scenarios", errors.New("the suite is empty"))
	}
	var all []*Scenario
	mistakes, unused := found.mistakes, maps.Clone(l.Vars)
	for _, source := range append(found.sources, texts...) {
		s, wrong := l.preflight(source)
		maps.DeleteFunc(unused, func(name, _ string) bool { return s.givenVars[name] })
		all, mistakes = append(all, s), append(mistakes, wrong...)
	}
	if len(mistakes) == 0 {
		for _, name := range slices.Sorted(maps.Keys(unused)) {
			mistakes = append(mistakes, Mistake{File: "--var " + name,
				Message: "no scenario has this variable" + suggest(name, "there are", slices.Sorted(maps.Keys(all[0].vars)))})
		}
	}
	if len(mistakes) > 0 {
		return nil, mistakes
	}
	return all, nil
}

func (l *Loader) checkCaller(mistakes *Mistakes) {
	l.Settings.validate(func(key string, err error) {
		if err != nil {
			*mistakes = append(*mistakes, Mistake{File: "option " + key, Message: err.Error()})
		}
	})
}

// resolve says where a path that the caller gave is.
func (l *Loader) resolve(path string) string {
	if l.Limits != nil && !filepath.IsAbs(path) {
		return filepath.Join(l.Limits.Root, path)
	}
	return path
}

type finder struct {
	loader   *Loader
	sources  []Source
	mistakes Mistakes
	// seen holds real paths, and repeated counts those that were met again.
	seen     map[string]bool
	repeated int
}

func (f *finder) refuse(path string, err error) {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	f.mistakes = append(f.mistakes, Mistake{File: path, Message: err.Error()})
}

func (f *finder) add(path string) {
	if err := f.loader.Limits.PermitPath(f.loader.resolve(path)); err != nil {
		f.refuse(path, err)
		return
	}
	actual, err := realPath(f.loader.resolve(path))
	if f.seen[actual] && err == nil {
		f.repeated++
		return
	}
	f.seen[actual] = true
	entries, err := readFolder(f.loader.resolve(path))
	if errors.Is(err, errNoFolder) {
		var text []byte
		if text, err = readFile(f.loader.resolve(path)); err == nil {
			f.sources = append(f.sources, Source{path, text})
		}
	}
	if err != nil {
		f.refuse(path, err)
	}
	for _, entry := range entries {
		name, inner := entry.Name(), filepath.Join(path, entry.Name())
		if name[0] == '.' || name[0] == '_' || name == "node_modules" {
			continue
		}
		extension := strings.ToLower(filepath.Ext(name))
		if info, err := os.Stat(f.loader.resolve(inner)); extension == ".yaml" || extension == ".yml" || err == nil && info.IsDir() {
			f.add(inner)
		}
	}
}

var errNoFolder = errors.New("not a folder")

func readFolder(path string) ([]fs.DirEntry, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return nil, errNoFolder
	}
	return os.ReadDir(path)
}

// readFile reads just enough to tell that a file is past the limit.
func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, yamltree.MaxBytes+1))
}
