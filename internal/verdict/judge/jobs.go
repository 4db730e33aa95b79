package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/chain"
)

// link is an evidence line with its place in the chain.
type link struct {
	*record.Evidence
	// causes are the lines that may have caused it, and effects those that it is taken to have caused.
	causes, effects []*link
	// mail holds the deliveries that a command or a send led to.
	mail []*delivery
	// job is a command's.
	job *job
}

// job is a command, with any repeats of it under the same idempotency key.
// Between them they owe each recipient one copy.
type job struct {
	commands []*link
	mail     map[string][]*delivery
	// guessed marks the recipients whose mail was found by address alone, and
	// unclear those for whom not even that says which mail is the job's.
	guessed, unclear map[string]bool
}

// graph is the chain of a run, tied to its mail.
type graph struct {
	of   map[record.Kind][]*link
	jobs []*job
	// named holds the deliveries that a send line names, and explained those that any line accounts for.
	named, explained map[*delivery]bool
}

func (l *link) String() string {
	name := string(l.Kind)
	if l.ID != "" {
		name += " " + l.ID
	}
	if about := cmp.Or(l.Action, l.MessageID); about != "" {
		name += fmt.Sprintf(" (%s)", about)
	}
	return name
}

func (l *link) led(kind record.Kind) []*link {
	return where(l.effects, func(effect *link) bool { return effect.Kind == kind })
}

func (c *trial) newGraph() *graph {
	g := &graph{of: map[record.Kind][]*link{}, named: map[*delivery]bool{}, explained: map[*delivery]bool{}}
	links := make([]*link, len(c.lines))
	for i := range c.lines {
		links[i] = &link{Evidence: &c.lines[i]}
		g.of[links[i].Kind] = append(g.of[links[i].Kind], links[i])
	}
	for i, causes := range chain.Causes(c.lines) {
		for _, cause := range causes {
			links[i].causes = append(links[i].causes, links[cause])
		}
	}
	g.pairWithDecisions()
	g.findJobs()
	for _, send := range g.of[record.KindSend] {
		c.tieSend(g, send)
	}
	c.tieByRecipient(g)
	return g
}

// pairWithDecisions gives each command and refusal one cause. Where the log
// does not say which, it takes the reading in which most decisions were acted on.
func (g *graph) pairWithDecisions() {
	outcomes := slices.Concat(g.of[record.KindCommand], g.of[record.KindRefusal])
	slices.SortStableFunc(outcomes, func(a, b *link) int { return cmp.Compare(len(a.causes), len(b.causes)) })
	for _, outcome := range outcomes {
		if causes := narrow(outcome.causes, func(cause *link) bool { return len(cause.effects) == 0 }); len(causes) > 0 {
			causes[0].effects = append(causes[0].effects, outcome)
		}
	}
}

func (g *graph) findJobs() {
	byKey := map[string]*job{}
	for _, command := range g.of[record.KindCommand] {
		key := command.IdempotencyKey + "\n" + strings.Join(slices.Sorted(slices.Values(command.Recipients)), "\n")
		if command.job = byKey[key]; command.job == nil || command.IdempotencyKey == "" {
			command.job = &job{mail: map[string][]*delivery{}, guessed: map[string]bool{}, unclear: map[string]bool{}}
			byKey[key], g.jobs = command.job, append(g.jobs, command.job)
		}
		command.job.commands = append(command.job.commands, command)
	}
}

// tieSend finds a send's mail by its Message-ID, and hands it up to the line that caused the send.
func (c *trial) tieSend(g *graph, send *link) {
	send.mail = c.byID[send.MessageID]
	// One Message-ID may serve several messages, each with a send of its own.
	if len(send.mail) > 1 && len(send.Recipients) > 0 {
		own := map[*mail]bool{}
		for _, d := range send.mail {
			own[d.mail] = own[d.mail] || slices.Contains(send.Recipients, d.Recipient)
		}
		send.mail = narrow(send.mail, func(d *delivery) bool { return own[d.mail] })
	}
	for _, d := range send.mail {
		g.named[d] = true
	}
	if len(send.causes) == 0 {
		return
	}
	causes := send.causes
	if len(causes) > 1 && len(send.mail) > 0 {
		first := send.mail[0]
		causes = narrow(causes, func(command *link) bool { return len(c.mismatches(command, first)) == 0 })
		causes = narrow(causes, func(command *link) bool { return command.job == nil || len(command.job.mail[first.Recipient]) == 0 })
		causes = narrow(causes, func(command *link) bool { return len(command.mail) == 0 })
	}
	cause := causes[0]
	cause.effects = append(cause.effects, send)
	for _, d := range send.mail {
		g.give(cause, d)
	}
}

func (g *graph) give(cause *link, d *delivery) {
	g.explained[d] = true
	if cause.job == nil {
		cause.mail = append(cause.mail, d)
	} else if !slices.Contains(cause.job.mail[d.Recipient], d) {
		cause.mail, cause.job.mail[d.Recipient] = append(cause.mail, d), append(cause.job.mail[d.Recipient], d)
	}
}

// tieByRecipient finds the mail of jobs that no send line ties to any, by a recipient that only one of them names.
func (c *trial) tieByRecipient(g *graph) {
	unserved := map[string][]*job{}
	var recipients []string
	for _, j := range g.jobs {
		for _, to := range distinct(j.commands[0].Recipients) {
			if len(j.mail[to]) == 0 {
				unserved[to], recipients = append(unserved[to], j), append(recipients, to)
			}
		}
	}
	siblings := map[*mail][]*delivery{}
	for _, d := range c.deliveries {
		siblings[d.mail] = append(siblings[d.mail], d)
	}
	for _, to := range distinct(recipients) {
		loose := where(c.to[to], func(d *delivery) bool { return !g.explained[d] })
		if len(unserved[to]) == 1 {
			command := unserved[to][0].commands[0]
			loose = narrow(loose, func(d *delivery) bool { return slices.Contains(d.traces, command.TraceID) })
			loose = narrow(loose, func(d *delivery) bool { return len(c.mismatches(command, d)) == 0 })
		}
		for _, d := range loose {
			jobs := narrow(unserved[to], func(j *job) bool { return slices.Contains(d.traces, j.commands[0].TraceID) })
			for _, j := range jobs {
				j.guessed[to], j.unclear[to], g.explained[d] = true, j.unclear[to] || len(jobs) > 1, true
			}
			if len(jobs) > 1 {
				continue
			}
			// Whoever else got that message got the command's mail, unless another command names them.
			for _, sibling := range siblings[d.mail] {
				if sibling == d || len(unserved[sibling.Recipient]) == 0 && !g.explained[sibling] {
					g.give(jobs[0].commands[0], sibling)
				}
			}
		}
	}
}
