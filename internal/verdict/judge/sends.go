package judge

import (
	"github.com/sentproof/sentproof/harness/record"
)

// tally holds what was logged of one Message-ID to one recipient, or of one
// recipient's sends whose Message-ID is not on the wire. A retry may keep its
// Message-ID, so the log and the wire are compared by counting.
type tally struct {
	messageID, to    string
	accepted, failed []*logLine
	unsure           int
}

func (c *judgement) checkSends(g *chain) []record.Check {
	r := rule{name: "each send's result agrees with the wire", want: "accepted for mail that was delivered, and failed for mail that was not"}
	wire := c.onTheWire(g)
	for _, t := range tallies(g, wire) {
		delivered := wire[sendKey{t.messageID, t.to}]
		switch {
		case len(t.accepted) > delivered+c.undelivered[t.to]:
			c.overstated(&r, t, delivered)
		case len(t.failed) > 0 && delivered > len(t.accepted)+t.unsure+c.unloggedSends(t):
			r.fail("%s was logged as failed, but the mail was delivered%s", t.failed[0], forWhom(t.to)).Next =
				"a retry would be a duplicate: count the reply to the message as the result, and log a lost reply as unknown"
		default:
			r.pass("they agree")
		}
	}
	return r.checks()
}

func (c *judgement) overstated(r *rule, t *tally, delivered int) {
	_, refused := c.refusedForGood(t.to, len(c.rec.Steps))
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
	if c.blind {
		breach.Status, breach.Missing = record.Unknown, nil
	}
}

func forWhom(to string) string {
	if to == "" {
		return ""
	}
	return " to " + to
}

func tallies(g *chain, wire map[sendKey]int) []*tally {
	var tallies []*tally
	byKey := map[sendKey]*tally{}
	for _, send := range g.of[record.KindSend] {
		id := send.MessageID
		if wire[sendKey{id, ""}] == 0 {
			// An accepted message may have been given another ID on its way. A failed one is just not there.
			if id != "" && send.Result == record.SendFailed {
				tallies = append(tallies, &tally{messageID: id, failed: []*logLine{send}})
				continue
			}
			id = ""
		}
		recipients := distinct(send.Recipients)
		if len(recipients) == 0 {
			recipients = []string{""}
		}
		for _, to := range recipients {
			t := byKey[sendKey{id, to}]
			if t == nil {
				t = &tally{messageID: id, to: to}
				byKey[sendKey{id, to}] = t
				tallies = append(tallies, t)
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

// sendKey is a message's ID and a recipient. The ID "" stands for messages that no send names, and the recipient "" for any.
type sendKey struct{ messageID, to string }

// onTheWire counts the delivered messages, tolerated copies too, that each tally's sends can stand for.
func (c *judgement) onTheWire(g *chain) map[sendKey]int {
	type counted struct {
		*mail
		sendKey
	}
	wire, seen := map[sendKey]int{}, map[counted]bool{}
	for _, first := range c.deliveries {
		for _, d := range first.withCopies() {
			ids := d.ref.IDs()
			if !g.named[d] {
				ids = append(ids, "")
			}
			for _, id := range ids {
				for _, key := range []sendKey{{id, d.Recipient}, {id, ""}} {
					if !seen[counted{d.mail, key}] {
						seen[counted{d.mail, key}] = true
						wire[key]++
					}
				}
			}
		}
	}
	return wire
}
