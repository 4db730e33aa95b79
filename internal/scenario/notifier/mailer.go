package notifier

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/smtp"
	"net/textproto"
	"slices"
	"time"
)

const (
	maxAttempts = 7
	// firstBackoff doubles with each retry. A real mailer would wait minutes.
	firstBackoff = 50 * time.Millisecond
)

// errNoReply is a message that was sent in full and never answered. The server
// may well have it, so sending it again risks a second copy.
var errNoReply = errors.New("no reply to the message")

// deliver sends each recipient a message of their own, and tries again for
// those, and only those, who certainly have none and may yet get one.
func (n *Notifier) deliver(j job, worker string) {
	c, waiting, perMessage := j.Command, j.Waiting, 1
	if n.has(EveryoneInTo) {
		perMessage = maxRecipients
	}
	for attempt := 1; ; attempt++ {
		var again []string
		refused := false
		for to := range slices.Chunk(waiting, perMessage) {
			err := n.send(c, to, worker, attempt)
			refused = refused || err != nil
			switch {
			case temporary(err), errors.Is(err, errNoReply) && n.has(LostAck), err != nil && n.has(RetriesRefusal) && attempt < 3:
				again = append(again, to...)
			case err == nil || n.jobsCtx.Err() == nil:
				n.markServed(c.ID, to)
			}
		}
		if refused && n.has(BatchReplay) {
			again = c.Recipients
		}
		if waiting = again; len(waiting) == 0 || attempt == maxAttempts || !n.pause(firstBackoff<<(attempt-1)) {
			return
		}
	}
}

// temporary says whether the error is a 4xx, or a failure before the message was out.
func temporary(err error) bool {
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		return reply.Code < 500
	}
	return err != nil && !errors.Is(err, errNoReply)
}

// send makes one attempt, and logs what is really known of its outcome.
func (n *Notifier) send(c command, to []string, worker string, attempt int) (err error) {
	if n.has(WrongRecipient) {
		to = []string{"not-" + to[0]}
	}
	// The ID names the mail, not this try at it. A sender that repeats itself by mistake does not know that it does.
	id := c.token("message", to[0])[:24]
	if n.has(DoubleSend, ConcurrentWorkers, LostAck, BatchReplay, RecipientOverlap, LateCopy) {
		id = randomHex(12)
	}
	messageID := id + "@shop.example.test"
	if !n.has(PhantomSend) {
		err = n.transmit(worker, to, n.render(c, to, messageID))
	}
	fields := []any{"id", newID("snd"), "parent", c.ID, "message_id", messageID,
		"recipients", to, "attempt", attempt, "worker", worker}
	switch {
	case err == nil:
		fields = append(fields, "result", "accepted")
	case errors.Is(err, errNoReply):
		fields = append(fields, "result", "unknown", "error", err)
	default:
		fields = append(fields, "result", "failed", "error", err)
	}
	n.evidence("send", c.Trace, fields...)
	return err
}

func (n *Notifier) transmit(worker string, to []string, message []byte) error {
	ctx, cancel := context.WithTimeout(n.jobsCtx, n.config.SMTPTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", n.config.SMTPAddr)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	client, err := smtp.NewClient(conn, "")
	if err != nil {
		return err
	}
	// The reply to the message settles the matter: a failed QUIT takes nothing back.
	defer func() { _ = client.Quit() }()
	if err := client.Hello(worker + ".shop.example.test"); err != nil {
		return err
	}
	if err := client.Mail(sender); err != nil {
		return err
	}
	for _, recipient := range to {
		if err := client.Rcpt(recipient); err != nil {
			return err
		}
	}
	body, err := client.Data()
	if err != nil {
		return err
	}
	if _, err := body.Write(message); err != nil {
		return err
	}
	err = body.Close()
	if _, answered := errors.AsType[*textproto.Error](err); err != nil && !answered {
		return fmt.Errorf("%w: %w", errNoReply, err)
	}
	return err
}
