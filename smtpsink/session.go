package smtpsink

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/emersion/go-smtp"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/smtpsink/internal/provider"
)

// errAnswered tells the library that a command failed. The sender has had its reply from conn.
var errAnswered = errors.New("refused")

// session takes the commands that the library has parsed.
type session struct {
	*conn
	library *libraryConn
}

func (session) Reset()        {}
func (session) Logout() error { return nil }

func (s session) Mail(from string, _ *smtp.MailOptions) error {
	s.attempt.Envelope.From = from
	switch {
	case s.lacksTLS():
	case s.sink.requiresLogin() && !s.loggedIn:
		s.refuse(530, "5.7.0 Authentication required")
	case !s.applyFault(inbox.StageMail, nil):
		s.tx.open, s.tx.refused = true, false
		s.attempt.list()
		s.answer("250 2.1.0 OK")
		return nil
	}
	return errAnswered
}

func (s session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if !s.tx.open || s.tx.body != nil {
		s.refuse(503, "5.5.1 RCPT belongs between MAIL and the message")
		return errAnswered
	}
	if named := s.attempt.Envelope.To; to != s.command.recipient { // quoted, or with a source route
		s.attempt.Envelope.To = append(slices.Clip(named[:len(named)-1]), to)
		s.command.recipient = to
	}
	s.attempt.list()
	switch {
	case len(s.tx.accepted) >= s.sink.limits.recipients:
		s.refuse(452, fmt.Sprintf("4.5.3 Too many recipients: the limit is %d", s.sink.limits.recipients))
	case !s.applyFault(inbox.StageRcpt, []string{to}):
		s.tx.accepted = append(s.tx.accepted, s.command.recipient)
		s.answer("250 2.1.5 OK")
		return nil
	}
	return errAnswered
}

// Data reads the message from the wire and not from the library, whose reader
// is slow, and misses the end of a message whose last byte is a CR. The library
// is given an empty message in its place.
func (s session) Data(io.Reader) error {
	s.command.stage = inbox.StageBody
	if s.command.verb == "DATA" {
		s.library.pending = ".\r\n"
		if err := s.tx.body.readDotted(s.wire.in, s.command.bareLF); errors.Is(err, errEndless) {
			s.endBody()
			s.over, s.lingers = true, true
			return errAnswered
		} else if err != nil {
			s.lost(err)
			return errAnswered
		}
	}
	s.endBody()
	return nil
}

// beginBody reports whether a message may follow, and refuses it if not.
func (c *conn) beginBody() bool {
	switch {
	case len(c.tx.accepted) == 0:
		c.refuse(503, "5.5.1 No valid recipients")
	case c.applyFault(inbox.StageData, c.tx.accepted):
		c.endTransaction()
	default:
		c.tx.body = newBody(c.sink)
	}
	return c.tx.body != nil
}

// chunk takes a BDAT command with its bytes, because the library would accept
// a chunk that was cut off. It is shown only an empty last one.
func (c *conn) chunk(argument string) string {
	count, mark, _ := strings.Cut(strings.TrimSpace(argument), " ")
	size, err := strconv.ParseUint(count, 10, 62)
	last := strings.EqualFold(strings.TrimSpace(mark), "LAST")
	if err != nil || mark != "" && !last {
		// What follows cannot be told from commands.
		c.refuse(501, "5.5.4 Expected BDAT size [LAST]")
		c.over, c.lingers = true, true
		return ""
	}
	if c.tx.body != nil || c.beginBody() {
		c.command.stage = inbox.StageBody
		if c.tx.body.expect(int64(size)); c.tx.body.refusal != nil {
			c.endBody()
		}
	}
	var into io.Writer = c.tx.body
	if c.tx.body == nil {
		into = io.Discard // a refused chunk is sent all the same
	}
	if c.over {
		return ""
	}
	switch _, err := io.CopyN(into, c.wire.in, int64(size)); {
	case err != nil:
		c.lost(err)
	case c.tx.body == nil:
	case last:
		return "BDAT 0 LAST\r\n"
	default:
		c.answer("250 2.0.0 Continue")
	}
	return ""
}

// endBody delivers or refuses the message that has been received.
func (c *conn) endBody() {
	body, to := c.tx.body, slices.Clip(c.tx.accepted)
	c.attempt.note(inbox.Remark, "a message of "+strconv.FormatInt(body.size, 10)+" bytes")
	c.attempt.Body = body.take()
	var messages []inbox.Message
	refusal := body.refusal
	if refusal == nil {
		messages, to, refusal = c.expand(to)
	}
	code := 250
	switch {
	case refusal != nil:
		c.refuse(refusal.code, refusal.text)
	case c.applyFault(inbox.StageBody, to):
	default:
		c.deliver(messages, to)
	}
	if c.attempt.Delivered == nil && c.attempt.holding == nil {
		code, c.tx.refused = c.attempt.Failures[len(c.attempt.Failures)-1].Code, true
	}
	c.unconfirmedReply.code, c.unconfirmedReply.time = code, time.Now()
	c.endTransaction()
}

// expand returns what the received message becomes, and whom that is for. It stays
// as it is, unless its header asks a provider's relay to merge or to schedule it.
func (c *conn) expand(accepted []string) (messages []inbox.Message, to []string, refused *refusal) {
	a := &c.attempt
	envelope := inbox.Envelope{From: a.Envelope.From, To: accepted}
	call := provider.ReadRelayed(a.Body, envelope, c.sink.providerOptions())
	if call == nil {
		return []inbox.Message{{ID: c.sink.newID(), Raw: a.Body, Envelope: envelope}}, accepted, nil
	}
	if call.Refusal != nil {
		return nil, accepted, &refusal{554, "5.6.0 " + oneLine(call.Refusal.Text)}
	}
	for _, mail := range call.Mails {
		messages = append(messages, mail.Message)
		to = append(to, mail.Envelope.To...)
	}
	if !slices.Equal(to, accepted) {
		a.note(inbox.Remark, "the header's list of recipients takes the place of the envelope's")
		notAccepted := slices.DeleteFunc(slices.Clone(a.Envelope.To), func(address string) bool { return slices.Contains(accepted, address) })
		a.Envelope.To = slices.Concat(notAccepted, to)
	}
	return messages, to, nil
}

func (c *conn) deliver(messages []inbox.Message, to []string) {
	a := &c.attempt
	raw, queued := a.Body, "250 2.0.0 Ok: queued as "+messages[0].ID
	lines, failures := len(a.Transcript), len(a.Failures)

	// The attempt is stored once, with what is about to happen to it.
	ack, err := a.fire(inbox.StageAck, a.Envelope.From, to)
	if err != nil {
		c.refuse(451, "4.3.0 "+faultsUnread(err))
		return
	}
	if ack != nil {
		a.fail(ack.noReply(""))
	} else {
		a.note(inbox.Server, queued)
	}
	a.Body = nil
	a.conclude()
	switch err := a.save(messages...); {
	case err != nil:
		a.Body, a.Transcript, a.Failures = raw, a.Transcript[:lines], a.Failures[:failures]
		c.refuse(451, "4.3.0 "+notStored(err))
	case ack == nil:
		c.wire.queue(queued)
		c.command.answered = true
	case c.withhold(ack):
		c.answer(queued)
	}
}
