package view

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

// failedMail returns the IDs of the messages that the checks found fault with, duplicates aside.
func (b *builder) failedMail(verdict record.Verdict) map[string]bool {
	failed := map[string]bool{}
	var unasked []record.Check
	for _, check := range verdict.Checks {
		switch {
		case check.Status != record.Fail:
		case check.Step > 0 && check.Step <= len(b.rec.Steps):
			b.blameStep(check, failed)
		case judge.PieceAtFault(b.rec, check) == record.PieceMessage:
			unasked = append(unasked, check)
		}
	}
	if len(unasked) > 0 {
		b.blameNamed(unasked, verdict.Duplicates, failed)
	}
	return failed
}

func (b *builder) blameStep(check record.Check, failed map[string]bool) {
	step := b.rec.Steps[check.Step-1]
	deliveries := slices.Concat(step.Forbidden, step.Mismatched)
	for _, claim := range step.Claims {
		// Of the many mails that one step claims, its check may hold against few.
		if i, there := b.indexOf[claim.Message]; there && len(step.Claims) > 1 && step.Expect != nil && step.Expect.Mail != nil {
			var subs judge.Subchecks
			if judge.CheckMail(&subs, b.rec.Policy, *step.Expect.Mail, b.cache.Mail(b.rec.Messages[i])); subs.Summary().Status != record.Fail {
				continue
			}
		}
		deliveries = append(deliveries, claim)
	}
	for _, delivery := range deliveries {
		failed[delivery.Message] = true
	}
	if i := ReviewedMail(b.rec, check.Step-1); i >= 0 && (step.Kind == record.StepReview || steps.Of(step.Kind).NeedsMail) {
		failed[b.rec.Messages[i].ID] = true
	}
}

// blameNamed is for the judge's own checks, which name a mail by its recipient, or by the rule that it breaks.
// Of several mails to one person, the one that the checks say most about is taken.
func (b *builder) blameNamed(checks []record.Check, duplicates []record.Duplicate, failed map[string]bool) {
	copies := map[string]bool{}
	for _, group := range duplicates {
		for _, id := range group.Messages {
			copies[id] = true
		}
	}
	for _, check := range checks[:min(len(checks), maxMails)] {
		said := wording.Shorten(strings.Join(slices.Concat([]string{check.Got}, check.Notes, check.Extra), "\n"), maxShown)
		most, blamed := 1, []string(nil)
		for _, m := range b.rec.Messages {
			switch n := b.mentions(said, m); {
			case n > most:
				most, blamed = n, []string{m.ID}
			case n == most:
				blamed = append(blamed, m.ID)
			}
		}
		for _, id := range blamed {
			failed[id] = failed[id] || !copies[id]
		}
	}
}

// mentions counts the ways in which a text names a message.
func (b *builder) mentions(said string, m inbox.Message) int {
	mail := b.cache.Mail(m)
	names := func(text string) bool { return text != "" && strings.Contains(said, text) }
	n := 0
	for _, named := range []bool{
		slices.ContainsFunc(m.Recipients(), func(to string) bool { return names(" " + to) }),
		names(fmt.Sprintf("%q", b.masker.Text(mail.Header().Get("Subject")))),
		slices.ContainsFunc(mail.Header().Values("X-Template-Version"), func(v string) bool { return names("version " + v) }),
		slices.ContainsFunc(mail.Content().Findings, func(f inbox.Finding) bool { return names(b.masker.Text(f.Message)) }),
		slices.ContainsFunc(quoted.FindAllStringSubmatch(said, maxEntries), func(match []string) bool {
			return strings.Contains(mail.Content().Visible, match[1])
		}),
	} {
		if named {
			n++
		}
	}
	return n
}

var quoted = regexp.MustCompile(`"([^"\\]{8,})"`)
