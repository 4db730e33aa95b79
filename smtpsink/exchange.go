package smtpsink

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/smtpsink/internal/provider"
)

// exchange is one request to a provider's API. It passes the stages of an SMTP dialogue that mean something there.
type exchange struct {
	draft
	api     provider.API
	request *http.Request
	call    *provider.Call
	// claim is set once the request has taken or repeated an idempotency key.
	claim *claim
	// response stays the zero value if the sender is to hear nothing.
	response provider.Response
}

func (x *exchange) handle(body []byte) {
	x.call = x.api.Read(x.request, body, x.sink.providerOptions())
	if x.call.Answer != nil {
		x.response = *x.call.Answer
		return
	}
	if x.call.Unserved != nil {
		x.recordUnserved(*x.call.Unserved)
		return
	}
	x.describe()
	x.list()
	for _, at := range []inbox.Stage{inbox.StageConnect, inbox.StageAuth, inbox.StageMail} {
		if x.applyFault(at, x.Envelope.From, nil, nil) {
			return
		}
	}
	// A retry may come after the time that it schedules, and still gets the first answer.
	if x.call.IdempotencyKey != "" && (x.call.Refusal == nil || x.call.Refusal.Reason == provider.Past) {
		if refusal := x.claimKey(body); refusal != nil {
			x.refuse(inbox.StageBody, *refusal)
			return
		}
		defer x.releaseKey()
	}
	if x.call.Refusal != nil && (x.claim == nil || !x.claim.repeat) {
		x.refuse(inbox.StageBody, *x.call.Refusal)
		return
	}
	response, ack, accepted := x.accept()
	switch {
	case !accepted:
	case ack != nil:
		if x.withhold(ack) {
			x.tell(response)
		}
	case x.request.Context().Err() != nil:
		x.fail(inbox.Failure{At: inbox.StageAck, Text: leftEarly, Unheard: true})
	default:
		x.response = response
	}
}

// recordUnserved keeps a request that may have been meant to send mail. It is no refusal of that mail, so it has no failure.
func (x *exchange) recordUnserved(u provider.Unserved) {
	x.Unserved, x.Envelope.To, x.Provider.TraceID = clipLine(u.Route), u.Addresses, u.TraceID
	x.tell(x.api.Failure(u.Refusal()))
	x.unsaved = true
}

// describe gives the attempt what says whose it is, whether or not its mail is accepted.
func (x *exchange) describe() {
	about := *x.Provider
	for i, mail := range x.call.Mails {
		if i == 0 {
			x.Envelope.From, about = mail.Envelope.From, *mail.Provider
		}
		x.Envelope.To = append(x.Envelope.To, mail.Envelope.To...)
		about.TraceID = cmp.Or(about.TraceID, mail.Provider.TraceID)
		if x.Body == nil {
			x.Body = mail.Raw
		}
	}
	about.MessageID, about.IdempotencyKey = "", x.call.IdempotencyKey
	x.Provider = &about
}

// accept stores the call's mail, unless it repeats an idempotency key, and returns the
// response. The attempt is stored with the ack fault that it returns, if any.
func (x *exchange) accept() (response provider.Response, ack *Injection, accepted bool) {
	claim := x.claim
	repeat := claim != nil && claim.repeat
	messages, to, ok := x.screen()
	if !ok {
		return response, nil, false
	}
	ack, err := x.fire(inbox.StageAck, x.Envelope.From, to)
	if err != nil {
		x.unavailable(inbox.StageBody, faultsUnread(err))
		return response, nil, false
	}
	response, about, before := x.call.Success(), *x.Provider, x.Attempt
	about.MessageID = x.call.Mails[0].Provider.MessageID
	for _, mail := range x.call.Mails {
		if (mail.Refusal != nil || mail.Dropped != "") && !repeat {
			x.failMail(mail)
		}
	}
	switch {
	case repeat:
		response, about.MessageID, messages, x.Suppressed = claim.Response, claim.MessageID, nil, true
		x.note(inbox.Remark, "the idempotency key repeats an accepted request, so nothing is sent again")
	case x.call.DryRun != "":
		messages = nil
		x.fail(inbox.Failure{At: inbox.StageBody, Code: response.Status, Permanent: true, Text: "the request set " + x.call.DryRun + ", so the provider accepts it and delivers nothing"})
	}
	if x.Provider = &about; len(messages) > 0 || repeat {
		x.Body = nil
	}
	if ack != nil {
		x.fail(ack.noReply(""))
	} else {
		x.noteResponse(response)
	}
	x.conclude()
	add := x.sink.config.Store.Add
	if claim != nil && !repeat {
		claim.Response, claim.MessageID, add = response, about.MessageID, x.addAndSettle
	}
	var stopped []provider.Queued
	if len(messages) > 0 {
		x.queued = x.call.Queued()
		stopped, err = x.call.File(x.ID)
	}
	if err == nil {
		err = x.saveBy(add, messages)
	}
	if err != nil {
		x.Attempt, x.concluded = before, false
		x.unavailable(inbox.StageBody, notStored(err))
		return response, nil, false
	}
	// The mail is stored, so its sender must hear so, whatever becomes of this.
	_ = x.sink.schedule.Revise(stopped, "its batch had been stopped before")
	return response, ack, true
}

// httpRefusal reads a reply code as an HTTP status. A code that only SMTP has
// becomes the status that means the same, so one fault serves both.
func httpRefusal(code int, text string) provider.Refusal {
	refusal := provider.Refusal{Status: code, Text: strings.TrimLeft(text, "0123456789. ")}
	switch {
	case code == 421:
		refusal.Status = http.StatusTooManyRequests
	case code >= 450 && code < 460:
		refusal.Status = http.StatusServiceUnavailable
	case code >= 530 && code < 540:
		refusal.Status = http.StatusUnauthorized
	case code == 552:
		refusal.Status = http.StatusRequestEntityTooLarge
	case code >= 550:
		refusal.Status, refusal.Reason = 0, provider.Rejected
	}
	return refusal
}

func (x *exchange) refuse(at inbox.Stage, refusal provider.Refusal) {
	x.tell(x.api.Failure(refusal))
	status := x.response.Status
	temporary := status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || refusal.Reason == provider.KeyInProgress
	x.fail(inbox.Failure{At: at, Code: status, Text: refusal.Text, Permanent: !temporary})
	if x.request.Context().Err() != nil {
		x.unheard()
	}
}

func (x *exchange) unavailable(at inbox.Stage, text string) {
	x.refuse(at, provider.Refusal{Status: http.StatusServiceUnavailable, Text: text})
}

func (x *exchange) tell(response provider.Response) {
	x.response = response
	x.noteResponse(response)
}

func (x *exchange) noteResponse(response provider.Response) {
	for _, line := range response.Lines() {
		x.note(inbox.Server, line)
	}
}

func (x *exchange) withhold(injection *Injection) bool {
	return x.draft.withhold(injection, func(stall context.Context) bool {
		select {
		case <-stall.Done():
			return true
		case <-x.request.Context().Done():
			return false
		}
	})
}
