package smtpsink

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// conn is one sender's connection and the record of it.
//
// go-smtp parses the commands and runs EHLO and AUTH, but it has no hooks for a
// transcript or for most faults. So conn stands between it and the wire (see
// [libraryConn]): it sees each command before the library does, and each reply.
type conn struct {
	sink *Sink
	wire *wire
	// identity holds what every attempt on this connection has in common.
	identity inbox.Attempt
	attempt  draft
	tx       transaction
	command  command

	loggedIn bool
	// stickyRefusal is a scripted refusal of EHLO or AUTH. It is repeated, or the
	// sender would get round it by falling back to HELO or another mechanism.
	stickyRefusal *Fault
	// unconfirmedReply is the reply to a message, until the sender shows that it heard it.
	unconfirmedReply struct {
		code int
		time time.Time
	}
	// over says that the dialogue has ended, and lingers that the sender may not know yet.
	over, lingers bool
}

// transaction is the state from one MAIL command to the next.
type transaction struct {
	// begun says that MAIL was sent, and open that it was accepted and has no outcome yet.
	begun, open bool
	// refused says that something was refused, so pipelined commands after it are bound to fail.
	refused  bool
	accepted []string
	body     *body
}

func newConn(sink *Sink, socket net.Conn) *conn {
	c := &conn{sink: sink, identity: inbox.Attempt{Via: inbox.ViaSMTP, Connection: sink.newID(), Peer: socket.RemoteAddr().String()}}
	c.wire = newWire(socket, sink.limits.idle, c.publish)
	c.nextAttempt()
	return c
}

func (c *conn) nextAttempt() {
	c.attempt.unlist()
	transcript := c.attempt.Transcript[:0]
	c.attempt, c.tx = draft{Attempt: c.identity, sink: c.sink}, transaction{}
	c.attempt.Started, c.attempt.Transcript = c.sink.config.now(), transcript
}

// publish makes all that the sender is about to hear visible to readers first.
func (c *conn) publish() {
	// Each refusal stores the whole attempt again, so a long run of them waits for its end.
	const storedSingly = 32
	switch {
	case c.command.stalled, c.tx.open && len(c.attempt.Failures) > storedSingly:
	case c.tx.open && (len(c.tx.accepted) > 0 || !c.tx.refused):
		c.attempt.sync()
	default:
		c.attempt.unlist()
	}
}

func (c *conn) serve(admitted bool) {
	socket := c.wire.socket
	defer socket.Close()
	defer context.AfterFunc(c.sink.running, func() { socket.Close() })()

	c.command.stage = inbox.StageConnect
	switch {
	case c.sink.config.TLS == ImplicitTLS && !c.awaitTLS():
	case !admitted:
		c.refuse(421, fmt.Sprintf("4.3.2 Too many connections: the limit is %d", c.sink.limits.connections))
	case c.applyFault(inbox.StageConnect, nil):
		c.over, c.lingers = true, len(c.wire.out) > 0
	default:
		c.say("220 sentproof ESMTP ready")
	}
	for !c.over {
		runLibrary(c) // again after STARTTLS, which resets all state
	}
	c.abandon("the connection was closed")
	c.wire.flush()
	if c.lingers {
		c.wire.linger()
	} else if c.command.verb == "QUIT" && c.command.stage == inbox.StageQuit && len(c.attempt.Failures) == 0 {
		c.wire.stream.Close() // over TLS, a clean close is announced
	}
}

// awaitTLS begins a connection on an implicit-TLS port.
func (c *conn) awaitTLS() bool {
	patience, cancel := context.WithTimeout(context.Background(), c.sink.limits.tlsSilence)
	defer cancel()
	err := c.wire.watch(patience, 1)
	if err == nil && c.wire.in.Buffered() == 0 {
		c.attempt.fail(inbox.Failure{At: inbox.StageTLS, Text: "the sender seems to wait for a plain greeting, but this port begins with a TLS handshake"})
		if _, err = c.wire.in.Peek(1); err == nil {
			c.attempt.retract("the sender spoke after all")
		}
	}
	if c.over = err != nil; c.over {
		return false
	}
	begun, _ := c.wire.in.Peek(c.wire.in.Buffered())
	return c.handshake(begun)
}

func (c *conn) handshake(begun []byte) bool {
	state, err := c.wire.secure(c.sink.tls, bytes.NewReader(begun))
	if err != nil {
		c.attempt.fail(inbox.Failure{At: inbox.StageTLS, Text: "the TLS handshake failed, often a sign that the sender does not trust the sink's certificate: " + err.Error()})
		c.over = true
		return false
	}
	c.identity.TLS, c.attempt.TLS, c.loggedIn = true, true, false
	c.attempt.note(inbox.Remark, tls.VersionName(state.Version)+" began")
	return true
}

