// Package provider speaks the sending APIs of email providers. It turns a
// request into messages, and an outcome into the provider's own response. It
// stores nothing and fetches nothing: smtpsink serves it.
package provider

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// API is one provider's way of sending.
type API struct {
	Name string
	// ListsInactive says that a mail goes to its other recipients when one is refused, and the answer names that one.
	ListsInactive bool
	paths         []string
	// maxRecipients is the provider's own limit for one message.
	maxRecipients int
	// read adds the request's mail to the call.
	read    func(c *Call, r *http.Request, body []byte) *Refusal
	success func(*Call) Response
	failure func(Refusal) Response
}

// APIs returns every provider.
func APIs() []API {
	return []API{sendGrid(), ses(), resend(), postmark(), mailgun(), mailpit()}
}

// Routes returns the [http.ServeMux] patterns of the API. Some SDKs end a path with a slash.
func (a API) Routes() []string {
	var routes []string
	for _, path := range a.paths {
		routes = append(routes, "POST "+path, "POST "+path+"/{$}")
	}
	return routes
}

// Routes returns the patterns of every API.
func Routes() []string {
	var routes []string
	for _, api := range APIs() {
		routes = append(routes, api.Routes()...)
	}
	return routes
}

// Options are what reading a request needs from the sink.
type Options struct {
	// NewID returns an inbox ID.
	NewID func() string
	Now   time.Time
	// MessageBytes bounds one message, and CallBytes all that one request expands to.
	MessageBytes, CallBytes int
}

// Call is one request to send.
type Call struct {
	Mails []Mail
	// Refusal, if set, is why none of the mail is accepted.
	Refusal *Refusal
	// Partial says that a refused mail does not hold back the others.
	Partial bool
	// DryRun names the option that asked the provider to accept the mail and not deliver it.
	DryRun string
	// IdempotencyKey is set if the provider honours one and the request has it.
	IdempotencyKey string

	api     API
	options Options
	// batch says that the response lists its mails.
	batch bool
	// room is what is left of the options' CallBytes.
	room int
}

// Mail is one message of a call. A refused one still has as much of its envelope as could be read.
type Mail struct {
	inbox.Message
	Refusal *Refusal
	// Inactive holds the recipients that were dropped from a mail that is otherwise accepted.
	Inactive []string
	// to is the To header, which some providers repeat in their answer.
	to string
}

// Read parses a request.
func (a API) Read(r *http.Request, body []byte, options Options) *Call {
	c := &Call{api: a, options: options, room: options.CallBytes}
	c.Refusal = a.read(c, r, body)
	if c.room < 0 {
		c.Refusal = tooLarge("Together, the request's messages are", options.CallBytes)
	}
	for _, mail := range c.Mails {
		if !c.Partial {
			c.Refusal = cmp.Or(c.Refusal, mail.Refusal)
		}
	}
	return c
}

// Success returns the provider's answer to a call that it accepts.
func (c *Call) Success() Response { return c.api.success(c) }

// Failure returns the provider's way of saying no.
func (a API) Failure(r Refusal) Response { return a.failure(r) }

// Reason is a kind of refusal that providers have their own codes for.
type Reason int

// The reasons.
const (
	Invalid       Reason = iota
	Malformed            // the body cannot be parsed
	Missing              // a required field is absent
	TooMany              // the batch is too long
	Rejected             // the request is sound, but its mail is not wanted
	BadKey               // the idempotency key is malformed
	KeyReused            // the idempotency key was used for another request
	KeyInProgress        // the first request with the idempotency key has not ended
)

// Refusal says why mail is not accepted.
type Refusal struct {
	// Status is the HTTP status, or 0 for the one that the provider gives a bad request.
	Status int
	Reason Reason
	// Field is the part of the request that is at fault, in common words such as "from".
	Field string
	Text  string
}

func invalid(field, format string, args ...any) *Refusal {
	return &Refusal{Field: field, Text: fmt.Sprintf(format, args...)}
}

func missing(field string) *Refusal {
	return &Refusal{Reason: Missing, Field: field, Text: fmt.Sprintf("The %q field is missing or empty.", field)}
}

func batchSize(n, limit int) *Refusal {
	if n == 0 {
		return invalid("", "The batch is empty.")
	}
	if n > limit {
		return &Refusal{Reason: TooMany, Text: fmt.Sprintf("The batch has %d messages: the limit is %d.", n, limit)}
	}
	return nil
}

// Response is an answer to a request.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

func jsonResponse[T any](status int, body T) Response {
	text, _ := json.Marshal(body) // the types are ours, and all have a JSON form
	return Response{Status: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: text}
}

func newUUID() string {
	var b [16]byte
	rand.Read(b[:])
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
