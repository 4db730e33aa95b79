package otlp

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

const grpcPath = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// export returns one span in protobuf and in JSON, with an attribute nested so deep.
func export(depth int) (proto, text []byte) {
	all := ptrace.NewTraces()
	resource := all.ResourceSpans().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "shop")
	span := resource.ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	span.SetTraceID(pcommon.TraceID{15: 1})
	span.SetSpanID(pcommon.SpanID{7: 2})
	span.SetParentSpanID(pcommon.SpanID{7: 3})
	span.SetFlags(hasIsRemote)
	span.SetName("job")
	span.SetKind(ptrace.SpanKindConsumer)
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(noon))
	span.Status().SetCode(ptrace.StatusCodeError)
	span.Events().AppendEmpty().Attributes().PutStr("exception.message", "oops")
	span.Links().AppendEmpty().SetTraceID(pcommon.TraceID{15: 4})
	span.Attributes().PutStr("json", `{ "a": 1 }`)
	span.Attributes().PutStr("text", "{é\n")
	span.Attributes().PutDouble("nan", math.NaN())
	for nested := span.Attributes(); depth > 0; depth-- {
		nested = nested.PutEmptyMap("k")
	}
	proto, _ = (&ptrace.ProtoMarshaler{}).MarshalTraces(all)
	text, _ = (&ptrace.JSONMarshaler{}).MarshalTraces(all)
	return proto, text
}

func gzipped(data []byte) []byte {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	_, _ = w.Write(data)
	w.Close()
	return b.Bytes()
}

func framed(compressed byte, data []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{compressed}, uint32(len(data))), data...)
}

func TestEveryEncodingGivesTheSameSpan(t *testing.T) {
	got := make(chan []record.Span, 1)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	receiver := Serve(listener, Handler{Take: func(_ context.Context, spans []record.Span) error { got <- spans; return nil }})
	defer receiver.Close()
	var http2 http.Protocols
	http2.SetUnencryptedHTTP2(true)
	client := http.Client{Transport: &http.Transport{Protocols: &http2}}
	proto, text := export(2)
	for _, c := range []struct {
		path, mediaType, encoding string
		body                      []byte
		answer                    string
	}{
		{"/v1/traces", typeProtobuf, "", proto, ""},
		{"/v1/traces", typeJSON + "; charset=utf-8", "gzip", gzipped(text), "{}"},
		{grpcPath, typeGRPC, "", framed(0, proto), "\x00\x00\x00\x00\x000"},
		{grpcPath, typeGRPC, "", framed(1, gzipped(proto)), "\x00\x00\x00\x00\x000"},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, receiver.URL+c.path, bytes.NewReader(c.body))
		request.Header = http.Header{"Content-Type": {c.mediaType}, "Content-Encoding": {c.encoding}, "Grpc-Encoding": {"gzip"}}
		response, err := client.Do(request)
		testkit.Must(t, err)
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		testkit.Equal(t, "answer", string(body)+response.Trailer.Get("Grpc-Status"), c.answer)
		testkit.Equal(t, c.mediaType, <-got, []record.Span{{
			TraceID: "00000000000000000000000000000001", ID: "0000000000000002", Parent: "0000000000000003", LocalParent: true,
			Name: "job", Kind: record.SpanConsumer, Service: "shop", Started: noon, Ended: noon, Error: "oops",
			Links: []record.SpanLink{{TraceID: "00000000000000000000000000000004"}},
			Attributes: map[string]json.RawMessage{
				"json": []byte(`{"a":1}`), "text": []byte(`"{é\n"`), "nan": []byte(`"NaN"`), "k": []byte(`{"k":{}}`),
			},
		}})
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	t.Parallel()
	proto, text := export(MaxNesting + 1)
	deep, deepText := export(MaxNesting + 2)
	for _, c := range []struct {
		path, mediaType, encoding string
		body                      []byte
		status                    int
		want                      string
	}{
		{"/v1/traces", typeProtobuf, "", proto, 503, "the disk is full"},
		{"/v1/traces", typeJSON, "", text, 503, "the disk is full"},
		{"/v1/metrics", typeProtobuf, "", []byte("anything"), 200, ""},
		{"/v1/traces", typeProtobuf, "", deep, 400, "nested more than 30"},
		{"/v1/traces", typeJSON, "", deepText, 400, "nested more than 30"},
		{"/v1/traces", typeJSON, "", bytes.Repeat([]byte("["), 1<<20), 400, "nested more than 30"},
		{"/v1/traces", typeProtobuf, "", bytes.Repeat([]byte{1<<3 | 2, 0}, maxParts+1), 400, "more than 1048576"},
		{"/v1/traces", typeProtobuf, "gzip", bytes.Repeat(gzipped(make([]byte, 1<<20)), 1000), 413, "32 MiB"},
		{"/v1/traces", typeProtobuf, "zstd", proto, 415, "gzip or none"},
		{"/v1/traces", typeProtobuf, "", proto[:40], 400, "not valid OTLP"},
		{"/v1/traces", typeJSON, "", text[:len(text)-2], 400, "not valid OTLP"},
		{"/v1/traces", typeJSON, "", []byte(`{"resourceSpans":[{"scopeSpans":[{"spans":[{}]}]}]}`), 400, "no trace ID"},
		{"/v1/traces", "text/plain", "", text, 415, "want application/x-protobuf"},
		{grpcPath, typeGRPC, "", nil, 200, "no%20message"},
	} {
		request, answer := httptest.NewRequest(http.MethodPost, c.path, bytes.NewReader(c.body)), httptest.NewRecorder()
		request.Header = http.Header{"Content-Type": {c.mediaType}, "Content-Encoding": {c.encoding}}
		Handler{Take: func(context.Context, []record.Span) error { return errors.New("the disk is full") }}.ServeHTTP(answer, request)
		if got := answer.Body.String() + answer.Header().Get("Grpc-Message"); answer.Code != c.status || !strings.Contains(got, c.want) {
			t.Errorf("got %d %q; want %d %q", answer.Code, got, c.status, c.want)
		}
	}
}

