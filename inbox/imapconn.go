package inbox

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
	"github.com/emersion/go-sasl"

	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/text/wording"
)

var (
	errLoginRefused = errors.New("the server refused the login")
	errWantsTLS     = errors.New("the server takes no login without TLS")
)

// imapConn is a connection that has logged in.
type imapConn struct {
	*imapclient.Client
	socket  *watchedConn
	caps    imap.CapSet
	canIdle bool
	// secrets are the forms in which credentials were sent. A server may repeat them in a refusal.
	secrets []string
}

// watchedConn closes itself when the server is silent for too long while an
// answer is due. Deadlines cannot do that: the client library resets them.
type watchedConn struct {
	net.Conn
	patience      time.Duration
	timer         *time.Timer
	due, timedOut atomic.Bool
}

func watch(conn net.Conn, patience time.Duration) *watchedConn {
	w := &watchedConn{Conn: conn, patience: patience}
	w.timer = time.AfterFunc(patience, func() {
		if w.due.Load() {
			w.timedOut.Store(true)
			w.Close()
		}
	})
	return w
}

func (w *watchedConn) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	if n > 0 && w.due.Load() {
		w.timer.Reset(w.patience)
	}
	return n, err
}

func dialIMAP(ctx context.Context, config IMAPConfig, announce func()) (*imapConn, error) {
	socket, err := (&net.Dialer{Timeout: config.Timeout}).DialContext(ctx, "tcp", config.Addr)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	conn, err := startIMAP(ctx, socket, config, announce)
	if errors.Is(err, errWantsTLS) && config.Security == "" {
		config.Security = IMAPStartTLS
		return dialIMAP(ctx, config, announce)
	}
	return conn, err
}

// startIMAP protects a socket and logs in. It closes the socket if it fails.
func startIMAP(ctx context.Context, socket net.Conn, config IMAPConfig, announce func()) (*imapConn, error) {
	if config.Security == "" {
		// The address that answered decides, not the name that was dialled.
		config.Security = IMAPStartTLS
		if peer, ok := socket.RemoteAddr().(*net.TCPAddr); ok && peer.IP.IsLoopback() && config.TLS == nil {
			config.Security = IMAPInsecure
		}
	}
	c := &imapConn{socket: watch(socket, config.Timeout)}
	err := c.do(ctx, func() (err error) {
		if err := c.greet(config, announce); err != nil {
			return err
		}
		if c.State() == imap.ConnStateNotAuthenticated {
			if err := c.logIn(ctx, config); err != nil {
				return err
			}
		}
		c.caps, err = c.Capability().Wait()
		c.canIdle = c.caps.Has(imap.CapIdle)
		return err
	})
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *imapConn) greet(config IMAPConfig, announce func()) (err error) {
	options := &imapclient.Options{
		TLSConfig: cmp.Or(config.TLS, &tls.Config{}).Clone(),
		UnilateralDataHandler: &imapclient.UnilateralDataHandler{Mailbox: func(data *imapclient.UnilateralDataMailbox) {
			if data.NumMessages != nil {
				announce()
			}
		}},
	}
	if options.TLSConfig.ServerName == "" {
		options.TLSConfig.ServerName, _, _ = net.SplitHostPort(config.Addr)
	}
	switch config.Security {
	case IMAPTLS:
		secured := tls.Client(c.socket, options.TLSConfig)
		if err := secured.Handshake(); err != nil {
			return fmt.Errorf("TLS failed, so no credentials were sent: %w", err)
		}
		c.Client = imapclient.New(secured, options)
	case IMAPStartTLS:
		if c.Client, err = imapclient.NewStartTLS(c.socket, options); isRefusal(err) {
			return fmt.Errorf("the server refused STARTTLS, so no credentials were sent (security %q sends them in the clear): %w", IMAPInsecure, err)
		} else if err != nil {
			return fmt.Errorf("STARTTLS failed, so no credentials were sent: %w", err)
		}
	default:
		c.Client = imapclient.New(c.socket, options)
	}
	if err := c.WaitGreeting(); err != nil {
		return fmt.Errorf("no IMAP greeting came: %w", err)
	}
	return nil
}

