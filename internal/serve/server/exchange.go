package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/transport/remote"
)

// problem is an error with the status that reports it.
type problem struct {
	status int
	text   string
}

func (p problem) Error() string { return p.text }

func problemf(status int, format string, args ...any) error {
	return problem{status, fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return problemf(http.StatusBadRequest, format, args...)
}

// exchange is one request to the API. A handler reads all of its parameters, and then checks err once.
type exchange struct {
	w      http.ResponseWriter
	r      *http.Request
	params url.Values
	// err is the first parameter that could not be read.
	err error
}

// handler answers a request, or returns why it did not.
type handler func(*exchange) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	params, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		err = badRequest("the URL's query is not percent-encoded: %v", err)
	} else {
		err = h(&exchange{w: w, r: r, params: params})
	}
	if err != nil {
		refuse(w, err)
	}
}

func refuse(w http.ResponseWriter, err error) {
	p, ok := errors.AsType[problem](err)
	switch {
	case ok:
	case errors.Is(err, context.Canceled) || errors.Is(err, store.ErrClosed):
		p = problem{http.StatusServiceUnavailable, "the server is stopping"}
	case errors.Is(err, store.ErrUnavailable):
		p = problem{http.StatusServiceUnavailable, err.Error()}
	case errors.Is(err, store.ErrFull):
		p = problem{http.StatusInsufficientStorage, err.Error() + "; deleting mail makes room"}
	default:
		p = problem{http.StatusInternalServerError, err.Error()}
	}
	reply(w, p.status, remote.Problem{Error: p.text})
}

// reply can only fail if the client has left.
func reply[T any](w http.ResponseWriter, status int, document T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // an evidence line must not grow past its limit
	_ = encoder.Encode(document)
}

func answer[T any](x *exchange, document T) error {
	reply(x.w, http.StatusOK, document)
	return nil
}

// send writes a body that is no JSON.
func (x *exchange) send(contentType string, body []byte) error {
	x.w.Header().Set("Content-Type", contentType)
	x.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	x.w.Write(body)
	return nil
}

const plainText = "text/plain; charset=utf-8"

// ok is Mailpit's answer to a change.
func (x *exchange) ok() error { return x.send(plainText, []byte("ok")) }

func (x *exchange) fail(err error) {
	if x.err == nil {
		x.err = err
	}
}

func (x *exchange) number(name string, fallback int) int {
	text := x.params.Get(name)
	if text == "" {
		return fallback
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		x.fail(badRequest("%s must be a whole number from 0 up, not %q", name, text))
	}
	return n
}

func (x *exchange) flag(name string) bool {
	text := x.params.Get(name)
	set, err := strconv.ParseBool(text)
	if err != nil && text != "" {
		x.fail(badRequest("%s must be true or false, not %q", name, text))
	}
	return set
}

// timeout reads how long to wait. A bare number is seconds.
func (x *exchange) timeout() time.Duration {
	text := x.params.Get("timeout")
	if text == "" {
		return defaultWait
	}
	wait, err := time.ParseDuration(text)
	if err != nil {
		wait, err = time.ParseDuration(text + "s")
	}
	if err != nil || wait < 0 || wait > maxWait {
		x.fail(badRequest("timeout must be a time such as 500ms or 30s, of at most %s, not %q", maxWait, text))
	}
	return wait
}

func (x *exchange) body(limit int64) ([]byte, error) {
	tooLarge := problemf(http.StatusRequestEntityTooLarge, "the request's body is larger than %d MiB", limit>>20)
	if x.r.ContentLength > limit {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(x.w, x.r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	} else if err != nil {
		return nil, badRequest("the request's body was cut off: %v", err)
	}
	return body, nil
}

// decode reads an optional JSON body. An unknown key is an error, since {"ID": "x"} must not mean every message.
func decode[T any](x *exchange) (document T, err error) {
	body, err := x.body(maxJSONBody)
	if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF"))); err != nil || len(body) == 0 {
		return document, err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&document); err != nil {
		return document, badRequest("the request's body is not the JSON that this route takes: %v", err)
	}
	if decoder.InputOffset() < int64(len(body)) {
		return document, badRequest("the request's body has more than one JSON document")
	}
	return document, nil
}

// orEmpty keeps a list from being null in JSON.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
