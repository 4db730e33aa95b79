package judge

import (
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// tieSends finds each send's mail by its Message-ID, and hands it up to the line that caused the send.
// A send of a tolerated copy stands for the first copy.
func (g *chain) tieSends(deliveries []*delivery) {
	for _, first := range deliveries {
		for _, d := range first.withCopies() {
			for _, line := range g.graph.SendsOf(d.ref, d.Recipient) {
				send := g.lines[line.Index]
				g.named[d] = true
				send.mail = append(send.mail, first)
			}
		}
	}
	pool := lineage.Pool{}
	for _, send := range g.of[record.KindSend] {
		candidates := pool.Next(send.parents, func(i int) bool { return len(g.lines[i].mail) > 0 })
		if len(candidates) == 0 {
			continue
		}
		parent := g.lines[candidates[0]]
		if len(candidates) > 1 && len(send.mail) > 0 {
			parent = g.likeliest(g.at(candidates), send.mail[0])
		}
		parent.adopt(send)
		for _, d := range send.mail {
			g.give(parent, d)
		}
	}
}

// likeliest picks the command that a delivery fits best: by its content, then as the first that still owes it.
func (g *chain) likeliest(commands []*logLine, d *delivery) *logLine {
	best, bestScore := commands[0], -1
	for _, command := range commands {
		score := 0
		traits := []bool{
			len(g.mismatches(command, d)) == 0, command.job == nil || len(command.job.mail[d.Recipient]) == 0,
			command.maySend(d), len(command.mail) == 0,
		}
		for _, has := range traits {
			if score *= 2; has {
				score++
			}
		}
		if !slices.Contains(traits, false) {
			return command
		}
		if score > bestScore {
			best, bestScore = command, score
		}
	}
	return best
}

// maySend says that a command was due, and had not been cancelled, when a delivery came.
func (l *logLine) maySend(d *delivery) bool {
	if cancel := l.cancelledBy; cancel != nil && !lineage.LoggedAfter(cancel.Time, d.message.Received) {
		return false
	}
	return d.earlyBy(l.NotBefore) <= 0
}

func (g *chain) give(line *logLine, d *delivery) {
	g.explained[d] = true
	switch j := line.job; {
	case j == nil:
		line.mail = append(line.mail, d)
	case !g.given[jobMail{j, d}]:
		g.given[jobMail{j, d}] = true
		line.mail = append(line.mail, d)
		j.mail[d.Recipient] = append(j.mail[d.Recipient], d)
	}
}

// tieToolCalls finds the mail of commands that were inferred from spans, which have no send lines.
func (g *chain) tieToolCalls(deliveries []*delivery) {
	for _, d := range deliveries {
		if g.explained[d] {
			continue
		}
		lines, certain := g.graph.ToolCalls(d.ref, d.Recipient)
		// The call that a crash cut off has left no span. The one that sent the tolerated copy stands for it.
		for _, again := range d.copies {
			if later, sure := g.graph.ToolCalls(again.ref, d.Recipient); !certain && len(later) > 0 {
				lines, certain = later, sure
			}
		}
		var commands []*logLine
		for _, line := range lines {
			commands = append(commands, g.lines[line.Index])
		}
		if len(commands) > 1 && !certain {
			// Queued mail is not that of a call which has had its own.
			commands = lineage.Prefer(commands, func(l *logLine) bool { return len(l.job.mail[d.Recipient]) == 0 })
		}
		for _, command := range commands {
			g.explained[d] = true
			command.job.guessed[d.Recipient] = command.job.guessed[d.Recipient] || !certain
			if len(commands) == 1 {
				g.give(command, d)
			} else {
				command.job.unclear[d.Recipient] = true
			}
		}
	}
}

// tieByRecipient finds the mail of jobs that no send line ties to any, by a recipient that only one of them names.
func (g *chain) tieByRecipient(deliveries []*delivery, byRecipient map[string][]*delivery) {
	unserved := map[string][]*job{}
	var recipients []string
	for _, j := range g.jobs {
		for _, to := range distinct(j.lead.Recipients) {
			if len(j.mail[to]) == 0 && j.lead.Span == "" {
				unserved[to] = append(unserved[to], j)
				recipients = append(recipients, to)
			}
		}
	}
	siblings := map[*mail][]*delivery{}
	for _, d := range deliveries {
		siblings[d.mail] = append(siblings[d.mail], d)
	}
	for _, to := range distinct(recipients) {
		byTrace := map[string][]*job{"": unserved[to]}
		for _, j := range unserved[to] {
			byTrace[j.lead.TraceID] = append(byTrace[j.lead.TraceID], j)
		}
		for _, d := range g.looseMail(byRecipient[to], unserved[to]) {
			trace := ""
			if i := slices.IndexFunc(d.ref.Traces, func(trace string) bool { return byTrace[trace] != nil }); i >= 0 {
				trace = d.ref.Traces[i]
			}
			owner := g.ownerAmong(byTrace[trace], d)
			if owner == nil {
				continue
			}
			g.give(owner.lead, d)
			// Whoever else got that message got the command's mail, unless another command names them.
			for _, sibling := range siblings[d.mail] {
				if len(unserved[sibling.Recipient]) == 0 && !g.explained[sibling] {
					g.give(owner.lead, sibling)
				}
			}
			delete(siblings, d.mail)
		}
	}
}

// looseMail returns the deliveries that no line accounts for. For a single job, it returns those that fit it best.
func (g *chain) looseMail(deliveries []*delivery, jobs []*job) []*delivery {
	loose := where(deliveries, func(d *delivery) bool { return !g.explained[d] })
	if len(jobs) > 1 {
		return loose
	}
	command := jobs[0].lead
	loose = lineage.Prefer(loose, func(d *delivery) bool { return slices.Contains(d.ref.Traces, command.TraceID) })
	loose = lineage.Prefer(loose, func(d *delivery) bool { return len(g.mismatches(command, d)) == 0 })
	return lineage.Prefer(loose, command.maySend)
}

// ownerAmong returns the one job that a delivery can belong to. If there are several, it marks them as unclear.
func (g *chain) ownerAmong(jobs []*job, d *delivery) *job {
	to := d.Recipient
	if len(jobs) > lineage.MaxCandidates {
		g.explained[d] = true
		if !jobs[0].unclear[to] || !jobs[len(jobs)-1].unclear[to] {
			markUnclear(jobs, to)
		}
		return nil
	}
	// Mail with other content is not that of a command which should have sent none.
	jobs = where(jobs, func(j *job) bool { return j.lead.maySend(d) || len(g.mismatches(j.lead, d)) == 0 })
	jobs = lineage.Prefer(jobs, func(j *job) bool { return len(j.mail[to]) == 0 })
	jobs = lineage.Prefer(jobs, func(j *job) bool { return j.lead.maySend(d) })
	if len(jobs) == 0 {
		return nil
	}
	first := jobs[0]
	if slices.ContainsFunc(jobs[1:], func(j *job) bool { return j.likeness != first.likeness || !g.sameWork(first, j) }) {
		g.explained[d] = true
		markUnclear(jobs, to)
		return nil
	}
	first.guessed[to] = true
	return first
}

func markUnclear(jobs []*job, to string) {
	for _, j := range jobs {
		j.unclear[to] = true
	}
}
