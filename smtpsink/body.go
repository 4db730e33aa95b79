package smtpsink

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
)

const (
	blockSize = 32 << 10
	// smallMessage is how much of a message is exempt from the budget that all
	// senders share, so that stalled large ones cannot keep small ones out.
	smallMessage = 256 << 10
	// endlessFactor is how many times the size limit is read past, in search of the message's end.
	endlessFactor = 4
)

var errEndless = errors.New("the message does not end")

// body gathers a message. Past a limit it keeps only the beginning, which says whose message it was.
type body struct {
	sink   *Sink
	blocks [][]byte
	// size counts all that was received, and reserved what was taken from the shared budget.
	size, reserved int64
	refusal        *refusal
}

type refusal struct {
	code int
	text string
}

func newBody(sink *Sink) *body { return &body{sink: sink} }

// expect refuses the message if n more bytes would make it too large.
func (b *body) expect(n int64) {
	if limit := b.sink.limits.messageBytes; b.size+n > int64(limit) && (b.refusal == nil || b.refusal.code != 552) {
		b.refuse(552, fmt.Sprintf("5.3.4 Message too large: the limit is %d bytes", limit))
	}
}

func (b *body) refuse(code int, text string) {
	b.refusal = &refusal{code, text}
	b.release(1)
}

// Write never fails: a refused message is still read to its end.
func (b *body) Write(p []byte) (int, error) {
	n := len(p)
	b.expect(int64(n))
	b.size += int64(n)
	for len(p) > 0 && b.refusal == nil {
		if len(b.blocks) == 0 || len(b.blocks[len(b.blocks)-1]) == blockSize {
			b.grow()
			continue
		}
		last := &b.blocks[len(b.blocks)-1]
		fits := min(len(p), blockSize-len(*last))
		*last, p = append(*last, p[:fits]...), p[fits:]
	}
	return n, nil
}

func (b *body) grow() {
	if len(b.blocks) >= smallMessage/blockSize {
		b.reserved += blockSize
		if limit := b.sink.limits.receivingBytes; b.sink.receiving.Add(blockSize) > limit {
			b.refuse(452, fmt.Sprintf("4.3.1 Too many large messages at once: the limit is %d bytes in all", limit))
			return
		}
	}
	b.blocks = append(b.blocks, b.sink.blocks.Get().(*[blockSize]byte)[:0])
}

// release gives back all but the first blocks.
func (b *body) release(keep int) {
	keep = min(keep, len(b.blocks))
	for _, block := range b.blocks[keep:] {
		b.sink.blocks.Put((*[blockSize]byte)(block[:blockSize]))
	}
	clear(b.blocks[keep:])
	b.blocks = b.blocks[:keep]
	b.sink.receiving.Add(-b.reserved)
	b.reserved = 0
}

// take returns the bytes in a slice of their own size, and empties the body.
func (b *body) take() []byte {
	defer b.release(0)
	return bytes.Join(b.blocks, nil)
}

// cutOff says where an unfinished message stopped.
func (b *body) cutOff() string {
	text := fmt.Sprintf(" after %d bytes of a message that was never terminated", b.size)
	if n := len(b.blocks); n > 0 && bytes.HasSuffix(bytes.TrimRight(b.blocks[n-1], "\r\n"), []byte("\n.")) {
		text += ": its final dot needs CRLF on both sides, not a bare LF"
	}
	return text
}

// readDotted reads what follows DATA, up to the line with a single dot. Only
// CRLF ends a line, unless the sender ends its commands with a bare LF too.
func (b *body) readDotted(in *bufio.Reader, bareLF bool) error {
	lineStart, afterCR := true, false
	for b.size <= endlessFactor*int64(b.sink.limits.messageBytes) {
		piece, err := in.ReadSlice('\n')
		if lineStart && len(piece) > 0 && piece[0] == '.' {
			piece = piece[1:]
			if string(piece) == "\r\n" || bareLF && string(piece) == "\n" {
				return nil
			}
		}
		_, _ = b.Write(piece)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		n := len(piece)
		if n > 1 {
			afterCR = piece[n-2] == '\r'
		}
		lineStart, afterCR = err == nil && (afterCR || bareLF), piece[n-1] == '\r'
	}
	return errEndless
}
