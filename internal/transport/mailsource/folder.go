package mailsource

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// maildirName starts with the time of delivery.
var maildirName = regexp.MustCompile(`^\d{9,}[._]`)

// file is what is known of a file before it is read.
type file struct {
	location string
	// single says that it holds one message, even if it starts like an mbox.
	single bool
	// optional says that nothing but its content would make it mail.
	optional bool
	// inside says that it was found in a folder or an archive, and not named by the user.
	inside bool
	junk   bool
	// nesting counts the archives around it, which share an allowance.
	nesting   int
	allowance *allowance
}

// extension looks past that of a compressed file.
func (f file) extension() string {
	name := strings.ToLower(f.location)
	return filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".bz2"))
}

func (f file) isNamedMail() bool {
	return slices.Contains([]string{".eml", ".emlx", ".mbox"}, f.extension())
}

// fail names the file. One that the user named and that is no mail is their mistake; any other was skipped.
func (f file) fail(err error) error {
	if f.inside || f.nesting > 0 {
		return skipped(f.location, err)
	}
	return fmt.Errorf("%s: %w", f.location, err)
}

func skipped(location string, why error) error {
	return UnreachableError{fmt.Errorf("%s was skipped: %w", location, why)}
}

func (r *reader) readPath(ctx context.Context, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return r.readFile(ctx, file{location: path})
	}
	found, err := r.readFolder(ctx, path)
	if err == nil && !found {
		return fmt.Errorf("%s holds no mail: it has no .eml or mbox files and is no Maildir", path)
	}
	return err
}

// readFolder reads a folder and those below it, and says whether it found a place for mail.
func (r *reader) readFolder(ctx context.Context, dir string) (found bool, err error) {
	if !r.isNewPath(dir) {
		return true, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return true, skipped(dir, err)
	}
	name := filepath.Base(dir)
	delivered := (name == "cur" || name == "new") && isMaildir(filepath.Dir(dir))
	maildir := isMaildir(dir)
	found = delivered
	for _, entry := range entries {
		f := file{location: filepath.Join(dir, entry.Name()), inside: true}
		held := true
		switch hidden := strings.HasPrefix(entry.Name(), "."); {
		case hidden && !isMaildir(f.location), maildir && entry.Name() == "tmp",
			entry.Name() == "Attachments" && isDir(filepath.Join(dir, "Messages")): // Apple Mail's
			continue
		case isDir(f.location):
			held, err = r.readFolder(ctx, f.location)
		case f.isNamedMail() || delivered || isRegular(f.location):
			f.single = delivered && f.extension() != ".mbox"
			f.junk = delivered && isJunk(filepath.Dir(dir))
			f.optional = !delivered && !f.isNamedMail()
			err = r.readFile(ctx, f)
		default:
			continue
		}
		isMail, err := r.settle(ctx, f, err)
		if err != nil {
			return true, err
		}
		found = found || held && isMail
	}
	return found, nil
}

// settle reports how reading one file of several went. It returns an error only if reading must stop.
func (r *reader) settle(ctx context.Context, f file, err error) (isMail bool, _ error) {
	switch {
	case ctx.Err() != nil && !errors.Is(err, errStopped):
		return true, ctx.Err()
	case errors.Is(err, errNoMail):
		return false, r.emit(Batch{Source: f.location, NotMail: true})
	default:
		return true, r.report(err)
	}
}

func (r *reader) readFile(ctx context.Context, f file) error {
	if !r.isNewPath(f.location) {
		return nil
	}
	in, err := os.Open(f.location)
	if err != nil {
		return f.fail(errors.Unwrap(err))
	}
	defer in.Close()
	return r.readStream(ctx, in, f)
}

func (r *reader) isNewPath(path string) bool {
	key, _ := filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(key); err == nil {
		key = resolved
	}
	return r.isNew("file " + key)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// isMaildir asks for only one of the folders, since archives and git drop empty ones.
func isMaildir(dir string) bool {
	return isDir(filepath.Join(dir, "cur")) || isDir(filepath.Join(dir, "new"))
}

func isJunk(maildir string) bool {
	name := "." + strings.ToLower(filepath.Base(maildir))
	return strings.HasSuffix(name, ".junk") || strings.HasSuffix(name, ".spam")
}
