package mask

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	codeListNames = []string{
		"recovery code", "backup code", "scratch code", "emergency code", "wiederherstellungscode", "backup-code",
		"codes de secours", "codes de récupération", "códigos de recupera", "códigos de respaldo",
	}
	listedCode = regexp.MustCompile(`\b\d{3,4}(?: \d{3,4}){1,3}\b|[A-Za-z0-9][A-Za-z0-9-]{5,}`)
)

func namesCodeList(lower string) bool {
	return slices.ContainsFunc(codeListNames, func(name string) bool { return strings.Contains(lower, name) })
}

// learnCodeLists finds recovery codes in a text that speaks of them. They share
// one label, so they are known by being of one length with no words between them.
func (m *Masker) learnCodeLists(text string) {
	var list []string
	end := 0
	for _, at := range listedCode.FindAllStringIndex(text, -1) {
		code := text[at[0]:at[1]]
		if isWord(code) && isUpper(code[0]) && isLower(code[1]) {
			continue
		}
		if len(list) > 0 && (len(code) != len(list[0]) || strings.ContainsFunc(text[end:at[0]], unicode.IsLetter)) {
			m.addCodeList(list)
			list = nil
		}
		list, end = append(list, code), at[1]
	}
	m.addCodeList(list)
}

// addCodeList allows for codes that happen to be all letters, if two others are not.
func (m *Masker) addCodeList(list []string) {
	if len(slices.DeleteFunc(slices.Clone(list), isWord)) >= 2 {
		for _, code := range list {
			m.Add(code)
		}
	}
}
