package mimetree

import "strings"

// Addresses returns the bare addresses of a field such as To, with groups
// flattened. One faulty address does not cost the others, as it would in net/mail.
func (f Field) Addresses() []string {
	if list := parseAddresses(f.Raw()); len(list) > 0 {
		return list
	}
	return parseAddresses(f.Text()) // some senders encode the address along with the name
}

func parseAddresses(text string) []string {
	var list, bare []string
	var atom strings.Builder
	var angled bool
	endAtom := func() {
		if isAddress(atom.String()) {
			bare = append(bare, atom.String())
		}
		atom.Reset()
	}
	endMailbox := func() {
		if endAtom(); !angled {
			list = append(list, bare...)
		}
		bare, angled = nil, false
	}
	for text != "" {
		switch c := text[0]; c {
		case '"':
			value, rest, closed := cutQuoted(text)
			switch {
			case !closed:
				text = strings.ReplaceAll(text, `"`, "")
				continue
			case strings.HasPrefix(rest, "@") && strings.ContainsAny(value, " \"(),:;<>@[\\]"):
				atom.WriteString(text[:len(text)-len(rest)])
			case strings.HasPrefix(rest, "@"):
				atom.WriteString(value)
			}
			text = rest
		case '(', ' ', '\t':
			text = SkipComments(text)
			// Obsolete syntax allows space around the dots and the @ of an address.
			if soFar := atom.String(); !strings.HasSuffix(soFar, "@") && !strings.HasPrefix(text, "@") && !strings.HasPrefix(text, ".") {
				endAtom()
			}
		case '<':
			end := indexAnyOrEnd(text, ">")
			if address := angleAddress(text[1:end]); address != "" {
				list, angled = append(list, address), true
			}
			atom.Reset()
			text = text[min(end+1, len(text)):]
		case '[':
			end := indexAnyOrEnd(text, "]")
			atom.WriteString(text[:end])
			text = text[end:]
		case ':':
			atom.Reset()
			bare, text = nil, text[1:]
		case ',', ';':
			endMailbox()
			text = text[1:]
		default:
			atom.WriteByte(c)
			text = text[1:]
		}
	}
	endMailbox()
	return list
}

// angleAddress reads what stands between angle brackets, which may start with a route.
func angleAddress(text string) string {
	text = strings.TrimSpace(text[strings.LastIndexByte(text, '<')+1:])
	if !strings.ContainsAny(text, " \t(\":") {
		return text
	}
	if found := parseAddresses(text); len(found) > 0 {
		return found[len(found)-1]
	}
	return ""
}

func isAddress(atom string) bool {
	at := strings.LastIndexByte(atom, '@')
	return at > 0 && at < len(atom)-1 && !strings.HasSuffix(atom, "?=")
}
