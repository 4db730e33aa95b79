package harness

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/mail"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/htmltext"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/capture"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// claimedMail is a message with the recipient for whom a step looks at it.
type claimedMail struct {
	inbox.Message
	recipient string
	content   func() inbox.Content
}

// hosted says that the provider would have written the content, so it is not known.
func (m *claimedMail) hosted() bool { return m.Provider != nil && m.Provider.Template != "" }

func bare(address string) string {
	if parsed, err := mail.ParseAddress(address); err == nil {
		address = parsed.Address
	}
	return strings.ToLower(strings.TrimSpace(address))
}

func bareAll(addresses []string) []string {
	list := make([]string, len(addresses))
	for i, address := range addresses {
		list[i] = bare(address)
	}
	return list
}

func shows(text, part string) bool { return strings.Contains(htmltext.Fold(text), htmltext.Fold(part)) }

func excerpt(text string) string {
	return fmt.Sprintf("%q", wording.Shorten(strings.Join(strings.Fields(wording.Shorten(text, 4000)), " "), 240))
}

func (Mail) kind() record.StepKind { return record.StepMail }

func (m Mail) do(ctx context.Context, a *act) {
	a.Step.Name = "mail to " + cmp.Or(bare(m.To), "anyone")
	if m.Count < 0 {
		a.misused("the count is %d; to expect none, use a no_mail step", m.Count)
		return
	}
	for _, found := range a.awaitMail(ctx, m) {
		a.mail, a.claims, a.Messages = found, append(a.claims, found), append(a.Messages, found.Message)
		a.checkMessage(m, found)
	}
}

func (m Mail) describe() string {
	text := "one mail"
	if m.Count > 1 {
		text = fmt.Sprintf("%d mails", m.Count)
	}
	for _, part := range [][2]string{
		{" to ", m.To}, {", also to ", strings.Join(m.Also, ", ")}, {", Bcc ", strings.Join(m.Bcc, ", ")}, {", from ", m.From},
	} {
		if part[1] != "" {
			text += part[0] + part[1]
		}
	}
	if m.Subject != "" {
		text += fmt.Sprintf(", subject %q", m.Subject)
	}
	for _, part := range m.Contains {
		text += fmt.Sprintf(", showing %q", part)
	}
	for _, name := range slices.Sorted(maps.Keys(m.Headers)) {
		text += fmt.Sprintf(", %s: %s", name, m.Headers[name])
	}
	return text
}

// differs says how a message is not the one expected, or "" if it is.
func (m Mail) differs(message *claimedMail) string {
	recipients := message.Recipients()
	for _, to := range slices.Concat([]string{m.To}, m.Also, m.Bcc) {
		if to != "" && !slices.Contains(recipients, to) {
			return "not to " + to
		}
	}
	header := message.Header()
	for _, name := range slices.Sorted(maps.Keys(m.Headers)) {
		if values := header.Values(name); !slices.Contains(values, m.Headers[name]) {
			return fmt.Sprintf("its %s is %q", name, values)
		}
	}
	if m.From != "" && bare(message.content().From) != bare(m.From) {
		return "it is from " + cmp.Or(message.content().From, "nobody")
	}
	if message.hosted() {
		return ""
	}
	if !shows(header.Get("Subject"), m.Subject) {
		return "the subject differs"
	}
	for _, part := range m.Contains {
		if content := message.content(); !shows(content.Visible, part) && !shows(content.Text, part) {
			return fmt.Sprintf("it does not show %q, but %s", part, excerpt(content.Visible))
		}
	}
	return ""
}

// awaitMail claims the mail as it comes, and makes a point of whether all of it did.
func (a *act) awaitMail(ctx context.Context, m Mail) []*claimedMail {
	m.To, m.Also, m.Bcc = bare(m.To), bareAll(m.Also), bareAll(m.Bcc)
	began, count := time.Now(), max(m.Count, 1)
	var found []*claimedMail
	var misses []string
	looked := map[string]bool{}
	_, err := a.await(ctx, a.within(m.Within), func(seen capture.Seen) bool {
		for _, message := range seen.Messages {
			if looked[message.ID] || len(found) == count {
				continue
			}
			looked[message.ID] = true
			if len(a.unclaimed(message, "")) == 0 {
				continue
			}
			candidate := &claimedMail{Message: message, content: sync.OnceValue(message.Decode)}
			if why := m.differs(candidate); why != "" {
				misses = append(misses, nearMiss(message)+": "+why)
				continue
			}
			for len(found) < count {
				recipient, ok := a.claim(m, message)
				if !ok {
					break
				}
				found = append(found, &claimedMail{message, recipient, candidate.content})
			}
		}
		return len(found) == count || !a.actsUnseen && a.isDrained(seen)
	})

	got := "no such mail"
	if len(found) > 0 {
		got = fmt.Sprintf("mail to %s, subject %q", found[0].recipient, found[0].Header().Get("Subject"))
		if count > 1 {
			got = fmt.Sprintf("%d of %d, the first a %s", len(found), count, got)
		}
	}
	a.Step.Recipients = slices.Concat([]string{m.To}, m.Also, m.Bcc)
	switch {
	case len(found) == count:
		a.widenWindow(time.Since(began))
		a.pass(m.describe(), got)
	case err != nil:
		a.unknown(m.describe(), err.Error())
	default:
		a.Step.Absent = true
		a.unknown(m.describe(), got).Next = a.adviceOnAbsence(misses)
		a.remark(misses...)
		a.remarkOnStrays()
	}
	return found
}

