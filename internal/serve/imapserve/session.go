package imapserve

import (
	"context"
	"crypto/subtle"
	"errors"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"

	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/text/term"
)

const (
	folderName = "INBOX"
	delimiter  = '/'
)

// session is one client's connection.
type session struct {
	ctx    context.Context
	config Config
	store  *store.Store
	// visible is the mail that the login shows.
	visible store.Selection

	// mu guards view. The library may run the next command before an IDLE has wound down.
	mu sync.Mutex
	// view is nil while no folder is selected.
	view *view
}

var _ imapserver.SessionNamespace = (*session)(nil)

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

func (s *session) Close() error { return nil }

func (s *session) Login(user, password string) error {
	isAddress := strings.Contains(user, "@")
	if s.config.Password != "" {
		knownUser := isAddress || s.config.User == "" || user == s.config.User
		if subtle.ConstantTimeCompare([]byte(password), []byte(s.config.Password)) != 1 || !knownUser {
			return imapserver.ErrAuthFailed
		}
	}
	if isAddress {
		s.visible.Recipient = user
	}
	return nil
}

// uidValidity lasts as long as the store's cursors do.
func (s *session) uidValidity() uint32 { return max(crc32.ChecksumIEEE([]byte(s.store.ID()))>>1, 1) }

func (s *session) Select(name string, options *imap.SelectOptions) (*imap.SelectData, error) {
	if err := checkFolder(name); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.view = newView(s.store, s.visible, options.ReadOnly)
	flags := []imap.Flag{imap.FlagSeen, imap.FlagAnswered, imap.FlagFlagged, imap.FlagDeleted, imap.FlagDraft}
	data := &imap.SelectData{
		Flags: flags, NumMessages: uint32(len(s.view.items)), UIDNext: imap.UID(s.view.end + 1), UIDValidity: s.uidValidity(),
	}
	if !options.ReadOnly {
		data.PermanentFlags = slices.Concat(flags, []imap.Flag{imap.FlagWildcard})
	}
	for i, item := range s.view.items {
		if !item.Flags.Has(store.Seen) {
			data.FirstUnseenSeqNum = uint32(i + 1)
			break
		}
	}
	return data, nil
}

func (s *session) Unselect() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.view = nil
	return nil
}

func (s *session) Status(name string, _ *imap.StatusOptions) (*imap.StatusData, error) {
	if err := checkFolder(name); err != nil {
		return nil, err
	}
	v := newView(s.store, s.visible, true)
	var unseen, deleted uint32
	var size, deletedSize int64
	for _, item := range v.items {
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
		Mailbox: folderName, UIDNext: imap.UID(v.end + 1), UIDValidity: s.uidValidity(),
		NumMessages: new(uint32(len(v.items))), NumRecent: new(uint32), NumUnseen: &unseen, NumDeleted: &deleted,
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
	return s.view.update(w, allowExpunge)
}

func (s *session) Idle(w *imapserver.UpdateWriter, stop <-chan struct{}) error {
	for {
		changed := s.store.Changed()
		if err := s.Poll(w, true); err != nil {
			return err
		}
		if err := s.store.Err(); err != nil {
			return explain(err)
		}
		select {
		case <-changed:
		case <-stop:
			return nil
		}
	}
}

func errReadOnly() error { return refuse("READ-ONLY", "The folder was opened with EXAMINE") }

// Expunge only deletes. The client hears of it in the update that follows every command.
func (s *session) Expunge(_ *imapserver.ExpungeWriter, uids *imap.UIDSet) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.view.readOnly {
		return errReadOnly()
	}
	var set imap.NumSet = imap.SeqSet{{Start: 1}}
	if uids != nil {
		set = *uids
	}
	var doomed []store.Item
	for _, at := range s.view.resolve(set) {
		if item, ok := s.store.Item(s.view.items[at].Cursor); ok && item.Flags.Has(string(imap.FlagDeleted)) {
			doomed = append(doomed, item)
		}
	}
	_, err := s.store.Delete(store.Cursors(doomed)...)
	return explain(err)
}

func (s *session) Store(w *imapserver.FetchWriter, set imap.NumSet, change *imap.StoreFlags, _ *imap.StoreOptions) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.view.readOnly {
		return errReadOnly()
	}
	var named store.Flags
	for _, flag := range change.Flags {
		if !strings.EqualFold(string(flag), `\Recent`) && flag != imap.FlagWildcard {
			named = named.With(string(flag))
		}
	}
	edit := func(flags store.Flags) store.Flags {
		switch change.Op {
		case imap.StoreFlagsAdd:
			return flags.With(named...)
		case imap.StoreFlagsDel:
			return flags.Without(named...)
		default:
			return named
		}
	}
	places := s.view.resolve(set)
	if err := s.store.EditFlags(edit, s.view.cursors(places)...); err != nil {
		return explain(err)
	}
	if change.Silent {
		// The client works the flags out itself. If another has changed them too, the next update tells it.
		for _, at := range places {
			s.view.items[at].Flags = edit(s.view.items[at].Flags)
		}
		return nil
	}
	_, byUID := set.(imap.UIDSet)
	return s.fetch(w, places, &imap.FetchOptions{UID: byUID, Flags: true})
}
