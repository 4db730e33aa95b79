package mimetree

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"strings"

	"github.com/sentproof/sentproof/internal/message/finding"
)

// The standard decoders stop at the first fault, which would lose every link
// after it. These go on, as mail clients do.

const quotedPrintable = "quoted-printable"

func decodeTransfer(body []byte, name string, report reporter) []byte {
	switch name {
	case "", "7bit", "8bit", "binary":
		return body
	case "base64":
		data, sound := decodeBase64(body)
		if !sound {
			report.add(finding.EncodingMalformed, "the base64 has stray characters or wrong padding; what could be decoded was kept")
		}
		return data
	case quotedPrintable:
		data, sound := decodeQuoted(body)
		if !sound {
			report.add(finding.EncodingMalformed, "the quoted-printable text has an = that is not written as =3D")
		}
		return data
	}
	report.add(finding.EncodingMalformed, "the transfer encoding %q is unknown; the part was read as it is", excerpt([]byte(name)))
	return body
}

func isBase64(c rune) bool {
	return 'A' <= c && c <= 'Z' || 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '+' || c == '/'
}

func decodeBase64(text []byte) (data []byte, sound bool) {
	data, err := base64.StdEncoding.AppendDecode(nil, bytes.TrimSpace(text))
	if err == nil {
		return data, true
	}
	data = data[:0]
	var letters []byte
	for run := range bytes.SplitSeq(text, []byte("=")) {
		letters = letters[:0]
		for _, c := range run {
			if isBase64(rune(c)) {
				letters = append(letters, c)
			}
		}
		if len(letters)%4 == 1 {
			letters = letters[:len(letters)-1]
		}
		data, _ = base64.RawStdEncoding.AppendDecode(data, letters)
	}
	return data, false
}

func decodeQuoted(text []byte) (data []byte, sound bool) {
	data, sound = make([]byte, 0, len(text)), true
	for whole := range bytes.Lines(text) {
		line := trimEnd(whole, '\r', '\n')
		end := whole[len(line):]
		if bare := trimEnd(line, ' ', '\t'); len(bare) > 0 && bare[len(bare)-1] == '=' {
			line, end = bare[:len(bare)-1], nil
		}
		for {
			i := bytes.IndexByte(line, '=')
			if i < 0 {
				data = append(data, line...)
				break
			}
			data = append(data, line[:i]...)
			escaped := line[i+1:]
			if c, ok := hexByte(escaped); ok {
				data, line = append(data, c), escaped[2:]
			} else {
				data, line, sound = append(data, '='), escaped, false
			}
		}
		data = append(data, end...)
	}
	return data, sound
}

// trimEnd is bytes.TrimRight for two bytes, without its cost on every line.
func trimEnd(text []byte, a, b byte) []byte {
	for len(text) > 0 && (text[len(text)-1] == a || text[len(text)-1] == b) {
		text = text[:len(text)-1]
	}
	return text
}

// hexByte reads the two hexadecimal digits that text starts with.
func hexByte(text []byte) (byte, bool) {
	var c [1]byte
	n, _ := hex.Decode(c[:], text[:min(2, len(text))])
	return c[0], n == 1
}

// unflow joins the lines of format=flowed text (RFC 3676).
func unflow(text string, deleteSpace bool) string {
	var out strings.Builder
	openDepth := -1 // the quote depth of the paragraph that goes on
	for line := range strings.Lines(text) {
		line, ended := strings.CutSuffix(line, "\n")
		content := strings.TrimLeft(line, ">")
		depth := len(line) - len(content)
		content = strings.TrimPrefix(content, " ")
		if openDepth >= 0 && (depth != openDepth || content == "-- ") {
			out.WriteByte('\n')
			openDepth = -1
		}
		if openDepth < 0 && depth > 0 {
			out.WriteString(line[:depth] + " ")
		}
		openDepth = -1
		if strings.HasSuffix(content, " ") && content != "-- " {
			openDepth = depth
			if deleteSpace {
				content = content[:len(content)-1]
			}
		}
		out.WriteString(content)
		if openDepth < 0 && ended {
			out.WriteByte('\n')
		}
	}
	return out.String()
}
