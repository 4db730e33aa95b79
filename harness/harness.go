package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/saved"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// Harness is one test's run. A step that does not pass stops the test at the
// caller's line, so its methods belong on the test's goroutine. TraceID,
// Address, Adopt, SMTPAddr and Evidence may be called from any.
type Harness struct {
	t   testing.TB
	run *Run
	// artifacts is asked for first, so that its folder outlives our cleanup.
	artifacts  string
	deliveries []*Delivery
	closed     bool
	// trial is set in the body of Explore.
	trial *trial
}

// New begins a run for the test. It is judged and closed at cleanup, and fails
// the test unless it is complete. A failed test writes its record and its mail
// to t.ArtifactDir, which go test -artifacts keeps.
func New(t testing.TB, options ...Options) *Harness {
	t.Helper()
	run, err := Start(context.Background(), merge(Options{Name: t.Name()}, merge(options...)))
	if err != nil {
		t.Fatalf("sentproof: %v", err)
	}
	run.actsUnseen = true
	h := &Harness{t: t, run: run, artifacts: t.ArtifactDir()}
	t.Attr("trace_id", run.TraceID())
	t.Cleanup(func() {
		t.Helper()
		h.Close()
	})
	return h
}

// TraceID returns the test's own W3C trace ID.
func (h *Harness) TraceID() string { return h.run.TraceID() }

// Address returns an address that is unique to the test, and the same for the same name.
func (h *Harness) Address(name string) string {
	if h.trial != nil {
		h.trial.noteName(name)
	}
	return h.run.Address(name)
}

// Adopt makes trace IDs of the application's own making belong to the test.
func (h *Harness) Adopt(traceIDs ...string) { h.run.Adopt(traceIDs...) }

// SMTPAddr returns the host and port to send mail to.
func (h *Harness) SMTPAddr() string { return h.run.SMTPAddr() }

// Evidence returns a new writer for one stream of log lines. It never fails, even after the test.
func (h *Harness) Evidence() io.Writer { return h.run.Evidence() }

// CAFile returns the path of the PEM certificate that senders must trust for TLS.
func (h *Harness) CAFile() string {
	h.t.Helper()
	return h.must(h.run.CAFile())
}

// ProviderURL returns the base URL for a provider's SDK.
func (h *Harness) ProviderURL() string {
	h.t.Helper()
	return h.must(h.run.ProviderURL())
}

func (h *Harness) must(value string, err error) string {
	h.t.Helper()
	if err != nil {
		h.t.Fatalf("sentproof: %v", err)
	}
	return value
}

// Fetch returns a probe that makes the request. See [Run.Fetch].
func (h *Harness) Fetch(request Request) Probe { return h.run.Fetch(request) }

// Open makes a request to the application, such as a trigger, and returns the page that it ends on.
func (h *Harness) Open(request Request) *Page {
	h.t.Helper()
	return h.newPage(h.do(&stepRun{}, request))
}

// ExpectMail waits for a delivery and claims it. With a count it returns the last; [Harness.Deliveries] has all.
func (h *Harness) ExpectMail(mail Mail) *Delivery {
	h.t.Helper()
	for _, m := range h.do(&stepRun{}, mail).found {
		h.deliveries = append(h.deliveries, &Delivery{Message: m.Message, Content: m.content(), Recipient: m.recipient, h: h, mail: m})
	}
	return h.deliveries[len(h.deliveries)-1]
}

// Deliveries returns all that ExpectMail has claimed, in that order.
func (h *Harness) Deliveries() []*Delivery { return append([]*Delivery{}, h.deliveries...) }

// ExpectNoMail expects that no unclaimed mail comes.
func (h *Harness) ExpectNoMail(none NoMail) {
	h.t.Helper()
	h.do(&stepRun{}, none)
}

// ExpectDecision waits for a logged decision, and returns it.
func (h *Harness) ExpectDecision(decision Decision) record.Evidence {
	h.t.Helper()
	return *h.do(&stepRun{}, decision).Step.Line
}

// ExpectCommand waits for a logged command, and returns it.
func (h *Harness) ExpectCommand(command Command) record.Evidence {
	h.t.Helper()
	return *h.do(&stepRun{}, command).Step.Line
}

// ExpectEffect waits for a state of the system of record, and returns its value.
func (h *Harness) ExpectEffect(effect Effect) json.RawMessage {
	h.t.Helper()
	return h.do(&stepRun{}, effect).Value
}

// Drained says that the sender has nothing queued: now, or once each effect
// holds, as in [Drained.Until]. The test can then end without a settle window.
// It covers only what went before it, so call it after the last trigger or click.
func (h *Harness) Drained(until ...Effect) {
	h.t.Helper()
	if len(until) == 0 {
		until = []Effect{{}}
	}
	for _, effect := range until {
		h.do(&stepRun{}, Drained{Until: effect})
	}
}

// ExpectAttempts expects that the application tries to send exactly so often.
func (h *Harness) ExpectAttempts(attempts Attempts) {
	h.t.Helper()
	h.do(&stepRun{}, attempts)
}

