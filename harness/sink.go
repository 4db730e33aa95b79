package harness

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/otlp"
	"github.com/sentproof/sentproof/internal/transport/outlet"
	"github.com/sentproof/sentproof/internal/verdict/engine"
)

const (
	// maxProblems is how many late or unowned things [Sink.Close] lists.
	maxProblems = 20
	// maxKeptBytes is how much mail of finished tests a shared sink keeps, to name the cause of a late copy.
	maxKeptBytes = 64 << 20
)

// Sink is a sink that parallel tests share through [Options.Sink]. Each test
// sees only what it owns: mail to its addresses, and all that its traces lead to.
type Sink struct {
	options Options
	outlet  outlet.Outlet
	hub     *engine.Hub

	mu     sync.Mutex
	caFile string
	spans  *otlp.Receiver
	// finished are the runs that have ended. Those before kept have let go of their mail.
	finished        []*finishedRun
	kept, keptBytes int
	closed          bool
	closing         sync.Once
	err             error
}

// NewSink starts a sink to share, as a rule in TestMain. With [Options.Server]
// or [Options.Mailbox] it shares one connection to that instead.
func NewSink(options ...Options) (*Sink, error) {
	merged := merge(options...).withDefaults()
	if merged.Sink != nil {
		return nil, errors.New("a shared sink cannot be made from another: leave Options.Sink unset")
	}
	if merged.InMemory {
		return nil, errors.New("a shared sink cannot be in memory, since each bubble has a clock of its own")
	}
	if err := merged.check(); err != nil {
		return nil, err
	}
	return openSink(context.Background(), merged, engine.Shared, listenOnLoopback)
}

func listenOnLoopback() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") }

func openSink(ctx context.Context, options Options, sharing engine.Sharing, listen func() (net.Listener, error)) (*Sink, error) {
	var out outlet.Outlet
	var err error
	switch {
	case options.Server != "":
		out, err = outlet.Attach(ctx, options.Server)
	case options.Mailbox != nil:
		out, err = outlet.OpenMailbox(ctx, *options.Mailbox)
	default:
		out, err = outlet.Listen(options.SMTP, listen)
	}
	if err != nil {
		return nil, err
	}
	return &Sink{options: options, outlet: out, hub: engine.NewHub(out, out.Start(), sharing)}, nil
}

// local returns the sink in this process, or nil if the mail is read from elsewhere.
func (s *Sink) local() *outlet.Local {
	local, _ := s.outlet.(*outlet.Local)
	return local
}

// relayed says whether mail reaches the outlet by way of other servers.
func (s *Sink) relayed() bool { return s.options.Mailbox != nil }

// SMTPAddr returns the host and port to send mail to.
func (s *Sink) SMTPAddr() string { return s.outlet.SMTPAddr() }

// CAFile returns the path of the PEM certificate that senders must trust for TLS.
func (s *Sink) CAFile() (string, error) {
	pem, err := s.outlet.CA(context.Background())
	if err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.caFile != "" {
		return s.caFile, nil
	}
	file, err := os.CreateTemp("", "sentproof-ca-*.pem")
	if err != nil {
		return "", err
	}
	s.caFile = file.Name()
	_, err = file.Write(pem)
	// It is public, and the application may run as another user.
	return s.caFile, errors.Join(err, file.Close(), os.Chmod(s.caFile, 0o644))
}

// ProviderURL returns the base URL for a provider's SDK.
func (s *Sink) ProviderURL() (string, error) { return s.outlet.ProviderURL(context.Background()) }

// Evidence returns a new writer for one stream of log lines. Each line goes to the test that it names.
func (s *Sink) Evidence() io.Writer { return s.hub.Log() }

// Close waits for a short quiet, stops the sink, and judges the finished
// tests again. It returns an error for mail that came after its test had ended,
// and for mail that belongs to no test.
func (s *Sink) Close() error {
	s.closing.Do(func() {
		s.awaitQuiet()
		s.hub.Flush()
		ctx, cancel := context.WithTimeout(context.Background(), max(s.options.Within, leastReadTime))
		defer cancel()
		if local := s.local(); local != nil {
			s.err = local.Close()
		}
		s.err = errors.Join(s.err, s.hub.Sync(ctx), s.leftovers(), s.release())
	})
	return s.err
}

func (s *Sink) release() error {
	s.hub.Close()
	err := s.outlet.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.spans.Close()
	if s.caFile != "" {
		err = errors.Join(err, os.Remove(s.caFile))
		s.caFile = ""
	}
	return err
}

func (s *Sink) awaitQuiet() {
	quiet := cmp.Or(s.options.Settle, engine.ShortQuiet)
	watch := engine.Watch{Quiet: quiet, Since: time.Now(), Patience: quiet + s.options.Within}
	watch.Look = func(context.Context) (engine.Activity, error) {
		local := s.local()
		return engine.Activity{Seen: engine.Seen{Last: s.hub.LastChange()}, InFlight: local != nil && len(local.Sink.InFlight()) > 0}, nil
	}
	_, _, _ = watch.Await(context.Background()) // what is still under way is cut off, and shows as a failed attempt
}

// finish keeps a run that has ended, to judge it again, and lets the oldest ones release their mail.
func (s *Sink) finish(run *finishedRun) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finished = append(s.finished, run)
	s.keptBytes += run.bytes
	for ; s.keptBytes > maxKeptBytes; s.kept++ {
		s.keptBytes -= s.finished[s.kept].bytes
		s.finished[s.kept].release()
	}
}

func (s *Sink) leftovers() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var problems []string
	for _, run := range s.finished {
		if problem := run.rejudge(); problem != "" {
			problems = append(problems, problem)
		}
	}
	// A server or a mailbox rightly holds other people's mail.
	if s.local() != nil {
		unowned := s.hub.Unowned()
		for _, m := range unowned.Messages {
			problems = append(problems, term.Line(engine.Describe(m))+" is unowned: it has no test's address or trace")
		}
		for _, gap := range unowned.Gaps {
			problems = append(problems, "no test owns this gap: "+term.Line(mask.Text(gap.Detail)))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return errors.New("the shared sink got what no test has answered for:\n" + strings.Join(wording.FirstFew(problems, maxProblems), "\n"))
}
