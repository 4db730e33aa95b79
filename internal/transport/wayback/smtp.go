package wayback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/emersion/go-smtp"

	"github.com/sentproof/sentproof/internal/transport/answer"
	"github.com/sentproof/sentproof/internal/transport/web"
)

// transfer hands a letter to the application's own listener, by SMTP or LMTP.
func (w *Way) transfer(ctx context.Context, letter answer.Letter, receipt *Receipt) error {
	conn, err := w.config.Network.Dial(ctx, "tcp", receipt.Target)
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	isLMTP := w.config.Inbound.LMTP != ""
	client := smtp.NewClient(conn)
	if isLMTP {
		client = smtp.NewClientLMTP(conn)
	}
	stage, err := converse(ctx, client, isLMTP, letter)
	if reply, ok := errors.AsType[*smtp.SMTPError](err); ok {
		return &RefusedError{
			Answer: fmt.Sprintf("it answered %s with %d %q", stage, reply.Code, reply.Message),
			Remedy: "see why the application's listener refuses this mail, and whether it speaks " + strings.ToUpper(receipt.Via),
			// 451 and 554 are how listeners report an error of their own, as 500 is in aiosmtpd.
			Broke: reply.Code == 451 || reply.Code == 554 || reply.Code == 500,
		}
	}
	if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("at %s: %w", stage, err))
	}
	receipt.Answer = "250"
	_ = client.Quit() // the mail was taken, whatever follows
	return nil
}

// converse returns how far it got.
func converse(ctx context.Context, client *smtp.Client, isLMTP bool, letter answer.Letter) (stage string, err error) {
	if err := client.Hello(answer.ReportingMTA); err != nil {
		return "the greeting", err
	}
	international := strings.ContainsFunc(letter.From+strings.Join(letter.To, ""), func(r rune) bool { return r > '~' })
	if err := client.Mail(letter.From, &smtp.MailOptions{UTF8: international}); err != nil {
		return "MAIL FROM:<" + letter.From + ">", err
	}
	// A Reply-To may name other people too, so one recipient is enough.
	taken := 0
	for _, to := range letter.To {
		if refusal := client.Rcpt(to, nil); refusal != nil {
			stage, err = "RCPT TO:<"+to+">", refusal
		} else {
			taken++
		}
	}
	if taken == 0 {
		return stage, err
	}
	data, err := client.Data()
	if err != nil {
		return "DATA", err
	}
	if _, err := data.Write(letter.Raw); err != nil {
		return "the mail", err
	}
	web.LineUp(ctx)
	if !isLMTP {
		return "the mail", data.Close()
	}
	_, err = data.CloseWithLMTPResponse()
	if refusals, ok := errors.AsType[smtp.LMTPDataError](err); ok {
		for _, to := range letter.To {
			if refusal := refusals[to]; refusal != nil {
				return "the mail for " + to, refusal
			}
		}
	}
	return "the mail", err
}
