package outlet

import (
	"context"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/transport/remote"
	"github.com/sentproof/sentproof/smtpsink"
)

// firedPoll is the time between looks at a server's fault.
const firedPoll = 5 * time.Millisecond

// Server is a running "sentproof serve".
type Server struct{ *remote.Client }

// Attach uses a server's mail from now on.
func Attach(ctx context.Context, url string) (Server, error) {
	client, err := remote.Attach(ctx, url)
	return Server{client}, err
}

// Start implements [Outlet].
func (s Server) Start() inbox.Cursor { return s.End() }

// CA implements [Outlet].
func (s Server) CA(context.Context) ([]byte, error) { return orNoCA(s.Client.CA()) }

// ProviderURL implements [Outlet].
func (s Server) ProviderURL(context.Context) (string, error) { return s.Client.ProviderURL(), nil }

// Inject implements [Outlet].
func (s Server) Inject(ctx context.Context, fault smtpsink.Fault) (Injection, error) {
	id, err := s.Client.Inject(ctx, fault)
	return serverInjection{s.Client, id}, err
}

// Close implements [Outlet].
func (s Server) Close() error {
	s.Client.Close()
	return nil
}

type serverInjection struct {
	client *remote.Client
	id     string
}

func (i serverInjection) Fired(ctx context.Context) (int, error) { return i.client.Fired(ctx, i.id) }

func (i serverInjection) Remove(ctx context.Context) error { return i.client.Remove(ctx, i.id) }

func (i serverInjection) Wait(ctx context.Context, times int) error {
	for {
		if fired, err := i.Fired(ctx); err != nil || fired >= times {
			return err
		}
		select {
		case <-time.After(firedPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Drop is left to the server, which notices that its sender has gone.
func (serverInjection) Drop(context.Context) error { return nil }
