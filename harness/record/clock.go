package record

import "time"

// Jump is a move of the run's clock. Every time in a record is on that clock.
type Jump struct {
	// From is what the clock showed just before.
	From time.Time     `json:"from"`
	By   time.Duration `json:"by"`
	// Lived says that the time passed, as it does in a synctest bubble, and was not skipped.
	Lived bool `json:"lived,omitempty"`
}
