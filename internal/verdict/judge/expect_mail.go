package judge

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
	"github.com/sentproof/sentproof/internal/verdict/mailcheck"
)

// maxExcerpt is how much of a mail's text a failure shows.
const maxExcerpt = 240

// Difference says how far a mail is from being the expected one.
type Difference int

// The differences, nearest first.
const (
	Same Difference = iota
	OtherBody
	OtherHeader
	OtherRecipient
)

// DescribeMail says what a mail step waits for.
func DescribeMail(want record.MailExpectation) string {
	text := "one mail"
	if want.Count > 1 {
		text = fmt.Sprintf("%d mails", want.Count)
	}
	for _, part := range [][2]string{
		{" to ", want.To}, {", also to ", strings.Join(want.Also, ", ")}, {", Bcc ", strings.Join(want.Bcc, ", ")}, {", from ", want.From},
	} {
		if part[1] != "" {
			text += part[0] + part[1]
		}
	}
	if want.Subject != "" {
		text += fmt.Sprintf(", subject %q", want.Subject)
	}
	for _, part := range want.Contains {
		text += fmt.Sprintf(", showing %q", part)
	}
	for _, name := range slices.Sorted(maps.Keys(want.Headers)) {
		text += fmt.Sprintf(", %s: %s", name, want.Headers[name])
	}
	return text
}

// Hosted says that the provider would have written a message's content, so it is not known.
func Hosted(m inbox.Message) bool { return m.Provider != nil && m.Provider.Template != "" }

// CompareMail says whether a step would choose a mail, and if not, why.
func CompareMail(want record.MailExpectation, m *lineage.Mail) (Difference, string) {
	recipients := m.Message.Recipients()
	for _, to := range slices.Concat([]string{want.To}, want.Also, want.Bcc) {
		if to != "" && !slices.Contains(recipients, to) {
			return OtherRecipient, "not to " + to
		}
	}
	for _, name := range slices.Sorted(maps.Keys(want.Headers)) {
		if values := m.Header().Values(name); !slices.Contains(values, want.Headers[name]) {
			return OtherHeader, fmt.Sprintf("its %s is %q", name, values)
		}
	}
	if want.From != "" && !strings.EqualFold(m.Content().From, want.From) {
		return OtherHeader, "it is from " + cmp.Or(m.Content().From, "nobody")
	}
	if Hosted(m.Message) {
		return Same, ""
	}
	if want.Subject != "" && !mailcheck.Shows(m.Header().Get("Subject"), want.Subject) {
		return OtherHeader, "the subject differs"
	}
	for _, part := range want.Contains {
		if content := m.Content(); !mailcheck.Shows(content.Visible, part) && !mailcheck.Shows(content.Text, part) {
			return OtherBody, fmt.Sprintf("it does not show %q, but %q", part, nearestPassage(content.Visible, part))
		}
	}
	return Same, ""
}

// nearestPassage returns the words of a text that are most like a part of it that is not there, or else its beginning.
func nearestPassage(text, part string) string {
	const context, mostWords = 3, 20_000
	words, wanted := strings.Fields(text), strings.Fields(strings.ToLower(part))
	words = words[:min(len(words), mostWords)]
	wanted = wanted[:min(len(wanted), maxExcerpt)]
	best, bestScore := 0, 2 // a shared letter or two says nothing
	found := false
	for i := range words {
		score := 0
		for j := 0; j < len(wanted) && i+j < len(words); j++ {
			score += commonPrefix(strings.ToLower(words[i+j]), wanted[j])
		}
		if score > bestScore {
			best, bestScore, found = i, score, true
		}
	}
	if !found {
		return wording.Excerpt(text, maxExcerpt)
	}
	return wording.Shorten(strings.Join(words[max(0, best-context):min(len(words), best+len(wanted)+context)], " "), 2*maxExcerpt)
}

func commonPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// DescribeClaims says which mail a step got: so many deliveries, of which this is the first.
func DescribeClaims(want record.MailExpectation, n int, recipient string, first *lineage.Mail) string {
	got := fmt.Sprintf("mail to %s, subject %q", recipient, first.Header().Get("Subject"))
	if want.Count > 1 {
		got = fmt.Sprintf("%d of %d, the first a %s", n, want.Count, got)
	}
	return got
}

// CheckMail looks at a mail that a step has chosen, for all that is broken in it or not as the step wants.
func CheckMail(subs *Subchecks, policy record.Policy, want record.MailExpectation, m *lineage.Mail) {
	content := m.Content()
	for _, to := range want.Bcc {
		shown := func(address string) bool { return strings.EqualFold(address, to) }
		if slices.ContainsFunc(slices.Concat(content.To, content.Cc), shown) || mailcheck.Shows(m.Header().Get("Bcc"), to) {
			subs.Add(record.Fail, to+" as a blind copy", "the headers show "+to).Next = "name a Bcc recipient in the envelope only"
		}
	}
	if p := m.Message.Provider; p != nil && p.Scheduled != "" && !policy.Clock {
		subs.Caveats = append(subs.Caveats, record.Caveat{
			Kind: record.CaveatNotChecked, Text: "when the mail arrives, since the provider was asked to hold it until " + p.Scheduled,
		})
	}
	if Hosted(m.Message) {
		if asksOfContent(policy, want) {
			got := "the provider hosts its template " + m.Message.Provider.Template + ", so its content is not known"
			subs.Add(record.Unknown, DescribeMail(want), got).Next = "render the mail in the application, or expect only its recipients"
		}
		return
	}
	checkTexts(subs, want, content)
	if want.Attachments != nil {
		subs.include(mailcheck.Attachments(want.Attachments, content))
	}
	if len(policy.LinkHosts) > 0 {
		subs.include(mailcheck.LinkHosts(policy.LinkHosts, content))
	}
	CheckFindings(subs, policy, slices.Concat(content.Findings, mailcheck.TextFindings(want, content)))
}

