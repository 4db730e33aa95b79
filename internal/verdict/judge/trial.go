package judge

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// trial is a record, indexed for judging.
type trial struct {
	rec   *record.Record
	cache *lineage.Cache
	// lines is the evidence in an order that does not depend on the log's.
	lines      []record.Evidence
	deliveries []*delivery
	to         map[string][]*delivery
	// byID finds deliveries by any ID that a send line may name.
	byID    map[string][]*delivery
	present map[record.Delivery]bool
	claimed map[record.Delivery]bool
	// forbidden holds the deliveries that a no_mail step has answered for.
	forbidden map[record.Delivery]bool
	refusals  map[string][]refusal
	// accepted counts, for each recipient, the sends that were logged as accepted.
	accepted map[string]int

	stepFailed bool
	// pending says that a check may still change with what comes later.
	pending bool
}

// delivery is one message to one recipient.
type delivery struct {
	record.Delivery
	*mail
}

type mail struct {
	message *inbox.Message
	content func() inbox.Content
	traces  []string
}

// refusal is a failure that kept an attempt's mail from a recipient.
type refusal struct {
	inbox.Failure
	attempt *inbox.Attempt
}

func newTrial(rec *record.Record) *trial { return newTrialWith(rec, nil) }

// newTrialWith takes decoded messages from a cache, which may be nil.
func newTrialWith(rec *record.Record, cache *lineage.Cache) *trial {
	c := &trial{
		rec: rec, cache: cache, lines: canonicalOrder(rec.Evidence),
		to: map[string][]*delivery{}, byID: map[string][]*delivery{},
		present: map[record.Delivery]bool{}, claimed: map[record.Delivery]bool{}, forbidden: map[record.Delivery]bool{},
		refusals: map[string][]refusal{}, accepted: map[string]int{},
	}
	for i := range rec.Messages {
		c.indexMessage(&rec.Messages[i])
	}
	for i := range rec.Attempts {
		c.indexAttempt(&rec.Attempts[i])
	}
	for _, step := range rec.Steps {
		for _, claim := range step.Claims {
			c.claimed[claim] = true
		}
	}
	for _, line := range c.lines {
		if line.Kind == record.KindSend && line.Result == record.SendAccepted {
			for _, to := range distinct(line.Recipients) {
				c.accepted[to]++
			}
		}
	}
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

func (c *trial) indexMessage(m *inbox.Message) {
	read := &mail{message: m, content: c.cache.Mail(*m).Content, traces: m.TraceIDs(c.rec.Policy.TraceHeaders...)}
	ids := []string{m.MessageID(), m.ID}
	if m.Provider != nil {
		ids = append(ids, strings.Trim(m.Provider.MessageID, "<>"))
	}
	ids = slices.DeleteFunc(distinct(ids), func(id string) bool { return id == "" })
	for _, one := range Deliveries(*m) {
		d := &delivery{one, read}
		c.deliveries, c.to[d.Recipient], c.present[one] = append(c.deliveries, d), append(c.to[d.Recipient], d), true
		for _, id := range ids {
			c.byID[id] = append(c.byID[id], d)
		}
	}
}

// indexAttempt files the failures of an attempt that named nobody under "".
func (c *trial) indexAttempt(a *inbox.Attempt) {
	for _, failure := range a.Failures {
		recipients := a.Envelope.To
		switch {
		case failure.Recipient != "":
			recipients = []string{failure.Recipient}
		case len(a.Delivered) > 0 || a.Suppressed:
			continue
		case len(recipients) == 0:
			recipients = []string{""}
		}
		for _, to := range recipients {
			to = strings.ToLower(to)
			c.refusals[to] = append(c.refusals[to], refusal{failure, a})
		}
	}
}

func canonicalOrder(lines []record.Evidence) []record.Evidence {
	type keyed struct {
		line record.Evidence
		text string
	}
	sorted := make([]keyed, len(lines))
	for i, line := range lines {
		text, _ := json.Marshal(line) // only the order of equal times depends on it
		sorted[i] = keyed{line, string(text)}
	}
	slices.SortFunc(sorted, func(a, b keyed) int { return cmp.Or(a.line.Time.Compare(b.line.Time), cmp.Compare(a.text, b.text)) })
	ordered := make([]record.Evidence, len(lines))
	for i := range sorted {
		ordered[i] = sorted[i].line
	}
	return ordered
}

func (d *delivery) String() string {
	return fmt.Sprintf("mail to %s, subject %q", cmp.Or(d.Recipient, "an unknown recipient"), d.message.Header().Get("Subject"))
}

// drainedAfter says whether the sender was drained of all that it was asked for before a step, counted from 0.
func (c *trial) drainedAfter(step int) bool {
	return !c.rec.Policy.Relayed && (c.rec.End == record.EndDrained ||
		slices.ContainsFunc(c.rec.Steps[step:], func(s record.Step) bool { return s.Kind == record.StepDrained && passed(s) }))
}

// refusedForGood returns the reply that told the sender to give up on a recipient, if there was one.
func (c *trial) refusedForGood(to string) (refusal, bool) {
	for _, r := range slices.Backward(c.refusals[to]) {
		if r.Permanent && !r.Unheard {
			return r, true
		}
	}
	return refusal{}, false
}

// confirmedAbsent says why mail that has not come never will, or "" if it still may.
func (c *trial) confirmedAbsent(to string, step, accounted int) string {
	if slices.ContainsFunc(c.rec.Gaps, func(gap record.Gap) bool { return gap.Blind }) {
		return ""
	}
	if r, ok := c.refusedForGood(to); ok && r.Code/100 == 2 {
		return r.Text
	} else if ok {
		return fmt.Sprintf("the sink refused it for good with %d", r.Code)
	}
	if c.drainedAfter(step) {
		return "the sender is drained"
	}
	if c.accepted[to] > accounted {
		return "the sender logged it as accepted"
	}
	return ""
}

// refusalNotes tells of the failed attempts that concern the recipients, or all if there are none.
func (c *trial) refusalNotes(recipients ...string) []string {
	var notes []string
	for _, r := range c.refusalsOf(recipients) {
		notes = append(notes, DescribeFailure(*r.attempt, r.Failure))
	}
	return wording.FirstFew(distinct(notes), maxNotes)
}

func (c *trial) refusalsOf(recipients []string) []refusal {
	var found []refusal
	for to, refusals := range c.refusals {
		if to == "" || len(recipients) == 0 || slices.Contains(recipients, to) {
			found = append(found, refusals...)
		}
	}
	slices.SortStableFunc(found, func(a, b refusal) int {
		return cmp.Or(a.attempt.Started.Compare(b.attempt.Started), cmp.Compare(a.attempt.ID, b.attempt.ID), cmp.Compare(a.Recipient, b.Recipient))
	})
	return found
}

// DescribeFailure says in a sentence how an attempt failed.
func DescribeFailure(a inbox.Attempt, f inbox.Failure) string {
	what := "an attempt"
	if to := cmp.Or(f.Recipient, strings.Join(a.Envelope.To, ", ")); to != "" {
		what += " for " + to
	}
	text := fmt.Sprintf("%s failed at %s: %s", what, f.At, f.Text)
	if f.Code != 0 {
		text = fmt.Sprintf("%s was refused at %s: %d %s", what, f.At, f.Code, f.Text)
	}
	if f.Unheard {
		text += " (the sender did not stay to hear it)"
	}
	return text
}

func clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05.000Z") }
