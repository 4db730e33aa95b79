package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/mail"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/dkimkey"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
	"github.com/sentproof/sentproof/internal/verdict/mailcheck"
)

// Mail expects a delivery, and claims it. Texts are matched as case-blind
// substrings of the decoded, visible text, with white space folded.
type Mail struct {
	// To is an envelope recipient, whole and case-blind. Empty means anyone.
	To string
	// Also are further recipients of the same message. Bcc are too, and must not be in its headers.
	Also, Bcc []string
	// From is the address of the From header.
	From    string
	Subject string
	// Contains are texts that the body must show.
	Contains []string
	// Headers must be there with exactly these values.
	Headers map[string]string
	// Count is how many such messages must come. The default is one.
	Count int
	// Within overrides [Options.Within].
	Within time.Duration

	// The fields above choose the mail. Those below check the mail that was chosen.

	// NotContains are texts that must be in neither the subject nor any body, hidden text and links included.
	NotContains []string
	// Matches are RE2 patterns that the visible text must match.
	Matches []string
	// Attachments are all that the mail must have, in any order, inline images
	// aside. If nil they are not checked, and if empty there must be none.
	Attachments []Attachment
}

// Attachment is one attachment that a [Mail] must have. The fields that are set must match.
type Attachment struct {
	// Filename is a glob, such as "invoice-*.pdf".
	Filename    string
	ContentType string
	// SHA256 is the hash of the decoded bytes, in hex.
	SHA256 string
	// Contains and NotContains read text, CSV, calendars and PDF. An attachment that cannot be read is unknown.
	Contains, NotContains []string
}

// claimedMail is a message with the recipient for whom a step looks at it.
type claimedMail struct {
	inbox.Message
	decoded   *lineage.Mail
	recipient string
}

func (m *claimedMail) content() inbox.Content { return m.decoded.Content() }

func (m *claimedMail) hosted() bool { return judge.Hosted(m.Message) }

func bare(address string) string {
	if parsed, err := mail.ParseAddress(address); err == nil {
		address = parsed.Address
	}
	return strings.ToLower(strings.TrimSpace(address))
}

func bareAll(addresses []string) []string {
	var list []string
	for _, address := range addresses {
		list = append(list, bare(address))
	}
	return list
}

func excerpt(text string) string { return strconv.Quote(wording.Excerpt(text, 240)) }

func (m Mail) expectation() record.MailExpectation {
	want := record.MailExpectation{
		To: bare(m.To), Also: bareAll(m.Also), Bcc: bareAll(m.Bcc), From: bare(m.From), Subject: m.Subject,
		Contains: m.Contains, Headers: m.Headers, Count: m.Count, NotContains: m.NotContains, Matches: m.Matches,
	}
	if m.Attachments != nil {
		want.Attachments = make([]record.AttachmentExpectation, len(m.Attachments))
		for i, attachment := range m.Attachments {
			want.Attachments[i] = record.AttachmentExpectation(attachment)
		}
	}
	return want
}

// Validate says what keeps the step from being done, if anything.
func (m Mail) Validate() error {
	if m.Count < 0 {
		return fmt.Errorf("the count is %d; to expect none, use a no_mail step", m.Count)
	}
	if slices.ContainsFunc(m.NotContains, func(text string) bool { return strings.TrimSpace(text) == "" }) {
		return errors.New("not_contains has an empty text, which every mail contains")
	}
	for _, pattern := range m.Matches {
		if _, err := regexp.Compile(pattern); err != nil {
			return fmt.Errorf("matches: %w", err)
		}
	}
	return mailcheck.ValidateAttachments(m.expectation().Attachments)
}

func (Mail) kind() record.StepKind { return record.StepMail }

func (m Mail) do(ctx context.Context, a *stepRun) {
	want := m.expectation()
	a.Step.Name = "mail to " + cmp.Or(want.To, "anyone")
	if err := m.Validate(); err != nil {
		a.misused("%v", err)
		return
	}
	a.Step.Expect = &record.Expectation{Mail: &want}
	a.found = a.awaitMail(ctx, m)
	for _, found := range a.found {
		a.mail = found
		a.Messages = append(a.Messages, found.Message)
		a.Step.Findings = append(a.Step.Findings, a.dkimFindings(found.Message)...)
		judge.CheckMail(&a.subs, a.policy, want, found.decoded)
	}
	judge.CheckFindings(&a.subs, a.policy, a.Step.Findings)
}

// mailSearch is a mail step's look for its mail.
type mailSearch struct {
	*stepRun
	want  record.MailExpectation
	found []*claimedMail
	// compared holds the messages that have been held against the expectation.
	compared map[string]bool
}

func (s *mailSearch) done() bool { return len(s.found) >= max(s.want.Count, 1) }

// claimFrom takes what fits of the candidates.
func (s *mailSearch) claimFrom(candidates []*lineage.Mail) {
	for _, m := range candidates {
		if s.done() {
			return
		}
		if s.compared[m.Message.ID] || len(s.unclaimed(m.Message, s.want.To)) == 0 {
			continue
		}
		s.compared[m.Message.ID] = true
		if difference, _ := judge.CompareMail(s.want, m); difference != judge.Same {
			continue
		}
		for !s.done() {
			taken := s.claim(s.want, m.Message)
			if taken == nil {
				break
			}
			s.Step.Claims = append(s.Step.Claims, taken...)
			s.found = append(s.found, &claimedMail{m.Message, m, taken[0].Recipient})
		}
	}
}

