package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/transport/web"
	"github.com/sentproof/sentproof/internal/verdict/capture"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// Label names a step in reports. Both fields may be empty.
type Label struct {
	Name string
	// Place is the file and line that asked for the step.
	Place string
}

// Result is what a step found.
type Result struct {
	// Step is the step as it was recorded. The verdict may yet turn an unknown check into a failed one.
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

// Run is one run of the engine. It knows nothing of package testing. Its methods are safe for concurrent use.
type Run struct {
	options Options
	sink    *Sink
	view    *capture.View
	network *web.Network
	started time.Time
	// actsUnseen says that the caller acts on the application between steps, without telling the run.
	actsUnseen bool
	heldBefore heldEffect
	// triggers has the cookies of requests, and clicks those of clicks.
	triggers, clicks *visitor

	mu        sync.Mutex
	steps     []record.Step
	adopted   []string
	hazards   []record.Hazard
	claimed   map[record.Delivery]bool
	usedLines map[record.Kind][]record.Evidence
	effects   []Effect
	faults    []armedFault
	visitors  []*visitor
	lastMail  *claimedMail
	lastPage  *visit
	ending    ending

	closing sync.Once
	record  *record.Record
	verdict record.Verdict
}

// Start begins a run. It must be closed.
func Start(ctx context.Context, options Options) (*Run, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	sink := options.Sink
	if sink != nil {
		options = merge(sink.options, options)
	}
	options = options.withDefaults()
	network, err := web.NewNetwork(web.Rules{Allow: options.AllowHosts, Map: options.MapHosts, RootCAs: options.RootCAs})
	if err != nil {
		return nil, err
	}
	if sink == nil {
		if sink, err = openSink(ctx, options, false); err != nil {
			return nil, err
		}
	}
	sink.mu.Lock()
	defer sink.mu.Unlock()
	if sink.closed {
		return nil, errors.New("the shared sink is closed")
	}
	r := &Run{
		options: options, sink: sink, view: sink.hub.Open(options.Name, options.TraceHeaders), network: network,
		started: time.Now(), claimed: map[record.Delivery]bool{}, usedLines: map[record.Kind][]record.Evidence{},
	}
	r.triggers, r.clicks = r.newVisitor(), r.newVisitor()
	return r, nil
}

// TraceID returns the run's own W3C trace ID.
func (r *Run) TraceID() string { return r.view.TraceID() }

// Address returns an address that is unique to the run, and the same for the same name.
func (r *Run) Address(name string) string { return r.view.Address(name, r.options.BaseAddress) }

// Adopt makes trace IDs of the application's own making belong to the run.
func (r *Run) Adopt(traceIDs ...string) {
	r.view.Adopt(traceIDs...)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.adopted = append(r.adopted, slices.DeleteFunc(slices.Clone(traceIDs), func(id string) bool { return id == "" })...)
}

// SMTPAddr returns the host and port to send mail to. It is empty for a run that reads a mailbox.
func (r *Run) SMTPAddr() string { return r.sink.SMTPAddr() }

// CAFile returns the path of the PEM certificate that senders must trust for TLS.
func (r *Run) CAFile() (string, error) { return r.sink.CAFile() }

// ProviderURL returns the base URL for a provider's SDK.
func (r *Run) ProviderURL() (string, error) { return r.sink.ProviderURL() }

// Evidence returns a new writer for one stream of log lines. It never fails, even after Close.
func (r *Run) Evidence() io.Writer { return r.view.Writer() }

// Do does a step and records it. Click, CheckLinks and Unsubscribe act on the
// last mail that was claimed, and Submit on the last page.
func (r *Run) Do(ctx context.Context, label Label, step Step) Result {
	r.mu.Lock()
	a := &act{Run: r, mail: r.lastMail, page: r.lastPage}
	r.mu.Unlock()
	return a.perform(ctx, label, step)
}

// Note records a step that the caller did itself, or left undone (Blocked).
// Note each action on the application, since it undoes an earlier [Drained].
func (r *Run) Note(step record.Step) {
	step.Ended = cmp.Or(step.Ended, time.Now())
	step.Started = cmp.Or(step.Started, step.Ended)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.note(step)
}

func (r *Run) note(step record.Step) {
	r.steps = append(r.steps, step)
	if step.Blocked || step.Kind == record.StepApp {
		return
	}
	r.ending.end = ""
	if judge.Acts(step.Kind) {
		r.ending.drained, r.ending.lastAction = nil, step.Ended
	}
}
