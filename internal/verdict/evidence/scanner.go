package evidence

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
)

// MaxEntry is the longest entry that is looked into, such as a collector's batch or an export of spans.
const MaxEntry = 32 << 20

var errExportTooLong = fmt.Errorf("the OpenTelemetry export is longer than %d MiB; export smaller batches", MaxEntry>>20)

// Scanner finds the evidence in one stream of log lines. It is safe for concurrent use, and its writes never fail.
type Scanner struct {
	// Found gets each evidence line, malformed ones too, in order. It must not call the scanner.
	Found func(Line)
	// Export, if set, gets each OTLP export in JSON, which it must not keep. Its error makes the line malformed.
	Export func(object []byte) error

	mu              sync.Mutex
	entry           bounded
	split           []*splitLine
	newlines, other int
	afterCR         bool
}

// Write takes any part of the stream.
func (s *Scanner) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.write(p)
	// A whole JSON object needs no newline to count.
	if bytes.HasSuffix(p, []byte("}")) && json.Valid(s.entry.text) {
		s.endEntry()
	}
	return len(p), nil
}

// Close takes what is left as a last line. The scanner can still be used.
func (s *Scanner) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flush()
	return nil
}

// Ignored counts the lines so far that were neither blank nor evidence.
func (s *Scanner) Ignored() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.other
}

func (s *Scanner) write(p []byte) {
	for line := range bytes.Lines(p) {
		// A CR alone ends a line too, as after a progress bar.
		for part := range bytes.SplitAfterSeq(line, []byte("\r")) {
			if len(part) == 0 {
				continue
			}
			last, afterCR := part[len(part)-1], s.afterCR
			if s.afterCR = last == '\r'; afterCR && part[0] == '\n' {
				continue
			}
			s.entry.add(part, MaxEntry)
			if last == '\n' || last == '\r' {
				s.endEntry()
				s.newlines++
			}
		}
	}
}

func (s *Scanner) flush() {
	s.endEntry()
	for len(s.split) > 0 {
		s.endSplit(s.split[0])
	}
}

func (s *Scanner) endEntry() {
	entry := s.entry
	entry.text = bytes.TrimRight(entry.text, "\r\n")
	if p, ok := pieceOf(entry.text, len(s.split) > 0); ok && !entry.overlong {
		s.addPiece(p)
	} else {
		s.endLine(entry, s.newlines+1, envelope{})
	}
	s.entry = bounded{}
	if cap(entry.text) <= MaxLine {
		s.entry.text = entry.text[:0]
	}
}

func (s *Scanner) addPiece(p piece) {
	i := slices.IndexFunc(s.split, func(line *splitLine) bool { return line.stream == p.stream })
	if i >= 0 && p.unsure && len(s.split[i].text) < dockerPiece && isWholeEvidence(p.text) {
		s.endSplit(s.split[i])
		i = -1
	}
	if i < 0 {
		if len(s.split) == maxStreams {
			s.endSplit(s.split[0])
		}
		i = len(s.split)
		s.split = append(s.split, &splitLine{stream: p.stream, outer: p.outer, number: s.newlines + 1})
	}
	line := s.split[i]
	line.add(p.text, MaxLine+len("\r\n"))
	line.pieces++
	if !p.goesOn(line) {
		s.endSplit(line)
	}
}

func isWholeEvidence(text []byte) bool {
	_, object, _ := locate(text)
	return object != nil
}

func (s *Scanner) endSplit(line *splitLine) {
	s.split = slices.DeleteFunc(s.split, func(other *splitLine) bool { return other == line })
	line.text = bytes.TrimRight(line.text, "\r\n")
	s.endLine(line.bounded, line.number, line.outer)
}

func (s *Scanner) endLine(line bounded, number int, outer envelope) {
	var found []Line
	switch {
	case len(bytes.TrimSpace(line.text)) == 0:
		return
	case s.Export != nil && isExport(line.text):
		err := errExportTooLong
		if !line.overlong {
			err = s.Export(line.text[objectStart(line.text):])
		}
		if err == nil {
			return
		}
		found = []Line{malformed(line.text, err)}
	case line.hasKey:
		found = []Line{malformed(line.text, ErrTooLong)}
	case !line.overlong:
		found = parse(line.text, outer)
	}
	if len(found) == 0 {
		s.other++
	}
	for _, l := range found {
		l.Number = number
		s.Found(l)
	}
}

func isExport(text []byte) bool {
	start := objectStart(text)
	if start == len(text) {
		return false
	}
	key, _, _ := bytes.Cut(bytes.TrimLeft(text[start+1:], ` "`), []byte(`"`))
	return slices.Contains([]string{"resourceSpans", "resource_spans", "resourceLogs", "resource_logs"}, string(key))
}
