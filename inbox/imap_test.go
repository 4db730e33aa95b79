package inbox_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"
	"github.com/emersion/go-imap/v2/imapserver/imapmemserver"
	"github.com/emersion/go-sasl"
	"go.uber.org/goleak"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/transport/process"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// host is a mailbox on a server that is not ours, and that can be stopped and started.
type host struct {
	t         *testing.T
	users     *imapmemserver.Server
	user      *imapmemserver.User
	server    *imapserver.Server
	addr      string
	tls       *tls.Config
	implicit  bool
	mechanism string
	// debug gets all that is said.
	debug io.Writer
}

func newHost(t *testing.T, setUp ...func(*host)) *host {
	h := &host{t: t, users: imapmemserver.New(), user: imapmemserver.NewUser(ana, "pw"), addr: "127.0.0.1:0"}
	h.users.AddUser(h.user)
	testkit.Must(t, errors.Join(h.user.Create("INBOX", nil), h.user.Create("Junk", nil)))
	for _, change := range setUp {
		change(h)
	}
	h.start()
	return h
}

func (h *host) start() {
	listener, err := net.Listen("tcp", h.addr)
	testkit.Must(h.t, err)
	if h.addr = listener.Addr().String(); h.implicit {
		listener = tls.NewListener(listener, h.tls)
	}
	server := imapserver.New(&imapserver.Options{
		DebugWriter: h.debug, InsecureAuth: h.tls == nil, TLSConfig: h.tls, Logger: log.New(io.Discard, "", 0),
		NewSession: func(*imapserver.Conn) (imapserver.Session, *imapserver.GreetingData, error) {
			if h.mechanism != "" {
				return bearer{h.users.NewSession(), h.mechanism}, nil, nil
			}
			return h.users.NewSession(), nil, nil
		},
	})
	h.server = server
	go func() { _ = server.Serve(listener) }()
	h.t.Cleanup(func() { server.Close(); listener.Close() })
}

type bearer struct {
	imapserver.Session
	mechanism string
}

func (b bearer) AuthenticateMechanisms() []string         { return []string{b.mechanism} }
func (b bearer) Authenticate(string) (sasl.Server, error) { return b, nil }
func (b bearer) Next(response []byte) ([]byte, bool, error) {
	if response == nil {
		return nil, false, nil
	}
	if !bytes.Contains(response, []byte("auth=Bearer good\x01")) || !bytes.Contains(response, []byte(ana)) {
		return nil, true, imapserver.ErrAuthFailed
	}
	return nil, true, b.Login(ana, "pw")
}

func (h *host) deliver(folder, subject string) {
	_, err := h.user.Append(folder, strings.NewReader(testkit.Letter(ana, subject, "hi")), &imap.AppendOptions{})
	testkit.Must(h.t, err)
}

func (h *host) open(config inbox.IMAPConfig) (*inbox.IMAP, error) {
	if config.Addr, config.User = h.addr, ana; config.Token == nil {
		config.Password = cmp.Or(config.Password, "pw")
	}
	mailbox, err := inbox.OpenIMAP(h.t.Context(), config)
	if err == nil {
		h.t.Cleanup(func() { mailbox.Close() })
	}
	return mailbox, err
}

func subjects(t *testing.T, source inbox.Source, q inbox.Query) (list []string) {
	t.Helper()
	batch, err := source.Read(t.Context(), q)
	testkit.Must(t, err)
	for _, m := range batch.Messages {
		list = append(list, m.Header().Get("Subject")+map[bool]string{true: " (junk)"}[m.Junk])
	}
	return list
}

