package spans

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
)

// Traits are what one span shows by itself of whose it is.
type Traits struct {
	// Model says that it is a model's call, and States that it has an evidence attribute.
	Model, States bool
	// Tools are those that it runs or calls for, and Addresses those in their arguments.
	Tools, Addresses []string
	// Trace is that of the line that it states, which may not be the span's.
	Trace string
}

// IsEvidence says whether evidence may be inferred from the span.
func (t Traits) IsEvidence() bool { return t.Model || t.States || len(t.Tools) > 0 }

// TraitsOf reads a span.
func TraitsOf(span *record.Span) Traits {
	var t Traits
	var calls []call
	switch roleOf(span) {
	case tool:
		c, _ := executionOf(span)
		calls = []call{c}
	case model:
		t.Model, calls = true, outputOf(span.Attributes, nil).calls
	case agent, other:
	}
	for _, c := range calls {
		found := addressesOf(c.arguments)
		t.Tools = append(t.Tools, c.name)
		t.Addresses = slices.Concat(t.Addresses, found.recipients, found.others)
	}
	line, ok, err := stated(span)
	t.States, t.Trace = ok || err != nil, line.TraceID
	t.Addresses = append(t.Addresses, line.Recipients...)
	return t
}

// Slim drops the attributes of a span from which nothing is inferred.
func Slim(span *record.Span) {
	if roleOf(span) == other && span.Kind != record.SpanLog && span.Kind != record.SpanServer && !isEvent(span) && statedFields(span) == nil {
		span.Attributes = nil
	}
}

// storedPrefix starts a span among a server's evidence lines. The number is the version of that form.
const storedPrefix = `{"sentproof_span_1":`

// Stored returns a span as a server keeps it, and hands it on, among evidence lines.
func Stored(span *record.Span) json.RawMessage {
	text, _ := json.Marshal(span) // its values are valid JSON
	return slices.Concat([]byte(storedPrefix), text, []byte("}"))
}

// FromStored undoes [Stored]. It returns nil for any other line.
func FromStored(line []byte) *record.Span {
	if !bytes.Contains(line[:min(len(line), 2*len(storedPrefix))], []byte(storedPrefix[1:len(storedPrefix)-1])) {
		return nil
	}
	var stored struct {
		Span *record.Span `json:"sentproof_span_1"`
	}
	if json.Unmarshal(line, &stored) != nil {
		return nil
	}
	return stored.Span
}

// Attributes returns those of a span as one JSON object.
func Attributes(span *record.Span) json.RawMessage { return encode(object(span.Attributes)) }
