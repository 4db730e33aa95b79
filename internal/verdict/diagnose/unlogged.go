package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// retriesLostAck says whether a copy was sent because its sender never heard that the one before was stored.
func (c copySet) retriesLostAck(i int) bool {
	if i == 0 {
		return false
	}
	before, d := c.copies[i-1], c.copies[i]
	numbered := d.send.Attempt > before.send.Attempt
	if !numbered && (before.send.Worker != d.send.Worker && before.send.Worker != "" && d.send.Worker != "" ||
		d.Exact && c.host(before.Digest) != c.host(d.Digest)) {
		return false
	}
	if try := c.attempts[d.attempt]; try != nil && c.attempts[before.attempt] != nil {
		return c.unacknowledged(before.Digest) && !try.started.Before(before.Arrived)
	}
	return before.send.Result == record.SendUnknown && before.send != d.send && !c.acknowledged(before.Digest) &&
		(numbered || !before.sameSend(d))
}

func (d delivery) sameSend(other delivery) bool {
	return len(d.ancestry.Of[record.KindSend]) == 1 && agreed(d.ancestry.Of[record.KindSend], lineage.Line.Key) == agreed(other.ancestry.Of[record.KindSend], lineage.Line.Key)
}

func (c copySet) withoutLostAcks() copySet {
	return c.only(func(i int) bool { return !c.retriesLostAck(i) })
}

func (c copySet) lostAck() diagnosis {
	first, second := c.copies[0], c.copies[1]
	if c.unacknowledged(first.Digest) {
		return certain(record.LostAck,
			"the first copy was stored, the reply that said so never reached the sender, and the mail came again %s later",
			span(gap(first.Digest, second.Digest)))
	}
	return certain(record.LostAck,
		"the first copy was delivered, its sender logged the result as unknown, and the mail was sent again")
}

func (c copySet) pilesUp() bool {
	first, last := c.audience(c.copies[0].Digest), c.audience(c.copies[len(c.copies)-1].Digest)
	return len(first) < len(last) && subset(first, last)
}

func (c copySet) pileUp() diagnosis {
	first, last := c.copies[0], c.copies[len(c.copies)-1]
	return certain(record.RecipientOverlap,
		"each message kept the recipients of the one before: the first went to %s, the last to %s",
		list(c.audience(first.Digest)), list(c.audience(last.Digest)))
}

// withoutLog goes by the wire and the headers. They prove few causes, so it
// mostly ranks them, and leaves one out only on hard evidence.
func (c copySet) withoutLog() diagnosis {
	rest := c.withoutLostAcks()
	if len(rest.copies) == 1 {
		return c.lostAck()
	}
	c = rest
	if f, ok := c.replayedBatch(); ok {
		return f
	}
	first := c.copies[0]
	oneRendering := first.MessageID != "" && !differ(c, func(d delivery) string { return fmt.Sprint(d.MessageID, d.date.Unix(), d.body) })
	switch {
	case oneRendering && !first.Exact && first.route.submission != 0 && !differ(c, func(d delivery) sum { return d.route.submission }):
		if differ(c, func(d delivery) sum { return d.route.addressed }) {
			return certain(record.RecipientOverlap,
				"the mail was handed in once, and its Received headers show it reaching the mailbox through different addresses")
		}
		return certain(record.LostAck,
			"the mail was handed in once, under one queue ID, and its Received headers show a relay passing it on again")
	case oneRendering && c.sawQuitFail(first):
		return certain(record.ExecutorRetry, "the mail was accepted, the QUIT after it failed, and the same bytes were sent again")
	case c.pilesUp() && !oneRendering && len(c.hosts()) < 2 && gap(first.Digest, c.copies[1].Digest) <= pileGap:
		return c.pileUp()
	}

	likely, clues := c.clues(oneRendering)
	causes := distinct(append(likely, record.ExecutorRetry, record.CallbackReplay, record.AgentRetry,
		record.ConcurrentWorkers, record.LostAck, record.BatchReplay, record.RecipientOverlap, record.CrashReplay), func(cause record.Cause) record.Cause {
		upstream := cause == record.CallbackReplay || cause == record.AgentRetry
		if upstream && oneRendering || cause == record.LostAck && c.every(func(d delivery) bool { return c.acknowledged(d.Digest) }) {
			return ""
		}
		return cause
	})
	decider := decideByParents + `; its "command", "decision" and "event" lines then show where the chain forks`
	if oneRendering {
		decider = decideBySends
	}
	return diagnosis{causes: causes, because: sentence("%s", strings.Join(clues, "; ")), decider: decider}
}

// clues returns the causes that the mail points to, and what points to them.
func (c copySet) clues(oneRendering bool) (likely []record.Cause, clues []string) {
	clue := func(text string, causes ...record.Cause) {
		likely, clues = append(likely, causes...), append(clues, text)
	}
	first, second := c.copies[0].Digest, c.copies[1].Digest
	apart := gap(first, second)
	if first.Arrived.IsZero() {
		clue("it is not known when the copies came")
	} else {
		clue(fmt.Sprintf("the first two copies came %s apart", span(apart)))
	}
	if c.unacknowledged(first) {
		clue("the first one's 250 was lost, but the second may not be its retry", record.LostAck)
	}
	if c.sawQuitFail(c.copies[0]) {
		clue("the QUIT after the first failed, which some mailers report as a failed send", record.ExecutorRetry)
	} else if _, failed := c.failedQuit(first); failed {
		clue("the sender left during the QUIT after the first, so it died or gave up", record.CrashReplay, record.ExecutorRetry)
	}
	if _, refusal, ok := c.refusalBetween(func(string) bool { return true }); ok {
		clue("between them the same sender got "+describeFailure(refusal), record.BatchReplay)
	} else if b := c.batch(); b.restarted {
		clue(b.restart(), record.BatchReplay)
	}
	if hosts := c.hosts(); len(hosts) > 1 {
		clue("they came from different hosts, "+list(hosts), record.ConcurrentWorkers)
	}
	if crosses(c.audience(first), c.audience(second)) {
		clue("they went to different lists", record.RecipientOverlap)
	}
	if oneRendering {
		clue("they share their Message-ID, Date and body, so one rendering was sent again", record.LostAck)
	}
	_, zoneBefore := first.date.Zone()
	if _, zone := second.date.Zone(); zoneBefore-zone == int(apart.Round(time.Minute).Seconds()) && zone != zoneBefore {
		clue("their Date headers show the same local time as the clocks went back, so a scheduler may have fired twice", record.CallbackReplay)
	} else if slices.Contains([]time.Duration{30 * time.Minute, time.Hour}, apart.Round(time.Minute)) && !c.graph.Clock.Jumped() {
		clue("a queue's visibility timeout or an hourly job leaves such a gap", record.CallbackReplay)
	}
	return likely, clues
}

// span writes a duration to about three digits.
func span(d time.Duration) string {
	if d >= time.Hour {
		return wording.Duration(d)
	}
	for _, unit := range []time.Duration{time.Second, 10 * time.Millisecond, time.Millisecond} {
		if d >= 100*unit || unit == time.Millisecond && d >= unit {
			return d.Round(unit).String()
		}
	}
	return d.Round(time.Microsecond).String()
}
