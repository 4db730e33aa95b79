package evidence

import (
	"bytes"
	"encoding/json"
	"regexp"
)

const (
	// dockerPiece is a little under the 16 KiB at which Docker splits a line.
	dockerPiece = 16000
	// maxPieces is how many entries may make up one line, and maxStreams how many lines may be unfinished.
	maxPieces  = 1024
	maxStreams = 64
)

// criEntry starts a line of a Kubernetes node's log. P marks a part of a line, and F its end.
var criEntry = regexp.MustCompile(`^\d{4}-\S+ (stdout|stderr) ([PF])(?: |$)`)

// piece is an entry of a container runtime or of journald, which split long lines.
type piece struct {
	stream string
	text   []byte
	outer  envelope
	// more says that the line goes on, and unsure that only a missing newline says so.
	more, unsure bool
}

// splitLine is a line whose last piece has yet to come.
type splitLine struct {
	bounded
	stream         string
	outer          envelope
	number, pieces int
}

// pieceOf decodes an entry only if it may be part of a longer line.
func pieceOf(entry []byte, joining bool) (piece, bool) {
	if head := entry[:min(len(entry), 64)]; bytes.Contains(head, []byte(" std")) {
		if m := criEntry.FindSubmatch(head); m != nil {
			return piece{stream: string(m[1]), text: entry[len(m[0]):], outer: envelope{}.after(m[0]), more: m[2][0] == 'P'}, true
		}
	}
	has := func(text string) bool { return bytes.Contains(entry, []byte(text)) }
	marked := has(`"log"`) && !has(`\n",`) || has(`"CONTAINER_PARTIAL_MESSAGE"`) || has(`"line-max"`)
	if !joining && !marked {
		return piece{}, false
	}
	f, err := fieldsOf(entry)
	if err != nil || f.json("evidence") != nil {
		return piece{}, false
	}
	p := piece{outer: envelope{}.inside(f)}
	var ok bool
	if p.text, ok = wrappedText("MESSAGE", f.json("MESSAGE")); ok {
		p.stream = f.text("CONTAINER_ID") + " " + f.text("_STREAM_ID") + " " + f.text("CONTAINER_PARTIAL_ID")
		p.more = f.text("_LINE_BREAK") == "line-max" ||
			f.text("CONTAINER_PARTIAL_MESSAGE") == "true" && f.text("CONTAINER_PARTIAL_LAST") != "true"
		return p, true
	}
	p.text, ok = wrappedText("log", f.json("log"))
	p.stream = f.text("stream")
	p.more, p.unsure = !bytes.HasSuffix(p.text, []byte("\n")), true
	return p, ok && p.stream != ""
}

// goesOn tells Docker's pieces from the whole lines of a shipper that drops newlines.
func (p piece) goesOn(line *splitLine) bool {
	switch {
	case !p.more || line.pieces >= maxPieces:
		return false
	case !p.unsure || line.overlong:
		return true
	case len(p.text) >= dockerPiece:
		return !json.Valid(line.text)
	}
	start := objectStart(line.text)
	_, closed, _ := scanObject(line.text[start:])
	return start < len(line.text) && !closed || bytes.HasSuffix(line.text, []byte("{"))
}

// bounded gathers a line. Past its limit, it keeps only the start, and whether the rest looks like evidence.
type bounded struct {
	text, tail       []byte
	overlong, hasKey bool
}

func (b *bounded) add(part []byte, limit int) {
	if !b.overlong && len(b.text)+len(part) <= limit {
		b.text = append(b.text, part...)
		return
	}
	const carried = 64 // so that a key that straddles two parts is seen
	if !b.overlong {
		b.overlong, b.tail = true, b.text
		b.text = append(bytes.Clone(b.text[:min(len(b.text), maxText)]), part[:min(len(part), maxText)]...)
	}
	b.tail = append(b.tail, part...)
	b.hasKey = b.hasKey || mayHoldEvidence(b.tail) && anyKeyAndKind.Match(b.tail)
	b.tail = bytes.Clone(b.tail[max(0, len(b.tail)-carried):])
}
