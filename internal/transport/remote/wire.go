package remote

import (
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/smtpsink"
)

// Format is the version of the documents below, which the server writes and the client reads.
const Format = 1

// Sink describes a running server.
type Sink struct {
	Format int `json:"format"`
	// Store names the store that cursors belong to. It outlives a restart only with a data folder.
	Store string       `json:"store"`
	End   inbox.Cursor `json:"end"`
	SMTP  string       `json:"smtp"`
	IMAP  string       `json:"imap"`
	// CA is the PEM certificate that senders must trust, if the server made one.
	CA string `json:"ca,omitempty"`
}

// Feed is one page of a server's store.
type Feed struct {
	inbox.Batch
	// More says that the store holds something after Next.
	More bool `json:"more"`
}

// Change is the answer to a wait on the feed.
type Change struct {
	// Changed is false if the wait timed out.
	Changed bool `json:"changed"`
}

// Attempts lists attempts.
type Attempts struct {
	Attempts []inbox.Attempt `json:"attempts"`
}

// Fault is a fault that a server was given.
type Fault struct {
	ID string `json:"id"`
	smtpsink.Fault
	Fired int `json:"fired"`
}

// Problem is the body of an error response.
type Problem struct {
	// Error is capitalised as Mailpit's is.
	Error string `json:"Error"`
}