// say sends one line of a reply, and records a refusal as a failure.
func (c *conn) say(line string) {
	if c.over {
		return
	}
	c.wire.queue(line)
	line = clipLine(line)
	if !c.command.unrecorded {
		c.attempt.note(inbox.Server, line)
	}
	code, _ := strconv.Atoi(line[:3])
	c.command.challenged = code == 334
	if code < 400 {
		return
	}
	if at := c.command.stage; !c.command.afterRefusal {
		c.attempt.fail(inbox.Failure{
			At: at, Recipient: c.command.recipient, Code: code, Text: line[4:],
			Permanent: code >= 500, Scripted: c.command.scripted,
		})
		c.tx.refused = c.tx.refused || at == inbox.StageMail || at == inbox.StageRcpt || at == inbox.StageData || at == inbox.StageBody
	}
	if code == 421 {
		c.over, c.lingers = true, true
	}
}

// answer replies to the command in place of the library.
func (c *conn) answer(line string) {
	c.say(line)
	c.command.answered = true
}

func (c *conn) refuse(code int, text string) { c.answer(strconv.Itoa(code) + " " + text) }

// applyFault plays the fault that is due at a stage, if any, and reports whether that put an end to the command.
func (c *conn) applyFault(at inbox.Stage, to []string) bool {
	injection, err := c.attempt.fire(at, c.attempt.Envelope.From, to)
	if err != nil {
		c.refuse(421, "4.3.0 "+faultsUnread(err))
		return true
	}
	if injection == nil {
		return false
	}
	switch fault := injection.fault; fault.Do {
	case doDrop, doStall:
		c.attempt.fail(injection.noReply(c.command.recipient))
		return !c.withhold(injection)
	default:
		if at == inbox.StageEHLO || at == inbox.StageAuth {
			c.stickyRefusal = &fault
		}
		c.command.scripted = true
		c.refuse(fault.reply())
		return true
	}
}

// withhold drops or stalls, and reports whether the dialogue goes on.
func (c *conn) withhold(injection *Injection) bool {
	c.command.stalled = injection.fault.Do == doStall
	c.over = !c.attempt.withhold(injection, func(stall context.Context) bool {
		if c.wire.watch(stall, maxCommandLine) != nil {
			return false
		}
		<-stall.Done() // the read buffer may have filled first
		return true
	})
	c.command.stalled = false
	return !c.over
}

// lost ends the dialogue after a failed read.
func (c *conn) lost(err error) {
	// A reset long after the reply says nothing about it: that is a pool or a firewall tidying up.
	const promptly = 5 * time.Second
	switch {
	case c.unconfirmedReply.code == 0 || time.Since(c.unconfirmedReply.time) > promptly || !c.wire.leftUnread():
	case c.unconfirmedReply.code == 250:
		c.attempt.fail(inbox.Failure{At: inbox.StageAck, Text: leftEarly, Unheard: true})
	default:
		c.attempt.unheard()
	}
	c.abandon(c.describe(err))
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.wire.queue("421 4.4.2 Idle for too long")
	}
	c.over = true
}

// describe says why a read failed.
func (c *conn) describe(err error) string {
	switch {
	case c.sink.running.Err() != nil:
		return sinkClosed
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Sprintf("the sender was silent for %v", c.sink.limits.idle)
	}
	return "the sender hung up"
}

// abandon ends an open transaction that will deliver nothing, and says why unless a refusal already does.
func (c *conn) abandon(why string) {
	if !c.tx.open {
		return
	}
	switch {
	case c.over && len(c.attempt.Failures) > 0:
	case c.tx.body != nil:
		c.attempt.fail(inbox.Failure{At: inbox.StageBody, Text: why + c.tx.body.cutOff()})
	case len(c.tx.accepted) > 0:
		c.attempt.fail(inbox.Failure{At: inbox.StageData, Text: why + " before a message was sent"})
	case !c.tx.refused:
		c.attempt.fail(inbox.Failure{At: inbox.StageRcpt, Text: why + " before a recipient was named"})
	}
	if c.tx.body != nil {
		c.attempt.Body = c.tx.body.take()
	}
	c.attempt.unsaved = true
	c.endTransaction()
}

func (c *conn) endTransaction() {
	c.tx.open, c.tx.accepted, c.tx.body = false, nil, nil
	c.attempt.conclude()
}