func nearMiss(m inbox.Message) string {
	return fmt.Sprintf("a message went to %s, subject %q", strings.Join(m.Recipients(), ", "), m.Header().Get("Subject"))
}

// claim takes one unclaimed delivery of a message, with those of its further recipients.
func (a *act) claim(m Mail, message inbox.Message) (recipient string, ok bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	further := slices.Concat(m.Also, m.Bcc)
	var wanted []record.Delivery
	for _, d := range judge.Deliveries(message) {
		switch {
		case d.Recipient != m.To && slices.Contains(further, d.Recipient):
			if a.claimed[d] {
				return "", false
			}
			wanted = append(wanted, d)
		case !ok && !a.claimed[d] && (m.To == "" || m.To == d.Recipient):
			recipient, ok, wanted = d.Recipient, true, append(wanted, d)
		}
	}
	if ok {
		for _, d := range wanted {
			a.claimed[d] = true
		}
		a.Step.Claims = append(a.Step.Claims, wanted...)
	}
	return recipient, ok
}

// unclaimed returns a message's unclaimed deliveries to a recipient, or to anyone.
func (r *Run) unclaimed(message inbox.Message, to string) []record.Delivery {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(judge.Deliveries(message), func(d record.Delivery) bool { return r.claimed[d] || to != "" && d.Recipient != to })
}

func (a *act) adviceOnAbsence(misses []string) string {
	seen := a.view.Look()
	switch {
	case len(misses) > 0, len(a.strays().Messages) > 0:
		return "compare the near misses with what the step wants"
	case slices.ContainsFunc(seen.Attempts, func(attempt inbox.Attempt) bool { return len(attempt.Failures) > 0 }):
		return "see how the sender takes the failed attempts"
	case len(seen.Attempts) == 0 && !a.sink.outlet.IsMailbox():
		return "nothing of this run has reached the sink: check that the application sends to " + a.SMTPAddr()
	default:
		return "see whether the sender still has it queued; a drained step would confirm its absence"
	}
}

// strays is what came meanwhile and names no test. A mailbox's other mail is private.
func (r *Run) strays() capture.Seen {
	if r.sink.outlet.IsMailbox() {
		return capture.Seen{}
	}
	return r.view.Nearby()
}

func (a *act) remarkOnStrays() {
	nearby := a.strays()
	var notes []string
	for _, message := range nearby.Messages {
		notes = append(notes, nearMiss(message)+", with no test's address or trace; use Address, or adopt its trace")
	}
	for _, attempt := range nearby.Attempts {
		for _, failure := range attempt.Failures {
			notes = append(notes, judge.DescribeFailure(attempt, failure)+" (it names no test)")
		}
	}
	a.remark(notes...)
}

// checkMessage looks at a claimed message for what is broken in it.
func (a *act) checkMessage(m Mail, message *claimedMail) {
	content := message.content()
	for _, to := range bareAll(m.Bcc) {
		if slices.Contains(bareAll(slices.Concat(content.To, content.Cc)), to) || shows(message.Header().Get("Bcc"), to) {
			a.fail(to+" as a blind copy", "the headers show "+to).Next = "name a Bcc recipient in the envelope only"
		}
	}
	if p := message.Provider; p != nil && p.Scheduled != "" {
		a.remark(judge.NotChecked + "when the mail arrives, since the provider was asked to hold it until " + p.Scheduled)
	}
	if message.hosted() {
		if m.Subject != "" || len(m.Contains) > 0 {
			a.unknown(m.describe(), "the provider hosts its template "+message.Provider.Template+", so its content is not known").Next =
				"render the mail in the application, or expect only its recipients"
		}
		return
	}
	findings := slices.Concat(content.Findings, a.dkimFindings(message.Message))
	for _, f := range judge.Errors(findings, a.options.Waive) {
		a.fail("a message that is not broken", describeFinding(f)).Next = f.Remedy + " Or waive the rule " + f.Rule + "."
	}
	var warnings []string
	for _, f := range findings {
		if f.Severity == inbox.SeverityWarning && !slices.Contains(a.options.Waive, f.Rule) && len(a.claims) == 1 {
			warnings = append(warnings, judge.Warning+describeFinding(f))
		}
	}
	a.remark(warnings...)
}

func describeFinding(f inbox.Finding) string {
	return fmt.Sprintf("%s (%s): %s", f.Rule, f.Place, f.Message)
}

// dkimFindings are errors, since whoever gives keys expects a good signature.
func (a *act) dkimFindings(message inbox.Message) []inbox.Finding {
	if len(a.options.DKIMKeys) == 0 {
		return nil
	}
	findings := message.VerifyDKIM(finding.DKIMKeys(a.options.DKIMKeys, nil))
	for i, f := range findings {
		if f.Severity == inbox.SeverityWarning {
			findings[i].Severity = inbox.SeverityError
		}
	}
	return findings
}
