package mimetree

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/sentproof/sentproof/internal/message/finding"
)

// parseParams reads a Content-Type or Content-Disposition. Unlike
// mime.ParseMediaType it knows every charset, and keeps what it can of a faulty value.
func parseParams(field Field, report reporter) (kind string, params map[string]string) {
	text := SkipComments(field.Raw())
	if text == "" {
		return "", nil
	}
	end := indexAnyOrEnd(text, "; \t(")
	kind, text = strings.ToLower(strings.Trim(text[:end], `"`)), text[end:]
	params = map[string]string{}
	repaired := func(what string) { report.add(finding.MIMEMalformed, "%s has %s", field.Name(), what) }
	for text = SkipComments(text); text != ""; text = SkipComments(text) {
		separated := text[0] == ';'
		text = SkipComments(strings.TrimPrefix(text, ";"))
		end := indexAnyOrEnd(text, "=;")
		if end == len(text) || text[end] == ';' {
			text = text[end:]
			continue
		}
		if !separated {
			repaired("no semicolon before a parameter; it was still read")
		}
		name := strings.ToLower(strings.TrimSpace(text[:end]))
		var value string
		var sound bool
		if value, text, sound = cutValue(strings.TrimLeft(text[end+1:], " \t"), strings.Contains(name, "name")); !sound {
			repaired("a parameter that is not properly quoted; it was still read")
		}
		if first, repeated := params[name]; !repeated {
			params[name] = value
		} else if first != value {
			repaired("two values for one parameter; the first was used")
		}
	}
	return kind, joinExtended(params, report)
}

func cutValue(text string, maySpace bool) (value, rest string, sound bool) {
	if strings.HasPrefix(text, `"`) {
		return cutQuoted(text)
	}
	ends := "; \t"
	if maySpace {
		ends = ";"
	}
	end := indexAnyOrEnd(text, ends)
	value = strings.TrimSpace(text[:end])
	return value, text[end:], !strings.ContainsAny(value, ` ="`)
}

// cutQuoted reads the quoted string that text starts with.
func cutQuoted(text string) (value, rest string, closed bool) {
	var out strings.Builder
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '"':
			return out.String(), text[i+1:], true
		case text[i] == '\\' && i+1 < len(text) && (text[i+1] == '"' || text[i+1] == '\\'):
			i++
		}
		out.WriteByte(text[i])
	}
	return out.String(), "", false
}

// SkipComments drops the white space and comments that text starts with.
func SkipComments(text string) string {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '(':
			depth++
		case depth > 0 && c == ')':
			depth--
		case depth > 0 && c == '\\':
			i++
		case depth == 0 && c != ' ' && c != '\t':
			return text[i:]
		}
	}
	return ""
}

func indexAnyOrEnd(text, chars string) int {
	if i := strings.IndexAny(text, chars); i >= 0 {
		return i
	}
	return len(text)
}

// joinExtended puts together the continued and encoded parameters of RFC 2231.
func joinExtended(params map[string]string, report reporter) map[string]string {
	for _, name := range []string{"name", "filename", "boundary", "charset"} {
		if whole, ok := params[name+"*"]; ok {
			params[name+"*0*"] = whole
		}
		var data []byte
		var charset string
		for i := 0; ; i++ {
			key := name + "*" + strconv.Itoa(i)
			section, encoded := params[key+"*"]
			plain, isPlain := params[key]
			if !encoded && !isPlain && i > 0 { // some senders count from 1
				break
			}
			if pieces := strings.SplitN(section, "'", 3); len(pieces) == 3 && len(data) == 0 {
				charset, section = pieces[0], pieces[2]
			}
			if unescaped, err := url.PathUnescape(section); err == nil {
				section = unescaped
			}
			if !encoded {
				section = plain
			}
			data = append(data, section...)
		}
		if len(data) > 0 {
			params[name] = decodeCharset(data, charset, report)
		}
	}
	return params
}
