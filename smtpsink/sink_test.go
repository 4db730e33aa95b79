package smtpsink

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/smtp"
	"net/textproto"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/emersion/go-sasl"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestMessageIsReadableOnceAcknowledged(t *testing.T) {
	s := started(t, Config{})
	c := dial(t, s)
	testkit.Contains(t, c.say("EHLO client\r\n", 220, 250), "PIPELINING", "CHUNKING", "8BITMIME", "SMTPUTF8", "PLAIN", "LOGIN", "CRAM-MD5")
	for i := range 50 {
		c.data("Subject: hi\r\n\r\nhello\r\n", 250)
		testkit.Equal(t, "messages", len(stored(t, s).Messages), i+1)
	}
	c.say("MAIL FROM:<zoë@example.test> SMTPUTF8 BODY=8BITMIME\r\nRCPT TO:<用户@example.test>\r\nRCPT TO:<Bob@Example.test>\r\nBDAT 3 LAST\r\nhi\n", 250, 250, 250, 250)
	batch := stored(t, s)
	m, a := batch.Messages[50], batch.Attempts[50]
	testkit.Equal(t, "envelope", m.Envelope, inbox.Envelope{From: "zoë@example.test", To: []string{"用户@example.test", "Bob@Example.test"}})
	if m.Attempt != a.ID || a.Peer != c.LocalAddr().String() || a.Helo != "client" || m.Received.IsZero() {
		t.Errorf("the attempt is %+v", a)
	}
	testkit.Contains(t, transcript(a), "client: RCPT TO:<Bob@Example.test>", "server: 250 2.0.0 Ok: queued as "+m.ID)
}

func TestAnyBytesComeBackTheSame(t *testing.T) {
	s, random := started(t, Config{}), testkit.Seeded()
	c := greeted(t, s)
	pieces := []string{"\r\n", "\n", "\r", ".", "..", "\r\n.", "\n.\n", "\n.\r\n", "\r\n.\r\n", "\x00", "\xff", "no header", " ", "QUIT\r\n", strings.Repeat("x", 5000), strings.Repeat("y", 70_000)}
	var sent []string
	for range 300 {
		var raw string
		for range random.IntN(12) {
			raw += pieces[random.IntN(len(pieces))]
		}
		cut := random.IntN(len(raw) + 1)
		c.say(envelope+fmt.Sprintf("BDAT %d\r\n%sBDAT %d LAST\r\n%s", cut, raw[:cut], len(raw)-cut, raw[cut:]), 250, 250, 250, 250)
		c.data(raw+"\r\n", 250)
		sent = append(sent, raw, raw+"\r\n")
	}
	messages := stored(t, s).Messages
	for i, raw := range sent {
		if string(messages[i].Raw) != raw {
			t.Fatalf("message %d: sent %.200q, got %.200q", i, raw, messages[i].Raw)
		}
	}
}

func TestCutOffMessageIsNoDelivery(t *testing.T) {
	for _, rest := range []string{"DATA\r\nSubject: a\r\n\r\nhalf", "DATA\r\nhalf\r\n.", "DATA\r\nhalf\n.\n", "BDAT 100 LAST\r\nhalf", "BDAT 4\r\nhalf", "BDAT 4\r\nhalfBDAT 9 LAST\r\nmore"} {
		s := started(t, Config{})
		c := greeted(t, s)
		c.say(envelope+rest, 250, 250)
		testkit.Must(t, c.Conn.(*net.TCPConn).CloseWrite())
		testkit.Contains(t, string(awaitFailure(t, s, at(inbox.StageBody)).Body), "half")
		testkit.Equal(t, rest, len(stored(t, s).Messages), 0)
	}
}

func login(t *testing.T, s *Sink, auth smtp.Auth) error {
	t.Helper()
	return smtp.SendMail(s.Addr(), auth, bob, []string{ana}, []byte("hi\r\n"))
}

type loginAuth struct{ sasl.Client }

func (a loginAuth) Start(*smtp.ServerInfo) (string, []byte, error) { return a.Client.Start() }
func (a loginAuth) Next(challenge []byte, more bool) ([]byte, error) {
	if !more {
		return nil, nil
	}
	return a.Client.Next(challenge)
}

func TestAuth(t *testing.T) {
	for name, with := range map[string]func(password string) smtp.Auth{
		"PLAIN":    func(p string) smtp.Auth { return smtp.PlainAuth("", "app", p, "127.0.0.1") },
		"LOGIN":    func(p string) smtp.Auth { return loginAuth{sasl.NewLoginClient("app", p)} },
		"CRAM-MD5": func(p string) smtp.Auth { return smtp.CRAMMD5Auth("app", p) },
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Must(t, login(t, started(t, Config{}), with("anything")))
			s := started(t, Config{User: "app", Password: "s3cret"})
			testkit.Refused(t, login(t, s, with("wrong")), "535")
			awaitFailure(t, s, at(inbox.StageAuth))
			testkit.Refused(t, login(t, s, nil), "530")
			testkit.Must(t, login(t, s, with("s3cret")))
			batch := stored(t, s)
			last := batch.Attempts[slices.IndexFunc(batch.Attempts, func(a inbox.Attempt) bool { return a.Delivered != nil })]
			testkit.Equal(t, "user", last.User, "app")
			testkit.Contains(t, transcript(last), masked)
			if regexp.MustCompile(`client: (AUTH \S+ )?[A-Za-z0-9+/=]{8,}\n`).MatchString(transcript(last)) {
				t.Errorf("credentials are in:\n%s", transcript(last))
			}
		})
	}
}

