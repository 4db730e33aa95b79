package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// batch is the job that a group's copies were part of, with its other recipients.
type batch struct {
	// recipients are sorted. They are the commands' if logged, or else all who got such mail.
	recipients []string
	logged     bool
	got        map[string][]*Digest
	// failedSends are the sends that were not logged as accepted.
	failedSends []lineage.Line
	missing     []string
	// restarted says that the first few were served twice, and the others later or never.
	restarted bool
	// overlapping says that the times cannot prove that the first round ended before the second began.
	overlapping bool
	doubled     int
}

// batches keeps what the many groups of one large job all ask for.
type batches struct {
	byJob    map[string]*batch
	cohorts  map[string]map[string][]*Digest
	children map[string]map[int][]int
}

// cohort is the same for mail that is likely to be of one job.
func (d *Digest) cohort() string {
	if len(d.Traces) > 0 {
		return d.Traces[0]
	}
	return d.from + "\x00" + d.Subject
}

func (c copySet) batch() *batch {
	if c.batches.byJob == nil {
		c.batches.byJob, c.batches.cohorts = map[string]*batch{}, c.cohortsOfGroups()
	}
	isUnlogged := func(s lineage.Line) bool { return !s.Logged() }
	roots := slices.DeleteFunc(c.all(record.KindCommand), isUnlogged)
	if decisions := slices.DeleteFunc(c.all(record.KindDecision), isUnlogged); len(roots) > 0 && len(decisions) > 0 {
		roots = slices.Concat(decisions, roots[:1])
	}
	cohorts := distinct(c.digests(), (*Digest).cohort)
	job := fmt.Sprintf("%q", cohorts)
	for _, root := range roots {
		if root.Kind == roots[0].Kind {
			job += " " + root.Key()
		} else {
			job += " " + root.Action
		}
	}
	if c.batches.byJob[job] == nil {
		c.batches.byJob[job] = c.newBatch(c.commandsUnder(roots), cohorts)
	}
	return c.batches.byJob[job]
}

// cohortsOfGroups gathers, by recipient, the mail that no send line names, for the cohorts that have duplicates.
func (a *analysis) cohortsOfGroups() map[string]map[string][]*Digest {
	cohorts := map[string]map[string][]*Digest{}
	for _, g := range a.groups() {
		for _, d := range g.copies {
			cohorts[d.cohort()] = map[string][]*Digest{}
		}
	}
	for _, d := range a.mail {
		if cohort := cohorts[d.cohort()]; cohort != nil && len(a.graph.Sends(d.MessageID, ""))+len(a.graph.Sends(d.ProviderID, "")) == 0 {
			for _, to := range d.recipients {
				cohort[to] = append(cohort[to], d)
			}
		}
	}
	return cohorts
}

// commandsUnder takes commands, or else decisions and then one command whose action counts.
func (a *analysis) commandsUnder(roots []lineage.Line) []lineage.Line {
	if len(roots) == 0 || roots[0].Kind == record.KindCommand {
		return roots
	}
	decisions, sample := roots[:len(roots)-1], roots[len(roots)-1]
	commands := []lineage.Line{sample}
	for _, decision := range decisions {
		commands = append(commands, a.childrenOf(decision)...)
	}
	return slices.DeleteFunc(lineage.Distinct(commands), func(s lineage.Line) bool { return s.Kind != record.KindCommand || s.Action != sample.Action })
}

func (a *analysis) childrenOf(s lineage.Line) []lineage.Line {
	children := a.batches.children[s.TraceID]
	if children == nil {
		children = map[int][]int{}
		for _, line := range a.graph.Trace(s.TraceID) {
			for _, parent := range a.graph.Parents(a.graph.Line(line)).Indexes() {
				children[parent] = append(children[parent], line)
			}
		}
		a.batches.children[s.TraceID] = children
	}
	return a.graph.Lines(children[s.Index])
}

func (c copySet) newBatch(commands []lineage.Line, cohorts []string) *batch {
	b := &batch{got: map[string][]*Digest{}, logged: len(commands) > 0}
	var sends []lineage.Line
	for _, command := range commands {
		b.recipients = append(b.recipients, command.Recipients...)
		sends = append(sends, c.childrenOf(command)...)
	}
	sends = slices.DeleteFunc(lineage.Distinct(sends), func(s lineage.Line) bool { return s.Kind != record.KindSend })
	accepted, sentAt := map[string]bool{}, map[*Digest]time.Time{}
	for _, send := range sends {
		for _, to := range send.Recipients {
			accepted[to] = accepted[to] || send.Result != record.SendFailed
		}
		if send.Result == record.SendFailed || send.Result == record.SendUnknown {
			b.failedSends = append(b.failedSends, send)
		}
		if mail := c.byMessageID[send.MessageID]; len(mail) == 1 && !mail[0].Exact {
			sentAt[mail[0]] = send.Time
		}
	}
	for _, id := range distinct(sends, func(s lineage.Line) string { return s.MessageID }) {
		for _, d := range c.byMessageID[id] {
			for _, to := range d.recipients {
				b.got[to] = append(b.got[to], d)
			}
		}
	}
	for _, cohort := range cohorts {
		if !b.logged {
			b.recipients = slices.AppendSeq(b.recipients, maps.Keys(c.batches.cohorts[cohort]))
		}
	}
	b.recipients = sortedSet(b.recipients)
	for _, to := range b.recipients {
		for _, cohort := range cohorts {
			b.got[to] = append(b.got[to], c.batches.cohorts[cohort][to]...)
		}
	}
	// One person's mailbox does not show what the others got.
	seesAll := !fromMailbox(c.digests())
	b.missing = slices.DeleteFunc(slices.Clone(b.recipients), func(to string) bool { return len(b.got[to]) > 0 || accepted[to] && !seesAll })
	b.findRestart(func(d *Digest) time.Time { return firstTime(sentAt[d], d.Arrived) }, seesAll || len(sends) > 0)
	return b
}