func TestIMAPReadsEachNewMessageOnce(t *testing.T) {
	h := newHost(t)
	h.deliver("INBOX", "old")
	mailbox, err := h.open(inbox.IMAPConfig{Poll: time.Hour})
	testkit.Must(t, err)
	testkit.Equal(t, "at first", subjects(t, mailbox, inbox.Query{}), nil)

	arrived := make(chan error)
	go func() { arrived <- mailbox.Wait(t.Context(), 0) }()
	h.deliver("INBOX", "new")
	testkit.Must(t, <-arrived)
	h.deliver("Junk", "spam")
	for range 3 { // D15: "UID n:*" keeps returning the last message
		testkit.Equal(t, "later", subjects(t, mailbox, inbox.Query{}), []string{"new", "spam (junk)"})
	}
	status, err := h.user.Status("INBOX", &imap.StatusOptions{NumUnseen: true})
	testkit.Must(t, err)
	testkit.Equal(t, "unseen", *status.NumUnseen, 2)

	all, err := h.open(inbox.IMAPConfig{Existing: true})
	testkit.Must(t, err)
	testkit.Equal(t, "existing", len(subjects(t, all, inbox.Query{Recipient: "ANA@example.test"})), 3)
}

func TestUnreachableMailboxIsNeverEmpty(t *testing.T) {
	port, release, err := process.ReservePort()
	testkit.Must(t, err)
	defer release()
	h := newHost(t, func(h *host) { h.addr = "127.0.0.1:" + port })
	_, err = h.open(inbox.IMAPConfig{Password: "wrong"})
	testkit.Refused(t, err, "AUTHENTICATIONFAILED")
	_, err = h.open(inbox.IMAPConfig{Folder: "Nope"})
	testkit.Refused(t, err, "Nope")

	mailbox, err := h.open(inbox.IMAPConfig{})
	testkit.Must(t, err)
	h.server.Close()
	h.deliver("INBOX", "meanwhile")
	_, err = mailbox.Read(t.Context(), inbox.Query{})
	testkit.Refused(t, err, h.addr)
	h.start()
	testkit.Equal(t, "after a restart", subjects(t, mailbox, inbox.Query{}), []string{"meanwhile"})
}

func TestIMAPHonoursItsContext(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer silent.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = inbox.OpenIMAP(ctx, inbox.IMAPConfig{Addr: silent.Addr().String(), User: ana, Password: "pw", Timeout: time.Hour})
	testkit.Equal(t, "the deadline's error", errors.Is(err, context.DeadlineExceeded), true)
}

func TestIMAPSecurity(t *testing.T) {
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	roots := x509.NewCertPool()
	roots.AddCert(certified.Certificate())
	for _, security := range []inbox.IMAPSecurity{inbox.IMAPTLS, inbox.IMAPStartTLS} {
		for _, mechanism := range []string{"XOAUTH2", "OAUTHBEARER"} {
			h := newHost(t, func(h *host) {
				h.tls, h.implicit, h.mechanism = &tls.Config{Certificates: certified.TLS.Certificates}, security == inbox.IMAPTLS, mechanism
			})
			open := func(token string, roots *x509.CertPool) error {
				_, err := h.open(inbox.IMAPConfig{Security: security, TLS: &tls.Config{RootCAs: roots}, Token: func(context.Context) (string, error) { return token, nil }})
				return err
			}
			testkit.Must(t, open("good", roots))
			testkit.Refused(t, open("bad", roots), "AUTHENTICATIONFAILED")
			testkit.Refused(t, open("good", x509.NewCertPool()), "unknown authority")
		}
	}
}

func TestMemorySelectsExactly(t *testing.T) {
	m := inbox.NewMemory()
	for i, to := range []string{ana, "x" + ana, "ANA@example.test"} {
		id := strconv.Itoa(i)
		testkit.Must(t, m.Add(inbox.Attempt{ID: id}, inbox.Message{ID: id, Envelope: inbox.Envelope{To: []string{to}}, Raw: []byte(testkit.Letter(to, id, "hi", "X-Trace-ID: t"+id[:i%2]))}))
	}
	testkit.Equal(t, "by recipient", subjects(t, m, inbox.Query{Recipient: ana}), []string{"0", "2"})
	testkit.Equal(t, "by trace", subjects(t, m, inbox.Query{TraceID: "t1"}), []string{"1"})
	testkit.Equal(t, "by both", subjects(t, m, inbox.Query{TraceID: "t1", Recipient: ana}), nil)
}
