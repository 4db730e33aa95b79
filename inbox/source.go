package inbox

import (
	"context"
	"encoding/json"
	"time"
)

// Cursor is a place in a source. Cursors only grow, and zero is the beginning.
type Cursor uint64

// Query selects from a source. The zero value selects everything.
type Query struct {
	// After leaves out what the source held up to this cursor.
	After Cursor
	// TraceID, if set, must equal one of the trace IDs of what is selected.
	TraceID string
	// Recipient, if set, must equal one of its recipients, whatever the case.
	Recipient string
	// Limit, if set, bounds each list of the batch. A list may be shorter though
	// there is more: read on from [Batch.Next] until it stops moving.
	Limit int
}

// Batch is what one read of a source found, oldest first.
type Batch struct {
	Messages []Message `json:"messages"`
	// Attempts may hold a newer version of an attempt that was read before.
	Attempts []Attempt `json:"attempts"`
	// Evidence holds the evidence lines that were given to the source.
	Evidence []json.RawMessage `json:"evidence"`
	// Lost tells of mail that the source once held and has dropped.
	Lost []Loss `json:"lost"`
	// Next is the cursor to read on from.
	Next Cursor `json:"next"`
}

// Loss is what is still known of a message or an evidence line that a store no
// longer has. A loss with no message, trace or recipient could be anyone's.
type Loss struct {
	// Message is the message's ID, if that is known.
	Message    string    `json:"message"`
	TraceIDs   []string  `json:"trace_ids"`
	Recipients []string  `json:"recipients"`
	Time       time.Time `json:"time"`
	Reason     string    `json:"reason"`
	// MessageIDs are those by which a send line may name the message.
	MessageIDs []string `json:"message_ids,omitempty"`
	// Outage says that nothing was dropped, but that for a while from Time on no mail could be taken.
	Outage bool `json:"outage,omitempty"`
}

// Source is a place that mail arrives at. It is safe for concurrent use.
type Source interface {
	// Read looks now, and returns what the query selects. A source that
	// cannot be read returns an error, never an empty batch.
	Read(ctx context.Context, q Query) (Batch, error)
	// Wait returns nil once the source may hold something after the cursor.
	Wait(ctx context.Context, after Cursor) error
}

// Store is a source that a sink writes to.
type Store interface {
	Source
	// Add stores an attempt, in place of any earlier one with its ID, together
	// with the messages that it delivered. They are readable when Add returns nil.
	Add(attempt Attempt, delivered ...Message) error
}
