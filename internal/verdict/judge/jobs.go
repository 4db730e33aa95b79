package judge

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// logLine is an evidence line with what it is taken to have led to.
type logLine struct {
	lineage.Line
	// parents are the lines that may have caused it, and parent the one that is taken to.
	parents  lineage.Set
	parent   *logLine
	children map[record.Kind][]*logLine
	// mail holds the deliveries that the line led to directly.
	mail []*delivery
	// job is a command's, and cancelledBy the refusal that called it off.
	job         *job
	cancelledBy *logLine
}

// job is a command, with any repeats of it under the same idempotency key.
// Between them they owe each recipient one copy.
type job struct {
	commands []*logLine
	// lead stands for them all. It is the first since the last that was cancelled, or else that one.
	lead *logLine
	// likeness is the same for jobs that send one kind of mail to the same people, after the same delay.
	likeness string
	mail     map[string][]*delivery
	// guessed marks the recipients whose mail was found by address alone, and
	// unclear those for whom not even that says which mail is the job's.
	guessed, unclear map[string]bool
}

// chain settles what the lineage leaves open: it gives each line one parent, and each delivery to one job.
type chain struct {
	graph *lineage.Graph
	lines []*logLine
	of    map[record.Kind][]*logLine
	jobs  []*job
	// alike holds the jobs by their likeness.
	alike map[string][]*job
	// named holds the deliveries that a send line names, and explained those that any line accounts for.
	named, explained map[*delivery]bool
	given            map[jobMail]bool
	redirects        map[redirect]bool
}

type jobMail struct {
	*job
	*delivery
}

func (l *logLine) String() string {
	name := string(l.Kind)
	if l.ID != "" {
		name += " " + l.ID
	}
	if about := cmp.Or(l.Action, l.MessageID); about != "" {
		name += fmt.Sprintf(" (%s)", about)
	}
	return name
}

func (l *logLine) led(kind record.Kind) []*logLine { return l.children[kind] }

func (l *logLine) adopt(child *logLine) {
	if l.children == nil {
		l.children = map[record.Kind][]*logLine{}
	}
	l.children[child.Kind] = append(l.children[child.Kind], child)
	child.parent = l
}

// chain returns the run's lines, tied to each other and to its mail.
func (c *judgement) chain() *chain {
	if c.linked != nil {
		return c.linked
	}
	g := &chain{
		graph: c.graph, of: map[record.Kind][]*logLine{}, alike: map[string][]*job{},
		named: map[*delivery]bool{}, explained: map[*delivery]bool{}, given: map[jobMail]bool{},
		redirects: redirectsOf(c.rec.Steps),
	}
	for i := range c.graph.Len() {
		line := &logLine{Line: c.graph.Line(i)}
		line.parents = c.graph.Parents(line.Line)
		g.lines = append(g.lines, line)
		g.of[line.Kind] = append(g.of[line.Kind], line)
	}
	g.pairWithDecisions()
	g.findCancellations()
	g.findJobs()
	g.tieSends(c.deliveries)
	g.tieToolCalls(c.deliveries)
	g.tieByRecipient(c.deliveries, c.to)
	c.linked = g
	return g
}

func (g *chain) at(indexes []int) []*logLine {
	lines := make([]*logLine, len(indexes))
	for i, index := range indexes {
		lines[i] = g.lines[index]
	}
	return lines
}

// pairWithDecisions gives each command and refusal one parent. Where the log
// does not say which, it takes the reading in which most decisions were acted on.
func (g *chain) pairWithDecisions() {
	outcomes := slices.Concat(g.of[record.KindCommand], g.of[record.KindRefusal])
	slices.SortStableFunc(outcomes, func(a, b *logLine) int { return cmp.Compare(len(a.parents), len(b.parents)) })
	pool := lineage.Pool{}
	actedOn := func(i int) bool { return len(g.lines[i].children) > 0 }
	for _, outcome := range outcomes {
		if candidates := pool.Next(outcome.parents, actedOn); len(candidates) > 0 {
			free := slices.IndexFunc(candidates, func(i int) bool { return !actedOn(i) })
			g.lines[candidates[max(free, 0)]].adopt(outcome)
		}
	}
}

