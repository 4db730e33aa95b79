package imapserve

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"
	"github.com/emersion/go-sasl"

	"github.com/sentproof/sentproof/internal/message/saslserver"
	"github.com/sentproof/sentproof/internal/serve/search"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/text/term"
)

const (
	folderName = "INBOX"
	delimiter  = '/'
)

// session is one client's connection.
type session struct {
	ctx       context.Context
	config    Config
	store     Store
	finder    search.Finder
	mailboxes *mailboxes
	// recipient is whose mail the login shows, in lower case. Without one it shows all.
	recipient string

	// mu guards view. The library may run the next command before an IDLE has wound down.
	mu sync.Mutex
	// view is nil while no folder is selected.
	view *view
}

var (
	_ imapserver.SessionNamespace = (*session)(nil)
	_ imapserver.SessionSASL      = (*session)(nil)
)

func refuse(code imap.ResponseCode, text string) error {
	return &imap.Error{Type: imap.StatusResponseTypeNo, Code: code, Text: text}
}

// explain tells the client of a store's error. The library would only say "Internal server error".
func explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, store.ErrBadFlags):
		return refuse(imap.ResponseCodeLimit, err.Error())
	default:
		return refuse(imap.ResponseCodeUnavailable, term.Line(err.Error()))
	}
}

func errOneFolder() error {
	return refuse(imap.ResponseCodeCannot, "INBOX is the only folder, and it holds only mail that was sent to the sink")
}

func checkFolder(name string) error {
	if !strings.EqualFold(name, folderName) {
		return refuse(imap.ResponseCodeNonExistent, "INBOX is the only folder")
	}
	return nil
}

func (s *session) Close() error { return s.Unselect() }

func (s *session) AuthenticateMechanisms() []string { return saslserver.Mechanisms() }

// Authenticate takes an OAuth token in the place of the password.
func (s *session) Authenticate(mechanism string) (sasl.Server, error) {
	if server := saslserver.New(mechanism, s.Login); server != nil {
		return server, nil
	}
	return nil, refuse(imap.ResponseCodeCannot, "The mechanisms are "+strings.Join(saslserver.Mechanisms(), ", "))
}

func (s *session) Login(user, password string) (err error) {
	if s.recipient, err = s.config.Login(user, password); err != nil {
		return imapserver.ErrAuthFailed
	}
	return nil
}

// uidValidity lasts as long as the store's cursors do.
func (s *session) uidValidity() uint32 {
	identity := s.store.Identity()
	identity.AwaitUnique()
	return identity.UIDValidity
}

func (s *session) Select(name string, options *imap.SelectOptions) (*imap.SelectData, error) {
	if err := cmp.Or(checkFolder(name), s.Unselect()); err != nil {
		return nil, err
	}
	data, err := s.open(options)
	if err != nil {
		return nil, cmp.Or(err, s.Unselect())
	}
	return data, nil
}

func (s *session) open(options *imap.SelectOptions) (*imap.SelectData, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.view = &view{mailbox: s.mailboxes.acquire(s.recipient), readOnly: options.ReadOnly}
	if err := s.view.refresh(s.ctx); err != nil {
		return nil, err
	}
	now, _ := s.view.mailbox.current()
	s.view.uids, s.view.flagCount = now.uids, now.flagCount
	flags := []imap.Flag{imap.FlagSeen, imap.FlagAnswered, imap.FlagFlagged, imap.FlagDeleted, imap.FlagDraft}
	data := &imap.SelectData{Flags: flags, NumMessages: uint32(len(now.uids)), UIDNext: imap.UID(now.end + 1), UIDValidity: s.uidValidity()}
	if !options.ReadOnly {
		data.PermanentFlags = slices.Concat(flags, []imap.Flag{imap.FlagWildcard})
	}
	unseen, err := s.store.Oldest(s.ctx, store.Selection{Recipient: s.recipient, State: store.Unread}, 1)
	if len(unseen) > 0 && has(now.uids, unseen[0].Cursor) {
		data.FirstUnseenSeqNum = uint32(s.view.placeOf(unseen[0].Cursor) + 1)
	}
	return data, explain(err)
}