func (b *batch) findRestart(when func(*Digest) time.Time, missingIsKnown bool) {
	var firsts, seconds, singles []time.Time
	for _, to := range b.recipients {
		mail := slices.SortedFunc(slices.Values(b.got[to]), func(x, y *Digest) int { return when(x).Compare(when(y)) })
		switch {
		case len(mail) == 1:
			singles = append(singles, when(mail[0]))
		case len(mail) > 1 && (b.logged || mail[0].content == mail[1].content):
			firsts, seconds = append(firsts, when(mail[0])), append(seconds, when(mail[1]))
		}
	}
	if b.doubled = len(firsts); b.doubled < 2 || len(singles) == 0 && (len(b.missing) == 0 || !missingIsKnown) {
		return
	}
	interrupted, resumed := slices.MaxFunc(firsts, time.Time.Compare), slices.MinFunc(seconds, time.Time.Compare)
	b.restarted = !interrupted.After(resumed) && !slices.ContainsFunc(singles, resumed.After)
	b.overlapping = !interrupted.Before(resumed)
}

func (b *batch) restart() string {
	return fmt.Sprintf("the batch began again from the top: %d of its %d recipients were served twice, and the others only later or never",
		b.doubled, len(b.recipients))
}

// replayedBatch looks for proof that the copies are rounds of one batch.
func (c copySet) replayedBatch() (diagnosis, bool) {
	first, second := c.copies[0], c.copies[1]
	numbered := second.send.Attempt > first.send.Attempt
	oneSender := len(c.workers()) < 2 && len(c.hosts()) < 2
	b := c.batch()
	if otherFailure := c.otherFailure(b); otherFailure != "" && (numbered || oneSender) {
		f := certain(record.BatchReplay, "%s, and the batch was sent again to %s, who had been served", otherFailure, c.to)
		if !numbered && first.send.Attempt > 0 && len(c.all(record.KindCommand)) == 1 {
			f.causes = append(f.causes, record.ExecutorRetry)
			f.because += " But both sends have the same attempt number, so the command may simply have run twice."
			f.decider = `"send" lines whose "attempt" grows with each round`
		}
		return f, true
	}
	// Without a log, only a shared trace shows that the others' mail is of the same job.
	oneJob := b.logged || len(first.Traces) > 0 && !differ(c, func(d delivery) string { return d.cohort() })
	if b.restarted && oneJob && (!b.overlapping || oneSender && b.logged) {
		return certain(record.BatchReplay, "%s", b.restart()), true
	}
	return diagnosis{}, false
}

// otherFailure says what went wrong for another recipient of the batch before the second copy, if anything did.
func (c copySet) otherFailure(b *batch) string {
	first, second := c.copies[0], c.copies[1]
	if try := c.attempts[first.attempt]; try != nil {
		for _, f := range try.failures {
			if other := strings.ToLower(f.Recipient); other != "" && other != c.to && has(c.audience(second.Digest), other) {
				return "the first copy's transaction got " + describeFailure(f)
			}
		}
	}
	if first.send.Result == record.SendFailed && len(first.send.Recipients) < 2 {
		return "" // the recipient's own send is the reason
	}
	for _, s := range b.failedSends[:min(len(b.failedSends), lineage.MaxCandidates)] {
		if len(s.Recipients) > 0 && !has(s.Recipients, c.to) && (second.send.Time.IsZero() || !s.Time.After(second.send.Time)) {
			return fmt.Sprintf("the send to %s was logged as %s", list(s.Recipients), s.Result)
		}
	}
	if _, f, ok := c.refusalBetween(func(to string) bool { return b.logged && has(b.recipients, to) }); ok {
		return "the sender got " + describeFailure(f)
	}
	return ""
}

// failuresBetween returns the same sender's attempts that failed from one copy to another.
func (c copySet) failuresBetween(first, last delivery) []*attempt {
	from, until := c.attempts[first.attempt], c.attempts[last.attempt]
	if from == nil || until == nil {
		return nil
	}
	failed := c.failed[sort.Search(len(c.failed), func(i int) bool { return compareAttempts(c.failed[i], from) >= 0 }):]
	return slices.DeleteFunc(slices.Clone(failed[:min(len(failed), lineage.MaxCandidates)]), func(try *attempt) bool {
		return compareAttempts(try, until) > 0 || try.host != from.host || try.from != from.from
	})
}

// refusalBetween finds another recipient who was refused after the first copy and before the second.
func (c copySet) refusalBetween(counts func(to string) bool) (*attempt, inbox.Failure, bool) {
	for _, try := range c.failuresBetween(c.copies[0], c.copies[1]) {
		for _, to := range try.to[:min(len(try.to), lineage.MaxCandidates)] {
			if r, refused := try.refusals[to]; refused && to != c.to && counts(to) && try.id != c.copies[1].attempt {
				r.Recipient = to
				return try, r.Failure, true
			}
		}
	}
	return nil, inbox.Failure{}, false
}

// missing returns those who should have got the mail too, and did not.
func (c copySet) missing() []string {
	b := c.batch()
	if b.logged {
		return b.missing
	}
	var missing []string
	for _, try := range c.failuresBetween(c.copies[0], c.copies[len(c.copies)-1]) {
		for _, to := range try.to[:min(len(try.to), lineage.MaxCandidates)] {
			mail := c.byRecipient[to]
			if len(b.got[to]) == 0 && (len(mail) == 0 || mail[len(mail)-1].Arrived.Before(try.started)) {
				missing = append(missing, to)
			}
		}
	}
	return sortedSet(missing)
}
