package mailsource

import (
	"context"
	"fmt"
	"os"

	"github.com/sentproof/sentproof/inbox"
)

// The environment variables that hold a mailbox's credentials, which keeps them out of process lists.
const (
	PasswordVariable = "SENTPROOF_IMAP_PASSWORD"
	TokenVariable    = "SENTPROOF_IMAP_TOKEN"
)

func (r *reader) readIMAP(ctx context.Context, mailboxURL string) error {
	config, err := inbox.ParseIMAPURL(mailboxURL)
	if err != nil {
		return err
	}
	config.Existing = true
	if token := os.Getenv(TokenVariable); config.Password == "" && config.Token == nil {
		if config.Password = os.Getenv(PasswordVariable); config.Password == "" && token != "" {
			config.Token = func(context.Context) (string, error) { return token, nil }
		}
	}
	mailbox, err := inbox.OpenIMAP(ctx, config)
	if err != nil {
		return UnreachableError{fmt.Errorf("%w (credentials come from %s or %s)", err, PasswordVariable, TokenVariable)}
	}
	defer mailbox.Close()
	for after := inbox.Cursor(0); ; {
		batch, err := mailbox.Read(ctx, inbox.Query{After: after, Limit: pageSize})
		if err != nil {
			return UnreachableError{err}
		}
		if batch.Next <= after {
			return nil
		}
		for i, m := range batch.Messages {
			batch.Messages[i].Location = config.User + "@" + config.Addr + "/" + m.Location
			batch.Messages[i].ID = batch.Messages[i].Location
		}
		if err := r.emit(Batch{Batch: batch, Hosted: true, Source: config.User + "@" + config.Addr}); err != nil {
			return err
		}
		after = batch.Next
	}
}
