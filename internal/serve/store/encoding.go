package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

// These encodings are part of the stored formats: the data folder's and the database's.

var errBadKeys = errors.New("a record's keys are cut short")

// encode returns a record's contents as JSON, with the bytes of mail or of a document apart.
func (r *record) encode() (document, raw []byte, err error) {
	switch r.kind {
	case kindMessage:
		m := *r.message
		raw, m.Raw = m.Raw, nil
		document, err = json.Marshal(&m)
	case kindAttempt:
		a := *r.attempt
		raw, a.Body = a.Body, nil
		document, err = json.Marshal(&a)
	case kindLoss:
		document, err = json.Marshal(r.loss)
	case kindDocument:
		raw = r.document.Data
		document, err = json.Marshal(r.document.Kind)
	default:
		document = r.evidence
	}
	return document, raw, err
}

func decodeRecord(of row, document, raw []byte) (*record, error) {
	r := &record{row: of}
	switch r.kind {
	case kindMessage:
		r.message = &inbox.Message{Raw: raw}
		return r, json.Unmarshal(document, r.message)
	case kindAttempt:
		r.attempt = &inbox.Attempt{Body: raw}
		return r, json.Unmarshal(document, r.attempt)
	case kindLoss:
		r.loss = &inbox.Loss{}
		return r, json.Unmarshal(document, r.loss)
	case kindDocument:
		r.document = &engine.Document{Data: raw}
		return r, json.Unmarshal(document, &r.document.Kind)
	default:
		r.evidence = document
		return r, nil
	}
}

// encodeKeys writes each key as its field's letter, its value's length as a varint, and the value.
func encodeKeys(keys []key) []byte {
	encoded := make([]byte, 0, 48*len(keys))
	for _, k := range keys {
		encoded = append(encoded, byte(k.Field))
		encoded = binary.AppendUvarint(encoded, uint64(len(k.Value)))
		encoded = append(encoded, k.Value...)
	}
	return encoded
}

func decodeKeys(encoded []byte) ([]key, error) {
	var keys []key
	for len(encoded) > 0 {
		length, n := binary.Uvarint(encoded[1:])
		if n <= 0 || length > uint64(len(encoded)-1-n) {
			return nil, errBadKeys
		}
		end := 1 + n + int(length)
		keys = append(keys, key{Field: engine.Field(encoded[0]), Value: string(encoded[1+n : end])})
		encoded = encoded[end:]
	}
	return keys, nil
}

// A flag has no space, and a tag no line break.

func (f Flags) encode() string { return strings.Join(f, " ") }
func (t Tags) encode() string  { return strings.Join(t, "\n") }

func decodeMarks(flags, tags string) (f Flags, t Tags) {
	if flags != "" {
		f = strings.Split(flags, " ")
	}
	if tags != "" {
		t = strings.Split(tags, "\n")
	}
	return f, t
}
