package imapserve

import (
	"slices"
	"strings"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"

	"github.com/sentproof/sentproof/internal/serve/store"
)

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
	items, err := s.view.items(s.ctx, s.view.resolve(set))
	if err != nil {
		return err
	}
	deleted := slices.DeleteFunc(items, func(item store.Item) bool { return !item.Flags.Has(string(imap.FlagDeleted)) })
	_, err = s.store.Delete(s.ctx, store.Cursors(deleted)...)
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
	if change.Silent {
		// The client works the flags out itself. If another changes them meanwhile, the next update tells it.
		before, err := s.view.items(s.ctx, places)
		if err != nil {
			return err
		}
		for _, item := range before {
			s.view.noteTold(item.Cursor, edit(item.Flags))
		}
	}
	if err := s.store.EditFlags(s.ctx, edit, s.view.cursors(places)...); err != nil || change.Silent {
		return explain(err)
	}
	_, byUID := set.(imap.UIDSet)
	return s.fetch(w, places, &imap.FetchOptions{UID: byUID, Flags: true})
}
