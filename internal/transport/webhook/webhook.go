// Package webhook writes and signs the webhooks of email providers: events about
// mail that was sent, and mail that came in.
package webhook

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/answer"
)

// Names returns the providers that [New] knows.
func Names() []string { return []string{"sendgrid", "ses", "resend", "postmark", "mailgun"} }

// Provider is one account at a provider.
type Provider interface {
	// Secret returns the secret or public key, in the form that the provider's SDK takes.
	Secret() string
	Event(Event) Webhook
	Inbound(letter answer.Letter, now time.Time) (Webhook, error)
	Close() error
}

// Webhook returns a request that is signed at a time. Each call is a redelivery of the same event.
type Webhook func(now time.Time) (Request, error)

// Request is the header and body of a POST.
type Request struct {
	Header http.Header
	Body   []byte
}

// Config sets up a provider.
type Config struct {
	Name string
	// Secret replaces a random one. For sendgrid and ses it is a private key in PEM.
	Secret string
	// Listen opens the port at which ses serves its certificate.
	Listen func() (net.Listener, error)
	// Publish has the provider's API answer GET of a path, and returns the URL. Resend's inbound mail needs it.
	Publish func(path, contentType string, body []byte) (string, error)
}

// Check says whether a provider is known.
func Check(name string) error {
	if slices.Contains(Names(), name) {
		return nil
	}
	return fmt.Errorf("the provider is %q, and must be one of %s", name, wording.List(Names(), len(Names()), ""))
}

// New returns a provider, which must be closed.
func New(config Config) (Provider, error) {
	switch config.Name {
	case "sendgrid":
		return newSendGrid(config)
	case "ses":
		return newSES(config)
	case "resend":
		return newResend(config)
	case "postmark":
		return newPostmark(config)
	case "mailgun":
		return newMailgun(config), nil
	default:
		return nil, Check(config.Name)
	}
}

// Event is what became of a mail to one recipient.
type Event struct {
	// Kind is a hard or soft bounce, a complaint, or a delivery.
	Kind record.SentKind
	Time time.Time
	answer.Original
}

const accepted = "250 2.0.0 OK"

// Refusal returns what the recipient's server said, if the event is a bounce.
func (e Event) Refusal() answer.Refusal {
	if e.Kind == record.SentSoftBounce {
		return answer.MailboxFull
	}
	return answer.UnknownUser
}

type nothingToClose struct{}

func (nothingToClose) Close() error { return nil }

// encode leaves < and > as they are, as the providers do.
func encode[T any](document T) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(document) // it holds only texts and numbers
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

func jsonHeader(userAgent string) http.Header {
	return http.Header{"Content-Type": {"application/json"}, "User-Agent": {userAgent}, "Accept": {"*/*"}}
}

func sign(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func random(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

func newUUID() string { return asUUID(random(16)) }

func asUUID(b []byte) string {
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
}

func isoTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
