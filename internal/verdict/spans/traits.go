package spans

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
)

// Traits are what one span shows by itself of whose it is.
type Traits struct {
	// Tools are those that it runs or calls for, and Addresses those in their arguments.
	Tools, Addresses []string
	// Trace is that of the line that it states, which may not be the span's.
	Trace string
	// Source and EventID are those of the event that it may be the arrival of.
	Source, EventID string
}

// MayGiveEvidence says whether a span is a model's or a tool's, or states a line. It reads none of their content.
func MayGiveEvidence(span *record.Span) bool {
	role := roleOf(span)
	return role == model || role == tool || statedFields(span) != nil
}

// TraitsOf reads a span.
func TraitsOf(span *record.Span) Traits {
	var t Traits
	var calls []call
	switch roleOf(span) {
	case tool:
		c, _ := executionOf(span)
		calls = []call{c}
	case model:
		calls = outputOf(span.Attributes, nil).calls
	case agent, other:
	}
	for _, c := range calls {
		found := addressesOf(c.arguments)
		t.Tools = append(t.Tools, c.name)
		t.Addresses = slices.Concat(t.Addresses, found.recipients, found.others)
	}
	if isEvent(span) || span.Kind == record.SpanServer {
		t.Source, t.EventID = eventOf(span)
	}
	line, _, _ := stated(span) // a malformed one is found by the span's own trace
	t.Trace = line.TraceID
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

// ToolOf returns the name of the tool that a span is a run of, or "".
func ToolOf(span *record.Span) string {
	if roleOf(span) != tool {
		return ""
	}
	c, _ := executionOf(span)
	return c.name
}
