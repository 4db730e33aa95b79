package smtpsink

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"strconv"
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
	// response stays the zero value if the sender is to hear nothing.
	response provider.Response
}

func (x *exchange) handle(body []byte) {
	x.call = x.api.Read(x.request, body, provider.Options{
		NewID: x.sink.newID, MessageBytes: x.sink.limits.messageBytes, CallBytes: x.sink.limits.callBytes,
	})
	x.describe()
	x.list()
	for _, at := range []inbox.Stage{inbox.StageConnect, inbox.StageAuth, inbox.StageMail} {
		if x.struck(at, x.sink.faults.fire(at, x.Envelope.From, nil), "") {
			return
		}
	}
	if x.call.Refusal != nil {
		x.refuse(inbox.StageBody, *x.call.Refusal)
		return
	}
	claim, repeat := new(provider.Claim), false
	settle := func() {}
	if key := x.call.IdempotencyKey; key != "" {
		var refusal *provider.Refusal
		if claim, repeat, refusal = x.sink.keys.Claim(key, x.request, body); refusal != nil {
			x.refuse(inbox.StageBody, *refusal)
			return
		}
		if !repeat {
			settle = func() { x.sink.keys.Settle(claim) }
		}
	}
	ack, accepted := x.accept(claim, repeat)
	settle() // before a stall, during which the sender may try again
	switch {
	case !accepted:
	case ack != nil:
		if x.withhold(ack) {
			x.tell(claim.Response)
		}
	case x.request.Context().Err() != nil:
		x.fail(inbox.Failure{At: inbox.StageAck, Text: leftEarly, Unheard: true})
	default:
		x.response = claim.Response
	}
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

// accept stores the call's mail, unless it repeats a claim, and puts the response
// in the claim. The attempt is stored with the ack fault that it returns, if any.
func (x *exchange) accept(claim *provider.Claim, repeat bool) (ack *Injection, accepted bool) {
	messages, to, ok := x.screen()
	if !ok {
		return nil, false
	}
	response, about, before := x.call.Success(), *x.Provider, x.Attempt
	about.MessageID = x.call.Mails[0].Provider.MessageID
	for _, mail := range x.call.Mails {
		if mail.Refusal != nil && !repeat {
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
	if ack = x.sink.faults.fire(inbox.StageAck, x.Envelope.From, to); ack != nil {
		x.fail(ack.silence(""))
	} else {
		x.noteResponse(response)
	}
	x.conclude()
	if err := x.save(messages...); err != nil {
		x.Attempt, x.concluded = before, false
		x.refuse(inbox.StageBody, provider.Refusal{Status: http.StatusServiceUnavailable, Text: notStored(err)})
		return nil, false
	}
	if !repeat {
		claim.Response, claim.MessageID = response, about.MessageID
	}
	return ack, true
}

// screen plays the faults that know the recipients, and returns the mail that is left, with whom it is for.
func (x *exchange) screen() (messages []inbox.Message, to []string, ok bool) {
	for i := range x.call.Mails {
		mail := &x.call.Mails[i]
		for _, recipient := range mail.Envelope.To {
			if mail.Refusal != nil {
				break
			}
			injection := x.sink.faults.fire(inbox.StageRcpt, mail.Envelope.From, []string{recipient})
			if injection == nil {
				continue
			}
			if refusal := httpRefusal(injection.fault.reply()); x.call.Partial && refusal.Reason == provider.Rejected {
				mail.Refusal = &refusal
			} else if x.struck(inbox.StageRcpt, injection, recipient) {
				return nil, nil, false
			}
		}
		if mail.Refusal == nil {
			messages, to = append(messages, mail.Message), append(to, mail.Envelope.To...)
		}
	}
	for _, at := range []inbox.Stage{inbox.StageData, inbox.StageBody} {
		if x.struck(at, x.sink.faults.fire(at, x.Envelope.From, to), "") {
			return nil, nil, false
		}
	}
	return messages, to, true
}

// failMail records a refused mail of a batch that is otherwise accepted.
func (x *exchange) failMail(mail provider.Mail) {
	failure := inbox.Failure{
		At: inbox.StageRcpt, Code: x.api.Failure(*mail.Refusal).Status, Text: mail.Refusal.Text,
		Permanent: true, Scripted: mail.Refusal.Reason == provider.Rejected,
	}
	for _, failure.Recipient = range mail.Envelope.To {
		x.fail(failure)
	}
	if len(mail.Envelope.To) == 0 {
		x.fail(failure)
	}
}

// struck plays a fault, if there is one, and reports whether that put an end to the request.
func (x *exchange) struck(at inbox.Stage, injection *Injection, recipient string) bool {
	if injection == nil {
		return false
	}
	if len(x.Envelope.To) > 1 {
		recipient = "" // all of the request fails, not that recipient alone
	}
	code, text := injection.fault.reply()
	if code == 0 {
		x.fail(injection.silence(recipient))
		return !x.withhold(injection)
	}
	x.refuse(at, httpRefusal(code, text))
	failure := &x.Failures[len(x.Failures)-1]
	failure.Scripted, failure.Recipient = true, recipient
	if wait := injection.fault.For; wait > 0 {
		x.response.Header.Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
	}
	return true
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
