// Package attachtext reads the text of attachments: plain text, CSV, calendars, HTML and PDF.
package attachtext

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/message/mimetree"
)

// MaxSize is the size in bytes of the largest attachment that is read.
const MaxSize = 20 << 20

// File is an attachment.
type File struct {
	Name, ContentType, Charset string
	Data                       []byte
}

// Text is what could be read of a file.
type Text struct {
	Text string
	// Unread says why there may be more text than this. It is empty if all was read.
	Unread string
	// laidOut says that the spaces were guessed from where the letters stand.
	laidOut bool
}

var (
	calendarEscapes = strings.NewReplacer(`\\`, `\`, `\,`, ",", `\;`, ";", `\n`, "\n", `\N`, "\n")
	foldedLines     = strings.NewReplacer("\r\n ", "", "\r\n\t", "", "\n ", "", "\n\t", "")
)

// Read returns the text of a file. Its work is bounded whatever the file holds.
func Read(f File) Text {
	if len(f.Data) > MaxSize {
		return Text{Unread: fmt.Sprintf("it is larger than %d MiB", MaxSize>>20)}
	}
	kind := f.kind()
	switch kind {
	case "":
		return Text{Unread: "the text of " + cmp.Or(f.ContentType, "such a file") + " cannot be read"}
	case "pdf":
		return readPDF(f.Data)
	case "calendar":
		// A line may be folded in the middle of a character.
		f.Data = []byte(foldedLines.Replace(string(f.Data)))
	}
	text := f.decode()
	if strings.ContainsRune(text, 0) {
		return Text{Unread: "it holds binary data, not text"}
	}
	switch kind {
	case "calendar":
		text = calendarEscapes.Replace(text)
	case "html":
		text = htmltext.Visible(htmltext.Parse(text))
	case "csv":
		// A test may quote the file's line, or the cell's value.
		if strings.Contains(text, `""`) {
			text += "\n" + strings.ReplaceAll(text, `""`, `"`)
		}
	}
	return Text{Text: text}
}

// kind goes by the name too, since many senders label every file application/octet-stream.
func (f File) kind() string {
	extension := strings.ToLower(path.Ext(f.Name))
	_, subtype, _ := strings.Cut(f.ContentType, "/")
	switch {
	case subtype == "pdf", extension == ".pdf", bytes.HasPrefix(f.Data, []byte("%PDF-")):
		return "pdf"
	case slices.Contains([]string{"calendar", "ics", "vcard", "x-vcard"}, subtype), extension == ".ics", extension == ".vcf":
		return "calendar"
	case subtype == "csv", extension == ".csv":
		return "csv"
	case subtype == "html", extension == ".html", extension == ".htm":
		return "html"
	case subtype == "rtf":
		return ""
	case strings.HasPrefix(f.ContentType, "text/"), subtype == "json", subtype == "xml",
		strings.HasSuffix(subtype, "+json"), strings.HasSuffix(subtype, "+xml"),
		slices.Contains([]string{".txt", ".tsv", ".md", ".log", ".json", ".xml"}, extension):
		return "text"
	}
	return ""
}

// decode lets a byte order mark, as spreadsheets write one, go before the charset.
func (f File) decode() string {
	marked := &encoding.Decoder{Transformer: unicode.BOMOverride(encoding.Nop.NewDecoder())}
	if text, err := marked.Bytes(f.Data); err == nil && !bytes.Equal(text, f.Data) {
		return string(text)
	}
	return mimetree.DecodeText(f.Data, f.Charset)
}
