// Package otlp receives and decodes OpenTelemetry's exports of spans and log records.
package otlp

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/sentproof/sentproof/harness/record"
)

// signal is what an export holds.
type signal int

const (
	traces signal = iota
	logs
	metrics
)

var (
	errNoID = errors.New("a span has no trace ID or no span ID")

	kinds = map[ptrace.SpanKind]record.SpanKind{
		ptrace.SpanKindServer: record.SpanServer, ptrace.SpanKindClient: record.SpanClient,
		ptrace.SpanKindProducer: record.SpanProducer, ptrace.SpanKindConsumer: record.SpanConsumer,
	}
)

// Of a span's flags, the first says that it is known whether the parent is remote, and the second that it is.
const (
	hasIsRemote = 0x100
	isRemote    = 0x200
)

// DecodeJSON decodes an export of spans or of log records, as a collector's file exporter writes it.
func DecodeJSON(export []byte) ([]record.Span, error) {
	if head := export[:min(len(export), 32)]; bytes.Contains(head, []byte("Logs")) || bytes.Contains(head, []byte("_logs")) {
		return decode(export, logs, true)
	}
	return decode(export, traces, true)
}

func decode(export []byte, of signal, isJSON bool) ([]record.Span, error) {
	if of == metrics {
		return nil, nil
	}
	var spanDecoder ptrace.Unmarshaler = &ptrace.ProtoUnmarshaler{}
	var logDecoder plog.Unmarshaler = &plog.ProtoUnmarshaler{}
	check := checkProtobuf
	if isJSON {
		spanDecoder, logDecoder, check = &ptrace.JSONUnmarshaler{}, &plog.JSONUnmarshaler{}, checkJSON
	}
	if err := check(export); err != nil {
		return nil, err
	}
	var c converter
	if of == logs {
		decoded, err := logDecoder.UnmarshalLogs(export)
		if err != nil {
			return nil, invalid(err)
		}
		c.addLogs(decoded)
	} else {
		decoded, err := spanDecoder.UnmarshalTraces(export)
		if err != nil {
			return nil, invalid(err)
		}
		c.addTraces(decoded)
	}
	if c.err != nil {
		return nil, c.err
	}
	return c.spans, nil
}

// invalid leaves out the piece of the export that the JSON decoder quotes, which may be a prompt.
func invalid(err error) error {
	if strings.Contains(err.Error(), "recursion depth") { // the decoder's own limit is just past ours
		return errTooDeep
	}
	cause, _, _ := strings.Cut(err.Error(), ", error found in")
	return fmt.Errorf("the export is not valid OTLP: %s", cause)
}

// converter keeps the first error.
type converter struct {
	spans   []record.Span
	service string
	buffer  []byte
	err     error
}

func (c *converter) enter(resource pcommon.Resource) {
	c.service = ""
	if name, ok := resource.Attributes().Get("service.name"); ok {
		c.service = name.Str()
	}
}

func (c *converter) addTraces(export ptrace.Traces) {
	c.spans = make([]record.Span, 0, export.SpanCount())
	for _, resource := range export.ResourceSpans().All() {
		c.enter(resource.Resource())
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				c.addSpan(span)
			}
		}
	}
}

func (c *converter) addSpan(from ptrace.Span) {
	if from.TraceID().IsEmpty() || from.SpanID().IsEmpty() {
		c.err = errNoID
		return
	}
	span := record.Span{
		TraceID: from.TraceID().String(), ID: from.SpanID().String(), Parent: from.ParentSpanID().String(),
		Name: from.Name(), Kind: kinds[from.Kind()], Service: c.service,
		Started: timeOf(from.StartTimestamp()), Ended: timeOf(max(from.StartTimestamp(), from.EndTimestamp())),
		Attributes: c.attributes(from.Attributes()),
	}
	remote := from.Flags()&isRemote != 0
	if from.Flags()&hasIsRemote == 0 { // older SDKs, such as OpenLLMetry's for Node, do not say
		remote = span.Kind == record.SpanServer || span.Kind == record.SpanConsumer
	}
	span.LocalParent = span.Parent != "" && !remote
	for _, link := range from.Links().All() {
		if !link.TraceID().IsEmpty() && len(span.Links) < maxLinks {
			span.Links = append(span.Links, record.SpanLink{TraceID: link.TraceID().String(), ID: link.SpanID().String()})
		}
	}
	var exception string
	for _, event := range from.Events().All() {
		if message, ok := event.Attributes().Get("exception.message"); ok {
			exception = message.Str()
		}
		c.addRecord(record.Span{
			TraceID: span.TraceID, Parent: span.ID, Name: event.Name(), Started: timeOf(event.Timestamp()),
		}, event.Attributes(), pcommon.NewValueEmpty())
	}
	if from.Status().Code() == ptrace.StatusCodeError {
		span.Error = cmp.Or(from.Status().Message(), exception, "error")
	}
	c.spans = append(c.spans, span)
}

func (c *converter) addLogs(export plog.Logs) {
	for _, resource := range export.ResourceLogs().All() {
		c.enter(resource.Resource())
		for _, scope := range resource.ScopeLogs().All() {
			for _, from := range scope.LogRecords().All() {
				name := from.EventName()
				if attribute, ok := from.Attributes().Get("event.name"); ok && name == "" {
					name = attribute.Str()
				}
				c.addRecord(record.Span{
					TraceID: from.TraceID().String(), Parent: from.SpanID().String(), Name: name,
					Started: timeOf(cmp.Or(from.Timestamp(), from.ObservedTimestamp())),
				}, from.Attributes(), from.Body())
			}
		}
	}
}

// addRecord keeps a log record or a span's event only if it may be evidence, or a model's input or output.
func (c *converter) addRecord(span record.Span, attributes pcommon.Map, body pcommon.Value) {
	_, wanted := attributes.Get("evidence")
	if body.Type() == pcommon.ValueTypeMap && !wanted {
		_, wanted = body.Map().Get("evidence")
	}
	if !wanted && !strings.HasPrefix(span.Name, "gen_ai.") && !strings.Contains(body.Str(), `"evidence"`) {
		return
	}
	span.Kind, span.Service, span.Ended = record.SpanLog, c.service, span.Started
	span.Attributes = c.attributes(attributes)
	if body.Type() != pcommon.ValueTypeEmpty {
		span.Attributes["body"] = c.appendValue(nil, body, 0)
	}
	// A record has no ID, so its content must know it again when it is sent twice.
	content, _ := json.Marshal(span) // its values are valid JSON
	sum := sha256.Sum256(content)
	span.ID = hex.EncodeToString(sum[:8])
	c.spans = append(c.spans, span)
}

func timeOf(t pcommon.Timestamp) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return t.AsTime()
}
