package maillink

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/mimetree"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// CheckQuoted looks for URLs that were put into a quoted-printable part without
// being encoded. Decoding turns token=41bc into tokenAbc and sees nothing wrong.
func CheckQuoted(part *mimetree.Part, found *finding.List) {
	if bytes.IndexByte(part.Quoted, '?') < 0 {
		return
	}
	text := withoutSoftBreaks(part.Quoted)
	encodesEquals := strings.Contains(text, "=3D") || strings.Contains(text, "=3d")
	for {
		_, rest, ok := strings.Cut(text, "://")
		if !ok {
			return
		}
		end := strings.IndexAny(rest, " \t\r\n\"'<>")
		if end < 0 {
			end = len(rest)
		}
		link := rest[:end]
		text = rest[end:]
		_, query, _ := strings.Cut(link, "?")
		for pair := range strings.SplitSeq(query, "&") {
			pair = strings.TrimPrefix(pair, "amp;")
			name, value, _ := strings.Cut(pair, "=")
			if strings.HasPrefix(value, "3D") || name == "" || strings.TrimFunc(name, isNameRune) != "" || len(value) < 2 {
				continue
			}
			code, err := strconv.ParseUint(value[:2], 16, 8)
			if err != nil || code == '=' {
				continue
			}
			// An encoder escapes no letter or digit, and only what is not ASCII comes in runs of escapes.
			needless := isAlphanumeric(rune(code)) || unicode.IsControl(rune(code)) && !unicode.IsSpace(rune(code)) && code < 0x80 && code != 0x1b
			stray := code >= 0x80 && !strings.HasPrefix(value[2:], "=")
			certain := needless || stray || !encodesEquals && strings.ContainsAny(value[:2], "abcdef") && !strings.HasPrefix(value[2:], "=")
			if certain || !encodesEquals && len(value) > 2 && isAlphanumeric(rune(value[2])) {
				found.AddIf(certain, finding.LinkCorrupted, "part "+part.Path,
					"the = of %s is not encoded, so clients read =%s as one byte and the link loses its value", wording.Shorten(pair, 60), value[:2])
			}
		}
	}
}

func withoutSoftBreaks(quoted []byte) string {
	var text strings.Builder
	text.Grow(len(quoted))
	for line := range bytes.Lines(quoted) {
		if bytes.HasSuffix(line, []byte("=\r\n")) || bytes.HasSuffix(line, []byte("=\n")) {
			line = line[:bytes.LastIndexByte(line, '=')]
		}
		text.Write(line)
	}
	return text.String()
}

func isNameRune(r rune) bool { return isAlphanumeric(r) || r == '_' || r == '-' }