func (s *session) Unselect() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.view != nil {
		s.mailboxes.release(s.view.mailbox)
	}
	s.view = nil
	return nil
}

func (s *session) Status(name string, _ *imap.StatusOptions) (*imap.StatusData, error) {
	if err := checkFolder(name); err != nil {
		return nil, err
	}
	items, err := s.store.Items(s.ctx, store.Selection{Recipient: s.recipient})
	if err != nil {
		return nil, explain(err)
	}
	stats, err := s.store.Stats(s.ctx)
	if err != nil {
		return nil, explain(err)
	}
	var unseen, deleted uint32
	var size, deletedSize int64
	for _, item := range items {
		size += int64(item.Size)
		if !item.Flags.Has(store.Seen) {
			unseen++
		}
		if item.Flags.Has(string(imap.FlagDeleted)) {
			deleted++
			deletedSize += int64(item.Size)
		}
	}
	return &imap.StatusData{
		Mailbox: folderName, UIDNext: imap.UID(stats.End + 1), UIDValidity: s.uidValidity(),
		NumMessages: new(uint32(len(items))), NumRecent: new(uint32), NumUnseen: &unseen, NumDeleted: &deleted,
		Size: &size, DeletedStorage: &deletedSize,
	}, nil
}

var wildcards = regexp.MustCompile(`[*%]+`)

func (s *session) List(w *imapserver.ListWriter, reference string, patterns []string, options *imap.ListOptions) error {
	if len(patterns) == 0 {
		return w.WriteList(&imap.ListData{Attrs: []imap.MailboxAttr{imap.MailboxAttrNoSelect}, Delim: delimiter})
	}
	for _, pattern := range patterns {
		// The library's matching takes time that grows steeply with a run of wildcards. Without subfolders, one will do.
		pattern = wildcards.ReplaceAllString(strings.ToUpper(pattern), "*")
		if !options.SelectSpecialUse && imapserver.MatchList(folderName, delimiter, reference, pattern) {
			return w.WriteList(&imap.ListData{Attrs: []imap.MailboxAttr{imap.MailboxAttrNoInferiors}, Delim: delimiter, Mailbox: folderName})
		}
	}
	return nil
}

func (s *session) Namespace() (*imap.NamespaceData, error) {
	return &imap.NamespaceData{Personal: []imap.NamespaceDescriptor{{Delim: delimiter}}}, nil
}

func (s *session) Subscribe(name string) error   { return checkFolder(name) }
func (s *session) Unsubscribe(name string) error { return checkFolder(name) }

// Mail that a client made or copied would pass for a delivery, so these are refused.

func (s *session) Create(string, *imap.CreateOptions) error         { return errOneFolder() }
func (s *session) Delete(string) error                              { return errOneFolder() }
func (s *session) Rename(_, _ string, _ *imap.RenameOptions) error  { return errOneFolder() }
func (s *session) Copy(imap.NumSet, string) (*imap.CopyData, error) { return nil, errOneFolder() }

func (s *session) Append(string, imap.LiteralReader, *imap.AppendOptions) (*imap.AppendData, error) {
	return nil, errOneFolder()
}

func (s *session) Poll(w *imapserver.UpdateWriter, allowExpunge bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.view == nil {
		return nil
	}
	if err := s.view.refresh(s.ctx); err != nil {
		return err
	}
	now, _ := s.view.mailbox.current()
	return s.view.update(s.ctx, w, now, allowExpunge)
}

func (s *session) Idle(w *imapserver.UpdateWriter, stop <-chan struct{}) error {
	s.mu.Lock()
	v := s.view
	s.mu.Unlock()
	if v == nil {
		<-stop
		return nil
	}
	s.mailboxes.idle(v.mailbox, 1)
	defer s.mailboxes.idle(v.mailbox, -1)
	if err := v.refresh(s.ctx); err != nil {
		return err
	}
	for {
		s.mu.Lock()
		now, changed := v.mailbox.current()
		err := v.update(s.ctx, w, now, true)
		s.mu.Unlock()
		if err != nil {
			return err
		}
		select {
		case <-changed:
		case <-stop:
			return nil
		}
	}
}
