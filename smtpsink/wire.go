package smtpsink

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"time"
)

// maxCommandLine is also the size of the read buffer. It fits the 12,288 bytes that RFC 4954 allows an AUTH line.
const maxCommandLine = 16 << 10

// wire is a sender's socket. Replies are held until the sink has to wait for
// input, so pipelined commands are answered in one write.
type wire struct {
	socket net.Conn
	// stream is the socket, or TLS over it.
	stream net.Conn
	in     *bufio.Reader
	out    []byte
	// beforeFlush runs before the sender can hear anything.
	beforeFlush func()

	idle time.Duration
	// renewed is when the deadline was last moved, and watching says that watch has set it instead.
	renewed  time.Time
	watching bool
	writeErr error
}

func newWire(socket net.Conn, idle time.Duration, beforeFlush func()) *wire {
	w := &wire{socket: socket, stream: socket, idle: idle, beforeFlush: beforeFlush}
	w.in = bufio.NewReaderSize(w, maxCommandLine)
	return w
}

// Read fills the read buffer.
func (w *wire) Read(p []byte) (int, error) {
	w.flush()
	if w.writeErr != nil {
		return 0, w.writeErr
	}
	return w.stream.Read(p)
}

func (w *wire) queue(line string) { w.out = append(append(w.out, line...), "\r\n"...) }

func (w *wire) flush() {
	w.beforeFlush()
	if !w.watching && time.Since(w.renewed) > w.idle/64 { // moving a deadline for every read is measurably slow
		w.renewed = time.Now()
		_ = w.socket.SetDeadline(w.renewed.Add(w.idle + w.idle/64))
	}
	if len(w.out) > 0 && w.writeErr == nil {
		_, w.writeErr = w.stream.Write(w.out)
	}
	w.out = w.out[:0]
}

// watch waits until ctx ends or the sender has sent n bytes, and returns an
// error if the sender leaves first. It consumes no input.
func (w *wire) watch(ctx context.Context, n int) error {
	w.flush()
	_ = w.socket.SetDeadline(time.Time{})
	defer interrupt(ctx, func() { _ = w.socket.SetReadDeadline(longAgo()) })()
	w.watching = true
	_, err := w.in.Peek(n)
	w.watching, w.renewed = false, time.Time{}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil
	}
	return err
}

// interrupt calls f when ctx ends. The function that it returns cancels that, or waits for f.
func interrupt(ctx context.Context, f func()) (stop func()) {
	done := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(done)
		f()
	})
	return func() {
		if !cancel() {
			<-done
		}
	}
}

// longAgo is a deadline that ends a blocked read at once.
func longAgo() time.Time { return time.Unix(1, 0) }

// secure does the TLS handshake, which begins with the bytes given. Other
// input that was read before it is dropped, as RFC 3207 requires.
func (w *wire) secure(config *tls.Config, begun io.Reader) (tls.ConnectionState, error) {
	w.flush()
	secured := tls.Server(replayConn{w.socket, io.MultiReader(begun, w.socket)}, config)
	if err := secured.Handshake(); err != nil {
		return tls.ConnectionState{}, err
	}
	w.stream = secured
	w.in.Reset(w)
	return secured.ConnectionState(), nil
}

type replayConn struct {
	net.Conn
	from io.Reader
}

func (c replayConn) Read(p []byte) (int, error) { return c.from.Read(p) }

// leftUnread reports whether a sender that has gone did so without reading all
// that it was sent. Its system then resets the connection, which even an empty
// write shows. Windows also resets when a program merely exits, so there it tells nothing.
func (w *wire) leftUnread() bool {
	_, err := w.socket.Write(nil)
	return runtime.GOOS != "windows" && err != nil && !errors.Is(err, net.ErrClosed) && !errors.Is(err, os.ErrDeadlineExceeded)
}

// linger lets a sender that is still writing read the last reply, which closing at once could destroy.
func (w *wire) linger() {
	if half, ok := w.stream.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_ = w.socket.SetDeadline(time.Now().Add(time.Second))
		_, _ = io.Copy(io.Discard, w.socket)
	}
}
