package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Find returns the absolute path of the program. A name with a slash starts at
// the command's folder, and any other is looked for on the command's PATH.
func (c Command) Find() (string, error) {
	name := c.Args[0]
	if filepath.Base(name) != name {
		path, err := c.executable(name)
		if errors.Is(err, fs.ErrPermission) {
			return "", fmt.Errorf("the program %q is not executable; chmod +x it", name)
		} else if err != nil {
			return "", c.notFound("there is no program %q in " + strings.ReplaceAll(c.Dir, "%", "%%"))
		}
		return path, nil
	}
	folders, set := c.Env["PATH"]
	if !set {
		folders = os.Getenv("PATH")
	}
	for _, folder := range filepath.SplitList(folders) {
		if path, err := c.executable(filepath.Join(folder, name)); err == nil && folder != "" {
			return path, nil
		}
	}
	return "", c.notFound("the program %q is not on PATH")
}

func (c Command) executable(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.Dir, path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return exec.LookPath(path)
}

func (c Command) notFound(format string) error {
	name := c.Args[0]
	message := fmt.Sprintf(format, name)
	if words := strings.Fields(name); len(words) > 1 {
		message += "; no shell is involved, so write a list: [" + strings.Join(words, ", ") + "]"
	} else if _, err := c.executable(name); err == nil {
		message += fmt.Sprintf("; did you mean %q?", "./"+name)
	}
	return errors.New(message)
}
