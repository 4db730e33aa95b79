// Package mailbox is an application's own mailbox, served over IMAP and POP3.
// It holds only the mail that it is given, takes any login, and notes what is read.
package mailbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"
	"github.com/emersion/go-imap/v2/imapserver/imapmemserver"

	"github.com/sentproof/sentproof/internal/transport/netserve"
	"github.com/sentproof/sentproof/internal/transport/pop3"
)

const (
	inboxName      = "INBOX"
	maxConnections = 100
)

// Mailbox is safe for concurrent use.
type Mailbox struct {
	now  func() time.Time
	user *imapmemserver.User
	// validity is new for each mailbox, so that a client does not go by what it remembers of another.
	validity uint32
	imap     *netserve.Listener
	pop3     *pop3.Server

	mu      sync.Mutex
	items   map[imap.UID]*Item
	logins  int
	arrival chan struct{}
}

// Item is one message in the mailbox.
type Item struct {
	raw  []byte
	once sync.Once
	read chan struct{}
	at   time.Time
}

// Read is closed once a client has fetched, flagged, moved or deleted the message.
func (i *Item) Read() <-chan struct{} { return i.read }

// ReadAt returns when that was, or the zero time.
func (i *Item) ReadAt() time.Time {
	select {
	case <-i.read:
		return i.at
	default:
		return time.Time{}
	}
}

// Open serves an empty mailbox on two listeners from listen, until [Mailbox.Close].
func Open(listen func() (net.Listener, error), now func() time.Time) (*Mailbox, error) {
	forIMAP, err := listen()
	if err != nil {
		return nil, fmt.Errorf("cannot serve IMAP: %w", err)
	}
	forPOP3, err := listen()
	if err != nil {
		forIMAP.Close()
		return nil, fmt.Errorf("cannot serve POP3: %w", err)
	}
	m := &Mailbox{
		now: now, user: imapmemserver.NewUser("", ""), validity: uint32(time.Now().Unix()),
		items: map[imap.UID]*Item{}, arrival: make(chan struct{}),
	}
	for _, folder := range []string{inboxName, "Archive", "Junk", "Sent", "Trash"} {
		_ = errors.Join(m.user.Create(folder, nil), m.user.Subscribe(folder)) // they are new
	}
	server := imapserver.New(&imapserver.Options{
		NewSession: func(*imapserver.Conn) (imapserver.Session, *imapserver.GreetingData, error) {
			return m.newSession(), nil, nil
		},
		Caps:         imap.CapSet{imap.CapIMAP4rev1: {}, imap.CapUIDPlus: {}, imap.CapMove: {}, imap.CapNamespace: {}, imap.CapESearch: {}},
		InsecureAuth: true,
		Logger:       log.New(io.Discard, "", 0),
	})
	m.imap = netserve.Limit(forIMAP, maxConnections, "* BYE [LIMIT] Too many connections\r\n")
	m.imap.Go(func() { _ = server.Serve(m.imap) }) // it ends when the listener closes
	m.pop3 = pop3.Serve(forPOP3, pop3.Config{MaxConnections: maxConnections, Login: func(_, _ string) (pop3.Maildrop, error) {
		m.noteLogin()
		return maildrop{m}, nil
	}})
	return m, nil
}

// IMAPAddr returns the host and port at which IMAP is served.
func (m *Mailbox) IMAPAddr() string { return m.imap.Addr().String() }

// POP3Addr returns the host and port at which POP3 is served.
func (m *Mailbox) POP3Addr() string { return m.pop3.Addr() }

// Close stops both servers, and waits for their connections to end.
func (m *Mailbox) Close() error { return errors.Join(m.imap.Stop(), m.pop3.Close()) }

// Put adds a message with CRLF line ends to the inbox.
func (m *Mailbox) Put(raw []byte) (*Item, error) {
	// The library would serve such a message as an empty one.
	if len(imapserver.ExtractBodySection(bytes.NewReader(raw), &imap.FetchItemBodySection{})) == 0 {
		return nil, errors.New("the mail's header has a line that is no field, so the mailbox cannot serve it")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	added, err := m.user.Append(inboxName, bytes.NewReader(raw), &imap.AppendOptions{Time: m.now()})
	if err != nil {
		return nil, err
	}
	item := &Item{raw: raw, read: make(chan struct{})}
	m.items[added.UID] = item
	close(m.arrival)
	m.arrival = make(chan struct{})
	return item, nil
}

// Logins counts the logins so far.
func (m *Mailbox) Logins() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.logins
}

func (m *Mailbox) noteLogin() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.logins++
}

// nextArrival is closed when the next message is put.
func (m *Mailbox) nextArrival() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.arrival
}

// item returns nil for a message that a client has copied into the inbox.
func (m *Mailbox) item(uid imap.UID) *Item {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.items[uid]
}

func (m *Mailbox) markRead(uids ...imap.UID) {
	for _, uid := range uids {
		if item := m.item(uid); item != nil {
			item.once.Do(func() { item.at = m.now(); close(item.read) })
		}
	}
}

// maildrop shows the inbox to POP3 through IMAP sessions, so that both see the same mail.
type maildrop struct{ *Mailbox }

func (d maildrop) inbox() (*session, error) {
	s := d.newSession()
	_, err := s.Select(inboxName, &imap.SelectOptions{})
	return s, err
}

func (d maildrop) List() ([]pop3.Message, error) {
	s, err := d.inbox()
	if err != nil {
		return nil, err
	}
	defer s.Close()
	var list []pop3.Message
	for _, uid := range s.inInbox(imap.UIDSet{{Start: 1}}) {
		if item := d.item(uid); item != nil {
			list = append(list, pop3.Message{ID: fmt.Sprintf("%d.%d", d.validity, uid), Size: len(item.raw)})
		}
	}
	return list, nil
}

// uidOf reads an ID that List made.
func uidOf(id string) imap.UID {
	_, digits, _ := strings.Cut(id, ".")
	uid, _ := strconv.ParseUint(digits, 10, 32)
	return imap.UID(uid)
}

func (d maildrop) Read(id string) ([]byte, error) {
	d.markRead(uidOf(id))
	return d.item(uidOf(id)).raw, nil
}

func (d maildrop) Delete(ids []string) error {
	s, err := d.inbox()
	if err != nil {
		return err
	}
	defer s.Close()
	var uids imap.UIDSet
	for _, id := range ids {
		uids.AddNum(uidOf(id))
	}
	change := &imap.StoreFlags{Op: imap.StoreFlagsAdd, Silent: true, Flags: []imap.Flag{imap.FlagDeleted}}
	return errors.Join(s.Store(nil, uids, change, nil), s.Expunge(nil, &uids))
}
