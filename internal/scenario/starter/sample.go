package starter

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/transport/mailsource"
)

const (
	// maxSamples is how many kinds of mail a draft has steps for.
	maxSamples = 10
	// maxWords is the length of a phrase that a step looks for.
	maxWords = 8
)

// sample is one mail, which stands for all of its kind.
type sample struct {
	inbox.Content
	recipients []string
	// subject is the part of Subject that the next such mail will have too.
	subject string
	time    time.Time
	order   int
}

func byAge(a, b sample) int { return cmp.Or(a.time.Compare(b.time), a.order-b.order) }

// readSamples returns the latest mail of each of the latest kinds, the oldest first.
func readSamples(ctx context.Context, source string, stdin io.Reader) ([]sample, error) {
	latest, count := map[string]sample{}, 0
	for batch, err := range mailsource.Read(ctx, []string{source}, stdin) {
		if err != nil {
			return nil, err
		}
		for _, m := range batch.Messages {
			count++
			s := sample{Content: m.Decode(), recipients: m.Recipients(), order: count}
			s.subject, s.time = s.steadyPhrase(s.Subject), cmp.Or(m.Received, s.Date)
			if known, ok := latest[s.subject]; !ok || byAge(known, s) < 0 {
				latest[s.subject] = s
			}
			if len(latest) > maxSamples {
				delete(latest, slices.MinFunc(slices.Collect(maps.Values(latest)), byAge).subject)
			}
		}
	}
	if count == 0 {
		return nil, errors.New("there is no mail to draft from: make the application send one first")
	}
	return slices.SortedFunc(maps.Values(latest), byAge), nil
}

var (
	// changing is a word that will be another in the next mail: a number, an address, a link, or a value that was not filled in.
	changing = regexp.MustCompile(`\pN|@|://|www\.|[{}<>]`)
	letters  = regexp.MustCompile(`\pL+`)
)

// steadyPhrase returns the longest run of a line's words that does not depend on the recipient or the occasion.
func (s sample) steadyPhrase(line string) string {
	personal := slices.Clone(s.Codes)
	for _, address := range s.recipients {
		local, _, _ := strings.Cut(address, "@")
		personal = append(personal, letters.FindAllString(local, -1)...)
	}
	isPersonal := func(word string) bool {
		return slices.ContainsFunc(personal, func(own string) bool { return strings.EqualFold(own, strings.Trim(word, ",.:;!?")) })
	}
	var longest, run []string
	for _, word := range strings.Fields(line) {
		if changing.MatchString(word) || isPersonal(word) {
			run = nil
		} else if run = append(run, word); len(run) > len(longest) {
			longest = run
		}
	}
	return strings.Trim(strings.Join(longest[:min(len(longest), maxWords)], " "), " ,.:;!?#-–([")
}

// bodyPhrase returns the first steady phrase of the body that is long enough to tell the mail from others.
func (s sample) bodyPhrase() string {
	for line := range strings.Lines(s.Visible) {
		if phrase := s.steadyPhrase(line); strings.Count(phrase, " ") >= 2 {
			return phrase
		}
	}
	return ""
}
