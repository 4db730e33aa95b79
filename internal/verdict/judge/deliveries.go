package judge

import (
	"fmt"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
)

// deliveryChecks finds the mail that nobody asked for.
func (c *judgement) deliveryChecks(duplicates []record.Duplicate) []record.Check {
	if len(c.deliveries) == 0 {
		return nil
	}
	copies := record.Check{Name: "nobody got a duplicate", Status: record.Pass, Want: "one copy each", Got: "one copy each"}
	doubled := map[record.Delivery]bool{}
	var groups []string
	for _, group := range duplicates {
		groups = append(groups, fmt.Sprintf("%d copies to %s (%s)", group.Copies, group.Recipient, group.Cause))
		for i, id := range group.Messages {
			doubled[record.Delivery{Message: id, Recipient: group.Recipient}] = true
			if i > 0 {
				copies.Extra = append(copies.Extra, fmt.Sprintf("copy %d of the mail to %s, subject %q", i+1, group.Recipient, group.Subject))
			}
		}
		copies.Status, copies.SideEffect, copies.Next = record.Fail, true, group.Remedy
	}
	copies.Got = listOr(groups, copies.Got)
	addCaveats(&copies, c.toleratedCaveats()...)
	if c.rec.Policy.ClaimsOptional {
		return []record.Check{copies}
	}

	var unclaimed []string
	expected := map[string]bool{}
	for _, d := range c.deliveries {
		expected[d.Message] = expected[d.Message] || c.claimed[d.Delivery]
	}
	var notes []string
	for _, d := range c.deliveries {
		if !c.claimed[d.Delivery] && !c.forbidden[d.Delivery] && !doubled[d.Delivery] {
			unclaimed = append(unclaimed, d.String())
			if expected[d.Message] && len(notes) < maxListed {
				notes = append(notes, d.Recipient+" is a further recipient of a message that was expected; also or bcc would claim them")
			}
		}
	}
	asked := record.Check{
		Name: "no other mail was sent", Status: record.Pass, Want: "only the mail that was expected", Got: listOr(unclaimed, "no other mail"), Notes: notes,
	}
	if n := c.rec.Unowned; n > 0 {
		text := fmt.Sprintf("mail with no test's address or trace came meanwhile (%d), and this run cannot judge it", n)
		addCaveats(&asked, record.Caveat{Kind: record.CaveatNotChecked, Text: text})
	}
	switch {
	case len(unclaimed) == 0:
	case c.stepFailed:
		asked.Status, asked.Next = record.Unknown, "mend the failed step first, since it or a later one may have been meant for this mail"
	default:
		asked.Status, asked.SideEffect, asked.Extra = record.Fail, true, unclaimed
		asked.Next = "expect this mail if it is wanted, and otherwise find out what sent it"
	}
	return []record.Check{copies, asked}
}

// findingChecks is for a trace that no test looked at. In a test, the step that claims a message checks it.
func (c *judgement) findingChecks() []record.Check {
	if !c.rec.Policy.ClaimsOptional || len(c.deliveries) == 0 {
		return nil
	}
	check := rule{name: "no message is broken", want: "no finding that is an error"}
	for i, d := range c.deliveries {
		if i > 0 && c.deliveries[i-1].mail == d.mail {
			continue
		}
		if d.hosted() {
			check.unknown("%s, has a template that the provider hosts", d)
			continue
		}
		check.pass("none")
		for _, finding := range Errors(d.content().Findings, c.rec.Policy.Waive) {
			check.fail("%s: %s", finding.Rule, finding.Message).Next = finding.Remedy
		}
	}
	return check.checks()
}

// Errors returns the findings that fail a message.
func Errors(findings []inbox.Finding, waive []string) []inbox.Finding {
	return where(findings, func(f inbox.Finding) bool { return fails(f, record.Policy{Waive: waive}) })
}

// fails says whether a finding fails its message: an error does, and under a strict policy a warning.
func fails(f inbox.Finding, policy record.Policy) bool {
	return (f.Severity == inbox.SeverityError || f.Severity == inbox.SeverityWarning && policy.Strict) && !slices.Contains(policy.Waive, f.Rule)
}

// hosted says that the provider would have written the content, so it is not known.
func (m *mail) hosted() bool { return Hosted(*m.message) }
