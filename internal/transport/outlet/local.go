package outlet

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/smtpsink"
)

// Local is a sink in this process.
type Local struct {
	inbox.Source
	Sink   *smtpsink.Sink
	listen func() (net.Listener, error)

	mu          sync.Mutex
	providers   *http.Server
	providerURL string
	serving     sync.WaitGroup
}

// Listen starts a sink. It serves the providers' APIs on a listener from listen, once they are asked for.
// Unless the config names a store, the source must have one reader, since it keeps nothing that has been read.
func Listen(config smtpsink.Config, listen func() (net.Listener, error)) (*Local, error) {
	// With a ledger, the sink reads its store too.
	if config.Store == nil && config.Ledger == nil {
		config.Store = &queue{}
	}
	sink, err := smtpsink.Start(config)
	if err != nil {
		return nil, err
	}
	return &Local{Source: sink.Store(), Sink: sink, listen: listen}, nil
}

// Start implements [Outlet].
func (*Local) Start() inbox.Cursor { return 0 }

// SMTPAddr implements [Outlet].
func (l *Local) SMTPAddr() string { return l.Sink.Addr() }

// CA implements [Outlet].
func (l *Local) CA(context.Context) ([]byte, error) { return orNoCA(l.Sink.CA()) }

// ProviderURL implements [Outlet].
func (l *Local) ProviderURL(context.Context) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.providers == nil {
		listener, err := l.listen()
		if err != nil {
			return "", err
		}
		server := &http.Server{Handler: l.Sink.ProviderHandler(), ReadHeaderTimeout: time.Minute}
		l.serving.Go(func() { _ = server.Serve(listener) }) // it ends when Close closes the server
		l.providers, l.providerURL = server, "http://"+listener.Addr().String()
	}
	return l.providerURL, nil
}

// InFlight implements [Outlet].
func (l *Local) InFlight(context.Context) ([]inbox.Attempt, error) { return l.Sink.InFlight(), nil }

// Inject implements [Outlet].
func (l *Local) Inject(_ context.Context, fault smtpsink.Fault) (Injection, error) {
	armed, err := l.Sink.Inject(fault)
	return localInjection{armed}, err
}

// Close stops the sink. Its source then holds all that it ever will, and can still be read.
func (l *Local) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var err error
	if l.providers != nil {
		err = l.providers.Close()
		l.serving.Wait()
	}
	return errors.Join(err, l.Sink.Close())
}

type localInjection struct{ armed *smtpsink.Injection }

func (i localInjection) Fired(context.Context) (int, error) { return i.armed.Fired(), nil }

func (i localInjection) Wait(ctx context.Context, times int) error { return i.armed.Await(ctx, times) }

func (i localInjection) Remove(context.Context) error {
	i.armed.Remove()
	return nil
}

func (i localInjection) Drop(ctx context.Context) error { return i.armed.Drop(ctx) }
