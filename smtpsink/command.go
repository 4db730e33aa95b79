package smtpsink

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/sentproof/sentproof/inbox"
)

// command is the state of the command that is being answered.
type command struct {
	verb      string
	stage     inbox.Stage
	recipient string
	// bareLF says that the line ended without a CR.
	bareLF bool
	// answered says that conn has replied, so the library's own reply is dropped.
	answered bool
	// challenged says that the next line is a credential, and maybeCredential that it may be one.
	challenged, maybeCredential bool
	// afterRefusal says that the command was pipelined behind a refusal, so its own is no new failure.
	afterRefusal                  bool
	scripted, stalled, unrecorded bool
}

func stageOf(verb string) inbox.Stage {
	switch verb {
	case "EHLO", "HELO":
		return inbox.StageEHLO
	case "STARTTLS":
		return inbox.StageTLS
	case "AUTH":
		return inbox.StageAuth
	case "MAIL":
		return inbox.StageMail
	case "RCPT":
		return inbox.StageRcpt
	case "DATA", "BDAT":
		return inbox.StageData
	case "QUIT":
		return inbox.StageQuit
	}
	return inbox.StageCommand
}

// nextCommand reads a command, and returns what the library is to see of it.
// That is nothing if the command has been dealt with.
func (c *conn) nextCommand() string {
	raw, ok := c.readLine()
	if !ok {
		return ""
	}
	if c.command.challenged {
		c.attempt.note(inbox.Client, masked)
		return raw
	}
	line := strings.TrimRight(raw, " \t\r\n")
	verb, argument, _ := strings.Cut(line, " ")
	c.begin(strings.ToUpper(verb))
	c.command.bareLF = !strings.HasSuffix(raw, "\r\n")
	c.transcribe(line, argument)
	if len(raw) > len(line)+len("\r\n") {
		raw = line + "\r\n" // the library takes "DATA " for a garbled command
	}
	if len(c.attempt.Failures) >= c.sink.limits.failures {
		c.refuse(421, fmt.Sprintf("4.7.0 Too many errors: the limit is %d", c.sink.limits.failures))
		return ""
	}
	if c.command.verb == "BDAT" {
		return c.chunk(argument)
	}
	if c.intercept(argument); c.command.answered || c.over {
		return ""
	}
	return raw
}

func (c *conn) readLine() (string, bool) {
	const tlsHandshakeRecord = 0x16
	first, err := c.wire.in.Peek(1)
	if err == nil && first[0] == tlsHandshakeRecord && c.command.stage == inbox.StageConnect {
		c.attempt.fail(inbox.Failure{At: inbox.StageTLS, Text: "the sender began with a TLS handshake, but this port begins in plain text"})
		c.over, c.lingers = true, true
		return "", false
	}
	var line []byte
	if err == nil {
		line, err = c.wire.in.ReadSlice('\n')
	}
	switch {
	case errors.Is(err, bufio.ErrBufferFull):
		c.begin("")
		c.refuse(500, fmt.Sprintf("5.5.2 Command line too long: the limit is %d bytes", maxCommandLine))
		c.over, c.lingers = true, true
	case err != nil:
		c.lost(err)
	}
	return string(line), err == nil
}

// begin starts a command, and a new attempt if the command is no part of the last one.
func (c *conn) begin(verb string) {
	if strings.HasPrefix(verb, "STARTTLS") {
		verb = "STARTTLS" // the library would take it for that
	}
	stage := stageOf(verb)
	c.unconfirmedReply.code = 0
	c.command = command{
		verb: verb, stage: stage,
		maybeCredential: verb == "AUTH" || c.command.maybeCredential && stage == inbox.StageCommand && verb != "RSET" && verb != "NOOP",
		afterRefusal:    c.tx.refused && (stage == inbox.StageRcpt && !c.tx.open || stage == inbox.StageData && len(c.tx.accepted) == 0),
		unrecorded:      verb == "NOOP" && !c.tx.open, // a pool's keep-alives would fill the transcript
	}
	if verb == "QUIT" || verb == "RSET" || verb == "NOOP" || c.command.afterRefusal {
		return
	}
	if stage == inbox.StageEHLO || stage == inbox.StageTLS {
		c.abandon("the sender sent " + verb)
	}
	if c.tx.begun && !c.tx.open {
		c.nextAttempt()
	}
}

func (c *conn) transcribe(line, argument string) {
	switch mechanism, response, _ := strings.Cut(strings.TrimSpace(argument), " "); {
	case c.command.unrecorded:
		return
	case c.command.verb == "AUTH" && response != "":
		line = "AUTH " + mechanism + " " + masked
	case c.command.verb != "AUTH" && c.command.maybeCredential: // sent ahead of a challenge that never came
		line = masked
	}
	c.attempt.note(inbox.Client, clipLine(line))
}

// intercept does what has to happen before the library sees a command, which may be to answer it.
func (c *conn) intercept(argument string) {
	switch c.command.verb {
	case "EHLO", "HELO":
		c.identity.Helo = clipLine(argument)
		c.attempt.Helo = c.identity.Helo
		c.applyFaultOnce()
	case "AUTH":
		if !c.lacksTLS() {
			c.applyFaultOnce()
		}
	case "STARTTLS":
		if c.sink.tls != nil && !c.identity.TLS {
			c.answer("220 2.0.0 Ready to start TLS")
			c.handshake(nil)
		}
	case "MAIL":
		if c.tx.open {
			c.refuse(503, "5.5.1 Nested MAIL command: send RSET first")
			return
		}
		c.tx.begun, c.attempt.Envelope.From = true, looseAddress(argument)
	case "RCPT":
		c.command.recipient = looseAddress(argument)
		if len(c.attempt.Envelope.To) < c.sink.limits.recipients+c.sink.limits.failures {
			c.attempt.Envelope.To = append(c.attempt.Envelope.To, c.command.recipient)
			c.attempt.unsaved = c.attempt.unsaved || c.command.afterRefusal
		}
	case "DATA":
		if c.tx.body != nil {
			c.refuse(503, "5.5.1 DATA cannot follow BDAT")
		} else if argument == "" {
			c.beginBody()
		}
	case "RSET":
		c.abandon("the sender sent RSET")
		c.tx.refused = false
	case "QUIT":
		c.abandon("the sender sent QUIT")
		if c.tx.begun { // a health check must not use up the fault
			c.applyFault(inbox.StageQuit, c.attempt.Envelope.To)
		}
	}
}

// applyFaultOnce plays the faults of EHLO and AUTH, which count once for a connection.
func (c *conn) applyFaultOnce() {
	if c.stickyRefusal != nil && c.stickyRefusal.At == c.command.stage {
		c.command.afterRefusal = true
		c.refuse(c.stickyRefusal.reply())
		return
	}
	c.applyFault(c.command.stage, nil)
}

// lacksTLS refuses a command that must not come in plain text.
func (c *conn) lacksTLS() bool {
	lacks := c.sink.config.TLS == StartTLSRequired && !c.identity.TLS
	if lacks {
		c.refuse(530, "5.7.0 Must issue a STARTTLS command first")
	}
	return lacks
}

// looseAddress finds the address in the argument of MAIL or RCPT, however
// malformed, so that a refused attempt still says whom it was for.
func looseAddress(argument string) string {
	_, path, _ := strings.Cut(argument, ":")
	if end := strings.IndexByte(path, '>'); end >= 0 {
		path = path[strings.LastIndexByte(path[:end], '<')+1 : end]
	}
	return clipLine(strings.TrimSpace(path))
}
