package diagnose

import (
	"fmt"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// diagnosis is the causes that fit, likeliest first. Only a single one is an answer.
type diagnosis struct {
	causes           []record.Cause
	because, decider string
	// remedy, if set, is more to the point than the cause's usual one.
	remedy string
}

func certain(cause record.Cause, format string, values ...any) diagnosis {
	return diagnosis{causes: []record.Cause{cause}, because: sentence(format, values...)}
}

const (
	decideByEvents    = `an "event" line each time a webhook or job arrives, with its own "id"`
	decideByDecisions = `a "decision" line each time the agent decides, with the event's id as "parent"`
	decideByParents   = `a "send" line for each try, with its "message_id" and the command's id as "parent"`
	decideBySends     = `a "send" line for each try, with "message_id", "worker", "attempt" and "result"`
)

// causeFromEvidence finds the earliest place where the chain forks, and the most specific cause there.
func (c copySet) causeFromEvidence() diagnosis {
	if c.basis == byPileUp {
		return c.pileUp()
	}
	logged := c.only(func(i int) bool { return len(c.copies[i].ancestry.Traces()) > 0 })
	if len(logged.copies) < 2 {
		return c.withoutLog()
	}
	c = logged

	// A line can only have led to a copy through lines of its own further down.
	width, forks := len(c.copies), map[record.Kind]int{}
	for _, kind := range lineage.Upward {
		if c.every(func(d delivery) bool { return len(d.ancestry.Of[kind]) > 0 }) {
			width = min(width, len(c.all(kind)))
			forks[kind] = width
		}
	}
	if forks[record.KindCommand] == 1 || forks[record.KindSend] == 1 {
		return c.belowCommand()
	}
	if forks[record.KindCommand] == 0 && forks[record.KindDecision] < 2 && forks[record.KindEvent] < 2 {
		return c.withoutCommands(forks)
	}
	f := c.aboveCommand(forks)
	proved := c.every(func(d delivery) bool { return len(d.ancestry.Of[record.KindCommand]) == 1 })
	if !proved && len(c.withoutLostAcks().copies) == 1 {
		f.causes, f.decider = append(f.causes, record.LostAck), decideByParents
		f.because += " But the first copy's 250 was lost too, and the log does not say which line led to which copy."
	}
	return f
}

func (c copySet) aboveCommand(forks map[record.Kind]int) diagnosis {
	events, decisions, commands := c.all(record.KindEvent), c.all(record.KindDecision), c.all(record.KindCommand)
	if forks[record.KindDecision] == 1 {
		return c.amongCommands(called(decisions), commands)
	}
	below := decisions
	causes := []record.Cause{record.AgentRetry}
	if forks[record.KindDecision] == 0 {
		below, causes = commands, []record.Cause{record.AgentRetry, record.ExecutorRetry}
	}
	switch {
	case forks[record.KindEvent] == 0 || !events[0].Logged() && len(distinct(events, lineage.Occurrence)) == 1:
		return diagnosis{
			causes:  append([]record.Cause{record.CallbackReplay}, causes...),
			because: sentence("the copies come from %s, and the log does not show how often their event arrived", called(below)),
			decider: decideByEvents,
		}
	case forks[record.KindEvent] == 1:
		f := diagnosis{causes: causes, because: sentence("%s arrived once and led to %s", called(events[:1]), called(below))}
		if len(causes) > 1 {
			f.decider = decideByDecisions
		}
		return f
	}
	return c.amongEvents(events, causes)
}

// amongCommands tells a command that was repeated from commands that were meant to differ.
func (c copySet) amongCommands(decision string, commands []lineage.Line) diagnosis {
	first, last := commands[0], commands[len(commands)-1]
	for _, field := range []struct{ name, a, b string }{{"scopes", first.Scope, last.Scope}, {"templates", first.Template, last.Template}} {
		if field.a != "" && field.b != "" && field.a != field.b {
			return certain(record.RecipientOverlap,
				"%s reaches %s through the %s %s and %s", decision, c.to, field.name, field.a, field.b)
		}
	}
	if crosses(first.Recipients, last.Recipients) {
		return certain(record.RecipientOverlap,
			"%s led to %s for different lists, and %s is on more than one", decision, called(commands), c.to)
	}
	// A command that was there before the first copy went out is no answer to how that went.
	if !last.Time.Before(c.copies[0].send.Time) || last.Time.IsZero() {
		if f, ok := c.replayedBatch(); ok {
			return f
		}
	}
	if len(first.Recipients) < len(last.Recipients) && len(first.Recipients) > 0 && first.Time.Before(last.Time) {
		return certain(record.RecipientOverlap, "%s led to %s whose recipients pile up", decision, called(commands))
	}
	return certain(record.ExecutorRetry, "%s led to %s, and more than one was sent", decision, called(commands))
}

// crosses says whether each list has someone whom the other lacks.
func crosses(a, b []string) bool { return !subset(a, b) && !subset(b, a) }

// withoutCommands is for a log that stops at the decision, or has only sends.
func (c copySet) withoutCommands(forks map[record.Kind]int) diagnosis {
	f := c.withoutLog()
	ruledOut := map[record.Cause]bool{
		record.CallbackReplay: forks[record.KindDecision] == 1 || forks[record.KindEvent] == 1 && c.all(record.KindEvent)[0].Logged(),
		record.AgentRetry:     forks[record.KindDecision] == 1,
	}
	if len(f.causes) > 1 {
		f.causes = slices.DeleteFunc(f.causes, func(cause record.Cause) bool { return ruledOut[cause] })
		f.decider = `a "command" line for each mail, named as "parent" by its "send" lines`
	}
	return f
}

// belowCommand is for copies of one command.
func (c copySet) belowCommand() diagnosis {
	command := "one command"
	if commands := c.all(record.KindCommand); len(commands) == 1 {
		command = called(commands)
		at, _ := slices.BinarySearch(commands[0].Recipients, c.to)
		// The same goes for a retry of a list that was merged, but its sends are numbered.
		if rest := commands[0].Recipients[at:]; len(rest) > 1 && rest[1] == c.to && c.firstTries() {
			return certain(record.RecipientOverlap, "%s lists %s more than once", command, c.to)
		}
	}
	rest := c.withoutLostAcks()
	if len(rest.copies) == 1 {
		return c.lostAck()
	}
	c = rest
	if f, ok := c.replayedBatch(); ok {
		return f
	}
	if f, ok := c.amongSenders(command); ok {
		return f
	}
	first, second := c.copies[0], c.copies[1]
	if crosses(first.send.Recipients, second.send.Recipients) || crosses(c.audience(first.Digest), c.audience(second.Digest)) {
		return certain(record.RecipientOverlap, "%s was sent to different lists, and %s is on more than one", command, c.to)
	}
	if c.pilesUp() {
		return c.pileUp()
	}
	sends := c.all(record.KindSend)
	switch {
	case c.sawQuitFail(first):
		return certain(record.ExecutorRetry, "%s was accepted, the QUIT after it failed, and it was sent again", command)
	case c.every(func(d delivery) bool { return !d.ancestry.Inferred && len(d.ancestry.Of[record.KindSend]) == 0 }):
		return certain(record.ExecutorRetry, "one run of the tool, %s, sent the mail more than once", command)
	case len(sends) > 1 && first.send.Result == record.SendFailed:
		return certain(record.ExecutorRetry,
			"%s was sent again after a send that was logged as failed, though its mail was delivered", command)
	case len(sends) > 1:
		return certain(record.ExecutorRetry, "%s led to %s", command, called(sends))
	}
	f := c.withoutLog()
	if len(f.causes) > 1 {
		f.causes = slices.DeleteFunc(f.causes, func(cause record.Cause) bool {
			return cause == record.CallbackReplay || cause == record.AgentRetry
		})
		f.because, f.decider = sentence("the copies come from %s, and the log has no send for each", command)+" "+f.because, decideBySends
	}
	return f
}

// firstTries says whether more than one copy may be its sender's first try.
func (c copySet) firstTries() bool {
	return len(c.only(func(i int) bool { return c.copies[i].send.Attempt <= c.copies[0].send.Attempt }).copies) > 1
}

func (c copySet) amongSenders(command string) (diagnosis, bool) {
	senders := fmt.Sprintf("the workers %s", list(c.workers()))
	if len(c.workers()) < 2 {
		// A provider's Received headers may name its own machines, so a logged worker outweighs them.
		if len(c.hosts()) < 2 || len(c.workers()) == 1 && fromMailbox(c.digests()) {
			return diagnosis{}, false
		}
		senders = fmt.Sprintf("the hosts %s", list(c.hosts()))
	}
	if first := c.copies[0].send; first.Result == record.SendFailed && c.copies[1].send.Attempt > first.Attempt {
		return certain(record.ExecutorRetry,
			"%s was logged as failed though its mail was delivered, and was tried again (by %s)", command, senders), true
	}
	return certain(record.ConcurrentWorkers, "%s was sent by %s", command, senders), true
}
