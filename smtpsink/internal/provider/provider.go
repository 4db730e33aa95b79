// Package provider speaks the sending APIs of email providers. It turns a
// request into messages, and an outcome into the provider's own response. It
// stores nothing and fetches nothing: smtpsink serves it.
package provider

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// API is one provider's way of sending.
type API struct {
	Name string
	// ListsInactive says that a mail goes to its other recipients when one is refused, and the answer names that one.
	ListsInactive bool
	// paths take mail by POST, and queries are the patterns of the routes that send none.
	paths   []string
	queries map[string]query
	// maxRecipients and maxBytes are the provider's own limits for one message. No maxBytes is none.
	maxRecipients, maxBytes int
	// asciiOnly says that the provider refuses an address that needs SMTPUTF8.
	asciiOnly bool
	// read adds the request's mail to the call.
	read    func(c *Call, r *http.Request, body []byte) *Refusal
	success func(*Call) Response
	failure func(Refusal) Response
}

// query answers a request that sends no mail.
type query func(c *Call, r *http.Request, body []byte) (Response, *Refusal)

// APIs returns every provider.
func APIs() []API {
	return []API{sendGrid(), ses(), sesV1(), resend(), postmark(), mailgun(), mailpit()}
}

// Routes returns the [http.ServeMux] patterns of the API. Some SDKs end a path with a slash.
func (a API) Routes() []string {
	patterns := slices.Sorted(maps.Keys(a.queries))
	for _, path := range a.paths {
		patterns = append(patterns, "POST "+path)
	}
	var routes []string
	for _, pattern := range patterns {
		if !strings.HasSuffix(pattern, " ") {
			routes = append(routes, pattern)
		}
		routes = append(routes, pattern+"/{$}")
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
	Queues                  Queues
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
	// Answer is set for a request that sends no mail, and Unserved for one that is not understood.
	Answer   *Response
	Unserved *Unserved

	api     API
	options Options
	// batch says that the response lists its mails.
	batch bool
	// action is the operation, where the path does not name it.
	action string
	// room is what is left of the options' CallBytes.
	room int
}

// Mail is one message of a call. A refused one still has as much of its envelope as could be read.
type Mail struct {
	inbox.Message
	Refusal *Refusal
	// Inactive holds the recipients that were dropped from a mail that is otherwise accepted.
	Inactive []string
	// Dropped says why the provider accepts the mail and never delivers it.
	Dropped string
	// to is the To header, which some providers repeat in their answer.
	to string
	// queue is the name by which the provider's routes find the mail again.
	queue string
}

// Deliverable reports whether the mail is still bound for anyone.
func (m Mail) Deliverable() bool {
	return m.Refusal == nil && m.Dropped == "" && len(m.Envelope.To) > 0
}

// Read parses a request.
func (a API) Read(r *http.Request, body []byte, options Options) *Call {
	c := &Call{api: a, options: options, room: options.CallBytes}
	if answer := a.queries[strings.TrimSuffix(r.Pattern, "/{$}")]; answer != nil {
		c.answer(answer(c, r, body))
		return c
	}
	return c.finish(a.read(c, r, body))
}

func (c *Call) answer(response Response, refusal *Refusal) {
	if refusal != nil {
		response = c.api.failure(*refusal)
	}
	if c.Unserved == nil {
		c.Answer = &response
	}
}

// finish decides whether the call as a whole is refused, now that it has been read.
func (c *Call) finish(refusal *Refusal) *Call {
	c.Refusal = refusal
	if c.room < 0 {
		c.Refusal = tooLarge("Together, the request's messages are", c.options.CallBytes)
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
	TooLarge             // the mail has too many bytes
	Past                 // the time to send has passed
	Forbidden            // an attachment is of a type that the provider does not send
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
	// Address is the one that is at fault, which some SDKs read out of the provider's wording.
	Address string
	Text    string
}

func invalid(field, format string, args ...any) *Refusal {
	return &Refusal{Field: field, Text: fmt.Sprintf(format, args...)}
}

func missing(field string) *Refusal {
	return &Refusal{Reason: Missing, Field: field, Text: fmt.Sprintf("The %q field is missing or empty.", field)}
}

func notFound(text string) *Refusal { return &Refusal{Status: http.StatusNotFound, Text: text} }

// unavailable returns the refusal for a store that failed, or nil.
func unavailable(err error) *Refusal {
	if err == nil {
		return nil
	}
	return &Refusal{Status: http.StatusServiceUnavailable, Text: "The sink's store failed: " + err.Error()}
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
