package mailsource

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/mimetree"
)

const bom = "\ufeff"

var (
	// ctimeLine is a From line as RFC 4155 has it, with the time as its group.
	ctimeLine = regexp.MustCompile(`^From (?:.* )?(\pL{3} +\pL{3} +\d\d? +\d\d?:\d\d(?::\d\d)?(?: +[A-Z+-]\w+)? +\d{4}(?: +[+-]\d{4})?)\s*(?:remote from .*\s*)?$`)
	datedLine = regexp.MustCompile(`\d:\d\d.*\b\d{4}\b|\b\d{4}\b.*\d:\d\d`)
	quoted    = regexp.MustCompile(`(^|[\r\n])>(>*From )`)
)

func (r *reader) readMbox(ctx context.Context, box *mbox, f file) error {
	for n := 1; !box.done; n++ {
		at := f
		at.location += "#" + strconv.Itoa(n)
		fromLine, text, err := box.next()
		if errors.Is(err, errNoMore) && n > 1 {
			return nil
		}
		if err != nil {
			return at.fail(err)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		m := inbox.Message{Location: at.location, Raw: text}
		if fromLine != nil {
			m.Raw, m.Received = unquote(text), timeOf(fromLine)
		}
		if n == 1 && box.done && f.extension() == ".eml" { // one message, saved with its From line
			m.Location, m.Raw = f.location, slices.Concat(fromLine, text)
		}
		if err := r.emitFile(m, f); err != nil {
			return err
		}
	}
	return nil
}

// unquote takes off what the mbox added: a > before From, and a blank line at the end.
func unquote(text []byte) []byte {
	if bytes.Contains(text, []byte(">From ")) {
		text = quoted.ReplaceAll(text, []byte("$1$2"))
	}
	if short := trimLineEnd(text); len(trimLineEnd(short)) < len(short) {
		return short
	}
	return text
}

func trimLineEnd(text []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(text, []byte("\n")), []byte("\r"))
}

// timeOf returns the zero time for the start of 1970, which some programs write in every From line.
func timeOf(fromLine []byte) time.Time {
	t, ok := usualTime(fromLine)
	if !ok {
		_, text, _ := bytes.Cut(fromLine[len("From "):], []byte(" "))
		if match := ctimeLine.FindSubmatch(fromLine); match != nil {
			text = match[1]
		}
		t = mimetree.ParseDate(string(text))
	}
	if t.Year() <= 1970 {
		return time.Time{}
	}
	return t
}

// usualTime spares nearly every From line the patterns, which are slow.
func usualTime(fromLine []byte) (time.Time, bool) {
	fromLine = trimLineEnd(fromLine)
	t, err := time.Parse(time.ANSIC, string(fromLine[max(0, len(fromLine)-len(time.ANSIC)):]))
	return t, err == nil
}

type mbox struct {
	in *bufio.Reader
	// end is the last byte of a line.
	end byte
	// fromLine starts the next message.
	fromLine []byte
	// scratch is where a message grows, line by line.
	scratch []byte
	done    bool
	// mmdf says that rules part the messages, and From lines do not.
	mmdf bool
}

// next reads from one From line up to the following one.
func (m *mbox) next() (fromLine, text []byte, err error) {
	if m.mmdf {
		return m.nextMMDF()
	}
	if m.fromLine == nil {
		m.fromLine, err = m.appendLine(nil)
	}
	fromLine, text = m.fromLine, m.scratch[:0]
	for err == nil {
		at := len(text)
		text, err = m.appendLine(text)
		line := text[at:]
		// Where files were joined, a BOM starts the second, even if the first had no last newline.
		if before, _, found := bytes.Cut(line, []byte(bom+"From ")); found {
			at += len(before)
			line = line[len(before)+len(bom):]
		}
		if bytes.HasPrefix(line, []byte("From ")) && m.separates(line, text[:at]) {
			m.fromLine, m.scratch = bytes.Clone(line), text
			return fromLine, bytes.Clone(text[:at]), nil
		}
	}
	if m.done = errors.Is(err, io.EOF); !m.done {
		return nil, nil, err
	}
	return fromLine, text, nil
}

func (m *mbox) appendLine(text []byte) ([]byte, error) {
	for {
		piece, err := m.in.ReadSlice(m.end)
		if text = append(text, piece...); len(text) > MaxMessageBytes {
			return text, errTooBig
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return text, err
		}
	}
}

// separates tells the start of a message from a "From " that its writer did not escape.
func (m *mbox) separates(line, before []byte) bool {
	ahead, _ := m.in.Peek(1024)
	if !mimetree.IsMboxLine(line) || !mimetree.StartsWithField(ahead) {
		return false
	}
	before = before[max(0, len(before)-512):]
	afterBlank := bytes.HasSuffix(trimLineEnd(before), []byte{m.end})
	// An attached message may have a first line of its own.
	if afterBlank && bytes.Contains(bytes.ToLower(m.lastParagraph(before)), []byte("content-type: message/rfc822")) {
		return false
	}
	if _, ok := usualTime(line); ok || ctimeLine.Match(line) {
		return true
	}
	// Any other form may be a sentence, as in "From Berlin" over "To: Paris", unless this mbox is written so.
	needed := 1
	if ctimeLine.Match(m.fromLine) {
		needed = 2
	}
	if !datedLine.Match(line) && (!afterBlank || len(bytes.Fields(line)) > 2) {
		return false
	}
	ahead, _ = m.in.Peek(peekBytes / 4)
	return knownFields(ahead) >= needed
}

func (m *mbox) lastParagraph(text []byte) []byte {
	text = bytes.TrimRight(text, "\r\n")
	start := max(bytes.LastIndex(text, []byte{m.end, m.end}), bytes.LastIndex(text, []byte("\n\r\n")), 0)
	return text[start:]
}
