package mailcheck

import (
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/facts"
	"github.com/sentproof/sentproof/internal/message/finding"
)

// TextFindings warns of a subject or a text that matched the mail less well than it seems.
func TextFindings(want record.MailExpectation, c inbox.Content) []inbox.Finding {
	found := CutFindings("subject", c.Subject, want.Subject)
	for _, part := range want.Contains {
		for _, body := range bodies(c) {
			if cut := CutFindings(body.place, body.words, part); cut != nil {
				found = append(found, cut...)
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
