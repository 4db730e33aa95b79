// Package secrets finds the secrets of a record, so that every output hides the same values under the same tags.
package secrets

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// Of returns a masker that knows the secrets of a record. The record and the cache may be nil.
func Of(rec *record.Record, cache *lineage.Cache) *mask.Masker {
	if rec == nil {
		return mask.New()
	}
	m := OfMail(rec, cache)
	for _, step := range rec.Steps {
		for _, page := range step.Pages {
			m.LearnProse(page.Text)
		}
		if step.Expect != nil && step.Expect.Value != nil {
			want := step.Expect.Value
			key := want.Path[strings.LastIndexByte(want.Path, '.')+1:]
			m.LearnJSON(key, step.Value)
			m.LearnJSON(key, want.Want)
			m.LearnJSON(key, want.Unchanged)
		}
	}
	// Tags must not depend on the order in which lines happened to be read.
	ordered := *rec
	ordered.Evidence = slices.SortedStableFunc(slices.Values(rec.Evidence), func(a, b record.Evidence) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID))
	})
	mask.LearnValue(m, ordered)
	for _, attempt := range rec.Attempts {
		if len(attempt.Body) > 0 {
			LearnMail(m, lineage.NewMail(inbox.Message{Raw: attempt.Body}))
		}
	}
	m.Number()
	return m
}

// OfMail is [Of] for the secrets that the delivered mail shows by itself.
func OfMail(rec *record.Record, cache *lineage.Cache) *mask.Masker {
	m := mask.New()
	m.Keep(rec.TraceID)
	m.Keep(rec.Adopted...)
	for _, message := range rec.Messages {
		m.Keep(message.ID)
	}
	for _, message := range rec.Messages {
		LearnMail(m, cache.Mail(message))
	}
	return m
}

// LearnMail teaches a masker the tokens, passwords and one-time codes of a mail.
func LearnMail(m *mask.Masker, mail *lineage.Mail) {
	content := mail.Content()
	for _, link := range content.Links {
		m.Learn(link.URL)
		m.Learn(link.Wrapped)
	}
	for _, code := range content.Codes {
		m.Add(code, groupings(code)...)
	}
	m.LearnProse(content.Subject)
	m.LearnProse(content.Visible)
	if content.Text != content.Visible {
		m.LearnProse(content.Text)
	}
	mask.LearnValue(m, mail.Header())
}

// groupings returns a code as mail sets it: in equal groups, or with each digit in a box of its own.
func groupings(code string) []string {
	code = strings.ReplaceAll(code, "-", "")
	all := []string{code}
	for size := 1; size <= 4 && size < len(code); size++ {
		var groups []string
		for group := range slices.Chunk([]byte(code), size) {
			groups = append(groups, string(group))
		}
		for _, gap := range []string{" ", "-", "\u00a0", "\n", "\t"} {
			if len(code)%size == 0 {
				all = append(all, strings.Join(groups, gap))
			}
		}
	}
	return all
}
