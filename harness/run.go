// Package harness proves that an email did its job.
package harness

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
)

// Step is one of this package's step structs, such as [Mail] or [Click].
type Step interface{}

// Label names a step in reports. Both fields may be empty.
type Label struct {
	Name string
	// Place is the file and line that asked for the step.
	Place string
}

// Result is what a step found.
type Result struct {
	// Step is the step as it was recorded.
	Step record.Step
	// Failed says that later steps cannot build on this one.
	Failed bool
	// Messages are those that a [Mail] step claimed.
	Messages []inbox.Message
	// Body is the whole body of the page that the step ended on.
	Body []byte
	// Value is what an [Effect] read.
	Value json.RawMessage
}

// Run is one run of the engine. It knows nothing of package testing.
type Run struct{}

// Start begins a run.
func Start(context.Context, Options) (*Run, error) { return nil, errors.ErrUnsupported }

// TraceID returns the run's own W3C trace ID.
func (r *Run) TraceID() string { return "" }

// Address returns an address that is unique to the run, and the same for the same name.
func (r *Run) Address(string) string { return "" }

// Adopt makes trace IDs of the application's own making belong to the run.
func (r *Run) Adopt(...string) {}

// SMTPAddr returns the host and port to send mail to.
func (r *Run) SMTPAddr() string { return "" }

// CAFile returns the path of the PEM certificate that senders must trust for TLS.
func (r *Run) CAFile() (string, error) { return "", nil }

// ProviderURL returns the base URL for a provider's SDK.
func (r *Run) ProviderURL() (string, error) { return "", nil }

// Evidence returns a new writer for one stream of log lines.
func (r *Run) Evidence() io.Writer { return nil }

// Do does a step and records it. Click, CheckLinks and Unsubscribe act on the
// last mail that was claimed, and Submit on the last page.
func (r *Run) Do(context.Context, Label, Step) Result { return Result{} }

// Fetch returns a probe that makes the request, under the run's host rules and with
// the cookies of its other requests. It gives the body as JSON, or else as text.
func (r *Run) Fetch(Request) Probe { return nil }

// Note records a step that the caller did itself, or left undone (Blocked).
func (r *Run) Note(record.Step) {}

// Settle waits for the run's end, as Close does, so that the application can be stopped in between.
func (r *Run) Settle(context.Context) {}

// Close waits for the run's end, frees what it holds, and judges it.
func (r *Run) Close(context.Context) (*record.Record, record.Verdict) { return nil, record.Verdict{} }
