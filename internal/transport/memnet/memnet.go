// Package memnet is a network in memory, for code in a testing/synctest bubble,
// whose clock stands still while anything waits on a real socket.
//
// Its connections act like TCP on loopback. They are buffered, because over
// [net.Pipe] both ends of TLS block on their closing alerts.
package memnet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
)

// ErrRefused is the cause of a failed dial to an address where nothing listens.
var ErrRefused = errors.New("connection refused: nothing listens there in memory")

// firstFreePort is where the range of ephemeral ports begins.
const firstFreePort = 49152

// Network is one host, 127.0.0.1. The zero value is ready for use.
type Network struct {
	mu        sync.Mutex
	listeners map[int]*listener
	issued    int
}

// Listen takes a port, or a free one if the address is empty or its port is 0.
func (n *Network) Listen(address string) (net.Listener, error) {
	port := 0
	if address != "" {
		var err error
		if port, err = loopbackPort(address); err != nil {
			return nil, &net.OpError{Op: "listen", Net: "tcp", Err: err}
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if port == 0 {
		port = n.freePort()
	}
	if n.listeners[port] != nil {
		return nil, &net.OpError{Op: "listen", Net: "tcp", Addr: addr(port), Err: errors.New("address already in use")}
	}
	if n.listeners == nil {
		n.listeners = map[int]*listener{}
	}
	l := &listener{network: n, port: port, arrived: sync.NewCond(&n.mu)}
	n.listeners[port] = l
	return l, nil
}

// Dial connects to a listener. It has the signature of [net.Dialer.DialContext].
func (n *Network) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	port, err := loopbackPort(address)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	l := n.listeners[port]
	if l == nil {
		return nil, &net.OpError{Op: "dial", Net: network, Addr: addr(port), Err: ErrRefused}
	}
	client, server := connect(addr(n.freePort()), addr(port))
	l.backlog = append(l.backlog, server)
	l.arrived.Signal()
	return client, nil
}

func (n *Network) freePort() int {
	for {
		port := firstFreePort + n.issued%(1<<16-firstFreePort)
		n.issued++
		if n.listeners[port] == nil {
			return port
		}
	}
}

func addr(port int) *net.TCPAddr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port} }

func loopbackPort(address string) (int, error) {
	host, service, err := net.SplitHostPort(address)
	if err != nil {
		return 0, err
	}
	if ip := net.ParseIP(host); host != "" && host != "localhost" && !ip.IsLoopback() && !ip.IsUnspecified() {
		return 0, fmt.Errorf("%s: %w", address, ErrRefused)
	}
	port, err := strconv.ParseUint(service, 10, 16)
	if err != nil {
		return 0, fmt.Errorf("%q is not a port", service)
	}
	return int(port), nil
}

// listener is guarded by its network's lock.
type listener struct {
	network *Network
	port    int
	arrived *sync.Cond
	backlog []*conn
	closed  bool
}

func (l *listener) Accept() (net.Conn, error) {
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	for len(l.backlog) == 0 {
		if l.closed {
			return nil, &net.OpError{Op: "accept", Net: "tcp", Addr: l.Addr(), Err: net.ErrClosed}
		}
		l.arrived.Wait()
	}
	next := l.backlog[0]
	l.backlog = l.backlog[1:]
	return next, nil
}

func (l *listener) Close() error {
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	if l.closed {
		return &net.OpError{Op: "close", Net: "tcp", Addr: l.Addr(), Err: net.ErrClosed}
	}
	for _, waiting := range l.backlog {
		waiting.Close()
	}
	l.closed, l.backlog = true, nil
	delete(l.network.listeners, l.port)
	l.arrived.Broadcast()
	return nil
}

func (l *listener) Addr() net.Addr { return addr(l.port) }
