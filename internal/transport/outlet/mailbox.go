package outlet

import (
	"context"
	"errors"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/smtpsink"
)

var errNoSink = errors.New("the run reads a mailbox, so it has no sink")

// Mailbox is a real mailbox, which mail reaches by way of other servers.
type Mailbox struct{ *inbox.IMAP }

// OpenMailbox reads a mailbox from now on.
func OpenMailbox(ctx context.Context, config inbox.IMAPConfig) (Mailbox, error) {
	mailbox, err := inbox.OpenIMAP(ctx, config)
	return Mailbox{mailbox}, err
}

// Start implements [Outlet].
func (Mailbox) Start() inbox.Cursor { return 0 }

// SMTPAddr implements [Outlet].
func (Mailbox) SMTPAddr() string { return "" }

// CA implements [Outlet].
func (Mailbox) CA(context.Context) ([]byte, error) { return nil, errNoSink }

// ProviderURL implements [Outlet].
func (Mailbox) ProviderURL(context.Context) (string, error) { return "", errNoSink }

// InFlight implements [Outlet].
func (Mailbox) InFlight(context.Context) ([]inbox.Attempt, error) { return nil, nil }

// Inject implements [Outlet].
func (Mailbox) Inject(context.Context, smtpsink.Fault) (Injection, error) { return nil, errNoSink }
