package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

// final says that a sender must not try an outcome's mail again. It may if the transaction
// broke off after the refusal, as mailers then report that alone, or if it was stopped just then.
func (a *analysis) final(o outcome) bool {
	if !o.refusal.Final {
		return false
	}
	brokeOff := o.refusal.Recipient != "" && o.brokeOff
	return !brokeOff && a.graph.Doubt(o.id, o.started).Stop == nil
}

// persistence is how many tries that nothing asked for, after a refusal, are a retry loop and not other mail.
const persistence = 3

func (a *analysis) permanentFailures(to string, history []outcome, sends []lineage.Line) (record.Check, bool) {
	first := slices.IndexFunc(history, a.final)
	if first < 0 {
		return record.Check{}, false
	}
	refusal := describeFailure(history[first].refusal.Failure)
	check := record.Check{
		Name: "a permanent refusal" + about(to) + " is not retried", Status: record.Pass,
		Want: "no further try after " + refusal, Got: "no further try",
	}
	later := len(history) - first - 1
	if later == 0 {
		return check, true
	}
	proof := cmp.Or(a.sameMailAgain(to, history), a.tooFewCommands(to, history, sends))
	unexplained := 0
	if proof == "" {
		unexplained = a.unexplainedTries(to, history, sends)
	}
	// Only a run that sends the triggers itself knows that there was no other.
	if to != "" && unexplained >= persistence && len(a.graph.Triggers.Until(history[first].started)) > 0 {
		proof = "nothing asked for more mail in between"
	}
	switch {
	case proof != "":
		check.Status = record.Fail
		check.Got = fmt.Sprintf("%s after %s: %s", wording.Plural(later, "more attempt"), refusal, proof)
		check.Next = "Record the failure, and retry only 4xx replies of SMTP, and a provider's 429 or 5xx."
	case unexplained > 0:
		check.Status = record.Unknown
		check.Got = wording.Plural(later, "later attempt") + ", which may be the same mail or another"
		check.Next = `To tell a retry from other mail, refuse at "body", log "send" lines, or count the tries with an "attempts" step.`
	default:
		check.Got = wording.Plural(later, "later attempt") + ", for other mail"
	}
	return check, true
}

// unexplainedTries counts the attempts after a final refusal that nothing shows to be other mail.
func (a *analysis) unexplainedTries(to string, history []outcome, sends []lineage.Line) int {
	unexplained := 0
	refusedAt := map[sum]time.Time{}
	for i, o := range history {
		var since time.Time
		if o.mail != nil {
			since = refusedAt[o.mail.content]
		}
		if i > 0 && a.final(history[i-1]) && (o.mail == nil || history[i-1].mail == nil) {
			since = history[i-1].started
		}
		if !since.IsZero() && !a.askedBetween(since, o.started) {
			unexplained++
		}
		if o.mail != nil && a.final(o) {
			refusedAt[o.mail.content] = o.started
		}
	}
	if unexplained > 0 && a.mailAskedFor(to, sends) > a.endedMail(history) {
		return 0
	}
	return unexplained
}

// triggeredBetween says whether a step may have asked for new mail between two attempts.
func (a *analysis) triggeredBetween(refused, later time.Time) bool {
	return slices.ContainsFunc(a.graph.Actions.Between(refused, later), func(action lineage.Timed[*record.Step]) bool {
		traits := steps.Of(action.Item.Kind)
		return traits.Triggers || traits.UsesLink
	})
}

// askedBetween also allows for a test that calls the application by itself, and had finished with the refused mail.
func (a *analysis) askedBetween(refused, later time.Time) bool {
	if len(a.graph.Actions.Until(later)) > 0 {
		return a.triggeredBetween(refused, later)
	}
	return len(a.graph.Silences.Between(refused, later)) > 0
}

// mailAskedFor returns how many separate mails to a recipient the log or the test accounts for.
func (a *analysis) mailAskedFor(to string, sends []lineage.Line) int {
	commands := distinct(a.graph.Lines(a.graph.CommandsTo(to).All()), jobOf)
	firstTries := distinct(sends, func(send lineage.Line) string {
		if send.Attempt != 1 {
			return ""
		}
		return cmp.Or(send.MessageID, send.Key())
	})
	naming := 0
	triggers := a.graph.Triggers
	for _, trigger := range triggers[max(0, len(triggers)-lineage.MaxCandidates):] {
		if to != "" && strings.Contains(strings.ToLower(trigger.Item.Input), to) {
			naming++
		}
	}
	return max(len(commands), len(firstTries), naming, a.graph.ExpectedAttempts[to])
}

// endedMail counts the mails that a final refusal ended before a recipient's last attempt.
func (a *analysis) endedMail(history []outcome) int {
	ended := 0
	for _, o := range history[:len(history)-1] {
		if a.final(o) {
			ended++
		}
	}
	return ended
}

func (a *analysis) sameMailAgain(to string, history []outcome) string {
	refusedIDs, refusedContent := map[string]bool{}, map[sum]*Digest{}
	for _, o := range history {
		if o.mail == nil {
			continue
		}
		if refusedIDs[o.mail.MessageID] {
			return "it has the same Message-ID"
		}
		before := cmp.Or(refusedContent[o.mail.content], refusedContent[o.mail.unstamped])
		if before != nil && sameContent(before, o.mail) && !a.askedForAgain(to, before, o.mail) {
			return "it has the same content"
		}
		if a.final(o) {
			refusedIDs[o.mail.MessageID] = o.mail.MessageID != ""
			refusedContent[cmp.Or(o.mail.unstamped, o.mail.content)] = o.mail
			refusedContent[o.mail.content] = o.mail
		}
	}
	return ""
}

// askedForAgain says whether a mail like a refused one may have a cause of its own.
func (a *analysis) askedForAgain(to string, refused, later *Digest) bool {
	before, after := a.ancestry(refused, to).Of[record.KindCommand], a.ancestry(later, to).Of[record.KindCommand]
	if len(before) > 0 && len(after) > 0 {
		return len(distinct(slices.Concat(before, after), jobOf)) > 1
	}
	// A second request gives new tokens. So may a retry, but that is no proof.
	return a.triggeredBetween(refused.Arrived, later.Arrived) || refused.links != later.links || refused.codes != later.codes
}

func jobOf(command lineage.Line) string { return cmp.Or(command.IdempotencyKey, command.Key()) }

// tooFewCommands proves a retry by counting. If the log has a send for every attempt, each
// final refusal ends one of its mails, and whatever follows the last one needs another.
func (a *analysis) tooFewCommands(to string, history []outcome, sends []lineage.Line) string {
	jobs := map[string]bool{}
	for _, send := range sends {
		commands := a.graph.Causes(send)
		for _, command := range commands {
			for _, recipient := range send.Recipients {
				jobs[jobOf(command)+" "+cmp.Or(to, recipient)] = true
			}
		}
		if len(commands) == 0 && send.Attempt <= 1 {
			jobs[send.Key()] = true
		}
	}
	if len(sends) < len(history) || len(jobs) == 0 || len(jobs) > a.endedMail(history) {
		return ""
	}
	return fmt.Sprintf("the log has %s for %s", wording.Plural(len(sends), "send"), wording.Plural(len(jobs), "mail"))
}
