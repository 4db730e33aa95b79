package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// SentName returns what a kind of thing that a run sends is called.
func SentName(kind record.SentKind) string {
	switch kind {
	case record.SentDelivered:
		return "delivery event"
	case record.SentUnsubscribe:
		return "mail to unsubscribe"
	default:
		return strings.ReplaceAll(string(kind), "_", " ")
	}
}

// WantsTaken says what a step wants of something that it sends.
func WantsTaken(sent record.Sent) string {
	what := SentName(sent.Kind)
	if len(sent.To) > 0 {
		what += ", sent to " + wording.And(sent.To, 3) + ","
	}
	switch sent.Via {
	case "mailbox":
		return fmt.Sprintf("the application reads the %s from its mailbox", what)
	case "smtp", "lmtp":
		return fmt.Sprintf("the application takes the %s by %s at %s", what, strings.ToUpper(sent.Via), sent.Target)
	default:
		return fmt.Sprintf("the application takes the %s as a webhook of %s at %s", what, sent.Via, sent.Target)
	}
}

// reconsiderSent holds a step that passed to whether the application ever took what it sent.
func (c *judgement) reconsiderSent(i int, check *record.Check) {
	own := where(c.rec.Sent, func(s record.Sent) bool { return s.Step == i+1 && s.Via == "mailbox" })
	if len(own) == 0 || check.Status != record.Pass {
		return
	}
	if taken := slices.IndexFunc(own, func(s record.Sent) bool { return !s.Taken.IsZero() }); taken >= 0 {
		check.Got = check.Got + "; " + own[taken].Answer
		return
	}
	check.Status, check.Want, check.Got = record.Unknown, WantsTaken(own[0]), own[0].Answer
	check.Next = "point the application at the run's IMAP or POP3 port, and allow it as long as it waits between polls"
}

// afterSent says what an application should do once it has been sent one of these.
var afterSent = map[record.SentKind]string{
	record.SentHardBounce: "suppress an address after a hard bounce, and check that before each send",
	record.SentComplaint:  "treat a complaint as an opt-out, and check it before each send",
	record.SentAutoReply:  "never answer mail whose Auto-Submitted is anything but no (RFC 3834): two such senders answer each other for ever",
}

// wayBackChecks names the unclaimed mail that followed a hard bounce, a complaint or an automatic reply.
// It must come after stepChecks.
func (c *judgement) wayBackChecks() []record.Check {
	var checks []record.Check
	named := map[*delivery]bool{}
	// The latest comes first, as the likeliest cause.
	for _, sent := range slices.Backward(c.rec.Sent) {
		remedy := afterSent[sent.Kind]
		if remedy == "" || sent.Taken.IsZero() {
			continue
		}
		what := SentName(sent.Kind)
		check := record.Check{Name: "no mail after the " + what, Status: record.Unknown, Next: remedy}
		check.Want = fmt.Sprintf("no mail to %s after the %s of step %d", sent.Person, what, sent.Step)
		var late []string
		for _, d := range c.mailAfter(sent) {
			if !named[d] {
				named[d] = true
				late = append(late, fmt.Sprintf("%s, came after the %s", d, what))
				// After a failed step, a later one may have been meant for it.
				if !c.stepFailed || c.forbidden[d.Delivery] {
					check.Status, check.SideEffect = record.Fail, true
				}
			}
		}
		if check.Got = listOr(late, ""); len(late) > 0 {
			checks = append(checks, check)
		}
	}
	slices.Reverse(checks)
	return checks
}

// mailAfter returns the unclaimed mail that went to the person afterwards, or to the robot that wrote in their name.
func (c *judgement) mailAfter(sent record.Sent) []*delivery {
	candidates := c.to[strings.ToLower(sent.Person)]
	if len(sent.Raw) > 0 {
		author := inbox.Message{Raw: sent.Raw}.Decode().From
		candidates = slices.Concat(candidates, c.to[strings.ToLower(author)])
	}
	return where(candidates, func(d *delivery) bool {
		return !c.claimed[d.Delivery] && d.Message != sent.About && !d.message.Received.Before(sent.Time) && !c.answersAPerson(d, sent)
	})
}

// answersAPerson says whether a mail after an automatic reply is better taken as the answer to what the
// person wrote later: it says so, or a step has failed that may have been waiting for that answer.
func (c *judgement) answersAPerson(d *delivery, robot record.Sent) bool {
	return robot.Kind == record.SentAutoReply && slices.ContainsFunc(c.rec.Sent, func(later record.Sent) bool {
		if later.Kind != record.SentReply && later.Kind != record.SentMail || later.Time.Before(robot.Time) || d.message.Received.Before(later.Time) {
			return false
		}
		id := inbox.Message{Raw: later.Raw}.MessageID()
		return c.stepFailed || id != "" && strings.Contains(d.message.Header().Get("In-Reply-To"), id)
	})
}
