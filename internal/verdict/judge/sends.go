package judge

import (
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
)

// tally holds what was logged of one Message-ID to one recipient, or of one
// recipient's sends whose Message-ID is not on the wire. A retry may keep its
// Message-ID, so the log and the wire are compared by counting.
type tally struct {
	messageID, to    string
	accepted, failed []*link
	unsure           int
}

func (c *trial) checkSends(g *graph) []record.Check {
	r := rule{name: "each send's result agrees with the wire", want: "accepted for mail that was delivered, and failed for mail that was not"}
	suppressed := map[string]int{}
	for _, attempt := range c.rec.Attempts {
		if attempt.Suppressed {
			suppressed[""]++
			for _, to := range attempt.Envelope.To {
				suppressed[strings.ToLower(to)]++
			}
		}
	}
	for _, t := range c.tallies(g) {
		delivered := c.onTheWire(g, t)
		switch {
		case len(t.accepted) > delivered+suppressed[t.to]:
			c.overstated(&r, t, delivered)
		case len(t.failed) > 0 && delivered > len(t.accepted)+t.unsure:
			r.fail("%s was logged as failed, but the mail was delivered%s", t.failed[0], forWhom(t.to)).Next =
				"a retry would be a duplicate: count the reply to the message as the result, and log a lost reply as unknown"
		default:
			r.pass("they agree")
		}
	}
	return r.checks()
}

func (c *trial) overstated(r *rule, t *tally, delivered int) {
	_, refused := c.refusedForGood(t.to)
	c.pending = c.pending || !refused && !c.drainedAfter(len(c.rec.Steps))
	send := t.accepted[len(t.accepted)-1]
	breach := r.fail("%s was logged as accepted, but no such mail was delivered%s", send, forWhom(t.to))
	if delivered > 0 {
		breach.Got += ", beyond that of the other sends"
	}
	breach.Next = "log accepted only after the server's reply to the message has said so"
	if t.to != "" {
		breach.Missing, breach.Notes = []string{"mail to " + t.to}, c.refusalNotes(t.to)
	} else {
		breach.Notes = c.refusalNotes()
	}
	if slices.ContainsFunc(c.rec.Gaps, func(gap record.Gap) bool { return gap.Blind }) {
		breach.Status, breach.Missing = record.Unknown, nil
	}
}

func forWhom(to string) string {
	if to == "" {
		return ""
	}
	return " to " + to
}

func (c *trial) tallies(g *graph) []*tally {
	var tallies []*tally
	byKey := map[[2]string]*tally{}
	for _, send := range g.of[record.KindSend] {
		id := send.MessageID
		if len(c.byID[id]) == 0 {
			// An accepted message may have been given another ID on its way. A failed one is just not there.
			if id != "" && send.Result == record.SendFailed {
				tallies = append(tallies, &tally{messageID: id, failed: []*link{send}})
				continue
			}
			id = ""
		}
		recipients := distinct(send.Recipients)
		if len(recipients) == 0 {
			recipients = []string{""}
		}
		for _, to := range recipients {
			t := byKey[[2]string{id, to}]
			if t == nil {
				t = &tally{messageID: id, to: to}
				byKey[[2]string{id, to}], tallies = t, append(tallies, t)
			}
			switch send.Result {
			case record.SendAccepted:
				t.accepted = append(t.accepted, send)
			case record.SendFailed:
				t.failed = append(t.failed, send)
			default:
				t.unsure++
			}
		}
	}
	return tallies
}

// onTheWire counts the delivered messages that a tally's sends can stand for.
func (c *trial) onTheWire(g *graph, t *tally) int {
	candidates := c.deliveries
	if t.messageID != "" {
		candidates = c.byID[t.messageID]
	} else if t.to != "" {
		candidates = c.to[t.to]
	}
	messages := map[*mail]bool{}
	for _, d := range candidates {
		if (t.to == "" || d.Recipient == t.to) && (t.messageID != "" || !g.named[d]) {
			messages[d.mail] = true
		}
	}
	return len(messages)
}
