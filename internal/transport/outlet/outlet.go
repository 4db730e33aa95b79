// Package outlet is where an application's mail ends up: a sink in this
// process, a running server or a mailbox, behind one interface.
package outlet

import (
	"context"
	"errors"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/smtpsink"
)

// Outlet is a source of mail with the means to send to it. It is safe for concurrent use.
type Outlet interface {
	inbox.Source
	// Start returns the cursor after which the source holds this outlet's mail.
	Start() inbox.Cursor
	// SMTPAddr returns where to send mail, or "" for a mailbox.
	SMTPAddr() string
	// CA returns the PEM certificate that senders must trust.
	CA(context.Context) ([]byte, error)
	// ProviderURL returns the base URL of the providers' APIs.
	ProviderURL(context.Context) (string, error)
	// InFlight returns the attempts that have begun and are not yet stored.
	InFlight(context.Context) ([]inbox.Attempt, error)
	// Inject arms a fault.
	Inject(context.Context, smtpsink.Fault) (Injection, error)
	Close() error
}

// Injection is an armed fault.
type Injection interface {
	// Fired returns how often it has fired.
	Fired(context.Context) (int, error)
	// Wait returns once it has fired so often.
	Wait(ctx context.Context, times int) error
	// Drop hangs up on the senders that it has stalled.
	Drop(context.Context) error
	// Remove disarms it. A sender that it has stalled goes on.
	Remove(context.Context) error
}

func orNoCA(pem []byte) ([]byte, error) {
	if pem == nil {
		return nil, errors.New("the sink has made no certificate: turn its TLS on")
	}
	return pem, nil
}
