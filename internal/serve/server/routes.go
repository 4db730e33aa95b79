package server

import (
	"context"
	_ "embed" // the OpenAPI file
	"net/http"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/serve/webui"
	"github.com/sentproof/sentproof/internal/transport/otlp"
)

//go:embed openapi.yaml
var openAPI []byte

// routes maps the API's patterns to their handlers. A test keeps openapi.yaml in step with it.
func (s *Server) routes() map[string]http.Handler {
	chaos := &chaos{sink: s.sink}
	return map[string]http.Handler{
		"GET /api/v1/messages":                 handler(s.listMessages),
		"PUT /api/v1/messages":                 handler(s.setRead),
		"DELETE /api/v1/messages":              handler(s.deleteMessages),
		"GET /api/v1/search":                   handler(s.search),
		"DELETE /api/v1/search":                handler(s.deleteFound),
		"GET /api/v1/message/{id}":             s.withMail(s.showMessage),
		"GET /api/v1/message/{id}/headers":     s.withMail(showHeaders),
		"GET /api/v1/message/{id}/raw":         s.withMail(showRaw),
		"GET /api/v1/message/{id}/part/{part}": s.withMail(downloadPart),
		"GET /view/{file}":                     handler(s.view),
		"GET /api/v1/info":                     handler(s.info),
		"POST /api/v1/send":                    s.sink.ProviderHandler(),

		"GET /api/v1/message/{id}/part/{part}/thumb": s.withMail(s.showThumbnail),
		"GET /api/v1/message/{id}/html-check":        s.withMail(checkHTML),
		"GET /api/v1/message/{id}/link-check":        s.withMail(s.checkLinks),
		"GET /api/v1/message/{id}/sa-check":          s.withMail(s.checkSpam),

		"GET /api/v1/tags":          handler(s.listTags),
		"PUT /api/v1/tags":          handler(s.setTags),
		"PUT /api/v1/tags/{tag}":    handler(s.renameTag),
		"DELETE /api/v1/tags/{tag}": handler(s.deleteTag),
		"GET /api/v1/chaos":         handler(chaos.show),
		"PUT /api/v1/chaos":         handler(chaos.set),
		"GET /api/v1/webui":         handler(s.showFeatures),
		"GET /api/events":           s.events(),

		"GET /api/v1/wait":           handler(s.wait),
		"GET /api/v1/traces/{id}":    handler(s.showTrace),
		"GET /metrics":               handler(s.metrics),
		"POST /api/v1/runs":          handler(s.addRun),
		"POST /api/v1/evidence":      handler(s.addEvidence),
		"GET /api/v1/faults":         handler(s.listFaults),
		"POST /api/v1/faults":        handler(s.addFault),
		"DELETE /api/v1/faults":      handler(s.removeFaults),
		"GET /api/v1/faults/{id}":    handler(s.showFault),
		"DELETE /api/v1/faults/{id}": handler(s.removeFaults),
		"GET /api/v1/ca.pem":         handler(s.showCA),
		"GET /api/v1/openapi.yaml":   handler(func(x *exchange) error { return x.send("application/yaml", openAPI) }),

		"GET /api/v1/replies":                 handler(s.replies.describe),
		"POST /api/v1/message/{id}/reply":     s.withMail(s.replies.route("reply")),
		"POST /api/v1/message/{id}/bounce":    s.withMail(s.replies.route("bounce")),
		"POST /api/v1/message/{id}/complain":  s.withMail(s.replies.route("complain")),
		"POST /api/v1/message/{id}/delivered": s.withMail(s.replies.route("delivered")),

		"GET /api/v1/sink":      handler(s.describe),
		"GET /api/v1/feed":      handler(s.feed),
		"GET /api/v1/feed/wait": handler(s.waitForChange),
		"GET /api/v1/in-flight": handler(s.inFlight),
	}
}

func (s *Server) handler(g guard) http.Handler {
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for pattern, h := range s.routes() {
		mux.Handle(pattern, h)
		method, path, _ := strings.Cut(pattern, " ")
		methods[path] = append(methods[path], method)
	}
	for path, allowed := range methods {
		allow := strings.Join(slices.Sorted(slices.Values(allowed)), ", ")
		mux.Handle(path, handler(func(x *exchange) error {
			x.w.Header().Set("Allow", allow)
			return problemf(http.StatusMethodNotAllowed, "%s takes %s, not %s", path, allow, x.r.Method)
		}))
	}
	mux.Handle("/api/v1/message/{id}/release", handler(func(*exchange) error {
		return problemf(http.StatusNotImplemented, "Mailpit's release is not covered: sentproof never relays mail")
	}))
	mux.Handle("/api/", handler(func(x *exchange) error {
		return problemf(http.StatusNotFound, "there is no route %q; /api/v1/openapi.yaml lists the routes", x.r.URL.Path)
	}))

	page := webui.New(webui.Config{
		Store: &clearer{s.store, s}, TraceHeaders: s.config.Store.TraceHeaders, SMTPAddr: localAddr(s.addrs.SMTP),
		Copies: s.traces.Copies, Duplicates: s.traces.Duplicates, API: mux,
		Trace: func(ctx context.Context, id string) (*record.Record, error) { return s.traces.Record(ctx, id, false) },
	})
	for _, path := range []string{"GET /{$}", "/message/", "/trace/", "/ui/"} {
		mux.Handle(path, page)
	}
	for _, path := range otlp.Paths() {
		mux.Handle(path, s.traces.OTLP())
	}
	mux.Handle("/", s.sink.ProviderHandler())

	guarded := g.checkSite(g.checkLogin(mux))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Probes have no credentials, and learn no details. Nothing listens before the store is open.
		switch r.URL.Path {
		case "/livez":
		case "/readyz":
			if s.store.Ready(r.Context()) != nil {
				http.Error(w, "the store cannot take mail", http.StatusServiceUnavailable)
			}
		default:
			guarded.ServeHTTP(w, r)
		}
	})
}
