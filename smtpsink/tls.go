package smtpsink

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"
)

// TLSMode says how a sink offers TLS.
type TLSMode string

// The TLS modes. The zero value offers none.
const (
	StartTLS         TLSMode = "starttls"
	StartTLSRequired TLSMode = "starttls_required"
	ImplicitTLS      TLSMode = "implicit"
)

// serverTLS returns the TLS set-up that a config asks for, and the PEM of the CA if one was generated.
func serverTLS(config Config) (*tls.Config, []byte, error) {
	switch config.TLS {
	case StartTLS, StartTLSRequired, ImplicitTLS:
	case "":
		if config.Certificate != nil {
			return nil, nil, errors.New("a certificate was given, but no TLS mode that would use it")
		}
		return nil, nil, nil
	default:
		return nil, nil, fmt.Errorf("unknown TLS mode %q: use %s, %s or %s", config.TLS, StartTLS, StartTLSRequired, ImplicitTLS)
	}
	if config.Certificate != nil {
		return &tls.Config{Certificates: []tls.Certificate{*config.Certificate}}, nil, nil
	}
	ca, err := issue(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "sentproof test CA " + rand.Text()[:8]},
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		MaxPathLenZero:        true,
		BasicConstraintsValid: true,
		NotAfter:              time.Now().AddDate(100, 0, 0), // past any jump of the clock
	}, nil)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot generate a CA: %w", err)
	}
	// A certificate for each handshake fits whatever name the sender knows the sink by, such as a container's.
	forSender := func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		leaf := &x509.Certificate{
			Subject:     pkix.Name{CommonName: "sentproof"},
			KeyUsage:    x509.KeyUsageDigitalSignature,
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
			NotAfter:    slices.MaxFunc([]time.Time{time.Now(), config.now()}, time.Time.Compare).AddDate(1, 0, 0),
			DNSNames:    []string{"localhost"},
			IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		}
		if hello.ServerName != "" {
			leaf.DNSNames = append(leaf.DNSNames, hello.ServerName)
		}
		if local, ok := hello.Conn.LocalAddr().(*net.TCPAddr); ok {
			leaf.IPAddresses = append(leaf.IPAddresses, local.IP)
		}
		return issue(leaf, ca)
	}
	return &tls.Config{GetCertificate: forSender}, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Leaf.Raw}), nil
}

// issue makes a key and a certificate for it, signed by ca or else by itself.
func issue(template *x509.Certificate, ca *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore = time.Now().AddDate(0, 0, -1)
	if ca == nil {
		ca = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
