package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

const (
	hostedWarning = "A hosted mailbox may hide copies that share a Message-ID, so more may have been sent than it shows."
	maxMissing    = 100
)

func remedy(cause record.Cause) string {
	switch cause {
	case record.CallbackReplay:
		return "Make the idempotency key from the event's own ID, so that a replay arrives at the same key, and " +
			"answer the webhook before doing its work."
	case record.AgentRetry:
		return "Make the idempotency key from the event and the action, never from the agent's run, and let the " +
			"tool refuse a key that is spent."
	case record.ExecutorRetry:
		return "Record the idempotency key as used before sending, in one atomic step. Once the server has accepted a " +
			"message, never send it again, whatever fails afterwards."
	case record.ConcurrentWorkers:
		return "Let a worker claim the command atomically (a row lock, or a lease that outlasts the send) before " +
			"sending it. Cluster the replicas, or schedule on one."
	case record.LostAck:
		return "Treat no reply to a message as unknown, not as failed: look before sending again, and wait " +
			"longer for that reply (RFC 5321 allows 10 minutes)."
	case record.BatchReplay:
		return "Record each recipient's outcome as it happens, and resume only for those whose failure was " +
			"temporary or who were not reached."
	case record.RecipientOverlap:
		return "Merge the recipients by address before sending, and start each message with an empty list."
	case record.CrashReplay:
		return "Note each send durably as soon as it is accepted. A stop can still fall between the two, so keep " +
			"the Message-ID on a resend and promise at_least_once, or mark before sending and promise " +
			"at_most_once."
	case record.EventOverlap:
		return "Let only one of these events send the mail, or make the idempotency key from what they are both " +
			"about, such as the order, and record it as used before sending."
	default:
		return "Give each logical send one stable idempotency key, and record it as used before sending. That stops " +
			"every cause but an answer from the mail server that gets lost."
	}
}

// duplicates explains every group, or those with a copy in the trace.
func (a *analysis) duplicates(trace string) []record.Duplicate {
	all := []record.Duplicate{}
	for _, g := range a.groups() {
		if c := a.copySet(g); trace == "" || slices.Contains(c.traces(), trace) {
			duplicate := c.explain()
			duplicate.TraceID = cmp.Or(trace, duplicate.TraceID)
			all = append(all, duplicate)
		}
	}
	return all
}

func (c copySet) explain() record.Duplicate {
	f := c.cause()
	d := record.Duplicate{
		Recipient: c.to, Subject: c.copies[0].Subject, Copies: len(c.copies), Basis: c.basis.String(),
		Cause: f.causes[0], Because: f.because, Candidates: []record.Cause{}, Differences: c.differences(), Tree: c.tree(),
	}
	if len(f.causes) > 1 {
		d.Cause, d.Candidates, d.Decider = record.Undetermined, f.causes, f.decider
	}
	d.Remedy = cmp.Or(c.guaranteeRemedy(), f.remedy, remedy(d.Cause))
	d.Warnings = c.warnings(d.Cause)
	if traces := c.traces(); len(traces) > 0 {
		d.TraceID = traces[0]
	}
	for _, m := range c.copies {
		d.Messages = append(d.Messages, m.id)
	}
	missing := c.missing()
	d.Missing = append([]string{}, missing[:min(len(missing), maxMissing)]...)
	if len(missing) > maxMissing {
		d.Warnings = append(d.Warnings, sentence("%d recipients are missing; the first %d are listed", len(missing), maxMissing))
	}
	return d
}

