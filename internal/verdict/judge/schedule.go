package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/wording"
)

func (c *judgement) checkWindows(g *chain) []record.Check {
	const next = "check the window when the mail is sent, not only when it is decided"
	r := rule{name: "each mail came inside its time window", want: "mail between the command's not_before and not_after"}
	for _, command := range g.of[record.KindCommand] {
		if command.NotBefore.IsZero() && command.NotAfter.IsZero() {
			continue
		}
		for _, d := range command.mail {
			received, provider := d.message.Received, d.message.Provider
			switch {
			case provider != nil && provider.Scheduled != "" && (provider.Due.IsZero() || received.Before(provider.Due)):
				r.unknown("%s, is scheduled at the provider for %s", d, provider.Scheduled).Next =
					"give the run a clock, so that the mail is held until it is due"
			case received.IsZero():
				r.unknown("%s, has no time of arrival", d)
			case d.earlyBy(command.NotBefore) > 0:
				r.sideEffect("%s, came %s before %s", d, wording.Duration(d.earlyBy(command.NotBefore)), c.when(command.NotBefore)).Next = next
			case !command.NotAfter.IsZero() && d.arrival().After(command.NotAfter):
				r.sideEffect("%s, came %s after %s", d, wording.Duration(d.arrival().Sub(command.NotAfter)), c.when(command.NotAfter)).Next = next
			default:
				r.pass("inside it")
			}
		}
	}
	return r.checks()
}

// arrival is when a reader would have got a mail. One that a provider schedules comes when it is due.
func (m *mail) arrival() time.Time {
	if provider := m.message.Provider; provider != nil && !provider.Due.IsZero() {
		return provider.Due
	}
	return m.message.Received
}

// earlyBy returns how long before a time the mail came. It is not positive for mail in time, or of no known time.
func (m *mail) earlyBy(due time.Time) time.Duration {
	if due.IsZero() || m.arrival().IsZero() {
		return 0
	}
	if m.message.Via == inbox.ViaIMAP || !m.arrival().Equal(m.message.Received) {
		due = due.Truncate(time.Second) // mailboxes and providers keep whole seconds
	}
	return due.Sub(m.arrival())
}

// expectedAsScheduled returns the jobs that a step has asked to find waiting.
func (c *judgement) expectedAsScheduled(g *chain) map[*job]bool {
	expected := map[string]bool{}
	key := func(e record.Evidence) string {
		return fmt.Sprintf("%q %q %q %d %d %q", e.TraceID, e.ID, e.Action, e.Time.UnixNano(), e.NotBefore.UnixNano(), e.Recipients)
	}
	for _, step := range c.rec.Steps {
		if step.Expect != nil && step.Expect.Line != nil && step.Expect.Line.Scheduled && step.Line != nil && passed(step) {
			expected[key(c.graph.Normal(*step.Line))] = true
		}
	}
	jobs := map[*job]bool{}
	for _, command := range g.of[record.KindCommand] {
		if len(expected) > 0 && expected[key(*command.Evidence)] {
			jobs[command.job] = true
		}
	}
	return jobs
}

// waiting returns the commands whose mail has a time and has not come, by recipient. "" has them all.
func (c *judgement) waiting() map[string][]*logLine {
	if c.waitingFor != nil {
		return c.waitingFor
	}
	c.waitingFor = map[string][]*logLine{}
	for _, j := range c.chain().jobs {
		if j.lead.NotBefore.IsZero() || j.lead.cancelledBy != nil {
			continue
		}
		unserved := where(distinct(j.lead.Recipients), func(to string) bool { return len(j.mail[to]) == 0 })
		if len(unserved) > 0 {
			unserved = append(unserved, "")
		}
		for _, to := range unserved {
			c.waitingFor[to] = append(c.waitingFor[to], j.lead)
		}
	}
	return c.waitingFor
}

// dueNotes says what was due when for a recipient, or for anyone, whose mail a step did not find.
func (c *judgement) dueNotes(to string) []string {
	var notes []string
	commands := c.waiting()[to]
	for _, command := range commands[:min(len(commands), maxNotes)] {
		if c.graph.Clock.Jumped() || command.NotBefore.After(c.rec.Closed) {
			notes = append(notes, fmt.Sprintf("%s is due at %s, and the run ended at %s", command, c.when(command.NotBefore), c.when(c.rec.Closed)))
		}
	}
	for _, due := range c.held[to][:min(len(c.held[to]), maxNotes)] {
		notes = append(notes, fmt.Sprintf("the provider holds mail to %s until %s", to, c.when(due)))
	}
	return notes
}

// mailAhead says whether mail to a recipient, or to anyone, is scheduled for after the run's end.
// Nothing confirms that it is missing, and sending it now would give a second copy then.
func (c *judgement) mailAhead(to string) bool {
	return len(c.held[to]) > 0 || to == "" && len(c.held) > 0 ||
		slices.ContainsFunc(c.waiting()[to], func(command *logLine) bool { return command.NotBefore.After(c.rec.Closed) })
}
