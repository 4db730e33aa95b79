package maillink

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/phrase"
)

// reach is how many bytes on each side of a link may belong to its sentence.
const reach = 240

// fromText finds the URLs that a mail client would make clickable.
func fromText(text string, found *finding.List) []*Link {
	var links []*Link
	for at := 0; ; {
		i := strings.Index(text[at:], "://")
		if i < 0 {
			break
		}
		start, end := at+schemeStart(text[at:at+i]), at+i+len("://")
		rest, length := urlRest(text[end:], strings.HasSuffix(text[:start], "<"))
		if at = end + length; rest == "" || start == end-len("://") {
			continue
		}
		if !hasRoom(links, found) {
			break
		}
		link := newLink(sourceText, text[start:end]+rest, "")
		link.start, link.end = start, at
		links = append(links, link)
	}
	signature := strings.Index(text, "\n-- \n")
	describe(links, text, func(link *Link, before string) {
		link.Text = leadIn(before)
		link.inFooter = signature >= 0 && link.start > signature
	})
	return links
}

// schemeStart returns where the scheme that text ends in begins.
func schemeStart(text string) int {
	for _, web := range []string{"https", "http"} {
		if start := len(text) - len(web); start >= 0 && strings.EqualFold(text[start:], web) {
			return start
		}
	}
	word := text[len(strings.TrimRightFunc(text, isSchemeRune)):]
	return len(text) - len(strings.TrimLeft(word, "+-.0123456789"))
}

// urlRest reads what follows "://", and says how much of the text that took.
func urlRest(text string, angled bool) (rest string, length int) {
	if angled { // RFC 3986, appendix C: in angle brackets a URL may go on over lines
		if end := strings.IndexAny(text, "<> "); end > 0 && text[end] == '>' {
			return strings.ReplaceAll(text[:end], "\n", ""), end
		}
	}
	depth, previous := 0, '/'
	length = len(text)
	for i, r := range text {
		switch r {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		}
		foreign := r >= utf8.RuneSelf && r != utf8.RuneError &&
			(unicode.In(r, unicode.P, unicode.S, unicode.Cf) || r >= 0x2E80 && isAlphanumeric(previous))
		if depth < 0 || foreign || unicode.IsSpace(r) || strings.ContainsRune("<>\"`", r) {
			length = i
			break
		}
		previous = r
	}
	rest = strings.TrimRight(text[:length], ".,;:!?'*([|")
	return rest, len(rest)
}

// leadIn returns the words that introduce a URL, as in "Confirm: URL" and "[Confirm](URL)".
func leadIn(before string) string {
	trimmed := strings.TrimRight(before, " \t\n")
	words := strings.TrimRight(trimmed, " \n:：([<]")
	if words == trimmed {
		return ""
	}
	words = strings.Trim(phrase.LastSentence(words[strings.LastIndexAny(words, "\n[")+1:]), " \t*>-),")
	if utf8.RuneCountInString(words) > 80 {
		return ""
	}
	return words
}

// describe gives each link its sentence, which ends at the links on either side.
func describe(links []*Link, text string, each func(link *Link, before string)) {
	prose, from := 0, 0
	for i, link := range links {
		from = min(from, link.start)
		to := len(text)
		if i+1 < len(links) {
			to = max(link.end, links[i+1].start)
		}
		prose += len(strings.Trim(text[from:link.start], " \n|•·-"))
		before := strings.TrimLeft(text[max(from, link.start-reach):link.start], "\uFFFD") // it may start inside a character
		after, _, _ := strings.Cut(text[link.end:min(to, link.end+reach)], "\n")
		lineStart := strings.LastIndexByte(before, '\n')
		startsLine := (lineStart >= 0 || from == 0) && isDecoration(before[lineStart+1:])
		link.prose, link.alone = prose, startsLine && isDecoration(after) && (link.end+len(after) < to || to == len(text))

		lead := before
		switch {
		case startsLine: // the sentence above introduces it
			lead = strings.TrimRight(before, " \t\n.。<([")
			if link.Source != sourceText {
				lead = lead[strings.LastIndexByte(lead, '\n')+1:]
			}
		case link.Source != sourceText || strings.HasSuffix(strings.TrimRight(before, " "), "("):
			lead = before[lineStart+1:]
		}
		if link.end+len(after) == to && to < len(text) && strings.ContainsAny(after, ":([") && link.Source == sourceText {
			after = "" // it introduces the next link
		}
		if !startsLine || link.alone || link.Source == sourceText || pointers.In(link.label) {
			link.sentence = phrase.Of(phrase.LastSentence(lead) + " " + phrase.FirstSentence(after))
		} else {
			link.sentence = phrase.Of(phrase.FirstSentence(after))
		}
		if each != nil {
			each(link, before)
		}
		from = link.end
	}
}

func isDecoration(text string) bool { return !strings.ContainsFunc(text, unicode.IsLetter) }
