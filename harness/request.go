package harness

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/transport/web"
)

func (Request) kind() record.StepKind { return record.StepHTTP }

func (q Request) do(ctx context.Context, a *act) {
	req, err := a.build(q)
	a.Step.Name = mask.Text(req.Method + " " + q.URL)
	if err != nil {
		a.misused("%v", err)
		return
	}
	if page, ok := a.fetch(ctx, a.triggers, req, q.pageWant()); ok {
		a.land(page, q.pageWant())
	}
}

func (q Request) pageWant() pageWant {
	return pageWant{q.Status, q.LandsOn, q.Sees, q.NotSees, q.Within}
}

func (r *Run) build(q Request) (web.Request, error) {
	req := web.Request{Method: http.MethodGet, URL: q.URL, Header: http.Header{}}
	bodies := 0
	if q.Form != nil {
		var pairs []web.Pair
		for _, name := range slices.Sorted(maps.Keys(q.Form)) {
			pairs = append(pairs, web.Pair{Name: name, Value: q.Form[name]})
		}
		req, bodies = web.Post(q.URL, web.URLEncoded, pairs...), bodies+1
	}
	if q.JSON != nil {
		body, err := json.Marshal(q.JSON)
		if err != nil {
			return req, fmt.Errorf("the body is not JSON: %w", err)
		}
		req.Method, req.Body, bodies = http.MethodPost, body, bodies+1
		req.Header.Set("Content-Type", "application/json")
	}
	if q.Body != "" {
		req.Method, req.Body, bodies = http.MethodPost, []byte(q.Body), bodies+1
	}
	if bodies > 1 {
		return req, errors.New("a request has one body: JSON, a form or text")
	}
	req.Method, req.Stay = cmp.Or(strings.ToUpper(q.Method), req.Method), q.Status/100 == 3
	r.addTrace(req.Header)
	for name, value := range q.Headers {
		req.Header.Set(name, value)
	}
	return req, nil
}

func (r *Run) addTrace(header http.Header) {
	trace := r.TraceID()
	header.Set("X-Trace-ID", trace)
	header.Set("Traceparent", "00-"+trace+"-"+trace[16:]+"-01")
	for _, name := range r.options.TraceHeaders {
		header.Set(name, trace)
	}
}

// Fetch returns a probe that makes the request, under the run's host rules and with
// the cookies of its other requests. It gives the body as JSON, or else as text.
// A response that fails the request's page checks is an error.
func (r *Run) Fetch(q Request) Probe {
	return func(ctx context.Context) (json.RawMessage, error) {
		req, err := r.build(q)
		if err != nil {
			return nil, err
		}
		if _, asked := q.Headers["Accept"]; !asked {
			req.Header.Set("Accept", "application/json, */*;q=0.8")
		}
		page, err := r.triggers.Do(ctx, req)
		if err != nil {
			return nil, err
		}
		var trial act
		if trial.checkPage(page, q.pageWant()); !trial.ok() {
			check := trial.summary()
			return nil, fmt.Errorf("%s: wanted %s, but got %s", page.URL, check.Want, check.Got)
		}
		if body := bytes.TrimPrefix(page.Body, []byte("\uFEFF")); json.Valid(body) {
			return body, nil
		}
		return json.Marshal(strings.TrimSpace(page.Text))
	}
}
