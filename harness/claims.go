package harness

import (
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// claims knows which of a run's deliveries no step has taken. A step pays only
// for the mail that is still open, however much came before it. It is guarded by the run's lock.
type claims struct {
	taken map[record.Delivery]bool
	// excused holds the deliveries that no step may take or blame, and withdrawn the messages that were cancelled.
	excused   map[record.Delivery]string
	withdrawn map[string]bool

	// open lists, for each recipient and under "" for all, the messages that may have a delivery left.
	open map[string][]*lineage.Mail
	// So much of this edition of what the run has seen is in open.
	edition, messages, attempts int
}

func (c *claims) update(seen engine.Seen, decoded *lineage.Cache) {
	// Another goroutine may already have brought a newer look.
	if seen.Edition < c.edition {
		return
	}
	if c.open == nil || seen.Edition > c.edition {
		c.open, c.withdrawn = map[string][]*lineage.Mail{}, map[string]bool{}
		c.edition, c.messages, c.attempts = seen.Edition, 0, 0
	}
	for ; c.attempts < len(seen.Attempts); c.attempts++ {
		for _, id := range seen.Attempts[c.attempts].Withdrawn {
			c.withdrawn[id] = true
		}
	}
	for ; c.messages < len(seen.Messages); c.messages++ {
		m := decoded.Mail(seen.Messages[c.messages])
		for _, to := range append(m.Message.Recipients(), "") {
			c.open[to] = append(c.open[to], m)
		}
	}
}

// candidates returns, oldest first, a list that holds every message with a delivery left for a recipient, or for anyone.
func (c *claims) candidates(to string) []*lineage.Mail {
	list := c.open[to]
	for len(list) > 0 && len(c.left(list[0].Message, to)) == 0 {
		list = list[1:]
	}
	c.open[to] = list
	return list
}

// left returns a message's deliveries to a recipient, or to anyone, that a step may still take.
func (c *claims) left(m inbox.Message, to string) []record.Delivery {
	if c.withdrawn[m.ID] {
		return nil
	}
	return slices.DeleteFunc(judge.Deliveries(m), func(d record.Delivery) bool {
		return c.taken[d] || c.excused[d] != "" || to != "" && d.Recipient != to
	})
}

// take claims one delivery of a message, and with it those of the further recipients. The first is the step's own.
func (c *claims) take(want record.MailExpectation, m inbox.Message) []record.Delivery {
	left := c.left(m, "")
	further := slices.DeleteFunc(slices.Concat(want.Also, want.Bcc), func(to string) bool { return to == want.To })
	first := slices.IndexFunc(left, func(d record.Delivery) bool {
		return d.Recipient == want.To || want.To == "" && !slices.Contains(further, d.Recipient)
	})
	if first < 0 {
		return nil
	}
	taken := []record.Delivery{left[first]}
	for _, to := range slices.Compact(slices.Sorted(slices.Values(further))) {
		d := record.Delivery{Message: m.ID, Recipient: to}
		if !slices.Contains(left, d) {
			return nil
		}
		taken = append(taken, d)
	}
	if c.taken == nil {
		c.taken = map[record.Delivery]bool{}
	}
	for _, d := range taken {
		c.taken[d] = true
	}
	return taken
}

// openMail returns the candidates for a recipient, or for anyone, among what the run has seen.
func (r *Run) openMail(seen engine.Seen, to string) []*lineage.Mail {
	var excused map[record.Delivery]string
	if r.policy.Guarantee == record.AtLeastOnce && len(seen.Messages) > 1 {
		excused = judge.Tolerated(r.compile(seen), r.decoded)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.claims.excused = excused
	r.claims.update(seen, r.decoded)
	return r.claims.candidates(to)
}

// unclaimed returns a message's unclaimed deliveries to a recipient, or to anyone.
func (r *Run) unclaimed(m inbox.Message, to string) []record.Delivery {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.claims.left(m, to)
}

func (r *Run) claim(want record.MailExpectation, m inbox.Message) []record.Delivery {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.claims.take(want, m)
}
