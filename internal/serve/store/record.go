package store

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/mimetree"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

// kind says what a record holds. The values are part of the stored formats.
type kind uint8

const (
	kindMessage kind = iota
	kindAttempt
	kindEvidence
	kindLoss
	kindDocument
	kinds
)

// kindSet is a set of kinds. The zero value has them all.
type kindSet uint8

func only(members ...kind) (set kindSet) {
	for _, k := range members {
		set |= 1 << k
	}
	return set
}

func (set kindSet) has(k kind) bool { return set == 0 || set&(1<<k) != 0 }

// record is one item of the log. Its kind says which of the contents is set. They never change once committed.
type record struct {
	row
	keys []key

	message  *inbox.Message
	attempt  *inbox.Attempt
	evidence json.RawMessage
	loss     *inbox.Loss
	document *engine.Document
}

func newRecord(k kind, at time.Time, size int, keys []key) *record {
	return &record{row: row{Item{Received: at, Size: size}, k}, keys: keys}
}

type key = engine.Key

// The store files records under these beside the engine's keys. The values are part of the stored formats.
const (
	byAddress      engine.Field = 'A' // in lower case
	byDeliverer    engine.Field = 'D' // a message, by the ID of its attempt
	byDocumentKind engine.Field = 'K'
)

func addressKeys(addresses ...string) []key {
	keys := engine.Keys(byAddress, addresses...)
	for i := range keys {
		keys[i].Value = strings.ToLower(keys[i].Value)
	}
	return keys
}

// having returns those of the keys that have one of the fields.
func having(keys []key, fields ...engine.Field) []key {
	var kept []key
	for _, k := range keys {
		if slices.Contains(fields, k.Field) {
			kept = append(kept, k)
		}
	}
	return kept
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
	addresses := slices.Concat(m.Recipients(), []string{m.Envelope.From})
	tags := plusTags(m.Envelope.To)
	for f := range mimetree.Fields(m.Raw) {
		switch {
		case f.Is("From"), f.Is("To"), f.Is("Cc"), f.Is("Bcc"):
			named := f.Addresses()
			addresses = append(addresses, named...)
			tags = append(tags, plusTags(named)...)
		case f.Is("Reply-To"):
			addresses = append(addresses, f.Addresses()...)
		case f.Is("X-Tags"):
			tags = append(tags, strings.Split(f.Text(), ",")...)
		}
	}
	keys := slices.Concat(engine.MessageItem(m, traceHeaders).Keys(), engine.Keys(byDeliverer, m.Attempt), addressKeys(addresses...))
	r := newRecord(kindMessage, m.Received, len(m.Raw), keys)
	r.message, r.Tags = &m, Tags(nil).With(tags...)
	return r
}

// attemptRecord also files an attempt under the traces of the mail that it delivered.
func attemptRecord(a inbox.Attempt, delivered []*record, traceHeaders []string, now time.Time) *record {
	a.Body = withoutSlack(a.Body)
	keys := engine.AttemptItem(a, traceHeaders).Keys()
	for _, r := range delivered {
		keys = append(keys, having(r.keys, engine.ByTrace)...)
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
	r := newRecord(kindAttempt, now, size, keys)
	r.attempt = &a
	return r
}

func evidenceRecord(line json.RawMessage, now time.Time) *record {
	r := newRecord(kindEvidence, now, len(line), nil)
	r.evidence = bytes.Clone(line)
	if item := engine.TextItem(line); item != nil {
		r.keys = item.Keys()
	}
	return r
}

func documentRecord(item *engine.Item, now time.Time) *record {
	doc := engine.Document{Kind: item.Document.Kind, Data: bytes.Clone(item.Document.Data)}
	r := newRecord(kindDocument, now, len(doc.Data), slices.Concat(item.Keys(), engine.Keys(byDocumentKind, doc.Kind)))
	r.document = &doc
	return r
}

func lossRecord(loss inbox.Loss) *record {
	r := newRecord(kindLoss, loss.Time, 0, engine.LossItem(loss).Keys())
	r.loss = &loss
	return r
}

// weight is what a record counts against MaxBytes. Losses have a limit of their own.
func (r row) weight() int64 {
	if r.kind == kindLoss {
		return 0
	}
	return int64(r.Size) + recordOverhead
}

// withoutSlack keeps a buffer's unused room from being held as long as its contents.
func withoutSlack(b []byte) []byte {
	if cap(b)-len(b) > len(b)/8 {
		return bytes.Clone(b)
	}
	return b
}
