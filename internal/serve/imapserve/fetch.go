package imapserve

import (
	"cmp"
	"errors"
	"slices"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"

	"github.com/sentproof/sentproof/internal/serve/store"
)

func (s *session) Fetch(w *imapserver.FetchWriter, set imap.NumSet, options *imap.FetchOptions) error {
	if len(options.BinarySection)+len(options.BinarySectionSize) > 0 {
		return refuse(imap.ResponseCodeCannot, "BINARY is not offered: fetch BODY")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	places := s.view.resolve(set)
	if !s.view.readOnly && slices.ContainsFunc(options.BodySection, func(b *imap.FetchItemBodySection) bool { return !b.Peek }) {
		// On a full disk the flag is not set, and the mail can still be read.
		_ = s.store.SetRead(true, s.view.cursors(places)...)
	}
	return s.fetch(w, places, options)
}

// fetch leaves out messages that were deleted, of which the client hears when it may.
func (s *session) fetch(w *imapserver.FetchWriter, places []int, options *imap.FetchOptions) error {
	needsBytes := options.Envelope || options.BodyStructure != nil || len(options.BodySection) > 0
	for _, at := range places {
		item, ok := s.store.Item(s.view.items[at].Cursor)
		if !ok {
			continue
		}
		var mail store.Mail
		if needsBytes {
			var err error
			if mail, err = s.store.Load(item); errors.Is(err, store.ErrNotFound) {
				continue
			} else if err != nil {
				return explain(err)
			}
		}
		flagsChanged := !slices.Equal(item.Flags, s.view.items[at].Flags)
		s.view.items[at] = item
		if err := writeMessage(w.CreateMessage(uint32(at+1)), item, newMessage(mail.Raw), options, flagsChanged); err != nil {
			return err
		}
	}
	return nil
}

func writeMessage(w *imapserver.FetchResponseWriter, item store.Item, m *message, options *imap.FetchOptions, flagsChanged bool) error {
	if options.UID {
		w.WriteUID(imap.UID(item.Cursor))
	}
	if options.Flags || flagsChanged {
		w.WriteFlags(wireFlags(item.Flags))
	}
	if options.InternalDate {
		w.WriteInternalDate(item.Received.UTC())
	}
	if options.RFC822Size {
		w.WriteRFC822Size(int64(item.Size))
	}
	if options.Envelope {
		w.WriteEnvelope(envelope(m.header()))
	}
	if options.BodyStructure != nil {
		w.WriteBodyStructure(structure(m.tree()))
	}
	for _, section := range options.BodySection {
		data := m.section(section)
		literal := w.WriteBodySection(section, int64(len(data)))
		_, err := literal.Write(data)
		if err = cmp.Or(err, literal.Close()); err != nil {
			_ = w.Close()
			return err
		}
	}
	return w.Close()
}
