package server

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net/http/httptest"
	"net/smtp"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/smtpsink"
)

func TestCloseEndsWaitingAndStalledClients(t *testing.T) {
	t.Parallel()
	f := start(t, Config{})
	f.begin("/api/v1/wait?timeout=5m")
	f.begin("/api/v1/feed/wait?timeout=5m")
	io.WriteString(f.dial(f.addrs.HTTP), "POST /api/v1/evidence HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
	silent := f.dial(f.addrs.HTTP)
	f.beginSending("ana@example.test")
	f.want(200, "", "GET /readyz", "")
	testkit.Must(t, f.Close())
	if _, err := io.ReadAll(silent); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("a silent client is still connected")
	}
}

func TestAFailedStartSaysWhyAndHoldsNothing(t *testing.T) {
	t.Parallel()
	taken, dir := start(t, Config{}).addrs, t.TempDir()
	for want, config := range map[string]Config{
		"--smtp: ": {SMTP: taken.SMTP}, "--imap: ": {IMAP: taken.IMAP}, "--http: ": {HTTP: taken.HTTP}, "host and port": {HTTP: "8025"},
		"go together": {CertFile: "cert.pem"}, "missing.pem": {CertFile: "missing.pem", KeyFile: "missing.pem"}, "set --smtp-tls": {CAFile: "ca.pem"},
		"without a port": {Hosts: []string{"mail.test:80"}}, "one origin": {Origins: []string{"*"}},
	} {
		config.Store.Dir = dir
		if _, err := Start(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if f := start(t, Config{IMAP: Off, Store: store.Options{Dir: dir}}); f.Addresses().IMAP != "" {
		t.Error("IMAP is not off")
	}
}

func TestSendersCanTrustTheServer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	secure := func(f fixture, ca []byte) *smtp.Client {
		t.Helper()
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(ca)
		client, err := smtp.NewClient(f.dial(f.addrs.SMTP), "127.0.0.1")
		testkit.Must(t, err)
		testkit.Must(t, client.StartTLS(&tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}))
		return client
	}

	f := start(t, Config{SMTPTLS: smtpsink.StartTLSRequired, SMTPLogin: Credentials{"app", "pw"}, CAFile: filepath.Join(dir, "ca.pem")})
	ca, err := os.ReadFile(f.config.CAFile)
	testkit.Must(t, err)
	f.want(200, string(ca), "GET /api/v1/ca.pem", "")
	client := secure(f, f.attach().CA())
	if client.Mail("shop@example.test") == nil {
		t.Error("a sender needs no credentials")
	}
	testkit.Must(t, client.Auth(smtp.PlainAuth("", "app", "pw", "127.0.0.1")))

	other := httptest.NewTLSServer(nil)
	other.Close()
	key, err := x509.MarshalPKCS8PrivateKey(other.TLS.Certificates[0].PrivateKey)
	testkit.Must(t, err)
	certificate, file := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: other.Certificate().Raw}), filepath.Join(dir, "own.pem")
	testkit.Must(t, os.WriteFile(file, append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), certificate...), 0o600))
	f = start(t, Config{CertFile: file, KeyFile: file})
	secure(f, certificate)
	f.want(404, "made no certificate", "GET /api/v1/ca.pem", "")
}

func TestSizesAndAges(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]Size{"1000": 1000, "5kB": 5000, "1.5 MiB": 3 << 19, "2G": 2e9, "0": 0, "-1": 0, "1..2": 0, "big": 0, "9999999TiB": 0} {
		var got Size
		if err := got.UnmarshalText([]byte(text)); got != want || (err != nil) != (want == 0) {
			t.Errorf("size %q: got %d, %v", text, got, err)
		}
	}
	for text, want := range map[string]time.Duration{"90m": 90 * time.Minute, "7d": 168 * time.Hour, "7": 0, "-1h": 0, "d": 0, "999999d": 0} {
		var got Age
		if err := got.UnmarshalText([]byte(text)); time.Duration(got) != want || (err != nil) != (want == 0) {
			t.Errorf("age %q: got %d, %v", text, got, err)
		}
	}
}
