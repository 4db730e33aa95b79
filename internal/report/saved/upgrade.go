package saved

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// upgradeCaveats types the caveats of the first release, which were only notes with a certain beginning.
func upgradeCaveats(checks []record.Check) {
	for i := range checks {
		check := &checks[i]
		if len(check.Caveats) > 0 {
			continue
		}
		for _, note := range check.Notes {
			if finding, ok := strings.CutPrefix(note, "warning "); ok {
				rule, text, _ := strings.Cut(finding, " ")
				check.Caveats = append(check.Caveats, record.Caveat{Kind: record.CaveatWarning, Rule: rule, Text: text})
			} else if text, ok := strings.CutPrefix(note, "not checked: "); ok {
				check.Caveats = append(check.Caveats, record.Caveat{Kind: record.CaveatNotChecked, Text: text})
			}
		}
	}
}

// hashedSecrets returns all that the first release could have masked in the mail, by the tag that it gave each: a keyed hash.
func hashedSecrets(rec *record.Record, cache *lineage.Cache) map[string]string {
	sum := sha256.New()
	for _, m := range rec.Messages {
		sum.Write(m.Raw)
	}
	mac := hmac.New(sha256.New, sum.Sum(nil))
	byTag := map[string]string{}
	for _, m := range rec.Messages {
		for _, text := range mailTexts(cache.Mail(m)) {
			for _, candidate := range candidates(text) {
				plain, _ := url.PathUnescape(candidate) // or else it is empty
				for _, secret := range []string{candidate, plain, url.QueryEscape(plain)} {
					mac.Reset()
					mac.Write([]byte(secret))
					byTag[fmt.Sprintf("m%x", mac.Sum(nil)[:8])] = secret
				}
			}
		}
	}
	return byTag
}

// candidates returns the values of keys, the words, and the parts of URLs.
func candidates(text string) []string {
	found := mask.Find(text)
	parts := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`/?&=#,;:()[]{}<>\\", r) })
	for _, word := range slices.Concat(parts, strings.Fields(text)) {
		found = append(found, strings.TrimRight(word, ".,;:)]}'`"))
	}
	for line := range strings.Lines(text) {
		_, rest, _ := strings.Cut(line, ": ")
		found = append(found, strings.TrimRight(rest, "\r\n"))
	}
	return found
}
