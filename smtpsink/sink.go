// Package smtpsink is an SMTP server that keeps what it is sent and relays nothing.
package smtpsink

import (
	"crypto/tls"
	"errors"
	"net/http"
	"time"

	"github.com/sentproof/sentproof/inbox"
)

// TLSMode says how a sink offers TLS.
type TLSMode string

// The TLS modes. The zero value offers none.
const (
	StartTLS         TLSMode = "starttls"
	StartTLSRequired TLSMode = "starttls_required"
	ImplicitTLS      TLSMode = "implicit"
)

// Config sets up a sink. The zero value listens on a free loopback port and accepts anything.
type Config struct {
	// Addr is the address to listen on.
	Addr string
	TLS  TLSMode
	// Certificate is used in place of a generated one.
	Certificate *tls.Certificate
	// User and Password, if set, are required of every sender.
	User, Password string
	// Store is where mail goes. The default is a new [inbox.Memory].
	Store inbox.Store
}

// Sink is a running SMTP server.
type Sink struct{}

// Start listens and serves until [Sink.Close].
func Start(Config) (*Sink, error) { return nil, errors.ErrUnsupported }

// Addr returns the host and port that the sink listens on.
func (s *Sink) Addr() string { return "" }

// Store returns where the sink keeps mail and attempts.
func (s *Sink) Store() inbox.Store { return nil }

// CA returns the PEM certificate that senders must trust, or nil without a generated one.
func (s *Sink) CA() []byte { return nil }

// InFlight returns the attempts that have begun and are not yet stored, without transcripts.
func (s *Sink) InFlight() []inbox.Attempt { return nil }

// ProviderHandler serves the providers' HTTP APIs into the same store, under the same faults.
func (s *Sink) ProviderHandler() http.Handler { return nil }

// Close stops the sink and waits until every connection has ended.
func (s *Sink) Close() error { return nil }

// Fault is a scripted failure.
type Fault struct {
	At inbox.Stage `json:"at"`
	// Do is "drop", "stall", a reply code such as "451", "greylist" or "rate_limit".
	Do string `json:"do"`
	// To limits the fault to mail for one recipient.
	To string `json:"to,omitempty"`
	// Times is how often the fault fires. The default is once.
	Times int `json:"times,omitempty"`
	// After is how many occasions pass unharmed first.
	After int `json:"after,omitempty"`
	// For is how long a stall, a greylisting or a rate limit lasts.
	For time.Duration `json:"for,omitempty"`
}

// Validate says what is wrong with a fault, if anything.
func (f Fault) Validate() error { return nil }

// Injection is a fault that a sink has been given.
type Injection struct{}

// Inject arms a fault.
func (s *Sink) Inject(Fault) (*Injection, error) { return nil, errors.ErrUnsupported }

// Fired returns how often the fault has fired.
func (i *Injection) Fired() int { return 0 }

// Remove disarms the fault.
func (i *Injection) Remove() {}