func (c *imapConn) logIn(ctx context.Context, config IMAPConfig) error {
	caps, err := c.Capability().Wait()
	if err != nil {
		return err
	}
	switch {
	case caps.Has(imap.CapLoginDisabled) && caps.Has(imap.CapStartTLS) && config.Security == IMAPInsecure:
		return errWantsTLS
	case config.Token != nil:
		var mechanism sasl.Client
		if mechanism, err = c.bearer(ctx, config, caps); err != nil {
			return err
		}
		err = c.authenticate(mechanism, config.Password)
	case !caps.Has(imap.CapLoginDisabled):
		c.secrets = append(c.secrets, strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(config.Password), config.Password)
		err = c.Login(config.User, config.Password).Wait()
	case caps.Has(imap.AuthCap(sasl.Plain)):
		err = c.authenticate(sasl.NewPlainClient("", config.User, config.Password), config.Password)
	default:
		return fmt.Errorf("the server takes no password: it offers %v", caps.AuthMechanisms())
	}
	if _, rejected := errors.AsType[*sasl.OAuthBearerError](err); rejected || isRefusal(err) {
		return fmt.Errorf("%w: %w", errLoginRefused, err)
	}
	return err
}

func (c *imapConn) bearer(ctx context.Context, config IMAPConfig, caps imap.CapSet) (sasl.Client, error) {
	standard := caps.Has(imap.AuthCap(sasl.OAuthBearer))
	if !standard && !caps.Has(imap.AuthCap(xoauth2Name)) {
		return nil, fmt.Errorf("the server takes no OAuth token: it offers %v", caps.AuthMechanisms())
	}
	ctx, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	token, err := config.Token(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot get an OAuth token: %w", err)
	}
	c.secrets = append(c.secrets, token)
	if standard {
		user := strings.NewReplacer("=", "=3D", ",", "=2C").Replace(config.User)
		return sasl.NewOAuthBearerClient(&sasl.OAuthBearerOptions{Username: user, Token: token}), nil
	}
	return xoauth2{config.User, token}, nil
}

func (c *imapConn) authenticate(mechanism sasl.Client, password string) error {
	_, response, _ := mechanism.Start()
	c.secrets = append([]string{base64.StdEncoding.EncodeToString(response), password}, c.secrets...)
	return c.Authenticate(mechanism)
}

const xoauth2Name = "XOAUTH2"

// xoauth2 is the forerunner of OAUTHBEARER, and all that Microsoft 365 offers.
type xoauth2 struct{ user, token string }

func (x xoauth2) Start() (string, []byte, error) {
	return xoauth2Name, []byte("user=" + x.user + "\x01auth=Bearer " + x.token + "\x01\x01"), nil
}

// Next is only reached by a refusal, whose form is OAUTHBEARER's.
func (xoauth2) Next(challenge []byte) ([]byte, error) {
	return nil, &sasl.OAuthBearerError{Status: string(challenge)}
}

// do runs commands under a context and the timeout, and makes their error fit to show.
func (c *imapConn) do(ctx context.Context, commands func() error) error {
	defer context.AfterFunc(ctx, func() { c.socket.Close() })()
	c.socket.timer.Reset(c.socket.patience)
	c.socket.due.Store(true)
	err := commands()
	c.socket.due.Store(false)
	c.socket.timer.Stop()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case c.socket.timedOut.Load() && len(c.secrets) == 0:
		return fmt.Errorf("the server was silent for %s: does that port want TLS (imaps://)?", c.socket.patience)
	case c.socket.timedOut.Load():
		return fmt.Errorf("the server was silent for %s", c.socket.patience)
	}
	text := err.Error()
	for _, secret := range c.secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return maskedError{wording.Shorten(term.Line(text), 500), err}
}

// maskedError can be compared with its cause, but does not give the cause's text away.
type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string        { return e.text }
func (e maskedError) GoString() string     { return e.text }
func (e maskedError) Is(target error) bool { return errors.Is(e.cause, target) }

// isRefusal tells the server's NO or BAD from a broken connection.
func isRefusal(err error) bool {
	_, ok := errors.AsType[*imap.Error](err)
	return ok
}

// examine opens a folder read-only.
func (c *imapConn) examine(folder string) (*imap.SelectData, error) {
	status, err := c.Select(folder, &imap.SelectOptions{ReadOnly: true}).Wait()
	if err != nil {
		return nil, fmt.Errorf("cannot open the folder %q: %w", folder, err)
	}
	return status, nil
}

// logOut says goodbye, if the connection still works, and closes it.
func (c *imapConn) logOut() {
	ctx, cancel := context.WithTimeout(context.Background(), imapGrace)
	defer cancel()
	_ = c.do(ctx, func() error { return c.Logout().Wait() }) // it is closed either way
	c.close()
}

func (c *imapConn) close() {
	c.socket.Close()
	if c.Client != nil {
		c.Close()
	}
}
