package harness

import (
	"context"
	"errors"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/transport/otlp"
)

// OTLPEndpoint returns the URL to export OpenTelemetry's spans to, as OTEL_EXPORTER_OTLP_ENDPOINT takes it.
// It takes protobuf, JSON and gRPC. Each span goes to the test whose trace or address it has.
func (s *Sink) OTLPEndpoint() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return "", errors.New("the sink is closed")
	}
	if s.spans == nil {
		listener, err := listenOnLoopback()
		if err != nil {
			return "", err
		}
		s.spans = otlp.Serve(listener, otlp.Handler{
			Take: func(_ context.Context, spans []record.Span) error {
				s.hub.AddSpans(spans)
				return nil
			},
			Refused: s.hub.RefuseSpans,
		})
	}
	return s.spans.URL, nil
}

// OTelEnv returns the variables, as NAME=value, that make an SDK export all its spans to [Sink.OTLPEndpoint] at once.
func (s *Sink) OTelEnv() ([]string, error) {
	endpoint, err := s.OTLPEndpoint()
	if err != nil {
		return nil, err
	}
	return otlp.Env(endpoint), nil
}

// OTLPEndpoint is [Sink.OTLPEndpoint] of the run's sink.
func (r *Run) OTLPEndpoint() (string, error) { return r.sink.OTLPEndpoint() }

// OTelEnv is [Sink.OTelEnv] of the run's sink.
func (r *Run) OTelEnv() ([]string, error) { return r.sink.OTelEnv() }

// OTLPEndpoint returns the URL to export OpenTelemetry's spans to, in protobuf, JSON or gRPC.
// [Options.OTel] says which of them are evidence.
func (h *Harness) OTLPEndpoint() string {
	h.t.Helper()
	return h.must(h.run.OTLPEndpoint())
}

// OTelEnv returns the variables, as NAME=value, that make a program's SDK export all its spans to the test at once.
func (h *Harness) OTelEnv() []string {
	h.t.Helper()
	return otlp.Env(h.OTLPEndpoint())
}
