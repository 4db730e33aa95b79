package prose

import (
	"strings"

	"golang.org/x/net/publicsuffix"
)

// Most i18n libraries print the key of a text that they lack. Hosts, files, events and code look much like keys.

var (
	// textParts end the key of a text.
	textParts = setOf(`subject title subtitle body greeting greetings heading headline header footer intro outro cta button btn label
		text message description signature salutation content preheader preview instructions closing signoff regards disclaimer
		paragraph line hello thanks welcome`)
	// catalogues start one.
	catalogues = setOf(`email emails mail mails mailer mailers messages notification notifications i18n lang locale translation
		translations common passwords validation labels buttons actions devise`)
	// objects start an expression in code.
	objects = setOf(`req res request response event payload data err error e document window this self props ctx com org net io java`)
	// endings are of files, and of hosts that no registry lists.
	endings = setOf(`test example invalid local localhost internal lan corp home svc html json yaml toml docx xlsx pptx jpeg webp heic
		tiff java conf lock properties blade twig`)
)

func isKey(before, word, after string, kind Kind) bool {
	if strings.HasSuffix(before, "/") || strings.HasSuffix(before, `\`) || strings.HasSuffix(before, ".") ||
		after != "" && strings.ContainsAny(after[:1], "(/=") {
		return false
	}
	segments := strings.FieldsFunc(word, func(r rune) bool { return r == '.' || r == ':' })
	parts := partsOf(word)
	if len(parts) < 2 || len(segments) > 1 && isHostOrFile(segments) || objects[strings.ToLower(segments[0])] {
		return false
	}
	named := textParts[strings.TrimRight(parts[len(parts)-1], "0123456789")]
	filed := catalogues[parts[0]] || strings.HasSuffix(segments[0], "_mailer")
	// "Thanks.Welcome" and "Subject:Welcome" only lack a space.
	if len(segments) == 2 && len(parts) == 2 && !strings.Contains(word, "_") && word != strings.ToLower(word) && word != strings.ToUpper(word) {
		return filed && named && strings.Contains(word, ".")
	}
	label := strings.HasPrefix(after, ":") && strings.TrimSpace(after[1:]) != "" && !strings.Contains(after, "://")
	alone := !label && isBare(before, after, kind)
	switch {
	case !strings.ContainsAny(word, "._:"): // camel case, or Fluent's hyphens
		return alone && named && word[0] >= 'a' && (len(parts) > 2 || kind == Subject)
	case alone && kind == Subject && !strings.Contains(before, "]"):
		return named || filed || len(segments) > 2
	case len(segments) == 1:
		return alone && named && (len(parts) > 2 || filed || textParts[parts[0]])
	case len(segments) == 2:
		isEvent := strings.HasSuffix(word, "ed") && parts[0] != "validation" // such as email.delivered
		return named && (alone || filed) || alone && filed && !isEvent
	case alone:
		return named || filed
	}
	return (named || filed && !namesSetting(before, after)) && !sentenceOf(before, after).isTechnical()
}

// isBare says whether nothing that could be a sentence stands beside a word. A tag may start a subject.
func isBare(before, after string, kind Kind) bool {
	if _, rest, tagged := strings.Cut(before, "]"); tagged && kind == Subject {
		before = rest
	}
	after, _, _ = strings.Cut(after, "http")
	return !strings.ContainsFunc(before+after, isWordRune)
}

var settingWords = setOf("set setting settings option property config configuration key flag event scope permission enable disable")

func namesSetting(before, after string) bool {
	s := sentenceOf(before, after)
	return settingWords[s.previous(0)] || settingWords[s.next] || s.next == "to"
}

func isHostOrFile(segments []string) bool {
	last := strings.ToLower(segments[len(segments)-1])
	if textParts[strings.TrimRight(last, "0123456789")] {
		return false
	}
	_, listed := publicsuffix.PublicSuffix("a." + last)
	return listed || len(last) <= 3 || endings[last] || isDigit(last[0])
}

// partsOf splits a name at its marks and at the humps of camel case, into lower case.
func partsOf(word string) []string {
	var spaced strings.Builder
	for i := range len(word) {
		hump := i > 0 && word[i] <= 'Z' && isLetter(word[i]) && word[i-1] >= 'a'
		if hump || !isAlphanumeric(word[i]) {
			spaced.WriteByte(' ')
		}
		if isAlphanumeric(word[i]) {
			spaced.WriteByte(word[i] | 0x20)
		}
	}
	return strings.Fields(spaced.String())
}
