package webhook

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/transport/answer"
)

// The interop tests hold the signatures and shapes to the providers' own libraries.

var then = time.Unix(2000000000, 0)

func account(t *testing.T, name, secret string) Provider {
	provider, err := New(Config{Name: name, Secret: secret, Listen: func() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") }})
	testkit.Must(t, err)
	t.Cleanup(func() { provider.Close() })
	return provider
}

func event(kind record.SentKind, headers ...string) Event {
	raw := testkit.Letter("ana@example.test", "Hi", "Hello", headers...)
	return Event{kind, then, answer.To("ana@example.test", inbox.Message{Raw: []byte(raw)})}
}

func text(t *testing.T, hook Webhook, at time.Time) string {
	request, err := hook(at)
	testkit.Must(t, err)
	return fmt.Sprint(request.Header) + strings.ReplaceAll(string(request.Body), `\"`, `"`)
}

func TestEventsRepeatWhatMailOverSMTPSaid(t *testing.T) {
	for name, c := range map[string]struct{ header, repeated, hard, soft string }{
		"sendgrid": {`X-SMTPAPI: {"unique_args": {"order": 42}, "category": "offer"}`, `"order":"42"`, `"type":"bounce"`, `"type":"blocked"`},
		"mailgun":  {`X-Mailgun-Variables: {"order": "42"}`, `"user-variables":{"order":"42"}`, `"permanent"`, `"temporary"`},
		"postmark": {`X-PM-Metadata-order: 42`, `"Metadata":{"order":"42"}`, `"HardBounce"`, `"SoftBounce"`},
		"ses":      {`X-SES-MESSAGE-TAGS: a=b, order=42`, `"order":["42"]`, `"Permanent"`, `"Transient"`},
		"resend":   {`Message-ID: <1@example.test>`, `"message_id":"<1@example.test>"`, `"Permanent"`, `"Transient"`},
	} {
		provider := account(t, name, "")
		testkit.Contains(t, text(t, provider.Event(event(record.SentHardBounce, c.header)), then), c.repeated, c.hard)
		testkit.Contains(t, text(t, provider.Event(event(record.SentSoftBounce)), then), c.soft)
	}
}

func TestARedeliveryIsSignedAnewWithTheSameID(t *testing.T) {
	hook := account(t, "resend", "").Event(event(record.SentComplaint))
	first, _ := hook(then)
	later, _ := hook(then.Add(time.Hour))
	testkit.Equal(t, "ID and body", later.Header.Get("Svix-Id")+string(later.Body), first.Header.Get("Svix-Id")+string(first.Body))
	testkit.Equal(t, "timestamp", later.Header.Get("Svix-Timestamp"), "2000003600")
	testkit.Equal(t, "the same signature", later.Header.Get("Svix-Signature") == first.Header.Get("Svix-Signature"), false)
}

func TestGivenSecrets(t *testing.T) {
	for name, secret := range map[string]string{"resend": "whsec_c2VjcmV0", "mailgun": "key", "postmark": "a:b"} {
		testkit.Equal(t, name, account(t, name, secret).Secret(), secret)
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.Must(t, err)
	private, _ := x509.MarshalECPrivateKey(key)
	public, _ := x509.MarshalPKIXPublicKey(key.Public())
	given := string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private}))
	testkit.Equal(t, "sendgrid", account(t, "sendgrid", given).Secret(), base64.StdEncoding.EncodeToString(public))
	for _, name := range []string{"sendgrid", "ses", "resend", "postmark"} {
		_, err := New(Config{Name: name, Secret: "not one!"})
		testkit.Refused(t, err, name, "must be")
	}
}

func TestSESTakesNoLargeMail(t *testing.T) {
	_, err := account(t, "ses", "").Inbound(answer.Letter{Raw: make([]byte, maxSESInbound+1)}, then)
	testkit.Refused(t, err, "150 KB")
}
