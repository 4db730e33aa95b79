package attachtext

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/ledongthuc/pdf"
)

// The library trusts a file's index and its object streams: a damaged one can make it loop for ever, overflow
// the stack or ask for any amount of memory, and none of these can be stopped from outside. So it is shown an
// index that we wrote, with every object in the open, and it reads only through a budget.

const (
	// maxWork bounds the bytes that are read, inflated and interpreted for one PDF. Unlike
	// a deadline, it gives the same verdict on every machine.
	maxWork    = 128 << 20
	maxObjects = 200_000
	maxStream  = 16 << 20
)

var errTooMuchWork = errors.New("it takes too much work to read")

// budget is the work that is left. Like the library, it panics to give up.
type budget struct{ left int }

func (b *budget) spend(n int) {
	if b.left -= n; b.left < 0 {
		panic(errTooMuchWork)
	}
}

type meteredFile struct {
	data *bytes.Reader
	work *budget
}

func (m meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	m.work.spend(len(p))
	return m.data.ReadAt(p, offset)
}

// object is where an object's definition starts. Of two definitions, the one with the higher rank holds.
type object struct{ offset, generation, rank int }

var (
	objectNumber = regexp.MustCompile(`(\d{1,9})\s+(\d{1,5})\s+$`)
	trailerKeys  = []*regexp.Regexp{
		regexp.MustCompile(`/Root\s+\d+\s+\d+\s+R`),
		regexp.MustCompile(`/Encrypt\s*(?:\d+\s+\d+\s+R|<<)`),
		regexp.MustCompile(`/ID\s*\[\s*<[0-9A-Fa-f]*>\s*<[0-9A-Fa-f]*>\s*\]`),
	}
)

// openPDF returns the document's catalog.
func openPDF(data []byte, work *budget) pdf.Value {
	if !bytes.Contains(data[:min(len(data), 1024)], []byte("%PDF-")) {
		panic(errors.New("it does not start as a PDF does"))
	}
	if !bytes.Contains(data[max(len(data)-1024, 0):], []byte("%%EOF")) {
		panic(errors.New("its end is missing"))
	}
	body := append([]byte("%PDF-1.7\n"), data...)
	objects, packs := findObjects(body)
	var trailer []byte
	for _, key := range trailerKeys {
		if found := key.FindAll(body, -1); found != nil {
			trailer = append(trailer, found[len(found)-1]...)
		}
	}
	if bytes.Contains(trailer, []byte("<<")) {
		panic(errors.New("it is encrypted"))
	}
	for _, id := range packs {
		trailer = fmt.Appendf(trailer, "/Pack%d %d %d R", id, id, objects[id].generation)
	}
	root := openIndexed(body, objects, trailer, work)
	if len(packs) == 0 {
		return root.Key("Root")
	}
	for _, id := range packs {
		body = unpack(body, root.Key(fmt.Sprint("Pack", id)), objects[id].rank, objects, work)
	}
	return openIndexed(body, objects, trailer, work).Key("Root")
}

// findObjects returns the objects by number, and the numbers of the object streams among them.
func findObjects(body []byte) (objects map[int]object, packs []int) {
	objects = map[int]object{}
	for at := 0; ; {
		i := bytes.Index(body[at:], []byte("obj"))
		if i < 0 {
			return objects, packs
		}
		from := max(at, at+i-32)
		number := objectNumber.FindSubmatchIndex(body[from : at+i])
		at += i + len("obj")
		if number == nil {
			continue
		}
		id, _ := strconv.Atoi(string(body[from+number[2] : from+number[3]]))
		generation, _ := strconv.Atoi(string(body[from+number[4] : from+number[5]]))
		define(objects, id, object{from + number[0], generation, at})
		definition, _, _ := bytes.Cut(body[at:], []byte("endobj"))
		dictionary, _, isStream := bytes.Cut(definition, []byte("stream"))
		if isStream && bytes.Contains(dictionary, []byte("/ObjStm")) {
			packs = append(packs, id)
		}
		// A stream may hold a whole other PDF.
		if isStream && bytes.HasSuffix(bytes.TrimSpace(dictionary), []byte(">>")) {
			definition, _, _ = bytes.Cut(body[at:], []byte("endstream"))
		}
		at += len(definition)
	}
}

func define(objects map[int]object, id int, o object) {
	if id < 0 || id > maxObjects {
		panic(fmt.Errorf("it has more than %d objects", maxObjects))
	}
	if o.rank >= objects[id].rank {
		objects[id] = o
	}
}

// unpack appends the objects of an object stream to the body.
func unpack(body []byte, pack pdf.Value, rank int, objects map[int]object, work *budget) []byte {
	data := readStream(pack, work)
	first := int(pack.Key("First").Int64())
	index := bytes.Fields(data[:first])
	number := func(i int) int {
		n, _ := strconv.Atoi(string(index[i]))
		return n
	}
	for i := 0; i+1 < len(index); i += 2 {
		end := len(data)
		if i+3 < len(index) {
			end = first + number(i+3)
		}
		definition := data[first+number(i+1) : end]
		work.spend(len(definition) + 64)
		define(objects, number(i), object{offset: len(body), rank: rank})
		body = fmt.Appendf(body, "%d 0 obj\n%s\nendobj\n", number(i), definition)
	}
	return body
}

// openIndexed gives the library the body with a plain index, and returns the trailer.
func openIndexed(body []byte, objects map[int]object, trailer []byte, work *budget) pdf.Value {
	file := append(slices.Clip(body), "\nxref\n"...)
	size := 0
	for _, id := range slices.Sorted(maps.Keys(objects)) {
		file = fmt.Appendf(file, "%d 1\n%010d %05d n \n", id, objects[id].offset, objects[id].generation)
		size = id + 1
	}
	file = fmt.Appendf(file, "trailer\n<</Size %d%s>>\nstartxref\n%d\n%%%%EOF\n", size, trailer, len(body)+1)
	reader, err := pdf.NewReader(meteredFile{bytes.NewReader(file), work}, int64(len(file)))
	if err != nil && bytes.Contains(trailer, []byte("/Encrypt")) {
		err = errors.New("it is encrypted")
	}
	if err != nil {
		panic(err)
	}
	return reader.Trailer()
}

// readStream returns a stream's bytes, or none if the value is no stream.
func readStream(v pdf.Value, work *budget) []byte {
	if v.Kind() != pdf.Stream {
		return nil
	}
	filters, parameters := v.Key("Filter"), v.Key("DecodeParms")
	columns := cmp.Or(parameters.Key("Columns").Int64(), parameters.Index(0).Key("Columns").Int64())
	// Compression inside compression can take any time without giving a byte.
	layered := filters.Len() > 2 || filters.Len() == 2 && filters.Index(0).Name() != "ASCII85Decode"
	if layered || max(columns, parameters.Index(1).Key("Columns").Int64()) > 1<<16 {
		panic(errors.New("a stream is compressed in an unusual way"))
	}
	data, err := io.ReadAll(io.LimitReader(v.Reader(), maxStream+1))
	if err != nil {
		panic(err)
	}
	if len(data) > maxStream {
		panic(errTooMuchWork)
	}
	work.spend(4*len(data) + 16<<10)
	return data
}
