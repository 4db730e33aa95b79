package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// Conduct judges how the sender took the replies that it got. It gives a check
// only for what happened, and fails one only on proof.
func Conduct(in Input, drained bool) []record.Check {
	if !slices.ContainsFunc(in.Attempts, func(a inbox.Attempt) bool { return len(a.Failures) > 0 }) {
		return nil
	}
	a := in.analyze()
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
	if check, ok := a.failedQuits(); ok {
		checks = append(checks, check)
	}
	return checks
}

// outcome is what one attempt came to for one recipient.
type outcome struct {
	*attempt
	failure inbox.Failure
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
		anyone := outcome{attempt: try}
		if len(try.to) == 0 {
			anyone.failure, _ = try.refusal("")
		}
		histories[""] = append(histories[""], anyone)
		for _, to := range try.to {
			o := outcome{attempt: try, mail: stored[delivered{try.id, to}]}
			if o.mail == nil {
				o.failure, _ = try.refusal(to)
				o.mail = cmp.Or(try.refused, stored[delivered{try.id, ""}])
			}
			histories[to] = append(histories[to], o)
		}
	}
	return histories
}

// sendsByRecipient has all sends under the empty recipient.
func (a *analysis) sendsByRecipient() map[string][]step {
	sends := map[string][]step{}
	for i := range a.log.Len() {
		if line := a.log.Line(i); line.Kind == record.KindSend {
			for _, to := range append(sortedSet(line.Recipients), "") {
				sends[to] = append(sends[to], step{line, i})
			}
		}
	}
	return sends
}

// final says that the sender was told never to send this mail again. After some
// 5xx replies it should go on: with TLS, a login, or fewer recipients at a time.
func (o outcome) final() bool {
	f := o.failure
	negotiates := f.At == inbox.StageEHLO || f.At == inbox.StageTLS || f.At == inbox.StageAuth ||
		!o.api && (f.Code == 530 || f.Code == 552 && f.At == inbox.StageRcpt)
	return f.Permanent && !f.Unheard && !negotiates
}

func (o outcome) temporary() bool { return o.failure.Code != 0 && !o.failure.Permanent }

func about(to string) string {
	if to == "" {
		return ""
	}
	return " for " + to
}

func (a *analysis) permanentFailures(to string, history []outcome, sends []step) (record.Check, bool) {
	first := slices.IndexFunc(history, outcome.final)
	if first < 0 {
		return record.Check{}, false
	}
	refusal := describeFailure(history[first].failure)
	check := record.Check{
		Name: "a permanent refusal" + about(to) + " is not retried", Status: record.Pass,
		Want: "no further try after " + refusal, Got: "no further try",
	}
	later := len(history) - first - 1
	if later == 0 {
		return check, true
	}
	proof := cmp.Or(a.sameMailAgain(to, history), a.tooFewCommands(to, history, sends))
	if proof == "" {
		check.Got = wording.Plural(later, "later attempt") + ", which nothing shows to be the same mail"
		check.Notes = []string{`To tell a retry from other mail, log "send" lines, or refuse at "body".`}
		return check, true
	}
	check.Status, check.Got = record.Fail, fmt.Sprintf("%s after %s: %s", wording.Plural(later, "more attempt"), refusal, proof)
	check.Next = "A 5xx reply is final. Record the failure, and retry only 4xx replies."
	return check, true
}

func (a *analysis) sameMailAgain(to string, history []outcome) string {
	refusedIDs, refusedContent := map[string]bool{}, map[sum]*Digest{}
	for _, o := range history {
		if o.mail == nil {
			continue
		}
		if refusedIDs[o.mail.messageID] {
			return "it has the same Message-ID"
		}
		if before := refusedContent[o.mail.content]; before != nil && !a.askedForAgain(to, before, o.mail) {
			return "it has the same content"
		}
		if o.final() {
			refusedIDs[o.mail.messageID], refusedContent[o.mail.content] = o.mail.messageID != "", o.mail
		}
	}
	return ""
}

