// Package control is what the scenario runner may do with a run beyond the public API of harness, which can never change.
package control

import (
	"context"
	"time"

	"github.com/sentproof/sentproof/harness/record"
)

// Run controls one run.
type Run struct {
	// ActUnseen says that the caller acts on the application between steps without telling the run. It comes before the first step.
	ActUnseen func()
	// Conceal sets a function that takes credentials out of all that the run tells a server.
	Conceal func(hide func(string) string)
	// Now reads the run's clock, and Offset says how far that is ahead of real time.
	Now    func() time.Time
	Offset func() time.Duration
	// Env returns the variables that a program needs to follow the run's clock and to export its spans to it.
	Env func() (map[string]string, error)
	// Trigger calls send, which acts on the application, and calls it again if what the run did to the application made it fail.
	Trigger func(ctx context.Context, send func() (failed bool))
	// NoteHazard records that the step under way sends its trigger once more.
	NoteHazard func(record.HazardKind)
	// CheckApp returns an error if the application has died or never got ready.
	CheckApp func() error
	// StopApp stops the application, and reads its last output.
	StopApp func()
}
