package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/transport/outlet"
	"github.com/sentproof/sentproof/internal/verdict/capture"
)

// maxProblems is how many late or unowned things [Sink.Close] lists.
const maxProblems = 20

// Sink is a sink that parallel tests share through [Options.Sink]. Each test
// sees only what it owns: mail to its addresses, and all that its traces lead to.
type Sink struct {
	options Options
	outlet  *outlet.Outlet
	hub     *capture.Hub

	mu       sync.Mutex
	finished []*Run
	closed   bool
	closing  sync.Once
	err      error
}

// NewSink starts a sink to share, as a rule in TestMain. With [Options.Server]
// or [Options.Mailbox] it shares one connection to that instead.
func NewSink(options ...Options) (*Sink, error) {
	merged := merge(options...).withDefaults()
	if merged.Sink != nil {
		return nil, errors.New("a shared sink cannot be made from another: leave Options.Sink unset")
	}
	if err := merged.check(); err != nil {
		return nil, err
	}
	return openSink(context.Background(), merged, true)
}

func openSink(ctx context.Context, options Options, shared bool) (*Sink, error) {
	var out *outlet.Outlet
	var err error
	switch {
	case options.Server != "":
		out, err = outlet.Attach(ctx, options.Server)
	case options.Mailbox != nil:
		out, err = outlet.OpenMailbox(ctx, *options.Mailbox)
	default:
		out, err = outlet.Listen(options.SMTP)
	}
	if err != nil {
		return nil, err
	}
	return &Sink{options: options, outlet: out, hub: capture.NewHub(out.Source, out.Start, out.IsLocal() && !shared)}, nil
}

// SMTPAddr returns the host and port to send mail to.
func (s *Sink) SMTPAddr() string { return s.outlet.SMTPAddr() }

// CAFile returns the path of the PEM certificate that senders must trust for TLS.
func (s *Sink) CAFile() (string, error) { return s.outlet.CAFile() }

// ProviderURL returns the base URL for a provider's SDK.
func (s *Sink) ProviderURL() (string, error) { return s.outlet.ProviderURL() }

// Evidence returns a new writer for one stream of log lines. Each line goes to the test that it names.
func (s *Sink) Evidence() io.Writer { return s.hub.Writer() }

// Close waits for the settle window, stops the sink, and judges the finished
// tests again. It returns an error for mail that came after its test had ended,
// and for mail that belongs to no test.
func (s *Sink) Close() error {
	s.closing.Do(func() {
		s.awaitQuiet()
		s.hub.Flush()
		ctx, cancel := context.WithTimeout(context.Background(), max(s.options.Within, leastReadTime))
		defer cancel()
		s.err = errors.Join(s.outlet.StopTaking(), s.hub.Sync(ctx), s.leftovers(), s.release())
	})
	return s.err
}

func (s *Sink) release() error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.hub.Close()
	return s.outlet.Close()
}

func (s *Sink) awaitQuiet() {
	began := time.Now()
	for time.Since(began) < s.options.Settle+s.options.Within {
		wait := s.options.Settle - min(time.Since(began), time.Since(s.hub.LastChange()))
		if wait <= 0 && s.outlet.IsLocal() {
			if open, _ := s.outlet.InFlight(context.Background()); len(open) > 0 {
				wait = flightPoll
			}
		}
		if wait <= 0 {
			return
		}
		time.Sleep(wait)
	}
}

func (s *Sink) leftovers() error {
	s.mu.Lock()
	finished := slices.Clone(s.finished)
	s.mu.Unlock()
	var problems []string
	for _, run := range finished {
		if problem := run.rejudge(); problem != "" {
			problems = append(problems, problem)
		}
	}
	// A server or a mailbox rightly holds other people's mail.
	if s.outlet.IsLocal() {
		unowned := s.hub.Unowned()
		for _, m := range unowned.Messages {
			problems = append(problems, term.Line(capture.Describe(m))+" is unowned: it has no test's address or trace")
		}
		for _, gap := range unowned.Gaps {
			problems = append(problems, "no test owns this gap: "+term.Line(mask.Text(gap.Detail)))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	if more := len(problems) - maxProblems; more > 0 {
		problems = append(problems[:maxProblems], fmt.Sprintf("and %d more", more))
	}
	return errors.New("the shared sink got what no test has answered for:\n" + strings.Join(problems, "\n"))
}
