// Package diagnose finds duplicate mail and names its cause. It has no clock
// and does no I/O, and no answer depends on the order of its input.
//
// Each message is cut down to a [Digest]. The deliveries to each mailbox are
// tied to the log (package lineage) and grouped (group.go). A group's cause is where its chain
// forks (cause.go), what the mail alone shows (unlogged.go), or what the run did on purpose (hazard.go).
package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// DefaultWindow is the window unless a user sets another.
const DefaultWindow = 24 * time.Hour

// Input is all that is known of some mail.
type Input struct {
	// Graph is that of a record. If it is set, it stands for the next four fields.
	Graph        *lineage.Graph
	Messages     []inbox.Message
	Attempts     []inbox.Attempt
	Evidence     []record.Evidence
	TraceHeaders []string

	// Claimed holds the deliveries that a test asked for. It is nil outside a test.
	Claimed map[record.Delivery]bool
	// Tolerated holds the copies that the sender's guarantee excuses.
	Tolerated map[record.Delivery]Copy
	// Window bounds how far apart copies that match by content alone may be. Zero is no bound.
	Window time.Duration
}

// Duplicates returns the groups of copies, oldest first.
func Duplicates(in Input) []record.Duplicate {
	if in.Graph == nil && len(in.Messages) < 2 {
		return []record.Duplicate{}
	}
	return in.analyze().duplicates("")
}

// Diagnose returns the groups of copies, and checks of how the sender took the replies
// that it got. It gives a check only for what happened, and fails one only on evidence.
func Diagnose(in Input, drained bool) ([]record.Duplicate, []record.Check) {
	in.Graph = in.graph()
	failed := func(a inbox.Attempt) bool { return len(a.Failures) > 0 }
	anyFailed := slices.ContainsFunc(in.Graph.Record.Attempts, failed)
	if len(in.Graph.Mail) < 2 && !anyFailed {
		return []record.Duplicate{}, nil
	}
	a := in.analyze()
	if !anyFailed {
		return a.duplicates(""), nil
	}
	return a.duplicates(""), a.conduct(drained)
}

// Timeline draws the input as trees, with any fork marked.
func Timeline(in Input) []record.Node {
	a := in.analyze()
	lines := make([]int, a.graph.Len())
	for i := range lines {
		lines[i] = i
	}
	return a.draw(lines, a.attemptsInOrder, a.mail, a.groups())
}

func (in Input) graph() *lineage.Graph {
	if in.Graph != nil {
		return in.Graph
	}
	return lineage.New(&record.Record{
		Messages: in.Messages, Attempts: in.Attempts, Evidence: in.Evidence,
		Policy: record.Policy{TraceHeaders: in.TraceHeaders},
	}, nil)
}

func (in Input) analyze() *analysis {
	c := Collector{Window: in.Window, graph: in.graph(), claimed: in.Claimed, tolerated: in.Tolerated}
	for _, m := range c.graph.Mail {
		c.AddMessage(digestOf(m, c.graph.Record.Policy.TraceHeaders))
	}
	for _, attempt := range c.graph.Record.Attempts {
		c.AddAttempt(attempt)
	}
	return c.analyze()
}

// Collector gathers input that is too large to hold as an [Input].
// The zero value is ready, and it is not safe for concurrent use.
type Collector struct {
	// Window is as in [Input].
	Window time.Duration

	digests   []*Digest
	attempts  map[string]*attempt
	graph     *lineage.Graph
	claimed   map[record.Delivery]bool
	tolerated map[record.Delivery]Copy
}

// AddMessage adds a message's digest, which may be shared with other collectors.
func (c *Collector) AddMessage(d *Digest) { c.digests = append(c.digests, d) }

// AddEvidence adds a line of the application's log.
func (c *Collector) AddEvidence(line record.Evidence) {
	if c.graph == nil {
		c.graph = &lineage.Graph{}
	}
	c.graph.Add(line)
}

// AddAttempt adds an attempt. Of several versions of one, the fullest counts.
func (c *Collector) AddAttempt(a inbox.Attempt) {
	if c.attempts == nil {
		c.attempts = map[string]*attempt{}
	}
	old := c.attempts[a.ID]
	if old == nil || cmp.Or(cmp.Compare(len(a.Failures), len(old.failures)), a.Ended.Compare(old.ended)) >= 0 {
		c.attempts[a.ID] = newAttempt(a)
	}
}

// Copies says how many copies there are of each delivery that has more than
// one. It names no cause, and so is cheap enough to mark a list of messages.
func (c *Collector) Copies() map[record.Delivery]int {
	copies := map[record.Delivery]int{}
	for _, g := range c.analyze().groups() {
		for _, d := range g.copies {
			copies[record.Delivery{Message: d.id, Recipient: g.to}] = len(g.copies)
		}
	}
	return copies
}

// Report is a diagnosis of all that a collector was given. Its lists are never nil.
type Report struct {
	// Messages counts those of the trace, if one was asked for. One delivery in two folders counts once.
	Messages   int                `json:"messages"`
	Evidence   int                `json:"evidence_lines"`
	Duplicates []record.Duplicate `json:"duplicates"`
	// Timeline is the whole trace, if one was asked for.
	Timeline []record.Node `json:"timeline"`
	Warnings []string      `json:"warnings"`
}

// Report diagnoses everything, or else the groups that have a copy in one trace.
func (c *Collector) Report(trace string) Report {
	a := c.analyze()
	r := Report{Evidence: a.graph.Len(), Duplicates: a.duplicates(trace), Timeline: []record.Node{}, Warnings: []string{}}
	mail := a.mail
	if trace != "" {
		mail = a.mailOfTrace(trace)
		lines := a.graph.Trace(trace)
		r.Evidence, r.Timeline = len(lines), a.draw(lines, a.attemptsOf(mail), mail, a.groups())
	}
	r.Messages = len(mail)
	if len(r.Duplicates) == 0 && fromMailbox(mail) {
		r.Warnings = append(r.Warnings, hostedWarning)
	}
	return r
}
