// Package outlet is where an application's mail ends up: a sink in this
// process, a running server or a mailbox, behind one set of methods.
package outlet

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/transport/remote"
	"github.com/sentproof/sentproof/smtpsink"
)

var errMailbox = errors.New("the run reads a mailbox, so it has no sink")

// Outlet is safe for concurrent use. One of sink, server and mailbox is set.
type Outlet struct {
	// Source holds this outlet's mail after the cursor Start.
	Source inbox.Source
	Start  inbox.Cursor

	sink    *smtpsink.Sink
	server  *remote.Client
	mailbox *inbox.IMAP

	mu          sync.Mutex
	caFile      string
	providers   *http.Server
	providerURL string
	serving     sync.WaitGroup
}

// Listen starts a sink.
func Listen(config smtpsink.Config) (*Outlet, error) {
	sink, err := smtpsink.Start(config)
	if err != nil {
		return nil, err
	}
	return &Outlet{Source: sink.Store(), sink: sink}, nil
}

// Attach uses a running server's mail from now on.
func Attach(ctx context.Context, url string) (*Outlet, error) {
	server, err := remote.Attach(ctx, url)
	if err != nil {
		return nil, err
	}
	return &Outlet{Source: server, Start: server.End(), server: server}, nil
}

// OpenMailbox uses a real mailbox.
func OpenMailbox(ctx context.Context, config inbox.IMAPConfig) (*Outlet, error) {
	mailbox, err := inbox.OpenIMAP(ctx, config)
	if err != nil {
		return nil, err
	}
	return &Outlet{Source: mailbox, mailbox: mailbox}, nil
}

// IsLocal says whether the outlet is a sink in this process.
func (o *Outlet) IsLocal() bool { return o.sink != nil }

// IsMailbox says whether mail reaches the outlet by way of other servers.
func (o *Outlet) IsMailbox() bool { return o.mailbox != nil }

// SMTPAddr returns where to send mail, or "" for a mailbox.
func (o *Outlet) SMTPAddr() string {
	switch {
	case o.sink != nil:
		return o.sink.Addr()
	case o.server != nil:
		return o.server.SMTPAddr()
	default:
		return ""
	}
}

// CAFile returns the path of the certificate that senders must trust. The file lasts until Close.
func (o *Outlet) CAFile() (string, error) {
	var pem []byte
	switch {
	case o.sink != nil:
		pem = o.sink.CA()
	case o.server != nil:
		pem = o.server.CA()
	default:
		return "", errMailbox
	}
	if pem == nil {
		return "", errors.New("the sink has made no certificate: turn its TLS on")
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.caFile != "" {
		return o.caFile, nil
	}
	file, err := os.CreateTemp("", "sentproof-ca-*.pem")
	if err != nil {
		return "", err
	}
	o.caFile = file.Name()
	_, err = file.Write(pem)
	// It is public, and the application may run as another user.
	return o.caFile, errors.Join(err, file.Close(), os.Chmod(o.caFile, 0o644))
}

// ProviderURL returns the base URL of the providers' APIs, which a local sink serves from the first call on.
func (o *Outlet) ProviderURL() (string, error) {
	switch {
	case o.server != nil:
		return o.server.ProviderURL(), nil
	case o.mailbox != nil:
		return "", errMailbox
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.providers == nil {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", err
		}
		server := &http.Server{Handler: o.sink.ProviderHandler(), ReadHeaderTimeout: time.Minute}
		o.serving.Go(func() { _ = server.Serve(listener) }) // it ends when Close closes the server
		o.providers, o.providerURL = server, "http://"+listener.Addr().String()
	}
	return o.providerURL, nil
}

// InFlight returns the attempts that have begun and are not yet stored.
func (o *Outlet) InFlight(ctx context.Context) ([]inbox.Attempt, error) {
	switch {
	case o.sink != nil:
		return o.sink.InFlight(), nil
	case o.server != nil:
		return o.server.InFlight(ctx)
	default:
		return nil, nil
	}
}

// Injection is an armed fault.
type Injection struct {
	Fired  func(context.Context) (int, error)
	Remove func(context.Context) error
}

// Inject arms a fault.
func (o *Outlet) Inject(ctx context.Context, fault smtpsink.Fault) (Injection, error) {
	switch {
	case o.sink != nil:
		armed, err := o.sink.Inject(fault)
		return Injection{
			Fired:  func(context.Context) (int, error) { return armed.Fired(), nil },
			Remove: func(context.Context) error { armed.Remove(); return nil },
		}, err
	case o.server != nil:
		id, err := o.server.Inject(ctx, fault)
		return Injection{
			Fired:  func(ctx context.Context) (int, error) { return o.server.Fired(ctx, id) },
			Remove: func(ctx context.Context) error { return o.server.Remove(ctx, id) },
		}, err
	default:
		return Injection{}, errMailbox
	}
}

// StopTaking stops a local sink, so that its store holds all that it will ever hold.
func (o *Outlet) StopTaking() error {
	if o.sink == nil {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	var err error
	if o.providers != nil {
		err = o.providers.Close()
		o.serving.Wait()
	}
	return errors.Join(err, o.sink.Close())
}

// Close frees all that the outlet holds.
func (o *Outlet) Close() error {
	err := o.StopTaking()
	if o.server != nil {
		o.server.Close()
	}
	if o.mailbox != nil {
		err = o.mailbox.Close()
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.caFile != "" {
		err = errors.Join(err, os.Remove(o.caFile))
		o.caFile = ""
	}
	return err
}
