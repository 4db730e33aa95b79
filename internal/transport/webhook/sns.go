package webhook

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1" //nolint:gosec // SNS signs with it by default
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

const snsTopic = "arn:aws:sns:us-east-1:123456789012:sentproof"

// sns signs notifications, and serves its certificate. Verifiers fetch that only
// over https, so the same certificate is the server's.
type sns struct {
	key         *rsa.PrivateKey
	certificate []byte
	url         string
	server      *http.Server
	serving     sync.WaitGroup
}

// sharedRSAKey is made once, since that takes a while.
var sharedRSAKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

func newSNS(config Config) (*sns, error) {
	key, err := privateKey(config.Secret, x509.ParsePKCS1PrivateKey, sharedRSAKey)
	if err != nil {
		return nil, fmt.Errorf("the secret of ses must be an RSA private key in PEM: %w", err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "sentproof SNS"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{"localhost"},
		// It must hold on any clock that a test sets.
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	listener, err := config.Listen()
	if err != nil {
		return nil, fmt.Errorf("cannot serve the SNS certificate: %w", err)
	}
	s := &sns{key: key, certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})}
	// Verifiers keep certificates by their URL.
	s.url = fmt.Sprintf("https://%s/SimpleNotificationService-%x.pem", listener.Addr(), random(16))
	s.server = &http.Server{
		Handler:  http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Write(s.certificate) }),
		ErrorLog: log.New(io.Discard, "", 0), ReadHeaderTimeout: time.Minute,
	}
	secured := tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}})
	s.serving.Go(func() { _ = s.server.Serve(secured) }) // it ends when the server closes
	return s, nil
}

func (s *sns) Secret() string { return string(s.certificate) }

func (s *sns) Close() error {
	defer s.serving.Wait()
	return s.server.Close()
}

type snsNotification struct {
	Type                        string
	MessageID                   string `json:"MessageId"`
	TopicArn, Subject, Message  string
	Timestamp, SignatureVersion string
	Signature                   []byte
	SigningCertURL              string
	UnsubscribeURL              string
}

// notify is signed once, since SNS delivers the same bytes again.
func (s *sns) notify(subject string, message []byte, at time.Time) Webhook {
	n := snsNotification{
		Type: "Notification", MessageID: newUUID(), TopicArn: snsTopic, Subject: subject, Message: string(message),
		Timestamp: isoTime(at), SignatureVersion: "1", SigningCertURL: s.url, UnsubscribeURL: s.url + "?Action=Unsubscribe",
	}
	signed := []string{"Message", n.Message, "MessageId", n.MessageID, "Subject", n.Subject, "Timestamp", n.Timestamp, "TopicArn", n.TopicArn, "Type", n.Type}
	digest := sha1.Sum([]byte(strings.Join(signed, "\n") + "\n")) //nolint:gosec // as above
	var err error
	n.Signature, err = rsa.SignPKCS1v15(nil, s.key, crypto.SHA1, digest[:])
	return func(time.Time) (Request, error) {
		header := jsonHeader("Amazon Simple Notification Service Agent")
		header.Set("Content-Type", "text/plain; charset=UTF-8")
		header.Set("X-Amz-Sns-Message-Type", n.Type)
		header.Set("X-Amz-Sns-Message-Id", n.MessageID)
		header.Set("X-Amz-Sns-Topic-Arn", n.TopicArn)
		return Request{header, encode(n)}, err
	}
}
