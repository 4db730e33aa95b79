package harness

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/sentproof/sentproof/internal/transport/bubble"
	"github.com/sentproof/sentproof/internal/transport/memnet"
)

// bubbleQuiet is the quiet that ends a run in a bubble, where it costs nothing.
const bubbleQuiet = time.Hour

// memory is the network of a run with [Options.InMemory].
type memory struct {
	memnet.Network
	bubble *bubble.Bubble
}

func newMemory() (*memory, error) {
	m := &memory{bubble: bubble.Enter()}
	if m.bubble == nil {
		return nil, errors.New("InMemory needs the clock of a synctest bubble: wrap the test's body in synctest.Test")
	}
	return m, nil
}

// clockCanMove returns an error if waiting would never end. It is nil for a run on real sockets.
func (m *memory) clockCanMove() error {
	if m == nil {
		return nil
	}
	return m.bubble.Check()
}

// Listen returns a listener on a free loopback port, for the application to serve on.
// With [Options.InMemory] it is in memory, and only [Run.Dial] and the run's own requests reach it.
func (r *Run) Listen() (net.Listener, error) {
	if r.memory != nil {
		return r.memory.Listen("127.0.0.1:0")
	}
	return listenOnLoopback()
}

// Dial connects to the sink, the providers' APIs or a listener, in memory with [Options.InMemory]. It fits
// the DialContext of an HTTP transport, and follows the run's host rules.
func (r *Run) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	return r.network.Dial(ctx, network, addr)
}

// Listen returns a listener for the application to serve on, which is closed at cleanup. See [Run.Listen].
func (h *Harness) Listen() net.Listener {
	h.t.Helper()
	listener, err := h.run.Listen()
	if err != nil {
		h.t.Fatalf("sentproof: %v", err)
	}
	h.t.Cleanup(func() { _ = listener.Close() }) // the application may have closed it
	return listener
}

// Dial is how the application reaches the sink with [Options.InMemory]. See [Run.Dial].
func (h *Harness) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	return h.run.Dial(ctx, network, addr)
}
