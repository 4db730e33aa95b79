package mimetree

import (
	"strings"

	"github.com/sentproof/sentproof/internal/message/finding"
)

// word is an encoded word of RFC 2047, decoded as far as its bytes.
type word struct {
	charset string
	data    []byte
}

// decodeWords joins neighbouring words of one charset before it decodes them,
// since senders split characters between words.
func decodeWords(value string, report reporter) string {
	if !strings.Contains(value, "=?") {
		return value
	}
	var out strings.Builder
	var open word
	flush := func() {
		out.WriteString(decodeCharset(open.data, open.charset, report))
		open = word{}
	}
	for {
		plain, candidate, found := strings.Cut(value, "=?")
		next, rest, ok := cutWord(candidate, report)
		if !ok || open.charset == "" || strings.Trim(plain, " \t") != "" {
			flush()
			out.WriteString(plain)
		}
		switch {
		case !found:
			return out.String()
		case !ok:
			out.WriteString("=?")
			value = candidate
			continue
		case next.charset != open.charset || len(next.data) > 0 && next.data[0] == '\x1b':
			flush() // an ISO 2022 word starts afresh
		}
		open, value = word{next.charset, append(open.data, next.data...)}, rest
	}
}

// cutWord reads what follows "=?".
func cutWord(text string, report reporter) (w word, rest string, ok bool) {
	charset, text, _ := strings.Cut(text, "?")
	kind, text, _ := strings.Cut(text, "?")
	encoded, text, _ := strings.Cut(text, "?")
	rest, ok = strings.CutPrefix(text, "=")
	if !ok || charset == "" || strings.ContainsAny(charset, " =") {
		return word{}, "", false
	}
	w.charset, _, _ = strings.Cut(strings.ToLower(charset), "*") // a language may follow
	var sound bool
	switch kind {
	case "B", "b":
		w.data, sound = decodeBase64([]byte(encoded))
	case "Q", "q":
		w.data, sound = decodeQuoted([]byte(strings.ReplaceAll(encoded, "_", "=20")))
	default:
		return word{}, "", false
	}
	if !sound {
		report.add(finding.HeaderMalformed, "the encoded word %q is faulty; what could be decoded was kept", excerpt([]byte(encoded)))
	}
	return w, rest, true
}
