package evidence

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadLog reads a whole log, plain or gzipped. Beside lines, it may hold JSON
// objects and arrays in any layout, as the tools of cloud platforms print them.
func (s *Scanner) ReadLog(r io.Reader) error {
	r, err := unzip(r)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	log := wholeLog{Scanner: s, in: transform.NewReader(r, unicode.BOMOverride(transform.Nop))}
	for more := true; more; {
		more = log.step()
	}
	if !errors.Is(log.err, io.EOF) {
		return fmt.Errorf("line %d: %w", s.newlines+1, log.err)
	}
	s.flush()
	return nil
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

// readAhead is how much is read at a time.
const readAhead = 64 << 10

// wholeLog reads ahead, so that what turns out not to be JSON can still be taken as lines.
type wholeLog struct {
	*Scanner
	in    io.Reader
	err   error
	ahead []byte
	// decoded is how much of ahead a JSON decoder has read, and notJSON how much of it is known to be lines.
	decoded, notJSON int
}

func (l *wholeLog) fill() bool {
	if l.err != nil {
		return false
	}
	l.ahead = slices.Grow(l.ahead, readAhead)
	n, err := l.in.Read(l.ahead[len(l.ahead):cap(l.ahead)])
	l.ahead, l.err = l.ahead[:len(l.ahead)+n], err
	return true
}

func (l *wholeLog) drop(n int) {
	l.ahead = l.ahead[n:]
	l.decoded -= n
	l.notJSON -= n
}

// step takes one JSON value or one line, or a part of a long line.
func (l *wholeLog) step() bool {
	for bytes.IndexByte(l.ahead, '\n') < 0 && len(l.ahead) < readAhead {
		if !l.fill() {
			break
		}
	}
	if len(l.ahead) == 0 {
		return false
	}
	line := l.ahead
	if end := bytes.IndexByte(line, '\n'); end >= 0 {
		line = line[:end+1]
	}
	if len(l.entry.text) == 0 && l.notJSON <= 0 && opensValue(line) {
		l.readValue()
		return true
	}
	l.write(line)
	l.drop(len(line))
	return true
}

// opensValue says that a line starts an array of objects, or an object that it does not finish.
func opensValue(line []byte) bool {
	line = bytes.TrimSpace(line)
	if rest, ok := bytes.CutPrefix(line, []byte("[")); ok {
		return len(rest) == 0 || startsWith(rest, '{')
	}
	if !startsWith(line, '{') {
		return false
	}
	_, closed, _ := scanObject(line)
	return !closed
}

// Read serves a JSON decoder, and keeps what it serves.
func (l *wholeLog) Read(p []byte) (int, error) {
	for l.decoded == len(l.ahead) {
		if l.decoded > MaxEntry || !l.fill() {
			return 0, io.ErrUnexpectedEOF
		}
	}
	n := copy(p, l.ahead[l.decoded:])
	l.decoded += n
	return n, nil
}

// readValue takes an object, or each item of an array, as one entry. It leaves what is not valid to be read as lines.
func (l *wholeLog) readValue() {
	l.decoded = 0
	decoder := json.NewDecoder(l)
	taken := 0
	take := func(entry json.RawMessage) {
		text := l.ahead[:int(decoder.InputOffset())-taken]
		l.newlines += bytes.Count(text[:len(text)-len(entry)], []byte("\n"))
		var compact bytes.Buffer
		_ = json.Compact(&compact, entry) // it was decoded, or is empty
		l.write(compact.Bytes())
		l.endEntry()
		l.newlines += bytes.Count(entry, []byte("\n"))
		taken += len(text)
		l.drop(len(text))
	}
	isArray := startsWith(bytes.TrimSpace(l.ahead), '[')
	if isArray {
		_, _ = decoder.Token() // it is the bracket
	}
	for more := !isArray || decoder.More(); more; more = isArray && decoder.More() {
		var entry json.RawMessage
		if decoder.Decode(&entry) != nil {
			l.notJSON = max(1, l.decoded) // so that no byte is decoded twice
			return
		}
		take(entry)
	}
	if isArray {
		if _, err := decoder.Token(); err != nil {
			l.notJSON = 1
			return
		}
		take(nil)
	}
}
