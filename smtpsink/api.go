package smtpsink

import (
	"compress/gzip"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/smtpsink/internal/provider"
)

// ProviderHandler serves the sending APIs of SendGrid, Amazon SES, Resend, Postmark, Mailgun and
// Mailpit into the same store, under the same faults. Any credentials pass. A call to another route
// is stored as [inbox.Attempt.Unserved]. Close the sink before the HTTP server, so that stalled requests end.
func (s *Sink) ProviderHandler() http.Handler {
	mux := http.NewServeMux()
	for _, api := range provider.APIs() {
		for _, route := range api.Routes() {
			mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) { respond(w, s.serveAPI(api, w, r)) })
		}
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if s.servePublished(w, r) {
			return
		}
		if api, isCall := provider.Guess(r); isCall {
			respond(w, s.serveAPI(api, w, r))
		} else {
			respond(w, api.Failure(provider.Refusal{Status: http.StatusNotFound}))
		}
	})
	return mux
}

func (s *Sink) providerOptions() provider.Options {
	return provider.Options{
		NewID: s.newID, Now: s.config.now(), MessageBytes: s.limits.messageBytes, CallBytes: s.limits.callBytes,
		Queues: provider.Queues{Context: s.running, Ledger: s.ledger, Outbox: &s.schedule},
	}
}

// respond writes a response. The zero value drops the connection instead.
func respond(w http.ResponseWriter, response provider.Response) {
	if response.Status == 0 {
		socket, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			panic(http.ErrAbortHandler) // how net/http is told to reset an HTTP/2 stream
		}
		socket.Close()
		return
	}
	maps.Copy(w.Header(), response.Header.Clone())
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(response.Status)
	w.Write(response.Body)
}

func (s *Sink) serveAPI(api provider.API, w http.ResponseWriter, r *http.Request) provider.Response {
	if !s.enter() {
		return api.Failure(provider.Refusal{Status: http.StatusServiceUnavailable, Text: "The sink is closed."})
	}
	defer s.workers.Done()
	x := exchange{api: api, request: r, draft: draft{sink: s, Attempt: inbox.Attempt{
		Via: inbox.ViaAPI, Peer: r.RemoteAddr, TLS: r.TLS != nil, Started: s.config.now(), Provider: &inbox.Provider{Name: api.Name},
	}}}
	x.list()
	defer x.unlist()
	for _, line := range provider.RequestLines(r) {
		x.note(inbox.Client, clipLine(line))
	}
	if body, ok := x.receive(w); ok {
		x.handle(body)
	}
	x.conclude()
	return x.response
}

// enter has Close wait for one more worker, unless it is too late.
func (s *Sink) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running.Err() != nil {
		return false
	}
	s.workers.Add(1)
	return true
}

// receive reads the request's body under the limits that a message has.
func (x *exchange) receive(w http.ResponseWriter) ([]byte, bool) {
	defer interrupt(x.sink.running, func() { _ = http.NewResponseController(w).SetReadDeadline(longAgo()) })()
	b := newBody(x.sink)
	var from io.Reader = x.request.Body
	var err error
	if strings.EqualFold(x.request.Header.Get("Content-Encoding"), "gzip") {
		from, err = gzip.NewReader(from)
	}
	if err == nil {
		_, err = io.Copy(b, io.LimitReader(from, endlessFactor*int64(x.sink.limits.messageBytes)))
	}
	body := b.take()
	x.note(inbox.Client, provider.BodyText(body))
	switch {
	case b.refusal != nil:
		x.refuse(inbox.StageBody, httpRefusal(b.refusal.code, b.refusal.text))
	case err != nil:
		x.refuse(inbox.StageBody, provider.Refusal{Status: http.StatusBadRequest, Reason: provider.Malformed, Text: "The request body cannot be read: " + err.Error()})
	default:
		return body, true
	}
	return nil, false
}
