package imapserve

import (
	"cmp"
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
		// If the flag cannot be set, the mail can still be read.
		_ = s.store.SetRead(s.ctx, true, s.view.cursors(places)...)
		options.Flags = true
	}
	return s.fetch(w, places, options)
}

// fetch leaves out messages that were deleted, of which the client hears when it may.
func (s *session) fetch(w *imapserver.FetchWriter, places []int, options *imap.FetchOptions) error {
	items, err := s.view.items(s.ctx, places)
	if err != nil {
		return err
	}
	write := func(item store.Item, raw []byte) error {
		if options.Flags {
			s.view.noteTold(item.Cursor, item.Flags)
		}
		return writeMessage(w.CreateMessage(uint32(s.view.placeOf(item.Cursor)+1)), item, newMessage(raw), options)
	}
	if !options.Envelope && options.BodyStructure == nil && len(options.BodySection) == 0 {
		for _, item := range items {
			if err := write(item, nil); err != nil {
				return err
			}
		}
		return nil
	}
	for mail, err := range s.store.Each(s.ctx, items) {
		if err != nil {
			return explain(err)
		}
		if err := write(mail.Item(), mail.Raw); err != nil {
			return err
		}
	}
	return nil
}

func writeMessage(w *imapserver.FetchResponseWriter, item store.Item, m *message, options *imap.FetchOptions) error {
	if options.UID {
		w.WriteUID(imap.UID(item.Cursor))
	}
	if options.Flags {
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
