package judge

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// judgement is a record, indexed for judging.
type judgement struct {
	rec   *record.Record
	cache *lineage.Cache
	graph *lineage.Graph
	// lines is the evidence on the run's clock, in an order that does not depend on the log's.
	lines []record.Evidence
	// deliveries and to leave out tolerated copies, and mail that was withdrawn before it was due. present has all.
	deliveries []*delivery
	to         map[string][]*delivery
	present    map[record.Delivery]bool
	claimed    map[record.Delivery]bool
	tolerated  map[record.Delivery]diagnose.Copy
	// forbidden holds the deliveries that a no_mail step has answered for.
	forbidden map[record.Delivery]bool
	absence

	// These are made on first use.
	linked     *chain
	waitingFor map[string][]*logLine
	last       func() lastSteps

	stepFailed bool
	// pending says that a check may still change with what comes later.
	pending bool
}

// delivery is one message to one recipient.
type delivery struct {
	record.Delivery
	*mail
	// copies are the tolerated copies of this delivery.
	copies []*delivery
}

type mail struct {
	message *inbox.Message
	content func() inbox.Content
	header  func() inbox.Header
	ref     lineage.Ref
}

// newJudgement takes decoded messages from a cache, which may be nil.
func newJudgement(rec *record.Record, cache *lineage.Cache) *judgement {
	graph := lineage.New(rec, cache)
	c := &judgement{
		rec: rec, cache: cache, graph: graph, lines: graph.Evidence(), tolerated: diagnose.Tolerated(graph),
		to: map[string][]*delivery{}, present: map[record.Delivery]bool{},
		claimed: map[record.Delivery]bool{}, forbidden: map[record.Delivery]bool{},
	}
	for _, step := range rec.Steps {
		for _, claim := range step.Claims {
			c.claimed[claim] = true
		}
	}
	c.last = sync.OnceValue(func() lastSteps { return findLastSteps(c.rec.Steps) })
	c.indexMail()
	c.indexAbsence()
	return c
}

// Deliveries lists a message's deliveries. One whose recipient is not known still has one.
func Deliveries(m inbox.Message) []record.Delivery {
	var list []record.Delivery
	for _, to := range m.Recipients() {
		list = append(list, record.Delivery{Message: m.ID, Recipient: to})
	}
	if list == nil {
		return []record.Delivery{{Message: m.ID}}
	}
	return list
}

func (c *judgement) indexMail() {
	withdrawn := map[string]bool{}
	for _, attempt := range c.rec.Attempts {
		for _, id := range attempt.Withdrawn {
			withdrawn[id] = true
		}
	}
	kept := map[record.Delivery]*delivery{}
	var copies []*delivery
	for i, decoded := range c.graph.Mail {
		ref := lineage.NewRef(decoded, c.rec.Policy.TraceHeaders...)
		m := &mail{message: &c.rec.Messages[i], content: decoded.Content, header: decoded.Header, ref: ref}
		for _, one := range Deliveries(*m.message) {
			d := &delivery{Delivery: one, mail: m}
			c.present[one] = true
			if _, isCopy := c.tolerated[one]; isCopy {
				copies = append(copies, d)
			} else if !withdrawn[one.Message] {
				kept[one] = d
				c.deliveries = append(c.deliveries, d)
				c.to[d.Recipient] = append(c.to[d.Recipient], d)
			}
		}
	}
	for _, d := range copies {
		if first := kept[record.Delivery{Message: c.tolerated[d.Delivery].Of, Recipient: d.Recipient}]; first != nil {
			first.copies = append(first.copies, d)
		}
	}
}

func (d *delivery) String() string {
	return fmt.Sprintf("mail to %s, subject %q", cmp.Or(d.Recipient, "an unknown recipient"), d.ref.Subject)
}

// withCopies returns a delivery and its tolerated copies.
func (d *delivery) withCopies() []*delivery { return append([]*delivery{d}, d.copies...) }

// diagnosis returns the groups of duplicates, and the checks of the sender's conduct.
func (c *judgement) diagnosis() ([]record.Duplicate, []record.Check) {
	in := diagnose.Input{Graph: c.graph, Claimed: c.claimed, Tolerated: c.tolerated, Window: diagnose.DefaultWindow}
	return diagnose.Diagnose(in, c.rec.End == record.EndDrained)
}

// when writes a time as the run's clock shows it.
func (c *judgement) when(t time.Time) string { return c.graph.Clock.Format(t) }
