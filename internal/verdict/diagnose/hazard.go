package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// cause weighs the log and the wire against what the run did on purpose. What they
// prove stands, unless a stop explains it. What they leave open, a hazard decides.
func (c copySet) cause() diagnosis {
	f := c.withOtherEvents(c.causeFromEvidence())
	open := len(f.causes) > 1
	// After a stop, these are how any resend looks.
	looksLikeResend := open || slices.Contains([]record.Cause{record.LostAck, record.ExecutorRetry, record.ConcurrentWorkers}, f.causes[0])

	first, second := c.unexcusedPair()
	doubt := c.graph.Doubt(first.attempt, first.Arrived)
	if doubt.Stop != nil && explains(c.graph, doubt, first.Digest, second.Digest) && second.Arrived.After(doubt.Stop.Time) &&
		(looksLikeResend || f.causes[0] == record.CallbackReplay) && !c.sawQuitFail(first) {
		return certain(record.CrashReplay,
			"the first copy was stored, the application was %s before it had noted so, and it sent the mail again",
			stopped(*doubt.Stop))
	}
	hazard, ok := c.lastHazard(first, second)
	if refusal, at, replayed := c.batchAfterFault(first, second); open && replayed && (!ok || at.After(hazard.Time)) {
		return certain(record.BatchReplay,
			"the run made other mail fail (%s), and the batch was sent again to %s, who had been served", refusal, c.to)
	}
	isStop := hazard.Kind == record.HazardCrash || hazard.Kind == record.HazardRestart
	switch {
	case ok && (open || isStop && looksLikeResend && !c.unacknowledged(first.Digest) && !c.sawQuitFail(first)):
		return c.causeOfHazard(hazard, first)
	case open && c.triedAndNeverLogged():
		return certain(record.CrashReplay, "the first copy was accepted, and the log counts that try but has no outcome for it, "+
			"so its sender stopped before it could note one")
	}
	return f
}

// unexcusedPair returns the first copy that is not tolerated, and the one before it.
func (c copySet) unexcusedPair() (before, again delivery) {
	i := max(0, slices.IndexFunc(c.copies[1:], func(d delivery) bool {
		_, tolerated := c.tolerated[record.Delivery{Message: d.id, Recipient: c.to}]
		return !tolerated
	}))
	return c.copies[i], c.copies[i+1]
}

// lastHazard returns the last one before the second copy that can have led to it.
func (c copySet) lastHazard(first, second delivery) (record.Hazard, bool) {
	hazards := c.graph.Hazards.Until(second.Arrived)
	for _, h := range slices.Backward(hazards[max(0, len(hazards)-lineage.MaxCandidates):]) {
		switch h.Item.Kind {
		case record.HazardCrash, record.HazardRestart:
			if !h.At.Before(first.Arrived) {
				return h.Item, true
			}
		case record.HazardReplica:
			return h.Item, true
		case record.HazardReplay, record.HazardRace:
			// If another trigger came before both copies, they are that one's mail.
			if !slices.ContainsFunc(c.graph.Triggers.Between(h.At, first.Arrived), func(t lineage.Timed[*record.Step]) bool {
				return h.Item.Step == 0 || t.Item != &c.graph.Record.Steps[min(h.Item.Step, len(c.graph.Record.Steps))-1]
			}) {
				return h.Item, true
			}
		}
	}
	return record.Hazard{}, false
}

func (c copySet) causeOfHazard(hazard record.Hazard, first delivery) diagnosis {
	trigger := "the trigger"
	if hazard.Step > 0 {
		trigger = fmt.Sprint("the trigger of step ", hazard.Step)
	}
	switch hazard.Kind {
	case record.HazardRace:
		f := certain(record.CallbackReplay,
			"the run sent %s more than once at the same time, and more than one led to mail", trigger)
		f.remedy = "Record the event's ID in one atomic step, such as an insert under a unique key, and send only if " +
			"that succeeds. Looking first and inserting afterwards lets both through."
		return f
	case record.HazardReplay:
		if len(c.graph.Stops.Between(first.Arrived, hazard.Time)) == 0 {
			return certain(record.CallbackReplay, "the run repeated %s, and that led to the mail again", trigger)
		}
		f := certain(record.CallbackReplay, "the run repeated %s after a restart, and that led to the mail again", trigger)
		f.remedy = "Make the idempotency key from the event's own ID, and keep spent keys in storage that outlives a restart."
		return f
	case record.HazardReplica:
		return certain(record.ConcurrentWorkers,
			"the run let a second copy of the application work beside the first, and the mail was sent twice")
	default:
		return certain(record.CrashReplay,
			"the application was %s after the first copy, had not kept that it was sent, and sent it again", stopped(hazard))
	}
}

// batchAfterFault finds a scripted failure of other mail between two copies, and that mail tried again with the second.
func (c copySet) batchAfterFault(first, second delivery) (refusal string, at time.Time, found bool) {
	again := c.attempts[second.attempt]
	if again == nil {
		return "", at, false
	}
	since := c.attemptsFrom(again)
	for _, try := range c.failuresBetween(first, second) {
		for _, to := range append([]string{""}, try.to[:min(len(try.to), lineage.MaxCandidates)]...) {
			r, refused := try.refusals[to]
			if last := try.failures[len(try.failures)-1]; !refused && to != "" && last.At == inbox.StageAck && try.id != first.attempt {
				r.Failure, refused = last, true
			}
			if !refused || !r.Scripted || to == c.to || try == again {
				continue
			}
			if to == "" || slices.ContainsFunc(since, func(later *attempt) bool { return has(later.to, to) }) {
				r.Recipient = to
				return describeFailure(r.Failure), try.started, true
			}
		}
	}
	return "", at, false
}

// attemptsFrom returns an attempt and the first of those that began after it.
func (a *analysis) attemptsFrom(try *attempt) []*attempt {
	i, _ := slices.BinarySearchFunc(a.attemptsInOrder, try, compareAttempts)
	return a.attemptsInOrder[i:min(i+lineage.MaxCandidates, len(a.attemptsInOrder))]
}

// triedAndNeverLogged says that the only send is a later try, although the sender heard that the first was accepted.
func (c copySet) triedAndNeverLogged() bool {
	first, sends := c.copies[0].Digest, c.all(record.KindSend)
	_, quitFailed := c.failedQuit(first)
	return len(sends) == 1 && sends[0].Attempt >= len(c.copies) && c.acknowledged(first) && !quitFailed &&
		len(c.failed) == 0 && !lineage.LoggedBefore(sends[0].Time, c.copies[1].Arrived)
}
