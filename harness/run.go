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
	"github.com/sentproof/sentproof/internal/verdict/engine"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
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

	target target
	found  []*claimedMail
}

// target is what a later step can act on.
type target struct {
	mail *claimedMail
	page *visit
}

// Message narrows the result of a [Mail] step to one of its Messages, for [Run.DoOn].
func (r Result) Message(i int) Result {
	return Result{Messages: r.Messages[i : i+1], target: target{mail: r.found[i]}}
}

// Run is one run of the engine. It knows nothing of package testing. Its methods are safe for concurrent use.
type Run struct {
	options Options
	sink    *Sink
	// feed is set if the sink is a server's, which the process's runs share.
	feed    *feed
	view    *engine.View
	policy  record.Policy
	decoded *lineage.Cache
	network *web.Network
	clock   clock
	memory  *memory
	app     supervisor
	back    wayBack
	conceal func(string) string
	started time.Time
	// actsUnseen says that the caller acts on the application between steps, without telling the run.
	actsUnseen bool
	heldBefore heldEffect
	// triggers has the cookies of requests, and clicks those of clicks.
	triggers, clicks *visitor

	mu    sync.Mutex
	steps []record.Step
	// asides are recorded last, so that the steps keep their numbers.
	asides   []record.Step
	watching faultWatch
	adopted  []string
	hazards  []record.Hazard
	claims   claims
	lines    lineClaims
	idle     *Effect
	effects  []Effect
	faults   []armedFault
	visitors []*visitor
	lastMail *claimedMail
	lastPage *visit
	ending   ending

	closing sync.Once
	record  *record.Record
	verdict record.Verdict
}

// Start begins a run. It must be closed.
func Start(ctx context.Context, options Options) (*Run, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if options.Sink != nil {
		options = merge(options.Sink.options, options)
	}
	options = options.withDefaults()
	r := &Run{options: options, policy: options.policy(), decoded: new(lineage.Cache), idle: options.Idle}
	if err := r.setUpClock(); err != nil {
		return nil, err
	}
	rules := web.Rules{Allow: options.AllowHosts, Map: options.MapHosts, RootCAs: options.RootCAs, Now: r.now}
	if r.memory != nil {
		rules.Dial = r.memory.Dial
	}
	var err error
	if r.network, err = web.NewNetwork(rules); err == nil {
		err = r.join(ctx)
	}
	if err != nil {
		r.releaseClock()
		return nil, err
	}
	r.policy.Clock = options.hasClock() && r.ownsSink()
	r.started, r.ending.lastAction = r.now(), time.Now()
	r.triggers, r.clicks = r.newVisitor(), r.newVisitor()
	if err := r.openWayBack(); err != nil {
		r.abandon()
		r.releaseClock()
		return nil, err
	}
	return r, nil
}

// join gives the run its sink, and its share of what arrives there.
func (r *Run) join(ctx context.Context) (err error) {
	switch options := r.options; {
	case options.Sink != nil:
		r.sink = options.Sink
	case options.Server != "":
		if r.feed, err = joinFeed(ctx, options.Server); err == nil {
			r.sink = r.feed.sink
		}
	case options.Mailbox != nil:
		r.sink, err = openSink(ctx, options, engine.Shared, nil)
	default:
		if options.hasClock() {
			options.SMTP.Clock = &r.clock
		}
		if r.memory != nil {
			options.SMTP.Listener, err = r.memory.Listen(cmp.Or(options.SMTP.Addr, "127.0.0.1:0"))
		}
		if err == nil {
			r.sink, err = openSink(ctx, options, engine.Private, r.Listen)
		}
	}
	if err != nil {
		return err
	}
	r.sink.mu.Lock()
	defer r.sink.mu.Unlock()
	if r.sink.closed {
		return errors.New("the shared sink is closed")
	}
	r.view = r.sink.hub.Open(r.options.Name, r.options.TraceHeaders)
	r.view.ExpectSpans(r.policy.Tools)
	return nil
}

// ownsSink says whether the run has a sink to itself.
func (r *Run) ownsSink() bool { return r.options.Sink == nil && r.sink.local() != nil }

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
func (r *Run) Evidence() io.Writer { return r.view.Log() }

// Do does a step and records it. Click, CheckLinks and Unsubscribe act on the
// last mail that was claimed, and Submit on the last page.
func (r *Run) Do(ctx context.Context, label Label, step Step) Result {
	r.mu.Lock()
	a := &stepRun{Run: r, mail: r.lastMail, page: r.lastPage}
	r.mu.Unlock()
	return a.perform(ctx, label, step)
}

// DoOn is like [Run.Do], but acts on the mail that an earlier step claimed, or the page that it ended on.
func (r *Run) DoOn(ctx context.Context, earlier Result, label Label, step Step) Result {
	return (&stepRun{Run: r, mail: earlier.target.mail, page: earlier.target.page}).perform(ctx, label, step)
}

// Note records a step that the caller did itself, or left undone (Blocked).
// Note each action on the application, since it undoes an earlier [Drained].
func (r *Run) Note(step record.Step) {
	step.Ended = cmp.Or(step.Ended, r.now())
	step.Started = cmp.Or(step.Started, step.Ended)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.note(step)
}

func (r *Run) note(step record.Step) {
	r.steps = append(r.steps, step)
	r.noteEnding(step)
}
