package capture

import (
	"fmt"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/evidence"
)

// key is something by which an item can be found.
type key struct {
	kind  keyKind
	value string
}

type keyKind int

const (
	byRecipient keyKind = iota
	byTrace
	byEvent
	byIdempotencyKey
	byAttempt
	byInboxID
	byMessageID // of a message
	bySentID    // the Message-ID that a send line names
	byAnyone    // every run has this key
)

// item is a message, an attempt, an evidence line or a gap.
type item struct {
	message *inbox.Message
	attempt *inbox.Attempt
	line    *record.Evidence
	gap     *record.Gap
	// replaced marks an attempt of which there is a newer version.
	replaced bool

	place int
	seen  time.Time
	// writer is the run on whose own writer the line came, if any.
	writer *View
	// has are the keys that find the item, and gives those that its owner gains by it.
	has, gives []key
}

func keys(kind keyKind, values ...string) []key {
	var list []key
	for _, value := range values {
		if kind == byRecipient {
			value = strings.ToLower(value)
		}
		if value != "" {
			list = append(list, key{kind, value})
		}
	}
	return list
}

func (it *item) findBy(kind keyKind, values ...string) {
	it.has = append(it.has, keys(kind, values...)...)
}

func (it *item) leadTo(kind keyKind, values ...string) {
	it.gives = append(it.gives, keys(kind, values...)...)
}

func (it *item) share(kind keyKind, values ...string) {
	it.findBy(kind, values...)
	it.leadTo(kind, values...)
}

func messageItem(m inbox.Message, traceHeaders []string) *item {
	it := &item{message: &m}
	ids := []string{m.MessageID()}
	if m.Provider != nil {
		ids = append(ids, m.Provider.MessageID)
		it.share(byIdempotencyKey, m.Provider.IdempotencyKey)
	}
	it.findBy(byRecipient, m.Recipients()...)
	it.findBy(byInboxID, m.ID)
	it.findBy(byMessageID, ids...)
	it.leadTo(bySentID, ids...)
	it.leadTo(byAttempt, m.Attempt)
	it.share(byTrace, m.TraceIDs(traceHeaders...)...)
	return it
}

func attemptItem(a inbox.Attempt, traceHeaders []string) *item {
	it := &item{attempt: &a}
	it.findBy(byRecipient, a.Envelope.To...)
	it.findBy(byAttempt, a.ID)
	it.findBy(byTrace, inbox.Message{Raw: a.Body, Provider: a.Provider}.TraceIDs(traceHeaders...)...)
	return it
}

// lineItem returns nil for a line that is not evidence.
func lineItem(text []byte) *item {
	line, ok, err := evidence.Parse(text)
	if err != nil {
		return malformedItem(text, err)
	}
	if !ok {
		return nil
	}
	it := &item{line: &line}
	it.findBy(byRecipient, line.Recipients...)
	it.share(byTrace, line.TraceID)
	it.share(byIdempotencyKey, line.IdempotencyKey)
	it.findBy(bySentID, line.MessageID)
	it.leadTo(byMessageID, line.MessageID)
	if line.Kind == record.KindEvent {
		it.share(byEvent, line.ID)
	}
	return it
}

func malformedItem(text []byte, cause error) *item {
	it := &item{gap: &record.Gap{
		Name:   "every evidence line is well-formed",
		Detail: fmt.Sprintf("%v, in: %s", cause, wording.Shorten(strings.TrimSpace(string(text)), 300)),
		Remedy: "mend the code that logs this line",
		Time:   time.Now(),
	}}
	// The line cannot be parsed, so any of its strings may be what names its run.
	quoted := strings.Split(string(text), `"`)
	it.findBy(byTrace, quoted...)
	it.findBy(byRecipient, quoted...)
	return it
}

func lossItem(loss inbox.Loss) *item {
	it := &item{gap: &record.Gap{
		Name:   "no mail of this run was dropped unread",
		Detail: fmt.Sprintf("a message to %s is gone: %s", strings.Join(loss.Recipients, ", "), loss.Reason),
		Remedy: "keep the server's mail until the run has ended",
		Time:   loss.Time,
		Blind:  true,
	}}
	it.findBy(byRecipient, loss.Recipients...)
	it.findBy(byTrace, loss.TraceIDs...)
	if loss.Message == "" {
		it.gap.Name, it.gap.Detail = "nothing of this run was dropped unread", "the server has dropped some of what it held: "+loss.Reason
		if len(it.has) == 0 {
			it.has = []key{{kind: byAnyone}}
		}
	}
	return it
}

// Seen is what has arrived so far, oldest first.
type Seen struct {
	Messages []inbox.Message
	Attempts []inbox.Attempt
	Evidence []record.Evidence
	Gaps     []record.Gap
	// Last is when the newest of all this arrived.
	Last time.Time
}

func gather(items []*item) Seen {
	var seen Seen
	for _, it := range items {
		seen.Last = it.seen
		switch {
		case it.replaced:
		case it.message != nil:
			seen.Messages = append(seen.Messages, *it.message)
		case it.attempt != nil:
			seen.Attempts = append(seen.Attempts, *it.attempt)
		case it.line != nil:
			seen.Evidence = append(seen.Evidence, *it.line)
		default:
			seen.Gaps = append(seen.Gaps, *it.gap)
		}
	}
	return seen
}
