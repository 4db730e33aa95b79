package evidence

import (
	"fmt"
	"io"

	"github.com/sentproof/sentproof/harness/record"
)

// Logs reads log files that may overlap, as a rotated file and a dump of the same hour do.
type Logs struct {
	// Found gets each piece of evidence once, however many files hold it.
	// A line that one file holds twice happened twice.
	Found func(record.Evidence)
	// Malformed gets each evidence line that cannot be read. Lines count from 1.
	Malformed func(file string, line int, err error)
	// Export is as in [Scanner].
	Export func(object []byte) error

	seen    map[uint64]sighting
	endings map[uint64]bool // the last evidence line of each earlier file
	files   int32
}

// sighting counts one line's text: in all, and how many of those the current file has yet to match.
type sighting struct{ file, total, unmatched int32 }

// Read reads one file to its end, as [Scanner.ReadLog] does, and says whether it has any evidence line or export.
func (l *Logs) Read(name string, r io.Reader) (found bool, err error) {
	if l.seen == nil {
		l.seen, l.endings = map[uint64]sighting{}, map[uint64]bool{}
	}
	l.files++
	file := logFile{Logs: l}
	scanner := Scanner{Found: func(line Line) {
		found = true
		if line.Err != nil {
			l.Malformed(name, line.Number, line.Err)
		} else {
			file.add(line)
		}
	}}
	if l.Export != nil {
		scanner.Export = func(object []byte) error {
			found = true
			return l.Export(object)
		}
	}
	if err := scanner.ReadLog(r); err != nil {
		return found, fmt.Errorf("%s: %w", name, err)
	}
	file.finish()
	return found, nil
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

func (f *logFile) add(l Line) {
	f.last = l.sum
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
