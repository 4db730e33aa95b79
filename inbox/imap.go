package inbox

import (
	"context"
	"errors"
)

// IMAP is a [Source] that reads a real mailbox, and changes nothing in it.
type IMAP struct{ Memory }

// OpenIMAP connects to a mailbox.
func OpenIMAP(_ context.Context, config IMAPConfig) (*IMAP, error) {
	_, err := config.withDefaults()
	return nil, errors.Join(err, errors.ErrUnsupported)
}

// Close ends the connection.
func (m *IMAP) Close() error { return nil }
