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
	"net/url"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/web"
)

func (Request) kind() record.StepKind { return record.StepHTTP }

func (q Request) do(ctx context.Context, a *stepRun) {
	req, err := a.build(q)
	a.Step.Name = mask.Text(req.Method + " " + q.URL)
	if err != nil {
		a.misused("%v", err)
		return
	}
	input, from := q.input(req), a.page
	a.addInput(input)
	if q.Again {
		a.requestAgain(ctx, req, q)
		return
	}
	a.request(ctx, a.triggers, req, q.pageWant(), repetition{q.Times, q.Together})
	if a.page != from {
		a.page.host = hostOf(q.URL)
	}
	if !a.ok() && len(a.Step.Pages) > 0 && strings.Contains(input, "\n") {
		a.remarkSent(input)
	}
}

// input writes what the step gives the application. A form's fields are not encoded.
func (q Request) input(req web.Request) string {
	lines := []string{req.Method + " " + q.URL}
	for _, name := range slices.Sorted(maps.Keys(q.Headers)) {
		lines = append(lines, name+": "+new(mask.Masker).Field(name, q.Headers[name]))
	}
	if q.Form != nil {
		lines = append(lines, web.Describe(q.pairs()))
	} else if len(req.Body) > 0 {
		lines = append(lines, string(req.Body))
	}
	return strings.Join(lines, "\n")
}

func (q Request) pairs() []web.Pair {
	var pairs []web.Pair
	for _, name := range slices.Sorted(maps.Keys(q.Form)) {
		pairs = append(pairs, web.Pair{Name: name, Value: q.Form[name]})
	}
	return pairs
}

func (a *stepRun) addInput(input string) {
	a.Step.Input = strings.TrimSpace(a.Step.Input + "\n" + input)
}

// maxShownRequest is how much of a failed request its step shows.
const maxShownRequest = 600

func (a *stepRun) remarkSent(request string) {
	lines := strings.ReplaceAll(mask.Text(strings.TrimSpace(request)), "\n", " | ")
	a.remark("sent: " + wording.Excerpt(lines, maxShownRequest))
}

func hostOf(link string) string {
	u, err := url.Parse(link)
	if err != nil {
		return ""
	}
	return u.Host
}

func (q Request) pageWant() pageWant {
	return pageWant{q.Status, q.LandsOn, q.Sees, q.NotSees, q.Within}
}

func (r *Run) build(q Request) (web.Request, error) {
	req := web.Request{Method: http.MethodGet, URL: q.URL, Header: http.Header{}}
	bodies := 0
	if q.Form != nil {
		req, bodies = web.Post(q.URL, web.URLEncoded, q.pairs()...), bodies+1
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
	r.addHTTPHeaders(&req)
	for name, value := range q.Headers {
		req.Header.Set(name, value)
	}
	return req, nil
}

// addHTTPHeaders keeps them from another host that a redirect leads to, since they are often secrets.
func (r *Run) addHTTPHeaders(req *web.Request) {
	for name, value := range r.options.HTTPHeaders {
		// A form or JSON says for itself what it is.
		if !strings.EqualFold(name, "Content-Type") || req.Header.Get(name) == "" {
			req.Header.Set(name, value)
		}
		req.Private = append(req.Private, name)
	}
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
		if req.Header.Get("Accept") == "" {
			req.Header.Set("Accept", "application/json, */*;q=0.8")
		}
		web.LogInput(ctx, q.input(req))
		page, err := r.triggers.Do(ctx, req)
		if err != nil {
			return nil, err
		}
		var try stepRun
		if try.checkPage(page, q.pageWant()); !try.ok() {
			check := try.summary()
			return nil, fmt.Errorf("%s: wanted %s, but got %s", page.URL, check.Want, check.Got)
		}
		if body := bytes.TrimPrefix(page.Body, []byte("\uFEFF")); json.Valid(body) {
			return body, nil
		}
		return json.Marshal(strings.TrimSpace(page.Text))
	}
}
