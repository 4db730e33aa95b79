package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/imapserve"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/transport/pop3"
)

// startPOP3 serves the same mail as IMAP does, to the same logins.
func (s *Server) startPOP3(addr *net.TCPAddr, secure *tls.Config) error {
	if addr == nil {
		return nil
	}
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return fmt.Errorf("--pop3: %w", err)
	}
	logins := imapserve.Config{User: s.config.IMAPLogin.User, Password: s.config.IMAPLogin.Password}
	server := pop3.Serve(listener, pop3.Config{TLS: secure, Login: func(user, secret string) (pop3.Maildrop, error) {
		recipient, err := logins.Login(user, secret)
		return maildrop{s.store, recipient}, err
	}})
	s.stops, s.addrs.POP3 = append(s.stops, server.Close), server.Addr()
	return nil
}

// maildrop names a message by its store and cursor, so that a client never takes new mail for mail that it has.
type maildrop struct {
	store     Store
	recipient string
}

func (d maildrop) prefix() string { return d.store.Identity().ID + "." }

func (d maildrop) cursor(id string) inbox.Cursor {
	cursor, _ := strconv.ParseUint(strings.TrimPrefix(id, d.prefix()), 10, 64) // it is one of List's
	return inbox.Cursor(cursor)
}

func (d maildrop) List() ([]pop3.Message, error) {
	items, err := d.store.Items(context.Background(), store.Selection{Recipient: d.recipient})
	list := make([]pop3.Message, len(items))
	for i, item := range items {
		list[i] = pop3.Message{ID: fmt.Sprint(d.prefix(), item.Cursor), Size: item.Size}
	}
	return list, err
}

func (d maildrop) Read(id string) ([]byte, error) {
	mail, err := d.store.Load(context.Background(), store.Item{Cursor: d.cursor(id)})
	return mail.Raw, err
}

func (d maildrop) Delete(ids []string) error {
	cursors := make([]inbox.Cursor, len(ids))
	for i, id := range ids {
		cursors[i] = d.cursor(id)
	}
	_, err := d.store.Delete(context.Background(), cursors...)
	return err
}
