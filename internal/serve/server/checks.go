package server

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/sentproof/sentproof/internal/transport/spamd"
	"github.com/sentproof/sentproof/internal/transport/web"
)

// CheckConfig says whom the checks of a message may ask. Nobody is asked until a check is requested.
type CheckConfig struct {
	// Links are the host rules of the link check.
	Links web.Rules
	// Spamd is SpamAssassin's host and port, or "unix:" and a path. Without it there is no spam check.
	Spamd string
}

// checker runs the checks that a client asks for, and that cost more than reading a message.
type checker struct {
	network *web.Network
	spamd   *spamd.Client
	// A request holds a place in one of these while it waits for others, or decodes an image.
	asking, drawing places
}

// newChecker trusts loopback only for a server that is itself on loopback. To others, its ports are not theirs to probe.
func newChecker(c CheckConfig, exposed bool) (_ *checker, err error) {
	checks := &checker{asking: make(places, maxChecks), drawing: make(places, maxThumbnails)}
	if exposed {
		named, _ := web.ParseHosts(slices.AppendSeq(slices.Clone(c.Links.Allow), maps.Values(c.Links.Map))) // NewNetwork explains a faulty one
		c.Links.Dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
			if to := (&url.URL{Scheme: "http", Host: addr}); web.IsLoopback(to.Hostname()) && !named.Match(to) {
				return nil, &web.NotAllowedError{Host: to.Hostname()}
			}
			return new(net.Dialer).DialContext(ctx, network, addr)
		}
	}
	if checks.network, err = web.NewNetwork(c.Links); err != nil {
		return nil, fmt.Errorf("--allow-link-host and --map-host: %w", err)
	}
	if c.Spamd == "" {
		return checks, nil
	}
	if checks.spamd, err = spamd.NewClient(c.Spamd); err != nil {
		return nil, fmt.Errorf("--spamd: %w", err)
	}
	return checks, nil
}

// places bounds how many requests do something at once.
type places chan struct{}

// take waits for a place. The wait and the work that follows share one timeout.
func (p places) take(ctx context.Context, timeout time.Duration) (_ context.Context, leave func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	select {
	case p <- struct{}{}:
		return ctx, func() { cancel(); <-p }, nil
	case <-ctx.Done():
		cancel()
		return nil, nil, problemf(http.StatusServiceUnavailable, "the server does %d of these at a time, and is busy: ask again", cap(p))
	}
}