func (g *chain) findJobs() {
	byKey := map[string]*job{}
	for _, command := range g.of[record.KindCommand] {
		key := command.IdempotencyKey + "\n" + strings.Join(command.Recipients, "\n")
		j := byKey[key]
		if j == nil || command.IdempotencyKey == "" {
			j = &job{lead: command, mail: map[string][]*delivery{}, guessed: map[string]bool{}, unclear: map[string]bool{}}
			byKey[key] = j
			g.jobs = append(g.jobs, j)
		}
		// A command after a cancellation schedules the mail anew.
		if cancel := j.lead.cancelledBy; cancel != nil && (command.Time.IsZero() || !command.Time.Before(cancel.Time)) {
			j.lead = command
		}
		j.commands = append(j.commands, command)
		command.job = j
	}
	for _, j := range g.jobs {
		l, last := j.lead, j.commands[len(j.commands)-1]
		// Scheduled mail is called off by way of any command that asked for it.
		if cancel := last.cancelledBy; l.cancelledBy == nil && cancel != nil && !l.NotBefore.IsZero() && !repeatReason.MatchString(cancel.Reason) {
			l.cancelledBy = cancel
		}
		delay := max(0, l.NotBefore.Sub(l.Time).Round(time.Minute))
		j.likeness = fmt.Sprintf("%q %q %q %q %q %d", l.Action, l.Template, l.Subject, l.Scope, l.Recipients, delay)
		g.alike[j.likeness] = append(g.alike[j.likeness], j)
	}
}

// event returns the occurrence of the event that a command came from, or "".
func (g *chain) event(command *logLine) string {
	line := command.Line
	for line.Kind != record.KindEvent {
		causes := g.graph.Causes(line)
		if len(causes) == 0 || len(causes) > 1 && line.Parent == "" {
			return ""
		}
		line = causes[0]
	}
	if !line.HasOwnID() {
		return ""
	}
	return lineage.Occurrence(line)
}

// sameWork says whether two jobs that are alike owe one mail between them:
// the application lost the first in a stop or a scripted failure, and began it again.
func (g *chain) sameWork(a, b *job) bool {
	first, again := a.lead, b.lead
	if first.Index > again.Index {
		first, again = again, first
	}
	if first.Time.IsZero() || !g.interrupted(first.Time, again.Time) {
		return false
	}
	if x, y := g.event(first), g.event(again); x != "" && y != "" {
		return x == y
	}
	// A model may word its arguments anew.
	sameData := first.Span != "" || bytes.Equal(first.Data, again.Data)
	return first.TraceID == again.TraceID && sameData && len(g.graph.Triggers.Between(first.Time.Add(logSlack), again.Time)) == 0
}

// logSlack allows for loggers that cut their times to milliseconds.
const logSlack = time.Millisecond

// interrupted says whether the run stopped the application, or made a send fail, between two lines.
func (g *chain) interrupted(from, until time.Time) bool {
	failed := func(attempt lineage.Timed[*inbox.Attempt]) bool {
		return slices.ContainsFunc(attempt.Item.Failures, func(f inbox.Failure) bool { return f.Scripted })
	}
	attempts := g.graph.Attempts.Between(from, until.Add(logSlack))
	return len(g.graph.Stops.Between(from, until)) > 0 || slices.ContainsFunc(attempts[:min(len(attempts), lineage.MaxCandidates)], failed)
}

// doneByAnother says whether another job did a job's work for a recipient.
func (g *chain) doneByAnother(j *job, to string) bool {
	alike := g.alike[j.likeness]
	return slices.ContainsFunc(alike[:min(len(alike), lineage.MaxCandidates)], func(other *job) bool {
		return len(other.mail[to]) > 0 && g.sameWork(j, other)
	})
}
