// Package judge turns a record into a verdict. It has no clock and does no I/O.
package judge

import "github.com/sentproof/sentproof/harness/record"

// Judge gives the verdict on a record.
func Judge(rec *record.Record) record.Verdict {
	return record.Verdict{Name: rec.Name, TraceID: rec.TraceID, State: record.Unverified}
}

// Explain writes a verdict for a terminal: its state, and all that did not pass.
func Explain(_ *record.Record, v record.Verdict) string { return string(v.State) }
