package mailsource

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/mimetree"
)

const (
	// MaxMessageBytes bounds one message in a file.
	MaxMessageBytes = 128 << 20
	// peekBytes is how much of a file decides whether it is mail, and of a line whether it starts a message.
	peekBytes = 64 << 10
)

// errNoMail passes over a file in a folder that has nothing to do with mail.
var errNoMail = errors.New("no mail")

// readStream reads one message, or the messages of an mbox.
func (r *reader) readStream(ctx context.Context, stream io.Reader, f file) error {
	in := bufio.NewReaderSize(transform.NewReader(stream, unicode.BOMOverride(transform.Nop)), peekBytes)
	start, err := in.Peek(peekBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", f.location, err)
	}
	blank := len(start) - len(bytes.TrimLeft(start, "\r\n"))
	switch start = start[blank:]; {
	case len(start) == 0 && extension(f.location) == ".mbox":
		return nil
	case isMail(start):
	case f.optional:
		return errNoMail
	case len(start) == 0:
		return fmt.Errorf("%s is empty", f.location)
	default:
		return fmt.Errorf("%s is not an email message: it does not start with a header such as From or Subject", f.location)
	}
	_, _ = in.Discard(blank) // it was peeked at
	if !f.single && mimetree.IsMboxLine(start) {
		box := mbox{in: in, end: '\n'}
		if !bytes.Contains(bytes.TrimRight(start, "\n"), []byte("\n")) {
			box.end = '\r'
		}
		return r.readMbox(ctx, &box, f)
	}
	raw, err := io.ReadAll(io.LimitReader(in, MaxMessageBytes+1))
	if err == nil && len(raw) > MaxMessageBytes {
		err = errTooBig
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.location, err)
	}
	return r.emitFile(raw, f)
}

var errTooBig = fmt.Errorf("the message is over the limit of %d MiB", MaxMessageBytes>>20)

func (r *reader) emitFile(raw []byte, f file) error {
	message := inbox.Message{ID: f.location, Location: f.location, Raw: raw, Via: inbox.ViaFile, Junk: f.junk}
	return r.emit(Batch{Batch: inbox.Batch{Messages: []inbox.Message{message}}})
}

func isMail(start []byte) bool {
	for field := range mimetree.Fields(start) {
		if slices.ContainsFunc([]string{"From", "To", "Subject", "Received", "Message-ID", "MIME-Version", "Content-Type"}, field.Is) {
			return true
		}
	}
	return false
}

func (r *reader) readMbox(ctx context.Context, box *mbox, f file) error {
	for n := 1; !box.done; n++ {
		message := file{location: f.location + "#" + strconv.Itoa(n)}
		raw, err := box.next()
		if err = errors.Join(err, ctx.Err()); err != nil {
			return fmt.Errorf("%s: %w", message.location, err)
		}
		if err := r.emitFile(raw, message); err != nil {
			return err
		}
	}
	return nil
}

type mbox struct {
	in *bufio.Reader
	// end is the last byte of a line.
	end  byte
	done bool
}

// next reads from one "From " line up to the following one.
func (m *mbox) next() ([]byte, error) {
	raw, err := m.appendLine(nil)
	raw = raw[:0]
	// last is the latest run of lines that are not blank.
	var last struct{ start, end int }
	for err == nil && !m.atSeparator(raw[last.start:last.end], last.end < len(raw)) {
		at := len(raw)
		raw, err = m.appendLine(raw)
		if bytes.HasPrefix(raw[at:], []byte(">")) && bytes.HasPrefix(bytes.TrimLeft(raw[at:], ">"), []byte("From ")) {
			raw = slices.Delete(raw, at, at+1)
		}
		if len(bytes.TrimRight(raw[at:], "\r\n")) > 0 {
			if last.end < at {
				last.start = at
			}
			last.end = len(raw)
		}
	}
	if m.done = errors.Is(err, io.EOF); err != nil && !m.done {
		return nil, err
	}
	if last.end < len(raw) { // the blank line after a message is the mbox's
		raw = bytes.TrimSuffix(bytes.TrimSuffix(raw, []byte("\n")), []byte("\r"))
	}
	return raw, nil
}

func (m *mbox) appendLine(raw []byte) ([]byte, error) {
	for {
		piece, err := m.in.ReadSlice(m.end)
		if raw = append(raw, piece...); len(raw) > MaxMessageBytes {
			return raw, errTooBig
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return raw, err
		}
	}
}

// atSeparator tells the start of a message from a "From " that its writer did not escape.
func (m *mbox) atSeparator(before []byte, afterBlank bool) bool {
	if start, _ := m.in.Peek(len("From ")); string(start) != "From " {
		return false
	}
	ahead, _ := m.in.Peek(1024)
	line, rest, _ := bytes.Cut(ahead, []byte{m.end})
	if !mimetree.IsMboxLine(line) || !mimetree.StartsWithField(rest) {
		return false
	}
	// A sentence has several words and no time of day.
	if !bytes.Contains(line, []byte(":")) && (!afterBlank || len(bytes.Fields(line)) > 2) {
		return false
	}
	// An attached message may have a first line of its own.
	return !afterBlank || !bytes.Contains(bytes.ToLower(before[max(0, len(before)-512):]), []byte("content-type: message/rfc822"))
}
