package mailbox

import (
	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"
	"github.com/emersion/go-imap/v2/imapserver/imapmemserver"
	"github.com/emersion/go-sasl"

	"github.com/sentproof/sentproof/internal/message/saslserver"
)

// session is the library's own, with folders, flags and search. It notes which messages a client touches.
type session struct {
	*imapmemserver.UserSession
	box      *Mailbox
	folder   string
	readOnly bool
}

var (
	_ imapserver.SessionSASL = (*session)(nil)
	_ imapserver.SessionMove = (*session)(nil)
)

func (m *Mailbox) newSession() *session {
	return &session{UserSession: imapmemserver.NewUserSession(m.user), box: m}
}

func (s *session) Login(_, _ string) error {
	s.box.noteLogin()
	return nil
}

func (s *session) AuthenticateMechanisms() []string { return saslserver.Mechanisms() }

func (s *session) Authenticate(mechanism string) (sasl.Server, error) {
	if server := saslserver.New(mechanism, s.Login); server != nil {
		return server, nil
	}
	return nil, refuse("The mechanism is unknown")
}

func refuse(text string) error {
	return &imap.Error{Type: imap.StatusResponseTypeNo, Code: imap.ResponseCodeCannot, Text: text}
}

func (s *session) Select(name string, options *imap.SelectOptions) (*imap.SelectData, error) {
	data, err := s.UserSession.Select(name, options)
	if s.folder, s.readOnly = name, options.ReadOnly; err == nil && name == inboxName {
		data.UIDValidity = s.box.validity
	}
	return data, err
}

func (s *session) Status(name string, options *imap.StatusOptions) (*imap.StatusData, error) {
	data, err := s.UserSession.Status(name, options)
	if err == nil && name == inboxName && options.UIDValidity {
		data.UIDValidity = s.box.validity
	}
	return data, err
}

// Append keeps the application's own mail out of its inbox, where it would pass for a reply.
func (s *session) Append(name string, r imap.LiteralReader, options *imap.AppendOptions) (*imap.AppendData, error) {
	if name == inboxName {
		return nil, refuse("INBOX holds only the mail that the test sends")
	}
	return s.UserSession.Append(name, r, options)
}

// Idle polls first, since the library's own misses mail that came just before.
func (s *session) Idle(w *imapserver.UpdateWriter, stop <-chan struct{}) error {
	for {
		arrival := s.box.nextArrival()
		if err := s.Poll(w, true); err != nil {
			return err
		}
		select {
		case <-arrival:
		case <-stop:
			return nil
		}
	}
}

// inInbox returns the UIDs that a set stands for, if the inbox is the selected folder.
func (s *session) inInbox(set imap.NumSet) []imap.UID {
	if s.folder != inboxName {
		return nil
	}
	var criteria imap.SearchCriteria
	switch set := set.(type) {
	case imap.SeqSet:
		criteria.SeqNum = []imap.SeqSet{set}
	case imap.UIDSet:
		criteria.UID = []imap.UIDSet{set}
	}
	found, _ := s.Search(imapserver.NumKindUID, &criteria, &imap.SearchOptions{}) // memory cannot fail
	return found.AllUIDs()
}

func (s *session) Fetch(w *imapserver.FetchWriter, set imap.NumSet, options *imap.FetchOptions) error {
	for _, section := range options.BodySection {
		section.Peek = section.Peek || s.readOnly
	}
	// A list of UIDs and flags tells a client nothing of a message.
	if len(options.BodySection) > 0 || len(options.BinarySection) > 0 || options.Envelope {
		defer s.box.markRead(s.inInbox(set)...)
	}
	return s.UserSession.Fetch(w, set, options)
}

func (s *session) Store(w *imapserver.FetchWriter, set imap.NumSet, change *imap.StoreFlags, options *imap.StoreOptions) error {
	defer s.box.markRead(s.inInbox(set)...)
	return s.UserSession.Store(w, set, change, options)
}

func (s *session) Move(w *imapserver.MoveWriter, set imap.NumSet, folder string) error {
	defer s.box.markRead(s.inInbox(set)...)
	return s.UserSession.Move(w, set, folder)
}
