package harness

import (
	"crypto/x509"
	"time"

	"github.com/sentproof/sentproof/smtpsink"
)

// Options set up a run. The zero value gives it a sink of its own on loopback.
type Options struct {
	// Name is the run's name in reports. [New] uses the test's.
	Name string
	// Within is the deadline of each step. The default is 5 s.
	Within time.Duration
	// Settle is the least quiet time that ends a run that was not drained. The default is 200 ms.
	Settle time.Duration

	// SMTP sets up the run's own sink. At most one of Sink, Server and Mailbox takes its place.
	SMTP smtpsink.Config
	// Sink is a sink shared with other tests.
	Sink *Sink
	// Server is the URL of a running "sentproof serve".
	Server string
	// BaseAddress is a real address, such as qa@example.com, from which
	// Address makes plus addresses. The default makes addresses at example.test.
	BaseAddress string
	// TraceHeaders name further mail headers that carry a trace ID.
	TraceHeaders []string

	// AllowHosts are hosts beyond loopback that links may lead to: "host", "host:port" or "*.domain".
	AllowHosts []string
	// MapHosts sends requests for a host to a test server, given by its URL or its host and port.
	MapHosts map[string]string
	// RootCAs are trusted for HTTPS in place of the system's.
	RootCAs *x509.CertPool

	// Actions are the decisions that the agent may take. Empty allows any.
	Actions []string
	// MaxRecipients is the most recipients that a command may have. Zero is no limit.
	MaxRecipients int
	// RequireEvidence makes all four pieces of evidence mandatory.
	RequireEvidence bool
	// Waive names finding rules that do not fail a message.
	Waive []string
	// DKIMKeys, if set, has every claimed message's signature verified. It maps
	// "selector._domainkey.domain" to the text of that DNS record.
	DKIMKeys map[string]string
}

// Sink is a sink that parallel tests share.
type Sink struct{}
