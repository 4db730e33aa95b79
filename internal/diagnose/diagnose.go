// Package diagnose finds duplicate mail and names its cause. It has no clock and does no I/O.
package diagnose

import (
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
)

// Input is all that is known of some mail.
type Input struct {
	Messages []inbox.Message
	Attempts []inbox.Attempt
	Evidence []record.Evidence
	// Claimed holds the deliveries that a test asked for.
	Claimed map[record.Delivery]bool
	// Window bounds how far apart copies that match by content alone may be. Zero is no bound.
	Window       time.Duration
	TraceHeaders []string
}

// Duplicates returns the groups of copies.
func Duplicates(Input) []record.Duplicate { return nil }

// Timeline draws the input as trees, with any fork marked.
func Timeline(Input) []record.Node { return nil }

// Conduct judges how the sender took the replies that it got.
func Conduct(_ Input, drained bool) []record.Check { _ = drained; return nil }

// Describe writes a group for a terminal.
func Describe(record.Duplicate) string { return "" }
