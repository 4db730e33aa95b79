package judge

import (
	"fmt"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
	"github.com/sentproof/sentproof/internal/verdict/mailcheck"
)

// claimedMail returns the messages that steps claimed, once each, in the record's order.
func (c *judgement) claimedMail() []*lineage.Mail {
	claimed := map[string]bool{}
	for d := range c.claimed {
		claimed[d.Message] = true
	}
	var mail []*lineage.Mail
	for _, m := range c.rec.Messages {
		if claimed[m.ID] {
			mail = append(mail, c.cache.Mail(m))
		}
	}
	return mail
}

// runWideChecks are about claimed mail, and need the whole run.
func (c *judgement) runWideChecks() []record.Check {
	mail := c.claimedMail()
	if len(mail) == 0 {
		return nil
	}
	var checks []record.Check
	found := mailcheck.RunFindings(c.rec, func(m inbox.Message) inbox.Content { return c.cache.Mail(m).Content() })
	var findings []inbox.Finding
	for _, m := range mail {
		findings = append(findings, found[m.Message.ID]...)
	}
	checks = append(checks, c.warningCheck("nobody's mail gives away another's", findings)...)
	if c.rec.Policy.Grounded != nil {
		checks = append(checks, c.groundedCheck(mail))
	}
	return checks
}

// warningCheck returns a check for the findings that are not waived, if there are any.
func (c *judgement) warningCheck(name string, findings []inbox.Finding) []record.Check {
	findings = where(distinct(findings), func(f inbox.Finding) bool { return !slices.Contains(c.rec.Policy.Waive, f.Rule) })
	if len(findings) == 0 {
		return nil
	}
	var subs Subchecks
	subs.Add(record.Pass, "no error", wording.Plural(len(findings), "warning"))
	// One finding of each rule goes first, so that a long list hides no rule.
	var first, rest []inbox.Finding
	for _, f := range findings {
		if slices.ContainsFunc(first, func(other inbox.Finding) bool { return other.Rule == f.Rule }) {
			rest = append(rest, f)
		} else {
			first = append(first, f)
		}
	}
	CheckFindings(&subs, c.rec.Policy, append(first, rest[:min(len(rest), maxListed)]...))
	check := subs.Summary()
	check.Name = name
	return []record.Check{check}
}

func (c *judgement) groundedCheck(mail []*lineage.Mail) record.Check {
	const want = "only numbers, amounts and addresses that the application was given"
	var subs Subchecks
	subs.Add(record.Pass, want, "no others")
	given := mailcheck.NewGiven(c.rec)
	for _, m := range mail {
		if len(subs.List) > maxListed && slices.ContainsFunc(subs.List, func(check *record.Check) bool { return check.Status == record.Fail }) {
			break
		}
		if Hosted(m.Message) {
			subs.Add(record.Unknown, want, "the provider hosts the template "+m.Message.Provider.Template).Next = "render the mail in the application"
		} else {
			subs.include(given.Grounded(m.Message, m.Content()))
		}
	}
	check := subs.Summary()
	check.Name = "the mail is grounded"
	return check
}

// stoppedEarlyCheck is for an application that was gone while the run watched for its late mail.
func (c *judgement) stoppedEarlyCheck() []record.Check {
	const name = "the application ran until the end"
	if len(c.rec.Gone) == 0 || slices.Contains(c.rec.Policy.Waive, string(finding.AppStoppedEarly)) {
		return nil
	}
	rule := finding.Describe(finding.AppStoppedEarly)
	got := fmt.Sprintf("%s was gone before the watch for late mail ended", wording.And(c.rec.Gone, maxListed))
	if slices.ContainsFunc(c.rec.Attempts, lineage.LostAnswer) {
		return []record.Check{{
			Name: name, Status: record.Unknown, Want: "a sender that could try again after the answer that it lost",
			Got: string(finding.AppStoppedEarly) + ": " + got, Next: rule.Remedy,
		}}
	}
	return c.warningCheck(name, []inbox.Finding{{
		Rule: string(finding.AppStoppedEarly), Severity: inbox.SeverityWarning, Place: "the end of the run", Message: got, Remedy: rule.Remedy,
	}})
}

// providerChecks are about what a provider's double could not do, or has yet to do.
func (c *judgement) providerChecks() []record.Check {
	var unserved []string
	var held Subchecks
	for _, a := range c.rec.Attempts {
		if a.Unserved != "" {
			unserved = append(unserved, a.Unserved)
		}
		for _, m := range a.Held {
			held.Caveats = append(held.Caveats, record.Caveat{
				Kind: record.CaveatNotChecked,
				Text: fmt.Sprintf("mail to %s, which the provider holds until %s; advance the clock to see it", listOr(m.To, "someone"), lineage.ClockOf(c.rec).Format(m.Due)),
			})
		}
	}
	var checks []record.Check
	if unserved != nil {
		checks = append(checks, record.Check{
			Name: "the provider's double serves every call", Status: record.Unknown, Want: "only calls that the double serves",
			Got:  "the application called " + listOr(distinct(unserved), "") + ", which may have sent mail in production",
			Next: "send by a route that the manual lists for this provider, or over SMTP",
		})
	}
	if held.Caveats != nil {
		held.Add(record.Pass, "mail is held until it is due", wording.Plural(len(held.Caveats), "mail")+" not yet due")
		check := held.Summary()
		check.Name = "scheduled mail waits"
		checks = append(checks, check)
	}
	return checks
}
