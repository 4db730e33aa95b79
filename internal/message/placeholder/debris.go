package placeholder

import (
	"net/url"
	"strings"
)

// printedForms start what languages print for an object. Only a whole segment or value of a URL counts.
var printedForms = []string{
	"[object+", "b'", "('", "['", "Optional[", "Optional(", "Optional.empty", "Some(", "HASH(0x", "ARRAY(0x", "#<", "<coroutine", "<bound", "<int:",
	"<str:", "<uuid:", "<slug:",
}

// DebrisInURL returns a piece of a URL that is probably a mistake, or "". It is less certain than all that [InURL] finds.
func DebrisInURL(link string) string {
	if scheme, address, _ := strings.Cut(link, ":"); scheme == "mailto" || scheme == "tel" {
		address, _, _ = strings.Cut(address, "?")
		local, domain, _ := strings.Cut(address, "@")
		// People do write from null@, for mail that nobody is to answer.
		if isNothing(domain) || isNothing(local) && (domain == "" || local == "undefined" || local == "None") {
			return address
		}
		return ""
	}
	for start, end, inPath := 0, 0, true; start < len(link); start = end + 1 {
		for end = start; end < len(link) && !separates[link[end]]; {
			end++
		}
		if start == 0 || start == end {
			continue
		}
		piece, opener := link[start:end], link[start-1]
		inPath = inPath && opener != '?'
		isHost := strings.HasSuffix(link[:start], "://")
		if (opener == '/' || opener == '=') && isPrinted(piece) || inPath && opener == '/' && isRouteParameter(piece) ||
			opener == '=' && piece == "undefined" || isHost && strings.HasSuffix(piece, "undefined") {
			return piece
		}
	}
	return ""
}

var separates = [256]bool{'/': true, '?': true, '&': true, '=': true, '#': true}

func isPrinted(piece string) bool {
	if piece == "%s" || piece == "%d" || piece == "%v" {
		return true
	}
	if !strings.ContainsAny(piece, "%'[(<") && piece != "Optional.empty" {
		return false
	}
	if decoded, err := url.PathUnescape(piece); err == nil {
		piece = decoded
	}
	for _, form := range printedForms {
		if strings.HasPrefix(piece, form) {
			return form != "b'" || strings.HasSuffix(piece, "'")
		}
	}
	return false
}

// isRouteParameter knows the :id of Express and Rails, and the [id] of Next.js.
func isRouteParameter(piece string) bool {
	name, ok := strings.CutPrefix(piece, ":")
	if !ok && len(piece) > 2 && piece[0] == '[' && piece[len(piece)-1] == ']' {
		name, ok = piece[1:len(piece)-1], true
	}
	return ok && name != "" && name[0] >= 'a' && !strings.ContainsFunc(name, func(r rune) bool { return r != '_' && (r|0x20 < 'a' || r|0x20 > 'z') })
}
