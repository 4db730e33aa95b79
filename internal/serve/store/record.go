package store

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/mimetree"
)

// kind says what a record holds. The values are part of the data folder's format.
type kind uint8

const (
	kindMessage kind = iota
	kindAttempt
	kindEvidence
	kindLoss
	kinds
)

// record is one item of the log. Its kind says which of the contents is set. It never changes once committed.
type record struct {
	cursor inbox.Cursor
	kind   kind
	time   time.Time
	size   int
	keys   []key

	message  *inbox.Message
	attempt  *inbox.Attempt
	evidence json.RawMessage
	loss     *inbox.Loss
}

// field says what a key's value is. The values are part of the data folder's format.
type field byte

const (
	byID        field = 'i'
	byAttempt   field = 'p' // an attempt, and the messages that it delivered
	byTrace     field = 't'
	byRecipient field = 'r'
	byAddress   field = 'a'
	byMessageID field = 'm'
	byJoin      field = 'j'
)

// key is something that a record can be found by.
type key struct {
	field field
	value string
}

// appendKeys leaves out empty values, which must match nothing.
func appendKeys(keys []key, f field, values ...string) []key {
	for _, value := range values {
		if f == byRecipient || f == byAddress {
			value = strings.ToLower(value)
		}
		if value != "" {
			keys = append(keys, key{f, value})
		}
	}
	return keys
}

// values returns the distinct values of one field, never nil.
func values(keys []key, f field) []string {
	found := []string{}
	for _, k := range keys {
		if k.field == f {
			found = append(found, strings.Clone(k.value))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// What a record and a line of a transcript take beside their text, roughly.
const (
	recordOverhead = 512
	lineOverhead   = 64
)

func messageRecord(m inbox.Message, traceHeaders []string, now time.Time) *record {
	if m.Received.IsZero() {
		m.Received = now
	}
	m.Raw = withoutSlack(m.Raw)
	recipients := m.Recipients()
	keys := appendKeys(make([]key, 0, 10), byID, m.ID)
	keys = appendKeys(keys, byAttempt, m.Attempt)
	keys = appendKeys(keys, byTrace, m.TraceIDs(traceHeaders...)...)
	keys = appendKeys(keys, byMessageID, m.MessageID())
	keys = appendKeys(keys, byRecipient, recipients...)
	keys = appendKeys(keys, byAddress, recipients...)
	keys = appendKeys(keys, byAddress, m.Envelope.From)
	for f := range mimetree.Fields(m.Raw) {
		if slices.ContainsFunc([]string{"From", "To", "Cc", "Bcc", "Reply-To"}, f.Is) {
			keys = appendKeys(keys, byAddress, f.Addresses()...)
		}
	}
	return &record{kind: kindMessage, time: m.Received, size: len(m.Raw), keys: keys, message: &m}
}

// attemptRecord files an attempt under the traces of what it carried, delivered or not.
func attemptRecord(a inbox.Attempt, delivered []*record, traceHeaders []string, now time.Time) *record {
	a.Body = withoutSlack(a.Body)
	keys := appendKeys(make([]key, 0, 3), byAttempt, a.ID)
	keys = appendKeys(keys, byRecipient, a.Envelope.To...)
	if len(a.Body) > 0 || a.Provider != nil {
		keys = appendKeys(keys, byTrace, inbox.Message{Raw: a.Body, Provider: a.Provider}.TraceIDs(traceHeaders...)...)
	}
	for _, r := range delivered {
		keys = appendKeys(keys, byTrace, values(r.keys, byTrace)...)
	}
	size := len(a.Body)
	for _, line := range a.Transcript {
		size += lineOverhead + len(line.Text)
	}
	for _, to := range a.Envelope.To {
		size += len(to)
	}
	if a.Provider != nil {
		size += len(a.Provider.TemplateData)
	}
	return &record{kind: kindAttempt, time: now, size: size, keys: keys, attempt: &a}
}

// lossRecord is what stays of a message or an evidence line that had these keys.
func lossRecord(keys []key, reason string, now time.Time) *record {
	loss := &inbox.Loss{TraceIDs: values(keys, byTrace), Recipients: values(keys, byRecipient), Time: now, Reason: reason}
	for _, id := range values(keys, byID) {
		loss.Message = id
	}
	keys = appendKeys(appendKeys(nil, byTrace, loss.TraceIDs...), byRecipient, loss.Recipients...)
	return &record{kind: kindLoss, time: now, keys: keys, loss: loss}
}

// weight is what a record counts against MaxBytes. Losses have a limit of their own.
func weight(k kind, size int) int64 {
	if k == kindLoss {
		return 0
	}
	return int64(size) + recordOverhead
}

// withoutSlack keeps a buffer's unused room from being held as long as its contents.
func withoutSlack(b []byte) []byte {
	if cap(b)-len(b) > len(b)/8 {
		return bytes.Clone(b)
	}
	return b
}