// askedForAgain says whether a mail like a refused one may have a cause of its own.
func (a *analysis) askedForAgain(to string, refused, later *Digest) bool {
	before, after := a.lineageOf(refused, to).of[record.KindCommand], a.lineageOf(later, to).of[record.KindCommand]
	if len(before) > 0 && len(after) > 0 {
		return len(distinct(slices.Concat(before, after), jobOf)) > 1
	}
	// A second request gives new tokens. So may a retry, but that is no proof.
	return refused.links != later.links || refused.codes != later.codes
}

func jobOf(command step) string { return cmp.Or(command.IdempotencyKey, command.name()) }

// tooFewCommands proves a retry by counting. If the log has a send for every attempt, each
// final refusal ends one of its mails, and whatever follows the last one needs another.
func (a *analysis) tooFewCommands(to string, history []outcome, sends []step) string {
	jobs := map[string]bool{}
	for _, send := range sends {
		commands := a.causesOf(send)
		for _, command := range commands {
			for _, recipient := range send.Recipients {
				jobs[jobOf(command)+" "+cmp.Or(to, recipient)] = true
			}
		}
		if len(commands) == 0 && send.Attempt <= 1 {
			jobs[send.name()] = true
		}
	}
	ended := 0
	for _, o := range history[:len(history)-1] {
		if o.final() {
			ended++
		}
	}
	if len(sends) < len(history) || len(jobs) == 0 || len(jobs) > ended {
		return ""
	}
	return fmt.Sprintf("the log has %s for %s", wording.Plural(len(sends), "send"), wording.Plural(len(jobs), "mail"))
}

// temporaryFailures passes a sender that tried again and then ran out of tries: every sender must stop some time.
func temporaryFailures(to string, history []outcome, drained bool) (record.Check, bool) {
	first := slices.IndexFunc(history, outcome.temporary)
	if first < 0 {
		return record.Check{}, false
	}
	check := record.Check{
		Name: "a temporary refusal" + about(to) + " is retried", Status: record.Pass,
		Want: "another try after " + describeFailure(history[first].failure), Got: "another try",
	}
	for i, o := range history {
		mayBeSame := func(other outcome) bool { return o.mail == nil || other.mail == nil || alike(o.mail, other.mail) }
		if !o.temporary() || slices.ContainsFunc(history[i+1:], mayBeSame) ||
			slices.ContainsFunc(history[:i], func(other outcome) bool { return other.temporary() && mayBeSame(other) }) {
			continue
		}
		check.Status, check.Want = record.Fail, "another try after "+describeFailure(o.failure)
		check.Got = "none, and the sender has nothing queued: the mail is lost"
		check.Next = "A 4xx reply asks for another try later. Check the reply to the final dot too: some clients only return it on close."
		return check, drained
	}
	return check, true
}

// alike is lenient, because a retry may be rendered anew, with the time in its text.
func alike(a, b *Digest) bool {
	return a.subject == b.subject || a.content == b.content || a.messageID != "" && a.messageID == b.messageID
}

func (a *analysis) failedQuits() (record.Check, bool) {
	check := record.Check{
		Name: "a failed QUIT is not taken for a failed send", Status: record.Pass,
		Want: "no second copy of mail that was accepted", Got: "none",
	}
	for _, g := range a.groups() {
		for i, d := range g.copies[:len(g.copies)-1] {
			next := a.attempts[g.copies[i+1].attempt]
			if a.failedQuit(d) && next != nil && (next.connection == "" || next.connection != a.attempts[d.attempt].connection) {
				check.Status, check.SideEffect = record.Fail, true
				check.Got = fmt.Sprintf("%q was accepted for %s, the QUIT failed, and it was sent again", d.subject, g.to)
				check.Next = "The 250 to the message settles it. Ignore errors from QUIT; net/smtp.SendMail and go-mail return them."
				return check, true
			}
		}
	}
	return check, slices.ContainsFunc(a.mail, a.failedQuit)
}
