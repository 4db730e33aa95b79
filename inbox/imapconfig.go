package inbox

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"
)

// IMAPSecurity says how the connection to a mailbox is protected.
type IMAPSecurity string

// The kinds of protection. The zero value is TLS on port 993 and STARTTLS on
// any other, except on loopback, where nothing is encrypted unless
// [IMAPConfig.TLS] is set or the server demands it.
const (
	IMAPTLS      IMAPSecurity = "tls"
	IMAPStartTLS IMAPSecurity = "starttls"
	// IMAPInsecure sends credentials and mail in the clear, to any host.
	IMAPInsecure IMAPSecurity = "insecure"
)

// IMAPConfig says which mailbox to read. Printing it shows no credentials.
type IMAPConfig struct {
	// Addr is the server's host and port. The default port is 993, or 143 with STARTTLS or no protection.
	Addr     string
	Security IMAPSecurity
	// TLS is for a private certificate authority or a client certificate.
	TLS *tls.Config

	User     string
	Password string
	// Token, if set, is asked for an OAuth 2 access token at each connection, in
	// place of Password. It is sent by OAUTHBEARER or XOAUTH2, as the server offers.
	Token func(context.Context) (string, error)

	// Folder is the folder to read. The default is INBOX.
	Folder string
	// JunkFolder is read too, and its mail is marked [Message.Junk]. Beside INBOX, the
	// default is every folder that the server marks as junk or that has a name such as Junk or Spam.
	JunkFolder string
	// Existing also reads the mail that is already there. The default is only mail that comes after [OpenIMAP].
	Existing bool

	// Poll is how often [IMAP.Wait] looks when the server cannot announce mail by IDLE. The default is one second.
	Poll time.Duration
	// Timeout is how long the server may stay silent when an answer is due. The default is 30 seconds.
	Timeout time.Duration
}

// ParseIMAPURL reads imap://user:password@host:port/folder, or imaps:// for TLS.
// All but the host is optional. The query may have security (tls, starttls or
// insecure), junk (a folder), and auth=oauth, which says that the password is an access token.
func ParseIMAPURL(rawURL string) (IMAPConfig, error) {
	// No error repeats any of the URL: with an unescaped character, a password can end up in any part of it.
	malformed := errors.New("an IMAP URL must look like imaps://user:password@host/folder, with the password percent-encoded")
	u, err := url.Parse(rawURL)
	if err != nil || u.Hostname() == "" || (u.Scheme != "imap" && u.Scheme != "imaps") || strings.Contains(rawURL, "#") ||
		strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return IMAPConfig{}, malformed
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return IMAPConfig{}, malformed
	}
	c := IMAPConfig{Addr: u.Host, User: u.User.Username(), Folder: strings.Trim(u.Path, "/")}
	c.Password, _ = u.User.Password()
	for name := range query {
		switch value := query.Get(name); {
		case name == "security" && value != "" && IMAPSecurity(value).known():
			c.Security = IMAPSecurity(value)
		case name == "junk":
			c.JunkFolder = value
		case name == "auth" && value == "oauth":
			token := c.Password
			c.Password, c.Token = "", func(context.Context) (string, error) { return token, nil }
		default:
			return IMAPConfig{}, errors.New("an IMAP URL's query can have security=tls, starttls or insecure, junk=FOLDER and auth=oauth")
		}
	}
	if u.Scheme == "imaps" {
		if c.Security != "" && c.Security != IMAPTLS {
			return IMAPConfig{}, fmt.Errorf("imaps:// means TLS: use imap:// with security=%s", c.Security)
		}
		c.Security = IMAPTLS
	} else if u.Port() == "" && c.Security != IMAPTLS {
		c.Addr = net.JoinHostPort(u.Hostname(), imapPort)
	}
	return c, nil
}

const (
	imapPort  = "143"
	imapsPort = "993"
)

func (s IMAPSecurity) known() bool {
	return s == "" || s == IMAPTLS || s == IMAPStartTLS || s == IMAPInsecure
}

// String names the mailbox, without its password.
func (c IMAPConfig) String() string {
	if c.User == "" {
		return c.Addr
	}
	return c.User + " at " + c.Addr
}

// GoString keeps the password out of %#v.
func (c IMAPConfig) GoString() string { return fmt.Sprintf("inbox.IMAPConfig(%q)", c.String()) }

// withDefaults checks the configuration and fills in its zero values.
func (c IMAPConfig) withDefaults() (IMAPConfig, error) {
	switch {
	case c.Addr == "" || strings.ContainsAny(c.Addr, "/@"):
		return c, errors.New("the mailbox's Addr must be a host and port, such as imap.example.com:993; ParseIMAPURL reads a URL")
	case !c.Security.known():
		return c, fmt.Errorf("the mailbox's Security is %q: want tls, starttls or insecure", c.Security)
	case c.Password != "" && c.Token != nil:
		return c, errors.New("the mailbox has both a Password and a Token: set one")
	case c.Poll < 0 || c.Timeout < 0:
		return c, errors.New("the mailbox's Poll and Timeout cannot be negative")
	}
	_, port, err := net.SplitHostPort(c.Addr)
	if err != nil {
		if port = imapsPort; c.Security == IMAPStartTLS || c.Security == IMAPInsecure {
			port = imapPort
		}
		c.Addr = net.JoinHostPort(strings.Trim(c.Addr, "[]"), port)
	}
	if c.Security == "" && port == imapsPort {
		c.Security = IMAPTLS
	}
	c.Folder = cmp.Or(c.Folder, "INBOX")
	c.Poll = cmp.Or(c.Poll, time.Second)
	c.Timeout = cmp.Or(c.Timeout, 30*time.Second)
	return c, nil
}
