package mailsource

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// file is what is known of a file before it is read.
type file struct {
	location string
	// single says that it holds one message, even if it starts like an mbox.
	single bool
	// optional says that nothing but its content would make it mail.
	optional bool
	junk     bool
}

func (r *reader) readPath(ctx context.Context, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return r.readFile(ctx, file{location: path, single: extension(path) == ".eml"})
	}
	found, err := r.readFolder(ctx, path)
	if err == nil && !found {
		return fmt.Errorf("%s holds no mail: it has no .eml or mbox files and is no Maildir", path)
	}
	return err
}

// readFolder reads a folder and those below it, and says whether it found a place for mail.
func (r *reader) readFolder(ctx context.Context, dir string) (found bool, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return true, err
	}
	name := filepath.Base(dir)
	delivered := (name == "cur" || name == "new") && isMaildir(filepath.Dir(dir))
	maildir := isMaildir(dir)
	found = delivered
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		named := extension(path) == ".eml" || extension(path) == ".mbox"
		var held bool
		switch hidden := strings.HasPrefix(entry.Name(), "."); {
		case hidden && !isMaildir(path), maildir && entry.Name() == "tmp":
		case entry.IsDir():
			held, err = r.readFolder(ctx, path)
		case delivered:
			err = r.readFile(ctx, file{location: path, single: true, junk: isJunk(filepath.Dir(dir))})
		case named || isRegular(path):
			err = r.readFile(ctx, file{location: path, single: extension(path) == ".eml", optional: !named})
			if held = !errors.Is(err, errNoMail); !held {
				err = nil
			}
		}
		found = found || held
		if ctx.Err() != nil && !errors.Is(err, errStopped) {
			return true, ctx.Err()
		}
		if err = r.report(err); err != nil {
			return true, err
		}
	}
	return found, nil
}

func (r *reader) readFile(ctx context.Context, f file) error {
	key, _ := filepath.Abs(f.location)
	if resolved, err := filepath.EvalSymlinks(key); err == nil {
		key = resolved
	}
	if !r.isNew("file " + key) {
		return nil
	}
	in, err := os.Open(f.location)
	if err != nil {
		return err
	}
	defer in.Close()
	return r.readStream(ctx, in, f)
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// isMaildir asks for only one of the folders, since archives and git drop empty ones.
func isMaildir(dir string) bool {
	for _, name := range []string{"cur", "new"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.IsDir() {
			return true
		}
	}
	return false
}

func isJunk(maildir string) bool {
	name := "." + strings.ToLower(filepath.Base(maildir))
	return strings.HasSuffix(name, ".junk") || strings.HasSuffix(name, ".spam")
}
