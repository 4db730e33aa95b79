package mailcheck

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/facts"
	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/htmltext"
)

// TextFindings warns of a subject or a text that matched the mail less well than it seems.
func TextFindings(want record.MailExpectation, c inbox.Content) []inbox.Finding {
	var found []inbox.Finding
	if whole := cutNumber(c.Subject, want.Subject); whole != "" {
		found = append(found, warning(finding.NumberCut, "subject", "%q matched only as a part of %q", want.Subject, whole))
	}
	for _, part := range want.Contains {
		for _, body := range bodies(c) {
			if whole := cutNumber(body.words, part); whole != "" {
				found = append(found, warning(finding.NumberCut, body.place, "%q matched only as a part of %q", part, whole))
				break
			}
		}
		if Shows(c.Text, part) && !Shows(c.Visible, part) && !slices.ContainsFunc(c.Links, func(l inbox.Link) bool { return htmlLinkShows(l, part) }) {
			f := warning(finding.PartsDiffer, "html", "%q is in the plain part, but not in the HTML that most readers see", part)
			f.Remedy = "Render both parts from the same data."
			found = append(found, f)
		}
	}
	return append(found, amountsDiffer(c)...)
}

// amountsDiffer warns of a plain part and HTML that disagree on money. One that only says less is a summary.
func amountsDiffer(c inbox.Content) []inbox.Finding {
	if c.HTML == "" || c.Text == "" {
		return nil
	}
	inText := facts.Amounts(c.Text)
	if len(inText) == 0 {
		return nil
	}
	inHTML := facts.Amounts(c.Visible)
	onlyText, onlyHTML := lacking(c.Visible, inText), lacking(c.Text, inHTML)
	if (onlyText == nil || onlyHTML == nil) && (len(inText) != len(inHTML) || onlyText == nil && onlyHTML == nil) {
		return nil
	}
	place, other, only := "html", "the plain part", onlyHTML
	if only == nil {
		place, other, only = "text", "the HTML", onlyText
	}
	f := warning(finding.PartsDiffer, place, "%q has an amount that %s does not give", only.Sentence(), other)
	f.Remedy = "Render both parts from the same data."
	return []inbox.Finding{f}
}

// lacking returns the first of the amounts whose value a text does not have, or nil.
func lacking(text string, amounts []facts.Fact) *facts.Fact {
	var values facts.Set
	values.Add(text, facts.Source{})
	for _, answer := range values.Ask(amounts, 0) {
		if answer.Given == nil {
			return &answer.Fact
		}
	}
	return nil
}

func htmlLinkShows(l inbox.Link, part string) bool {
	return l.Source == inbox.SourceHTML && l.Role != inbox.RoleHidden && (Shows(l.URL, part) || Shows(l.Wrapped, part) || Shows(l.Text, part))
}

var (
	endsInDigit     = regexp.MustCompile(`\p{Nd}$`)
	startsWithDigit = regexp.MustCompile(`^\p{Nd}`)
	numberBefore    = regexp.MustCompile(`(?:\p{Nd}+[.,'’]?)+$`)
	numberAfter     = regexp.MustCompile(`^(?:[.,'’]?\p{Nd}+)+`)
	zeroFraction    = regexp.MustCompile(`^[.,]00?$`)
)

// cutNumber returns the part with the rest of its number, if every match of it cuts a number in two.
func cutNumber(text, part string) (whole string) {
	const reach = 40
	part = htmltext.Fold(part)
	opens, closes := startsWithDigit.MatchString(part), endsInDigit.MatchString(part)
	if !opens && !closes {
		return ""
	}
	text = htmltext.Fold(text)
	for from := 0; ; {
		i := strings.Index(text[from:], part)
		if i < 0 {
			return whole
		}
		start, end := from+i, from+i+len(part)
		var before, after string
		if opens {
			before = numberBefore.FindString(text[max(start-reach, 0):start])
		}
		if closes {
			after = numberAfter.FindString(text[end:min(end+reach, len(text))])
		}
		if before == "" && (after == "" || zeroFraction.MatchString(after)) {
			return ""
		}
		if whole == "" {
			whole = before + part + after
		}
		from = start + 1
	}
}
