package record

import (
	"encoding/json"
	"time"
)

// SpanKind is a span's role, as OpenTelemetry names it. An internal span has none.
type SpanKind string

// The kinds of span.
const (
	SpanServer   SpanKind = "server"
	SpanClient   SpanKind = "client"
	SpanProducer SpanKind = "producer"
	SpanConsumer SpanKind = "consumer"
	// SpanLog is a log record, which is kept as a span of no length below the span that wrote it.
	SpanLog SpanKind = "log"
)

// Span is one operation that the application reported through OpenTelemetry. IDs are in lower-case hex.
type Span struct {
	TraceID string `json:"trace_id"`
	ID      string `json:"id"`
	Parent  string `json:"parent,omitempty"`
	// LocalParent says that the parent is known to be in the same process, so that it will be exported too.
	LocalParent bool      `json:"local_parent,omitempty"`
	Name        string    `json:"name"`
	Kind        SpanKind  `json:"kind,omitempty"`
	Service     string    `json:"service,omitempty"`
	Started     time.Time `json:"started"`
	Ended       time.Time `json:"ended"`
	// Error is empty unless the operation failed.
	Error      string                     `json:"error,omitempty"`
	Attributes map[string]json.RawMessage `json:"attributes,omitempty"`
	Links      []SpanLink                 `json:"links,omitempty"`
}

// SpanLink names a span that led to another, as a producer's does to its consumer's.
type SpanLink struct {
	TraceID string `json:"trace_id"`
	ID      string `json:"id"`
}