// takeBySeededAddress makes the run's own a mail on a server that fits the step and has no trace at all.
// An untouched application that writes to a seeded account gives no other way to tell.
func (s *mailSearch) takeBySeededAddress() bool {
	for _, m := range s.view.Strays().Messages {
		if slices.Contains(m.Recipients(), s.want.To) && len(m.TraceIDs(s.options.TraceHeaders...)) == 0 {
			if difference, _ := judge.CompareMail(s.want, s.decoded.Mail(m)); difference == judge.Same {
				s.view.Take(m.ID)
				s.caveat(record.CaveatNotChecked, "whether the mail to "+s.want.To+" is this run's: it has no trace, and others may use that address")
				return true
			}
		}
	}
	return false
}

// awaitMail claims the mail as it comes, and says whether all of it did.
func (a *stepRun) awaitMail(ctx context.Context, m Mail) []*claimedMail {
	s := &mailSearch{stepRun: a, want: m.expectation(), compared: map[string]bool{}}
	mine, others := a.view.Whose(s.want.To)
	seeded := a.feed != nil && s.want.To != "" && !mine && !others
	if seeded {
		defer a.view.HearOf(s.want.To)()
	}
	began := time.Now()
	_, err := a.await(ctx, a.within(m.Within), func(seen engine.Seen) bool {
		s.claimFrom(a.openMail(seen, s.want.To))
		for seeded && !s.done() && s.takeBySeededAddress() {
			s.claimFrom(a.openMail(a.view.Look(), s.want.To))
		}
		return s.done() || !a.actsUnseen && a.isDrained(seen)
	})

	want, got := judge.DescribeMail(s.want), "no such mail"
	if len(s.found) > 0 {
		got = judge.DescribeClaims(s.want, len(s.found), s.found[0].recipient, s.found[0].decoded)
	}
	a.Step.Recipients = slices.Concat([]string{s.want.To}, s.want.Also, s.want.Bcc)
	switch {
	case s.done():
		a.noteDelay(time.Since(began))
		a.pass(want, got)
	case err != nil:
		a.unknown(want, err.Error())
	default:
		a.Step.Absent = true
		s.explainAbsence(want, got)
	}
	return s.found
}

// explainAbsence tells of the mail that came nearest. One that differs only in its body is the wanted mail, and wrong.
func (s *mailSearch) explainAbsence(want, got string) {
	type miss struct {
		mail       *lineage.Mail
		difference judge.Difference
		why        string
	}
	var misses []miss
	for _, m := range s.openMail(s.view.Look(), "") {
		if difference, why := judge.CompareMail(s.want, m); difference != judge.Same && len(s.unclaimed(m.Message, "")) > 0 {
			misses = append(misses, miss{m, difference, why})
		}
	}
	slices.SortStableFunc(misses, func(a, b miss) int { return cmp.Compare(a.difference, b.difference) })

	check := s.unknown(want, got)
	check.Next = s.adviceOnAbsence(len(misses) > 0)
	if len(misses) > 0 && misses[0].difference < judge.OtherRecipient {
		nearest := misses[0]
		if left := s.unclaimed(nearest.mail.Message, s.want.To); len(left) > 0 {
			check.Got = fmt.Sprintf("a mail came with the subject %q, but %s", nearest.mail.Header().Get("Subject"), nearest.why)
			if len(s.found) > 0 {
				check.Got = got + "; then " + check.Got
			}
			if misses = misses[1:]; nearest.difference == judge.OtherBody {
				s.Step.Mismatched = left[:1]
				check.Status, check.Next = record.Fail, "the mail was delivered with another body: mend its template or data, or the step"
			}
		}
	}
	var notes []string
	for _, m := range misses {
		notes = append(notes, nearMiss(m.mail.Message)+": "+m.why)
	}
	s.remark(notes...)
	s.remarkOnStrays()
}

func nearMiss(m inbox.Message) string {
	return fmt.Sprintf("a message went to %s, subject %q", strings.Join(m.Recipients(), ", "), m.Header().Get("Subject"))
}

func (a *stepRun) adviceOnAbsence(hasNearMiss bool) string {
	seen := a.view.Look()
	switch {
	case hasNearMiss, len(a.strays().Messages) > 0:
		return "compare the near misses with what the step wants"
	case slices.ContainsFunc(seen.Attempts, func(attempt inbox.Attempt) bool { return len(attempt.Held) > 0 }):
		return "the provider holds a scheduled mail: advance the clock until it is due"
	case slices.ContainsFunc(seen.Attempts, func(attempt inbox.Attempt) bool { return len(attempt.Failures) > 0 }):
		return "see how the sender takes the failed attempts"
	case len(seen.Attempts) == 0 && !a.sink.relayed():
		return "nothing of this run has reached the sink: check that the application sends to " + a.SMTPAddr()
	default:
		return "see whether the sender still has it queued; a drained step would confirm its absence"
	}
}

func (a *stepRun) remarkOnStrays() {
	strays := a.strays()
	var notes []string
	for _, message := range strays.Messages {
		notes = append(notes, nearMiss(message)+", with no test's address or trace; use Address, or adopt its trace")
	}
	for _, attempt := range strays.Attempts {
		for _, failure := range attempt.Failures {
			notes = append(notes, judge.DescribeFailure(attempt, failure)+" (it names no test)")
		}
	}
	a.remark(notes...)
}

// dkimFindings are errors, since whoever gives keys expects a good signature.
func (a *stepRun) dkimFindings(message inbox.Message) []inbox.Finding {
	if len(a.options.DKIMKeys) == 0 || judge.Hosted(message) {
		return nil
	}
	findings := message.VerifyDKIM(dkimkey.Lookup(a.options.DKIMKeys, nil))
	for i, f := range findings {
		if f.Severity == inbox.SeverityWarning {
			findings[i].Severity = inbox.SeverityError
		}
	}
	return findings
}
