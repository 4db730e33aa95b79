package web

import (
	"context"
	"net/http/httptrace"
	"sync"
	"time"
)

// maxLineUp is how long connected senders wait for the rest. A server that takes
// one connection at a time never lets them all connect.
const maxLineUp = 2 * time.Second

type lineUpKey struct{}

// Race calls send n times at once, and waits for all. Each call's first HTTP request
// is held once its connection is open, and all are released together.
func Race(ctx context.Context, n int, send func(ctx context.Context, i int)) {
	var senders, lined sync.WaitGroup
	start := make(chan struct{})
	release := sync.OnceFunc(func() { close(start) })
	defer time.AfterFunc(maxLineUp, release).Stop()
	lined.Add(n)
	for i := range n {
		arrive := sync.OnceFunc(lined.Done)
		wait := func() { arrive(); <-start }
		own := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { wait() }})
		senders.Go(func() {
			defer arrive()
			send(context.WithValue(own, lineUpKey{}, wait), i)
		})
	}
	lined.Wait()
	release()
	senders.Wait()
}

// LineUp holds a sender of a [Race] that does not speak HTTP until all are ready. Outside a race it does nothing.
func LineUp(ctx context.Context) {
	if wait, ok := ctx.Value(lineUpKey{}).(func()); ok {
		wait()
	}
}
