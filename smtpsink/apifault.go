package smtpsink

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/smtpsink/internal/provider"
)

// screen applies the faults that know the recipients, and returns the mail that is left, with whom it is for.
func (x *exchange) screen() (messages []inbox.Message, to []string, ok bool) {
	for i := range x.call.Mails {
		mail := &x.call.Mails[i]
		for _, recipient := range mail.Envelope.To {
			if mail.Refusal == nil && x.applyFault(inbox.StageRcpt, mail.Envelope.From, []string{recipient}, mail) {
				return nil, nil, false
			}
		}
	}
	for _, at := range []inbox.Stage{inbox.StageData, inbox.StageBody} {
		if _, to = x.remaining(); x.applyFault(at, x.Envelope.From, to, nil) {
			return nil, nil, false
		}
	}
	messages, to = x.remaining()
	return messages, to, true
}

// remaining returns the call's mail that nothing has refused yet, and its recipients.
func (x *exchange) remaining() (messages []inbox.Message, to []string) {
	for _, mail := range x.call.Mails {
		if mail.Deliverable() {
			messages = append(messages, mail.Message)
			to = append(to, mail.Envelope.To...)
		}
	}
	return messages, to
}

// applyFault plays the fault that is due at a stage, if any, and reports whether
// that put an end to the request. At rcpt, mail is the one that has the recipient.
func (x *exchange) applyFault(at inbox.Stage, from string, to []string, mail *provider.Mail) bool {
	injection, err := x.fire(at, from, to)
	if err != nil {
		x.unavailable(at, faultsUnread(err))
		return true
	}
	if injection == nil {
		return false
	}
	fault, recipient := injection.fault, injection.fault.To
	if at == inbox.StageRcpt {
		recipient = to[0]
	}
	code, text := fault.reply()
	refusal := httpRefusal(code, text)
	refusal.Address = cmp.Or(recipient, strings.Join(to, ", "))
	if refusal.Reason == provider.Rejected && recipient != "" && x.rejectAlone(fault, recipient, mail, refusal) {
		return false
	}
	if at != inbox.StageRcpt || len(x.Envelope.To) > 1 {
		recipient = "" // all of the request fails, not that recipient alone
	}
	if code == 0 {
		x.fail(injection.noReply(recipient))
		return !x.withhold(injection)
	}
	x.refuse(at, refusal)
	failure := &x.Failures[len(x.Failures)-1]
	failure.Scripted, failure.Recipient = true, recipient
	if fault.For > 0 {
		x.response.Header.Set("Retry-After", strconv.Itoa(int(math.Ceil(fault.For.Seconds()))))
	}
	return true
}

// rejectAlone refuses a recipient and spares the others, and reports whether the provider would.
// An address that is always refused is one on its suppression list, which holds back nobody else's mail.
func (x *exchange) rejectAlone(fault Fault, recipient string, only *provider.Mail, refusal provider.Refusal) bool {
	rejected := func(address string) bool { return strings.EqualFold(address, recipient) }
	hasOthers := func(mail provider.Mail) bool {
		return mail.Refusal == nil && slices.ContainsFunc(mail.Envelope.To, func(address string) bool { return !rejected(address) })
	}
	spares := (fault.Always || x.api.ListsInactive) && slices.ContainsFunc(x.call.Mails, hasOthers)
	if !spares && !x.call.Partial {
		return false
	}
	for i := range x.call.Mails {
		mail := &x.call.Mails[i]
		switch {
		case only != nil && mail != only, mail.Refusal != nil, !slices.ContainsFunc(mail.Envelope.To, rejected):
		case x.call.Partial && (!spares || !hasOthers(*mail)):
			mail.Refusal = &refusal
		default:
			mail.Envelope.To = slices.DeleteFunc(slices.Clone(mail.Envelope.To), rejected)
			mail.Inactive = append(mail.Inactive, recipient)
			x.fail(inbox.Failure{
				At: inbox.StageRcpt, Recipient: recipient, Code: x.api.Failure(refusal).Status,
				Text:      refusal.Text + ": the provider took the request, and dropped this recipient",
				Permanent: true, Scripted: true, Unheard: !x.api.ListsInactive,
			})
		}
	}
	return true
}

// failMail records a refused or dropped mail of a request that is otherwise accepted.
func (x *exchange) failMail(mail provider.Mail) {
	failure := inbox.Failure{At: inbox.StageBody, Code: http.StatusOK, Text: mail.Dropped, Permanent: true, Unheard: true}
	if r := mail.Refusal; r != nil {
		failure = inbox.Failure{At: inbox.StageRcpt, Code: x.api.Failure(*r).Status, Text: r.Text, Permanent: true, Scripted: r.Reason == provider.Rejected}
	}
	for _, failure.Recipient = range mail.Envelope.To {
		x.fail(failure)
	}
	if len(mail.Envelope.To) == 0 {
		x.fail(failure)
	}
}