// Check records a check that the test made itself, which passed if err is nil.
func (h *Harness) Check(name string, err error) {
	h.t.Helper()
	h.do(&stepRun{}, ownCheck{name, err})
}

// SetIdle gives the test its [Options.Idle], for a probe that needs the application to exist first.
func (h *Harness) SetIdle(idle Effect) { h.run.SetIdle(idle) }

// Fault makes the sink fail on purpose, from now on.
func (h *Harness) Fault(fault Fault) {
	h.t.Helper()
	h.do(&stepRun{}, fault)
}

// AwaitFault waits until the last fault has fired and, after a crash, until the application is ready again.
func (h *Harness) AwaitFault() {
	h.t.Helper()
	if err := h.run.AwaitFault(context.Background()); err != nil {
		h.Close()
		h.t.Fatalf("sentproof: %v", err)
	}
}

// StartApp starts the application, and returns the port that "${port}" stands for. It is stopped after the test's end.
func (h *Harness) StartApp(app App) (port string) {
	h.t.Helper()
	port, err := h.run.StartApp(context.Background(), callersLabel(1), app)
	if err != nil {
		h.Close()
		h.t.Fatalf("sentproof: %v", err)
	}
	h.t.Cleanup(h.stopApp)
	if h.trial != nil {
		h.trial.arm()
	}
	return port
}

// stopApp is a cleanup of its own, so that the application ends before its folders are removed.
func (h *Harness) stopApp() {
	h.settle()
	h.run.stopApp()
}

// Restart stops the application from StartApp once it is idle, and starts it again.
func (h *Harness) Restart(restart Restart) {
	h.t.Helper()
	h.do(&stepRun{}, restart)
}

// Advance moves the run's clock forward. See [Advance].
func (h *Harness) Advance(by time.Duration) {
	h.t.Helper()
	h.do(&stepRun{}, Advance{By: by})
}

// callersLabel returns the place of a call, so many calls above that of its own caller.
func callersLabel(above int) Label {
	_, file, line, ok := runtime.Caller(above + 1)
	if !ok {
		return Label{}
	}
	return Label{Place: fmt.Sprintf("%s:%d", filepath.Base(file), line)}
}

// do is called straight from the methods that tests call, so that it knows the test's line.
func (h *Harness) do(a *stepRun, step Step) *stepRun {
	h.t.Helper()
	if h.closed {
		h.t.Fatalf("sentproof: the harness is closed")
	}
	label := callersLabel(2)
	// Cleanups run last first, so this one comes before those that stop the application.
	h.t.Cleanup(h.settle)
	a.Run = h.run
	if h.trial != nil && h.trial.inBody {
		h.trial.do(a, label, step)
	} else if a.perform(context.Background(), label, step).Failed {
		if h.Close(); !h.t.Failed() && h.trial == nil {
			h.t.Skip("sentproof: the guarantee excuses the loss of this mail, so the rest of the test cannot be done")
		}
		h.t.FailNow()
	}
	return a
}

func (h *Harness) settle() {
	if !h.closed && !h.t.Skipped() {
		h.run.Settle(context.Background())
	}
}

// Close judges the run now, as cleanup otherwise does, and fails the test unless it is complete.
// Deferred calls run before cleanups, so after "defer app.Stop()" write "defer h.Close()":
// the watch for late mail then ends while the application still runs.
func (h *Harness) Close() record.Verdict {
	h.t.Helper()
	if h.closed {
		return h.run.verdict
	}
	if h.trial != nil && !h.t.Failed() && !h.t.Skipped() {
		h.trial.playRest()
	}
	h.closed = true
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if h.t.Failed() {
		h.run.Note(record.Step{Kind: record.StepApp, Name: "the test's own checks", Checks: []record.Check{{
			Status: record.Fail, Want: "the test's own checks pass", Got: "the test reported a failure of its own, and may have stopped early",
			Next: "mend the failure that the test reported above",
		}}})
	} else if h.t.Skipped() {
		cancel()
		h.run.Close(ctx)
		return h.run.verdict
	}
	rec, verdict := h.run.Close(ctx)
	if h.trial != nil {
		h.trial.finish(rec, verdict)
		return verdict
	}
	if verdict.State == record.Complete {
		for _, caveat := range judge.Caveats(rec, verdict) {
			h.t.Logf("sentproof: %s", term.Line(caveat))
		}
		return verdict
	}
	h.t.Errorf("sentproof: %s%s", judge.Explain(rec, verdict), h.keep(rec, verdict))
	return verdict
}

// keep saves a run among the test's artifacts, and says where.
func (h *Harness) keep(rec *record.Record, verdict record.Verdict) string {
	dir := filepath.Join(h.artifacts, "sentproof-"+rec.TraceID)
	if err := saved.WriteRun(dir, rec, verdict); err != nil {
		return "the record could not be written: " + err.Error()
	}
	return "record: " + dir + " (kept by go test -artifacts)"
}
