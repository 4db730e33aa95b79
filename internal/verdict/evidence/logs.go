package evidence

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"hash/maphash"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sentproof/sentproof/harness/record"
)

// Logs reads log files that may overlap, as a rotated file and a dump of the same hour do.
type Logs struct {
	// Found gets each piece of evidence once, however many files hold it.
	// A line that one file holds twice happened twice.
	Found func(record.Evidence)
	// Malformed gets each evidence line that cannot be read. Lines count from 1.
	Malformed func(file string, line int, err error)

	seed    maphash.Seed
	seen    map[uint64]sighting
	endings map[uint64]bool // the last evidence line of each earlier file
	files   int32
}

// sighting counts one line's text: in all, and how many of those the current file has yet to match.
type sighting struct{ file, total, unmatched int32 }

// Read reads one file, plain or gzipped, to its end.
func (l *Logs) Read(name string, r io.Reader) error {
	if l.seen == nil {
		l.seed, l.seen, l.endings = maphash.MakeSeed(), map[uint64]sighting{}, map[uint64]bool{}
	}
	l.files++
	file := logFile{Logs: l}
	err := eachLine(r, func(number int, text []byte, err error) {
		var parsed line
		var ok bool
		if err == nil {
			parsed, ok, err = parse(text)
		}
		if err != nil {
			l.Malformed(name, number, err)
		} else if ok {
			file.add(parsed)
		}
	})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	file.finish()
	return nil
}

// logFile is the file being read. A line without a time or an ID of its own
// may be in two files because it happened twice, as when two replicas get one
// webhook. Such lines are held until it is clear whether the files overlap.
type logFile struct {
	*Logs
	held                 []record.Evidence
	overlaps, endsShared bool
	last                 uint64
}

func (f *logFile) add(l line) {
	f.last = maphash.Bytes(f.seed, l.object)
	s := f.seen[f.last]
	if s.file != f.files {
		s.file, s.unmatched = f.files, s.total
	}
	if f.endsShared = s.unmatched > 0; !f.endsShared {
		s.total++
		f.Found(l.Evidence)
	} else {
		s.unmatched--
		if f.overlaps = f.overlaps || l.unique || f.endings[f.last]; !f.overlaps {
			f.held = append(f.held, l.Evidence)
		}
	}
	f.seen[f.last] = s
}

func (f *logFile) finish() {
	f.endings[f.last] = true
	if !f.overlaps && !f.endsShared {
		for _, e := range f.held {
			f.Found(e)
		}
	}
}

// eachLine skips a line that is too long, with an error if it may be evidence.
func eachLine(r io.Reader, visit func(number int, text []byte, err error)) error {
	r, err := unzip(r)
	if err != nil {
		return err
	}
	lines := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxLine+len("\r\n"))
	for number := 1; ; number++ {
		text, err := lines.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			var hasKey bool
			if hasKey, err = skipLine(lines, text); hasKey {
				visit(number, nil, ErrTooLong)
			}
		} else if err == nil || errors.Is(err, io.EOF) {
			visit(number, bytes.TrimRight(text, "\r\n"), nil)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
}

func skipLine(lines *bufio.Reader, start []byte) (hasKey bool, err error) {
	const carried = 64 // so that a key that straddles two reads is seen
	window := bytes.Clone(start)
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var more []byte
		more, err = lines.ReadSlice('\n')
		window = append(window, more...)
		hasKey = hasKey || bytes.Contains(window, []byte(quotedKey)) && keyAndKind.Match(window)
		window = window[:copy(window, window[len(window)-carried:])]
	}
	return hasKey, err
}

func unzip(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	magic, err := buffered.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(magic) == "\x1f\x8b" {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}
