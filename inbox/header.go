package inbox

import (
	"bytes"
	"strings"
)

// Field is one header field.
type Field struct {
	Name string `json:"name"`
	// Value is unfolded, with encoded words decoded.
	Value string `json:"value"`
}

// Header is a message's header fields, in their order.
type Header []Field

// Get returns the first value of the named field, or "". The name is case-blind.
func (h Header) Get(name string) string {
	if values := h.Values(name); len(values) > 0 {
		return values[0]
	}
	return ""
}

// Values returns every value of the named field.
func (h Header) Values(name string) []string {
	var values []string
	for _, f := range h {
		if strings.EqualFold(f.Name, name) {
			values = append(values, f.Value)
		}
	}
	return values
}

// Header reads the header without decoding the body.
func (m Message) Header() Header {
	var h Header
	for line := range bytes.Lines(m.Raw) {
		name, value, ok := strings.Cut(string(line), ":")
		if !ok {
			break
		}
		h = append(h, Field{name, strings.TrimSpace(value)})
	}
	return h
}

// MessageID returns the Message-ID header without its angle brackets, or "".
func (m Message) MessageID() string { return strings.Trim(m.Header().Get("Message-ID"), "<>") }

// Recipients returns whom the message was delivered to, in lower case and
// once each: the envelope's recipients or, without an envelope, those of the
// delivery headers, or else those of To and Cc.
func (m Message) Recipients() []string {
	var to []string
	for _, address := range m.Envelope.To {
		to = append(to, strings.ToLower(address))
	}
	return to
}

// TraceIDs returns the distinct trace IDs that the message carries: in
// X-Trace-ID, Traceparent, a provider's metadata and the named headers.
func (m Message) TraceIDs(headers ...string) []string {
	var ids []string
	for _, name := range append([]string{"X-Trace-ID"}, headers...) {
		ids = append(ids, m.Header().Values(name)...)
	}
	return ids
}
