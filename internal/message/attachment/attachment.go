// Package attachment finds files that their reader will not be able to open.
package attachment

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// sniffed is how many bytes tell what a file is. A PDF's header may stand anywhere in them.
const sniffed = 1024

// File is one attachment, without its transfer encoding.
type File struct {
	Name, ContentType string
	Data              []byte
}

// format is a kind of file that its first bytes give away.
type format struct {
	name string
	// types are prefixes of media types, and extensions have their dots; both have spaces between.
	types, extensions string
	starts            []string
}

const (
	zipStart = "PK\x03\x04"
	// Office keeps an encrypted file in its older container.
	oleStart = "\xd0\xcf\x11\xe0"
)

var formats = []format{
	{"a PDF", "application/pdf application/x-pdf", ".pdf", []string{"%PDF-"}},
	{"a PNG image", "image/png", ".png", []string{"\x89PNG\r\n\x1a\n"}},
	{"a JPEG image", "image/jpeg image/jpg image/pjpeg", ".jpg .jpeg", []string{"\xff\xd8\xff"}},
	{"a GIF image", "image/gif", ".gif", []string{"GIF87a", "GIF89a"}},
	{"a WebP image", "image/webp", ".webp", []string{"RIFF"}},
	{"a gzip file", "application/gzip application/x-gzip", ".gz .tgz", []string{"\x1f\x8b"}},
	{"a ZIP file", "application/zip application/x-zip application/epub application/vnd.apple.pkpass", ".zip .epub .pkpass", []string{zipStart, "PK\x05\x06", "PK\x07\x08"}},
	{"an Office file", "application/vnd.openxmlformats-officedocument. application/vnd.oasis.opendocument.", ".docx .xlsx .pptx .odt .ods .odp", []string{zipStart, oleStart}},
}

func (f format) fits(data []byte) bool {
	if f.starts[0] == "%PDF-" {
		return bytes.Contains(data[:min(len(data), sniffed)], []byte("%PDF-"))
	}
	return f.opens(data)
}

func (f format) opens(data []byte) bool {
	return slices.ContainsFunc(f.starts, func(start string) bool { return bytes.HasPrefix(data, []byte(start)) })
}

func formatWhere(is func(format) bool) *format {
	if i := slices.IndexFunc(formats, is); i >= 0 {
		return &formats[i]
	}
	return nil
}

// Check reports a file that is empty, encoded twice, or not what its type or its name says. It returns false for those.
func Check(file File, place string, found *finding.List) (sound bool) {
	name, extension := wording.Shorten(cmp.Or(file.Name, "the "+file.ContentType+" part"), 100), strings.ToLower(path.Ext(file.Name))
	if len(file.Data) == 0 {
		found.Add(finding.AttachmentEmpty, place, "%s is empty", name)
		return false
	}
	byType := formatWhere(func(f format) bool {
		return slices.ContainsFunc(strings.Fields(f.types), func(prefix string) bool { return strings.HasPrefix(file.ContentType, prefix) })
	})
	byName := formatWhere(func(f format) bool { return slices.Contains(strings.Fields(f.extensions), extension) })
	isText := strings.HasPrefix(file.ContentType, "text/") || file.ContentType == "application/json" || file.ContentType == "application/ics" ||
		slices.Contains([]string{".txt", ".csv", ".ics", ".json"}, extension)
	wrongType := byType != nil && !byType.fits(file.Data)
	wrongName := byName != nil && !byName.fits(file.Data)
	inner := innerBase64(file.Data)
	switch {
	case wrongType && byType.fits(inner), wrongName && byName.fits(inner), isText && isProse(inner) && !keepsBase64(extension):
		found.Add(finding.AttachmentEncodedTwice, place, "%s is still base64 after it is decoded", name)
	case wrongType, isText && formatWhere(func(f format) bool { return f.opens(file.Data) }) != nil && isBinary(file.Data):
		found.Add(finding.AttachmentTypeWrong, place, "%s is sent as %s, but %s", name, file.ContentType, describe(file.Data))
	case wrongName:
		found.Add(finding.AttachmentTypeWrong, place, "%s is named as %s, but %s", name, byName.name, describe(file.Data))
	case (file.ContentType == "text/csv" || extension == ".csv" || extension == ".json") && isPage(file.Data):
		found.Add(finding.AttachmentTypeWrong, place, "%s should hold data, but %s", name, describe(file.Data))
	default:
		return true
	}
	return false
}

// isBinary tells a PDF or an image from a text that starts with a word such as RIFF.
func isBinary(data []byte) bool {
	return bytes.HasPrefix(data, []byte("%PDF-")) || bytes.ContainsFunc(data[:min(len(data), 64)], isUnprintable)
}

func isUnprintable(r rune) bool {
	return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r)
}

func keepsBase64(extension string) bool {
	return slices.Contains([]string{".b64", ".base64", ".key", ".lic", ".license", ".pem", ".sig", ".asc"}, extension)
}

func isPage(data []byte) bool {
	start := bytes.ToLower(bytes.TrimSpace(data[:min(len(data), 64)]))
	return bytes.HasPrefix(start, []byte("<!doctype html")) || bytes.HasPrefix(start, []byte("<html"))
}

func describe(data []byte) string {
	if f := formatWhere(func(f format) bool { return f.opens(data) }); f != nil {
		return "it is " + f.name
	}
	switch start := string(data[:min(len(data), 160)]); {
	case isPage(data):
		return "it is a web page"
	case strings.HasPrefix(start, "\uFFFD"):
		return "its bytes were spoilt by being read as text"
	default:
		return `it starts with "` + wording.Excerpt(strings.Map(printable, start), 40) + `"`
	}
}

func printable(r rune) rune {
	if isUnprintable(r) {
		return '.'
	}
	return r
}

// innerBase64 decodes the start of a file that is base64 or a data URL. For any other it returns nil.
func innerBase64(data []byte) []byte {
	head := data[:min(len(data), 2*sniffed)]
	if _, encoded, ok := bytes.Cut(head, []byte(";base64,")); ok && bytes.HasPrefix(head, []byte("data:")) {
		head = encoded
	}
	letters := bytes.ReplaceAll(bytes.ReplaceAll(head, []byte("\r"), nil), []byte("\n"), nil)
	if len(data) > 2*sniffed {
		letters = letters[:len(letters)&^3]
	}
	inner, err := base64.StdEncoding.AppendDecode(nil, letters)
	if err != nil {
		return nil
	}
	return inner
}

// isProse says whether decoded bytes are text, which those of a token or a list of words hardly ever are.
func isProse(data []byte) bool {
	const shortest = 9
	if len(data) > sniffed {
		data = bytes.TrimRightFunc(data, func(r rune) bool { return r == utf8.RuneError }) // the last character may be cut
	}
	return len(data) >= shortest && !bytes.ContainsFunc(data, isUnprintable) && bytes.ContainsAny(data, " ,;\n{<")
}
