package mailsource

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/mimetree"
)

const (
	// MaxMessageBytes bounds one message in a file.
	MaxMessageBytes = 128 << 20
	// peekBytes is how much of a file decides whether it is mail, and of a message whether it is one.
	peekBytes = 64 << 10
)

var (
	// errNoMail passes over a file in a folder that has nothing to do with mail.
	errNoMail = errors.New("no mail")
	errTooBig = fmt.Errorf("the message is over the limit of %d MiB", MaxMessageBytes>>20)
	// errOtherMailbox is for the likes of Babyl and MBX, and for a log that has whole messages.
	errOtherMailbox = errors.New("it holds mail in a format that is not read; export that as an mbox or as .eml files")

	// emlxLength is the first line of a file of Apple Mail. A property list follows the message.
	emlxLength = regexp.MustCompile(`^(\d{1,10}) *\r?\n`)
	// companion matches the indexes that mail programs keep beside their mail, and documents that are zip files.
	companion = regexp.MustCompile(`(?i)^(dovecot.*|table_of_contents|.*\.(msf|plist|emlxpart|cmeta|ibex\..*|docx|xlsx|pptx|od[tsp]))$`)
)

// readStream reads a file by what its first bytes say it is.
func (r *reader) readStream(ctx context.Context, stream io.Reader, f file) error {
	if f.optional && companion.MatchString(filepath.Base(f.location)) {
		return errNoMail
	}
	raw := bufio.NewReader(stream)
	start, err := raw.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) {
		return f.fail(err)
	}
	if open := openerOf(start); open != nil {
		return r.readArchive(ctx, open, packed{raw, stream}, f)
	}
	if what := foreignFormat(start, ""); what != "" {
		return skipped(f.location, errors.New(what))
	}
	if r.plain != nil {
		return r.plain(raw, f)
	}
	return r.readText(ctx, bufio.NewReaderSize(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)), peekBytes), f)
}

// readText reads one message, several that were joined, or an mbox.
func (r *reader) readText(ctx context.Context, in *bufio.Reader, f file) error {
	start, err := in.Peek(peekBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return f.fail(err)
	}
	blank := len(start) - len(bytes.TrimLeft(start, "\r\n"))
	start = start[blank:]
	emlx := emlxLength.Find(start)
	isMMDF := bytes.HasPrefix(start, []byte(mmdfRule))
	if !isMMDF && knownFields(start[len(emlx):]) == 0 {
		return f.notMail(start)
	}
	isMbox := isMMDF || !f.single && mimetree.IsMboxLine(start)
	box := mbox{in: in, end: '\n', mmdf: isMMDF}
	if !bytes.Contains(bytes.TrimRight(start, "\n"), []byte("\n")) {
		box.end = '\r'
	}
	_, _ = in.Discard(blank) // it was peeked at
	if isMbox {
		return r.readMbox(ctx, &box, f)
	}
	raw, err := io.ReadAll(io.LimitReader(in, MaxMessageBytes+1))
	if err == nil && len(raw) > MaxMessageBytes {
		err = errTooBig
	}
	if err == nil && emlx != nil {
		raw, err = emlxMessage(raw)
	}
	if err != nil {
		return f.fail(err)
	}
	messages := [][]byte{raw}
	if !f.single && emlx == nil {
		messages = f.splitJoined(raw)
		if len(messages) == 1 && f.extension() != ".eml" && isOtherMailbox(raw) {
			return skipped(f.location, errOtherMailbox)
		}
	}
	for i, raw := range messages {
		m := inbox.Message{Location: f.location, Raw: raw}
		if len(messages) > 1 {
			m.Location += "#" + strconv.Itoa(i+1)
		}
		if err := r.emitFile(m, f); err != nil {
			return err
		}
	}
	return nil
}

// notMail says what becomes of a file that starts with no header. Pictures, and text without a header, hide no mail.
func (f file) notMail(start []byte) error {
	kind, _, _ := strings.Cut(http.DetectContentType(start), ";")
	switch what := foreignFormat(nil, f.extension()); {
	case len(start) == 0 && f.extension() == ".mbox":
		return nil
	case what != "":
		return skipped(f.location, errors.New(what))
	case countHeaders(start) > 0:
		return skipped(f.location, errOtherMailbox)
	case f.optional && kind == "application/octet-stream":
		return f.fail(errors.New("its format is not known"))
	case f.optional:
		return errNoMail
	case len(start) == 0:
		return f.fail(errors.New("it is empty"))
	default:
		return f.fail(errors.New("it is not an email message: it does not start with a header such as From or Subject"))
	}
}

// emlxMessage goes by the property list if the length is wrong, as after a change of line ends.
func emlxMessage(raw []byte) ([]byte, error) {
	first := emlxLength.FindSubmatch(raw)
	length, _ := strconv.Atoi(string(first[1])) // it is a few digits
	raw = raw[len(first[0]):]
	if at := bytes.LastIndex(raw, []byte("<?xml")); at >= 0 && bytes.Contains(raw[at:], []byte("<plist")) {
		return raw[:at], nil
	}
	if length > len(raw) {
		return nil, io.ErrUnexpectedEOF
	}
	return raw[:length], nil
}

func (r *reader) emitFile(m inbox.Message, f file) error {
	m.ID, m.Via, m.Junk = m.Location, inbox.ViaFile, f.junk
	return r.emit(Batch{Batch: inbox.Batch{Messages: []inbox.Message{m}}, Source: f.location})
}

// knownFields counts the fields of a header that mail has and other texts seldom do.
func knownFields(start []byte) int {
	n := 0
	for field := range mimetree.Fields(start) {
		if slices.ContainsFunc([]string{"From", "To", "Subject", "Received", "Message-ID", "MIME-Version", "Content-Type"}, field.Is) {
			n++
		}
	}
	return n
}