func TestTLS(t *testing.T) {
	for _, mode := range []TLSMode{StartTLS, StartTLSRequired, ImplicitTLS} {
		t.Run(string(mode), func(t *testing.T) {
			s := started(t, Config{TLS: mode})
			secure := func(roots *x509.CertPool) (*caller, error) {
				c := dial(t, s)
				if mode != ImplicitTLS {
					c.say("EHLO client\r\nSTARTTLS\r\n", 220, 250, 220)
				}
				conn := tls.Client(c.Conn, &tls.Config{ServerName: "mail.internal", RootCAs: roots})
				return &caller{t, conn, textproto.NewReader(bufio.NewReader(conn))}, conn.Handshake()
			}
			_, err := secure(x509.NewCertPool())
			testkit.Refused(t, err, "unknown authority")
			awaitFailure(t, s, at(inbox.StageTLS))

			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(s.CA())
			c, err := secure(roots)
			testkit.Must(t, err)
			if mode == ImplicitTLS {
				c.say("", 220)
			}
			c.say("EHLO client\r\n", 250)
			c.data("hi\r\n", 250)
			testkit.Equal(t, "over TLS", slices.ContainsFunc(stored(t, s).Attempts, func(a inbox.Attempt) bool { return a.TLS && a.Delivered != nil }), true)
			if mode == StartTLSRequired {
				greeted(t, s).say("MAIL FROM:<a@example.test>\r\n", 530)
			}
		})
	}
	_, err := Start(Config{TLS: "ssl"})
	testkit.Refused(t, err, `unknown TLS mode "ssl"`)
}

func TestLimits(t *testing.T) {
	t.Run("size", func(t *testing.T) {
		s := started(t, Config{})
		c := greeted(t, s)
		most := strings.Repeat(strings.Repeat("x", 1022)+"\r\n", 50<<10)
		testkit.Contains(t, c.data(most+"\r\n", 552), "52428800")
		c.data(most, 250)
		c.say(envelope+"BDAT 9999999999 LAST\r\n", 250, 250, 552)
		greeted(t, s).say("MAIL FROM:<a@example.test> SIZE=99999999\r\n", 552)
		testkit.Equal(t, "messages", len(stored(t, s).Messages), 1)
	})
	t.Run("large messages at once", func(t *testing.T) {
		c := greeted(t, started(t, Config{}, func(l *limits) { l.receivingBytes = 1 << 20 }))
		c.data(strings.Repeat("x", 2<<20)+"\r\n", 452)
		c.data(strings.Repeat("x", 1<<20)+"\r\n", 250)
	})
	t.Run("command line", func(t *testing.T) {
		testkit.Contains(t, greeted(t, started(t, Config{})).say("MAIL FROM:<"+strings.Repeat("a", 2*maxCommandLine), 500), "too long")
	})
	t.Run("recipients", func(t *testing.T) {
		c := greeted(t, started(t, Config{}))
		c.say("MAIL FROM:<>\r\n", 250)
		for i := range 1000 {
			c.say(fmt.Sprintf("RCPT TO:<%d@example.test>\r\n", i), 250)
		}
		testkit.Contains(t, c.say("RCPT TO:<last@example.test>\r\n", 452), "1000")
	})
	t.Run("connections", func(t *testing.T) {
		s := started(t, Config{}, func(l *limits) { l.connections = 1 })
		first := greeted(t, s)
		testkit.Contains(t, dial(t, s).say("", 421), "Too many connections")
		first.data("hi\r\n", 250)
	})
	t.Run("idle", func(t *testing.T) {
		dial(t, started(t, Config{}, func(l *limits) { l.idle = 200 * time.Millisecond })).say("", 220, 421)
	})
}

type brokenStore struct{ inbox.Store }

func (brokenStore) Add(inbox.Attempt, ...inbox.Message) error { return syscall.ENOSPC }

func TestFailedWriteIsTemporary(t *testing.T) {
	testkit.Contains(t, greeted(t, started(t, Config{Store: brokenStore{inbox.NewMemory()}})).data("hi\r\n", 451), "no space")
}

func TestCloseKeepsWhatWasInFlight(t *testing.T) {
	s := started(t, Config{})
	greeted(t, s).say(envelope+"DATA\r\n", 250, 250, 354)
	testkit.Equal(t, "in flight", s.InFlight()[0].Envelope.To, []string{ana})
	testkit.Must(t, errors.Join(s.Close(), s.Close()))
	testkit.Equal(t, "failure", stored(t, s).Attempts[0].Failures[0].At, inbox.StageBody)
}

func FuzzDialogue(f *testing.F) {
	f.Add("EHLO a\r\nAUTH PLAIN AGEAYg==\r\n" + envelope + "DATA\r\nhi\r\n.\r\nQUIT\r\n")
	f.Add("HELO a\nAUTH LOGIN\nYQ==\n*\n" + envelope + "BDAT 2\r\nhiRSET\r\nBDAT 0 LAST\r\nSTARTTLS\r\nVRFY\r\nAUTH CRAM-MD5\r\n")
	f.Fuzz(func(t *testing.T, said string) {
		s := unlistening(t)
		ours, theirs := net.Pipe()
		theirs.Close()
		recorded := &scripted{Conn: ours, said: strings.NewReader(said)}
		newConn(s, recorded).serve(true)
		testkit.Equal(t, "in flight", len(s.InFlight()), 0)
		testkit.Equal(t, "messages", len(stored(t, s).Messages), strings.Count(recorded.heard.String(), "\r\n250 2.0.0 Ok: queued as "))
	})
}

// scripted is a sender that says it all at once, which spares the fuzzer a port for each input.
type scripted struct {
	net.Conn
	said  io.Reader
	heard bytes.Buffer
}

func (s *scripted) Read(p []byte) (int, error)  { return s.said.Read(p) }
func (s *scripted) Write(p []byte) (int, error) { return s.heard.Write(p) }
