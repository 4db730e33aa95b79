// Package smtpsink is an SMTP server that keeps what it is sent and relays nothing.
//
// A [Sink] stores each message byte for byte, and every attempt to send one,
// refused ones too. An attempt is in the store before its sender hears the
// outcome. [Sink.Inject] scripts the failures that make senders lose or repeat mail.
package smtpsink

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/smtpsink/internal/ledger"
)

// Config sets up a sink. The zero value listens on a free loopback port and accepts anything.
type Config struct {
	// Addr is the address to listen on.
	Addr string
	TLS  TLSMode
	// Certificate is used in place of a generated one.
	Certificate *tls.Certificate
	// User and Password, if set, are required of every SMTP sender. An OAuth 2 token stands for the password.
	User, Password string
	// Store is where mail goes. The default is a new [inbox.Memory].
	Store inbox.Store
	// Listener is served in place of Addr, and closed with the sink.
	Listener net.Listener
	// Clock gives every time that the sink records or compares, but for timeouts and
	// the length of a stall. With one, mail that a provider schedules is held until it is due.
	Clock Clock
	// Ledger keeps what the providers' APIs remember, such as idempotency keys. The default is in memory.
	// With one, the sink reads the Store to find mail that a sender asks for or cancels.
	Ledger Ledger
	// ShareFaults keeps the faults in the Ledger too, so that they hold for every sink that uses it.
	ShareFaults bool
}

// Clock tells the time. It is safe for concurrent use, and never goes back.
type Clock interface {
	Now() time.Time
}

func (c Config) now() time.Time {
	if c.Clock == nil {
		return time.Now()
	}
	return c.Clock.Now()
}

// limits bound what senders can cost. Tests lower them.
type limits struct {
	messageBytes int
	// receivingBytes bounds the large messages that are being received at one time, together.
	receivingBytes int64
	// callBytes bounds the messages that one request to a provider's API expands to.
	callBytes  int
	recipients int
	// failures is how many refusals one attempt may collect before the sink hangs up.
	failures    int
	connections int64
	idle        time.Duration
	// tlsSilence is how long a sender may wait on an implicit-TLS port before that is noted as a likely mistake.
	tlsSilence time.Duration
}

func defaultLimits() limits {
	return limits{
		messageBytes:   50 << 20,
		receivingBytes: 512 << 20,
		callBytes:      128 << 20,
		recipients:     1000,
		failures:       2000,
		connections:    4096,
		idle:           5 * time.Minute,
		tlsSilence:     2 * time.Second,
	}
}

// Sink is a running SMTP server. It is safe for concurrent use.
type Sink struct {
	config   Config
	limits   limits
	listener net.Listener
	tls      *tls.Config
	ca       []byte
	faults   script
	ledger   Ledger
	schedule schedule
	// blocks holds the buffers that messages are gathered in before their size is known.
	blocks sync.Pool

	idPrefix    string
	lastID      atomic.Int64
	connections atomic.Int64
	receiving   atomic.Int64

	running context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu       sync.Mutex
	inFlight map[string]inbox.Attempt
}

// Start listens and serves until [Sink.Close].
func Start(config Config) (*Sink, error) { return start(config, defaultLimits()) }

func start(config Config, limits limits) (*Sink, error) {
	if config.ShareFaults && config.Ledger == nil {
		return nil, errors.New("faults are shared through a Ledger, and none was given")
	}
	s := newSink(config, limits)
	var err error
	if s.tls, s.ca, err = serverTLS(config); err != nil {
		return nil, err
	}
	if s.listener == nil {
		if s.listener, err = net.Listen("tcp", cmp.Or(config.Addr, "127.0.0.1:0")); err != nil {
			return nil, fmt.Errorf("cannot listen for SMTP: %w", err)
		}
	}
	s.workers.Go(s.accept)
	if config.Clock != nil {
		s.workers.Go(s.releaseInTime)
	}
	return s, nil
}

func newSink(config Config, limits limits) *Sink {
	if config.Store == nil {
		config.Store = inbox.NewMemory()
	}
	s := &Sink{config: config, limits: limits, listener: config.Listener, idPrefix: rand.Text()[:10], inFlight: map[string]inbox.Attempt{}}
	s.blocks.New = func() any { return new([blockSize]byte) }
	s.running, s.stop = context.WithCancel(context.Background())
	s.faults = script{running: s.running, now: config.now}
	s.schedule = schedule{store: config.Store, mails: map[string]*heldMail{}, changed: make(chan struct{}, 1)}
	if s.ledger = config.Ledger; s.ledger == nil {
		s.ledger, s.schedule.sent = new(ledger.Memory), new(sentMail)
	}
	if config.ShareFaults {
		s.faults.shared = config.Ledger
	}
	return s
}

func (s *Sink) accept() {
	for {
		socket, err := s.listener.Accept()
		if errors.Is(err, net.ErrClosed) || err != nil && s.running.Err() != nil {
			return
		}
		if err != nil { // out of file descriptors, until some connection ends
			time.Sleep(10 * time.Millisecond)
			continue
		}
		admitted := s.connections.Add(1) <= s.limits.connections
		s.workers.Go(func() {
			defer s.connections.Add(-1)
			newConn(s, socket).serve(admitted)
		})
	}
}

// Addr returns the host and port that the sink listens on.
func (s *Sink) Addr() string { return s.listener.Addr().String() }

// Store returns where the sink keeps mail and attempts.
func (s *Sink) Store() inbox.Store { return s.config.Store }

// CA returns the PEM certificate that senders must trust, or nil without a generated one.
func (s *Sink) CA() []byte { return slices.Clone(s.ca) }

// InFlight returns the attempts whose outcome is still open, oldest first and
// without transcripts. An attempt is stored before it leaves this list.
func (s *Sink) InFlight() []inbox.Attempt {
	s.mu.Lock()
	attempts := slices.Collect(maps.Values(s.inFlight))
	s.mu.Unlock()
	slices.SortFunc(attempts, func(a, b inbox.Attempt) int { return cmp.Compare(a.ID, b.ID) })
	return attempts
}

// Close stops the sink and waits until every connection has ended. What was
// in flight is stored as a failed attempt. Closing again does nothing.
func (s *Sink) Close() error {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	err := s.listener.Close()
	s.workers.Wait()
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}

// newID returns 16 letters and digits. The random prefix keeps a restarted
// sink from repeating an ID, and the rest sorts in the order of issue.
func (s *Sink) newID() string {
	const sixDigits = 36 * 36 * 36 * 36 * 36
	var id [24]byte
	return string(strconv.AppendInt(append(id[:0], s.idPrefix...), sixDigits+s.lastID.Add(1), 36))
}
