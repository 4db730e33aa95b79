package process

import (
	"os"
	"path/filepath"
	"strings"
)

// TempDir makes a temporary folder whose name has a prefix. If this process is killed before remove, the guard removes it.
func TempDir(prefix string) (dir string, remove func() error, err error) {
	root, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", nil, err
	}
	if dir, err = os.MkdirTemp(root, prefix); err != nil {
		return "", nil, err
	}
	tell := func(change rune) {
		// The guard reads lines, and would take a part of such a path for the whole.
		if !strings.Contains(dir, "\n") {
			tellGuard(change, dir)
		}
	}
	tell('>')
	return dir, func() error {
		defer tell('<')
		return os.RemoveAll(dir)
	}, nil
}
