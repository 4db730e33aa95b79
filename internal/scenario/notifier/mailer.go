package notifier

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/smtp"
	"net/textproto"
	"sync"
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

// enqueue sends the commands' mail in the background, and closes the channel when that is over.
func (n *Notifier) enqueue(trace string, commands []command) <-chan struct{} {
	done := make(chan struct{})
	n.state.mu.Lock()
	defer n.state.mu.Unlock()
	if n.jobsCtx.Err() != nil {
		close(done)
		return done
	}
	n.state.pending[trace]++
	n.jobs.Go(func() {
		defer close(done)
		defer n.state.finishJob(trace)
		for _, c := range commands {
			var workers sync.WaitGroup
			for i := range n.times(ConcurrentWorkers) {
				workers.Go(func() {
					for range n.times(DoubleSend) {
						n.deliver(c, fmt.Sprintf("worker-%d", i+1))
					}
				})
			}
			workers.Wait()
		}
	})
	return done
}

// deliver sends each recipient a message of their own, and tries again for
// those, and only those, who certainly have none and may yet get one.
func (n *Notifier) deliver(c command, worker string) {
	waiting := c.recipients
	for attempt := 1; ; attempt++ {
		var again []string
		refused := false
		for _, to := range waiting {
			err := n.send(c, to, worker, attempt)
			refused = refused || err != nil
			if temporary(err) || errors.Is(err, errNoReply) && n.has(LostAck) {
				again = append(again, to)
			}
		}
		if refused && n.has(BatchReplay) {
			again = c.recipients
		}
		if waiting = again; len(waiting) == 0 || attempt == maxAttempts {
			return
		}
		select {
		case <-time.After(firstBackoff << (attempt - 1)):
		case <-n.jobsCtx.Done():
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
func (n *Notifier) send(c command, to, worker string, attempt int) error {
	if n.has(WrongRecipient) {
		to = "not-" + to
	}
	messageID := randomHex(12) + "@shop.example.test"
	message, err := n.render(c, to, messageID)
	if err == nil && !n.has(PhantomSend) {
		err = n.transmit(worker, to, message)
	}
	fields := []any{"id", newID("snd"), "parent", c.id, "message_id", messageID,
		"recipients", []string{to}, "attempt", attempt, "worker", worker}
	switch {
	case err == nil:
		fields = append(fields, "result", "accepted")
	case errors.Is(err, errNoReply):
		fields = append(fields, "result", "unknown", "error", err)
	default:
		fields = append(fields, "result", "failed", "error", err)
	}
	n.evidence("send", c.trace, fields...)
	return err
}

func (n *Notifier) transmit(worker, to string, message []byte) error {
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
	if err := client.Rcpt(to); err != nil {
		return err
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
