package mimetree

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/sentproof/sentproof/internal/message/finding"
)

// DecodeText returns text in the named charset, which may be "", as valid UTF-8.
func DecodeText(data []byte, charset string) string { return decodeCharset(data, charset, reporter{}) }

// decodeCharset returns valid UTF-8.
func decodeCharset(data []byte, label string, report reporter) string {
	label = strings.ToLower(strings.Trim(label, " \t\"'"))
	switch label {
	case "", "us-ascii", "ascii", "utf-8", "utf8":
		if !utf8.Valid(data) {
			report.add(finding.CharsetWrong, "the text is neither ASCII nor UTF-8, and no other charset is named")
			if strings.HasPrefix(label, "utf") {
				return strings.ToValidUTF8(string(data), "\uFFFD")
			}
			return toUTF8(string(data))
		}
		return string(data)
	case "utf-7", "unicode-1-1-utf-7":
		return decodeUTF7(toUTF8(string(data)))
	}
	charset := lookUp(label)
	if charset == nil {
		report.add(finding.CharsetUnknown, "the charset %q is unknown; the text was read as if it had none", excerpt([]byte(label)))
		return toUTF8(string(data))
	}
	text, _ := charset.NewDecoder().Bytes(data) // decoders replace what is invalid
	return string(text)
}

// lookUp prefers the meanings that browsers and mail clients give to labels.
func lookUp(label string) encoding.Encoding {
	switch label {
	case "utf-16":
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case "cp932":
		label = "shift_jis"
	case "cp936":
		label = "gbk"
	case "cp949":
		label = "euc-kr"
	case "cp950":
		label = "big5"
	case "latin-1":
		label = "latin1"
	}
	if charset, err := htmlindex.Get(label); err == nil && charset != encoding.Replacement {
		return charset
	}
	charset, _ := ianaindex.IANA.Encoding(label)
	return charset
}

// toUTF8 reads unlabelled text as mail clients do: UTF-8, or else Windows-1252.
func toUTF8(text string) string {
	if !utf8.ValidString(text) {
		text, _ = charmap.Windows1252.NewDecoder().String(text)
	}
	return text
}

// decodeUTF7 implements RFC 2152, which x/text lacks and Exchange's bounces use.
func decodeUTF7(text string) string {
	var out strings.Builder
	for {
		plain, shifted, found := strings.Cut(text, "+")
		out.WriteString(plain)
		if !found {
			return out.String()
		}
		text = strings.TrimLeftFunc(shifted, isBase64)
		units, _ := base64.RawStdEncoding.DecodeString(shifted[:len(shifted)-len(text)])
		if len(text) == len(shifted) {
			out.WriteByte('+')
		}
		decoded, _ := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder().Bytes(units[:len(units)&^1])
		out.Write(decoded)
		text = strings.TrimPrefix(text, "-")
	}
}
