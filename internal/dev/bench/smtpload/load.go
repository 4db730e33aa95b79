// Package smtpload sends a bounded number of realistic messages to an SMTP server on this machine.
//
// Commands go in lock step, without PIPELINING, as most applications send
// them. Nothing is retried: a connection stops at its first error.
package smtpload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"sync"
	"sync/atomic"
	"time"
)

const (
	defaultSize = 10_000
	maxTime     = time.Hour
)

// Load is one batch of messages. Message i has the X-Trace-ID TraceID(Run, i) and goes to its [Recipient].
type Load struct {
	// Addr is a loopback IP address and port.
	Addr string
	// Run keeps the trace IDs of different loads apart.
	Run                   string
	Messages, Connections int
	// Size is about how long a message is. The default is 10,000 bytes.
	Size int
	// Acked, if set, is called after each 250 with when that message's MAIL
	// command was sent. Its connection waits for it.
	Acked func(trace string, began time.Time)
}

// Result is what a load achieved.
type Result struct {
	// Traces are those of the messages that were answered with 250.
	Traces []string
	// Bytes is the size of those messages together.
	Bytes int64
	Took  time.Duration
}

// TraceID returns the trace ID of a run's message.
func TraceID(run string, i int) string { return fmt.Sprintf("%s-%08d", run, i) }

// Recipient returns whom a trace's message goes to.
func Recipient(trace string) string { return trace + "@example.test" }

var runName = regexp.MustCompile(`^[a-z0-9]{1,16}$`)

// validate refuses host names, because they can resolve to anything.
func (l Load) validate() error {
	addr, err := netip.ParseAddrPort(l.Addr)
	switch {
	case err != nil || !addr.Addr().IsLoopback():
		return fmt.Errorf("%q is not a loopback IP address and port, such as 127.0.0.1:2525", l.Addr)
	case !runName.MatchString(l.Run):
		return errors.New("a run is named by 1 to 16 lower-case letters or digits")
	case l.Messages < 1 || l.Messages > 10_000_000:
		return errors.New("a load has 1 to 10,000,000 messages")
	case l.Connections < 1 || l.Connections > 10_000:
		return errors.New("a load has 1 to 10,000 connections")
	case l.Size < 0 || l.Size > 256<<20 || int64(l.Size)*int64(l.Connections) > 2<<30:
		return errors.New("a message has at most 256 MiB, and those of all connections together 2 GiB")
	}
	return nil
}

// Send sends the load. It returns what was acknowledged together with the first error.
func (l Load) Send(ctx context.Context) (Result, error) {
	if err := l.validate(); err != nil {
		return Result{}, err
	}
	template := newMessage(TraceID(l.Run, 0), cmp.Or(l.Size, defaultSize))
	ctx, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()

	var (
		next  atomic.Int64
		group sync.WaitGroup
		acked = make([][]string, l.Connections)
		errs  = make([]error, l.Connections)
	)
	start := time.Now()
	for n := range min(l.Connections, l.Messages) {
		group.Go(func() { acked[n], errs[n] = l.sendOver(ctx, template.clone(), &next) })
	}
	group.Wait()

	result := Result{Took: time.Since(start)}
	for _, traces := range acked {
		result.Traces = append(result.Traces, traces...)
	}
	result.Bytes = int64(len(result.Traces)) * int64(len(template.wire)-len(terminator))
	return result, cmp.Or(errs...)
}

// sendOver sends messages over one connection until none is left.
func (l Load) sendOver(ctx context.Context, msg message, next *atomic.Int64) (acked []string, err error) {
	c := client{addr: l.Addr}
	defer c.quit()
	if err := c.dial(ctx); err != nil {
		c.close()
		return nil, err
	}
	for ctx.Err() == nil {
		i := int(next.Add(1)) - 1
		if i >= l.Messages {
			return acked, nil
		}
		trace := TraceID(l.Run, i)
		msg.setTrace(trace)
		began := time.Now()
		if err := c.send(Recipient(trace), msg.wire); err != nil {
			c.close()
			return acked, err
		}
		acked = append(acked, trace)
		if l.Acked != nil {
			l.Acked(trace, began)
		}
	}
	return acked, ctx.Err()
}
