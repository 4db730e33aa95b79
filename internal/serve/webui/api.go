package webui

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/sentproof/sentproof/internal/transport/remote"
)

var errNoAPI = refusal{http.StatusNotImplemented, "this inbox has no API behind it"}

func apiPath(id, route string) string { return "/api/v1/message/" + url.PathEscape(id) + "/" + route }

// call asks a route of the API, such as "GET /api/v1/faults", so that the page
// and the API's clients get the same rules. The body and the answer may be nil.
func (p *inboxPage) call(ctx context.Context, route string, body, answer any) error {
	if p.API == nil {
		return errNoAPI
	}
	document, err := json.Marshal(body)
	if err != nil {
		return err
	}
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(ctx, method, path, bytes.NewReader(document))
	if err != nil {
		return err
	}
	got := response{header: http.Header{}, status: http.StatusOK}
	p.API.ServeHTTP(&got, request)
	switch {
	case got.status != http.StatusOK:
		var problem remote.Problem
		_ = json.Unmarshal(got.Bytes(), &problem) // or else the text stands as it is
		return refusal{got.status, cmp.Or(problem.Error, got.String())}
	case answer == nil:
		return nil
	default:
		return json.Unmarshal(got.Bytes(), answer)
	}
}

// response holds an answer of the API.
type response struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *response) Header() http.Header    { return r.header }
func (r *response) WriteHeader(status int) { r.status = status }

// offers are what the server's flags let a message's page do.
type offers struct {
	// Actions are the routes by which a recipient can answer.
	Actions      []string
	SpamAssassin bool
}

func (p *inboxPage) offers(ctx context.Context) (offers, error) {
	var o offers
	for _, route := range []string{"GET /api/v1/replies", "GET /api/v1/webui"} {
		if err := p.call(ctx, route, nil, &o); err != nil && statusOf(err) != http.StatusNotImplemented {
			return o, err
		}
	}
	return o, nil
}
