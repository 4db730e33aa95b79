package otlp

import (
	"net"
	"net/http"
	"time"
)

// Receiver serves a [Handler] at a loopback port, in all three encodings.
type Receiver struct {
	// URL has no path, as OTEL_EXPORTER_OTLP_ENDPOINT takes it.
	URL string

	server  *http.Server
	stopped chan struct{}
}

// Protocols are those of a server that takes gRPC without TLS too.
func Protocols() *http.Protocols {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &protocols
}

// Serve takes over the listener until the receiver is closed.
func Serve(listener net.Listener, h Handler) *Receiver {
	r := &Receiver{
		URL:     "http://" + listener.Addr().String(),
		server:  &http.Server{Handler: h, Protocols: Protocols(), ReadHeaderTimeout: 10 * time.Second},
		stopped: make(chan struct{}),
	}
	go func() {
		defer close(r.stopped)
		_ = r.server.Serve(listener) // it ends only by Close
	}()
	return r
}

// Close drops the connections, and waits for no export. The receiver may be nil.
func (r *Receiver) Close() {
	if r == nil {
		return
	}
	_ = r.server.Close() // only its own listener could fail it
	<-r.stopped
}

// Env returns the variables that make an SDK export all of its spans to an endpoint at once, with their content.
func Env(endpoint string) []string {
	return []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + endpoint,
		"OTEL_EXPORTER_OTLP_INSECURE=true",
		"OTEL_SDK_DISABLED=false",
		"OTEL_TRACES_EXPORTER=otlp",
		"OTEL_LOGS_EXPORTER=otlp",
		"OTEL_METRICS_EXPORTER=none",
		"OTEL_TRACES_SAMPLER=always_on",
		"OTEL_BSP_SCHEDULE_DELAY=10",
		"OTEL_BLRP_SCHEDULE_DELAY=10",
		// Detectors that ask a cloud's metadata service hold back the first export.
		"OTEL_NODE_RESOURCE_DETECTORS=env",
		"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true",
		"TRACELOOP_BASE_URL=" + endpoint,
		"PHOENIX_COLLECTOR_ENDPOINT=" + endpoint,
	}
}
