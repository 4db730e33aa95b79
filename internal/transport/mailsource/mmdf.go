package mailsource

import (
	"bytes"
	"errors"
	"io"

	"github.com/sentproof/sentproof/internal/message/mimetree"
)

// mmdfRule is the line before and after each message of an MMDF mailbox.
const mmdfRule = "\x01\x01\x01\x01"

// errNoMore is the end of a mailbox, and a fault only before its first message.
var errNoMore = errors.New("there is no message between its rules")

// nextMMDF reads what stands between two rules. Some writers put one rule between messages, and some two.
func (m *mbox) nextMMDF() (fromLine, text []byte, err error) {
	for !m.done && len(bytes.TrimSpace(text)) == 0 {
		for text = nil; err == nil; {
			at := len(text)
			text, err = m.appendLine(text)
			if string(trimLineEnd(text[at:])) == mmdfRule {
				text = text[:at]
				break
			}
		}
		if m.done = errors.Is(err, io.EOF); err != nil && !m.done {
			return nil, nil, err
		}
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil, errNoMore
	}
	if at := bytes.IndexByte(text, m.end) + 1; mimetree.IsMboxLine(text[:at]) {
		return text[:at], text[at:], nil
	}
	return nil, text, nil
}
