package lineage

import (
	"encoding/binary"
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
)

// A packed line is a fifth the size of the struct with its strings: numbers as
// varints, and then each text after its length. Its data is only a checksum, and
// its input, value, URL and all times but the first are gone.

func texts(e *record.Evidence) [17]*string {
	return [...]*string{
		(*string)(&e.Kind), &e.TraceID, &e.ID, &e.Parent, &e.Source, &e.Action, &e.Template, &e.TemplateVersion,
		&e.Scope, &e.IdempotencyKey, &e.Subject, &e.Reason, &e.MessageID, &e.Worker, (*string)(&e.Result), &e.Name,
		&e.Span,
	}
}

// packedLines holds lines end to end in blocks, which leaves the garbage collector next to nothing to look through.
type packedLines struct {
	blocks []*strings.Builder
	starts []struct{ block, offset int32 }
	buffer []byte
}

const blockSize = 64 << 10

func (p *packedLines) add(e *record.Evidence) {
	p.buffer = pack(p.buffer[:0], e)
	last := len(p.blocks) - 1
	if last < 0 || p.blocks[last].Len()+len(p.buffer) > p.blocks[last].Cap() {
		p.blocks, last = append(p.blocks, new(strings.Builder)), last+1
		p.blocks[last].Grow(max(blockSize, len(p.buffer)))
	}
	p.starts = append(p.starts, struct{ block, offset int32 }{int32(last), int32(p.blocks[last].Len())})
	p.blocks[last].Write(p.buffer)
}

func (p *packedLines) line(i int) *record.Evidence {
	start := p.starts[i]
	return unpack(p.blocks[start.block].String()[start.offset:])
}

func pack(b []byte, e *record.Evidence) []byte {
	for _, n := range []int64{
		e.Time.Unix(), int64(e.Time.Nanosecond()), int64(e.Attempt),
		int64(crc32.ChecksumIEEE(e.Data)), int64(len(e.Recipients)),
	} {
		b = binary.AppendVarint(b, n)
	}
	for _, text := range texts(e) {
		b = appendText(b, *text)
	}
	for _, to := range e.Recipients {
		b = appendText(b, to)
	}
	return b
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendVarint(b, int64(len(text))), text...)
}

func unpack(packed string) *record.Evidence {
	number := func() int64 {
		n, size := binary.Varint([]byte(packed[:min(len(packed), binary.MaxVarintLen64)]))
		packed = packed[size:]
		return n
	}
	text := func() (s string) {
		size := number()
		s, packed = packed[:size], packed[size:]
		return s
	}
	e := &record.Evidence{Time: time.Unix(number(), number()).UTC(), Attempt: int(number())}
	if sum := number(); sum != 0 {
		e.Data = strconv.AppendInt(nil, sum, 10)
	}
	if n := number(); n > 0 {
		e.Recipients = make([]string, n)
	}
	for _, field := range texts(e) {
		*field = text()
	}
	for i := range e.Recipients {
		e.Recipients[i] = text()
	}
	return e
}