func asksOfContent(policy record.Policy, want record.MailExpectation) bool {
	return want.Subject != "" || len(want.Contains)+len(want.NotContains)+len(want.Matches)+len(policy.LinkHosts) > 0 || want.Attachments != nil
}

func checkTexts(subs *Subchecks, want record.MailExpectation, content inbox.Content) {
	for _, part := range want.NotContains {
		if place, text := whereShown(content, part); place != "" {
			got := fmt.Sprintf("%s has it: %q", place, nearestPassage(text, part))
			subs.Add(record.Fail, fmt.Sprintf("no %q in the mail", part), got).Next = "take it out of the template, or of the data that fills it"
		}
	}
	for _, pattern := range want.Matches {
		wanted := fmt.Sprintf("text that matches `%s`", pattern)
		re, err := regexp.Compile(pattern)
		switch {
		case err != nil:
			subs.Add(record.Unknown, wanted, err.Error()).Next = "correct the step"
		// HTML may break a line anywhere between two words.
		case !re.MatchString(content.Visible) && !re.MatchString(strings.Join(strings.Fields(content.Visible), " ")):
			start, _ := re.LiteralPrefix()
			got := fmt.Sprintf("it shows %q", nearestPassage(content.Visible, start))
			subs.Add(record.Fail, wanted, got).Next = "compare the mail's text with the pattern"
		}
	}
}

// whereShown names the part of a mail that has a text, with the words of that part.
func whereShown(content inbox.Content, part string) (place, text string) {
	for _, candidate := range [][2]string{{"the subject", content.Subject}, {"the body", content.Visible}, {"the plain part", content.Text}} {
		if mailcheck.Shows(candidate[1], part) {
			return candidate[0], candidate[1]
		}
	}
	// Inboxes show a hidden preheader as the preview, and a link shows where it leads.
	if text := textWithHidden(content.HTML); mailcheck.Shows(text, part) {
		return "hidden text", text
	}
	for _, link := range content.Links {
		if link.Source != inbox.SourceHeader && mailcheck.Shows(link.URL, part) {
			return "a link", link.URL
		}
	}
	return "", ""
}

func textWithHidden(source string) string {
	var text strings.Builder
	for n := range htmltext.Parse(source).Descendants() {
		if n.Type == html.TextNode && n.Parent.DataAtom != atom.Style && n.Parent.DataAtom != atom.Script {
			text.WriteString(n.Data + " ")
		}
	}
	return text.String()
}

// CheckFindings fails on errors, and on warnings too under a strict policy. Other warnings become caveats.
func CheckFindings(subs *Subchecks, policy record.Policy, findings []inbox.Finding) {
	for _, f := range findings {
		text := fmt.Sprintf("(%s): %s", f.Place, f.Message)
		switch {
		case fails(f, policy):
			want := "a message that is not broken"
			if f.Severity == inbox.SeverityWarning {
				want = "no warning, as strict asks"
			}
			subs.Add(record.Fail, want, f.Rule+" "+text).Next = f.Remedy + " Or waive the rule " + f.Rule + "."
		case f.Severity == inbox.SeverityWarning && !slices.Contains(policy.Waive, f.Rule):
			subs.Caveats = append(subs.Caveats, record.Caveat{Kind: record.CaveatWarning, Rule: f.Rule, Text: text})
		}
	}
}

func (c *judgement) mailByID() map[string]*lineage.Mail {
	mail := map[string]*lineage.Mail{}
	for _, m := range c.rec.Messages {
		mail[m.ID] = c.cache.Mail(m)
	}
	return mail
}

// matchMail returns nil unless the step got all its mail, and the record has it.
func (c *judgement) matchMail(step *record.Step, mail map[string]*lineage.Mail) (subs *Subchecks, masked bool) {
	want := *step.Expect.Mail
	further := slices.Concat(want.Also, want.Bcc)
	claims := where(step.Claims, func(d record.Delivery) bool { return d.Recipient == want.To || !slices.Contains(further, d.Recipient) })
	subs = &Subchecks{}
	if len(claims) < max(want.Count, 1) {
		if len(step.Checks) > 0 && step.Checks[0].Status != record.Pass {
			return nil, false
		}
		step.Absent, step.Recipients = true, slices.Concat([]string{want.To}, further)
		subs.Add(record.Unknown, DescribeMail(want), "no such mail")
		return subs, false
	}
	if slices.ContainsFunc(claims, func(d record.Delivery) bool { return mail[d.Message] == nil }) {
		subs.Add(record.Unknown, DescribeMail(want), claimIsGone)
		return subs, false
	}
	subs.Add(record.Pass, DescribeMail(want), DescribeClaims(want, len(claims), claims[0].Recipient, mail[claims[0].Message]))
	for _, claim := range claims {
		m := mail[claim.Message]
		masked = masked || bytes.Contains(m.Message.Raw, []byte(mask.Hidden))
		if difference, why := CompareMail(want, m); difference != Same {
			subs.Add(record.Fail, DescribeMail(want), "the mail that this step claimed is another: "+why).Next = "run the test again"
			continue
		}
		CheckMail(subs, c.rec.Policy, want, m)
	}
	CheckFindings(subs, c.rec.Policy, step.Findings)
	return subs, masked
}
