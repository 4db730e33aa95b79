package mailsource

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
)

const (
	// An archive, with those inside it, may expand to freeBytes and maxRatio times its own size.
	freeBytes = 128 << 20
	maxRatio  = 100
	// maxNesting counts a .tar.gz as two.
	maxNesting = 4
)

var (
	errExpands = fmt.Errorf("it expands to more than %d MiB and %d times its size; if that is sound, unpack it first", freeBytes>>20, maxRatio)
	errNested  = fmt.Errorf("it is packed more than %d times over", maxNesting)
)

// packed is an archive's bytes, and the stream that they come from.
type packed struct {
	*bufio.Reader
	source io.Reader
}

// opener calls visit for each file of an archive, until that fails. A compressed file holds one, without a name.
type opener func(in packed, a *allowance, visit func(name string, content io.Reader) error) error

func openerOf(start []byte) opener {
	has := func(at int, magic string) bool { return len(start) > at && bytes.HasPrefix(start[at:], []byte(magic)) }
	switch {
	case has(0, "\x1f\x8b"):
		return openGzip
	case has(0, "BZh") && has(4, "1AY&SY"):
		return openBzip2
	case has(0, "PK\x03\x04"), has(0, "PK\x05\x06"):
		return openZip
	case has(257, "ustar\x00"), has(257, "ustar  \x00"):
		return openTar
	}
	return nil
}

// foreignFormat says why a file that may hold mail is not read, by its first bytes or by its extension.
func foreignFormat(start []byte, extension string) string {
	for _, format := range []struct{ magic, extensions, why string }{
		{"\xd0\xcf\x11\xe0", ".msg .oft", "Outlook's .msg format is not read; save the message as .eml"},
		{"!BDN", ".pst .ost .olm", "Outlook's data files are not read; export the mail as an mbox"},
		{"\x78\x9f\x3e\x22", ".tnef", "Outlook's TNEF format is not read; save the message as .eml"},
		{"\xfd7zXZ\x00", ".xz .txz", "xz is not read; unpack it first"},
		{"\x28\xb5\x2f\xfd", ".zst", "zstd is not read; unpack it first"},
		{"7z\xbc\xaf", ".7z", "7z is not read; unpack it first"},
		{"PK\x07\x08", ".zip .tar .tgz", "the archive is damaged, split or of a kind that is not read"},
		{"Rar!\x1a", ".rar", "RAR is not read; unpack it first"},
	} {
		if bytes.HasPrefix(start, []byte(format.magic)) || slices.Contains(strings.Fields(format.extensions), extension) {
			return format.why
		}
	}
	return ""
}

// allowance is how many more bytes may come out of an archive.
type allowance struct{ left int64 }

// metered changes an allowance by so much for each byte that is read.
type metered struct {
	io.Reader
	*allowance
	perByte int64
}

func (m metered) Read(p []byte) (int, error) {
	if m.left < 0 {
		return 0, errExpands
	}
	n, err := m.Reader.Read(p)
	m.left += int64(n) * m.perByte
	return n, err
}

func (r *reader) readArchive(ctx context.Context, open opener, in packed, archive file) error {
	if archive.nesting++; archive.nesting > maxNesting {
		return skipped(archive.location, errNested)
	}
	if archive.allowance == nil {
		archive.allowance = &allowance{freeBytes}
		in.Reader = bufio.NewReader(metered{in.Reader, archive.allowance, maxRatio})
	}
	found, names := false, map[string]int{}
	err := open(in, archive.allowance, func(name string, content io.Reader) error {
		content = metered{content, archive.allowance, -1}
		if name == "" {
			found = true
			return r.readStream(ctx, content, archive)
		}
		f, wanted := archive.member(name)
		if !wanted {
			return ctx.Err()
		}
		if names[f.location]++; names[f.location] > 1 {
			f.location += fmt.Sprintf(" (%d)", names[f.location])
		}
		err := r.readStream(ctx, content, f)
		if archive.allowance.left < 0 && !errors.Is(err, errStopped) {
			return errExpands
		}
		held, err := r.settle(ctx, f, err)
		found = found || held
		return err
	})
	_, named := errors.AsType[UnreachableError](err)
	switch {
	case err == nil && r.plain != nil:
		return nil
	case err == nil && !found && archive.optional:
		return errNoMail
	case err == nil && !found:
		return archive.fail(errors.New("it holds no mail"))
	case err == nil || named || ctx.Err() != nil || errors.Is(err, errStopped) || errors.Is(err, errNoMail):
		return err
	}
	return skipped(archive.location, err)
}

// member describes a file of an archive. It is not wanted if a folder's reader would pass it over too.
func (f file) member(name string) (_ file, wanted bool) {
	name = path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))
	dir := path.Dir(name)
	f.location += name
	f.inside = true
	f.single = !f.isNamedMail() && (path.Base(dir) == "cur" || path.Base(dir) == "new") && maildirName.MatchString(path.Base(name))
	f.optional = !f.single && !f.isNamedMail()
	f.junk = isJunk(path.Dir(dir))
	unfinished := path.Base(dir) == "tmp" && f.optional && maildirName.MatchString(path.Base(name))
	return f, !strings.HasPrefix(path.Base(name), ".") && !unfinished
}

func openGzip(in packed, _ *allowance, visit func(string, io.Reader) error) error {
	content, err := gzip.NewReader(in)
	if err != nil {
		return err
	}
	return visit("", content)
}

func openBzip2(in packed, _ *allowance, visit func(string, io.Reader) error) error {
	return visit("", bzip2.NewReader(in))
}

func openTar(in packed, _ *allowance, visit func(string, io.Reader) error) error {
	for archive := tar.NewReader(in); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, in) // a checksum may follow
			return err
		}
		if err == nil && header.FileInfo().Mode().IsRegular() && header.Typeflag != tar.TypeLink && header.Typeflag != tar.TypeXGlobalHeader {
			err = visit("/"+header.Name, archive)
		}
		if err != nil {
			return err
		}
	}
}

func openZip(in packed, a *allowance, visit func(string, io.Reader) error) error {
	whole, size, err := seekable(in, a)
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(whole, size)
	if err != nil {
		return err
	}
	for _, member := range archive.File {
		if !member.Mode().IsRegular() {
			continue
		}
		if member.Flags&1 != 0 {
			return errors.New("it is encrypted; unpack it first")
		}
		content, err := member.Open()
		if err != nil {
			return err
		}
		if err := errors.Join(visit("/"+member.Name, content), content.Close()); err != nil {
			return err
		}
	}
	return nil
}

// seekable holds a zip in memory unless it is a file, since its directory is at its end.
func seekable(in packed, a *allowance) (io.ReaderAt, int64, error) {
	if file, ok := in.source.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			a.left += info.Size() * maxRatio
			return file, info.Size(), nil
		}
	}
	data, err := io.ReadAll(io.LimitReader(in, freeBytes+1))
	if err == nil && len(data) > freeBytes {
		err = fmt.Errorf("a zip of more than %d MiB must be a file of its own", freeBytes>>20)
	}
	return bytes.NewReader(data), int64(len(data)), err
}