func (c copySet) differences() []string {
	differences := []string{}
	onlyStamps := differ(c, func(d delivery) sum { return d.content }) && c.copies[0].unstamped != 0 &&
		!differ(c, func(d delivery) sum { return d.unstamped })
	for _, aspect := range []struct {
		name    string
		differs bool
	}{
		{"Message-ID", differ(c, func(d delivery) string { return d.MessageID })},
		{"Date", differ(c, func(d delivery) int64 { return d.date.Unix() })},
		{"trace ID", differ(c, func(d delivery) string { return strings.Join(d.Traces, " ") })},
		{"sending host (" + list(c.hosts()) + ")", len(c.hosts()) > 1},
		{"From", differ(c, func(d delivery) string { return d.from })},
		{"recipients", !c.every(func(d delivery) bool { return sameList(c.audience(d.Digest), c.audience(c.copies[0].Digest)) })},
		{"subject", differ(c, func(d delivery) string { return d.Subject })},
		{"wording", !onlyStamps && differ(c, func(d delivery) sum { return d.wording })},
		{"the time of writing", onlyStamps},
		{"link origins", differ(c, func(d delivery) sum { return d.origins })},
		{"link paths or tokens", differ(c, func(d delivery) sum { return d.links })},
		{"one-time codes", differ(c, func(d delivery) sum { return d.codes })},
		{"attachments", differ(c, func(d delivery) sum { return d.files })},
	} {
		if aspect.differs {
			differences = append(differences, aspect.name)
		}
	}
	if !differ(c, func(d delivery) fingerprints { return d.fingerprints }) && differ(c, func(d delivery) sum { return d.body }) {
		differences = append(differences, "MIME boundary or encoding")
	}
	return differences
}

// sameList compares only the start of long lists, since each of their recipients has a group that asks.
func sameList(a, b []string) bool {
	return len(a) == len(b) && slices.Equal(a[:min(len(a), lineage.MaxCandidates)], b[:min(len(b), lineage.MaxCandidates)])
}

func (c copySet) warnings(cause record.Cause) []string {
	warnings := []string{}
	warn := func(applies bool, format string, values ...any) {
		if applies {
			warnings = append(warnings, fmt.Sprintf(format, values...))
		}
	}
	unlogged := c.only(func(i int) bool { return len(c.copies[i].ancestry.Traces()) == 0 })
	const contentAlone = "This rests on content alone: %s, and nothing shows whether each was asked for."
	switch {
	case c.basis != byContent || c.claimed != nil:
	case cause == record.AgentRetry && len(unlogged.copies) == 0: // the log shows one event behind them all
	case !c.every(func(d delivery) bool { return !d.Arrived.IsZero() }):
		warn(true, contentAlone, "not every copy has a known time, so they may be any distance apart")
	case c.Window > 0:
		warn(true, contentAlone, "the copies match within "+wording.Duration(c.Window))
	}
	warn(c.basis == byPileUp, "The messages differ, so %s was also sent mail meant for others: treat it as a disclosure.", c.to)
	warn(c.graph.Len() > 0 && len(unlogged.copies) > 0,
		"The log does not account for %d of the copies; another process may have a log of its own.", len(unlogged.copies))
	for i, d := range c.copies[:min(len(c.copies), maxListed)] {
		switch {
		case d.send.Result == record.SendFailed && c.attempts[d.attempt] == nil:
			warn(true,
				"The log and the mail disagree: copy %d was delivered, but logged as failed. An answer that got lost looks like that too; log it as \"unknown\".", i+1)
		case d.send.Result == record.SendFailed || d.send.Result == record.SendUnknown && c.acknowledged(d.Digest):
			warn(true, "The log and the wire disagree: copy %d was delivered, but logged as %s.", i+1, d.send.Result)
		}
		warn(cause != record.LostAck && cause != record.CrashReplay && c.unacknowledged(d.Digest),
			"The 250 for copy %d was lost as well, which may have set off a retry.", i+1)
	}
	warn(!differ(c, func(d delivery) sum { return d.content }) && differ(c, func(d delivery) [2]sum { return [2]sum{d.links, d.codes} }),
		"Each copy has its own tokens or codes: check whether those of the first still work.")
	warn(fromMailbox(c.digests()), "%s", hostedWarning)
	return warnings
}
