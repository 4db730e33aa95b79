package otlp

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
)

var routes = map[string]signal{
	"/v1/traces": traces, "/v1/logs": logs, "/v1/metrics": metrics,
	"/opentelemetry.proto.collector.trace.v1.TraceService/Export":     traces,
	"/opentelemetry.proto.collector.logs.v1.LogsService/Export":       logs,
	"/opentelemetry.proto.collector.metrics.v1.MetricsService/Export": metrics,
}

// Paths returns the paths that a [Handler] takes POST requests at.
func Paths() []string { return slices.Sorted(maps.Keys(routes)) }

const (
	typeJSON     = "application/json"
	typeProtobuf = "application/x-protobuf"
	typeGRPC     = "application/grpc"
)

// Handler receives OTLP over HTTP, as protobuf or JSON, and over gRPC if its server speaks HTTP/2. Metrics are dropped.
type Handler struct {
	// Take gets the spans of each export. After an error the sender is told to try again.
	Take func(context.Context, []record.Span) error
	// Refused, if set, is told of each export that will never be taken.
	Refused func(error)
}

// refusal is an error with its status in HTTP and in gRPC.
type refusal struct {
	error
	status, code int
}

// The codes of gRPC.
const (
	codeInvalid     = 3
	codeExhausted   = 8
	codeUnsupported = 12
	codeUnavailable = 14
)

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	of, ok := routes[r.URL.Path]
	if r.URL.Path == "/" { // some exporters take the endpoint as the whole URL
		of, ok = traces, true
	}
	if !ok || r.Method != http.MethodPost {
		http.Error(w, "OTLP is posted to /v1/traces and /v1/logs", http.StatusNotFound)
		return
	}
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	spans, refused := read(r, of, mediaType)
	if refused != nil && h.Refused != nil && of != metrics {
		h.Refused(refused.error)
	}
	if len(spans) > 0 {
		if err := h.Take(r.Context(), spans); err != nil {
			refused = &refusal{err, http.StatusServiceUnavailable, codeUnavailable}
		}
	}
	if strings.HasPrefix(mediaType, typeGRPC) {
		answerGRPC(w, refused)
	} else {
		answerHTTP(w, mediaType, refused)
	}
}

func read(r *http.Request, of signal, mediaType string) ([]record.Span, *refusal) {
	var body io.Reader = r.Body
	encoding := r.Header.Get("Content-Encoding")
	switch mediaType {
	case typeJSON, typeProtobuf, "application/protobuf":
	case typeGRPC, typeGRPC + "+proto":
		var prefix [5]byte
		if _, err := io.ReadFull(body, prefix[:]); err != nil {
			return nil, &refusal{errors.New("the gRPC call has no message"), http.StatusBadRequest, codeInvalid}
		}
		body = io.LimitReader(body, int64(binary.BigEndian.Uint32(prefix[1:])))
		if prefix[0] != 0 {
			encoding = r.Header.Get("Grpc-Encoding")
		}
	default:
		err := fmt.Errorf("the content type is %q; want %s, %s or %s", mediaType, typeProtobuf, typeJSON, typeGRPC)
		return nil, &refusal{err, http.StatusUnsupportedMediaType, codeUnsupported}
	}
	export, refused := inflate(body, encoding)
	if refused != nil {
		return nil, refused
	}
	spans, err := decode(export, of, mediaType == typeJSON)
	if err != nil {
		return nil, &refusal{err, http.StatusBadRequest, codeInvalid}
	}
	return spans, nil
}

func inflate(body io.Reader, encoding string) ([]byte, *refusal) {
	var err error
	switch strings.ToLower(encoding) {
	case "", "identity":
	case "gzip":
		body, err = gzip.NewReader(io.LimitReader(body, MaxExport))
	default:
		err = fmt.Errorf("the export is compressed with %q; set OTEL_EXPORTER_OTLP_COMPRESSION to gzip or none", encoding)
		return nil, &refusal{err, http.StatusUnsupportedMediaType, codeUnsupported}
	}
	var export []byte
	if err == nil {
		export, err = io.ReadAll(io.LimitReader(body, MaxExport+1))
	}
	switch {
	case len(export) > MaxExport:
		return nil, &refusal{errTooLarge, http.StatusRequestEntityTooLarge, codeExhausted}
	case err != nil:
		return nil, &refusal{fmt.Errorf("the export cannot be read: %w", err), http.StatusBadRequest, codeInvalid}
	}
	return bytes.TrimPrefix(export, []byte("\ufeff")), nil
}

// answerHTTP answers in the request's encoding: with an empty message, or a google.rpc.Status.
func answerHTTP(w http.ResponseWriter, mediaType string, refused *refusal) {
	var body []byte
	status, isProtobuf := http.StatusOK, strings.HasSuffix(mediaType, "protobuf")
	switch {
	case refused != nil && isProtobuf:
		status = refused.status
		body = binary.AppendUvarint([]byte{1 << 3, byte(refused.code), 2<<3 | 2}, uint64(len(refused.Error())))
		body = append(body, refused.Error()...)
	case refused != nil:
		status = refused.status
		message, _ := json.Marshal(refused.Error()) // any string can be
		body = fmt.Appendf(nil, `{"code":%d,"message":%s}`, refused.code, message)
	case !isProtobuf:
		body = []byte("{}")
	}
	w.Header().Set("Content-Type", typeJSON)
	if isProtobuf {
		w.Header().Set("Content-Type", typeProtobuf)
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // a sender that has gone will try again
}

func answerGRPC(w http.ResponseWriter, refused *refusal) {
	w.Header().Set("Content-Type", typeGRPC)
	w.Header().Set("Grpc-Accept-Encoding", "gzip")
	if refused != nil {
		w.Header().Set("Grpc-Status", strconv.Itoa(refused.code))
		w.Header().Set("Grpc-Message", url.PathEscape(refused.Error()))
		return
	}
	w.Header().Set("Trailer", "Grpc-Status")
	_, _ = w.Write(make([]byte, 5)) // an empty message
	w.Header().Set("Grpc-Status", "0")
}
