package engine

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/evidence"
	"github.com/sentproof/sentproof/internal/verdict/spans"
)

// Item is one thing that has arrived. One of its pointers is set, or Loss and Gap both.
type Item struct {
	Message  *inbox.Message
	Attempt  *inbox.Attempt
	Line     *record.Evidence
	Loss     *inbox.Loss
	Gap      *record.Gap
	Span     *record.Span
	Document *Document

	// Place tells the items of one index apart, and grows as they arrive. The index sets it and Arrived.
	Place   uint64
	Arrived time.Time

	// has are the keys that find the item, and gives those that its owner gains by it.
	has, gives []Key
	size       int
	// filed says that the item is in a hub's index, and released that a finished run has answered for it.
	filed, released bool
}

// Document is something that a server keeps for a trace beside its mail and lines, such as the record of a test.
type Document struct {
	Kind string
	Data json.RawMessage
}

// Keys returns the keys under which an index files the item. They may repeat.
func (it *Item) Keys() []Key { return it.has }

// Leads returns the keys that the item's owner gains by it.
func (it *Item) Leads() []Key { return slices.Clone(it.gives) }

// IsAnyones says whether nothing tells whose the item is, though it could matter to any run.
func (it *Item) IsAnyones() bool { return slices.Contains(it.has, anyone) }

func (it *Item) findBy(field Field, values ...string) { it.has = appendKeys(it.has, field, values...) }

func (it *Item) leadTo(field Field, values ...string) {
	it.gives = appendKeys(it.gives, field, values...)
}

func (it *Item) share(field Field, values ...string) {
	it.findBy(field, values...)
	it.leadTo(field, values...)
}

// MessageIDs returns the IDs by which a send line may name a message.
func MessageIDs(m inbox.Message) []string {
	ids := []string{m.MessageID()}
	if m.Provider != nil {
		ids = append(ids, strings.Trim(m.Provider.MessageID, "<>"))
	}
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" })
}

// MessageItem returns the item of a message, which may carry its trace in one of traceHeaders.
func MessageItem(m inbox.Message, traceHeaders []string) *Item {
	it := &Item{Message: &m, size: len(m.Raw), has: make([]Key, 0, 6)}
	ids := MessageIDs(m)
	it.findBy(ByInboxID, m.ID)
	it.findBy(ByRecipient, m.Recipients()...)
	it.findBy(ByMessageID, ids...)
	it.leadTo(BySentID, ids...)
	it.leadTo(ByAttempt, m.Attempt)
	it.share(ByTrace, m.TraceIDs(traceHeaders...)...)
	if m.Provider != nil {
		it.share(ByIdempotencyKey, m.Provider.IdempotencyKey)
	}
	return it
}

// AttemptItem returns the item of an attempt. One that delivered mail is found through that mail.
func AttemptItem(a inbox.Attempt, traceHeaders []string) *Item {
	it := &Item{Attempt: &a, size: len(a.Body)}
	it.findBy(ByAttempt, a.ID)
	it.findBy(ByRecipient, a.Envelope.To...)
	if len(a.Body) > 0 || a.Provider != nil {
		it.findBy(ByTrace, inbox.Message{Raw: a.Body, Provider: a.Provider}.TraceIDs(traceHeaders...)...)
	}
	if a.Unserved != "" && len(it.has) == 1 {
		it.has = append(it.has, anyone)
	}
	return it
}

// LineItem returns the item of an evidence line.
func LineItem(line record.Evidence) *Item {
	it := &Item{Line: &line, size: len(line.Data) + len(line.Input) + len(line.Value)}
	it.findBy(ByRecipient, line.Recipients...)
	it.share(ByTrace, line.TraceID)
	it.share(ByIdempotencyKey, line.IdempotencyKey)
	it.findBy(BySentID, line.MessageID)
	it.leadTo(ByMessageID, line.MessageID)
	if line.MessageID != "" {
		it.leadTo(ByLostRecipient, line.Recipients...)
	}
	if line.Kind == record.KindEvent && line.ID != "" {
		it.share(ByEvent, line.Source+" "+line.ID)
	}
	return it
}

// TextItem returns the item of a line as a store keeps it, or nil if it is not evidence.
func TextItem(text []byte) *Item {
	if span := spans.FromStored(text); span != nil {
		return SpanItem(*span)
	}
	line, ok, err := evidence.Parse(text)
	switch {
	case err != nil:
		return MalformedItem(text, err)
	case ok:
		return LineItem(line)
	default:
		return nil
	}
}

var (
	traceInText   = regexp.MustCompile(`(?i)trace_?id\\*"?\s*[:=]\s*\\*"?([^"\\\s,}]{1,256})`)
	addressInText = regexp.MustCompile(`[\w.+-]{1,64}@[\w.-]{1,255}`)
)

// MalformedItem returns the gap that an evidence line leaves if it cannot be read.
func MalformedItem(text []byte, cause error) *Item {
	const most = 100
	it := &Item{Gap: malformedGap(text, cause)}
	for _, match := range traceInText.FindAllSubmatch(text, most) {
		it.findBy(ByTrace, string(match[1]))
	}
	for _, address := range addressInText.FindAll(text, most) {
		it.findBy(ByRecipient, string(address))
	}
	return it
}

// LossOf returns what stays of a message or an evidence line that was filed under these keys.
func LossOf(keys []Key, reason string, now time.Time) inbox.Loss {
	values := func(field Field) []string {
		found := []string{}
		for _, k := range keys {
			if k.Field == field {
				found = append(found, strings.Clone(k.Value))
			}
		}
		slices.Sort(found)
		return slices.Compact(found)
	}
	loss := inbox.Loss{TraceIDs: values(ByTrace), Recipients: values(ByRecipient), Time: now, Reason: reason}
	if ids := values(ByInboxID); len(ids) > 0 {
		loss.Message, loss.MessageIDs = ids[0], values(ByMessageID)
	}
	return loss
}

// LossItem returns the gap that a loss leaves. It is found as what was lost would have been.
func LossItem(loss inbox.Loss) *Item {
	it := &Item{Loss: &loss, Gap: lossGap(loss)}
	it.findBy(ByInboxID, loss.Message)
	it.findBy(ByRecipient, loss.Recipients...)
	it.findBy(ByTrace, loss.TraceIDs...)
	it.findBy(ByMessageID, loss.MessageIDs...)
	if len(loss.TraceIDs)+len(loss.MessageIDs) == 0 {
		it.findBy(ByLostRecipient, loss.Recipients...)
	}
	if len(it.has) == 0 {
		it.has = []Key{anyone}
	}
	return it
}

// DocumentItem returns the item of a document, which is found by the keys and leads nowhere.
func DocumentItem(doc Document, keys []Key) *Item {
	return &Item{Document: &doc, has: keys, size: len(doc.Data)}
}
