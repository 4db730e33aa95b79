package harness_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

const otherTrace = "4bf92f3577b34da6a3ce929d0e0e4736"

// exporter gathers the spans of a trace, as an SDK does.
type exporter struct {
	all    ptrace.Traces
	trace  pcommon.TraceID
	parent pcommon.SpanID
}

func newExporter(trace string) *exporter {
	e := &exporter{all: ptrace.NewTraces()}
	e.all.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty()
	_, _ = hex.Decode(e.trace[:], []byte(trace))
	return e
}

// span lasts as long as the work, which may be nil.
func (e *exporter) span(work func(), pairs ...string) ptrace.Span {
	spans := e.all.ResourceSpans().At(0).ScopeSpans().At(0).Spans()
	span := spans.AppendEmpty()
	span.SetName(pairs[1])
	span.SetTraceID(e.trace)
	span.SetParentSpanID(e.parent)
	span.SetSpanID(pcommon.SpanID(binary.BigEndian.AppendUint64(nil, uint64(spans.Len()))))
	for i := 0; i < len(pairs); i += 2 {
		span.Attributes().PutStr(pairs[i], pairs[i+1])
	}
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	if work != nil {
		work()
	}
	span.SetEndTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	return span
}

// request adds a server's span, above those that the work adds.
func (e *exporter) request(work func()) {
	span := e.span(nil, "http.route", "/hook")
	span.SetKind(ptrace.SpanKindServer)
	e.parent = span.SpanID()
	work()
	e.parent = pcommon.SpanID{}
}

// call adds a model's call of a tool, and the tool's run.
func (e *exporter) call(tool, to string, work func()) ptrace.Span {
	arguments := fmt.Sprintf(`{"to":%q}`, to)
	e.span(nil, "gen_ai.operation.name", "chat",
		"gen_ai.input.messages", `[{"role":"user","parts":[{"type":"text","content":"Log in with password=hunter2hunter2"}]}]`,
		"gen_ai.output.messages", fmt.Sprintf(`[{"parts":[{"type":"tool_call","name":%q,"arguments":%s}]}]`, tool, arguments))
	return e.span(work, "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", tool, "gen_ai.tool.call.arguments", arguments)
}

func (e *exporter) body() []byte {
	body, _ := (&ptrace.ProtoMarshaler{}).MarshalTraces(e.all)
	return body
}

func postSpans(t testing.TB, endpoint string, body []byte) int {
	response, err := http.Post(endpoint+"/v1/traces", "application/x-protobuf", bytes.NewReader(body))
	testkit.Must(t, err)
	response.Body.Close()
	return response.StatusCode
}

func (s shop) export(e *exporter) {
	testkit.Equal(s.t, "status", postSpans(s.t, s.OTLPEndpoint(), e.body()), http.StatusOK)
}

func expectingSpans(within time.Duration) harness.Options {
	return harness.Options{OTel: &harness.OTel{Tools: []string{"send"}}, Within: within}
}

func TestSpans(t *testing.T) {
	t.Parallel()
	mail := func(s shop, subject string) func() { return func() { s.send(s.ana, subject, "Hello") } }
	tryAll(t, []trial{
		{"an export that is sent again counts once", record.Complete, "", expectingSpans(patient), func(s shop) {
			e := newExporter(s.TraceID())
			e.call("send", s.ana, mail(s, "One"))
			s.export(e)
			s.export(e)
			s.ExpectCommand(harness.Command{Action: "send", Recipients: []string{s.ana}})
			s.ExpectMail(harness.Mail{To: s.ana})
		}},
		{"each untraced mail is tied to its call", record.Complete, "", expectingSpans(patient), func(s shop) {
			e := newExporter(otherTrace)
			e.call("send", s.ana, mail(s, "One"))
			e.call("send", s.ana, func() { s.send(s.ana, "Two", "Something else") })
			s.export(e)
			s.ExpectMail(harness.Mail{To: s.ana, Subject: "One"})
			s.ExpectMail(harness.Mail{To: s.ana, Subject: "Two"})
		}},
		{"queued mail of two calls cannot be tied", record.Unverified, "not known which", expectingSpans(time.Second), func(s shop) {
			e := newExporter(s.TraceID())
			for range 2 {
				e.call("send", s.ana, nil)
			}
			for _, span := range e.all.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
				span.SetStartTimestamp(span.StartTimestamp() - 1e9)
				span.SetEndTimestamp(span.EndTimestamp() - 1e9)
			}
			s.export(e)
			s.send(s.ana, "One", "Hello")
			s.ExpectMail(harness.Mail{To: s.ana, Within: patient})
		}},
		{"a request with no ID comes again", record.SideEffect, "(callback_replay)", expectingSpans(patient), func(s shop) {
			e := newExporter(s.TraceID())
			for range 2 {
				e.request(func() { e.call("send", s.ana, mail(s, "One")) })
			}
			s.export(e)
			s.ExpectMail(harness.Mail{To: s.ana})
		}},
		{"two such requests were both expected", record.Complete, "", expectingSpans(patient), func(s shop) {
			e := newExporter(s.TraceID())
			for range 2 {
				e.request(func() { e.call("send", s.ana, mail(s, "One")) })
				s.ExpectMail(harness.Mail{To: s.ana})
			}
			s.export(e)
		}},
		{"none come", record.Unverified, "OTEL_BSP_SCHEDULE_DELAY", expectingSpans(brief), func(s shop) {
			mail(s, "One")()
			s.ExpectMail(harness.Mail{To: s.ana, Within: patient})
		}},
		{"they cannot be read", record.Unverified, "not valid OTLP", expectingSpans(brief), func(s shop) {
			testkit.Equal(s.t, "status", postSpans(s.t, s.OTLPEndpoint(), []byte("junk")), http.StatusBadRequest)
		}},
		{"none is the agent's", record.Unverified, "none of a model or a tool", expectingSpans(brief), func(s shop) {
			e := newExporter(s.TraceID())
			e.span(mail(s, "One"), "http.route", "/hook")
			s.export(e)
			s.ExpectMail(harness.Mail{To: s.ana, Within: patient})
		}},
		{"the tool has another name", record.Unverified, "ran send_mail, but not send", expectingSpans(brief), func(s shop) {
			e := newExporter(s.TraceID())
			e.call("send_mail", s.ana, mail(s, "One"))
			s.export(e)
			s.ExpectMail(harness.Mail{To: s.ana, Within: patient})
		}},
	})
}

