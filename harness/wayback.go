package harness

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/transport/wayback"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

// wayBack is a run's way to the application, and what it has sent that way.
type wayBack struct {
	*wayback.Way

	mu       sync.Mutex
	receipts []wayback.Receipt
	// unread is the mail in the mailbox that nobody has seen read, and patience the longest deadline of its steps.
	unread   []wayback.Receipt
	patience time.Duration
	latest   map[record.StepKind]keptParcel
}

// keptParcel is a parcel, with the step that wrote it.
type keptParcel struct {
	parcel *wayback.Parcel
	by     *stepRun
}

func (b *wayBack) keep(kind record.StepKind, kept keptParcel) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.latest[kind] = kept
}

func (b *wayBack) latestOf(kind record.StepKind) keptParcel {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.latest[kind]
}

func (r *Run) openWayBack() error {
	way, err := wayback.Open(wayback.Config{
		Inbound: (*wayback.Inbound)(r.options.Inbound), Webhooks: (*wayback.Webhooks)(r.options.Webhooks),
		Network: r.network, Now: r.now, TraceID: r.TraceID(), Listen: r.Listen, Publish: r.publish,
	})
	r.back.Way, r.back.latest = way, map[record.StepKind]keptParcel{}
	return err
}

func (r *Run) publish(path, contentType string, body []byte) (string, error) {
	local := r.sink.local()
	if local == nil {
		return "", errors.New("that needs a sink in this process, and not a server or a mailbox")
	}
	base, err := r.ProviderURL()
	return base + path, errors.Join(err, local.Sink.Publish(path, contentType, body))
}

// IMAPAddr returns the host and port at which [Inbound.Mailbox] is served over IMAP, or "".
func (r *Run) IMAPAddr() string {
	if r.back.Mailbox == nil {
		return ""
	}
	return r.back.Mailbox.IMAPAddr()
}

// POP3Addr returns the host and port at which [Inbound.Mailbox] is served over POP3, or "".
func (r *Run) POP3Addr() string {
	if r.back.Mailbox == nil {
		return ""
	}
	return r.back.Mailbox.POP3Addr()
}

// WebhookSecret returns the secret or public key by which the application verifies webhooks,
// in the form that the provider's SDK takes. It is that of [Options.Webhooks], or else of [Options.Inbound], or "".
func (r *Run) WebhookSecret() string { return r.back.Secret() }

func (b *wayBack) note(receipt wayback.Receipt, within time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.receipts = append(b.receipts, receipt)
	if receipt.Item != nil {
		b.unread, b.patience = append(b.unread, receipt), max(b.patience, within)
	}
}

// sent returns what has been sent, as it stands now.
func (b *wayBack) sent() []record.Sent {
	b.mu.Lock()
	defer b.mu.Unlock()
	var list []record.Sent
	for _, receipt := range b.receipts {
		if receipt.Item != nil {
			switch receipt.Taken = receipt.Item.ReadAt(); {
			case !receipt.Taken.IsZero():
				receipt.Answer = "the application read it"
			case b.Mailbox.Logins() == 0:
				receipt.Answer = "the application never logged in to its mailbox"
			default:
				receipt.Answer = "the application logged in to its mailbox, and never fetched this mail"
			}
		}
		list = append(list, receipt.Sent)
	}
	return list
}

// beforeStep holds back a step that only looks until the application has read its mailbox.
// The step that put the mail there cannot wait, since a later action may be what makes it read.
func (r *Run) beforeStep(ctx context.Context, kind record.StepKind) {
	if traits := steps.Of(kind); !traits.Acts && !traits.Prepares {
		r.mu.Lock()
		since := r.ending.lastAction
		r.mu.Unlock()
		r.awaitMailboxRead(ctx, since)
	}
}

// awaitMailboxRead gives up at a deadline that counts from since. The judge speaks of what stays unread.
func (r *Run) awaitMailboxRead(ctx context.Context, since time.Time) {
	r.back.mu.Lock()
	unread, patience := slices.Clone(r.back.unread), r.back.patience
	r.back.mu.Unlock()
	if len(unread) == 0 {
		return
	}
	waiting, cancel := context.WithDeadline(ctx, since.Add(patience))
	defer cancel()
	for _, receipt := range unread {
		select {
		case <-receipt.Item.Read():
		case <-waiting.Done():
		}
	}
	if r.back.forgetRead() {
		// Between the fetch and the work, an application's queue is still empty.
		_ = pause(ctx, r.options.shortQuiet()) // an interruption shows in the step
		r.mu.Lock()
		defer r.mu.Unlock()
		r.ending.drained, r.ending.lastAction = nil, time.Now()
	}
}

// forgetRead says whether any mail has been read since it was last called.
func (b *wayBack) forgetRead() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := len(b.unread)
	b.unread = slices.DeleteFunc(b.unread, func(receipt wayback.Receipt) bool { return !receipt.Item.ReadAt().IsZero() })
	return len(b.unread) < before
}
