package smtpsink

import (
	"net/http"
	"net/url"

	"github.com/sentproof/sentproof/smtpsink/internal/ledger"
	"github.com/sentproof/sentproof/smtpsink/internal/provider"
)

// Publish has [Sink.ProviderHandler] answer GET of a path with a document,
// such as the inbound mail that a webhook of Resend's only names.
func (s *Sink) Publish(path, contentType string, body []byte) error {
	response := provider.Response{Status: http.StatusOK, Header: http.Header{"Content-Type": {contentType}}, Body: body}
	response.Header.Set("Content-Security-Policy", "sandbox") // it may be mail, on the origin of the web inbox
	return ledger.Update(s.running, s.ledger, "published"+(&url.URL{Path: path}).EscapedPath(), provider.Remembered, func(*provider.Response) *provider.Response { return &response })
}

// servePublished reports whether the request was for a published document.
func (s *Sink) servePublished(w http.ResponseWriter, r *http.Request) bool {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return false
	}
	response, err := ledger.Get[provider.Response](r.Context(), s.ledger, "published"+r.URL.EscapedPath())
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	case response != nil:
		respond(w, *response)
	}
	return err != nil || response != nil
}