func TestOnlyLogRecordsWithEvidenceAreKept(t *testing.T) {
	all := plog.NewLogs()
	records := all.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	records.AppendEmpty().Body().SetStr("no evidence")
	records.AppendEmpty().Attributes().PutStr("evidence", "event")
	records.AppendEmpty().Body().SetStr(`{"evidence":"event"}`)
	proto, _ := (&plog.ProtoMarshaler{}).MarshalLogs(all)
	text, _ := (&plog.JSONMarshaler{}).MarshalLogs(all)
	first, err := decode(proto, logs, false)
	testkit.Must(t, err)
	again, err := DecodeJSON(text)
	testkit.Must(t, err)
	testkit.Equal(t, "sent again", again, first)
	if len(first) != 2 || first[0].ID == first[1].ID {
		t.Errorf("got %+v", first)
	}
}

func FuzzDecode(f *testing.F) {
	proto, text := export(2)
	f.Add(proto, false)
	f.Add(text, true)
	f.Fuzz(func(t *testing.T, data []byte, isJSON bool) {
		for _, of := range []signal{traces, logs} {
			spans, _ := decode(data, of, isJSON)
			if _, err := json.Marshal(spans); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestAParentIsLocalUnlessTheFlagsOrTheKindSayOtherwise(t *testing.T) {
	for fields, want := range map[string]bool{
		`"kind":3`: true, `"kind":2`: false, `"kind":5`: false, `"kind":2,"flags":256`: true, `"kind":3,"flags":768`: false,
	} {
		spans, err := DecodeJSON([]byte(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"00000000000000000000000000000001",
			"spanId":"0000000000000002","parentSpanId":"0000000000000003",` + fields + "}]}]}]}"))
		testkit.Must(t, err)
		testkit.Equal(t, fields, spans[0].LocalParent, want)
	}
}
