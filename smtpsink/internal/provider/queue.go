package provider

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/smtpsink/internal/ledger"
)

// Remembered is how long the providers know a mail, a batch or a published document.
const Remembered = 60 * 24 * time.Hour

// Queues is where the providers' routes find mail again. A queue is what
// one of them can name: a mail at Resend, a batch at SendGrid, a domain at Mailgun.
type Queues struct {
	Context context.Context
	Ledger  ledger.Ledger
	Outbox  Outbox
}

// Outbox has the mail that queues list.
type Outbox interface {
	// Revise records that mails of one request have another state or time now.
	Revise(mails []Queued, why string) error
	// Message returns a mail, or nil if it is gone.
	Message(Queued) (*inbox.Message, error)
}

// State says whether a scheduled mail is to be sent. The values are SendGrid's.
type State string

// The states.
const (
	Active    State = ""
	Paused    State = "pause"
	Cancelled State = "cancel"
)

// Queued is a queue's note of a mail.
type Queued struct {
	Message, Attempt, Recipient string
	Accepted                    time.Time
	// Due is zero for a mail that was never scheduled.
	Due, Changed time.Time `json:",omitzero"`
	State        State     `json:",omitempty"`
}

// Leaves returns when the mail is sent or discarded, after which nothing changes it.
func (q Queued) Leaves() time.Time {
	if q.State == Paused {
		return q.Due.Add(sendGridAhead)
	}
	return q.Due
}

func (q Queued) String() string {
	switch q.State {
	case Paused:
		return "the mail was paused"
	case Cancelled:
		return "the mail was cancelled"
	default:
		return "the mail is now due at " + q.Due.UTC().Format(time.RFC3339)
	}
}

// page is the mail that one request put in a queue, so that adding to a long queue costs no more.
type page struct {
	Mails []Queued `json:",omitempty"`
	// Only the first page has these. State is what mail gets that joins the queue.
	Pages int   `json:",omitempty"`
	State State `json:",omitempty"`
}

// pageKey hashes a queue's name, which is the sender's text and may be of any length.
func pageKey(queue string, n int) string {
	return fmt.Sprintf("queue/%x/%d", sha256.Sum256([]byte(queue)), n)
}

// page returns a page of a queue, or nil.
func (q Queues) page(queue string, n int) (*page, error) {
	return ledger.Get[page](q.Context, q.Ledger, pageKey(queue, n))
}

func (q Queues) editPage(queue string, n int, change func(*page)) error {
	return ledger.Update(q.Context, q.Ledger, pageKey(queue, n), Remembered, func(p *page) *page {
		p = cmp.Or(p, new(page))
		change(p)
		return p
	})
}

// Queued reports whether any of the call's mail belongs in a queue.
func (c *Call) Queued() bool {
	return slices.ContainsFunc(c.Mails, func(m Mail) bool { return m.queue != "" })
}

// File puts the call's mail in its queues, and returns that which joined a paused or cancelled one.
func (c *Call) File(attempt string) (stopped []Queued, err error) {
	byQueue := map[string][]Queued{}
	for _, m := range c.Mails {
		if m.queue == "" || !m.Deliverable() {
			continue
		}
		q := Queued{Message: m.ID, Attempt: attempt, Recipient: m.Envelope.To[0], Accepted: c.options.Now, Due: m.Provider.Due}
		if q.Due.IsZero() && m.Provider.Scheduled != "" { // in words that were not understood
			q.Due = c.options.Now.Add(resendAhead)
		}
		byQueue[m.queue] = append(byQueue[m.queue], q)
	}
	for queue, mails := range byQueue {
		if err := c.file(queue, mails); err != nil {
			return nil, err
		}
		stopped = append(stopped, slices.DeleteFunc(mails, func(q Queued) bool { return q.State == Active })...)
	}
	return stopped, nil
}

func (c *Call) file(queue string, mails []Queued) error {
	var n int
	err := c.options.Queues.editPage(queue, 0, func(first *page) {
		for i := range mails {
			if mails[i].Due.After(c.options.Now) {
				mails[i].State, mails[i].Changed = first.State, c.options.Now
			}
		}
		if n = first.Pages; n == 0 {
			first.Mails = mails
		}
		first.Pages++
	})
	if err != nil || n == 0 {
		return err
	}
	return c.options.Queues.editPage(queue, n, func(p *page) { p.Mails = mails })
}

// editQueue changes each mail of a queue that has not left yet.
func (c *Call) editQueue(queue string, r *http.Request, change func(*Queued)) error {
	queues := c.options.Queues
	first, err := queues.page(queue, 0)
	if first == nil {
		return err
	}
	for n := range first.Pages {
		p, err := queues.page(queue, n)
		if err != nil {
			return err
		}
		if p == nil {
			continue
		}
		// The outbox goes first: if it fails, the sender's retry still finds something to change.
		changed := c.changeWaiting(p, change)
		if len(changed) == 0 {
			continue
		}
		if err := queues.Outbox.Revise(changed, r.Method+" "+r.URL.EscapedPath()); err != nil {
			return err
		}
		if err := queues.editPage(queue, n, func(p *page) { c.changeWaiting(p, change) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *Call) changeWaiting(p *page, change func(*Queued)) (changed []Queued) {
	now := c.options.Now
	for i, old := range p.Mails {
		if !now.Before(old.Leaves()) {
			continue
		}
		q := old
		if change(&q); q.State == old.State && q.Due.Equal(old.Due) {
			continue
		}
		if q.Changed = now; q.State == Active && q.Due.Before(now) { // it was paused past its time
			q.Due = now
		}
		p.Mails[i] = q
		changed = append(changed, q)
	}
	return changed
}