func TestARunWaitsForTheSpansThatExplainACopy(t *testing.T) {
	t.Parallel()
	exported := make(chan struct{})
	verdict, spy := try(t, expectingSpans(patient), func(s shop) {
		e, endpoint := newExporter(s.TraceID()), s.OTLPEndpoint()
		e.request(func() {
			for range 2 {
				e.call("send", s.ana, func() { s.send(s.ana, "One", "Hello") })
			}
		})
		s.ExpectMail(harness.Mail{To: s.ana})
		s.Drained()
		time.AfterFunc(10*brief, func() { // as an SDK's batch is late
			defer close(exported)
			postSpans(t, endpoint, e.body())
		})
	})
	<-exported
	testkit.Equal(t, "cause", verdict.Duplicates[0].Cause, record.AgentRetry)
	saved, _ := filepath.Glob(filepath.Join(spy.dir, "*", "*.json"))
	text, err := os.ReadFile(saved[0])
	testkit.Must(t, err)
	if !json.Valid(text) || !strings.Contains(string(text), "gen_ai.input.messages") || strings.Contains(string(text), "hunter2") {
		t.Errorf("the saved run lacks its spans, or has their secrets: %s", text)
	}
}

func TestASharedSinkGivesEachRunItsOwnSpans(t *testing.T) {
	t.Parallel()
	sink, err := harness.NewSink(harness.Options{Settle: brief})
	testkit.Must(t, err)
	defer sink.Close()
	try(t, harness.Options{Sink: sink, OTel: &harness.OTel{Tools: []string{"send"}}}, func(s shop) {
		stranger, byAddress, adopted := newExporter("0a"), newExporter("0b"), newExporter(otherTrace)
		stranger.call("send", "someone@example.test", nil)
		byAddress.span(nil, "http.route", "/hook")
		byAddress.call("send", s.ana, func() { s.send(s.ana, "One", "Hello") })
		adopted.span(nil, "evidence", "effect", "name", "paid", "value", "yes")
		for _, e := range []*exporter{stranger, byAddress, adopted} {
			s.export(e)
		}
		s.ExpectMail(harness.Mail{To: s.ana})
		s.Adopt(otherTrace)
		s.ExpectEffect(harness.Effect{Name: "paid", Want: "yes"})
		testkit.Equal(t, "state", s.Close().State, record.Complete)
	})
}

// BenchmarkSpans sends an agent's spans that belong to no run, in batches of an SDK's size.
func BenchmarkSpans(b *testing.B) {
	const batch = 512
	sink, err := harness.NewSink()
	testkit.Must(b, err)
	defer sink.Close()
	endpoint, err := sink.OTLPEndpoint()
	testkit.Must(b, err)
	e := newExporter("")
	for i := range batch / 4 {
		binary.BigEndian.PutUint16(e.trace[14:], uint16(i))
		copy(e.trace[:], "placeholder")
		e.call("send", "someone@example.test", nil)
		e.span(nil, "http.route", "/hook", "http.request.method", "POST", "url.scheme", "http")
		e.span(nil, "db.system.name", "postgresql", "db.query.text", "SELECT * FROM orders WHERE id = $1")
	}
	body, sent := e.body(), 0
	for b.Loop() {
		sent++
		fresh := bytes.ReplaceAll(body, []byte("placeholder"), fmt.Appendf(nil, "%011d", sent))
		testkit.Equal(b, "status", postSpans(b, endpoint, fresh), http.StatusOK)
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(sent*batch)/b.Elapsed().Seconds(), "spans/s")
	b.ReportMetric(float64(memory.HeapAlloc)/1e6, "live-MB")
}
