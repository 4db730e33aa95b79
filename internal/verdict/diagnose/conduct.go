package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

func (a *analysis) conduct(drained bool) []record.Check {
	var checks []record.Check
	histories, sends := a.histories(), a.sendsByRecipient()
	for _, to := range slices.Sorted(maps.Keys(histories)) {
		if check, ok := a.permanentFailures(to, histories[to], sends[to]); ok {
			checks = append(checks, check)
		}
		if check, ok := temporaryFailures(to, histories[to], drained); ok {
			checks = append(checks, check)
		}
	}
	if check, ok := a.checkQuits(); ok {
		checks = append(checks, check)
	}
	return checks
}

// outcome is what one attempt came to for one recipient.
type outcome struct {
	*attempt
	refusal lineage.Refusal
	// mail is what was delivered or refused, if the attempt got as far as a body.
	mail *Digest
}

// histories returns each recipient's outcomes in order. The empty recipient has all attempts,
// so that one that failed before it named anyone is followed by whatever came next.
func (a *analysis) histories() map[string][]outcome {
	type delivered struct{ attempt, to string }
	stored := map[delivered]*Digest{}
	for _, d := range a.mail {
		for _, to := range d.recipients {
			stored[delivered{d.attempt, to}] = d
		}
		stored[delivered{d.attempt, ""}] = d
	}
	histories := map[string][]outcome{}
	for _, try := range a.attemptsInOrder {
		histories[""] = append(histories[""], outcome{attempt: try, refusal: try.refusals[""]})
		for _, to := range try.to {
			o := outcome{attempt: try, mail: stored[delivered{try.id, to}]}
			if o.mail == nil {
				o.refusal = try.refusals[to]
				o.mail = cmp.Or(try.refused, stored[delivered{try.id, ""}])
			}
			histories[to] = append(histories[to], o)
		}
	}
	return histories
}

// sendsByRecipient has all sends under the empty recipient.
func (a *analysis) sendsByRecipient() map[string][]lineage.Line {
	sends := map[string][]lineage.Line{}
	for i := range a.graph.Len() {
		if line := a.graph.Line(i); line.Kind == record.KindSend {
			for _, to := range append(sortedSet(line.Recipients), "") {
				sends[to] = append(sends[to], line)
			}
		}
	}
	return sends
}

func about(to string) string {
	if to == "" {
		return ""
	}
	return " for " + to
}

// temporaryFailures passes a sender that tried again and then ran out of tries: every sender must stop some time.
func temporaryFailures(to string, history []outcome, drained bool) (record.Check, bool) {
	first := slices.IndexFunc(history, func(o outcome) bool { return o.refusal.Temporary() })
	if first < 0 {
		return record.Check{}, false
	}
	check := record.Check{
		Name: "a temporary refusal" + about(to) + " is retried", Status: record.Pass,
		Want: "another try after " + describeFailure(history[first].refusal.Failure), Got: "another try",
	}
	retried := make([]bool, len(history))
	later, refused := likeness{}, likeness{}
	for i, o := range slices.Backward(history) {
		retried[i] = later.has(o.mail)
		later.add(o.mail)
	}
	for i, o := range history {
		if !o.refusal.Temporary() {
			continue
		}
		if !retried[i] && !refused.has(o.mail) {
			check.Status, check.Want = record.Fail, "another try after "+describeFailure(o.refusal.Failure)
			check.Got = "none, and the sender has nothing queued: the mail is lost"
			check.Next = "A 4xx reply asks for another try later. Check the reply to the final dot too: some clients only " +
				"return it on close."
			return check, drained
		}
		refused.add(o.mail)
	}
	return check, true
}

// likeness is a set of mail that a try may be one of. It is lenient, because a retry may be rendered anew.
// An attempt that got no body, whose mail is nil, may be any.
type likeness map[string]bool

const unknownMail = ""

func (l likeness) add(d *Digest) {
	for _, mark := range marks(d) {
		l[mark] = true
	}
}

func (l likeness) has(d *Digest) bool {
	return d == nil && len(l) > 0 || l[unknownMail] || slices.ContainsFunc(marks(d), func(mark string) bool { return l[mark] })
}

func marks(d *Digest) []string {
	if d == nil {
		return []string{unknownMail}
	}
	all := []string{"subject " + d.Subject, fmt.Sprint("content ", cmp.Or(d.unstamped, d.content)), fmt.Sprint("content ", d.content)}
	if d.MessageID != "" {
		all = append(all, "id "+d.MessageID)
	}
	return all
}

// checkQuits blames a failed QUIT for a copy only if the sender saw it fail, and nothing else explains the copy.
func (a *analysis) checkQuits() (record.Check, bool) {
	check := record.Check{
		Name: "a failed QUIT is not taken for a failed send", Status: record.Pass,
		Want: "no second copy of mail that was accepted", Got: "none",
	}
	quitFailed := func(d *Digest) bool { _, failed := a.failedQuit(d); return failed }
	applies := slices.ContainsFunc(a.mail, quitFailed)
	for _, g := range a.groups() {
		if !slices.ContainsFunc(g.copies[:len(g.copies)-1], quitFailed) {
			continue
		}
		applies = false // there is a second copy, so the check cannot pass
		c := a.copySet(g)
		if !slices.Contains(c.cause().causes, record.ExecutorRetry) {
			continue
		}
		for i, d := range c.copies[:len(c.copies)-1] {
			own, next := a.attempts[d.attempt], a.attempts[c.copies[i+1].attempt]
			if a.sawQuitFail(d) && next != nil && (next.connection == "" || next.connection != own.connection) {
				check.Status, check.SideEffect = record.Fail, true
				check.Got = fmt.Sprintf("%q was accepted for %s, the QUIT failed, and it was sent again", d.Subject, g.to)
				check.Next = "The 250 to the message settles it. Ignore errors from QUIT; net/smtp.SendMail and go-mail return them."
				return check, true
			}
		}
	}
	return check, applies
}
